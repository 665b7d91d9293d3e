/*
 * Values as people type them. Letter case and the space before a unit never matter. A failure's
 * message says what was expected and what was seen; the caller adds where. Any thread.
 */
#ifndef RIPSTOP_BASE_UNITS_H
#define RIPSTOP_BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct unit {
	const char *names; /* its spellings, between '|'; an empty one allows a bare number */
	double factor;
};

struct unit_text {
	char text[32];
};

/* Parses a non-negative number and one of `units`, which ends with {0}. Returns -1 otherwise. */
int units_scaled(const char *text, const struct unit *units, double *value);

/* Decimal, or hexadecimal after 0x. */
int units_integer(const char *text, int64_t min, int64_t max, int64_t *value, struct error *err);
/* true, yes, on, and their opposites. */
int units_bool(const char *text, bool *value, struct error *err);
/* 250ms, 30s, 1h30m, 7d, up to ten years, in milliseconds. A bare number counts seconds. */
int units_duration(const char *text, int64_t *ms, struct error *err);
/* Whether a duration starts like 3M, which counts minutes here and months in systemd. */
bool units_may_mean_months(const char *text);
/* 512, 64K, 1.5GiB, in bytes, by powers of 1024. */
int units_size(const char *text, int64_t *bytes, struct error *err);
/* 20% or 20, from 0 to 100. */
int units_percent(const char *text, double *percent, struct error *err);

/* Exact, so that units_duration reads it back: 1h30m, 1s500ms. */
struct unit_text units_format_duration(int64_t ms);
/* Three digits and a decimal prefix: "1.25 G", "980 ". The caller appends the unit. */
struct unit_text units_format_si(double value);

#endif
