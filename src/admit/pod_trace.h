/*
 * What a traced container needs beyond other variables: two volumes, and a way into Python. Pure.
 */
#ifndef RIPSTOP_ADMIT_POD_TRACE_H
#define RIPSTOP_ADMIT_POD_TRACE_H

#include "base/json.h"
#include "policy/job.h"

#define DEFAULT_WATCH_DIR "/run/ripstop/watch"
#define DEFAULT_TRACE_DIR "/var/lib/ripstop-trace"

/* Folders on each node. NULL means the default. */
struct host_folders {
	const char *watch; /* has the agent's socket for watches */
	const char *trace; /* has the tracer and its producers */
};

/*
 * Adds the container's variables to `env`. Returns 1 if it is traced, 0 if not, -1 without memory.
 */
int pod_trace_env(const json_t *container, struct job_env *env);
/* These return the items that the container's volumeMounts and the pod's volumes lack, or NULL. */
json_t *pod_trace_mounts(const json_t *container);
json_t *pod_trace_volumes(const json_t *spec, const struct host_folders *folders);

#endif
