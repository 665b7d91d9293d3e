/* What a port's partner must know to send it traffic. Pure; any thread. */
#ifndef RIPSTOP_PROBE_ENDPOINT_H
#define RIPSTOP_PROBE_ENDPOINT_H

#include "base/json.h"
#include "model/snapshot.h"

enum { PROBE_MOST_PKEYS = 16, PROBE_MOST_QPS = 8, PROBE_GID_SIZE = 16 };

/* It stays the same for the whole of a session. Its keys open the probe's buffer, and no more. */
struct probe_endpoint {
	enum link_layer link_layer;
	uint32_t mtu; /* the port's active one, in bytes */
	uint8_t gid[PROBE_GID_SIZE];
	bool roce_v2;

	/* InfiniBand */
	uint32_t lid, sm_lid;
	bool needs_grh; /* as a virtual function can */
	uint32_t pkeys[PROBE_MOST_PKEYS];
	size_t pkey_count;

	uint32_t ping_qp, qkey;
	/*
	 * Each direction has its own queue pairs, so that an error in one leaves the other usable.
	 */
	uint32_t writers[PROBE_MOST_QPS], targets[PROBE_MOST_QPS];
	size_t qp_count;
	uint32_t psn, rkey;
	uint64_t address;
};

/* NULL without memory. */
json_t *probe_endpoint_to_json(const struct probe_endpoint *endpoint);
/* Every member must be there and in range. Unknown ones are ignored. */
int probe_endpoint_from_json(struct probe_endpoint *endpoint, const json_t *json,
			     struct error *err);

/* NULL if traffic can pass between the two. Otherwise why not, as in "share no partition". */
const char *probe_endpoints_apart(const struct probe_endpoint *a, const struct probe_endpoint *b);
/* Which of `own->pkeys` to use, or -1. Both ends choose the same partition. */
int probe_endpoint_partition(const struct probe_endpoint *own, const struct probe_endpoint *other);
bool probe_gid_is_ipv4(const uint8_t gid[PROBE_GID_SIZE]);
/* Whether it is an IPv6 address in fe80::/10. */
bool probe_gid_is_link_local(const uint8_t gid[PROBE_GID_SIZE]);

#endif
