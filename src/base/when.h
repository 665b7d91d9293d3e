/*
 * Times in the past, as people and Slurm write them: 2026-12-22, "2026-12-22 14:00", yesterday,
 * "last tuesday 2pm", now-2hours, 2h. They are local unless they name a zone. Main thread, because
 * a zone's name is looked up through $TZ.
 */
#ifndef RIPSTOP_BASE_WHEN_H
#define RIPSTOP_BASE_WHEN_H

#include "base/clock.h"
#include "base/error.h"

/*
 * A day without a time is its start. A time without a day is the first such time after `after` or,
 * if that is 0, the last one up to `now`. Text that could mean two times is an error.
 */
int when_parse(const char *text, int64_t now, int64_t after, int64_t *wall, struct error *err);
/* Parses --since and --until, either of which may be NULL and then gives 0. */
int when_parse_window(const char *since, const char *until, int64_t now, int64_t *start,
		      int64_t *end, struct error *err);
/* In local time, for a message: 2026-12-22 14:00:00 CET. */
struct time_text when_format(int64_t wall);

#endif
