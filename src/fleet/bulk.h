/* Parses a large JSON text in which most values repeat, as in a job's evidence. Any thread. */
#ifndef RIPSTOP_FLEET_BULK_H
#define RIPSTOP_FLEET_BULK_H

#include "base/json.h"

/*
 * Gives what json_parse gives, several times faster and in less memory. Equal values may be shared
 * within the result, so only its objects may be changed. A NUL must follow the text.
 */
json_t *bulk_parse(const char *text, size_t len, struct error *err);

#endif
