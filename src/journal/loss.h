/* Counts the dropped events of one owner, and reports them as events_lost. Pure. Any thread. */
#ifndef RIPSTOP_JOURNAL_LOSS_H
#define RIPSTOP_JOURNAL_LOSS_H

#include "journal/types.h"

struct loss {
	int64_t user; /* or EVENT_NO_USER, for the node */
	int64_t count;
	int64_t until; /* the time of the newest event that was dropped */
};

/* `time` is that of the dropped event. */
void loss_add(struct loss *loss, int64_t time);
/* Returns NULL without memory. */
json_t *loss_event(const struct loss *loss, int64_t wall, const char *message);

#endif
