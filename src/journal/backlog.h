/* Limits the events that wait in memory while the disk is full or slow. Pure. One thread. */
#ifndef RIPSTOP_JOURNAL_BACKLOG_H
#define RIPSTOP_JOURNAL_BACKLOG_H

#include "journal/types.h"

/*
 * Cuts the list to at most `limit` events, and returns how many it dropped. It first drops the
 * oldest events of the user who has most, and drops the node's only when no user has any.
 */
size_t backlog_trim(json_t *events, size_t limit);

#endif
