/* Limits the events that wait in memory while the disk is full or slow. Pure. One thread. */
#ifndef RIPSTOP_JOURNAL_BACKLOG_H
#define RIPSTOP_JOURNAL_BACKLOG_H

#include "journal/loss.h"

/* What was dropped, with one item for each owner. Start it as {0}, and free `items`. */
struct backlog_losses {
	struct loss *items;
	size_t count;
};

/*
 * Cuts the list to at most `limit` events, and adds those that it drops to `losses`. It first drops
 * the oldest events of the user who has most, and drops the node's only when no user has any.
 */
void backlog_trim(json_t *events, size_t limit, struct backlog_losses *losses);

#endif
