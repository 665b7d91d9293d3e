/*
 * The config file is read once, at the start. A reload only looks at it again, so that a mistake or
 * a change that waits for a restart shows now, and not when that restart comes. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_RELOAD_H
#define RIPSTOP_AGENT_RELOAD_H

#include "agent/preflight.h"
#include "agent/recorder.h"

struct reload_deps {
	const struct config *config; /* in force */
	const struct config_flags *flags;
	const struct part_type *const *parts;
	struct recorder *recorder;
};

struct reload *reload_create(const struct reload_deps *deps, struct error *err);
void reload_destroy(struct reload *reload);

void reload_config(struct reload *reload);
int reload_status(const struct reload *reload, json_t *status);
void reload_metrics(const struct reload *reload, struct buf *out);

#endif
