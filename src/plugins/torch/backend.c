/*
 * Each new record is passed on as enqueued, and joins its group's pending calls. A pending call is
 * read again at each poll, until PyTorch has retired or overwritten its record.
 *
 * NCCL's backend records a batch (a coalesced group) as a record for each call, which is never
 * retired, and then one record for the whole. A batch of collectives has one number, so only that
 * last record is passed on. The sends and receives of a batch are each passed on, and complete with
 * it. gloo does not record sends and receives; ripstop_torch.py counts those.
 */
#include "plugins/torch/backend.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define MOST_PENDING 4096 /* in a group; further calls are not followed to their end */
#define BATCH_IS_OPEN UINT64_MAX

struct pending {
	uint64_t id;  /* of the record that is retired when the call ends, or BATCH_IS_OPEN */
	uint64_t seq; /* 0 for a send or a receive */
	enum tracer_direction direction;
	int peer;
};

struct group {
	char key[64];
	struct tracer_group *traced;
	struct pending *pending;
	size_t pending_count;
};

/* In the others, such as all_to_all and scatter, the ranks' inputs may rightly differ in size. */
static const char *const same_size_calls[] = {
	"all_reduce", "broadcast", "reduce", "all_gather", "all_gather_base", "reduce_scatter_base",
};

static struct group *find_group(const struct backend *backend, const char *key)
{
	for (size_t i = 0; i < backend->group_count; i++)
		if (text_equal(backend->groups[i].key, key))
			return &backend->groups[i];
	return NULL;
}

struct tracer_group *backend_find_group(const struct backend *backend, const char *key)
{
	const struct group *group = find_group(backend, key);

	return group ? group->traced : NULL;
}

int backend_add_group(struct backend *backend, const char *key,
		      const struct tracer_group_info *info, struct error *err)
{
	struct group *group;

	if (!backend->recorder.address &&
	    recorder_find(&backend->recorder, backend->libraries, err) < 0)
		return -1;
	if (!(group = ARRAY_PUSH(backend->groups, backend->group_count)))
		return error_no_memory(err);
	TEXT_SET(group->key, key);
	if (!(group->traced = tracer_add_group(info)))
		backend->group_count--;
	return 0;
}

void backend_close_group(struct backend *backend, const char *key)
{
	for (size_t i = backend->group_count; i--;) {
		if (key && !text_equal(backend->groups[i].key, key))
			continue;
		tracer_close_group(backend->groups[i].traced);
		free(backend->groups[i].pending);
		ARRAY_REMOVE(backend->groups, backend->group_count, i);
	}
}

static void add_pending(struct group *group, struct pending call)
{
	struct pending *added = group->pending_count < MOST_PENDING
					? ARRAY_PUSH(group->pending, group->pending_count)
					: NULL;

	if (added)
		*added = call;
}

static void enqueue_collective(struct group *group, const struct record *record, const char *name,
			       uint64_t id)
{
	struct tracer_call call = {
		.seq = record->seq,
		.name = name + strspn(name, "_"),
		.count = -1,
		.time_ns = record->enqueued_ns,
	};

	for (size_t i = 0; i < COUNT(same_size_calls); i++) {
		if (text_equal(call.name, same_size_calls[i])) {
			call.count = record->count;
			call.type = record->type;
		}
	}
	tracer_enqueue(group->traced, &call);
	add_pending(group, (struct pending){.id = id, .seq = record->seq});
}

/* The name is "send 0->1" or "recv 1<-0", in which the peer comes last, or that of a batch. */
static void enqueue_message(struct group *group, const char *name, uint64_t id)
{
	const char *sent_to = strstr(name, "->"), *arrow = sent_to ? sent_to : strstr(name, "<-");
	struct pending call = {.id = id, .direction = sent_to ? TRACER_SEND : TRACER_RECEIVE};

	if (arrow) {
		call.peer = (int)strtol(arrow + 2, NULL, 10);
		tracer_enqueue_message(group->traced, call.direction, call.peer);
		add_pending(group, call);
		return;
	}
	for (size_t i = 0; i < group->pending_count; i++)
		if (group->pending[i].id == BATCH_IS_OPEN)
			group->pending[i].id = id;
}

static void enqueue(const struct backend *backend, const struct record *record, uint64_t id)
{
	struct group *group = find_group(backend, record->group);
	bool in_batch = backend->has_batches && !record->has_event && !record->retired;
	const char *name = record->name + strlen(backend->prefix);

	if (!group || !text_starts(record->name, backend->prefix))
		return;
	if (record->is_message)
		enqueue_message(group, name, in_batch ? BATCH_IS_OPEN : id);
	else if (!in_batch && record->seq)
		enqueue_collective(group, record, name, id);
}

static void enqueue_new(struct backend *backend)
{
	const struct recorder *recorder = &backend->recorder;
	struct record record;
	int found;

	if (backend->next_id > recorder->written) /* the job has reset the recorder */
		backend->next_id = 0;
	if (recorder->written - backend->next_id > recorder->capacity)
		backend->next_id = recorder->written - recorder->capacity;
	for (; backend->next_id < recorder->written; backend->next_id++) {
		if ((found = recorder_read(recorder, backend->next_id, &record)) < 0)
			return;
		if (found)
			enqueue(backend, &record, backend->next_id);
	}
}

static bool try_complete(const struct recorder *recorder, const struct group *group,
			 const struct pending *call)
{
	struct record record;
	int found = call->id == BATCH_IS_OPEN ? -1 : recorder_read(recorder, call->id, &record);

	if (found < 0 || (found && !record.retired))
		return false;
	/* The recorder has only the time at which a poll saw the completion. */
	if (call->seq)
		tracer_complete(group->traced, call->seq, TRACER_NO_TIME);
	else
		tracer_complete_message(group->traced, call->direction, call->peer);
	return true;
}

/* gloo runs two collectives at once. The later must not hide an earlier one that still waits. */
static void complete_pending(const struct recorder *recorder, struct group *group)
{
	bool one_waits = false;
	size_t kept = 0;

	for (size_t i = 0; i < group->pending_count; i++) {
		struct pending call = group->pending[i];

		if ((call.seq && one_waits) || !try_complete(recorder, group, &call)) {
			one_waits |= call.seq != 0;
			group->pending[kept++] = call;
		}
	}
	group->pending_count = kept;
}

int backend_poll(struct backend *backend, struct error *err)
{
	if (!backend->group_count)
		return 0;
	if (recorder_refresh(&backend->recorder, err) < 0)
		return -1;
	enqueue_new(backend);
	for (size_t i = 0; i < backend->group_count; i++)
		complete_pending(&backend->recorder, &backend->groups[i]);
	return 0;
}
