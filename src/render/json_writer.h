/*
 * Writes JSON straight into a buffer, because jansson is slower and cannot hold a counter above
 * 2^63. Each call adds the comma before its value. A NULL name writes an item of a list. Any
 * thread.
 */
#ifndef RIPSTOP_RENDER_JSON_WRITER_H
#define RIPSTOP_RENDER_JSON_WRITER_H

#include "base/json.h"
#include "model/finding.h"
#include "model/snapshot.h"

/* The caller then writes the value. */
void json_put_key(struct buf *out, const char *name);
/* Starts an object or a list. The caller ends it with buf_putc. */
void json_open(struct buf *out, const char *name, char bracket);

/* These write null for what is unknown: an empty text, a negative number, or UNKNOWN. */
void json_put_text(struct buf *out, const char *name, const char *text);
void json_put_number(struct buf *out, const char *name, double value);
void json_put_count(struct buf *out, const char *name, int64_t count);
void json_put_bool(struct buf *out, const char *name, int value);
/* Takes the reference. */
void json_put_new(struct buf *out, const char *name, json_t *value);

/* The member "findings". */
void json_put_findings(struct buf *out, const struct findings *findings);
/* The members that describe a PCI function's link and settings. */
void json_put_link(struct buf *out, const struct pci_function *function);

#endif
