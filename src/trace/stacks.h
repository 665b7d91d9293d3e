/*
 * Parses the texts of tracer_set_stacks and tracer_set_exception. Both calls change their text, and
 * return NULL without memory. Any thread.
 */
#ifndef RIPSTOP_TRACE_STACKS_H
#define RIPSTOP_TRACE_STACKS_H

#include "base/json.h"

#define STACKS_MAX_THREADS 128

/* [{"pid", "role", "thread", "frames"}]. A thread whose first line is malformed is left out. */
json_t *stacks_parse(char *text);
/* {"text", "frames"} */
json_t *stacks_parse_exception(char *text);

#endif
