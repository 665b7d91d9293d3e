/* Writes a large JSON value, such as the events of a fleet. Any thread. */
#ifndef RIPSTOP_FLEET_BULK_WRITE_H
#define RIPSTOP_FLEET_BULK_WRITE_H

#include "base/json.h"

/* As buf_json, but faster. The value must have no cycle, and no NUL in a string. */
void bulk_write(struct buf *out, json_t *value);

#endif
