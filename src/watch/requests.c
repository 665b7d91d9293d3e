/* The registry's answers to the library's requests. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "base/file.h"
#include "watch/private.h"
#include "watch/record.h"

/* A process attaches again after each exec. This keeps it from using up its user's quota. */
#define FILES_PER_PROCESS 32

static int reply(struct registry *registry, int socket, int error, uint64_t session, const int *fds)
{
	struct wire_reply message = {.magic = WIRE_MAGIC, .error = error, .session = session};

	registry->counts.refused += error != 0;
	return wire_send(socket, &message, sizeof message, fds);
}

/*
 * Sending fails if the peer has closed its socket. So success shows that the pid had not passed to
 * another process when the pidfd was opened and /proc was read.
 */
static int send_files(struct registry *registry, const struct watch_client *client)
{
	int fds[WIRE_FDS] = {-1, -1}, rc = -1;

	if (watch_client_share(client, registry->folder, fds) < 0 ||
	    watch_record_save(client, registry->folder, registry->boot) < 0)
		reply(registry, client->reply_socket, errno, 0, NULL);
	else
		rc = reply(registry, client->reply_socket, 0, client->session, fds);
	file_close(fds[WIRE_FILE]);
	file_close(fds[WIRE_PIPE]);
	return rc;
}

void registry_finish_attach(struct registry *registry, struct watch_client *client,
			    const struct proc_answer *answer)
{
	const struct proc_answer unknown = {.started = -1, .subject = client->subject};

	/* A late answer could be about a later process with the same pid. */
	proc_pool_cancel(registry->pool, client->query);
	client->query = NULL;
	watch_client_identify(client, answer ? answer : &unknown);
	registry_poll_exit(registry, client);
	client->attached = client->inspected = clock_mono();
	client->gone = send_files(registry, client) < 0;
	registry->counts.processes -= client->gone;
	client->due = client->gone ? INT64_MAX : client->attached + REVIEW_INTERVAL;
	file_close(client->reply_socket);
	client->reply_socket = -1;
	client->attaching = false;
	registry_wake_by(registry, client->due);
}

/* The reply waits until /proc has been read, or for QUERY_TIMEOUT. */
static int begin_attach(struct registry *registry, struct watch_client *client, int socket,
			pid_t child)
{
	const struct proc_question question = {
		.kind = PROC_IDENTIFY, .uid = client->uid, .pid = client->pid, .subject = child};

	if ((client->reply_socket = fcntl(socket, F_DUPFD_CLOEXEC, 0)) < 0 ||
	    registry_add_client(registry, client) < 0) {
		watch_client_unlink(registry->folder, client->session);
		watch_client_destroy(client);
		return -1;
	}
	client->attaching = true;
	if (client->pid && (client->query = proc_pool_ask(registry->pool, question, client)))
		client->due = clock_mono() + QUERY_TIMEOUT;
	registry_wake_by(registry, client->due);
	return 0;
}

static bool is_full(const struct registry *registry, uid_t uid, pid_t pid)
{
	const struct quota *quota = quota_find(&registry->quotas, uid);
	size_t of_process = 0;

	for (size_t i = 0; pid && i < registry->count; i++)
		of_process += registry->clients[i]->pid == pid && !registry->clients[i]->gone;
	return of_process >= FILES_PER_PROCESS || registry->count >= registry->options.processes ||
	       (quota ? quota->processes : 0) >= registry->options.processes_per_user;
}

static void attach(struct registry *registry, int socket, uid_t uid, pid_t pid,
		   const struct wire_request *request)
{
	struct watch_client *client;

	/* A peer that has hung up will ask again, so a busy agent need not serve it twice. */
	if (poll(&(struct pollfd){.fd = socket}, 1, 0) > 0)
		return;
	if (is_full(registry, uid, pid))
		reply(registry, socket, EDQUOT, 0, NULL);
	else if (!(client = watch_client_create(registry->folder, uid, pid, request)) ||
		 begin_attach(registry, client, socket, request->child) < 0)
		reply(registry, socket, errno, 0, NULL);
}

static int start(struct registry *registry, struct watch_client *client, uint32_t index)
{
	struct slot slot;
	int error;

	if (index >= RIPSTOP_WATCHES_MAX)
		return EINVAL;
	watch_client_read(client, index, 1, &slot);
	if ((error = registry_adopt(registry, client, index, &slot)) == EDQUOT) {
		/* a watch may have stopped since the last review */
		registry_update(registry, client, NULL);
		error = client->gone ? ESTALE : registry_adopt(registry, client, index, &slot);
	}
	registry_wake_by(registry, client->due);
	return error;
}

static bool waits_for_proc(const struct watch_client *client)
{
	return client->query && !client->gone && clock_mono() - client->asked < QUERY_TIMEOUT;
}

void registry_finish_review(struct registry *registry, struct watch_client *client)
{
	/* The answer that has come may be to a query from before the request. */
	if (!client->query)
		registry_update(registry, client, NULL);
	if (waits_for_proc(client))
		return;
	reply(registry, client->reply_socket, 0, 0, NULL);
	file_close(client->reply_socket);
	client->reply_socket = -1;
}

/* ripstop run waits for this reply before it signals its command, so /proc is read first. */
static void review(struct registry *registry, struct watch_client *client, int socket)
{
	registry_update(registry, client, NULL);
	if (!waits_for_proc(client) || client->reply_socket >= 0 ||
	    (client->reply_socket = fcntl(socket, F_DUPFD_CLOEXEC, 0)) < 0)
		reply(registry, socket, 0, 0, NULL);
}

static void trace(struct registry *registry, struct watch_client *client, int socket,
		  const struct wire_request *request)
{
	int fd = registry_open_segment(registry, client, request);

	if (fd < 0)
		reply(registry, socket, errno, 0, NULL);
	else
		reply(registry, socket, 0, 0, (const int[WIRE_FDS]){fd, fd});
	file_close(fd);
}

/* No request changes a watch. Only the process's own file does. */
static void answer(struct registry *registry, int socket, uid_t uid, pid_t pid,
		   const struct wire_request *request)
{
	struct watch_client *client = registry_find_client(registry, request->session);

	/* A process that gives up root has a new uid, and is recognised by its pid. */
	if (!client || client->attaching || (client->uid != uid && (!pid || client->pid != pid))) {
		reply(registry, socket, ESTALE, 0, NULL);
	} else if (request->op == WIRE_START) {
		reply(registry, socket, start(registry, client, request->slot), 0, NULL);
	} else if (request->op == WIRE_REVIEW) {
		review(registry, client, socket);
	} else if (request->op == WIRE_LISTEN) {
		client->unsaved |= !client->listening;
		client->listening = true;
		reply(registry, socket, 0, 0, NULL);
	} else if (request->op == WIRE_TRACE) {
		trace(registry, client, socket, request);
	} else {
		reply(registry, socket, EPROTO, 0, NULL);
	}
}

void registry_serve(struct registry *registry, int socket, uid_t uid, pid_t pid,
		    const void *message, size_t len)
{
	struct wire_request request = {0};

	if (len == sizeof request)
		memcpy(&request, message, len);
	if (request.magic != WIRE_MAGIC)
		reply(registry, socket, EPROTO, 0, NULL);
	else if (request.op == WIRE_ATTACH)
		attach(registry, socket, uid, pid, &request);
	else
		answer(registry, socket, uid, pid, &request);
}

void registry_reply_busy(struct registry *registry, int socket)
{
	reply(registry, socket, EBUSY, 0, NULL);
}
