#include "probe/endpoint.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "model/probe.h"

enum { SUBNET_PREFIX_SIZE = 8 };
enum { LAST_UNICAST_LID = 0xbfff, LARGEST_24_BITS = 0xffffff, FIRST_ORDINARY_QP = 2 };

static const struct number {
	const char *key;
	size_t offset;
	uint32_t min, max;
} numbers[] = {
	{"mtu", offsetof(struct probe_endpoint, mtu), 256, 4096},
	{"lid", offsetof(struct probe_endpoint, lid), 0, LAST_UNICAST_LID},
	{"sm_lid", offsetof(struct probe_endpoint, sm_lid), 0, UINT16_MAX},
	/* Queue pairs 0 and 1 manage the fabric, and the last number means multicast. */
	{"ping_qp", offsetof(struct probe_endpoint, ping_qp), FIRST_ORDINARY_QP,
	 LARGEST_24_BITS - 1},
	{"qkey", offsetof(struct probe_endpoint, qkey), 0, INT32_MAX}, /* the rest is privileged */
	{"psn", offsetof(struct probe_endpoint, psn), 0, LARGEST_24_BITS},
	{"rkey", offsetof(struct probe_endpoint, rkey), 0, UINT32_MAX},
};

static json_t *list_to_json(const uint32_t *values, size_t count)
{
	json_t *list = json_array();
	int rc = 0;

	for (size_t i = 0; i < count; i++)
		rc |= json_array_append_new(list, json_integer(values[i]));
	return json_unless_failed(list, rc);
}

json_t *probe_endpoint_to_json(const struct probe_endpoint *endpoint)
{
	char gid[INET6_ADDRSTRLEN], address[24];
	json_t *json;

	inet_ntop(AF_INET6, endpoint->gid, gid, sizeof gid);
	/* As text, since many JSON parsers round a number of 64 bits. */
	TEXT_FORMAT(address, "0x%016" PRIx64, endpoint->address);
	json = json_pack("{ss ss sb sb ss}", "link_layer", link_layer_name(endpoint->link_layer),
			 "gid", gid, "roce_v2", endpoint->roce_v2, "needs_grh", endpoint->needs_grh,
			 "address", address);
	for (const struct number *number = numbers; number < numbers + COUNT(numbers); number++)
		json = json_with(
			json, number->key,
			json_integer(*(const uint32_t *)((const char *)endpoint + number->offset)));
	json = json_with(json, "pkeys", list_to_json(endpoint->pkeys, endpoint->pkey_count));
	json = json_with(json, "writers", list_to_json(endpoint->writers, endpoint->qp_count));
	return json_with(json, "targets", list_to_json(endpoint->targets, endpoint->qp_count));
}

static int parse_number(const json_t *json, const struct number *number, uint32_t *value,
			struct error *err)
{
	if (!json_is_integer(json) || json_integer_value(json) < number->min ||
	    json_integer_value(json) > number->max)
		return error_set(err, "%s: expected a whole number from %" PRIu32 " to %" PRIu32,
				 number->key, number->min, number->max);
	*value = (uint32_t)json_integer_value(json);
	return 0;
}

static int parse_list(const json_t *json, const struct number *each, uint32_t *values, size_t most,
		      size_t *count, struct error *err)
{
	const json_t *list = json_object_get(json, each->key);

	if (!json_is_array(list) || json_array_size(list) > most)
		return error_set(err, "%s: expected a list of at most %zu numbers", each->key,
				 most);
	for (*count = 0; *count < json_array_size(list); ++*count)
		if (parse_number(json_array_get(list, *count), each, &values[*count], err) < 0)
			return -1;
	return 0;
}

static int parse_lists(struct probe_endpoint *endpoint, const json_t *json, struct error *err)
{
	const struct number pkey = {"pkeys", 0, 1, UINT16_MAX};
	const struct number writer = {"writers", 0, FIRST_ORDINARY_QP, LARGEST_24_BITS - 1};
	const struct number target = {"targets", 0, FIRST_ORDINARY_QP, LARGEST_24_BITS - 1};
	size_t *pkeys = &endpoint->pkey_count, *writers = &endpoint->qp_count, targets = 0;

	if (parse_list(json, &pkey, endpoint->pkeys, PROBE_MOST_PKEYS, pkeys, err) < 0 ||
	    parse_list(json, &writer, endpoint->writers, PROBE_MOST_QPS, writers, err) < 0 ||
	    parse_list(json, &target, endpoint->targets, PROBE_MOST_QPS, &targets, err) < 0)
		return -1;
	if (!targets || targets != *writers)
		return error_set(err, "targets: expected as many as writers, and at least one");
	return 0;
}

static int parse_flag(const json_t *json, const char *key, bool *value, struct error *err)
{
	if (!json_is_boolean(json_object_get(json, key)))
		return error_set(err, "%s: expected true or false", key);
	*value = json_is_true(json_object_get(json, key));
	return 0;
}

static int parse_texts(struct probe_endpoint *endpoint, const json_t *json, struct error *err)
{
	const char *layer = json_get_text(json, "link_layer");
	const char *address = json_get_text(json, "address");

	if (text_equal(layer, link_layer_name(LINK_INFINIBAND)))
		endpoint->link_layer = LINK_INFINIBAND;
	else if (text_equal(layer, link_layer_name(LINK_ETHERNET)))
		endpoint->link_layer = LINK_ETHERNET;
	else
		return error_set(err, "link_layer: expected InfiniBand or Ethernet");
	if (inet_pton(AF_INET6, json_get_text(json, "gid"), endpoint->gid) != 1 ||
	    endpoint->gid[0] == 0xff)
		return error_set(err, "gid: expected a unicast GID, written as an IPv6 address");
	if (!text_starts(address, "0x") || strlen(address + 2) != 16 ||
	    strspn(address + 2, DIGITS "abcdef") != 16)
		return error_set(err, "address: expected 0x and 16 hexadecimal digits");
	endpoint->address = strtoull(address, NULL, 16);
	return 0;
}

int probe_endpoint_from_json(struct probe_endpoint *endpoint, const json_t *json, struct error *err)
{
	*endpoint = (struct probe_endpoint){0};
	if (!json_is_object(json))
		return error_set(err, "expected an endpoint, which is an object");
	for (const struct number *number = numbers; number < numbers + COUNT(numbers); number++)
		if (parse_number(json_object_get(json, number->key), number,
				 (uint32_t *)((char *)endpoint + number->offset), err) < 0)
			return -1;
	if (endpoint->mtu & (endpoint->mtu - 1))
		return error_set(err, "mtu: expected a power of two, saw %" PRIu32, endpoint->mtu);
	if (parse_texts(endpoint, json, err) < 0 || parse_lists(endpoint, json, err) < 0 ||
	    parse_flag(json, "roce_v2", &endpoint->roce_v2, err) < 0)
		return -1;
	return parse_flag(json, "needs_grh", &endpoint->needs_grh, err);
}

bool probe_gid_is_ipv4(const uint8_t gid[PROBE_GID_SIZE])
{
	static const uint8_t mapped[12] = {[10] = 0xff, [11] = 0xff};

	return memcmp(gid, mapped, sizeof mapped) == 0;
}

/*
 * Two ports can talk in a partition if at least one is a full member of it. The partition nearest
 * the top of both tables wins, since NCCL and perftest use the first entry.
 */
int probe_endpoint_partition(const struct probe_endpoint *own, const struct probe_endpoint *other)
{
	size_t best_rank = SIZE_MAX;
	int best = -1;

	for (size_t i = 0; i < own->pkey_count; i++)
		for (size_t k = 0; k < other->pkey_count; k++) {
			uint32_t a = own->pkeys[i], b = other->pkeys[k];
			/* One of which both are full members comes before that. */
			size_t rank = !(a & b & PKEY_FULL_MEMBER) << 24 | (i + k) << 16 |
				      (a & PKEY_PARTITION);

			if (!((a ^ b) & PKEY_PARTITION) && (a | b) & PKEY_FULL_MEMBER &&
			    rank < best_rank) {
				best_rank = rank;
				best = (int)i;
			}
		}
	return best;
}

bool probe_gid_is_link_local(const uint8_t gid[PROBE_GID_SIZE])
{
	return gid[0] == 0xfe && (gid[1] & 0xc0) == 0x80;
}

/* A netdev that was given no address still has a link-local one. */
static const char *explain_ip_versions(const struct probe_endpoint *a,
				       const struct probe_endpoint *b)
{
	if (probe_gid_is_link_local(a->gid) || probe_gid_is_link_local(b->gid))
		return "cannot meet, since one has only a link-local address; give its netdev an "
		       "IPv4 address";
	return "have different versions of IP; give both an IPv4 address";
}

const char *probe_endpoints_apart(const struct probe_endpoint *a, const struct probe_endpoint *b)
{
	if (a->link_layer != b->link_layer)
		return "have different link layers";
	if (a->link_layer == LINK_ETHERNET) {
		if (a->roce_v2 != b->roce_v2)
			return "have different versions of RoCE";
		if (probe_gid_is_ipv4(a->gid) != probe_gid_is_ipv4(b->gid))
			return explain_ip_versions(a, b);
		return memcmp(a->gid, b->gid, sizeof a->gid) ? NULL : "have the same address";
	}
	/* Packets to a port's own LID never leave the adapter, and would pass on any cable. */
	if (memcmp(a->gid, b->gid, SUBNET_PREFIX_SIZE) != 0 || a->sm_lid != b->sm_lid ||
	    a->lid == b->lid)
		return "are in different subnets";
	return probe_endpoint_partition(a, b) < 0 ? "share no partition" : NULL;
}
