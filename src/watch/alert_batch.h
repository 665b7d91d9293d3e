/*
 * Sends one process's alerts to the listeners in their range, several in one write. When a whole
 * job stalls at once, a system call for each alert would make the last ones late. The registry's
 * thread.
 */
#ifndef RIPSTOP_WATCH_ALERT_BATCH_H
#define RIPSTOP_WATCH_ALERT_BATCH_H

#include "watch/notice.h"

#define ALERT_BATCH_SIZE 128

struct alert_batch {
	struct watch_client *source;
	struct ripstop_alert alerts[ALERT_BATCH_SIZE];
	enum ripstop_range ranges[ALERT_BATCH_SIZE];
	unsigned all_ranges; /* a bit for each, so that most listeners cost one test */
	size_t count;
};

/* The batch must not be full. */
void alert_batch_add(struct alert_batch *batch, const struct notice *notice);
void alert_batch_flush(struct alert_batch *batch, struct watch_client *const *clients,
		       size_t count);

#endif
