#include "client/client.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "client/reply.h"

struct exchange {
	const char *path; /* of the socket */
	int64_t timeout, deadline;
	int fd;
	struct buf request, received;
};

const char *client_socket(const char *given)
{
	const char *set = getenv("RIPSTOP_SOCKET");

	if (given)
		return given;
	return set && set[0] ? set : CLIENT_DEFAULT_SOCKET;
}

void client_query(struct buf *path, const char *name, const char *value)
{
	buf_printf(path, "%c%s=", strchr(buf_text(path), '?') ? '&' : '?', name);
	for (; *value; value++)
		buf_printf(path, isalnum((unsigned char)*value) ? "%c" : "%%%02X",
			   (unsigned char)*value);
}

static void write_request(struct buf *out, const struct client_call *call)
{
	const char *method = call->body || call->json ? "POST" : "GET";
	struct buf body = {0};

	if (call->json)
		buf_json(&body, call->json);
	else if (call->body)
		buf_add(&body, call->body, call->body_len ? call->body_len : strlen(call->body));
	buf_printf(out,
		   "%s %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
		   "%sContent-Length: %zu\r\n\r\n",
		   call->method ? call->method : method, call->path,
		   call->json ? "Content-Type: application/json\r\n" : "", body.len);
	buf_add(out, body.data, body.len);
	out->failed |= body.failed;
	buf_free(&body);
}

static int timed_out(const struct exchange *exchange, struct error *err)
{
	error_set(err, "the agent at %s did not answer within %s", exchange->path,
		  units_format_duration(exchange->timeout).text);
	errno = ETIMEDOUT;
	return -1;
}

static int connect_to_agent(struct exchange *exchange, bool *no_agent, struct error *err)
{
	struct timeval limit = clock_timeval(exchange->timeout);
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	if (!exchange->path[0] || !TEXT_SET(address.sun_path, exchange->path))
		return error_set(err, "a socket's path must have 1 to %zu bytes, unlike '%s'",
				 sizeof address.sun_path - 1, exchange->path);
	/* When the agent's backlog is full, connect blocks until the send timeout. */
	if ((exchange->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) >= 0 &&
	    setsockopt(exchange->fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
	    connect(exchange->fd, (struct sockaddr *)&address, sizeof address) == 0)
		return 0;
	if (errno == EAGAIN)
		return timed_out(exchange, err);
	*no_agent = errno == ENOENT || errno == ECONNREFUSED || errno == ENOTDIR;
	if (*no_agent)
		return error_set(err, "no agent at %s: %s; is ripstopd running?", exchange->path,
				 strerror(errno));
	return error_errno(err, "cannot connect to the agent at %s", exchange->path);
}

static int wait_for(const struct exchange *exchange, short events, struct error *err)
{
	for (int64_t left; (left = exchange->deadline - clock_mono()) > 0;) {
		int ready =
			poll(&(struct pollfd){exchange->fd, events, 0}, 1, (int)MIN(left, HOUR));

		if (ready > 0)
			return 0;
		if (ready < 0 && errno != EINTR)
			return error_errno(err, "cannot wait for the agent at %s", exchange->path);
	}
	return timed_out(exchange, err);
}

static int send_request(const struct exchange *exchange, struct error *err)
{
	for (size_t done = 0; done < exchange->request.len;) {
		ssize_t sent;

		if (wait_for(exchange, POLLOUT, err) < 0)
			return -1;
		sent = send(exchange->fd, exchange->request.data + done,
			    exchange->request.len - done, MSG_NOSIGNAL | MSG_DONTWAIT);
		if (sent >= 0)
			done += (size_t)sent;
		else if (errno != EAGAIN && errno != EINTR)
			/*
			 * the agent may have refused the request early, and its reply then says why
			 */
			break;
	}
	return 0;
}

static int receive_reply(struct exchange *exchange, struct reply *reply, struct error *err)
{
	enum reply_state state = REPLY_PARTIAL;

	while (state == REPLY_PARTIAL) {
		char data[32 << 10];
		ssize_t got;

		if (wait_for(exchange, POLLIN, err) < 0)
			return -1;
		got = recv(exchange->fd, data, sizeof data, MSG_DONTWAIT);
		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			continue;
		buf_add(&exchange->received, data, got > 0 ? (size_t)got : 0);
		if (exchange->received.failed)
			return error_no_memory(err);
		if (exchange->received.len > CLIENT_REPLY_LIMIT)
			return error_set(err, "the reply from %s is over the limit of %zu MiB",
					 exchange->path, CLIENT_REPLY_LIMIT >> 20);
		state = reply_parse(reply, &exchange->received, got <= 0);
	}
	if (state == REPLY_CUT)
		return error_set(err, "the agent at %s hung up before it had answered",
				 exchange->path);
	if (state == REPLY_JUNK)
		return error_set(err, "the reply from %s is not HTTP; is that ripstopd's socket?",
				 exchange->path);
	return 0;
}

static int refusal(const struct reply *reply, struct error *err)
{
	json_t *json = json_parse(reply->body, reply->len, NULL);
	const char *why = json_get_text(json, "error");

	if (why[0])
		error_set(err, "%s", why);
	else
		error_set(err, "the agent answered with HTTP status %d", reply->status);
	json_decref(json);
	return -1;
}

static int send_and_receive(struct exchange *exchange, struct client_call *call, struct buf *body,
			    struct error *err)
{
	struct reply reply = {0};

	write_request(&exchange->request, call);
	if (exchange->request.failed)
		return error_no_memory(err);
	if (connect_to_agent(exchange, &call->no_agent, err) < 0 ||
	    send_request(exchange, err) < 0 || receive_reply(exchange, &reply, err) < 0)
		return -1;
	call->status = reply.status;
	if (body)
		buf_add(body, reply.body, reply.len);
	if (body && body->failed)
		return error_no_memory(err);
	return reply.status / 100 == 2 ? 0 : refusal(&reply, err);
}

int client_ask(struct client_call *call, struct buf *body, struct error *err)
{
	int64_t timeout = call->timeout > 0 ? call->timeout : 10 * SECOND;
	struct exchange exchange = {client_socket(call->socket), timeout, clock_mono() + timeout,
				    -1};
	int rc;

	call->status = 0;
	call->no_agent = false;
	rc = send_and_receive(&exchange, call, body, err);
	file_close(exchange.fd);
	buf_free(&exchange.request);
	buf_free(&exchange.received);
	return rc;
}

json_t *client_ask_json(struct client_call *call, struct error *err)
{
	struct buf body = {0};
	json_t *json = NULL;

	if (client_ask(call, &body, err) == 0 && !(json = json_parse(body.data, body.len, err)))
		error_prefix(err, "the agent's reply to %s", call->path);
	buf_free(&body);
	return json;
}

int client_check_stored(const json_t *reply, struct error *err)
{
	if (!json_is_false(json_object_get(reply, "stored")))
		return 0;
	return error_set(err, "the change is in force but not stored, so a restart would undo it: "
			      "the agent cannot store its journal; see ripstop status");
}
