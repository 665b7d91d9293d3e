#include "run/beat_socket.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define BEATS_PER_TURN 64

struct beat_message {
	uint64_t step;
	uint32_t allow;
	uint32_t magic;
};

static struct sockaddr_un address_of(const char *name)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	text_copy(address.sun_path + 1, sizeof address.sun_path - 1, name);
	return address;
}

int beat_socket_listen(struct beat_socket_name *name, struct error *err)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1;
	struct sockaddr_un address;
	uint64_t number = 0;

	if (fd >= 0 && getrandom(&number, sizeof number, 0) > 0) {
		TEXT_FORMAT(name->text, "ripstop-run-%016" PRIx64, number);
		address = address_of(name->text);
		if (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &on, sizeof on) == 0 &&
		    bind(fd, (struct sockaddr *)&address, sizeof address) == 0)
			return fd;
	}
	file_close(fd);
	return error_errno(err, "cannot make a socket for ripstop beat");
}

/* Returns 1 for a beat, 0 for a message that is ignored, and -1 if no message waits. */
static int receive(int socket, struct beat_message *beat)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(struct ucred))];
	} control = {.bytes = {0}};
	struct iovec data = {beat, sizeof *beat};
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof control,
	};
	ssize_t len = recvmsg(socket, &message, MSG_TRUNC);
	struct ucred sender;

	if (len < 0)
		return -1;
	memcpy(&sender, CMSG_DATA(&control.header), sizeof sender);
	return len == sizeof *beat && beat->magic == WIRE_MAGIC &&
	       control.header.cmsg_type == SCM_CREDENTIALS && sender.uid == getuid();
}

void beat_socket_receive(int socket, struct heartbeat *heartbeat)
{
	struct beat_message beat;

	for (int i = 0, rc = 0; i < BEATS_PER_TURN && rc >= 0; i++)
		if ((rc = receive(socket, &beat)) > 0)
			heartbeat_beat(heartbeat, beat.step, beat.allow);
}

int beat_socket_send(const char *name, uint64_t step, int64_t allow, struct error *err)
{
	struct beat_message beat = {step, (uint32_t)MIN(allow, UINT32_MAX), WIRE_MAGIC};
	struct timeval timeout = {.tv_usec = 50000};
	struct sockaddr_un address = address_of(name);
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), rc = 0;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) < 0 ||
	    sendto(fd, &beat, sizeof beat, 0, (struct sockaddr *)&address, sizeof address) < 0)
		rc = error_errno(err, "cannot reach the ripstop run that " BEAT_SOCKET_VARIABLE
				      " names");
	file_close(fd);
	return rc;
}
