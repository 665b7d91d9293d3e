/* Records collectives and messages. This is on the job's hot path. */
#include "tracer/private.h"

#define BEAT_INTERVAL_NS 1000000 /* the clock of a watch is no finer */

#define LOAD(place) atomic_load_explicit(&(place), memory_order_relaxed)
#define STORE(place, value) atomic_store_explicit(&(place), (value), memory_order_release)

/* Returns NULL if nothing is to be recorded. A group that did not fit still shows progress. */
static struct segment_group *group_of(struct tracer_group *handle)
{
	if (!handle)
		ripstop_beat(LOAD(tracer.watch));
	return LOAD(tracer.segment) ? (struct segment_group *)handle : NULL;
}

static int64_t resolve(int64_t time_ns)
{
	if (time_ns == TRACER_NOW)
		return tracer_now();
	return time_ns < 0 ? 0 : time_ns;
}

/* A beat reads a clock of its own. `now` is 0 unless the caller has just read the time. */
static void beat(int64_t now)
{
	if (now && (uint64_t)(now - LOAD(tracer.beat_ns)) < BEAT_INTERVAL_NS)
		return;
	if (now)
		STORE(tracer.beat_ns, now);
	ripstop_beat(LOAD(tracer.watch));
}

static void record(struct segment_call *place, uint64_t seq, const struct tracer_call *call,
		   int64_t time_ns)
{
	STORE(place->seq, 0);
	atomic_thread_fence(memory_order_release);
	place->enqueued_ns = time_ns;
	STORE(place->completed_ns, 0);
	place->count = call->count;
	TRACER_COPY(place->name, call->name);
	TRACER_COPY(place->type, call->type);
	STORE(place->seq, seq);
}

uint64_t tracer_enqueue(struct tracer_group *group, const struct tracer_call *call)
{
	struct segment_group *records = group_of(group);
	struct segment_call *place;
	uint64_t last, seq;
	int64_t time_ns;

	if (!records)
		return 0;
	time_ns = resolve(call->time_ns);
	last = LOAD(records->enqueued);
	seq = call->seq ? call->seq : last + 1;
	place = &records->calls[seq % SEGMENT_CALLS];
	if (call->name && call->name[0] && LOAD(place->seq) < seq)
		record(place, seq, call, time_ns);
	if (seq > last) {
		STORE(records->enqueued, seq);
		beat(call->time_ns == TRACER_NOW ? time_ns : 0);
	}
	return seq;
}

/* Returns NULL if the call has been overwritten, or has its time of completion already. */
static struct segment_call *find_open_call(struct segment_group *records, uint64_t seq)
{
	struct segment_call *place = &records->calls[seq % SEGMENT_CALLS];

	return LOAD(place->seq) == seq && !LOAD(place->completed_ns) ? place : NULL;
}

void tracer_complete(struct tracer_group *group, uint64_t seq, int64_t time_ns)
{
	struct segment_group *records = group_of(group);
	struct segment_call *place;
	int64_t resolved;
	uint64_t last;

	if (!records)
		return;
	resolved = resolve(time_ns);
	if ((place = find_open_call(records, seq)))
		STORE(place->completed_ns, resolved);
	last = LOAD(records->completed);
	while (last < seq && !atomic_compare_exchange_weak(&records->completed, &last, seq))
		continue;
	if (last < seq)
		beat(time_ns == TRACER_NOW ? resolved : 0);
}

void tracer_complete_kernel(struct tracer_group *group, uint64_t seq)
{
	struct segment_group *records = group_of(group);

	if (records && LOAD(records->completed) < seq) {
		STORE(records->completed, seq);
		beat(0);
	}
}

void tracer_add_stretch(struct tracer_group *group, const struct segment_stretch *stretch)
{
	struct segment_group *records = group_of(group);
	uint64_t count;

	if (!records)
		return;
	count = LOAD(records->stretch_count);
	records->stretches[count % SEGMENT_STRETCHES] = *stretch;
	STORE(records->stretch_count, count + 1);
}

/* The peers are a hash table, whose entries are claimed without a lock and never freed. */
static struct segment_peer *find_peer(struct segment_group *records, int rank)
{
	int64_t key = (int64_t)(rank < 0 ? -1 : rank) + SEGMENT_PEER_KEY;

	for (int64_t i = 0; i < SEGMENT_PEERS; i++) {
		struct segment_peer *peer = &records->peers[(key + i) % SEGMENT_PEERS];
		int64_t found = LOAD(peer->key);

		if ((!found && atomic_compare_exchange_strong(&peer->key, &found, key)) ||
		    found == key)
			return peer;
	}
	STORE(records->peers_left_out, true);
	return NULL;
}

static struct segment_messages *messages_of(struct segment_peer *peer,
					    enum tracer_direction direction)
{
	return direction == TRACER_SEND ? &peer->sends : &peer->receives;
}

void tracer_enqueue_message(struct tracer_group *group, enum tracer_direction direction,
			    int peer_rank)
{
	struct segment_group *records = group_of(group);
	struct segment_peer *peer = records ? find_peer(records, peer_rank) : NULL;

	if (peer) {
		STORE(peer->enqueued_ns, tracer_now());
		messages_of(peer, direction)->enqueued++;
	}
	ripstop_beat(LOAD(tracer.watch));
}

void tracer_complete_message(struct tracer_group *group, enum tracer_direction direction,
			     int peer_rank)
{
	struct segment_group *records = group_of(group);
	struct segment_peer *peer = records ? find_peer(records, peer_rank) : NULL;

	if (peer)
		messages_of(peer, direction)->completed++;
	ripstop_beat(LOAD(tracer.watch));
}

void tracer_allow(unsigned ms)
{
	ripstop_allow(LOAD(tracer.watch), ms);
}
