/* Each take_ function moves `*at` past what it recognises, or else leaves it and returns false. */
#include "base/when_words.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static const char *const weekdays[] = {"sunday",   "monday", "tuesday",	 "wednesday",
				       "thursday", "friday", "saturday", NULL};
static const char *const months[] = {"january",	 "february", "march",  "april",	    "may",
				     "june",	 "july",     "august", "september", "october",
				     "november", "december", NULL};

static void skip_gap(const char **at)
{
	*at += strspn(*at, " \t,");
}

static bool take_char(const char **at, const char *any_of)
{
	bool found = **at && strchr(any_of, **at);

	*at += found;
	return found;
}

static bool take_number(const char **at, size_t least_digits, size_t most_digits, int *number)
{
	size_t len = strspn(*at, DIGITS);

	if (len < least_digits || len > most_digits)
		return false;
	for (*number = 0; len--; ++*at)
		*number = *number * 10 + (**at - '0');
	return true;
}

/* The index of the next word among `names`, or -1. Three letters of a name are enough. */
static int take_name(const char **at, const char *const *names)
{
	const char *word = *at + strspn(*at, " \t,");
	size_t len = strspn(word, LETTERS);

	for (int i = 0; len && names[i]; i++) {
		if (strncasecmp(word, names[i], len) == 0 && (len >= 3 || !names[i][len])) {
			*at = word + len;
			return i;
		}
	}
	return -1;
}

static bool take_iso_date(const char **at, struct when_words *words)
{
	const char *p = *at;
	int year, month, day;

	if (!take_number(&p, 4, 4, &year) || !take_char(&p, "-/.") ||
	    !take_number(&p, 1, 2, &month) || !take_char(&p, "-/.") || !take_number(&p, 1, 2, &day))
		return false;
	*words = (struct when_words){WHEN_DATE, year, month, day};
	*at = p;
	return true;
}

/* Slurm's 12/22 and 12/22/26, or 22.12.2026. `month` gets the first number, whichever it is. */
static bool take_short_date(const char **at, struct when_words *words)
{
	const char *p = *at;
	int year = 0, first, second;

	if (!take_number(&p, 1, 2, &first) || !take_char(&p, "/.") ||
	    !take_number(&p, 1, 2, &second))
		return false;
	if (take_char(&p, "/.") && take_number(&p, 2, 4, &year) && year < 100)
		year += 2000;
	*words = (struct when_words){WHEN_DATE, year, first, second};
	*at = p;
	return true;
}

/* Dec 22, or 22 December 2026. */
static bool take_named_date(const char **at, struct when_words *words)
{
	const char *p = *at;
	int year = 0, day, month;
	bool day_first = take_number(&p, 1, 2, &day);

	if ((month = take_name(&p, months)) < 0)
		return false;
	skip_gap(&p);
	if (!day_first && !take_number(&p, 1, 2, &day))
		return false;
	skip_gap(&p);
	take_number(&p, 4, 4, &year);
	*words = (struct when_words){WHEN_DATE, year, month + 1, day};
	*at = p;
	return true;
}

static void take_day_name(const char **at, struct when_words *words)
{
	const char *p = *at;
	int near = take_name(&p, TEXTS("yesterday", "today", "tomorrow"));
	bool last;

	if (near < 0)
		near = take_name(&p,
				 TEXTS("ystday")); /* Slurm's, with SLURM_TIME_FORMAT=relative */
	last = near < 0 && take_name(&p, TEXTS("last")) == 0;
	if (near >= 0)
		*words = (struct when_words){WHEN_FROM_TODAY, .from_today = near - 1};
	else if ((words->weekday = take_name(&p, weekdays)) >= 0)
		words->kind = last ? WHEN_LAST_WEEKDAY : WHEN_WEEKDAY;
	else
		return;
	*at = p;
}

static int take_day(const char **at, struct when_words *words, struct error *err)
{
	int first, second;

	take_day_name(at, words);
	skip_gap(at);
	/* A date may follow its weekday, as in the output of date(1). */
	if (words->kind != WHEN_NO_DAY && words->kind != WHEN_WEEKDAY)
		return 0;
	if (take_iso_date(at, words) || take_named_date(at, words) || !take_short_date(at, words))
		return 0;
	first = words->month;
	second = words->day;
	if (first <= 12 && second <= 12 && first != second)
		return error_set(err, "could be month %d or month %d; write it as YYYY-MM-DD",
				 first, second);
	if (first > 12) {
		words->month = second;
		words->day = first;
	}
	return 0;
}

static void take_fraction(const char **at, int *ms)
{
	if (!take_char(at, "."))
		return;
	for (int weight = 100; isdigit((unsigned char)**at); weight /= 10)
		*ms += (*(*at)++ - '0') * weight;
}

static bool take_time(const char **at, struct when_words *words)
{
	static const int hours[] = {0, 11, 12, 15, 16}; /* the names are those of sacct(1) */
	const char *p = *at;
	int named = take_name(at, TEXTS("midnight", "elevenses", "noon", "fika", "teatime")), half;
	struct when_words read = *words;
	bool has_minute;

	if (named >= 0) {
		words->hour = hours[named];
		return true;
	}
	if (!take_number(&p, 1, 2, &read.hour))
		return false;
	if ((has_minute = take_char(&p, ":")) && !take_number(&p, 2, 2, &read.minute))
		return false;
	if (take_char(&p, ":")) {
		if (!take_number(&p, 2, 2, &read.second))
			return false;
		take_fraction(&p, &read.ms);
	}
	half = take_name(&p, TEXTS("am", "pm"));
	if (half < 0 ? !has_minute : read.hour < 1 || read.hour > 12)
		return false;
	if (half >= 0)
		read.hour = read.hour % 12 + 12 * half;
	*words = read;
	*at = p;
	return true;
}

static bool take_offset(const char **at, int *offset)
{
	const char *p = *at;
	int sign = *p == '-' ? -1 : 1, hours, minutes = 0;

	if (!take_char(&p, "+-"))
		return false;
	if (take_number(&p, 4, 4, &hours)) {
		minutes = hours % 100;
		hours /= 100;
	} else if (!take_number(&p, 1, 2, &hours) ||
		   (take_char(&p, ":") && !take_number(&p, 2, 2, &minutes))) {
		return false;
	}
	if (hours > 14 || minutes > 59)
		return false;
	*offset = sign * (hours * 60 + minutes) * 60;
	*at = p;
	return true;
}

static void take_zone(const char **at, struct when_words *words)
{
	size_t len;

	skip_gap(at);
	words->has_offset = take_name(at, TEXTS("z", "utc", "gmt")) >= 0;
	words->has_offset |= take_offset(at, &words->offset);
	len = isupper((unsigned char)**at) ? strspn(*at, LETTERS DIGITS "/_+-") : 0;
	if (!words->has_offset && TEXT_FORMAT(words->zone, "%.*s", (int)len, *at))
		*at += len;
}

int when_split(const char *text, struct when_words *words, struct error *err)
{
	const char *at = text, *time;

	*words = (struct when_words){0};
	skip_gap(&at);
	if (take_day(&at, words, err) < 0)
		return -1;
	time = at;
	if (words->kind != WHEN_DATE || !take_char(&time, "Tt-_"))
		take_name(&time, TEXTS("at"));
	skip_gap(&time);
	if ((words->has_time = take_time(&time, words)))
		at = time;
	if (words->kind == WHEN_NO_DAY) { /* 2pm yesterday */
		struct when_words day = {0};

		take_day_name(&at, &day);
		words->kind = day.kind;
		words->from_today = day.from_today;
		words->weekday = day.weekday;
	}
	take_zone(&at, words);
	skip_gap(&at);
	if (words->kind == WHEN_DATE && !words->year)
		take_number(&at, 4, 4, &words->year); /* date(1) puts it last */
	skip_gap(&at);
	if (*at || (words->kind == WHEN_NO_DAY && !words->has_time))
		return error_set(err, "is not a time; write 2h, 2026-12-22, '2026-12-22 14:00', "
				      "yesterday or 'last tuesday 14:00'");
	if (words->hour > 23 || words->minute > 59 || words->second > 59)
		return error_set(err, "has no such time of day; the last is 23:59:59");
	return 0;
}
