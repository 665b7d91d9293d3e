/* Answers the partner's pings. Each goes back from the buffer that it arrived in, at its size. */
#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "probe/verbs_private.h"

int post_receive(struct adapter *adapter, uint32_t slot)
{
	struct ibv_sge buffer = {(uintptr_t)adapter->memory->received[slot], PING_SLOT_SIZE,
				 adapter->mr->lkey};
	struct ibv_recv_wr *bad, request = {.wr_id = work_id(adapter, WORK_RECEIVE, slot),
					    .sg_list = &buffer,
					    .num_sge = 1};

	if ((errno = ibv_post_recv(adapter->ping_qp, &request, &bad)) == 0)
		return 0;
	return reply_set(&adapter->trouble, WIRE_ERROR, "cannot post a receive buffer: %s",
			 strerror(errno));
}

int post_datagram(struct adapter *adapter, uint64_t id, const void *data, uint32_t length)
{
	struct ibv_sge buffer = {(uintptr_t)data, length, adapter->mr->lkey};
	struct ibv_send_wr *bad,
		request = {
			.wr_id = id,
			.sg_list = &buffer,
			.num_sge = 1,
			.opcode = IBV_WR_SEND,
			.wr.ud = {adapter->ah, adapter->partner.ping_qp, adapter->partner.qkey},
		};
	int rc = ibv_post_send(adapter->ping_qp, &request, &bad);

	return rc ? reply_set(&adapter->trouble, WIRE_ERROR, "cannot send a datagram: %s",
			      strerror(rc))
		  : 0;
}

static void note_departure(struct responder *responder, uint32_t slot, int64_t time)
{
	responder->last_sequence = responder->echoes[slot].sequence;
	responder->last_held = time - responder->echoes[slot].arrived;
}

/*
 * By the adapter's clock, an echo's time is known only once it has left: the next one reports it.
 */
static void send_echo(struct adapter *adapter, const struct completion *done, struct ping *ping)
{
	struct responder *responder = &adapter->responder;

	responder->echoes[done->index].sequence = le32toh(ping->sequence);
	responder->echoes[done->index].arrived = done->time;
	if (!adapter->timed_cq)
		note_departure(responder, done->index, host_time());
	ping->kind = htole32(PING_ECHO);
	ping->from = htole32(adapter->own.qkey);
	ping->held_sequence = htole32(responder->last_sequence);
	ping->held = htole32((uint32_t)MIN(MAX(responder->last_held, 0), UINT32_MAX));
	post_datagram(adapter, work_id(adapter, WORK_ECHO, done->index), ping,
		      done->length - GRH_SIZE);
}

/*
 * Markers are sent well apart. If nearly a whole series is handled at once, they were waiting here
 * while the partner gave up, and what it reports is no fault of the fabric.
 */
static void notice_lateness(struct adapter *adapter, bool is_marker)
{
	struct responder *responder = &adapter->responder;
	int64_t now = host_time();

	if (!is_marker) {
		responder->markers_late = 0;
		return;
	}
	responder->markers_late += now - responder->marker_seen < MARKER_INTERVAL / 2;
	responder->marker_seen = now;
	if (responder->markers_late >= MOST_MARKERS * 4 / 5)
		reply_set(&adapter->trouble, WIRE_ERROR, "a host was too busy to answer pings");
}

static bool handle_arrival(struct adapter *adapter, const struct completion *done,
			   struct ping *echo)
{
	struct ping *ping = (struct ping *)(adapter->memory->received[done->index] + GRH_SIZE);
	bool from_partner = done->length >= GRH_SIZE + sizeof *ping &&
			    done->length <= GRH_SIZE + adapter->mtu &&
			    le32toh(ping->from) == adapter->partner.qkey;

	if (from_partner && le32toh(ping->kind) == PING_REQUEST) {
		send_echo(adapter, done, ping);
		notice_lateness(adapter, done->length == GRH_SIZE + sizeof *ping);
		return false;
	}
	*echo = (struct ping){le32toh(ping->kind), le32toh(ping->from), le32toh(ping->sequence),
			      le32toh(ping->held_sequence), le32toh(ping->held)};
	post_receive(adapter, done->index);
	return from_partner && echo->kind == PING_ECHO;
}

bool echo_handle(struct adapter *adapter, const struct completion *done, struct ping *echo)
{
	if (done->work == WORK_WRITE || done->work == WORK_READ)
		return false;
	/* Nothing on the wire can make a datagram fail, so this is the adapter's own trouble. */
	if (done->status != IBV_WC_SUCCESS) {
		if (adapter->trouble.status == WIRE_OK)
			reply_set(&adapter->trouble, WIRE_ERROR, "a datagram ended with '%s'",
				  adapter->verbs.ibv_wc_status_str(done->status));
		return false;
	}
	if (done->work == WORK_PING)
		adapter->ping_queued = false;
	if (done->work == WORK_ECHO) {
		if (adapter->timed_cq)
			note_departure(&adapter->responder, done->index, done->time);
		post_receive(adapter, done->index);
	}
	return done->work == WORK_RECEIVE && handle_arrival(adapter, done, echo);
}

void adapter_idle(struct adapter *adapter, int fd)
{
	struct completion done;
	struct ping echo;

	while (adapter->trouble.status == WIRE_OK &&
	       completions_next(adapter, INT64_MAX, fd, &done))
		echo_handle(adapter, &done, &echo);
}
