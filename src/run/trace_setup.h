/* Prepares this process's environment for ripstop run --trace. Main thread, before any other. */
#ifndef RIPSTOP_RUN_TRACE_SETUP_H
#define RIPSTOP_RUN_TRACE_SETUP_H

#include "run/run.h"

enum trace_mode {
	TRACE_OFF = -1,
	TRACE_ONLY, /* as in a pod: the ranks can reach the agent, but nobody can ask it */
	TRACE_WITH_ANSWERS,
};

/* If there is no agent or no tracer, it gives TRACE_OFF with the reason, and changes nothing. */
enum trace_mode trace_setup(const struct run_options *options, struct error *err);

#endif
