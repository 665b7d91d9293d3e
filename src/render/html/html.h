/*
 * Reports as single pages, to attach to a ticket. A page loads nothing, may run only its own
 * script, and shows its data only as text. If memory runs out, the buffer's `failed` is set. Any
 * thread.
 */
#ifndef RIPSTOP_RENDER_HTML_HTML_H
#define RIPSTOP_RENDER_HTML_HTML_H

#include "base/json.h"

/* A timeline of ranks and faults, from the result of explain_job. */
void html_explain(const json_t *explanation, struct buf *out);
/*
 * A map of nodes by rails, from the JSON of a fleet's check with its rails. `plain` is the same
 * report as text, for a viewer that runs no scripts.
 */
void html_check(const char *json, const char *plain, struct buf *out);
/* The same for the JSON of a fleet's probe. */
void html_probe(const char *json, const char *plain, struct buf *out);
/* A report in text, as it is. */
void html_plain(const char *text, struct buf *out);

/* Replaces a plain file, and refuses anything else, such as /dev/stdout. */
int html_save(const char *path, const struct buf *page, struct error *err);

#endif
