/*
 * Measures bandwidth with RDMA writes, as ib_write_bw does, and reads the data back to check it.
 *
 * The time is cut into slices, each of which ends at a completion. The first is a warm-up, and the
 * result is the median of the others, so a moment without a CPU does not lower it. A host that is
 * short of CPUs throughout lets the queue run empty in every slice. The adapter's clock, if there
 * is one, shows for how long, and that time is left out.
 *
 * A full queue is 8 MiB, which a crippled link would take many seconds to drain. So no more writes
 * are out than the link has been completing in QUEUED_TIME. From 1 Gb/s on, that is the full depth.
 */
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "probe/verbs_private.h"

enum { SLICES = 6, FEWEST_QUEUED = 2 };

#define SLICE_TIME (60 * MILLISECOND_NS)
#define QUEUED_TIME (70 * MILLISECOND_NS)
#define LONGEST_TIME (1500 * MILLISECOND_NS) /* after which fewer slices are enough */
#define CHECK_TIME (40 * MILLISECOND_NS)     /* after which no further message is read back */
/* At 400 Gb/s a full queue lasts 170 us, which leaves no time to sleep. */
#define SPIN_TIME (50 * MICROSECOND_NS)
#define FLUSH_TIME (1000 * MILLISECOND_NS)
#define STALL_TIME (3000 * MILLISECOND_NS)

struct writer {
	struct adapter *adapter;
	struct wire_reply *reply;
	int64_t start, now; /* on the host's clock */
	uint64_t posted, completed;
	unsigned queued[PROBE_MOST_QPS];
	unsigned pending; /* writes and reads whose completion has not been taken */

	int64_t slice_start;
	uint64_t slice_first; /* `completed` at that time */
	double gbps[SLICES];
	size_t slices;
	int64_t last_time; /* of a completion */
	bool ran_empty;	   /* after that one */
};

/* New data for each run, so that what an earlier one left cannot pass the check. */
static void fill_source(struct local_memory *memory)
{
	uint64_t *words = (uint64_t *)memory->source, state = (uint64_t)host_time() | 1;

	for (size_t i = 0; i < sizeof memory->source / sizeof *words; i++) {
		state ^= state << 13; /* xorshift64 */
		state ^= state >> 7;
		words[i] = state ^= state << 17;
	}
}

static int post(struct writer *writer, enum work work, uint32_t qp, size_t slot)
{
	struct adapter *adapter = writer->adapter;
	struct local_memory *memory = adapter->memory;
	struct ibv_sge buffer = {
		(uintptr_t)(work == WORK_WRITE ? memory->source[slot] : memory->read_back),
		MESSAGE_SIZE, adapter->mr->lkey};
	struct ibv_send_wr *bad,
		request = {
			.wr_id = work_id(adapter, work, qp),
			.sg_list = &buffer,
			.num_sge = 1,
			.opcode = work == WORK_WRITE ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ,
			.wr.rdma = {adapter->partner.address + slot * MESSAGE_SIZE,
				    adapter->partner.rkey},
		};
	int rc = ibv_post_send(adapter->writers[qp], &request, &bad);

	writer->pending += !rc;
	return rc ? reply_set(writer->reply, WIRE_ERROR, "cannot post a write: %s", strerror(rc))
		  : 0;
}

static int fill_queues(struct writer *writer)
{
	size_t qp_count = writer->adapter->qp_count;
	uint64_t elapsed = (uint64_t)MAX(writer->now - writer->start, QUEUED_TIME);
	uint64_t allowed = MAX(writer->completed * QUEUED_TIME / elapsed, FEWEST_QUEUED);
	uint64_t depth = MIN((allowed + qp_count - 1) / qp_count, QUEUE_DEPTH);

	for (uint32_t qp = 0; qp < qp_count; qp++)
		for (; writer->queued[qp] < depth; writer->queued[qp]++)
			if (post(writer, WORK_WRITE, qp, writer->posted++ % MESSAGE_SLOTS) < 0)
				return -1;
	return 0;
}

static bool is_transfer(const struct completion *done)
{
	return done->work == WORK_WRITE || done->work == WORK_READ;
}

static int end_transfer(struct writer *writer, const struct completion *done)
{
	writer->pending--;
	if (done->status == IBV_WC_SUCCESS)
		return 0;
	/* Any other error is one of a key, of memory or of an adapter. */
	return reply_set(writer->reply,
			 done->status == IBV_WC_RETRY_EXC_ERR ? WIRE_FAILED : WIRE_ERROR,
			 "a %s ended with '%s'", done->work == WORK_WRITE ? "write" : "read",
			 writer->adapter->verbs.ibv_wc_status_str(done->status));
}

/* Waits for a write or a read to end, and answers the partner's pings meanwhile. */
static int await_transfer(struct writer *writer, struct completion *done)
{
	struct adapter *adapter = writer->adapter;
	struct ping echo;

	writer->now = host_time();
	while (completions_spin(adapter, writer->now + SPIN_TIME, done) ||
	       completions_next(adapter, writer->now + STALL_TIME, -1, done)) {
		if (is_transfer(done))
			return end_transfer(writer, done);
		echo_handle(adapter, done, &echo);
	}
	return reply_set(writer->reply, WIRE_FAILED, "64 KiB did not get through in 3 s");
}

static void count_write(struct writer *writer, const struct completion *done)
{
	int64_t length;

	if (writer->ran_empty) {
		writer->slice_start += done->time - writer->last_time;
		writer->slice_first++;
	}
	length = done->time - writer->slice_start;
	writer->last_time = done->time;
	writer->ran_empty = writer->adapter->timed_cq && !writer->pending;
	writer->queued[done->index]--;
	if (writer->completed++ && (length < SLICE_TIME || writer->slices == SLICES))
		return;
	if (writer->slice_first)
		writer->gbps[writer->slices++] = (double)(writer->completed - writer->slice_first) *
						 MESSAGE_SIZE * 8 / (double)length;
	writer->slice_start = done->time;
	writer->slice_first = writer->completed;
}

/* Takes all that have ended before any more are posted, so that an empty queue is seen. */
static int count_ended(struct writer *writer)
{
	struct completion done;
	struct ping echo;

	while (writer->pending && completions_spin(writer->adapter, 0, &done)) {
		if (!is_transfer(&done))
			echo_handle(writer->adapter, &done, &echo);
		else if (end_transfer(writer, &done) < 0)
			return -1;
		else
			count_write(writer, &done);
	}
	return 0;
}

static bool has_enough(const struct writer *writer)
{
	return writer->slices == SLICES || writer->now - writer->start > LONGEST_TIME;
}

static int check_data(struct writer *writer)
{
	struct local_memory *memory = writer->adapter->memory;
	int64_t end = host_time() + CHECK_TIME;
	struct completion done;

	for (size_t slot = 0; slot < MIN(writer->completed, MESSAGE_SLOTS); slot++) {
		if (slot && host_time() > end)
			break;
		if (post(writer, WORK_READ, 0, slot) < 0 || await_transfer(writer, &done) < 0)
			return -1;
		if (memcmp(memory->read_back, memory->source[slot], MESSAGE_SIZE) != 0)
			return reply_set(writer->reply, WIRE_FAILED,
					 "the data that was read back is not what was written");
	}
	return 0;
}

static double median_rate(struct writer *writer)
{
	size_t warm_up = writer->slices > 1, count = writer->slices - warm_up;

	return count ? array_median(writer->gbps + warm_up, count) : UNKNOWN;
}

static int measure(struct writer *writer)
{
	struct completion done;

	writer->start = writer->now = host_time();
	do {
		if ((!has_enough(writer) && fill_queues(writer) < 0) ||
		    await_transfer(writer, &done) < 0)
			return -1;
		count_write(writer, &done);
		if (count_ended(writer) < 0)
			return -1;
	} while (!has_enough(writer) || writer->pending);
	writer->reply->gbps = median_rate(writer);
	return 0;
}

/* This ends the retries. Soft-RoCE also cannot reuse a queue pair that is reset with work in it. */
static void flush(struct writer *writer)
{
	struct ibv_qp_attr attributes = {.qp_state = IBV_QPS_ERR};
	struct adapter *adapter = writer->adapter;
	int64_t deadline = host_time() + FLUSH_TIME;
	struct completion done;
	struct ping echo;

	for (size_t qp = 0; qp < adapter->qp_count; qp++)
		adapter->verbs.ibv_modify_qp(adapter->writers[qp], &attributes, IBV_QP_STATE);
	while (writer->pending && completions_next(adapter, deadline, -1, &done))
		if (is_transfer(&done))
			writer->pending--;
		else
			echo_handle(adapter, &done, &echo);
}

int send_writes(struct adapter *adapter, struct wire_reply *reply)
{
	struct writer writer = {adapter, reply};

	fill_source(adapter->memory);
	if (measure(&writer) == 0 && check_data(&writer) == 0)
		return 0;
	flush(&writer);
	return -1;
}
