/* Prepares this process's environment for ripstop run --trace. Main thread, before any other. */
#ifndef RIPSTOP_RUN_TRACE_SETUP_H
#define RIPSTOP_RUN_TRACE_SETUP_H

#include "run/run.h"

/* If there is no agent or no tracer, it fails and changes nothing. */
int trace_setup(const struct run_options *options, struct error *err);

#endif
