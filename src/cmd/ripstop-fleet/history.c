#include "cmd/ripstop-fleet/history.h"

#include <malloc.h>
#include <sys/param.h>

#include "base/when.h"
#include "fleet/bulk.h"
#include "fleet/bulk_write.h"
#include "fleet/coverage.h"
#include "fleet/events.h"
#include "fleet/offenders.h"

#define OFFENDERS_WINDOW (30 * DAY)

int read_window(struct event_filter *filter, const char *since, const char *until,
		struct error *err)
{
	int64_t now = clock_wall();

	if (when_parse_window(since, until, now, &filter->since, &filter->until, err) < 0)
		return -1;
	if (filter->since > now)
		return error_set(err, "--since (%s) is in the future",
				 when_format(filter->since).text);
	return event_filter_check(filter, err);
}

int read_offenders_window(struct event_filter *window, const char *since, const char *until,
			  struct error *err)
{
	int64_t now;

	if (read_window(window, since, until, err) < 0)
		return -1;
	now = clock_wall();
	if (!since)
		window->since = (until ? MIN(window->until, now) : now) - OFFENDERS_WINDOW;
	return 0;
}

/* Prints `text`, or else the JSON, and frees both. */
static int finish(const struct options *options, json_t *result, struct buf *text)
{
	int status = coverage_all_answered(result) ? 0 : EXIT_UNKNOWN;

	if (options->json) {
		bulk_write(text, result);
		buf_putc(text, '\n');
	}
	json_decref(result);
	return cli_print(text, status);
}

/* Replaces the JSON in `out` by the text for people. */
static void rewrite_as_text(struct buf *out, const struct event_filter *filter)
{
	json_t *result = bulk_parse(buf_text(out), out->len, NULL);

	buf_reset(out);
	out->failed |= !result;
	events_text(result, out);
	if (filter->subject && !json_array_size(json_object_get(result, "events")))
		buf_puts(out,
			 "\n--subject takes a whole name: a port, a device, a PCI address, a UUID "
			 "or a serial number.\n");
	json_decref(result);
}

int cmd_events(struct options *options, int argc, char **argv)
{
	struct event_filter filter = {0};
	const char *since = NULL, *until = NULL;
	const struct flag flags[] = {
		{"since", "TIME", "only from then on: 2h, 2026-12-22 or 'tuesday 14:00', say",
		 .text = &since},
		{"until", "TIME", "only up to then", .text = &until},
		{"kind", "KIND", "only those of a kind, such as finding_raised",
		 .text = &filter.kind},
		{"code", "CODE", "only those of a finding's code, such as link_down",
		 .text = &filter.code},
		{"subject", "NAME", "only those about a port, device, PCI address or serial",
		 .text = &filter.subject},
		COMMON_FLAGS(options),
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop fleet events --nodes HOSTLIST [OPTION...]",
		.about =
			"Merges the nodes' journals, oldest first. --job keeps that job's events, and\n"
			"asks Slurm for its nodes if no others are chosen. The exit status is 3 if any\n"
			"did not answer.",
		.flags = flags,
	};
	struct buf out = {0};
	int answered;

	cli_parse(&cli, argc, argv);
	if (options->job && !options->job[0])
		return error_set(&options->err, "--job: expected a job's id");
	/* With fast bins, freeing many events takes far longer. */
	mallopt(M_MXFAST, 0);
	filter.job = options->job;
	options->job = NULL;
	if (!options_choose_nodes(options))
		options->job = filter.job;
	if (read_window(&filter, since, until, &options->err) < 0 || options_open(options) < 0 ||
	    (answered = events_run(&options->fleet, &filter, &out, &options->err)) < 0) {
		buf_free(&out);
		return -1;
	}
	if (!options->json)
		rewrite_as_text(&out, &filter);
	return cli_print(&out, answered ? 0 : EXIT_UNKNOWN);
}

int cmd_offenders(struct options *options, int argc, char **argv)
{
	struct event_filter window = {0};
	const char *since = NULL, *until = NULL;
	int64_t top = 20;
	const struct flag flags[] = {
		{"since", "TIME", "the start of the window (30 days before its end)",
		 .text = &since},
		{"until", "TIME", "its end (now)", .text = &until},
		{"top", "N", "rows of each table (20); the JSON has all", .number = &top},
		COMMON_FLAGS(options),
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop fleet offenders --nodes HOSTLIST [OPTION...]",
		.about =
			"Ranks parts by how often they made a node unfit, with the hours lost. The exit\n"
			"status is 3 if any node did not answer.",
		.flags = flags,
	};
	struct buf out = {0};
	json_t *result;

	cli_parse(&cli, argc, argv);
	if (top < 1)
		return error_set(&options->err, "--top: expected 1 or more");
	if (read_offenders_window(&window, since, until, &options->err) < 0 ||
	    options_open(options) < 0 ||
	    !(result = offenders_run(&options->fleet, window.since, window.until, NULL,
				     &options->err)))
		return -1;
	if (!options->json)
		offenders_text(result, (size_t)top, &out);
	return finish(options, result, &out);
}
