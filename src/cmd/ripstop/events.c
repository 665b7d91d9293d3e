#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "client/client.h"
#include "cmd/ripstop/commands.h"
#include "model/event.h"

/* Longer than the agent waits for a slow state disk, so that its own error is shown. */
#define REPLY_TIMEOUT (40 * SECOND)

enum { FOLLOW_EVERY_US = 200000 };

struct listing {
	const char *socket, *kind, *job;
	int64_t after, since;
	bool as_json, follow;
	bool more;
};

static void print_word(struct buf *out, const json_t *event, const char *key)
{
	buf_putc(out, ' ');
	buf_clean(out, json_get_text(event, key));
}

static void print_event(struct buf *out, const json_t *event)
{
	const char *kind = json_get_text(event, "kind");
	bool cleared = text_equal(kind, EVENT_FINDING_CLEARED);

	buf_clean(out, json_get_text(event, "time"));
	buf_putc(out, ' ');
	print_word(out, event, "kind");
	buf_putc(out, ' ');
	if (cleared || text_equal(kind, EVENT_FINDING_RAISED)) {
		print_word(out, event, "severity");
		print_word(out, event, "code");
		print_word(out, event, "subject");
	}
	if (!cleared)
		print_word(out, event, "message");
	buf_putc(out, '\n');
}

static json_t *ask_page(const struct listing *listing, struct error *err)
{
	struct buf path = {0};
	json_t *page = NULL;

	buf_printf(&path, "/v1/events?after=%lld", (long long)listing->after);
	if (listing->since)
		client_query(&path, "since", clock_format(listing->since).text);
	if (listing->kind)
		client_query(&path, "kind", listing->kind);
	if (listing->job)
		client_query(&path, "job", listing->job);
	if (path.failed)
		error_no_memory(err);
	else
		page = client_ask_json(&(struct client_call){.socket = listing->socket,
							     .path = path.data,
							     .timeout = REPLY_TIMEOUT},
				       err);
	buf_free(&path);
	return page;
}

/* Appends the next page, and moves past it. */
static int list_page(struct listing *listing, struct buf *out, struct error *err)
{
	json_t *page = ask_page(listing, err);
	const json_t *events = json_object_get(page, "events");

	if (!page)
		return -1;
	for (size_t i = 0; i < json_array_size(events); i++) {
		const json_t *event = json_array_get(events, i);

		if (!listing->as_json) {
			print_event(out, event);
		} else if (listing->follow) {
			buf_json(out, event);
			buf_putc(out, '\n');
		} else {
			buf_puts(out, text_ends(buf_text(out), "[") ? "\n" : ",\n");
			buf_json(out, event);
		}
		listing->after = json_get_int(event, "id", listing->after);
	}
	listing->more = json_is_true(json_object_get(page, "more")) && json_array_size(events);
	json_decref(page);
	return 0;
}

static int list(struct listing *listing)
{
	struct buf out = {0};
	struct error err;

	buf_puts(&out, listing->as_json ? "{\"events\":[" : "");
	do {
		if (list_page(listing, &out, &err) < 0) {
			buf_free(&out);
			return cli_fail(&err);
		}
	} while (listing->more);
	buf_puts(&out, listing->as_json ? "]}\n" : "");
	return cli_print(&out, 0);
}

/* Event ids only grow, so following goes on at the right place after a restart of the agent. */
static int follow(struct listing *listing)
{
	bool reached = false, away = false;

	for (;;) {
		struct buf out = {0};
		struct error err;
		bool failed = list_page(listing, &out, &err) < 0;

		if (failed && !reached)
			return cli_fail(&err);
		if (failed && !away)
			log_warning("%s; waiting for it", err.text);
		reached = true;
		away = failed;
		if (cli_print(&out, 0) != 0)
			return EXIT_UNKNOWN;
		if (failed || !listing->more)
			usleep(FOLLOW_EVERY_US);
	}
}

static int read_start(struct listing *listing, const char *after, const char *since,
		      struct error *err)
{
	int64_t ago;

	if (after && units_integer(after, 0, INT64_MAX, &listing->after, err) < 0)
		return error_prefix(err, "--after");
	if (!since || clock_parse(since, &listing->since) == 0)
		return 0;
	if (units_duration(since, &ago, NULL) < 0)
		return error_set(err, "--since: expected 2h or 2026-01-01T00:00:00Z, saw '%.80s'",
				 since);
	listing->since = clock_wall() - ago;
	return 0;
}

int cmd_events(int argc, char **argv)
{
	struct listing listing = {0};
	const char *after = NULL, *since = NULL;
	const struct flag flags[] = {
		{"follow", NULL, "go on printing events as they happen", .on = &listing.follow},
		{"json", NULL, "print one JSON object; with --follow, one for each event",
		 .on = &listing.as_json},
		{"since", "TIME", "only the last 2h, say, or those from a date on", .text = &since},
		{"after", "ID", "only those after this one", .text = &after},
		{"kind", "KIND", "only those of a kind, such as finding_raised",
		 .text = &listing.kind},
		{"job", "JOB", "only those about a job", .text = &listing.job},
		CLIENT_SOCKET_FLAG(&listing.socket),
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop events [OPTION...]",
		.about = "Prints the agent's journal, oldest first.",
		.flags = flags,
	};
	struct error err;

	cli_parse(&cli, argc, argv);
	if (read_start(&listing, after, since, &err) < 0)
		return cli_fail(&err);
	return listing.follow ? follow(&listing) : list(&listing);
}
