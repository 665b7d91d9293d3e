/* The admission webhook as a server. It logs; main thread. */
#ifndef RIPSTOP_ADMIT_SERVICE_SERVICE_H
#define RIPSTOP_ADMIT_SERVICE_SERVICE_H

#include "admit/pod_trace.h"
#include "admit/service/cert_renewer.h"
#include "base/strlist.h"
#include "http/server.h"

struct webhook_options {
	const char *policy;
	const char *spec; /* or NULL */
	const char *listen;
	struct strlist gpu_resources;
	struct host_folders folders;
	struct http_tls tls;
	struct cert_renewer_options renewer; /* used if it has a `secret` */
};

/* Serves until SIGTERM or SIGINT. */
int webhook_run(const struct webhook_options *options, struct error *err);

#endif
