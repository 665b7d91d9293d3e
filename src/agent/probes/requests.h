/* Parses the bodies of the routes under /v1/probe. Pure; any thread. */
#ifndef RIPSTOP_AGENT_PROBES_REQUESTS_H
#define RIPSTOP_AGENT_PROBES_REQUESTS_H

#include "probe/session.h"
#include "source/probe/conclusion.h"

enum probe_route {
	ROUTE_NODE,
	ROUTE_OPEN,
	ROUTE_CONNECT,
	ROUTE_RUN,
	ROUTE_CHECK,
	ROUTE_CONCLUDE,
	ROUTE_CLOSE,
};

enum { SESSION_NAME_SIZE = 64 };

#define PROBE_SHORTEST SECOND
#define PROBE_LONGEST HOUR

struct request_port {
	char name[SUBJECT_SIZE];
	struct probe_endpoint partner; /* for ROUTE_CONNECT */
};

/* A member that the route does not have is zero. */
struct probe_request {
	enum probe_route route;
	char session[SESSION_NAME_SIZE];
	bool force;
	int64_t timeout, idle;
	bool all_ports; /* `ports` was left out */
	struct request_port ports[PROBE_MOST_PORTS];
	struct probe_conclusion conclusions[PROBE_MOST_PORTS]; /* for ROUTE_CONCLUDE */
	size_t count;
};

/* The caller frees the result. It is NULL for a bad body, or with errno ENOMEM. */
struct probe_request *probe_request_parse(enum probe_route route, const char *text, size_t len,
					  struct error *err);

#endif
