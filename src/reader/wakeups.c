#include "reader/wakeups.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "reader/netlink.h"

/*
 * The kernel updates an RDMA port after its netdev, from a work queue, so each change causes a
 * second sweep. Only that one reads the configuration, so that a lost link is reported at once.
 */
enum { SECOND_SWEEP_MS = 250, MOST_MESSAGES = 256 };
enum { EVERYTHING = SWEEP_STATE | SWEEP_CONFIG | SWEEP_PCIE };

struct wakeups {
	int epoll, routes, uevents, timer;
	unsigned again;
};

static int watch(int epoll, int fd)
{
	if (fd >= 0 && epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN}) == 0)
		return fd;
	file_close(fd);
	return -1;
}

static int subscribe(int bus, uint32_t groups)
{
	struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = groups};
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, bus);

	if (fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0)
		return fd;
	file_close(fd);
	return -1;
}

struct wakeups *wakeups_create(struct error *err)
{
	struct wakeups *wakeups = calloc(1, sizeof *wakeups);
	int epoll;

	if (!wakeups) {
		error_no_memory(err);
		return NULL;
	}
	epoll = wakeups->epoll = epoll_create1(EPOLL_CLOEXEC);
	wakeups->routes = watch(epoll, subscribe(NETLINK_ROUTE, RTMGRP_LINK | RTMGRP_IPV4_IFADDR |
									RTMGRP_IPV6_IFADDR));
	wakeups->uevents = watch(epoll, subscribe(NETLINK_KOBJECT_UEVENT, 1));
	wakeups->timer = watch(epoll, timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
	if (wakeups->routes >= 0 && wakeups->uevents >= 0 && wakeups->timer >= 0)
		return wakeups;
	error_errno(err, "cannot listen for link and device changes");
	wakeups_destroy(wakeups);
	return NULL;
}

void wakeups_destroy(struct wakeups *wakeups)
{
	if (!wakeups)
		return;
	file_close(wakeups->routes);
	file_close(wakeups->uevents);
	file_close(wakeups->timer);
	file_close(wakeups->epoll);
	free(wakeups);
}

int wakeups_fd(const struct wakeups *wakeups)
{
	return wakeups->epoll;
}

static bool is_ours(const struct snapshot *snapshot, const char *netdev)
{
	for (size_t i = 0; i < snapshot->device_count; i++) {
		for (size_t j = 0; j < snapshot->devices[i].port_count; j++) {
			const struct port *port = &snapshot->devices[i].ports[j];

			for (size_t k = 0; port_wire(port, k); k++)
				if (text_equal(port_wire(port, k), netdev))
					return true;
			if (text_equal(port->netdev, netdev))
				return true;
		}
	}
	return false;
}

/* Pods' interfaces come and go all day, and do not affect the ports. */
static bool concerns_us(const struct nlmsghdr *message, const struct snapshot *snapshot)
{
	char name[NETDEV_SIZE];

	if (message->nlmsg_type == RTM_NEWLINK || message->nlmsg_type == RTM_DELLINK)
		return is_ours(snapshot, netlink_text(netlink_find(
						 message, sizeof(struct ifinfomsg), IFLA_IFNAME)));
	if (message->nlmsg_type != RTM_NEWADDR && message->nlmsg_type != RTM_DELADDR)
		return false;
	return mnl_nlmsg_get_payload_len(message) >= sizeof(struct ifaddrmsg) &&
	       if_indextoname(((const struct ifaddrmsg *)mnl_nlmsg_get_payload(message))->ifa_index,
			      name) &&
	       is_ours(snapshot, name);
}

static unsigned read_route(const char *data, size_t len, const struct snapshot *snapshot)
{
	int left = (int)len;

	for (const struct nlmsghdr *message = (const void *)data; mnl_nlmsg_ok(message, left);
	     message = mnl_nlmsg_next(message, &left))
		if (concerns_us(message, snapshot))
			return SWEEP_STATE | SWEEP_CONFIG;
	return 0;
}

/* A netdev that returns from a pod has a name that no port knows yet. */
static bool is_lent_netdev(const char *path, const struct snapshot *snapshot)
{
	for (size_t i = 0; strstr(path, "/net/") && i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		for (size_t j = 0; j < device->port_count; j++)
			if (device->ports[j].lent && device->pci[0] && strstr(path, device->pci))
				return true;
	}
	return false;
}

static unsigned read_uevent(const char *data, size_t len, const struct snapshot *snapshot)
{
	for (const char *field = data; field < data + len; field += strlen(field) + 1) {
		if (text_equal(field, "SUBSYSTEM=infiniband") || text_equal(field, "SUBSYSTEM=pci"))
			return EVERYTHING;
		if (text_equal(field, "SUBSYSTEM=module"))
			return SWEEP_CONFIG;
		if (text_starts(field, "DEVPATH=") && is_lent_netdev(field, snapshot))
			return SWEEP_STATE | SWEEP_CONFIG;
		if (text_starts(field, "DEVPATH_OLD=") && strchr(field, '/') &&
		    is_ours(snapshot, strrchr(field, '/') + 1))
			return SWEEP_STATE | SWEEP_CONFIG;
	}
	return 0;
}

/* A message only ever causes a sweep, so it does not matter who sent it. */
static unsigned drain(int fd, unsigned (*read_one)(const char *, size_t, const struct snapshot *),
		      const struct snapshot *snapshot)
{
	_Alignas(struct nlmsghdr) char data[16384];
	unsigned parts = 0;

	for (int i = 0; i < MOST_MESSAGES; i++) {
		ssize_t len = recv(fd, data, sizeof data - 1, 0);

		if (len < 0)
			return errno == ENOBUFS ? EVERYTHING : parts; /* messages were lost */
		data[len] = '\0';
		parts |= read_one(data, (size_t)len, snapshot);
	}
	return parts;
}

unsigned wakeups_read(struct wakeups *wakeups, const struct snapshot *snapshot)
{
	const struct itimerspec soon = {.it_value.tv_nsec = SECOND_SWEEP_MS * 1000000L};
	unsigned due = 0, parts = drain(wakeups->routes, read_route, snapshot) |
				  drain(wakeups->uevents, read_uevent, snapshot);
	uint64_t ticks;

	if (read(wakeups->timer, &ticks, sizeof ticks) > 0) {
		due = wakeups->again;
		wakeups->again = 0;
	}
	if (parts && !wakeups->again)
		timerfd_settime(wakeups->timer, 0, &soon, NULL);
	wakeups->again |= parts;
	return (parts & ~SWEEP_CONFIG) | due;
}
