#include "probe/session.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/file.h"
#include "base/spawn.h"
#include "base/text.h"
#include "base/units.h"
#include "probe/wire.h"

enum { STOP_INTERVAL = 20, MOST_TURNS = 4 };

#define ELSEWHERE SIZE_MAX
#define USUAL_RUN (2 * SECOND) /* enough for a healthy pair, and to give up a silent one */

struct helper {
	pid_t pid; /* 0 if it never started. It is reaped only at the close. */
	int socket;
	struct probe_endpoint endpoint;
	size_t partner;		 /* its port in this session, or ELSEWHERE */
	struct wire_reply reply; /* to the last request */
};

struct probe_session {
	struct probe_setup *setup;
	int64_t lifetime, end;
	struct helper helpers[PROBE_MOST_PORTS];
	struct pollfd awaited[PROBE_MOST_PORTS]; /* by port; -1 unless a reply is due */
};

static char *skipped(const struct probe_session *session, size_t port)
{
	return session->setup->ports[port].skipped;
}

bool probe_session_expired(const struct probe_session *session)
{
	return clock_mono() >= session->end;
}

/* The end of the session's time is no fault of the port, whose earlier results still count. */
static void drop(struct probe_session *session, size_t port, const char *why)
{
	struct helper *helper = &session->helpers[port];
	bool expired = probe_session_expired(session);

	if (helper->pid > 0)
		kill(helper->pid, SIGKILL);
	session->awaited[port].fd = -1;
	helper->reply = (struct wire_reply){.status = WIRE_ERROR};
	error_set(&helper->reply.why, "%s", expired ? "the probe ran out of time" : why);
	if (!expired && !skipped(session, port)[0])
		text_copy(skipped(session, port), PROBE_REASON_SIZE, why);
}

static void ask(struct probe_session *session, size_t port, const struct wire_request *request)
{
	int socket = session->helpers[port].socket;

	if (skipped(session, port)[0])
		drop(session, port, skipped(session, port));
	else if (probe_session_expired(session) ||
		 send(socket, request, sizeof *request, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
		drop(session, port, "its helper process has died");
	else
		session->awaited[port].fd = socket;
}

static void receive(struct probe_session *session, size_t port)
{
	struct wire_reply *reply = &session->helpers[port].reply;

	session->awaited[port].fd = -1;
	if (recv(session->helpers[port].socket, reply, sizeof *reply, MSG_DONTWAIT) !=
	    sizeof *reply)
		drop(session, port, "its helper process has died");
	reply->why.text[sizeof reply->why.text - 1] = '\0';
	text_clean(reply->why.text);
}

static bool awaits_any(const struct probe_session *session)
{
	for (size_t port = 0; port < session->setup->count; port++)
		if (session->awaited[port].fd >= 0)
			return true;
	return false;
}

static int64_t limit_of(const struct probe_session *session, int64_t limit)
{
	return MIN(limit, session->lifetime / 4);
}

/* A short probe gives each step less than a sound port may need. */
static const char *advise_on_silence(const struct probe_session *session)
{
	return limit_of(session, PROBE_STEP_LIMIT) < PROBE_STEP_LIMIT
		       ? "give the probe more time, or look in the kernel's log"
		       : "look in the kernel's log";
}

static void await_replies(struct probe_session *session, int64_t allowed,
			  const atomic_bool *stopping)
{
	int64_t deadline = MIN(clock_mono() + allowed, session->end);
	char why[PROBE_REASON_SIZE] = "";

	while (awaits_any(session) && !why[0]) {
		int64_t left = clock_left(deadline);

		if (poll(session->awaited, session->setup->count, (int)MIN(left, STOP_INTERVAL)) >
		    0)
			for (size_t port = 0; port < session->setup->count; port++)
				if (session->awaited[port].revents)
					receive(session, port);
		if (stopping && atomic_load(stopping))
			TEXT_SET(why, "the probe was stopped");
		else if (!left)
			TEXT_FORMAT(why, "it did not answer within %s; %s",
				    units_format_duration(allowed).text,
				    advise_on_silence(session));
	}
	for (size_t port = 0; port < session->setup->count; port++)
		if (session->awaited[port].fd >= 0)
			drop(session, port, why);
}

static const char *stand_in(void)
{
	const char *library = secure_getenv(PROBE_LIBRARY_VARIABLE);

	return library && library[0] ? library : NULL;
}

/* A capture names ports that this machine may have too, and those must get no traffic. */
static bool is_live(const char *sys)
{
	struct statfs fs;

	return statfs(sys, &fs) == 0 && fs.f_type == SYSFS_MAGIC;
}

static int start_helper(struct helper *helper, const char *name, const char *sys)
{
	char variable[PATH_MAX + 32];
	const struct spawn spawn = {
		.program = "/proc/self/exe",
		.argv = TEXTS(PROBE_HELPER_PROGRAM, name),
		.env = stand_in() ? TEXTS(variable) : NULL,
	};
	int ends[2];

	TEXT_FORMAT(variable, "SYSFS_PATH=%s", sys); /* libibverbs's own name for it */
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	helper->socket = ends[0];
	helper->pid = spawn_start(&spawn, ends[1], ends[1]);
	file_close(ends[1]);
	return helper->pid < 0 ? -1 : 0;
}

static void start(struct probe_session *session, size_t port, const char *sys)
{
	const struct probe_setup *setup = session->setup;
	const struct probe_device *device = &setup->devices[port];
	struct wire_request request = {
		WIRE_OPEN,
		{.number = device->number,
		 .queue_pairs = device->queue_pairs,
		 .service_level = setup->service_level,
		 .pkey = setup->pkey,
		 .traffic_class = setup->traffic_class,
		 .max_loss = setup->ports[port].max_loss,
		 .lifetime = session->lifetime},
	};
	struct error err;

	/* All views of the real ports must agree on who has one. */
	TEXT_SET(request.open.tree, stand_in() ? sys : "");
	TEXT_SET(request.open.device, device->name);
	if (start_helper(&session->helpers[port], setup->ports[port].name, sys) < 0) {
		error_errno(&err, "cannot start a helper process");
		drop(session, port, err.text);
	} else {
		ask(session, port, &request);
	}
}

struct probe_session *probe_session_open(struct probe_setup *setup, const char *root,
					 int64_t lifetime, const atomic_bool *stopping)
{
	struct probe_session *session = calloc(1, sizeof *session);
	char sys[PATH_MAX];

	if (!session)
		return NULL;
	TEXT_FORMAT(sys, "%s/sys", root ? root : "");
	session->setup = setup;
	session->lifetime = lifetime;
	session->end = clock_mono() + lifetime;
	for (size_t port = 0; port < setup->count; port++) {
		session->helpers[port].socket = -1;
		session->awaited[port] = (struct pollfd){-1, POLLIN};
		/* This replaces any other reason, whose advice would not help. */
		if (!stand_in() && !is_live(sys)) {
			TEXT_SET(setup->ports[port].skipped,
				 "it is in a capture or a simulated node");
			setup->devices[port].refused = false;
		}
		if (!skipped(session, port)[0])
			start(session, port, sys);
	}
	await_replies(session, limit_of(session, PROBE_OPEN_LIMIT), stopping);
	for (size_t port = 0; port < setup->count; port++) {
		struct helper *helper = &session->helpers[port];

		helper->endpoint = helper->reply.endpoint;
		if (helper->reply.status != WIRE_OK)
			text_copy(skipped(session, port), PROBE_REASON_SIZE,
				  helper->reply.why.text);
		setup->devices[port].optional |= helper->reply.status == WIRE_UNSUPPORTED;
	}
	return session;
}

void probe_session_abort(struct probe_session *session)
{
	for (size_t port = 0; session && port < session->setup->count; port++)
		if (session->helpers[port].pid > 0)
			kill(session->helpers[port].pid, SIGKILL);
}

static void *reap(void *pid)
{
	while (waitpid((pid_t)(intptr_t)pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	return NULL;
}

/* There is at most one for each port, since a helper keeps its claim until it has ended. */
static void abandon(pid_t pid)
{
	pthread_t thread;

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the thread's argument is the number */
	if (pthread_create(&thread, NULL, reap, (void *)(intptr_t)pid) == 0)
		pthread_detach(thread);
}

void probe_session_close(struct probe_session *session)
{
	int64_t deadline = clock_mono() + SECOND;
	int saved = errno;

	probe_session_abort(session);
	for (size_t port = 0; session && port < session->setup->count; port++) {
		const struct helper *helper = &session->helpers[port];

		file_close(helper->socket);
		if (helper->pid > 0 && !child_wait(helper->pid, deadline - clock_mono(), NULL))
			abandon(helper->pid);
	}
	free(session);
	errno = saved;
}

const struct probe_endpoint *probe_session_endpoint(const struct probe_session *session,
						    size_t port)
{
	return skipped(session, port)[0] ? NULL : &session->helpers[port].endpoint;
}

/* The Q_Key is random, and the GID tells apart the rare two that draw the same. */
static size_t find_port(const struct probe_session *session, const struct probe_endpoint *endpoint)
{
	for (size_t port = 0; port < session->setup->count; port++) {
		const struct probe_endpoint *own = &session->helpers[port].endpoint;

		if (own->qkey == endpoint->qkey &&
		    !memcmp(own->gid, endpoint->gid, sizeof own->gid))
			return port;
	}
	return ELSEWHERE;
}

static bool compete(const struct probe_session *session, size_t a, size_t b)
{
	size_t to_a = session->helpers[a].partner, to_b = session->helpers[b].partner;

	return probe_setup_share_card(session->setup, a, b) ||
	       (to_a != ELSEWHERE && to_b != ELSEWHERE &&
		probe_setup_share_card(session->setup, to_a, to_b));
}

/*
 * A card's PCIe link may carry the full rate of only one of its ports, so those take turns to send,
 * and to receive. Returns how many turns there are.
 */
static int choose_turns(const struct probe_session *session, const struct probe_call *calls,
			size_t count, int *turns)
{
	int last = 0;

	for (size_t i = 0; i < count; i++) {
		for (size_t k = 0; k < i; k++)
			if (compete(session, calls[i].port, calls[k].port))
				turns[i] = MAX(turns[i], MIN(turns[k] + 1, MOST_TURNS - 1));
		last = MAX(last, turns[i]);
	}
	return last + 1;
}

static void take_step(struct probe_session *session, enum wire_step step, struct probe_call *calls,
		      size_t count, const atomic_bool *stopping)
{
	int turns[PROBE_MOST_PORTS] = {0};
	int turn_count = step == WIRE_RUN ? choose_turns(session, calls, count, turns) : 1;
	int64_t left = limit_of(session, step == WIRE_RUN ? PROBE_RUN_LIMIT : PROBE_STEP_LIMIT);
	int64_t end = clock_mono() + left, reserve = MIN(USUAL_RUN, left / turn_count);

	for (int turn = 0; turn < turn_count; turn++) {
		for (size_t i = 0; i < count; i++)
			if (turns[i] == turn)
				ask(session, calls[i].port,
				    &(struct wire_request){step, .partner = calls[i].partner});
		/* A helper that hangs must leave the later turns time for a run. */
		await_replies(session, left - (turn_count - 1 - turn) * reserve, stopping);
		left = end - clock_mono();
	}
	for (size_t i = 0; i < count; i++) {
		const struct wire_reply *reply = &session->helpers[calls[i].port].reply;
		bool tested = reply->status == WIRE_OK || reply->status == WIRE_FAILED;

		TEXT_SET(calls[i].problem, tested ? "" : reply->why.text);
	}
}

void probe_session_connect(struct probe_session *session, struct probe_call *calls, size_t count,
			   const atomic_bool *stopping)
{
	for (size_t i = 0; i < count; i++)
		session->helpers[calls[i].port].partner = find_port(session, &calls[i].partner);
	take_step(session, WIRE_CONNECT, calls, count, stopping);
}

void probe_session_run(struct probe_session *session, struct probe_call *calls, size_t count,
		       const atomic_bool *stopping)
{
	take_step(session, WIRE_RUN, calls, count, stopping);
	for (struct probe_call *call = calls; call < calls + count; call++) {
		const struct wire_reply *reply = &session->helpers[call->port].reply;
		struct probe_path *path = &call->path;

		if (call->problem[0]) {
			probe_path_discard(path, call->problem);
			continue;
		}
		path->end = reply->status == WIRE_OK ? PATH_MEASURED : PATH_BROKEN;
		path->unanswered = !reply->answered;
		path->loss = reply->pings ? (double)reply->lost / reply->pings : UNKNOWN;
		path->latency_us = reply->latency_us;
		path->gbps = reply->gbps;
		TEXT_SET(path->reason, reply->why.text);
	}
}

void probe_session_check(struct probe_session *session, struct probe_call *calls, size_t count,
			 const atomic_bool *stopping)
{
	take_step(session, WIRE_CHECK, calls, count, stopping);
}
