#include "agent/watches/listener.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "agent/watches/cpu_budget.h"
#include "base/file.h"

#ifndef SO_PASSRIGHTS
#define SO_PASSRIGHTS 83
#endif

#define TURN_US 1000 /* for new connections, before the rest of the loop has its turn */
#define MAX_WAITING_PER_USER (WATCH_LISTENER_MAX_WAITING / 2)

struct connection {
	struct watch_listener *listener;
	struct event *event; /* NULL while this entry is free */
	struct ucred peer;
};

struct watch_listener {
	struct event_base *loop;
	struct registry *registry;
	int folder, socket;
	struct event *incoming, *pause;
	struct connection waiting[WATCH_LISTENER_MAX_WAITING];
	struct cpu_budgets budgets;
};

void watch_listener_charge(struct watch_listener *listener, const struct ucred *peer,
			   int64_t cpu_us)
{
	cpu_budget_spend(&listener->budgets, peer, cpu_us, clock_us(CLOCK_MONOTONIC));
}

/* The peer is charged CPU time, which unlike elapsed time does not grow on a busy machine. */
static void answer(struct watch_listener *listener, int fd, const struct ucred *peer,
		   const struct wire_request *request, size_t len)
{
	int64_t now = clock_us(CLOCK_MONOTONIC), before;

	if (cpu_budget_is_spent(&listener->budgets, peer, now)) {
		registry_reply_busy(listener->registry, fd);
		return;
	}
	before = clock_us(CLOCK_THREAD_CPUTIME_ID);
	registry_serve(listener->registry, fd, peer->uid, peer->pid, request, len);
	cpu_budget_spend(&listener->budgets, peer, clock_us(CLOCK_THREAD_CPUTIME_ID) - before, now);
}

/* Returns false if the message has not come yet. Descriptors that come with it are dropped. */
static bool serve(struct watch_listener *listener, int fd, const struct ucred *peer)
{
	struct wire_request request;
	ssize_t len = wire_receive(fd, &request, sizeof request, NULL);

	if (len > 0)
		answer(listener, fd, peer, &request, (size_t)len);
	return len >= 0 || errno != EAGAIN;
}

static void hang_up(struct connection *connection)
{
	int fd = event_get_fd(connection->event);

	event_free(connection->event);
	connection->event = NULL;
	close(fd);
}

static void on_message(evutil_socket_t fd, short what, void *arg)
{
	struct connection *connection = arg;

	serve(connection->listener, fd, &connection->peer);
	hang_up(connection);
}

static struct connection *free_entry(struct watch_listener *listener, uid_t uid)
{
	struct connection *place = NULL;
	size_t theirs = 0;

	for (size_t i = 0; i < WATCH_LISTENER_MAX_WAITING; i++) {
		if (!listener->waiting[i].event)
			place = &listener->waiting[i];
		else
			theirs += listener->waiting[i].peer.uid == uid;
	}
	return theirs < MAX_WAITING_PER_USER ? place : NULL;
}

static int await_message(struct watch_listener *listener, int fd, const struct ucred *peer)
{
	struct connection *connection = free_entry(listener, peer->uid);

	if (!connection)
		return -1;
	*connection = (struct connection){
		.listener = listener,
		.event = event_new(listener->loop, fd, EV_READ, on_message, connection),
		.peer = *peer,
	};
	if (!connection->event)
		return -1;
	if (event_add(connection->event, &(struct timeval){.tv_sec = 1}) < 0)
		hang_up(connection);
	return 0;
}

static void take_connection(struct watch_listener *listener, int fd)
{
	struct ucred peer;
	socklen_t size = sizeof peer;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
	    serve(listener, fd, &peer) || await_message(listener, fd, &peer) < 0)
		close(fd);
}

static void on_incoming(evutil_socket_t socket, short what, void *arg)
{
	struct watch_listener *listener = arg;
	int64_t until = clock_us(CLOCK_MONOTONIC) + TURN_US;
	int fd;

	do
		if ((fd = accept4(socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0)
			take_connection(listener, fd);
	while (fd >= 0 && clock_us(CLOCK_MONOTONIC) < until);
	/*
	 * If we are out of descriptors, the socket stays readable. Pause, or the loop would spin.
	 */
	if (fd < 0 && errno != EAGAIN &&
	    event_add(listener->pause, &(struct timeval){.tv_usec = 50000}) == 0)
		event_del(listener->incoming);
}

static void on_pause_over(evutil_socket_t fd, short what, void *arg)
{
	struct watch_listener *listener = arg;

	event_add(listener->incoming, NULL);
}

static int open_socket(struct watch_listener *listener, const char *folder, struct error *err)
{
	struct sockaddr_un address;

	if (mkdir(folder, 0755) == 0)
		chmod(folder, 0755); /* whatever the umask */
	if ((listener->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
		return error_errno(err, "cannot make the folder %s", folder);
	address = wire_address_at(listener->folder);
	/* The registry's lock shows that no other agent serves here. */
	unlinkat(listener->folder, WIRE_SOCKET, 0);
	listener->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (listener->socket < 0 ||
	    bind(listener->socket, (struct sockaddr *)&address, sizeof address) < 0 ||
	    fchmodat(listener->folder, WIRE_SOCKET, 0666, 0) < 0 ||
	    listen(listener->socket, SOMAXCONN) < 0)
		return error_errno(err, "cannot listen on %s/" WIRE_SOCKET, folder);
	/* Closing a descriptor that a peer has sent can block. Since Linux 6.16 they can be
	 * refused. */
	setsockopt(listener->socket, SOL_SOCKET, SO_PASSRIGHTS, &(int){0}, sizeof(int));
	return 0;
}

static int add_events(struct watch_listener *listener, struct error *err)
{
	listener->incoming = event_new(listener->loop, listener->socket, EV_READ | EV_PERSIST,
				       on_incoming, listener);
	listener->pause = evtimer_new(listener->loop, on_pause_over, listener);
	if (!listener->incoming || !listener->pause || event_add(listener->incoming, NULL) < 0)
		return error_no_memory(err);
	return 0;
}

struct watch_listener *watch_listener_create(struct event_base *loop, const char *folder,
					     struct registry *registry, struct error *err)
{
	struct watch_listener *listener = calloc(1, sizeof *listener);

	if (!listener) {
		error_no_memory(err);
		return NULL;
	}
	listener->loop = loop;
	listener->registry = registry;
	listener->folder = listener->socket = -1;
	if (open_socket(listener, folder, err) == 0 && add_events(listener, err) == 0)
		return listener;
	watch_listener_destroy(listener);
	return NULL;
}

void watch_listener_destroy(struct watch_listener *listener)
{
	if (!listener)
		return;
	for (size_t i = 0; i < WATCH_LISTENER_MAX_WAITING; i++)
		if (listener->waiting[i].event)
			hang_up(&listener->waiting[i]);
	if (listener->incoming)
		event_free(listener->incoming);
	if (listener->pause)
		event_free(listener->pause);
	if (listener->socket >= 0)
		unlinkat(listener->folder, WIRE_SOCKET, 0);
	file_close(listener->socket);
	file_close(listener->folder);
	free(listener);
}
