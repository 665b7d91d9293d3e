/*
 * Turns a segment (ripstop_segment.h) into the JSON of evidence.h. A rank can put anything there,
 * at any time, so this works on copies and checks every count and text. Any thread.
 */
#ifndef RIPSTOP_TRACE_SEGMENT_H
#define RIPSTOP_TRACE_SEGMENT_H

#include "base/json.h"
#include "ripstop_segment.h"

/* Fails unless a tracer has filled the header in. */
int segment_read_header(int fd, struct segment_header *header);
/* Who the rank is: "rank", "world", "local_world", "restarts", "step", "rendezvous" and "gpu". */
json_t *segment_identity(const struct segment_header *header);
/* What it did: "groups", "stacks" and so on. Each "frames" is a text, and not yet an index. */
json_t *segment_read_body(int fd, const struct segment_header *header);

#endif
