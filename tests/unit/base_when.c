/* The expected times are written in UTC. The local zone is Berlin's. */
#include <stdlib.h>

#include "base/array.h"
#include "base/when.h"
#include "unit.h"

#define NOW "2026-12-31T08:30:00Z" /* a Thursday, 09:30 in Berlin */

static int64_t utc(const char *text)
{
	int64_t wall;

	assert_int_equal(clock_parse(text, &wall), 0);
	return wall;
}

static void assert_means(const char *text, int64_t after, const char *expected)
{
	struct error err;
	int64_t wall;

	if (when_parse(text, utc(NOW), after, &wall, &err) < 0)
		fail_msg("%s", err.text);
	if (wall != utc(expected))
		fail_msg("'%s' gave %s, not %s", text, clock_format(wall).text, expected);
}

static void spellings_of_one_time(void **state)
{
	static const char *const texts[] = {
		"2026-12-22 14:00",
		"2026-12-22T14:00:00",
		" 2026/12/22, 14:00 ",
		"2026-12-22t13:00z",
		"2026-12-22 14:00 CET",
		"2026-12-22T13:00:00.000Z",
		"2026-12-22 08:00 -0500",
		"2026-12-22 18:30+05:30",
		"2026-12-22 21:00 UTC+8",
		"2026-12-22 22:00 Asia/Tokyo",
		"12/22-14:00",
		"12/22/26-14:00:00",
		"22.12.2026 14:00",
		"Dec 22 14:00:00",
		"22 December 2026 at 2 PM",
		"Tue Dec 22 14:00:00 CET 2026",
		"@1797944400",
		"uts1797944400",
		"22 Dec 14:00",
		"Tue, 22 Dec 2026 14:00:00 +0100",
		"now-8d19h30m",
	};

	for (size_t i = 0; i < COUNT(texts); i++)
		assert_means(texts[i], 0, "2026-12-22T13:00:00Z");
}

static void times_near_now(void **state)
{
	static const char *const cases[][2] = {
		{"now", NOW},
		{"2h", "2026-12-31T06:30:00Z"},
		{"90", "2026-12-31T08:28:30Z"},
		{"now-2hours", "2026-12-31T06:30:00Z"},
		{"NOW + 1day", "2027-01-01T08:30:00Z"},
		{"2 hours ago", "2026-12-31T06:30:00Z"},
		{"today", "2026-12-30T23:00:00Z"},
		{"Yesterday noon", "2026-12-30T11:00:00Z"},
		{"Ystday 20:13", "2026-12-30T19:13:00Z"},
		{"yesterday 12am", "2026-12-29T23:00:00Z"},
		{"tuesday", "2026-12-28T23:00:00Z"},
		{"last tuesday 14:00", "2026-12-29T13:00:00Z"},
		{"2pm last tuesday", "2026-12-29T13:00:00Z"},
		{"noon yesterday", "2026-12-30T11:00:00Z"},
		{"last thu", "2026-12-23T23:00:00Z"},
		{"fri", "2026-12-24T23:00:00Z"},
		{"9:00", "2026-12-31T08:00:00Z"},
		{"23:00", "2026-12-30T22:00:00Z"},
		{"2026-07-01", "2026-06-30T22:00:00Z"},
		{"2026-10-25 02:30 CEST", "2026-10-25T00:30:00Z"},
		{"2026-10-25 02:30 CET", "2026-10-25T01:30:00Z"},
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_means(cases[i][0], 0, cases[i][1]);
	assert_means("15:00", utc("2026-12-22T13:00:00Z"), "2026-12-22T14:00:00Z");
	assert_means("2am", utc("2026-12-22T22:00:00Z"), "2026-12-23T01:00:00Z");
}

static void what_is_unclear_is_refused(void **state)
{
	static const char *const cases[][2] = {
		{"thursday", "today or a week ago"},
		{"03/04", "month 3 or month 4"},
		{"20261222", "a date or a number"},
		{"1797944400", "@SECONDS"},
		{"2026-10-25 02:30", "add CEST or CET"},
		{"2026-03-29 02:30", "skipped"},
		{"2026-12-22 14:00 IST", "may mean several"},
		{"14:00 Mars/Olympus", "does not know"},
		{"2026-02-30", "no such day"},
		{"2026-13-01", "no such day"},
		{"24:00", "no such time"},
		{"tuesday 2", "is not a time"},
		{"13pm", "is not a time"},
		{"last", "is not a time"},
		{"", "is not a time"},
	};
	struct error err;

	for (size_t i = 0; i < COUNT(cases); i++) {
		if (when_parse(cases[i][0], utc(NOW), 0, &(int64_t){0}, &err) == 0)
			fail_msg("'%s' was accepted", cases[i][0]);
		assert_contains(err.text, cases[i][1]);
	}
	assert_int_equal(
		when_parse_window("tuesday 2pm", "3", utc(NOW), &(int64_t){0}, &(int64_t){0}, &err),
		-1);
	assert_contains(err.text, "--until: '3' could be a time of day");
}

static void what_is_printed_reads_back(void **state)
{
	uint64_t seed = 21;

	for (int i = 0; i < 5000; i++) {
		int64_t wall = utc(NOW) - (int64_t)(next_random(&seed) % 35040) * 15 * MINUTE;

		assert_means(when_format(wall).text, 0, clock_format(wall).text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spellings_of_one_time),
		cmocka_unit_test(times_near_now),
		cmocka_unit_test(what_is_unclear_is_refused),
		cmocka_unit_test(what_is_printed_reads_back),
	};

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
