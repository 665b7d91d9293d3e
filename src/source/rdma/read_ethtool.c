#include "source/rdma/read_ethtool.h"

#include <inttypes.h>
#include <linux/ethtool.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"
#include "reader/netlink.h"
#include "reader/values.h"
#include "source/rdma/read_eeprom.h"

enum { FEW_STATISTICS = 128, MOST_STATISTICS = 1 << 17, MOST_KEPT = 512 };

static int ethtool(int socket, const char *netdev, void *command)
{
	struct ifreq request = {.ifr_data = command};

	TEXT_SET(request.ifr_name, netdev);
	return ioctl(socket, SIOCETHTOOL, &request);
}

static size_t count_statistics(int socket, const char *netdev)
{
	uint64_t space[sizeof(struct ethtool_sset_info) / sizeof(uint64_t) + 1] = {0};
	struct ethtool_sset_info info = {.cmd = ETHTOOL_GSSET_INFO, .sset_mask = 1 << ETH_SS_STATS};
	uint32_t count;

	memcpy(space, &info, sizeof info);
	if (ethtool(socket, netdev, space) < 0)
		return 0;
	memcpy(&count, (char *)space + sizeof info, sizeof count);
	return count <= MOST_STATISTICS ? count : 0;
}

/* rx12_packets, tx_queue_3_drops, [0]: rx_discards; but not rx_prio3_pause. */
static bool is_per_queue(const char *name)
{
	return name[0] == '[' || strstr(name, "queue") ||
	       strcspn(name, DIGITS) < strcspn(name, "_");
}

/* mlx5 has thousands, mostly about its software; each would be two series on every node. */
static bool tells_of_health(const char *name)
{
	static const char *const words[] = {"_phy", "pause",   "crc",  "fec",
					    "err",  "discard", "drop", "link_down",
					    "cong", "marked",  "fault"};

	for (size_t i = 0; i < COUNT(words); i++)
		if (strstr(name, words[i]))
			return !is_per_queue(name) && !strstr(name, "xdp") &&
			       !strstr(name, "xsk") && !strstr(name, "tls") &&
			       !strstr(name, "_bytes_phy");
	return false;
}

static void list_statistics(const struct ethtool_gstrings *names,
			    const struct ethtool_stats *values, struct buf *out)
{
	for (size_t i = 0; i < names->len; i++) {
		char name[ETH_GSTRING_LEN + 1] = "";

		memcpy(name, names->data + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
		if (names->len <= FEW_STATISTICS || tells_of_health(name))
			buf_printf(out, "%s %" PRIu64 "\n", name, (uint64_t)values->data[i]);
	}
}

static int ask_statistics(void *netdev, struct buf *out)
{
	/*
	 * The kernel writes all the statistics that exist at that moment, and ignores the size that
	 * it is given. So the buffer fits the maximum; pages that are not touched cost nothing.
	 */
	const size_t half = (size_t)(MOST_STATISTICS + 1) * ETH_GSTRING_LEN;
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), rc = -1;
	size_t count = fd < 0 ? 0 : count_statistics(fd, netdev);
	char *space = count ? mmap(NULL, 2 * half, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
			    : MAP_FAILED;

	if (space != MAP_FAILED) {
		struct ethtool_gstrings *names = (void *)space;
		struct ethtool_stats *values = (void *)(space + half);

		*names = (struct ethtool_gstrings){ETHTOOL_GSTRINGS, ETH_SS_STATS, (uint32_t)count};
		*values = (struct ethtool_stats){ETHTOOL_GSTATS, (uint32_t)count};
		if (ethtool(fd, netdev, names) == 0 && ethtool(fd, netdev, values) == 0 &&
		    names->len == count && values->n_stats == count) {
			list_statistics(names, values, out);
			rc = 0;
		}
		munmap(space, 2 * half);
	}
	file_close(fd);
	return rc;
}

/* Only the first `earlier` entries can match: a driver's own repeated names are not summed. */
static int add_to_sums(struct statistics *sums, size_t earlier, const struct counter *read)
{
	struct counter *added;

	for (size_t i = 0; i < earlier; i++) {
		if (text_equal(sums->items[i].name, read->name)) {
			sums->items[i].value += read->value;
			return 0;
		}
	}
	if (sums->count == MOST_KEPT)
		return 0;
	if (!(added = ARRAY_PUSH(sums->items, sums->count)))
		return -1;
	*added = *read;
	return 0;
}

int ethtool_statistics(struct reader *reader, const char *netdev, struct statistics *sums)
{
	struct counter read = {.source = FROM_ETHTOOL, .known = true};
	size_t earlier = sums->count;
	struct buf answer = {0};
	const char *at;
	char key[64];
	int rc;

	TEXT_FORMAT(key, "net/%s/statistics", netdev);
	rc = reader_probe(reader, key, ask_statistics, (void *)netdev, &answer);
	at = buf_text(&answer);
	while (rc == 0 && value_next_pair(&at, read.name, sizeof read.name, &read.value))
		rc = add_to_sums(sums, earlier, &read);
	buf_free(&answer);
	return rc;
}

static struct nlmsghdr *generic_request(void *space, unsigned family, uint8_t command)
{
	struct nlmsghdr *request = netlink_request(space, family, 0);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof *header);

	*header = (struct genlmsghdr){.cmd = command, .version = 1};
	return request;
}

static int read_family(const struct nlmsghdr *message, void *family)
{
	*(int64_t *)family =
		netlink_number(netlink_find(message, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID));
	return MNL_CB_OK;
}

static int64_t find_family(void)
{
	_Alignas(struct nlmsghdr) char space[NETLINK_REQUEST_SIZE] = {0};
	struct nlmsghdr *request = generic_request(space, GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	int64_t family = UNKNOWN;

	mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, ETHTOOL_GENL_NAME);
	netlink_ask(NETLINK_GENERIC, request, read_family, &family);
	return family;
}

static int read_page(const struct nlmsghdr *message, void *page)
{
	const struct nlattr *data =
		netlink_find(message, GENL_HDRLEN, ETHTOOL_A_MODULE_EEPROM_DATA);

	if (!data || mnl_attr_get_payload_len(data) != EEPROM_PAGE)
		return MNL_CB_ERROR;
	memcpy(page, mnl_attr_get_payload(data), EEPROM_PAGE);
	return MNL_CB_OK;
}

static int ask_page(unsigned family, const char *netdev, int page, uint8_t *image)
{
	struct eeprom_place place = eeprom_place(image, page);
	_Alignas(struct nlmsghdr) char space[NETLINK_REQUEST_SIZE] = {0};
	struct nlmsghdr *request = generic_request(space, family, ETHTOOL_MSG_MODULE_EEPROM_GET);
	struct nlattr *header = mnl_attr_nest_start(request, ETHTOOL_A_MODULE_EEPROM_HEADER);

	mnl_attr_put_strz(request, ETHTOOL_A_HEADER_DEV_NAME, netdev);
	mnl_attr_nest_end(request, header);
	mnl_attr_put_u32(request, ETHTOOL_A_MODULE_EEPROM_OFFSET, place.offset);
	mnl_attr_put_u32(request, ETHTOOL_A_MODULE_EEPROM_LENGTH, EEPROM_PAGE);
	mnl_attr_put_u8(request, ETHTOOL_A_MODULE_EEPROM_PAGE, place.page);
	mnl_attr_put_u8(request, ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, place.i2c_address);
	return netlink_ask(NETLINK_GENERIC, request, read_page, image + EEPROM_OFFSET(page));
}

static int ask_eeprom(void *netdev, struct buf *out)
{
	uint8_t image[EEPROM_SIZE] = {0};
	int64_t family = find_family();
	size_t len = EEPROM_PAGE;

	if (family == UNKNOWN || ask_page((unsigned)family, netdev, EEPROM_LOWER, image) < 0)
		return -1;
	for (const int *page = eeprom_pages(image); *page != EEPROM_LOWER; page++)
		if (ask_page((unsigned)family, netdev, *page, image) == 0)
			len = EEPROM_OFFSET(*page) + EEPROM_PAGE;
	buf_add(out, image, len);
	return 0;
}

void ethtool_cable(struct reader *reader, const char *netdev, struct cable *cable)
{
	struct buf image = {0};
	char key[64];

	TEXT_FORMAT(key, "net/%s/eeprom", netdev);
	if (reader_probe(reader, key, ask_eeprom, (void *)netdev, &image) < 0)
		buf_reset(&image);
	eeprom_parse((const uint8_t *)buf_text(&image), image.len, cable);
	buf_free(&image);
}
