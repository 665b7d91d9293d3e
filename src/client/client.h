/* Asks the local agent over its Unix socket, with libc alone. It blocks. Any thread. */
#ifndef RIPSTOP_CLIENT_CLIENT_H
#define RIPSTOP_CLIENT_CLIENT_H

#include "base/cli.h"
#include "base/json.h"

#define CLIENT_DEFAULT_SOCKET "/run/ripstop/socket"
#define CLIENT_REPLY_LIMIT ((size_t)64 << 20)

/* The row of --socket in a table of flags; `where` is the address of a const char *. */
#define CLIENT_SOCKET_FLAG(where)                                                                 \
	{                                                                                         \
		"socket", "PATH",                                                                 \
			"the agent's socket (default: $RIPSTOP_SOCKET, or " CLIENT_DEFAULT_SOCKET \
			")",                                                                      \
			.text = (where)                                                           \
	}

/* Only `path` is required. */
struct client_call {
	const char *socket; /* NULL: see client_socket */
	const char *method; /* GET, or POST if there is a body */
	const char *path;   /* with its query */
	const char *body;
	size_t body_len;    /* 0: as far as its NUL */
	const json_t *json; /* a body, instead of the two above */
	int64_t timeout;    /* for the whole call; 0 for 10 s */

	/* Results. */
	int status;    /* 0 if no reply came */
	bool no_agent; /* nothing listens on the socket; false if the agent refused or was silent */
};

/* `given` if it is not NULL, else $RIPSTOP_SOCKET, else the default. */
const char *client_socket(const char *given);

/*
 * Appends the reply's body to `body`, which may be NULL. Fails unless the status is 2xx; the
 * message is then the agent's own "error", and the body is still appended.
 */
int client_ask(struct client_call *call, struct buf *body, struct error *err);
/* The same, with the body parsed; NULL on failure. */
json_t *client_ask_json(struct client_call *call, struct error *err);

/* Fails if the reply to a write says that the change is in force, but is not on disk. */
int client_check_stored(const json_t *reply, struct error *err);

/* Appends ?name=value or &name=value to a path, with the value escaped. */
void client_query(struct buf *path, const char *name, const char *value);

#endif
