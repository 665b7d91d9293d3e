/*
 * Finds the end of a JSON value without building it, for text that is only passed on. It takes only
 * what is quick to check, and what jansson also takes: no exponent, no \u escape of a NUL or a
 * surrogate, no number of over 18 digits, and 32 levels. Give jansson what it refuses. Any thread.
 */
#ifndef RIPSTOP_BASE_JSON_SCAN_H
#define RIPSTOP_BASE_JSON_SCAN_H

#include "base/json.h"

/* Returns what follows the compact value at `text`, or NULL if it refuses it. */
const char *json_scan(const char *text);
/*
 * Parses the object at `text` as far as it must to give the members in `keys`, which ends with
 * NULL. The result may have others. NULL for what is not JSON, or without memory.
 */
json_t *json_scan_members(const char *text, const char *const *keys);

#endif
