/* Times and durations are int64_t milliseconds everywhere. Any thread. */
#ifndef RIPSTOP_BASE_CLOCK_H
#define RIPSTOP_BASE_CLOCK_H

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define SECOND INT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Intervals are measured on `mono`; `wall` is for display, and can jump either way. */
struct instant {
	int64_t mono;
	int64_t wall;
};

struct time_text {
	char text[32];
};

int64_t clock_mono(void);
int64_t clock_wall(void);
struct instant clock_now(void);
/*
 * The time until a deadline on the monotonic clock; never negative, which poll takes as for ever.
 */
int64_t clock_left(int64_t deadline);
/* Any clock in microseconds, for work that takes less than a millisecond. */
int64_t clock_us(clockid_t id);
/* A duration, as libevent and sockets take it. */
struct timeval clock_timeval(int64_t ms);

/* 2026-01-01T00:00:00.000Z */
struct time_text clock_format(int64_t wall);
/* Parses RFC 3339, with any fraction and offset. Returns -1 for other text. */
int clock_parse(const char *text, int64_t *wall);

#endif
