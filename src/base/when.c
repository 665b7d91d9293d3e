/*
 * A written day and time are first put into a "civil" time: the seconds since 1970 that a clock on
 * the wall would show, in which every day has 24 hours. Only then is the zone's offset taken off.
 * Where the clocks change, a civil time can have two offsets or none.
 */
#include "base/when.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "base/when_words.h"

enum { LONGEST_TEXT = 127, DAY_SECONDS = 86400 };

static struct tm local_tm(time_t seconds)
{
	struct tm tm = {0};

	localtime_r(&seconds, &tm);
	return tm;
}

static time_t civil_of(const struct when_words *words, int64_t wall)
{
	return wall / SECOND +
	       (words->has_offset ? words->offset : local_tm(wall / SECOND).tm_gmtoff);
}

static int start_of_date(const struct when_words *words, const struct tm *today, time_t *start,
			 struct error *err)
{
	struct tm tm = {
		.tm_year = words->year - 1900, .tm_mon = words->month - 1, .tm_mday = words->day};

	if (!words->year)
		tm.tm_year = today->tm_year -
			     (tm.tm_mon * 32 + tm.tm_mday > today->tm_mon * 32 + today->tm_mday);
	*start = timegm(&tm);
	if (tm.tm_mon != words->month - 1 || tm.tm_mday != words->day)
		return error_set(err, "has no such day");
	return 0;
}

static int start_of_day(const struct when_words *words, time_t now, time_t *start,
			struct error *err)
{
	int days = words->from_today;
	struct tm today = {0};

	gmtime_r(&now, &today);
	if (words->kind == WHEN_DATE)
		return start_of_date(words, &today, start, err);
	if (words->kind == WHEN_WEEKDAY && words->weekday == today.tm_wday)
		return error_set(err, "could be today or a week ago; write 'today', or put 'last' "
				      "before the day");
	if (words->kind == WHEN_WEEKDAY || words->kind == WHEN_LAST_WEEKDAY)
		days = -1 - (today.tm_wday - words->weekday + 6) % 7;
	*start = (now / DAY_SECONDS + days) * DAY_SECONDS;
	return 0;
}

/* Tries the offsets of the day before and the day after. An abbreviation chooses between them. */
static int from_local(time_t civil, const char *abbreviation, bool whole_day, time_t *seconds,
		      struct error *err)
{
	long before = local_tm(civil - DAY_SECONDS).tm_gmtoff;
	long after = local_tm(civil + DAY_SECONDS).tm_gmtoff;
	int found = 0;

	for (int i = before == after; i < 2; i++) {
		long offset = i ? after : before;
		struct tm tm = local_tm(civil - offset);

		if (tm.tm_gmtoff == offset &&
		    (!abbreviation[0] || strcasecmp(abbreviation, tm.tm_zone) == 0) && !found++)
			*seconds = civil - offset;
	}
	if (!found && abbreviation[0])
		return error_set(
			err,
			"names %s, which is not the local zone then, and may mean several; "
			"write an offset such as +01:00, or a name such as Europe/Berlin",
			abbreviation);
	if (!found)
		*seconds = civil - before; /* some zones skip midnight, and the day starts then */
	if (found == 1 || whole_day)
		return 0;
	if (!found)
		return error_set(err, "was skipped when the clocks went forward");
	return error_set(err, "came twice when the clocks went back; add %s or %s",
			 local_tm(civil - before).tm_zone, local_tm(civil - after).tm_zone);
}

static int resolve(const struct when_words *words, int64_t now, int64_t after, int64_t *wall,
		   struct error *err)
{
	bool follows = words->kind == WHEN_NO_DAY && after;
	time_t base = civil_of(words, follows ? after : now), civil = 0, seconds;

	if (start_of_day(words, base, &civil, err) < 0)
		return -1;
	civil += words->hour * 3600 + words->minute * 60 + words->second;
	if (follows && civil <= base)
		civil += DAY_SECONDS;
	else if (!follows && words->kind == WHEN_NO_DAY && civil > base)
		civil -= DAY_SECONDS;
	seconds = civil - words->offset;
	if (!words->has_offset &&
	    from_local(civil, words->zone, !words->has_time, &seconds, err) < 0)
		return -1;
	*wall = seconds * SECOND + words->ms;
	return 0;
}

/* The C library takes a zone that it does not know for UTC, so the file is looked for first. */
static int resolve_in_zone(struct when_words *words, int64_t now, int64_t after, int64_t *wall,
			   struct error *err)
{
	const char *folder = getenv("TZDIR"), *own = getenv("TZ");
	char path[512], saved[512];
	bool was_set = own;
	struct stat file;
	int rc;

	TEXT_FORMAT(path, ":%s/%s", folder ? folder : "/usr/share/zoneinfo", words->zone);
	if (stat(path + 1, &file) < 0 || !S_ISREG(file.st_mode))
		return error_set(err, "names the zone %s, which this machine does not know",
				 words->zone);
	TEXT_SET(saved, own);
	if (setenv("TZ", path, 1) < 0)
		return error_no_memory(err);
	tzset();
	words->zone[0] = '\0';
	rc = resolve(words, now, after, wall, err);
	if ((was_set ? setenv("TZ", saved, 1) : unsetenv("TZ")) < 0)
		rc = error_no_memory(err);
	tzset();
	return rc;
}

/* now, now-2hours, -2h, 2h and "2 hours ago". `text` is in lower case, and is changed. */
static bool is_relative(char *text, int64_t now, int64_t *wall)
{
	int64_t span = 0;
	int sign = -1;

	if (text_starts(text, "now")) {
		text = text_trim(text + strlen("now"));
		if (*text && *text != '+' && *text != '-')
			return false;
		sign = *text == '+' ? 1 : -1;
		if (*text && units_duration(text + 1, &span, NULL) < 0)
			return false;
	} else {
		if (text_ends(text, " ago"))
			text[strlen(text) - strlen(" ago")] = '\0';
		if (units_duration(text + (*text == '-'), &span, NULL) < 0)
			return false;
	}
	*wall = now + sign * span;
	return true;
}

static int parse(const char *text, int64_t now, int64_t after, int64_t *wall, struct error *err)
{
	char copy[LONGEST_TEXT + 1], *lower;
	struct when_words words;
	size_t digits, prefix;

	if (!TEXT_SET(copy, text))
		return error_set(err, "is longer than %d bytes", LONGEST_TEXT);
	text_lower(lower = text_trim(copy));
	digits = strspn(lower, DIGITS);
	if (!lower[digits] && (digits >= 10 || (digits == 8 && text_starts(lower, "20"))))
		return error_set(err, "could be a date or a number of seconds; write YYYY-MM-DD, "
				      "or @SECONDS for those since 1970");
	prefix = text_starts(lower, "uts") ? strlen("uts") : *lower == '@'; /* uts is Slurm's */
	if (prefix && units_integer(lower + prefix, 0, INT64_C(1) << 37, wall, NULL) == 0) {
		*wall *= SECOND;
		return 0;
	}
	if (is_relative(lower, now, wall))
		return 0;
	if (when_split(text, &words, err) < 0)
		return -1;
	tzset();
	return strchr(words.zone, '/') ? resolve_in_zone(&words, now, after, wall, err)
				       : resolve(&words, now, after, wall, err);
}

int when_parse(const char *text, int64_t now, int64_t after, int64_t *wall, struct error *err)
{
	struct error why;

	if (parse(text, now, after, wall, &why) == 0)
		return 0;
	return error_set(err, "'%.80s' %s", text, why.text);
}

int when_parse_window(const char *since, const char *until, int64_t now, int64_t *start,
		      int64_t *end, struct error *err)
{
	*start = *end = 0;
	if (since && when_parse(since, now, 0, start, err) < 0)
		return error_prefix(err, "--since");
	/* --since has always taken a number for seconds ago. Here it is more likely an hour. */
	if (until && until[0] && strlen(until) <= 4 && !until[strspn(until, DIGITS)])
		return error_set(err,
				 "--until: '%s' could be a time of day or a number of seconds; "
				 "write it like 15:00, 3pm or 90s",
				 until);
	if (until && when_parse(until, now, *start, end, err) < 0)
		return error_prefix(err, "--until");
	*start = since && *start < 1 ? 1 : *start;
	*end = until && *end < 1 ? 1 : *end;
	return 0;
}

struct time_text when_format(int64_t wall)
{
	struct time_text out = {""};
	struct tm tm;

	tzset();
	tm = local_tm(wall / SECOND);
	strftime(out.text, sizeof out.text, "%Y-%m-%d %H:%M:%S %Z", &tm);
	return out;
}
