#include "trace/store.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "ripstop_segment.h"

struct trace_entry {
	uint64_t session;
	uid_t uid;
	char job[RIPSTOP_JOB_MAX + 1];
	char launch[SEGMENT_LAUNCH_MAX + 1];
	int64_t started, ended; /* wall clock */
	int64_t size;		/* as it counts against the limits; 0 while the rank runs */
};

static struct trace_entry *find(const struct trace_store *store, uint64_t session)
{
	for (size_t i = 0; i < store->count; i++)
		if (store->entries[i].session == session)
			return &store->entries[i];
	return NULL;
}

static struct trace_entry *add(struct trace_store *store, const struct trace_owner *owner,
			       int64_t started)
{
	struct trace_entry *entry = ARRAY_PUSH(store->entries, store->count);

	if (!entry)
		return NULL;
	*entry = (struct trace_entry){owner->session, owner->uid, .started = started};
	TEXT_SET(entry->job, owner->job);
	TEXT_SET(entry->launch, owner->launch);
	return entry;
}

static void discard(struct trace_store *store, const struct trace_entry *entry)
{
	trace_files_remove(store->folder, entry->session);
	ARRAY_REMOVE(store->entries, store->count, (size_t)(entry - store->entries));
}

static int restore(struct trace_store *store, uint64_t session, const json_t *first)
{
	const json_t *end = json_object_get(first, "end");
	const struct trace_owner owner = {.session = session,
					  .uid = (uid_t)json_get_int(first, "uid", -1),
					  .job = json_get_text(first, "job"),
					  .launch = json_get_text(first, "launch")};
	struct trace_entry *entry = add(store, &owner, json_get_time(first, "started", 0));

	if (entry && end) {
		int64_t size = trace_files_tidy(store->folder, session);

		entry->ended = json_get_time(end, "time", 0);
		entry->size = MAX(size, TRACE_SMALLEST);
	}
	return entry ? 0 : -1;
}

int trace_store_recover(struct trace_store *store, uint64_t session, struct error *err)
{
	json_t *first = trace_files_read_first(store->folder, session);
	int rc = 0;

	if (first)
		rc = restore(store, session, first) < 0 ? error_no_memory(err) : 0;
	else if (errno == EPROTO)
		rc = error_set(err, "a newer ripstopd wrote it; upgrade this one");
	else if (errno == EINVAL)
		trace_files_remove(store->folder, session);
	else
		rc = error_errno(err, "cannot read it");
	json_decref(first);
	return rc;
}

void trace_store_free(struct trace_store *store)
{
	free(store->entries);
}

static size_t count_running(const struct trace_store *store, uid_t uid)
{
	size_t count = 0;

	for (size_t i = 0; i < store->count; i++)
		count += store->entries[i].uid == uid && !store->entries[i].size;
	return count;
}

int trace_store_open(struct trace_store *store, const struct trace_owner *owner, int64_t now)
{
	if (!find(store, owner->session)) {
		errno = EDQUOT;
		if (count_running(store, owner->uid) >= TRACE_RUNNING_PER_USER ||
		    trace_files_create(store->folder, owner, now) < 0)
			return -1;
		if (!add(store, owner, now)) {
			trace_files_remove(store->folder, owner->session);
			return error_no_memory(NULL);
		}
	}
	return trace_files_open_segment(store->folder, owner->session);
}

bool trace_store_is_running(const struct trace_store *store, uint64_t session)
{
	const struct trace_entry *entry = find(store, session);

	return entry && !entry->size;
}

/* What one user's ended ranks hold, or with NULL everyone's. */
static int64_t bytes_of(const struct trace_store *store, const uid_t *uid)
{
	int64_t bytes = 0;

	for (size_t i = 0; i < store->count; i++)
		if (!uid || store->entries[i].uid == *uid)
			bytes += store->entries[i].size;
	return bytes;
}

/* The lowest uid above `after` that has a trace, or -1. */
static int64_t next_user(const struct trace_store *store, int64_t after)
{
	int64_t next = -1;

	for (size_t i = 0; i < store->count; i++)
		if (store->entries[i].uid > after && (next < 0 || store->entries[i].uid < next))
			next = store->entries[i].uid;
	return next;
}

static uid_t largest_user(const struct trace_store *store)
{
	int64_t most = -1;
	uid_t largest = 0;

	for (int64_t next = -1; (next = next_user(store, next)) >= 0;) {
		uid_t uid = (uid_t)next;
		int64_t bytes = bytes_of(store, &uid);

		if (bytes > most) {
			most = bytes;
			largest = uid;
		}
	}
	return largest;
}

/*
 * The ranks that ran with it go too. The first to end is often the one at fault, and without it
 * the others would be blamed.
 */
static void discard_with_peers(struct trace_store *store, size_t index)
{
	const struct trace_entry first = store->entries[index];

	for (size_t i = store->count; i-- > 0;) {
		const struct trace_entry *entry = &store->entries[i];

		if (i == index ||
		    (entry->size && entry->uid == first.uid && entry->started <= first.ended &&
		     text_equal(entry->job, first.job)))
			discard(store, entry);
	}
}

/* The user must have an ended rank. */
static void discard_oldest(struct trace_store *store, uid_t uid)
{
	size_t oldest = SIZE_MAX;

	for (size_t i = 0; i < store->count; i++) {
		const struct trace_entry *entry = &store->entries[i];

		if (entry->uid == uid && entry->size &&
		    (oldest == SIZE_MAX || entry->ended < store->entries[oldest].ended))
			oldest = i;
	}
	discard_with_peers(store, oldest);
}

/* Room is taken from whoever holds most, so one user cannot push out another's few traces. */
static void keep_limits(struct trace_store *store, uid_t uid)
{
	while (bytes_of(store, &uid) > TRACE_BYTES_PER_USER)
		discard_oldest(store, uid);
	while (bytes_of(store, NULL) > TRACE_BYTES)
		discard_oldest(store, largest_user(store));
}

int trace_store_end(struct trace_store *store, uint64_t session, const struct trace_watch *watch,
		    const struct trace_end *end)
{
	struct trace_entry *entry = find(store, session);
	int64_t size = trace_files_finish(store->folder, session, watch, end);

	if (size < 0) {
		discard(store, entry);
		return errno == ENODATA ? 0 : -1;
	}
	entry->ended = end->time;
	entry->size = MAX(size, TRACE_SMALLEST);
	keep_limits(store, entry->uid);
	return 0;
}

void trace_store_expire(struct trace_store *store, int64_t now)
{
	for (size_t i = 0; i < store->count;) {
		if (store->entries[i].size && now - store->entries[i].ended > TRACE_KEPT_FOR) {
			discard_with_peers(store, i);
			i = 0;
		} else {
			i++;
		}
	}
}

const char *trace_store_job_of_launch(const struct trace_store *store, const char *launch)
{
	const struct trace_entry *newest = NULL;

	for (size_t i = 0; i < store->count; i++)
		if (text_equal(store->entries[i].launch, launch) &&
		    (!newest || store->entries[i].started >= newest->started))
			newest = &store->entries[i];
	return newest ? newest->job : "";
}

int trace_store_list(const struct trace_store *store, const char *job, struct trace_list *list)
{
	*list = (struct trace_list){.folder = store->folder, .started = INT64_MAX};
	TEXT_SET(list->job, job);
	for (size_t i = 0; i < store->count; i++) {
		const struct trace_entry *entry = &store->entries[i];

		if (!text_equal(entry->job, job))
			continue;
		if (!ARRAY_PUSH(list->items, list->count))
			return -1;
		list->items[list->count - 1] = (struct trace_item){entry->session, {"idle"}};
		list->started = MIN(list->started, entry->started);
		list->ended = MAX(list->ended, entry->size ? entry->ended : INT64_MAX);
	}
	return 0;
}
