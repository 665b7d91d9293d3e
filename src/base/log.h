/*
 * One line on standard error, after the program's name, with control characters replaced. For
 * programs and daemons; the folders below them return errors instead. Any thread.
 */
#ifndef RIPSTOP_BASE_LOG_H
#define RIPSTOP_BASE_LOG_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

void log_info(const char *format, ...) PRINTF_LIKE(1, 2);
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void log_error(const char *format, ...) PRINTF_LIKE(1, 2);

/*
 * For a daemon: from now on a line is dropped if the reader of standard error has fallen so far
 * behind that the write would block. The next line that is written says how many were dropped.
 */
void log_never_block(void);

/* Rate-limits a line that a client can trigger: true at most once a minute. `last` starts as 0. */
bool log_is_due(int64_t *last);

#endif
