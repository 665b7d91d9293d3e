/*
 * A helper owns one port. It does what its session asks, and answers its partner's pings in
 * between. It frees nothing: it always ends by SIGKILL, and the kernel destroys its queue pairs.
 */
#include "probe/helper.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/child.h"
#include "base/hash.h"
#include "base/text.h"
#include "probe/verbs.h"

/*
 * PR_SET_PDEATHSIG would follow the thread that started us, and the agent's threads come and go. A
 * thread of our own also sees the session's end while the main one is in a call that hangs.
 */
static void *end_with_session(void *socket)
{
	while (poll(&(struct pollfd){.fd = *(const int *)socket}, 1, -1) < 0)
		continue;
	kill(getpid(), SIGKILL);
	return NULL;
}

/*
 * One helper at a time may have a port, whoever started it. That keeps two probes from measuring
 * each other, and stuck helpers from piling up. The kernel frees the name when the process is gone.
 */
static int claim_port(const struct wire_open *open, struct error *err)
{
	struct sockaddr_un name = {.sun_family = AF_UNIX};
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	text_format(name.sun_path + 1, sizeof name.sun_path - 1, "%s/%08" PRIx32 "/%s:%d",
		    PROBE_HELPER_PROGRAM, hash32_text(HASH32_START, open->tree), open->device,
		    open->number);
	if (fd >= 0 && bind(fd, (struct sockaddr *)&name, sizeof name) == 0)
		return 0;
	if (errno == EADDRINUSE)
		return error_set(err, "another probe has it, or an earlier one is still stuck");
	return error_errno(err, "cannot make a socket");
}

static struct adapter *open_port(const struct wire_open *open, struct wire_reply *reply)
{
	/* SIGALRM ends the helper of a session whose owner is stopped, or has forgotten it. */
	setitimer(ITIMER_REAL, &(struct itimerval){.it_value = clock_timeval(open->lifetime)},
		  NULL);
	reply->status = WIRE_ERROR;
	return claim_port(open, &reply->why) < 0 ? NULL : adapter_open(open, reply);
}

static void serve(int socket)
{
	struct adapter *adapter = NULL;
	struct wire_request request;

	while (recv(socket, &request, sizeof request, 0) == sizeof request) {
		struct wire_reply reply = {.latency_us = UNKNOWN, .gbps = UNKNOWN};

		if (!adapter)
			adapter = open_port(&request.open, &reply);
		else if (request.step == WIRE_CONNECT)
			adapter_connect(adapter, &request.partner, &reply);
		else if (request.step == WIRE_RUN)
			adapter_run(adapter, &reply);
		else
			adapter_check(adapter, &reply);
		if (send(socket, &reply, sizeof reply, MSG_NOSIGNAL) < 0 || !adapter)
			return;
		adapter_idle(adapter, socket);
	}
}

void probe_helper_main(int argc, char **argv)
{
	pthread_t thread;
	int socket;

	if (argc != 2 || !text_equal(argv[0], PROBE_HELPER_PROGRAM))
		return;
	prctl(PR_SET_NAME, PROBE_HELPER_PROGRAM);
	/* Whatever the library prints then goes to /dev/null. */
	socket = child_detach(STDOUT_FILENO, true);
	if (socket >= 0 && pthread_create(&thread, NULL, end_with_session, &socket) == 0)
		serve(socket);
	_exit(1);
}
