/* A segment's untrusted values, as JSON. Any thread. */
#ifndef RIPSTOP_TRACE_FIELDS_H
#define RIPSTOP_TRACE_FIELDS_H

#include "base/json.h"

/* For a char array, which need not hold a NUL. */
#define FIELD_TEXT(array) field_text((array), sizeof(array))

/* `size` is at most 128. The text is cleaned as by text_clean. */
json_t *field_text(const char *bytes, size_t size);
/* JSON's null unless the wall-clock time, in milliseconds, is above 0. */
json_t *field_time(int64_t wall);
/* Adds `"key": true` if `on`. Like json_with, it gives NULL without memory. */
json_t *field_with_flag(json_t *object, const char *key, bool on);

#endif
