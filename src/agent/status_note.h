/* The "notes" of GET /v1/status, which `ripstop status` prints. Any thread. */
#ifndef RIPSTOP_AGENT_STATUS_NOTE_H
#define RIPSTOP_AGENT_STATUS_NOTE_H

#include "base/json.h"

/* Adds a line. Like every module's _status function, it returns -1 without memory. */
int status_note(json_t *status, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
