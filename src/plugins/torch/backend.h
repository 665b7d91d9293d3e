/*
 * Passes the records of one of PyTorch's backends, gloo or NCCL, on to the tracer. One thread at a
 * time for each.
 */
#ifndef RIPSTOP_PLUGINS_TORCH_BACKEND_H
#define RIPSTOP_PLUGINS_TORCH_BACKEND_H

#include "plugins/torch/recorder.h"
#include "tracer/tracer.h"

/* Set the first three members, and zero the rest. */
struct backend {
	const char *prefix; /* of its records' names */
	const char *const *libraries;
	bool is_nccl;

	struct recorder recorder;
	uint64_t next_id; /* of the first record that has not been passed on */
	struct group *groups;
	size_t group_count;
};

/* `key` is the group's name in the records. A group for which the tracer has no room is ignored. */
int backend_add_group(struct backend *backend, const char *key,
		      const struct tracer_group_info *info, struct error *err);
/* Returns NULL if there is none. */
struct tracer_group *backend_find_group(const struct backend *backend, const char *key);
/* A NULL key closes all. */
void backend_close_group(struct backend *backend, const char *key);
/* Passes on what has been enqueued or has completed since the last call. */
int backend_poll(struct backend *backend, struct error *err);

#endif
