/* The port's one completion queue, and the time of each completion. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "probe/verbs_private.h"

int64_t host_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * MILLISECOND_NS + now.tv_nsec;
}

/* ibv_query_device_ex is inline and calls into the library, with which we do not link. */
static bool find_clock(struct adapter *adapter)
{
	struct verbs_context *extended = verbs_get_ctx_op(adapter->context, query_device_ex);
	struct ibv_device_attr_ex device = {0};

	if (!extended || extended->query_device_ex(adapter->context, NULL, &device, sizeof device))
		return false;
	adapter->clock_khz = device.hca_core_clock;
	adapter->clock_mask = device.completion_timestamp_mask;
	return adapter->clock_khz && adapter->clock_mask;
}

int completions_create(struct adapter *adapter, bool timed)
{
	int size = 1 + 2 * RECEIVE_SLOTS + adapter->options.queue_pairs * QUEUE_DEPTH;
	struct ibv_cq_init_attr_ex attributes = {
		.cqe = (uint32_t)size * 2, /* the last partner's completions may still be in it */
		.channel = adapter->channel,
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
	};

	adapter->timed_cq = NULL;
	adapter->cq = NULL;
	if (!timed)
		adapter->cq = adapter->verbs.ibv_create_cq(adapter->context, (int)attributes.cqe,
							   NULL, adapter->channel, 0);
	else if (find_clock(adapter) &&
		 (adapter->timed_cq = ibv_create_cq_ex(adapter->context, &attributes)))
		adapter->cq = ibv_cq_ex_to_cq(adapter->timed_cq);
	return adapter->cq ? 0 : -1;
}

uint64_t work_id(const struct adapter *adapter, enum work work, uint32_t index)
{
	return (uint64_t)adapter->generation << 48 | (uint64_t)work << 32 | index;
}

/* The adapter's counter wraps, and completions of different queues can be slightly out of order. */
static int64_t time_of_ticks(struct adapter *adapter, uint64_t ticks)
{
	uint64_t ahead = (ticks - adapter->last_ticks) & adapter->clock_mask;
	uint64_t behind = (adapter->last_ticks - ticks) & adapter->clock_mask;
	double step = ahead <= behind ? (double)ahead : -(double)behind;

	if (adapter->last_ticks)
		adapter->last_time += step * MILLISECOND_NS / (double)adapter->clock_khz;
	adapter->last_ticks = ticks;
	return (int64_t)adapter->last_time;
}

/* Both return 1 with a completion, 0 without, and -1 on an error. */
static int poll_timed(struct adapter *adapter, struct ibv_wc *wc, int64_t *time)
{
	struct ibv_cq_ex *cq = adapter->timed_cq;
	int rc = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0});

	if (rc)
		return rc == ENOENT ? 0 : -1;
	wc->wr_id = cq->wr_id;
	wc->status = cq->status;
	if (cq->status == IBV_WC_SUCCESS) {
		wc->byte_len = ibv_wc_read_byte_len(cq);
		*time = time_of_ticks(adapter, ibv_wc_read_completion_ts(cq));
	}
	ibv_end_poll(cq);
	return 1;
}

static int poll_plain(struct adapter *adapter, struct ibv_wc *wc, int64_t *time)
{
	int rc = ibv_poll_cq(adapter->cq, 1, wc);

	*time = host_time();
	return rc < 0 ? -1 : rc;
}

/* It skips what was posted for an earlier partner. */
static int poll_queue(struct adapter *adapter, struct completion *done)
{
	struct ibv_wc wc = {0};
	int64_t time = 0;
	int rc;

	do
		rc = (adapter->timed_cq ? poll_timed : poll_plain)(adapter, &wc, &time);
	while (rc > 0 && wc.wr_id >> 48 != adapter->generation);
	*done = (struct completion){(enum work)(wc.wr_id >> 32 & UINT16_MAX), (uint32_t)wc.wr_id,
				    wc.status, wc.byte_len, time};
	return rc;
}

/* Returns 1 if the queue has signalled. Events need an acknowledgement only to destroy a queue. */
static int sleep_on_queue(struct adapter *adapter, int64_t deadline, int fd)
{
	struct pollfd waits[] = {{adapter->channel->fd, POLLIN}, {fd, POLLIN}};
	int64_t now = host_time(), left = MAX(deadline - now, 0), second = 1000 * MILLISECOND_NS;
	struct ibv_cq *cq;
	void *context;

	if (ppoll(waits, COUNT(waits), &(struct timespec){left / second, left % second}, NULL) < 0)
		return errno == EINTR ? 1 : -1;
	if (waits[1].revents || !waits[0].revents)
		return 0;
	return adapter->verbs.ibv_get_cq_event(adapter->channel, &cq, &context) < 0 ? -1 : 1;
}

bool completions_spin(struct adapter *adapter, int64_t deadline, struct completion *done)
{
	int rc;

	do
		rc = poll_queue(adapter, done);
	while (!rc && host_time() < deadline);
	return rc > 0;
}

bool completions_next(struct adapter *adapter, int64_t deadline, int fd, struct completion *done)
{
	int rc = poll_queue(adapter, done);

	while (!rc) {
		/* A completion that came before the request brings no event. */
		rc = ibv_req_notify_cq(adapter->cq, 0) ? -1 : poll_queue(adapter, done);
		if (rc || (rc = sleep_on_queue(adapter, deadline, fd)) <= 0)
			break;
		rc = poll_queue(adapter, done);
	}
	if (rc < 0)
		reply_set(&adapter->trouble, WIRE_ERROR, "its completion queue has failed");
	return rc > 0;
}
