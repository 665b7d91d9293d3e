/* Runs blocking work on a thread of its own, and tells the loop when it ends. The loop's thread. */
#ifndef RIPSTOP_AGENT_OFFLOAD_H
#define RIPSTOP_AGENT_OFFLOAD_H

#include <stdatomic.h>
#include <stdbool.h>

#include "base/error.h"

struct event_base;
struct offload;

struct offload *offload_create(struct event_base *loop, struct error *err);
/*
 * Sets `stopping`, waits for all work, and calls each `done`. Later starts fail with ECANCELED. It
 * fails if some work is stuck, and then nothing that the work uses may be freed. Accepts NULL.
 */
int offload_stop(struct offload *offload);
bool offload_is_stopping(const struct offload *offload);
/* No work may be left. */
void offload_destroy(struct offload *offload);

int offload_start(struct offload *offload, void (*work)(void *arg, const atomic_bool *stopping),
		  void (*done)(void *arg), void *arg, struct error *err);

#endif
