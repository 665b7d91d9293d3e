/*
 * An HTTP server that Ripstop sends to, with its credentials. Any thread, one at a time for each
 * endpoint.
 */
#ifndef RIPSTOP_ALARM_ENDPOINT_H
#define RIPSTOP_ALARM_ENDPOINT_H

#include "base/yaml.h"
#include "http/client.h"

/* The keys that may accompany its URL in the config file. */
#define ENDPOINT_KEYS "token_file", "ca", "cert", "key"

/* The strings belong to the config tree. */
struct endpoint {
	const char *url;
	const char *token_file, *ca, *cert, *key;
	char name[128]; /* scheme and host: the rest of a webhook's URL is often its secret */
	struct http_client *client;
};

/* `url_key` names the member of `map` that holds the URL. */
int endpoint_open(struct endpoint *endpoint, const struct yaml *map, const char *url_key,
		  struct error *err);
void endpoint_close(struct endpoint *endpoint);

/* Appends the URL with `path` added to its own, unless that contains `unless` already. */
void endpoint_url(const struct endpoint *endpoint, const char *path, const char *unless,
		  struct buf *out);
/*
 * Makes the call, and blocks. It fails unless the status is 2xx, with a message that leaves out the
 * URL. `response` has no body, and its status is 0 if no reply came.
 */
int endpoint_send(struct endpoint *endpoint, struct http_call call, struct http_response *response,
		  struct error *err);

#endif
