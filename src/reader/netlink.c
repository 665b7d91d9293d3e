#include "reader/netlink.h"

#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>

#include "base/text.h"
#include "base/units.h"

enum { SEQUENCE = 1 };

struct nlmsghdr *netlink_request(void *space, unsigned type, unsigned flags)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(space);

	request->nlmsg_type = (uint16_t)type;
	/* A dump ends by itself; anything else is ended by its acknowledgement. */
	request->nlmsg_flags = (uint16_t)(NLM_F_REQUEST | (flags ? flags : NLM_F_ACK));
	request->nlmsg_seq = SEQUENCE;
	return request;
}

int netlink_ask(int bus, struct nlmsghdr *request, mnl_cb_t each, void *arg)
{
	struct mnl_socket *socket = mnl_socket_open2(bus, SOCK_CLOEXEC);
	_Alignas(struct nlmsghdr) char answer[16384];
	int rc = MNL_CB_OK;

	if (!socket)
		return -1;
	if (mnl_socket_sendto(socket, request, request->nlmsg_len) < 0)
		rc = MNL_CB_ERROR;
	while (rc == MNL_CB_OK) {
		ssize_t len = mnl_socket_recvfrom(socket, answer, sizeof answer);

		rc = len <= 0 ? MNL_CB_ERROR : mnl_cb_run(answer, (size_t)len, 0, 0, each, arg);
	}
	mnl_socket_close(socket);
	return rc == MNL_CB_STOP ? 0 : -1;
}

static const struct nlattr *find(const char *at, const char *end, unsigned type)
{
	for (; at < end && mnl_attr_ok((const void *)at, (int)(end - at));
	     at = (const void *)mnl_attr_next((const void *)at))
		if (mnl_attr_get_type((const void *)at) == type)
			return (const void *)at;
	return NULL;
}

const struct nlattr *netlink_find(const struct nlmsghdr *message, size_t header, unsigned type)
{
	return find(mnl_nlmsg_get_payload_offset(message, header),
		    (const char *)message + message->nlmsg_len, type);
}

const struct nlattr *netlink_find_in(const struct nlattr *nest, unsigned type)
{
	if (!nest)
		return NULL;
	return find(mnl_attr_get_payload(nest), (const char *)nest + nest->nla_len, type);
}

int64_t netlink_number(const struct nlattr *attribute)
{
	switch (attribute ? mnl_attr_get_payload_len(attribute) : 0) {
	case 2:
		return mnl_attr_get_u16(attribute);
	case 4:
		return mnl_attr_get_u32(attribute);
	case 8:
		return mnl_attr_get_u64(attribute) > INT64_MAX
			       ? UNKNOWN
			       : (int64_t)mnl_attr_get_u64(attribute);
	default:
		return UNKNOWN;
	}
}

const char *netlink_text(const struct nlattr *attribute)
{
	if (!attribute || mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING) < 0)
		return "";
	return mnl_attr_get_str(attribute);
}

static int read_pfc(const struct nlmsghdr *message, void *out)
{
	const struct nlattr *pfc = netlink_find_in(
		netlink_find(message, sizeof(struct dcbmsg), DCB_ATTR_IEEE), DCB_ATTR_IEEE_PFC);

	if (pfc && mnl_attr_get_payload_len(pfc) > offsetof(struct ieee_pfc, pfc_en))
		buf_printf(out, "0x%02x\n",
			   ((const uint8_t *)mnl_attr_get_payload(
				   pfc))[offsetof(struct ieee_pfc, pfc_en)]);
	return MNL_CB_OK;
}

static int ask_pfc(void *netdev, struct buf *out)
{
	_Alignas(struct nlmsghdr) char space[NETLINK_REQUEST_SIZE] = {0};
	struct nlmsghdr *request = netlink_request(space, RTM_GETDCB, 0);
	struct dcbmsg *dcb = mnl_nlmsg_put_extra_header(request, sizeof *dcb);

	dcb->cmd = DCB_CMD_IEEE_GET;
	mnl_attr_put_strz(request, DCB_ATTR_IFNAME, netdev);
	return netlink_ask(NETLINK_ROUTE, request, read_pfc, out) < 0 || !out->len ? -1 : 0;
}

int netlink_pfc(struct reader *reader, const char *netdev)
{
	struct buf answer = {0};
	int64_t mask = UNKNOWN;
	char key[64];

	TEXT_FORMAT(key, "net/%s/pfc", netdev);
	if (reader_probe(reader, key, ask_pfc, (void *)netdev, &answer) == 0)
		units_integer(buf_text(&answer), 0, 0xff, &mask, NULL);
	buf_free(&answer);
	return (int)mask;
}
