#include "agent/watches/backlog.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"

/*
 * More than BURST notices wait until none has come for QUIET_TIME, since building their events
 * would take the CPU from the alerts that follow.
 */
#define BURST 64
#define QUIET_TIME 150
#define LONGEST_DELAY (2 * SECOND)

static bool resize(struct backlog *backlog, size_t room)
{
	struct notice *items = reallocarray(backlog->items, room, sizeof *items);

	if (!items)
		return false;
	backlog->items = items;
	backlog->room = room;
	return true;
}

int backlog_add(struct backlog *backlog, const struct notice *notice)
{
	bool fits;

	pthread_mutex_lock(&backlog->lock);
	backlog->totals[notice->kind]++;
	backlog->added++;
	if ((fits = backlog->end < backlog->room || resize(backlog, 2 * backlog->room + BURST)))
		backlog->items[backlog->end++] = *notice;
	pthread_mutex_unlock(&backlog->lock);
	return fits ? 0 : -1;
}

/* The memory is touched now, because page faults would delay the last alerts of a burst. */
void backlog_reserve(struct backlog *backlog, size_t watches)
{
	size_t wanted = (watches + BURST - 1) / BURST * BURST, had;

	pthread_mutex_lock(&backlog->lock);
	had = backlog->room;
	if (!backlog->end && (wanted || had > BURST) && wanted != had &&
	    resize(backlog, MAX(wanted, BURST)) && wanted > had)
		memset(backlog->items + had, 0, (wanted - had) * sizeof *backlog->items);
	pthread_mutex_unlock(&backlog->lock);
}

int backlog_list_deaths(struct backlog *backlog, const char *job, struct watch_list *list)
{
	int rc = 0;

	pthread_mutex_lock(&backlog->lock);
	for (size_t i = backlog->first; rc == 0 && i < backlog->end; i++) {
		const struct notice *notice = &backlog->items[i];

		if (notice->kind != NOTICE_DIED || !text_equal(notice->job, job))
			continue;
		if (ARRAY_PUSH(list->items, list->count))
			list->items[list->count - 1] = (struct watch_entry){
				*notice, notice->time.wall - notice->time.mono +
						 watch_deadline(&notice->watch, 0)};
		else
			rc = -1;
	}
	pthread_mutex_unlock(&backlog->lock);
	return rc;
}

int64_t backlog_delay(struct backlog *backlog, int64_t now)
{
	int64_t until = now;

	pthread_mutex_lock(&backlog->lock);
	if (backlog->end - backlog->first > BURST)
		until = MIN(backlog->items[backlog->end - 1].time.mono + QUIET_TIME,
			    backlog->items[backlog->first].time.mono + LONGEST_DELAY);
	pthread_mutex_unlock(&backlog->lock);
	return until - now;
}

bool backlog_take(struct backlog *backlog, struct notice *notice, uint64_t *added)
{
	bool waits;

	pthread_mutex_lock(&backlog->lock);
	if ((waits = backlog->first < backlog->end)) {
		*notice = backlog->items[backlog->first++];
	} else {
		backlog->first = backlog->end = 0;
		*added = backlog->added;
	}
	pthread_mutex_unlock(&backlog->lock);
	return waits;
}

size_t backlog_take_for_job(struct backlog *backlog, const char *job, struct notice *notices,
			    size_t room, bool *more)
{
	size_t taken = 0, kept = 0;
	bool all;

	pthread_mutex_lock(&backlog->lock);
	all = backlog->end - backlog->first <= room;
	for (size_t i = backlog->first; i < backlog->end; i++) {
		bool wanted = all || text_equal(backlog->items[i].job, job);

		if (wanted && taken < room) {
			notices[taken++] = backlog->items[i];
		} else {
			backlog->items[kept++] = backlog->items[i];
			*more |= wanted;
		}
	}
	backlog->first = 0;
	backlog->end = kept;
	pthread_mutex_unlock(&backlog->lock);
	return taken;
}

uint64_t backlog_total(struct backlog *backlog, enum notice_kind kind)
{
	uint64_t total;

	pthread_mutex_lock(&backlog->lock);
	total = backlog->totals[kind];
	pthread_mutex_unlock(&backlog->lock);
	return total;
}
