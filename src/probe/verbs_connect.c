/* Connects a port's queue pairs to a partner, and runs the test. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "probe/verbs_private.h"

enum {
	/* A timeout of N means 4,096 ns << N, so these are 134 ms and 1.07 s. */
	SHORTEST_ACK_TIMEOUT = 15,
	LONGEST_ACK_TIMEOUT = 18,
	RETRIES = 6, /* with 7, soft-RoCE would retry for ever */
	MIN_RNR_TIMER = 12,
	HOP_LIMIT = 255,
	RESOLVE_TRIES = 2, /* the kernel waits a second for ARP, and one request may be lost */
};

static struct ibv_ah_attr address_of_partner(const struct adapter *adapter)
{
	const struct probe_endpoint *own = &adapter->own, *partner = &adapter->partner;
	struct ibv_ah_attr address = {
		.dlid = (uint16_t)partner->lid,
		.sl = (uint8_t)adapter->options.service_level,
		.port_num = (uint8_t)adapter->options.number,
		.is_global =
			own->link_layer == LINK_ETHERNET || own->needs_grh || partner->needs_grh,
	};

	if (address.is_global) {
		memcpy(address.grh.dgid.raw, partner->gid, PROBE_GID_SIZE);
		address.grh.sgid_index = (uint8_t)adapter->gid_index;
		address.grh.hop_limit = HOP_LIMIT;
		address.grh.traffic_class = (uint8_t)adapter->options.traffic_class;
	}
	return address;
}

/* The masks are those that ibv_modify_qp(3) requires for each step. */
static int move(const struct adapter *adapter, struct ibv_qp *qp, struct ibv_qp_attr *attributes,
		enum ibv_qp_state state, int mask)
{
	attributes->qp_state = state;
	errno = adapter->verbs.ibv_modify_qp(qp, attributes, IBV_QP_STATE | mask);
	return errno ? -1 : 0;
}

static int start_datagrams(struct adapter *adapter, struct ibv_qp_attr attributes)
{
	struct ibv_qp *qp = adapter->ping_qp;

	if (move(adapter, qp, &attributes, IBV_QPS_INIT,
		 IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY) < 0)
		return -1;
	for (uint32_t slot = 0; slot < RECEIVE_SLOTS; slot++)
		if (post_receive(adapter, slot) < 0)
			return -1;
	if (move(adapter, qp, &attributes, IBV_QPS_RTR, 0) < 0)
		return -1;
	return move(adapter, qp, &attributes, IBV_QPS_RTS, IBV_QP_SQ_PSN);
}

static int start_reliable(const struct adapter *adapter, struct ibv_qp *qp,
			  struct ibv_qp_attr attributes, uint32_t other_end, unsigned access)
{
	attributes.dest_qp_num = other_end;
	attributes.qp_access_flags = access;
	if (move(adapter, qp, &attributes, IBV_QPS_INIT,
		 IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS) < 0)
		return -1;
	return move(adapter, qp, &attributes, IBV_QPS_RTR,
		    IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			    IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
}

/*
 * An acknowledgement gets time for two messages at the pace of the pings. Otherwise a link that is
 * merely slow would fill with packets that were sent again, and look broken.
 */
static int start_writers(struct adapter *adapter, struct wire_reply *reply)
{
	int64_t needed = adapter->ping_pace * 2 * MESSAGE_SIZE / adapter->mtu;
	struct ibv_qp_attr attributes = {
		.sq_psn = adapter->own.psn,
		.max_rd_atomic = 1,
		.timeout = SHORTEST_ACK_TIMEOUT,
		.retry_cnt = RETRIES,
		.rnr_retry = RETRIES,
	};

	while (attributes.timeout < LONGEST_ACK_TIMEOUT &&
	       INT64_C(4096) << attributes.timeout < needed)
		attributes.timeout++;
	for (size_t i = 0; i < adapter->qp_count; i++)
		if (adapter->writers[i]->state == IBV_QPS_RTR &&
		    move(adapter, adapter->writers[i], &attributes, IBV_QPS_RTS,
			 IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				 IBV_QP_MAX_QP_RD_ATOMIC) < 0)
			return reply_set(reply, WIRE_ERROR, "cannot start a queue pair: %s",
					 strerror(errno));
	return 0;
}

static int start_queue_pairs(struct adapter *adapter)
{
	const struct probe_endpoint *partner = &adapter->partner;
	int partition = probe_endpoint_partition(&adapter->own, partner);
	const struct ibv_qp_attr attributes = {
		.pkey_index = partition < 0 ? 0 : adapter->pkey_indexes[partition],
		.port_num = (uint8_t)adapter->options.number,
		.qkey = adapter->own.qkey,
		.ah_attr = address_of_partner(adapter),
		.path_mtu = (enum ibv_mtu)(ffs((int)adapter->mtu) - ffs(128)),
		.sq_psn = adapter->own.psn,
		.rq_psn = partner->psn,
		.max_dest_rd_atomic = 1,
		.min_rnr_timer = MIN_RNR_TIMER,
	};

	for (size_t i = 0; i < adapter->qp_count; i++)
		if (start_reliable(adapter, adapter->writers[i], attributes, partner->targets[i],
				   0) < 0 ||
		    start_reliable(adapter, adapter->targets[i], attributes, partner->writers[i],
				   IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ) < 0)
			return -1;
	return start_datagrams(adapter, attributes);
}

/* irdma takes a reset for an error, even of a new queue pair, which then cannot start. */
static int reset(const struct adapter *adapter, struct ibv_qp *qp)
{
	return qp->state == IBV_QPS_RESET
		       ? 0
		       : move(adapter, qp, &(struct ibv_qp_attr){0}, IBV_QPS_RESET, 0);
}

static int forget_partner(struct adapter *adapter)
{
	int rc = reset(adapter, adapter->ping_qp);

	for (size_t i = 0; rc == 0 && i < adapter->qp_count; i++)
		if ((rc = reset(adapter, adapter->writers[i])) == 0)
			rc = reset(adapter, adapter->targets[i]);
	if (rc == 0 && adapter->ah) {
		adapter->verbs.ibv_destroy_ah(adapter->ah);
		adapter->ah = NULL;
	}
	adapter->generation++;
	adapter->responder = (struct responder){0};
	adapter->ping_queued = false;
	adapter->writers_spoilt = false;
	adapter->trouble.status = WIRE_OK;
	return rc;
}

static int resolve(struct adapter *adapter)
{
	for (int tries = 0; tries < RESOLVE_TRIES; tries++) {
		struct ibv_ah_attr address = address_of_partner(adapter);

		if ((adapter->ah = adapter->verbs.ibv_create_ah(adapter->pd, &address)))
			return 0;
		if (errno != ETIMEDOUT)
			break;
	}
	return -1;
}

/* A reliable queue pair resolves the partner's address once more. */
static void explain_no_start(const struct adapter *adapter, struct wire_reply *reply)
{
	if (errno == EINVAL)
		reply_set(reply, WIRE_ERROR,
			  "a driver refused to start a queue pair, as irdma does for a port's "
			  "second partner");
	else
		adapter_unresolved(adapter, reply);
}

void adapter_connect(struct adapter *adapter, const struct probe_endpoint *partner,
		     struct wire_reply *reply)
{
	const char *apart = probe_endpoints_apart(&adapter->own, partner);
	struct wire_reply *trouble = &adapter->trouble;
	int rc = forget_partner(adapter);

	adapter->partner = *partner;
	adapter->mtu = MIN(adapter->own.mtu, partner->mtu);
	adapter->qp_count = MIN(adapter->own.qp_count, partner->qp_count);
	if (rc < 0)
		reply_set(trouble, WIRE_ERROR, "cannot reset a queue pair: %s", strerror(errno));
	else if (apart)
		reply_set(trouble, WIRE_UNSUPPORTED, "the two %s", apart);
	else if (resolve(adapter) < 0)
		adapter_unresolved(adapter, trouble);
	else if (start_queue_pairs(adapter) < 0)
		explain_no_start(adapter, trouble);
	adapter_check(adapter, reply);
}

/* A partner that the fabric does not reach is the result of a test, and no error of this end. */
void adapter_check(struct adapter *adapter, struct wire_reply *reply)
{
	if (adapter->trouble.status != WIRE_OK && adapter->trouble.status != WIRE_FAILED)
		reply_set(reply, adapter->trouble.status, "%s", adapter->trouble.why.text);
}

void adapter_run(struct adapter *adapter, struct wire_reply *reply)
{
	/* No write goes to an address before an echo has shown that the partner is there. */
	if (adapter->writers_spoilt)
		reply_set(reply, WIRE_ERROR, "it must be connected again after a write has failed");
	else if (adapter->trouble.status == WIRE_OK && send_pings(adapter, reply) == 0)
		adapter->writers_spoilt =
			start_writers(adapter, reply) < 0 || send_writes(adapter, reply) < 0;
	/* A ping that cannot leave would hold up the echoes of the partner's own run. */
	if (reply->status == WIRE_FAILED && adapter->ping_queued && !adapter->writers_spoilt)
		adapter_connect(adapter, &adapter->partner, &(struct wire_reply){0});
	if (adapter->trouble.status != WIRE_OK)
		reply_set(reply, adapter->trouble.status, "%s", adapter->trouble.why.text);
}
