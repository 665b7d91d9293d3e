/*
 * The notices that wait to be written to the journal. The watch thread adds them, and the loop
 * takes them. The lock is never held across a call that can block.
 */
#ifndef RIPSTOP_AGENT_WATCHES_BACKLOG_H
#define RIPSTOP_AGENT_WATCHES_BACKLOG_H

#include <pthread.h>

#include "watch/notice.h"

/* Initialise `lock` and zero the rest. Free `items` at the end. */
struct backlog {
	pthread_mutex_t lock;
	struct notice *items; /* those from `first` up to `end` wait */
	size_t first, end, room;
	uint64_t totals[NOTICE_KINDS];
	uint64_t added;
};

/* The watch thread. Returns -1 without memory, and the notice is then lost. */
int backlog_add(struct backlog *backlog, const struct notice *notice);
/* The watch thread. If the backlog is empty, it makes room for a notice from each watch. */
void backlog_reserve(struct backlog *backlog, size_t watches);
/* The watch thread. Appends an entry for each of the job's deaths that wait; -1 without memory. */
int backlog_list_deaths(struct backlog *backlog, const char *job, struct watch_list *list);

/* How long to wait before taking notices; 0 or less for no wait. */
int64_t backlog_delay(struct backlog *backlog, int64_t now);
/* Takes the oldest notice. If none waits, it returns false and sets `added` to the count so far. */
bool backlog_take(struct backlog *backlog, struct notice *notice, uint64_t *added);
/*
 * Takes every notice if they fit in `room`, and otherwise as many of the job's own as fit. Returns
 * their number, and sets `more` if some of the job's are left.
 */
size_t backlog_take_for_job(struct backlog *backlog, const char *job, struct notice *notices,
			    size_t room, bool *more);
/* How many notices of that kind were ever added. */
uint64_t backlog_total(struct backlog *backlog, enum notice_kind kind);

#endif
