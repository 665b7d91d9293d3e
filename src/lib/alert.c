#include <errno.h>
#include <unistd.h>

#include "lib/attach.h"

static int listen_in(struct session *session, struct timespec deadline)
{
	if (!session)
		return -1;
	/*
	 * Set the flag first. Then either a pending session's thread sees it, or we tell the agent.
	 */
	if (!atomic_exchange(&session->listening, true) &&
	    session_request(session, WIRE_LISTEN, 0, deadline) < 0) {
		session->listening = false;
		return -1;
	}
	return session_fd(session, session->fds[SESSION_EPOLL] < 0 ? WIRE_PIPE : SESSION_EPOLL);
}

int ripstop_alert_fd(void)
{
	struct timespec deadline = call_deadline();
	struct session *session = session_get(NULL, deadline);
	int fd = listen_in(session, deadline);

	if (fd < 0 && session && (errno == ESTALE || errno == EBADF))
		return listen_in(session_get(session, deadline), deadline);
	return fd;
}

int ripstop_alert_read(struct ripstop_alert *alert)
{
	struct session *session = session_current();

	/* The agent writes only whole alerts. */
	return alert && session && session->listening && session->state == SESSION_ATTACHED &&
	       read(session->fds[WIRE_PIPE], alert, sizeof *alert) == sizeof *alert;
}
