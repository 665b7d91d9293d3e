/* What jansson lacks: text that may not be UTF-8, 64-bit counters, and buffers. Any thread. */
#ifndef RIPSTOP_BASE_JSON_H
#define RIPSTOP_BASE_JSON_H

#include <jansson.h>

#include "base/buf.h"

/* A string with '?' for each invalid byte; JSON's null for NULL or "", which mean unknown. */
json_t *json_text(const char *text);
/* JSON's null for a negative number, which means unknown. */
json_t *json_count(int64_t count);
/* A wall-clock time as a string. */
json_t *json_time(int64_t wall);
/* Adds a member and returns the object. If memory runs out, frees both and returns NULL. */
json_t *json_with(json_t *object, const char *key, json_t *value);
/* Returns `json` if `rc` is 0. Otherwise releases it and returns NULL. */
json_t *json_unless_failed(json_t *json, int rc);
/* Parses any JSON value. If an integer overflows jansson, all numbers come back as reals. */
json_t *json_parse(const char *text, size_t len, struct error *err);

/* Members of an object, which may be NULL. A missing or mistyped one gives "" or `fallback`. */
const char *json_get_text(const json_t *object, const char *key);
int64_t json_get_int(const json_t *object, const char *key, int64_t fallback);
double json_get_real(const json_t *object, const char *key, double fallback);
int64_t json_get_time(const json_t *object, const char *key, int64_t fallback);

/* Appends the value in compact form. NULL, as from a failed allocation, fails the buffer. */
void buf_json(struct buf *out, const json_t *value);
/* Appends a quoted string, for code where building a JSON tree would be too slow. */
void buf_json_string(struct buf *out, const char *text);

#endif
