/*
 * Findings that other tools report. These calls change the judge's memory, and take effect in the
 * next judgement. The judge's thread, except that any thread may check a name.
 */
#ifndef RIPSTOP_SOURCE_REPORT_REPORT_H
#define RIPSTOP_SOURCE_REPORT_REPORT_H

#include "judge/judge.h"

enum { MAX_REPORTS = 64, MAX_REPORT_NAME = 63 };

/* A name has letters, digits and "._-:/@". Any other fails with errno EINVAL. */
int report_check_name(const char *name, struct error *err);
/*
 * Raises or renews the finding `reported`. A `ttl` of 0 never ends. Fails with errno EINVAL for a
 * bad name, message or ttl, and with ENOSPC if MAX_REPORTS are open.
 */
int report_raise(struct judge_memory *memory, const char *name, enum severity severity,
		 const char *message, int64_t ttl, struct error *err);
/* Ends a report. It succeeds if none is open, and fails for a bad name. */
int report_end(struct judge_memory *memory, const char *name, struct error *err);

#endif
