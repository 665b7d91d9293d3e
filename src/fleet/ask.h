/* Sends one request to many agents at once. It blocks. Any thread, one at a time for each fleet. */
#ifndef RIPSTOP_FLEET_ASK_H
#define RIPSTOP_FLEET_ASK_H

#include "fleet/skim.h"
#include "fleet/targets.h"
#include "http/client.h"

#define FLEET_PORT 19315
#define FLEET_ANSWER_LIMIT ((size_t)4 << 20)

struct fleet {
	struct targets targets;
	int64_t port; /* used for a target that has no port */
	int64_t parallel;
	int64_t timeout; /* for each request */
	bool tls;
	const char *ca, *cert, *key; /* paths, or NULL */
	const char *token;	     /* or NULL */
	/* If not NULL, it is called after each answer. */
	void (*progress)(const char *doing, size_t done, size_t count);
};

struct answer {
	size_t node;			      /* its index among the targets */
	const char *failure;		      /* NULL if it answered with success */
	json_t *json;			      /* after a success, the members that were asked for */
	const struct http_response *response; /* NULL if none came */
};

struct question {
	const char *doing; /* what the progress line calls this step */
	const char *method, *path, *body;
	/* the JSON members to keep from each answer; NULL if the answer is plain text */
	const char *const *members;
	const size_t *nodes; /* the indexes of those to ask; NULL for all */
	size_t node_count;
	/* If not NULL, it changes the call for one node. */
	void (*adjust)(void *arg, size_t node, struct http_call *call);
	/* Called once for each node, in any order. It fails only for lack of memory. */
	int (*answered)(void *arg, const struct answer *answer);
	void *arg;
	const atomic_bool *cancel; /* or NULL; setting it fails the nodes that are left */
};

/* A node's clock minus ours, which is off by at most `error`. */
struct clock_offset {
	int64_t offset, error;
};

/* `now` is the time that the node gave in this response. */
struct clock_offset fleet_clock_offset(const struct http_response *response, int64_t now);
/* Refuses to send a token where others could read it. */
int fleet_check_safe(const struct fleet *fleet, struct error *err);
/* A node that fails is reported to `answered`, and does not make this call fail. */
int fleet_ask(const struct fleet *fleet, const struct question *question, struct error *err);
/* Asks only the nodes for which `chosen` returns true. `chosen` is given the question's `arg`. */
int fleet_ask_those(const struct fleet *fleet, struct question question,
		    bool (*chosen)(void *arg, size_t node), struct error *err);

#endif
