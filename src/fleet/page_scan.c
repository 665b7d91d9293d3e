#include "fleet/page_scan.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/json_scan.h"
#include "base/text.h"

#define EVENTS_KEY "\"events\""
#define IS_KEY(key, len, name) ((len) == sizeof(name) - 1 && memcmp(key, name, len) == 0)
/* A zero stands for any digit. */
#define TIME_FORM "\"0000-00-00T00:00:00.000Z\""

enum { DATE_LEN = 10 };

/* Neighbours in a journal are mostly of one day, and the calendar is slow. */
struct day {
	char date[DATE_LEN];
	int64_t start;
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* Returns -1 unless all are digits. json_scan allows too few to overflow. */
static int64_t number_of(const char *digits, size_t len)
{
	int64_t number = 0;

	for (size_t i = 0; i < len; i++) {
		if (!is_digit(digits[i]))
			return -1;
		number = number * 10 + (digits[i] - '0');
	}
	return number;
}

/* Returns -1 for a value of any other form. */
static int64_t time_of(const char *value, size_t len, struct day *day)
{
	const char *date = value + 1;
	int64_t hour, minute, second;
	char midnight[32];

	if (len != strlen(TIME_FORM))
		return -1;
	for (size_t i = 0; i < len; i++)
		if (TIME_FORM[i] == '0' ? !is_digit(value[i]) : value[i] != TIME_FORM[i])
			return -1;
	if (memcmp(day->date, date, DATE_LEN) != 0) {
		TEXT_FORMAT(midnight, "%.*sT00:00:00Z", DATE_LEN, date);
		if (clock_parse(midnight, &day->start) < 0)
			return -1;
		memcpy(day->date, date, DATE_LEN);
	}
	hour = number_of(date + 11, 2);
	minute = number_of(date + 14, 2);
	second = number_of(date + 17, 2);
	if (hour > 23 || minute > 59 || second > 59)
		return -1;
	return day->start + hour * HOUR + minute * MINUTE + second * SECOND +
	       number_of(date + 20, 3);
}

/* Returns the value of the member at `key`, or NULL. */
static const char *past_key(const char *key)
{
	const char *colon = *key == '"' ? json_scan(key) : NULL;

	return colon && *colon == ':' ? colon + 1 : NULL;
}

/* These three return what follows the value at `at`, or NULL. */
static const char *scan_event(const char *at, struct event_text *event, struct day *day)
{
	bool has_kind = false, odd = false;

	*event = (struct event_text){at};
	if (*at != '{')
		return NULL;
	do {
		const char *key = at + 1, *value = past_key(key);
		size_t len;

		if (!value || !(at = json_scan(value)))
			return NULL;
		len = (size_t)(value - key) - 1;
		if (IS_KEY(key, len, "\"id\""))
			event->id = number_of(value, (size_t)(at - value));
		else if (IS_KEY(key, len, "\"time\""))
			event->time = time_of(value, (size_t)(at - value), day);
		else if (IS_KEY(key, len, "\"kind\""))
			has_kind = value[0] == '"' && value[1] != '"';
		else
			odd |= IS_KEY(key, len, "\"node\"") || memchr(key, '\\', len);
	} while (*at == ',');
	event->len = (size_t)(at + 1 - event->text);
	event->plain = has_kind && !odd && event->id > 0 && event->time > 0;
	return *at == '}' ? at + 1 : NULL;
}

static const char *scan_events(const char *at, struct page_scan *page)
{
	struct day day = {0};

	if (*at != '[' || page->count)
		return NULL;
	if (at[1] == ']')
		return at + 2;
	do {
		struct event_text *event = ARRAY_PUSH(page->events, page->count);

		at = event ? scan_event(at + 1, event, &day) : NULL;
	} while (at && *at == ',');
	return at && *at == ']' ? at + 1 : NULL;
}

/* Copies all but the events to `rest`. */
static const char *scan_page(const char *at, struct page_scan *page, struct buf *rest)
{
	if (*at != '{')
		return NULL;
	do {
		const char *start = at, *key = at + 1, *value = past_key(key);
		bool events = text_starts(key, EVENTS_KEY);

		if (!value || memchr(key, '\\', (size_t)(value - key)) ||
		    !(at = events ? scan_events(value, page) : json_scan(value)))
			return NULL;
		buf_add(rest, start, (size_t)((events ? value : at) - start));
		buf_puts(rest, events ? "[]" : "");
	} while (*at == ',');
	buf_putc(rest, '}');
	return *at == '}' ? at + 1 : NULL;
}

bool page_scan(const char *text, size_t len, struct page_scan *page)
{
	struct buf rest = {0};
	const char *end;

	*page = (struct page_scan){0};
	end = scan_page(text, page, &rest);
	if (end && end + (*end == '\n') == text + len && !rest.failed)
		page->rest = json_parse(rest.data, rest.len, NULL);
	buf_free(&rest);
	return page->rest;
}

void page_scan_free(struct page_scan *page)
{
	free(page->events);
	json_decref(page->rest);
	*page = (struct page_scan){0};
}
