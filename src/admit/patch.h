/*
 * The JSON Patch that gives a pod's GPU containers their variables, and tracing. Pure; any thread.
 */
#ifndef RIPSTOP_ADMIT_PATCH_H
#define RIPSTOP_ADMIT_PATCH_H

#include "admit/pod_trace.h"

/* Well below etcd's 1.5 MiB for an object: a patch must never be why a pod cannot be stored. */
#define PATCH_LIMIT ((size_t)256 << 10)
enum { PATCH_MAX_WARNINGS = 8 };

/* Start it as {0}. */
struct patch {
	struct buf operations; /* a JSON list, or empty */
	struct buf warnings;   /* JSON strings between commas */
	size_t warning_count;
	bool is_traced; /* some container is */
};

/*
 * A patch that does not apply blocks the pod under any failure policy. So a part of `pod` that has
 * an unexpected shape is left alone, with a warning.
 */
void patch_pod(struct patch *patch, const json_t *pod, const struct job_env *env,
	       const struct strlist *gpu_resources, const struct host_folders *folders);
void patch_free(struct patch *patch);

#endif
