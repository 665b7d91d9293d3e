/* What the server's files share. Private to src/http. The loop's thread. */
#ifndef RIPSTOP_HTTP_PRIVATE_H
#define RIPSTOP_HTTP_PRIVATE_H

#include <event2/event.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "http/parse.h"
#include "http/server.h"
#include "http/tls.h"

struct route {
	char *method, *path;
	http_handler *handler;
	void *arg;
};

struct listener {
	struct http_server *server;
	int fd;
	struct event *ready;
	struct tls *tls;
	char *path; /* of a Unix socket, which is removed at the end if it still has this inode */
	ino_t inode;
	struct listener *next;
};

struct http_request {
	struct connection *connection;
	struct http_parser parser;
	struct buf reply_headers;
};

enum connection_state {
	CONNECTION_READING,
	CONNECTION_PAUSED,   /* reading is paused, because the server's buffers are full */
	CONNECTION_HANDLING, /* a handler has the request, so nothing may close the connection */
	CONNECTION_WRITING,
	/*
	 * input is discarded, since unread input would make the kernel reset the connection and
	 * lose our reply
	 */
	CONNECTION_CLOSING,
};

struct connection {
	struct http_server *server;
	struct listener *listener;
	TAILQ_ENTRY(connection) link;
	int fd;
	SSL *ssl; /* made at the first byte, so that a silent peer costs little */
	struct http_peer peer;
	struct event *readable, *writable, *deadline;

	enum connection_state state;
	int64_t since; /* when it began to wait for its peer */
	bool idle;     /* between requests */
	bool last;     /* closes after this reply */
	bool in_handler;

	struct http_request request;
	struct buf early; /* pipelined input that follows the request being answered */
	struct buf out;
	size_t sent;
	size_t held; /* its part of the server's `held` */
};

struct http_server {
	struct event_base *loop;
	struct http_options options;
	struct route *routes;
	size_t route_count;
	struct listener *listeners;
	int port;

	TAILQ_HEAD(, connection) connections; /* by `since` */
	size_t connection_count;
	size_t held;		    /* bytes of requests and replies */
	struct event *resume_timer; /* resumes listening and reading after a pause */
	int64_t warned_at;
};

/* server.c */
void server_dispatch(struct http_server *server, struct http_request *request);
/* Closes the connection that has waited longest, unless all are too young or being answered. */
bool server_evict(struct http_server *server);
/* Whether it may read more of its request now. This may close slower connections. */
bool server_may_read(struct http_server *server, struct connection *connection);
/* Makes room for this connection's reply, by closing connections that do not read theirs. */
void server_room_for_reply(struct http_server *server, struct connection *connection);
/* Under fair_shares, closes the oldest idle connection of a client that holds too many. */
void server_limit_client(struct http_server *server, const struct http_peer *peer);
void server_retry_soon(struct http_server *server);

/* listener.c */
void listener_destroy(struct listener *listener);

/* connection.c. It takes the descriptor, and closes it on failure. */
void connection_open(struct listener *listener, int fd, const struct http_peer *peer);
void connection_close(struct connection *connection);
void connection_resume(struct connection *connection);
/* Sends the head, which it frees, and the body. */
void connection_reply(struct connection *connection, struct buf *head, const char *body,
		      size_t len);

#endif
