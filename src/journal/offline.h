/*
 * Reads a state folder without its agent, and changes nothing in it. An agent may be running
 * there, since each read holds the file for one slice of rows. It blocks. One thread at a time.
 */
#ifndef RIPSTOP_JOURNAL_OFFLINE_H
#define RIPSTOP_JOURNAL_OFFLINE_H

#include "journal/pages.h"

struct offline *offline_open(const char *folder, struct error *err);
void offline_close(struct offline *offline);

/* These give what GET /v1/events and GET /v1/history would. */
int offline_events(struct offline *offline, const struct journal_query *query, struct buf *page,
		   struct error *err);
json_t *offline_history(struct offline *offline, const struct history_query *query,
			struct error *err);
/* The stored state under a key; JSON's null if there is none, or it is garbled. */
json_t *offline_value(struct offline *offline, const char *key, struct error *err);

#endif
