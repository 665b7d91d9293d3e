/*
 * The config file takes effect only at the start. A reload checks it again, so that a mistake, or a
 * change that needs a restart, shows now and not at the next restart. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_RELOAD_H
#define RIPSTOP_AGENT_RELOAD_H

#include "agent/preflight.h"
#include "agent/recorder.h"

struct reload_deps {
	struct event_base *loop;
	const struct config *config; /* in force */
	const struct config_flags *flags;
	const struct part_type *const *parts;
	struct recorder *recorder;
};

struct reload *reload_create(const struct reload_deps *deps, struct error *err);
void reload_destroy(struct reload *reload);

/* Checks the file on a thread, and records an event if it is broken or has changed. */
void reload_config(struct reload *reload);
int reload_status(const struct reload *reload, json_t *status);
void reload_metrics(const struct reload *reload, struct buf *out);

#endif
