/*
 * A growing byte string; start it as {0}. A failed allocation is remembered in `failed`, so a
 * writer checks once, at the end. Any thread, one at a time for each buffer.
 */
#ifndef RIPSTOP_BASE_BUF_H
#define RIPSTOP_BASE_BUF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct buf {
	char *data; /* NULL while empty, else terminated by a NUL that len does not count */
	size_t len;
	size_t capacity;
	bool failed;
};

void buf_add(struct buf *buf, const void *data, size_t len);
void buf_puts(struct buf *buf, const char *text);
void buf_putc(struct buf *buf, char c);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_u64(struct buf *buf, uint64_t value);
/* Appends untrusted text, made safe for a terminal or a log by text_clean. */
void buf_clean(struct buf *buf, const char *text);
/* Returns "" for an empty buffer, never NULL. */
const char *buf_text(const struct buf *buf);
/* Trims the text in place, and returns it if exactly one line is left; otherwise NULL. */
const char *buf_only_line(struct buf *buf);
/* Hands the text to the caller to free, and empties the buffer; NULL if it had failed. */
char *buf_take(struct buf *buf);
/* Empties the buffer and keeps its memory. */
void buf_reset(struct buf *buf);
void buf_free(struct buf *buf);

#endif
