/*
 * Two calls that `ripstop run` needs beyond ripstop.h. Each sets an allowance in the same step,
 * because the agent could read the slot between two calls and find a short period overdue. Any
 * thread.
 */
#ifndef RIPSTOP_LIB_WATCH_H
#define RIPSTOP_LIB_WATCH_H

#include "ripstop_wire.h"

struct ripstop_watch *session_start_watch(const char *id, struct slot wanted);
void session_progress(struct ripstop_watch *w, uint64_t step, uint32_t allow_ms);

#endif
