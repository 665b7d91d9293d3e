#include "cmd/ripstop/past.h"

#include <string.h>

#include "base/json_scan.h"
#include "base/spawn.h"
#include "base/text.h"
#include "client/client.h"
#include "cmd/ripstop/sibling.h"

/* Longer than the agent waits for a slow state disk, so that its own error is shown. */
#define REPLY_TIMEOUT (40 * SECOND)
#define READER_ERROR "ripstop-journal: error: "

enum { FILTERS = 7 };

/* Runs ripstop-journal. `words` has at most two for each filter, and four more. */
static int read_folder(const struct past *past, const char *const *words, struct buf *reply,
		       struct error *err)
{
	char path[PATH_MAX];
	const char *argv[2 * FILTERS + 6] = {path};
	struct spawn spawn = {argv, .timeout = REPLY_TIMEOUT, .output_limit = CLIENT_REPLY_LIMIT};
	int status;

	if (past->socket)
		return error_set(err, "give --socket or --state-dir, not both");
	sibling_path("journal", path);
	for (size_t i = 0; words[i]; i++)
		argv[i + 1] = words[i];
	status = spawn_run(&spawn, err);
	*reply = spawn.output;
	if (status == EXIT_UNKNOWN && text_starts(spawn.errors, READER_ERROR))
		return error_set(err, "%s", spawn.errors + strlen(READER_ERROR));
	return spawn_expect_zero(&spawn, status, err);
}

static int ask(const struct past *past, const char *path, struct buf *reply, struct error *err)
{
	struct client_call call = {.socket = past->socket, .path = path, .timeout = REPLY_TIMEOUT};

	if (client_ask(&call, reply, err) == 0)
		return 0;
	if (call.no_agent)
		TEXT_APPEND(err->text, "; --state-dir reads the journal without one");
	else if (call.status == 404)
		error_set(err, "the agent is too old to keep a history; upgrade it, or use "
			       "--state-dir");
	return -1;
}

/* Frees the reply. `rc` is the result of fetching it. */
static json_t *parse(int rc, struct buf *reply, struct error *err)
{
	json_t *json = rc == 0 ? json_parse(buf_text(reply), reply->len, err) : NULL;

	buf_free(reply);
	return json;
}

static int fetch_page(const struct past *past, const struct event_filter *filter, int64_t after,
		      struct buf *reply, struct error *err)
{
	struct time_text since = clock_format(filter->since), until = clock_format(filter->until);
	char id[24];
	const char *const filters[FILTERS][2] = {
		{"--after", id},
		{"--since", filter->since > 0 ? since.text : NULL},
		{"--until", filter->until ? until.text : NULL},
		{"--kind", filter->kind},
		{"--code", filter->code},
		{"--subject", filter->subject},
		{"--job", filter->job},
	};
	const char *words[2 * FILTERS + 4] = {0}, **word = words;
	struct buf path = {0};
	int rc;

	TEXT_FORMAT(id, "%lld", (long long)after);
	buf_puts(&path, "/v1/events");
	for (size_t i = 0; i < FILTERS; i++) {
		if (!filters[i][1])
			continue;
		client_query(&path, filters[i][0] + strlen("--"), filters[i][1]);
		*word++ = filters[i][0];
		*word++ = filters[i][1];
	}
	*word++ = "--";
	*word++ = past->state_dir;
	*word = "events";
	if (past->state_dir)
		rc = read_folder(past, words, reply, err);
	else
		rc = path.failed ? error_no_memory(err) : ask(past, path.data, reply, err);
	buf_free(&path);
	return rc;
}

static void advance(struct past_cursor *cursor, const json_t *page, const json_t *last)
{
	cursor->after = json_get_int(last, "id", cursor->after);
	cursor->more = json_is_true(json_object_get(page, "more")) && last;
	cursor->starts = json_get_time(page, "starts", 0);
}

/* Takes `page`, which may be NULL. An older agent has no "starts", and ignores some filters. */
static json_t *events_of(json_t *page, const struct event_filter *filter,
			 struct past_cursor *cursor, struct error *err)
{
	json_t *events = json_object_get(page, "events"), *passed, *event = NULL;
	bool filtered = json_object_get(page, "starts");
	int rc = 0;

	if (!page)
		return NULL;
	passed = json_array();
	for (size_t i = 0; i < json_array_size(events); i++) {
		event = json_array_get(events, i);
		if (filtered || event_filter_passes(filter, event))
			rc |= json_array_append(passed, event);
	}
	advance(cursor, page, event);
	json_decref(page);
	if (!(passed = json_unless_failed(passed, rc)))
		error_no_memory(err);
	return passed;
}

/* Parses all of a page but its events before `from`. Returns whether it is of this release. */
static bool parse_rest(const char *page, const char *first, const char *from,
		       struct past_cursor *cursor)
{
	struct buf rest = {0};
	json_t *parsed;
	bool known;

	buf_add(&rest, page, (size_t)(first - page));
	buf_puts(&rest, from);
	parsed = parse(rest.failed ? -1 : 0, &rest, NULL);
	if ((known = json_object_get(parsed, "starts")))
		advance(cursor, parsed, json_array_get(json_object_get(parsed, "events"), 0));
	json_decref(parsed);
	return known;
}

/*
 * Turns a page into its events, one on each line, in place: fresh memory for a copy would cost more
 * than the scan. Returns false, and leaves the page, if it is not in this release's compact form.
 */
static bool split_events(struct buf *page, struct past_cursor *cursor)
{
	static const char opening[] = ",\"events\":[";
	char *first = page->data ? strstr(page->data, opening) : NULL, *at, *end;

	if (!first)
		return false;
	at = first += strlen(opening);
	while ((end = (char *)json_scan(at)) && *end == ',') {
		*end = '\n';
		at = end + 1;
	}
	if (*(end ? end : first) != ']' || !parse_rest(page->data, first, at, cursor)) {
		for (; first < at; first++)
			*first = *first == '\n' ? ',' : *first;
		return false;
	}
	page->len = end ? (size_t)(end + 1 - first) : 0;
	if (end)
		*end = '\n';
	memmove(page->data, first, page->len);
	page->data[page->len] = '\0';
	return true;
}

int past_event_lines(struct past *past, const struct event_filter *filter,
		     struct past_cursor *cursor, struct buf *lines, struct error *err)
{
	struct buf reply = {0};
	int rc = fetch_page(past, filter, cursor->after, &reply, err);
	json_t *events;

	buf_free(lines);
	if (rc == 0 && split_events(&reply, cursor)) {
		*lines = reply;
		return 0;
	}
	if (!(events = events_of(parse(rc, &reply, err), filter, cursor, err)))
		return -1;
	for (size_t i = 0; i < json_array_size(events); i++) {
		buf_json(lines, json_array_get(events, i));
		buf_putc(lines, '\n');
	}
	json_decref(events);
	return lines->failed ? error_no_memory(err) : 0;
}

json_t *past_history(struct past *past, struct error *err)
{
	struct buf reply = {0};
	int rc = past->state_dir
			 ? read_folder(past, TEXTS("--", past->state_dir, "history"), &reply, err)
			 : ask(past, "/v1/history", &reply, err);

	return parse(rc, &reply, err);
}

json_t *past_state(struct past *past, const char *key, struct error *err)
{
	struct buf reply = {0};
	int rc = read_folder(past, TEXTS("--", past->state_dir, "state", key), &reply, err);

	return parse(rc, &reply, err);
}
