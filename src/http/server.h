/*
 * A small, strict HTTP/1.1 server on a libevent loop: keep-alive, chunked request bodies,
 * "Expect: 100-continue", TLS. It does not use evhttp, which in 2.1 has no deadline for a whole
 * request, no bound on connections or on their memory, spins when descriptors run out, and serves
 * plain text if TLS cannot be set up. All calls belong to the loop's thread.
 */
#ifndef RIPSTOP_HTTP_SERVER_H
#define RIPSTOP_HTTP_SERVER_H

#include <sys/types.h>

#include "base/json.h"

#define HTTP_JSON "application/json"
#define HTTP_TEXT "text/plain; charset=utf-8"
#define HTTP_HEAD_LIMIT ((size_t)16 << 10) /* the request line and the headers; 431 beyond */

struct event_base;
struct http_server;
struct http_request;
struct tls;

/* A zero takes the default. At a limit, the connection that has waited longest is closed. */
struct http_options {
	size_t body_limit;	 /* 413 beyond it; 1 MiB */
	size_t memory_limit;	 /* of all buffered requests and replies; 4 MiB and two bodies */
	size_t max_connections;	 /* 512, and never more than half of RLIMIT_NOFILE */
	int64_t request_timeout; /* to send a whole request, and to take a whole reply; 30 s */
	int64_t idle_timeout;	 /* between requests; 5 min */
	/*
	 * For clients that do not trust each other. Once half of the connections are in use, a
	 * client that holds an eighth loses its own oldest one for each new one. A reply never
	 * causes another client's connection to be closed.
	 */
	bool fair_shares;
	/*
	 * Reports trouble that has no caller, such as a bad new certificate or a lack of
	 * descriptors. May be NULL.
	 */
	void (*warn)(const char *format, ...) PRINTF_LIKE(1, 2);
};

/* PEM files. A client need not show a certificate, but one that it shows must be good. */
struct http_tls {
	const char *cert, *key;
	const char *client_ca; /* or NULL */
};

struct http_peer {
	bool local; /* on the Unix socket, and then `uid` and `pid` are set; else they are -1 */
	uid_t uid;
	pid_t pid;
	bool loopback;
	bool tls;
	bool certified;	  /* showed a certificate that client_ca signed */
	char address[48]; /* for logs: "10.0.0.7" or "uid 1000" */
};

/* `options` may be NULL. */
struct http_server *http_server_create(struct event_base *loop, const struct http_options *options,
				       struct error *err);
/* Removes its socket file, and frees the requests that are still unanswered. */
void http_server_destroy(struct http_server *server);

/*
 * "127.0.0.1:19315", "[::1]:0", "localhost:80", or ":8443" for every address. With `tls`, which
 * may be NULL, nothing but TLS is spoken there. Its files are loaded again when they change, as
 * seen by a new connection at most once a second; a bad change leaves the last good ones in use.
 * TLS makes the process ignore SIGPIPE.
 */
int http_server_listen(struct http_server *server, const char *address, const struct http_tls *tls,
		       struct error *err);
/*
 * For a caller that loads the TLS files on another thread: new connections get what `loaded` holds
 * now, and the server no longer looks at the files.
 */
void http_server_use_tls(struct http_server *server, const struct tls *loaded);
/* Checks the form of such an address, and loads the files, without binding anything. */
int http_check_listen(const char *address, const struct http_tls *files, struct error *err);
/* Checks that a socket could have this path, without binding anything. */
int http_check_listen_unix(const char *path, struct error *err);
/* Whether a process takes connections on the socket at this path. */
bool http_unix_is_served(const char *path);
/* Replaces a stale socket, but neither a live one (EADDRINUSE) nor any other file. */
int http_server_listen_unix(struct http_server *server, const char *path, mode_t mode,
			    struct error *err);
/* The TCP port, which tells what port 0 became; 0 if there is none. */
int http_server_port(const struct http_server *server);

/*
 * A handler must reply exactly once, at once or later: the request stays valid until then, even if
 * the peer has gone, and no longer. A path is matched exactly, without its query; others get 404,
 * and other methods 405. A GET route also serves HEAD, which it sees as GET.
 */
typedef void http_handler(struct http_request *request, void *arg);
int http_server_route(struct http_server *server, const char *method, const char *path,
		      http_handler *handler, void *arg, struct error *err);

const char *http_method(const struct http_request *request);
const char *http_path(const struct http_request *request);
/* These give NULL if there is none. A query's value is decoded; a header's name has any case. */
const char *http_query(const struct http_request *request, const char *name);
const char *http_header(const struct http_request *request, const char *name);
/* These step through all parameters or headers, repeated ones too. Start the pair as {0}. */
struct http_pair {
	const char *name, *value;
};
bool http_next_query(const struct http_request *request, struct http_pair *pair);
bool http_next_header(const struct http_request *request, struct http_pair *pair);
const char *http_bearer(const struct http_request *request);
/* Compares in constant time. An empty token matches nothing. */
bool http_bearer_is(const struct http_request *request, const char *token);
/* Never NULL, and followed by a NUL. `len` may be NULL. */
const char *http_body(const struct http_request *request, size_t *len);
const struct http_peer *http_peer(const struct http_request *request);
/*
 * "uid 1000", a remote address, or "loopback", since any local user can pick among its addresses.
 */
const char *http_client_name(const struct http_request *request);
/* Whether this client is receiving a large reply on another connection, at a normal speed. */
bool http_client_is_receiving(const struct http_request *request);

/*
 * Call it before the reply. A header with a control character is left out. A 401 always gets
 * WWW-Authenticate.
 */
void http_add_header(struct http_request *request, const char *name, const char *value);

/* Takes the buffer's memory and leaves it empty; a failed buffer becomes a 500. */
void http_reply(struct http_request *request, int status, const char *type, struct buf *body);
void http_reply_text(struct http_request *request, int status, const char *text);
/* Takes the reference; NULL becomes a 500. */
void http_reply_json(struct http_request *request, int status, json_t *value);
/* {"error": "..."} */
void http_reply_error(struct http_request *request, int status, const char *format, ...)
	PRINTF_LIKE(3, 4);
/*
 * For a large cached body, which stays the caller's. Only the part that cannot be sent at once is
 * copied.
 */
void http_reply_cached(struct http_request *request, int status, const char *type,
		       const struct buf *body);

#endif
