/* Starts, beats and stops watches. Once the agent has answered, no call takes a lock. */
#include "lib/watch.h"

#include <errno.h>
#include <string.h>

#include "lib/attach.h"

/*
 * A handle is its slot's address, plus the low bits of the count of the slot's uses. So a handle
 * that is used after a stop does not affect the next watch in that slot.
 */
static uintptr_t tag_of(uint32_t generation)
{
	return generation / SLOT_PHASES % SLOT_SIZE;
}

static inline struct slot *slot_of(struct ripstop_watch *w, uint32_t *generation)
{
	uintptr_t tag = (uintptr_t)w % SLOT_SIZE;
	struct slot *slot;

	if (!w)
		return NULL;
	slot = (struct slot *)((char *)w - tag);
	*generation = atomic_load_explicit(&slot->generation, memory_order_relaxed);
	return slot_is_running(*generation) && tag_of(*generation) == tag ? slot : NULL;
}

static inline void store_beat(struct slot *slot, uint32_t allow_ms)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	atomic_store_explicit(&slot->beat_ns, (int64_t)now.tv_sec * 1000000000 + now.tv_nsec,
			      memory_order_release);
	/* Stored after the beat, so that an old beat is never seen without its allowance. */
	atomic_store_explicit(&slot->allow_ms, allow_ms, memory_order_release);
}

void ripstop_beat(struct ripstop_watch *w)
{
	uint32_t generation;
	struct slot *slot = slot_of(w, &generation);

	if (slot)
		store_beat(slot, 0);
}

static inline void progress(struct ripstop_watch *w, uint64_t step, uint32_t allow_ms)
{
	uint32_t generation;
	struct slot *slot = slot_of(w, &generation);

	if (!slot)
		return;
	atomic_store_explicit(&slot->step, step, memory_order_relaxed);
	store_beat(slot, allow_ms);
}

void ripstop_progress(struct ripstop_watch *w, uint64_t step)
{
	progress(w, step, 0);
}

void session_progress(struct ripstop_watch *w, uint64_t step, uint32_t allow_ms)
{
	progress(w, step, allow_ms);
}

void ripstop_allow(struct ripstop_watch *w, unsigned ms)
{
	uint32_t generation;
	struct slot *slot = slot_of(w, &generation);

	if (slot)
		store_beat(slot, ms);
}

static bool release(struct slot *slot, uint32_t generation)
{
	return atomic_compare_exchange_strong(&slot->generation, &generation,
					      generation - SLOT_RUNNING + SLOT_PHASES);
}

static struct slot *claim(struct session *session)
{
	for (uint32_t i = 0; i < RIPSTOP_WATCHES_MAX; i++) {
		struct slot *slot = &session->slots[i];
		uint32_t generation;

		if (session_allocate_slot(session, i) < 0)
			return NULL;
		generation = slot->generation;
		if (generation % SLOT_PHASES == SLOT_FREE &&
		    atomic_compare_exchange_strong(&slot->generation, &generation,
						   generation + SLOT_FILLING))
			return slot;
	}
	errno = EDQUOT;
	return NULL;
}

/* Returns the slot's new generation. */
static uint32_t fill(struct slot *slot, const struct slot *wanted)
{
	const size_t fixed = offsetof(struct slot, period_ms);
	uint32_t generation = slot->generation - SLOT_FILLING + SLOT_RUNNING;

	memcpy((char *)slot + fixed, (const char *)wanted + fixed, SLOT_SIZE - fixed);
	slot->step = RIPSTOP_NO_STEP;
	store_beat(slot, wanted->allow_ms);
	slot->generation = generation;
	return generation;
}

static struct ripstop_watch *start_in(struct session *session, const struct slot *wanted,
				      struct timespec deadline)
{
	int held = session_hold(session, deadline);
	struct slot *slot = held < 0 ? NULL : claim(session);
	uint32_t generation = slot ? fill(slot, wanted) : 0;

	session_release(session, held);
	if (!slot)
		return NULL;
	if (session_request(session, WIRE_START, (uint32_t)(slot - session->slots), deadline) == 0)
		return (struct ripstop_watch *)((char *)slot + tag_of(generation));
	release(slot, generation);
	return NULL;
}

struct ripstop_watch *session_start_watch(const char *id, struct slot wanted)
{
	struct timespec deadline = call_deadline();
	struct ripstop_watch *w;
	struct session *session;

	if (!wanted.period_ms || wanted.range > RIPSTOP_RANGE_NODE || strlen(id) > RIPSTOP_ID_MAX) {
		errno = EINVAL;
		return NULL;
	}
	memcpy(wanted.id, id, strlen(id) + 1);
	if (!(session = session_get(NULL, deadline)))
		return NULL;
	if ((w = start_in(session, &wanted, deadline)) || (errno != ESTALE && errno != EBADF))
		return w;
	/* The agent has lost its files, or the program has closed ours. */
	session = session_get(session, deadline);
	return session ? start_in(session, &wanted, deadline) : NULL;
}

struct ripstop_watch *ripstop_watch_start_range(const char *id, unsigned period_ms, unsigned drops,
						enum ripstop_range range)
{
	return session_start_watch(
		id && id[0] ? id : "main",
		(struct slot){.period_ms = period_ms, .drops = drops, .range = range});
}

struct ripstop_watch *ripstop_watch_start(const char *id, unsigned period_ms, unsigned drops)
{
	return ripstop_watch_start_range(id, period_ms, drops, RIPSTOP_RANGE_JOB);
}

/*
 * The agent finds a stop by itself within a second, so this does not wait for its answer. It does
 * wait for slots that are moving into the file. Otherwise a process that exits now would seem to
 * have died.
 */
static void announce_stop(void)
{
	struct session *session = session_current();
	int saved = errno;

	session_release(session, session_hold(session, call_deadline()));
	if (session && session->state == SESSION_ATTACHED)
		session_request(session, WIRE_REVIEW, 0, (struct timespec){0});
	errno = saved;
}

void ripstop_watch_stop(struct ripstop_watch *w)
{
	uint32_t generation;
	struct slot *slot = slot_of(w, &generation);

	if (slot && release(slot, generation))
		announce_stop();
}

/* A NULL id matches all. */
static int stop_matching(const char *id)
{
	int count = 0;

	for (struct session *session = session_current(); session; session = session->replaced) {
		for (uint32_t i = 0; i < session->allocated; i++) {
			struct slot *slot = &session->slots[i];
			uint32_t generation = slot->generation;

			if (slot_is_running(generation) &&
			    (!id || !strncmp(slot->id, id, sizeof slot->id)))
				count += release(slot, generation);
		}
	}
	if (count)
		announce_stop();
	return count;
}

int ripstop_watch_stop_id(const char *id)
{
	return id ? stop_matching(id) : 0;
}

int ripstop_watch_stop_all(void)
{
	return stop_matching(NULL);
}
