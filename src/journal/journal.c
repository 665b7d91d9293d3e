/*
 * The journal's side in memory.
 *
 * An event is first in `waiting`, then in the batch of a commit, and then on disk. It gets its id
 * when a commit first takes it, because a commit may add events of its own and so use up ids. If
 * the commit fails, its events return to the front of `waiting` and keep their ids. A failed commit
 * may have reached the disk after all, and the next one then overwrites the same rows.
 *
 * `values` always holds every value. Each batch gets all of them and the store writes those that
 * differ, so a file that replaces a damaged one receives the whole state.
 */
#include "journal/journal.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "journal/backlog.h"
#include "journal/read.h"
#include "journal/writer.h"

struct journal {
	struct store *store;
	struct writer *writer;

	json_t *waiting; /* the events that no commit has taken */
	json_t *values;	 /* as in a batch */
	bool has_summary;
	char summary[JOURNAL_SUMMARY_SIZE];
	bool changed;
	struct backlog_losses dropped; /* events that no events_lost has reported yet */

	bool committing;
	int64_t commit_started; /* monotonic */
	size_t commit_size;	/* in events */
	struct batch batch;	/* belongs to the writer while `committing` */

	/* The outcome of the last commit. */
	int64_t stored_id;
	struct journal_damage damage;
	bool failing;
	struct error failure;
};

struct journal_state journal_state(const struct journal *journal)
{
	return (struct journal_state){
		.last_id = journal->stored_id,
		.waiting = json_array_size(journal->waiting) + journal->commit_size,
		.changed = journal->changed,
		.committing = journal->committing,
		.commit_age = journal->committing ? clock_mono() - journal->commit_started : 0,
		.failure = journal->failing ? journal->failure.text : NULL,
		.damage = &journal->damage,
	};
}

static void limit_backlog(struct journal *journal)
{
	size_t limit = journal->failing ? JOURNAL_MAX_BACKLOG : JOURNAL_MAX_QUEUE;

	backlog_trim(journal->waiting, limit, &journal->dropped);
}

int journal_add(struct journal *journal, json_t *event, struct error *err)
{
	if (json_object_set_new(event, "id", json_integer(0)) < 0 ||
	    json_array_append(journal->waiting, event) < 0)
		return error_no_memory(err);
	journal->changed = true;
	limit_backlog(journal);
	return 0;
}

int journal_set(struct journal *journal, const char *key, const json_t *value, struct error *err)
{
	json_t *before = json_object_get(journal->values, key);
	json_t *text = value ? batch_encode_value(value) : json_null();

	if (json_equal(text, before ? before : json_null())) {
		json_decref(text);
		return 0;
	}
	if (json_object_set_new(journal->values, key, text) < 0)
		return error_no_memory(err);
	journal->changed = true;
	return 0;
}

json_t *journal_get(const struct journal *journal, const char *key)
{
	const char *text = json_string_value(json_object_get(journal->values, key));

	errno = ENOENT;
	return text ? json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL) : NULL;
}

void journal_set_summary(struct journal *journal, const char *summary)
{
	journal->changed |= !journal->has_summary || !text_equal(journal->summary, summary);
	TEXT_SET(journal->summary, summary);
	journal->has_summary = true;
}

const char *journal_summary(const struct journal *journal)
{
	return journal->has_summary ? journal->summary : NULL;
}

/* json_copy is not used, because it skips a member silently if memory runs out. */
static int copy_values(json_t *to, json_t *from)
{
	const char *key;
	json_t *text;

	json_object_foreach (from, key, text)
		if (json_object_set_nocheck(to, key, text) < 0)
			return -1;
	return 0;
}

static void swap_events(struct journal *journal)
{
	json_t *events = journal->batch.events;

	journal->batch.events = journal->waiting;
	journal->waiting = events;
}

static void assign_ids(struct batch *batch)
{
	for (size_t i = 0; i < json_array_size(batch->events); i++) {
		json_t *id = json_object_get(json_array_get(batch->events, i), "id");

		if (!json_integer_value(id))
			json_integer_set(id, ++batch->last_id);
	}
}

void journal_start_commit(struct journal *journal, int64_t wall, bool expire)
{
	struct batch *batch = &journal->batch;

	assert(!journal->committing);
	swap_events(journal);
	assign_ids(batch);
	batch->wall = wall;
	batch->expire = expire;
	batch->has_summary = journal->has_summary;
	memcpy(batch->summary, journal->summary, sizeof batch->summary);
	batch->failed = copy_values(batch->values, journal->values) < 0;
	if (batch->failed)
		error_no_memory(&batch->failure);
	journal->changed = false;
	journal->committing = true;
	journal->commit_started = clock_mono();
	journal->commit_size = json_array_size(batch->events);
	writer_start(journal->writer, batch);
}

int journal_fd(const struct journal *journal)
{
	return writer_fd(journal->writer);
}

static void requeue_batch(struct journal *journal)
{
	if (json_array_extend(journal->batch.events, journal->waiting) < 0)
		backlog_trim(journal->waiting, 0, &journal->dropped);
	swap_events(journal);
	journal->changed = true;
	limit_backlog(journal);
}

static int report_loss(struct journal *journal, const struct loss *loss)
{
	char message[128];
	json_t *event;
	int rc;

	TEXT_FORMAT(message, "%lld events were dropped while the journal could not be written",
		    (long long)loss->count);
	event = loss_event(loss, journal->batch.wall, message);
	rc = event ? journal_add(journal, event, NULL) : -1;
	json_decref(event);
	return rc;
}

static void report_dropped(struct journal *journal)
{
	struct backlog_losses *dropped = &journal->dropped;

	while (dropped->count && report_loss(journal, &dropped->items[dropped->count - 1]) == 0)
		dropped->count--;
}

bool journal_finish_commit(struct journal *journal, int64_t timeout)
{
	struct batch *batch = &journal->batch;

	if (!writer_wait(journal->writer, timeout))
		return false;
	journal->committing = false;
	journal->commit_size = 0;
	journal->stored_id = batch->stored_id;
	journal->damage = batch->damage;
	journal->failing = batch->failed;
	journal->failure = batch->failure;
	if (journal->failing)
		requeue_batch(journal);
	else
		report_dropped(journal);
	json_array_clear(batch->events);
	return true;
}

static int next_slice(void *store, const struct journal_query *query, struct database_slice *slice,
		      struct error *err)
{
	return store_read(store, query, slice, err);
}

int journal_scan(struct journal *journal, const struct journal_query *query, journal_visitor *visit,
		 void *arg, struct error *err)
{
	return read_scan((struct slices){next_slice, journal->store}, query, visit, arg, err);
}

int journal_read(struct journal *journal, const struct journal_query *query, const char *node,
		 struct buf *page, struct error *err)
{
	return read_page((struct slices){next_slice, journal->store}, query, node, page, err);
}

static int load(struct journal *journal, const char *folder, const struct journal_limits *limits,
		int64_t wall, struct error *err)
{
	struct batch *batch = &journal->batch;

	*batch = (struct batch){json_array(), json_object(), .wall = wall};
	journal->waiting = json_array();
	journal->values = json_object();
	if (!batch->events || !batch->values || !journal->waiting || !journal->values)
		return error_no_memory(err);
	if (!(journal->store = store_open(folder, limits, batch, err)))
		return -1;
	if (copy_values(journal->values, batch->values) < 0)
		return error_no_memory(err);
	if (batch->has_summary)
		journal_set_summary(journal, batch->summary);
	swap_events(journal); /* which takes the events about damage */
	journal->changed = batch->damage.count > 0;
	journal->stored_id = batch->stored_id;
	journal->damage = batch->damage;
	return 0;
}

struct journal *journal_open(const char *folder, const struct journal_limits *limits, int64_t wall,
			     struct error *err)
{
	struct journal *journal = calloc(1, sizeof *journal);

	if (!journal)
		error_no_memory(err);
	else if (load(journal, folder, limits, wall, err) == 0 &&
		 (journal->writer = writer_create(journal->store, err)))
		return journal;
	journal_close(journal);
	return NULL;
}

void journal_close(struct journal *journal)
{
	int saved = errno;

	if (!journal || journal->committing)
		return;
	writer_destroy(journal->writer);
	store_close(journal->store);
	json_decref(journal->waiting);
	json_decref(journal->values);
	json_decref(journal->batch.events);
	json_decref(journal->batch.values);
	free(journal->dropped.items);
	free(journal);
	errno = saved;
}
