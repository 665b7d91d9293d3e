#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/json_scan.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "base/when.h"
#include "client/client.h"
#include "cmd/ripstop/commands.h"
#include "cmd/ripstop/past.h"
#include "model/history.h"

enum { FOLLOW_EVERY_US = 200000 };

struct listing {
	struct past past;
	struct event_filter filter;
	struct past_cursor cursor;
	bool as_json, follow;
};

static void print_text(struct buf *out, const char *line)
{
	json_t *event = json_scan_members(line, TEXTS("time", DESCRIBED_MEMBERS));

	out->failed |= !event;
	buf_clean(out, json_get_text(event, "time"));
	buf_puts(out, "  ");
	event_describe(out, event);
	buf_putc(out, '\n');
	json_decref(event);
}

static void print_event(const struct listing *listing, struct buf *out, const char *line)
{
	if (!listing->as_json) {
		print_text(out, line);
	} else if (listing->follow) {
		buf_printf(out, "%s\n", line);
	} else {
		buf_puts(out, out->len && out->data[out->len - 1] == '[' ? "\n" : ",\n");
		buf_puts(out, line);
	}
}

/* Appends the next page, and moves past it. */
static int list_page(struct listing *listing, struct buf *out, struct error *err)
{
	struct buf lines = {0};
	int rc = past_event_lines(&listing->past, &listing->filter, &listing->cursor, &lines, err);

	for (char *rest = lines.data; rc == 0 && rest && *rest;)
		print_event(listing, out, strsep(&rest, "\n"));
	buf_free(&lines);
	return rc;
}

static void warn_of_late_start(const struct listing *listing)
{
	int64_t asked = listing->filter.since ? listing->filter.since : listing->filter.until;

	if (asked && listing->cursor.starts > asked)
		log_warning("the journal starts at %s, so it says nothing of %s",
			    when_format(listing->cursor.starts).text, when_format(asked).text);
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
	} while (listing->cursor.more);
	warn_of_late_start(listing);
	buf_puts(&out, listing->as_json ? "]}\n" : "");
	return cli_print(&out, 0);
}

/* Event ids only grow, so following goes on at the right place after a restart of the agent. */
static int follow(struct listing *listing)
{
	bool reached = false, away = false;

	for (;;) {
		bool last = listing->filter.until && clock_wall() > listing->filter.until;
		struct buf out = {0};
		struct error err;
		bool failed = list_page(listing, &out, &err) < 0;

		if (failed && !reached)
			return cli_fail(&err);
		if (failed && !away)
			log_warning("%s; waiting for it", err.text);
		if (!reached)
			warn_of_late_start(listing);
		reached = true;
		away = failed;
		if (cli_print(&out, 0) != 0)
			return EXIT_UNKNOWN;
		if (last && !failed && !listing->cursor.more)
			return 0;
		if (failed || !listing->cursor.more)
			usleep(FOLLOW_EVERY_US);
	}
}

static int read_window(struct event_filter *filter, const char *since, const char *until,
		       struct error *err)
{
	if (when_parse_window(since, until, clock_wall(), &filter->since, &filter->until, err) < 0)
		return -1;
	return event_filter_check(filter, err);
}

int cmd_events(int argc, char **argv)
{
	struct listing listing = {0};
	struct event_filter *filter = &listing.filter;
	const char *after = NULL, *since = NULL, *until = NULL;
	const struct flag flags[] = {
		{"follow", NULL, "go on printing events as they happen", .on = &listing.follow},
		{"json", NULL, "print one JSON object; with --follow, one for each event",
		 .on = &listing.as_json},
		{"since", "TIME", "only from then on: 2h, 2026-12-22 or 'tuesday 14:00', say",
		 .text = &since},
		{"until", "TIME", "only up to then", .text = &until},
		{"after", "ID", "only those after this one", .text = &after},
		{"kind", "KIND", "only those of a kind, such as finding_raised",
		 .text = &filter->kind},
		{"code", "CODE", "only those of a finding's code, such as link_down",
		 .text = &filter->code},
		{"subject", "NAME", "only those about a port, device, PCI address or serial",
		 .text = &filter->subject},
		{"job", "JOB", "only those about a job", .text = &filter->job},
		CLIENT_SOCKET_FLAG(&listing.past.socket),
		PAST_STATE_DIR_FLAG(&listing.past),
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop events [OPTION...]",
		.about = "Prints the agent's journal, oldest first.",
		.flags = flags,
	};
	struct error err;

	cli_parse(&cli, argc, argv);
	if (after && units_integer(after, 0, INT64_MAX, &listing.cursor.after, &err) < 0) {
		error_prefix(&err, "--after");
		return cli_fail(&err);
	}
	if (read_window(filter, since, until, &err) < 0)
		return cli_fail(&err);
	return listing.follow ? follow(&listing) : list(&listing);
}
