/*
 * Parses the plain JSON that agents write, several times faster than jansson, which takes its input
 * a byte at a time. Any thread.
 */
#ifndef RIPSTOP_FLEET_PLAIN_JSON_H
#define RIPSTOP_FLEET_PLAIN_JSON_H

#include "base/json.h"

/*
 * Gives what json_parse gives. Text with white space, escapes, reals or anything outside ASCII is
 * handed to json_parse. A NUL must come at or after `text[len]`.
 */
json_t *plain_json_parse(const char *text, size_t len);

#endif
