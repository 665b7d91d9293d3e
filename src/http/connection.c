/* One connection: its input and output, and the deadline of its current state. */
#include <errno.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/file.h"
#include "http/private.h"

/* The size of a whole TLS record, so that OpenSSL never buffers data that epoll cannot see. */
enum { READ_SIZE = 16 << 10 };

/* What a step of the work asks for next. */
enum next { GO_ON, WAIT_READ, WAIT_WRITE, WAIT_OTHER, HANG_UP };

static void account(struct connection *connection)
{
	size_t held = http_parser_size(&connection->request.parser) + connection->early.len +
		      connection->out.len;

	connection->server->held = connection->server->held - connection->held + held;
	connection->held = held;
}

static void to_back_of_queue(struct connection *connection)
{
	connection->since = clock_mono();
	TAILQ_REMOVE(&connection->server->connections, connection, link);
	TAILQ_INSERT_TAIL(&connection->server->connections, connection, link);
}

/* Enters a state, and sets its deadline. A peer that trickles bytes cannot extend that. */
static enum next begin(struct connection *connection, enum connection_state state, bool idle)
{
	const struct http_options *options = &connection->server->options;
	struct timeval limit =
		clock_timeval(idle ? options->idle_timeout : options->request_timeout);

	connection->state = state;
	connection->idle = idle;
	to_back_of_queue(connection);
	return evtimer_add(connection->deadline, &limit) < 0 ? HANG_UP : GO_ON;
}

static enum next after_tls(const struct connection *connection, int result)
{
	int why = SSL_get_error(connection->ssl, result);

	ERR_clear_error();
	if (why == SSL_ERROR_WANT_READ)
		return WAIT_READ;
	return why == SSL_ERROR_WANT_WRITE ? WAIT_WRITE : HANG_UP;
}

static enum next start_tls(struct connection *connection)
{
	const struct http_options *options = &connection->server->options;
	struct error err;

	if (tls_refresh(connection->listener->tls, clock_mono(), &err) < 0 && options->warn)
		options->warn("%s; the last good certificate stays in use", err.text);
	connection->ssl = tls_accept(connection->listener->tls, connection->fd);
	return connection->ssl ? GO_ON : HANG_UP;
}

static enum next receive_plain(const struct connection *connection, char *data, size_t *len)
{
	ssize_t got = recv(connection->fd, data, READ_SIZE, 0);

	if (got <= 0)
		return got < 0 && (errno == EAGAIN || errno == EINTR) ? WAIT_READ : HANG_UP;
	*len = (size_t)got;
	return GO_ON;
}

static enum next receive(struct connection *connection, char *data, size_t *len)
{
	if (!connection->peer.tls)
		return receive_plain(connection, data, len);
	if (!connection->ssl && start_tls(connection) == HANG_UP)
		return HANG_UP;
	ERR_clear_error();
	if (SSL_read_ex(connection->ssl, data, READ_SIZE, len) != 1)
		return after_tls(connection, 0);
	connection->peer.certified = SSL_SESSION_get0_peer(SSL_get_session(connection->ssl)) &&
				     SSL_get_verify_result(connection->ssl) == X509_V_OK;
	return GO_ON;
}

static enum next transmit(struct connection *connection)
{
	const char *data = connection->out.data + connection->sent;
	size_t len = connection->out.len - connection->sent;
	ssize_t sent;

	if (connection->peer.tls) {
		ERR_clear_error();
		if (SSL_write_ex(connection->ssl, data, len, &len) != 1)
			return after_tls(connection, 0);
		connection->sent += len;
		return GO_ON;
	}
	if ((sent = send(connection->fd, data, len, MSG_NOSIGNAL)) < 0)
		return errno == EAGAIN || errno == EINTR ? WAIT_WRITE : HANG_UP;
	connection->sent += (size_t)sent;
	return GO_ON;
}

static enum next flush(struct connection *connection)
{
	enum next next = connection->out.failed ? HANG_UP : GO_ON;

	while (next == GO_ON && connection->sent < connection->out.len)
		next = transmit(connection);
	if (next == GO_ON) {
		buf_free(&connection->out);
		connection->sent = 0;
	}
	return next;
}

static void answer(struct connection *connection)
{
	struct http_request *request = &connection->request;
	const struct http_parser *parser = &request->parser;

	connection->state = CONNECTION_HANDLING;
	connection->last = parser->state == PARSE_FAILED || !parser->keep_alive;
	connection->in_handler = true;
	evtimer_del(connection->deadline);
	if (parser->state == PARSE_DONE)
		server_dispatch(connection->server, request);
	else if (parser->status == 413)
		http_reply_error(request, 413, "%s: the limit is %zu bytes", parser->why,
				 parser->body_limit);
	else
		http_reply_error(request, parser->status, "%s", parser->why);
	connection->in_handler = false;
}

static enum next take(struct connection *connection, const char *data, size_t len)
{
	struct http_parser *parser = &connection->request.parser;
	size_t used = http_parse(parser, data, len);

	if (used < len)
		buf_add(&connection->early, data + used, len - used);
	if (connection->early.failed)
		return HANG_UP;
	if (parser->state >= PARSE_DONE) {
		answer(connection);
		return GO_ON;
	}
	if (connection->idle && begin(connection, CONNECTION_READING, false) == HANG_UP)
		return HANG_UP;
	if (!parser->wants_continue)
		return WAIT_READ;
	parser->wants_continue = false;
	buf_puts(&connection->out, "HTTP/1.1 100 Continue\r\n\r\n");
	return GO_ON;
}

static enum next take_early(struct connection *connection)
{
	struct buf early = connection->early;
	enum next next;

	connection->early = (struct buf){0};
	next = take(connection, early.data, early.len);
	buf_free(&early);
	return next;
}

static enum next read_request(struct connection *connection)
{
	char data[READ_SIZE];
	size_t len = 0;
	enum next next;

	if (connection->early.len)
		return take_early(connection);
	if (!server_may_read(connection->server, connection)) {
		connection->state = CONNECTION_PAUSED;
		server_retry_soon(connection->server);
		return WAIT_OTHER;
	}
	next = receive(connection, data, &len);
	return next == GO_ON ? take(connection, data, len) : next;
}

static enum next end_reply(struct connection *connection)
{
	if (begin(connection, connection->last ? CONNECTION_CLOSING : CONNECTION_READING,
		  !connection->last) == HANG_UP)
		return HANG_UP;
	if (connection->last) {
		buf_free(&connection->early);
		if (connection->ssl && SSL_shutdown(connection->ssl) < 0)
			ERR_clear_error();
		shutdown(connection->fd, SHUT_WR);
	}
	/*
	 * A pipelined request also waits for the loop's next turn, so that other connections are
	 * served.
	 */
	return connection->early.len ? WAIT_WRITE : WAIT_READ;
}

static enum next discard(const struct connection *connection)
{
	char data[READ_SIZE];
	size_t len;

	return receive_plain(connection, data, &len) == HANG_UP ? HANG_UP : WAIT_READ;
}

static enum next step(struct connection *connection)
{
	enum next next = flush(connection);

	if (next != GO_ON)
		return next;
	switch (connection->state) {
	case CONNECTION_READING:
		return read_request(connection);
	case CONNECTION_WRITING:
		return end_reply(connection);
	case CONNECTION_CLOSING:
		return discard(connection);
	default:
		return WAIT_OTHER;
	}
}

static int watch(struct event *event, bool wanted)
{
	return wanted ? event_add(event, NULL) : event_del(event);
}

static void on_ready(evutil_socket_t fd, short what, void *arg)
{
	struct connection *connection = arg;
	enum next next;

	while ((next = step(connection)) == GO_ON)
		continue;
	if (next == HANG_UP || watch(connection->readable, next == WAIT_READ) < 0 ||
	    watch(connection->writable, next == WAIT_WRITE) < 0) {
		connection_close(connection);
		return;
	}
	account(connection);
	if (connection->out.len)
		server_room_for_reply(connection->server, connection);
}

static void on_deadline(evutil_socket_t fd, short what, void *arg)
{
	connection_close(arg);
}

/* Most replies are sent completely by this one call, without being copied. */
static size_t send_at_once(const struct connection *connection, const struct buf *head,
			   const char *body, size_t len)
{
	struct iovec parts[] = {{head->data, head->len}, {(void *)body, len}};
	ssize_t sent;

	if (connection->peer.tls || head->failed)
		return 0;
	sent = sendmsg(connection->fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2},
		       MSG_NOSIGNAL);
	return sent < 0 ? 0 : (size_t)sent;
}

void connection_reply(struct connection *connection, struct buf *head, const char *body, size_t len)
{
	size_t sent = send_at_once(connection, head, body, len);
	size_t of_head = MIN(sent, head->len), of_body = sent - of_head;

	if (of_head < head->len)
		buf_add(&connection->out, head->data + of_head, head->len - of_head);
	if (of_body < len)
		buf_add(&connection->out, body + of_body, len - of_body);
	if (begin(connection, CONNECTION_WRITING, false) == HANG_UP || head->failed)
		connection->out.failed = true;
	buf_free(head);
	buf_free(&connection->request.reply_headers);
	http_parser_reset(&connection->request.parser);
	if (!connection->in_handler)
		event_active(connection->writable, EV_WRITE, 0);
}

/* The server caused the pause, so that time does not count towards the peer's deadline. */
void connection_resume(struct connection *connection)
{
	connection->state = CONNECTION_READING;
	to_back_of_queue(connection);
	event_active(connection->readable, EV_READ, 0);
}

void connection_open(struct listener *listener, int fd, const struct http_peer *peer)
{
	struct http_server *server = listener->server;
	struct connection *connection = calloc(1, sizeof *connection);

	if (!connection) {
		file_close(fd);
		return;
	}
	*connection = (struct connection){
		.server = server,
		.listener = listener,
		.fd = fd,
		.peer = *peer,
		.readable = event_new(server->loop, fd, EV_READ | EV_PERSIST, on_ready, connection),
		.writable =
			event_new(server->loop, fd, EV_WRITE | EV_PERSIST, on_ready, connection),
		.deadline = evtimer_new(server->loop, on_deadline, connection),
		.request = {connection, {.body_limit = server->options.body_limit}},
	};
	TAILQ_INSERT_TAIL(&server->connections, connection, link);
	server->connection_count++;
	if (!connection->readable || !connection->writable || !connection->deadline ||
	    begin(connection, CONNECTION_READING, false) == HANG_UP ||
	    event_add(connection->readable, NULL) < 0)
		connection_close(connection);
}

static void free_event(struct event *event)
{
	if (event)
		event_free(event);
}

void connection_close(struct connection *connection)
{
	struct http_server *server = connection->server;

	TAILQ_REMOVE(&server->connections, connection, link);
	server->connection_count--;
	server->held -= connection->held;
	free_event(connection->readable);
	free_event(connection->writable);
	free_event(connection->deadline);
	if (connection->ssl)
		SSL_free(connection->ssl);
	file_close(connection->fd);
	http_parser_reset(&connection->request.parser);
	buf_free(&connection->request.reply_headers);
	buf_free(&connection->early);
	buf_free(&connection->out);
	free(connection);
}
