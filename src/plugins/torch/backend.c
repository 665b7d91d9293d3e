/*
 * Each new record is passed on as enqueued, and joins its group's pending calls. A pending call is
 * read again at each poll, until PyTorch has retired or overwritten its record.
 *
 * NCCL's backend records a batch (a coalesced group) as a record for each call, which is never
 * retired, and then one record for the whole. A batch of collectives has one number, so only that
 * last record is passed on. The sends and receives of a batch are each passed on, and complete with
 * it. gloo does not record sends and receives; ripstop_torch.py counts those.
 *
 * Some calls that are captured into a CUDA graph leave a record that is never retired. NCCL runs a
 * group's collectives in order, so there the end of the newest is the end of all.
 */
#include "plugins/torch/backend.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"

#define MOST_PENDING 4096 /* in a group; further calls are not followed to their end */

struct pending {
	uint64_t id;  /* of the record that is retired when the call ends */
	uint64_t seq; /* 0 for a send or a receive */
	enum tracer_direction direction;
	int peer;
	bool awaits_batch; /* `id` is its own record, until that of its batch comes */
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
	/* A call such as allreduce_coalesced inside a batch is retired before the batch has run. */
	if (group->pending_count && group->pending[group->pending_count - 1].seq == record->seq)
		group->pending_count--;
	add_pending(group, (struct pending){.id = id, .seq = record->seq});
}

/* The name is "send 0->1" or "recv 1<-0", in which the peer comes last, or that of a batch. */
static void enqueue_message(struct group *group, const char *name, uint64_t id, bool in_batch)
{
	const char *sent_to = strstr(name, "->"), *arrow = sent_to ? sent_to : strstr(name, "<-");
	struct pending call = {.id = id, .direction = sent_to ? TRACER_SEND : TRACER_RECEIVE};

	if (arrow) {
		call.awaits_batch = in_batch;
		call.peer = (int)strtol(arrow + 2, NULL, 10);
		tracer_enqueue_message(group->traced, call.direction, call.peer);
		add_pending(group, call);
		return;
	}
	for (size_t i = 0; i < group->pending_count; i++) {
		if (group->pending[i].awaits_batch)
			group->pending[i].id = id;
		group->pending[i].awaits_batch = false;
	}
}

static void enqueue(const struct backend *backend, const struct record *record, uint64_t id)
{
	struct group *group = find_group(backend, record->group);
	bool in_batch = backend->is_nccl && !record->has_event && !record->retired;
	const char *name = record->name + strlen(backend->prefix);

	if (!group || !text_starts(record->name, backend->prefix))
		tracer_beat(); /* a call that is not followed is still progress */
	else if (record->is_message)
		enqueue_message(group, name, id, in_batch);
	else if (!in_batch && record->seq)
		enqueue_collective(group, record, name, id);
}

static int enqueue_new(struct backend *backend, struct error *err)
{
	const struct recorder *recorder = &backend->recorder;
	struct record record;

	if (backend->next_id > recorder->written) /* the job has reset the recorder */
		backend->next_id = 0;
	if (recorder->written - backend->next_id > recorder->capacity)
		backend->next_id = recorder->written - recorder->capacity;
	for (; backend->next_id < recorder->written; backend->next_id++) {
		enum record_state state = recorder_read(recorder, backend->next_id, &record);

		if (state == RECORD_STRANGE)
			return error_set(err, RECORDER_UNKNOWN);
		if (state == RECORD_BUSY)
			break;
		if (state == RECORD_READ)
			enqueue(backend, &record, backend->next_id);
	}
	return 0;
}

/* A batch that was captured into a graph is never closed. It ends when its records are gone. */
static bool has_ended(const struct recorder *recorder, const struct pending *call)
{
	struct record record;
	enum record_state state = recorder_read(recorder, call->id, &record);

	return state == RECORD_GONE || (state == RECORD_READ && record.retired);
}

/*
 * The number of the last collective that has ended. gloo runs two at once, and the later must not
 * hide an earlier one that still waits.
 */
static uint64_t last_ended(const struct backend *backend, const struct group *group)
{
	const struct pending *calls = group->pending;
	size_t newest = group->pending_count;
	uint64_t last = 0;

	while (newest && !calls[newest - 1].seq)
		newest--;
	if (backend->is_nccl && newest && has_ended(&backend->recorder, &calls[newest - 1]))
		return calls[newest - 1].seq;
	for (size_t i = 0; i < newest; i++) {
		if (calls[i].seq && !has_ended(&backend->recorder, &calls[i]))
			break;
		last = MAX(last, calls[i].seq);
	}
	return last;
}

/* The recorder has only the time at which a poll saw the completion. */
static void complete_pending(const struct backend *backend, struct group *group)
{
	uint64_t last = last_ended(backend, group);
	size_t kept = 0;

	for (size_t i = 0; i < group->pending_count; i++) {
		struct pending call = group->pending[i];

		if (call.seq && call.seq <= last)
			tracer_complete(group->traced, call.seq, TRACER_NO_TIME);
		else if (!call.seq && has_ended(&backend->recorder, &call))
			tracer_complete_message(group->traced, call.direction, call.peer);
		else
			group->pending[kept++] = call;
	}
	group->pending_count = kept;
}

int backend_poll(struct backend *backend, struct error *err)
{
	if (!backend->group_count)
		return 0;
	if (recorder_refresh(&backend->recorder, err) < 0 || enqueue_new(backend, err) < 0)
		return -1;
	for (size_t i = 0; i < backend->group_count; i++)
		complete_pending(backend, &backend->groups[i]);
	return 0;
}
