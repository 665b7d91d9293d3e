/*
 * HTTP and HTTPS requests, by libcurl. No other scheme is spoken and no redirect is followed.
 * libcurl and OpenSSL are initialised by the first request. The calls block, so a daemon makes
 * them on a worker. Any thread, one at a time for each client.
 */
#ifndef RIPSTOP_HTTP_CLIENT_H
#define RIPSTOP_HTTP_CLIENT_H

#include <stdatomic.h>

#include "base/buf.h"
#include "base/clock.h"

/* A PEM file's path, or the PEM text itself, or neither. */
struct http_pem {
	const char *file;
	const char *text;
};

/* Only `url` is required. */
struct http_call {
	const char *url;
	const char *method; /* GET, or POST if there is a body */
	const char *body;
	size_t body_len;	    /* 0: as far as its NUL */
	const char *content_type;   /* of the body; application/json */
	const char *const *headers; /* "Name: value", NULL-terminated */
	const char *token;	    /* sent as a bearer token */

	struct http_pem ca; /* trusted instead of the system's authorities */
	struct http_pem cert, key;
	bool insecure; /* do not verify the server */
	bool direct;   /* ignore http_proxy and related variables; loopback never uses a proxy */

	int64_t timeout;	   /* for the whole call, including the name lookup; 0 for 10 s */
	size_t reply_limit;	   /* 1 MiB */
	const atomic_bool *cancel; /* setting it ends the call within 100 ms */
};

struct http_response {
	int status;
	struct buf body;
	int64_t retry_after; /* from Retry-After, in ms; 0 without one */
	/* when the request left, and when the reply's first byte came */
	struct instant sent, received;
};

/* It keeps its connections open between calls. */
struct http_client;

/* Cheap: it holds nothing until its first call. */
struct http_client *http_client_create(struct error *err);
void http_client_destroy(struct http_client *client);

/*
 * Returns 0 if a whole reply came, whatever its status; the caller then frees `response->body`.
 * Otherwise -1, with nothing to free and errno ETIMEDOUT, EFBIG (past the reply limit), ECANCELED,
 * ECONNREFUSED (could not connect), EHOSTUNREACH (no such name), ENOMEM, EINVAL (a bad call) or
 * EIO. The message starts with the URL, less any password. A NULL client makes a single call.
 */
int http_fetch(struct http_client *client, const struct http_call *call,
	       struct http_response *response, struct error *err);
/* -1 unless the status is 2xx, with a message that quotes the start of the body. */
int http_expect_ok(const struct http_response *response, struct error *err);

/* Many calls at once on the caller's thread. Memory is spent only on those in flight. */
struct http_batch {
	size_t count;
	size_t concurrency; /* 64; lowered to what RLIMIT_NOFILE allows */
	/* Fills in the zeroed call. What it points to need last only until the next callback. */
	void (*prepare)(void *arg, size_t index, struct http_call *call);
	/*
	 * Once for each index, in any order. On failure `response` is NULL, errno is as above, and
	 * `why` gives the cause without the URL. The body is freed afterwards, unless it was taken.
	 */
	void (*done)(void *arg, size_t index, struct http_response *response, const char *why);
	void *arg;
	const atomic_bool *cancel; /* or NULL; the calls that are left end with ECANCELED */
};

/* How many calls a batch of this `concurrency` really makes at once; at least 1. */
size_t http_most_at_once(size_t concurrency);
/* Fails only if the batch as a whole cannot run. */
int http_fetch_all(const struct http_batch *batch, struct error *err);

/* Whether it is an http:// or https:// URL with a host: for checking a config file. */
int http_check_url(const char *url, struct error *err);
/* Appends the URL as it may be logged: without user, password and query. */
void http_url_public(struct buf *out, const char *url);
/* Appends the text with %XX for all but unreserved characters: a path segment or a query value. */
void http_escape(struct buf *out, const char *text);

#endif
