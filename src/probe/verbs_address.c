/* Finds a port's addresses: its LID and partitions on InfiniBand, and its best GID on RoCE. */
#include <endian.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "model/probe.h"
#include "probe/verbs_private.h"

static bool read_gid(const struct adapter *adapter, int index, struct ibv_gid_entry *entry)
{
	return adapter->verbs._ibv_query_gid_ex(adapter->context, (uint32_t)adapter->options.number,
						(uint32_t)index, entry, 0, sizeof *entry) == 0;
}

/* An address that can be routed comes first, then RoCE v2, then IPv4, as jobs would choose. */
static int score_gid(const struct ibv_gid_entry *entry)
{
	const uint8_t *gid = entry->gid.raw;
	bool ipv4 = probe_gid_is_ipv4(gid), v2 = entry->gid_type == IBV_GID_TYPE_ROCE_V2;
	bool link_local = ipv4 ? gid[12] == 169 && gid[13] == 254 : probe_gid_is_link_local(gid);

	return 1 + 4 * !link_local + 2 * v2 + ipv4;
}

static int choose_gid(struct adapter *adapter, int table_size, struct wire_reply *reply)
{
	struct ibv_gid_entry entry;
	int best = 0;

	/* An address vector has eight bits for the index. */
	for (int i = 0; i < table_size && i <= UINT8_MAX; i++) {
		if (!read_gid(adapter, i, &entry) || score_gid(&entry) <= best)
			continue;
		best = score_gid(&entry);
		adapter->gid_index = i;
		adapter->ifindex = entry.ndev_ifindex;
		adapter->own.roce_v2 = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
		memcpy(adapter->own.gid, entry.gid.raw, PROBE_GID_SIZE);
	}
	return best ? 0 : reply_set(reply, WIRE_ERROR, "it has no GID; give its netdev an address");
}

static void read_partitions(struct adapter *adapter, int table_size)
{
	struct probe_endpoint *own = &adapter->own;
	int wanted = adapter->options.pkey;
	__be16 pkey;

	for (int i = 0; i < table_size && own->pkey_count < PROBE_MOST_PKEYS; i++)
		if (adapter->verbs.ibv_query_pkey(
			    adapter->context, (uint8_t)adapter->options.number, i, &pkey) == 0 &&
		    be16toh(pkey) & PKEY_PARTITION &&
		    (wanted == UNKNOWN || wanted == (be16toh(pkey) & PKEY_PARTITION))) {
			adapter->pkey_indexes[own->pkey_count] = (uint16_t)i;
			own->pkeys[own->pkey_count++] = be16toh(pkey);
		}
}

int adapter_find_address(struct adapter *adapter, struct wire_reply *reply)
{
	struct probe_endpoint *own = &adapter->own;
	struct ibv_port_attr port = {0};
	struct ibv_gid_entry entry;
	int rc = adapter->verbs.ibv_query_port(adapter->context, (uint8_t)adapter->options.number,
					       (struct _compat_ibv_port_attr *)&port);

	if (rc)
		return reply_set(reply, WIRE_ERROR, "cannot query the port: %s", strerror(rc));
	if (port.state != IBV_PORT_ACTIVE)
		return reply_set(reply, WIRE_ERROR, "it is not active");
	/* Omni-Path has MTUs beyond those of InfiniBand, and reports them as 4,096. */
	if (port.active_mtu < IBV_MTU_256 || port.active_mtu > IBV_MTU_4096)
		return reply_set(reply, WIRE_UNSUPPORTED, "its MTU is not one of InfiniBand's");
	own->mtu = 128U << port.active_mtu;
	if (port.link_layer == IBV_LINK_LAYER_ETHERNET) {
		own->link_layer = LINK_ETHERNET;
		return choose_gid(adapter, port.gid_tbl_len, reply);
	}
	if (!port.lid || !read_gid(adapter, 0, &entry))
		return reply_set(reply, WIRE_ERROR,
				 "it has no LID or no GID; check the subnet manager");
	own->link_layer = LINK_INFINIBAND;
	own->lid = port.lid;
	own->sm_lid = port.sm_lid;
	own->needs_grh = port.flags & IBV_QPF_GRH_REQUIRED;
	memcpy(own->gid, entry.gid.raw, PROBE_GID_SIZE);
	read_partitions(adapter, port.pkey_tbl_len);
	if (!own->pkey_count && adapter->options.pkey != UNKNOWN)
		return reply_set(reply, WIRE_ERROR, "it is not in the spec's partition 0x%04x",
				 (unsigned)adapter->options.pkey);
	return 0;
}

/* Whether one of this host's netdevs has the IPv4 address, and which. */
static bool find_local(const uint8_t gid[PROBE_GID_SIZE], char netdev[IF_NAMESIZE])
{
	struct ifaddrs *all = NULL, *at;

	if (!probe_gid_is_ipv4(gid) || getifaddrs(&all) < 0)
		return false;
	for (at = all; at; at = at->ifa_next)
		if (at->ifa_addr && at->ifa_addr->sa_family == AF_INET &&
		    memcmp(&((struct sockaddr_in *)at->ifa_addr)->sin_addr, gid + 12, 4) == 0)
			break;
	if (at)
		text_format(netdev, IF_NAMESIZE, "%.*s", (int)strcspn(at->ifa_name, ":"),
			    at->ifa_name);
	freeifaddrs(all);
	return at != NULL;
}

static bool accepts_local(const char *netdev)
{
	struct buf value = {0};
	char path[96];
	bool accepts;

	TEXT_FORMAT(path, "/proc/sys/net/ipv4/conf/%s/accept_local", netdev);
	accepts = file_read(path, 64, &value, NULL) == 0 && buf_text(&value)[0] != '0';
	buf_free(&value);
	return accepts;
}

/* By default Linux drops an ARP request that comes from one of its own addresses. */
int adapter_unresolved(const struct adapter *adapter, struct wire_reply *reply)
{
	char own[IF_NAMESIZE] = "", other[IF_NAMESIZE];
	int problem = errno;

	if (adapter->own.link_layer == LINK_INFINIBAND ||
	    (problem != ETIMEDOUT && problem != ENETUNREACH && problem != EHOSTUNREACH))
		return reply_set(reply, WIRE_ERROR, "cannot address the partner: %s",
				 strerror(problem));
	if_indextoname(adapter->ifindex, own);
	if (find_local(adapter->partner.gid, other) && !accepts_local("all") &&
	    !(accepts_local(own) && accepts_local(other)))
		return reply_set(reply, WIRE_UNSUPPORTED,
				 "two RoCE ports of one host find each other only with the sysctl "
				 "net.ipv4.conf.all.accept_local=1");
	if (problem == ENETUNREACH)
		return reply_set(reply, WIRE_UNSUPPORTED, "there is no route between the two");
	return reply_set(reply, WIRE_FAILED, "no answer came to ARP or neighbour discovery");
}
