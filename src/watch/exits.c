#include "watch/exits.h"

#include <arpa/inet.h>
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/array.h"
#include "base/file.h"

/* PROC_PID_INIT_INO in the kernel's include/linux/proc_ns.h. Events name pids in that namespace. */
#define HOST_PID_NAMESPACE 0xEFFFFFFCU
#define EVENT_OFFSET (NLMSG_HDRLEN + sizeof(struct cn_msg))
#define EVENTS_PER_READ 512

/* The first 64 bytes of struct pidfd_info in <linux/pidfd.h>, which older headers lack. */
struct exit_info {
	uint64_t mask;
	uint32_t other[13];
	int32_t exit_code;
};
#define EXIT_INFO_REQUEST _IOWR(0xFF, 11, struct exit_info)
#define EXIT_INFO_MASK (1U << 3)

int exit_status_of(int pidfd)
{
	struct exit_info info = {.mask = EXIT_INFO_MASK};

	if (ioctl(pidfd, EXIT_INFO_REQUEST, &info) < 0 || !(info.mask & EXIT_INFO_MASK))
		return -1;
	return info.exit_code;
}

bool exit_is_death(int status)
{
	static const int fatal[] = {SIGKILL, SIGABRT, SIGBUS,  SIGFPE,	SIGILL, SIGPIPE,
				    SIGSEGV, SIGSYS,  SIGTRAP, SIGXCPU, SIGXFSZ};

	for (size_t i = 0; WIFSIGNALED(status) && i < COUNT(fatal); i++)
		if (WTERMSIG(status) == fatal[i])
			return true;
	return false;
}

static int subscribe(int socket, enum proc_cn_mcast_op op)
{
	const struct nlmsghdr header = {.nlmsg_len = EVENT_OFFSET + sizeof op,
					.nlmsg_type = NLMSG_DONE};
	const struct cn_msg message = {.id = {CN_IDX_PROC, CN_VAL_PROC}, .len = sizeof op};
	char packet[EVENT_OFFSET + sizeof op];

	memcpy(packet, &header, sizeof header);
	memcpy(packet + NLMSG_HDRLEN, &message, sizeof message);
	memcpy(packet + EVENT_OFFSET, &op, sizeof op);
	return send(socket, packet, sizeof packet, 0) < 0 ? -1 : 0;
}

/* Passes only the exit of a main thread that a signal ended. BPF loads words as big-endian. */
static int attach_filter(int socket)
{
#define LOAD(member) \
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, EVENT_OFFSET + offsetof(struct proc_event, member))
	struct sock_filter program[] = {
		LOAD(what),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htonl(PROC_EVENT_EXIT), 0, 7),
		LOAD(event_data.exit.exit_code),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, htonl(0x7f), 0, 5),
		LOAD(event_data.exit.process_pid),
		BPF_STMT(BPF_MISC | BPF_TAX, 0),
		LOAD(event_data.exit.process_tgid),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_X, 0, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
#undef LOAD

	return setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER,
			  &(struct sock_fprog){COUNT(program), program}, sizeof(struct sock_fprog));
}

int exits_open(void)
{
	const struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = CN_IDX_PROC};
	struct stat namespace;
	int fd;

	if (stat("/proc/self/ns/pid", &namespace) < 0 || namespace.st_ino != HOST_PID_NAMESPACE)
		return -1;
	fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_CONNECTOR);
	if (fd >= 0 && attach_filter(fd) == 0 &&
	    bind(fd, (const struct sockaddr *)&address, sizeof address) == 0 &&
	    subscribe(fd, PROC_CN_MCAST_LISTEN) == 0)
		return fd;
	file_close(fd);
	return -1;
}

/* A death from before the client attached is that of an earlier process with the same pid. */
static void note(const struct proc_event *event, struct watch_client *const *clients, size_t count)
{
	int status = (int)event->event_data.exit.exit_code;

	for (size_t i = 0; status && i < count; i++) {
		if (clients[i]->subject != event->event_data.exit.process_tgid ||
		    (int64_t)(event->timestamp_ns / 1000000) < clients[i]->attached)
			continue;
		clients[i]->exit_status = status;
		clients[i]->subject_died |= exit_is_death(status);
	}
}

void exits_read(int socket, struct watch_client *const *clients, size_t count)
{
	for (int i = 0; socket >= 0 && i < EVENTS_PER_READ; i++) {
		char packet[EVENT_OFFSET + sizeof(struct proc_event)] = {0};
		struct proc_event event;

		/* ENOBUFS only means that some events were lost. */
		if (recv(socket, packet, sizeof packet, 0) < 0 && errno != ENOBUFS)
			return;
		memcpy(&event, packet + EVENT_OFFSET, sizeof event);
		note(&event, clients, count);
	}
}

void exits_close(int socket)
{
	/* Older kernels count their listeners, and do not notice one that just closes. */
	if (socket >= 0)
		subscribe(socket, PROC_CN_MCAST_IGNORE);
	file_close(socket);
}
