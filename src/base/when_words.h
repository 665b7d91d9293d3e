/* Splits a written time into its day, time of day and zone. For when.c. Pure. Any thread. */
#ifndef RIPSTOP_BASE_WHEN_WORDS_H
#define RIPSTOP_BASE_WHEN_WORDS_H

#include <stdbool.h>

#include "base/error.h"

enum when_day { WHEN_NO_DAY, WHEN_DATE, WHEN_FROM_TODAY, WHEN_WEEKDAY, WHEN_LAST_WEEKDAY };

struct when_words {
	enum when_day kind;
	int year, month, day; /* as written; the year may be 0 */
	int from_today;	      /* -1 for yesterday */
	int weekday;	      /* as in struct tm */

	bool has_time;
	int hour, minute, second, ms;

	bool has_offset;
	int offset;    /* seconds east of UTC */
	char zone[64]; /* CET or Europe/Berlin, as written; or "" */
};

int when_split(const char *text, struct when_words *words, struct error *err);

#endif
