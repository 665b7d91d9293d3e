#include "watch/alert_batch.h"

#include <assert.h>

#include "base/text.h"

#define BIT(range) (1U << (range))

void alert_batch_add(struct alert_batch *batch, const struct notice *notice)
{
	assert(batch->count < ALERT_BATCH_SIZE);
	batch->all_ranges |= BIT(notice->watch.range);
	batch->ranges[batch->count] = notice->watch.range;
	batch->alerts[batch->count++] = notice_alert(notice);
}

static unsigned ranges_that_reach(const struct watch_client *source,
				  const struct watch_client *listener)
{
	if (listener == source)
		return ~0U;
	/* Any user can claim any job's name, so the uid must match too. */
	if (listener->uid == source->uid && text_equal(listener->job, source->job))
		return BIT(RIPSTOP_RANGE_JOB) | BIT(RIPSTOP_RANGE_NODE);
	return BIT(RIPSTOP_RANGE_NODE);
}

static void send_to(const struct alert_batch *batch, const struct watch_client *listener)
{
	unsigned ranges = ranges_that_reach(batch->source, listener) & batch->all_ranges;
	struct ripstop_alert theirs[ALERT_BATCH_SIZE];
	size_t count = 0;

	for (size_t i = 0; ranges && i < batch->count; i++) {
		if (ranges & BIT(batch->ranges[i])) {
			theirs[count] = batch->alerts[i];
			theirs[count++].own = listener == batch->source;
		}
	}
	watch_client_alert(listener, theirs, count);
}

void alert_batch_flush(struct alert_batch *batch, struct watch_client *const *clients, size_t count)
{
	for (size_t i = 0; batch->count && i < count; i++)
		if (clients[i]->listening && !clients[i]->gone)
			send_to(batch, clients[i]);
	batch->count = 0;
	batch->all_ranges = 0;
}
