#include "cmd/ripstop-fleet/commands.h"

#include <malloc.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "cmd/ripstop-fleet/history.h"
#include "explain/explain.h"
#include "fleet/check.h"
#include "fleet/diff.h"
#include "fleet/evidence.h"
#include "fleet/maintenance.h"
#include "fleet/status.h"
#include "render/html/html.h"

static void put_json(struct buf *out, const json_t *json)
{
	buf_json(out, json);
	buf_putc(out, '\n');
}

int deliver(struct options *options, struct buf *out, struct buf *page, int status)
{
	bool page_only = text_equal(options->html, "-");

	status = cli_print(page_only ? page : out, status);
	if (options->html && !page_only && html_save(options->html, page, &options->err) < 0)
		status = -1;
	buf_free(out);
	buf_free(page);
	return status;
}

static void put_check_page(const struct check *check, struct buf *page)
{
	struct buf json = {0}, plain = {0};

	check_json(check, &json);
	check_text(check, false, &plain);
	html_check(buf_text(&json), buf_text(&plain), page);
	page->failed |= json.failed || plain.failed;
	buf_free(&json);
	buf_free(&plain);
}

/* Empties `plain`. */
static void put_plain_page(struct buf *plain, struct buf *page)
{
	html_plain(buf_text(plain), page);
	page->failed |= plain->failed;
	buf_free(plain);
}

int cmd_check(struct options *options, int argc, char **argv)
{
	struct event_filter window = {0};
	const char *since = NULL, *until = NULL;
	const struct flag flags[] = {
		HTML_FLAG(options),
		{"since", "TIME", "the start of the page's timeline (30 days before its end)",
		 .text = &since},
		{"until", "TIME", "its end (now)", .text = &until},
		COMMON_FLAGS(options),
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop fleet check --nodes HOSTLIST [OPTION...]",
		.about =
			"Asks every node for its verdict, and folds like answers together. The exit\n"
			"status is the worst: 0 fit, 1 degraded, 2 unfit, 3 unknown.",
		.flags = flags,
	};
	struct buf out = {0}, page = {0};
	enum check_depth depth;
	struct check *check;
	int status;

	cli_parse(&cli, argc, argv);
	if ((since || until) && !options->html)
		return error_set(
			&options->err,
			"--since and --until choose the timeline of a page; add --html FILE, or use ripstop fleet events");
	depth = options->json ? CHECK_FINDINGS : CHECK_SUMMARIES;
	if (read_offenders_window(&window, since, until, &options->err) < 0 ||
	    options_open(options) < 0 ||
	    !(check = check_run(&options->fleet, options->html ? CHECK_RAILS : depth,
				&options->err)))
		return -1;
	if (options->json)
		check_json(check, &out);
	else
		check_text(check, cli_colour(), &out);
	if (options->html) {
		check_add_history(check, &options->fleet, window.since, window.until);
		put_check_page(check, &page);
	}
	status = (int)check_verdict(check);
	check_destroy(check);
	return deliver(options, &out, &page, status);
}

int cmd_status(struct options *options, int argc, char **argv)
{
	const struct flag flags[] = {HTML_FLAG(options), COMMON_FLAGS(options), {0}};
	const struct cli cli = {
		.usage = "ripstop fleet status --nodes HOSTLIST [OPTION...]",
		.about =
			"Lists who is out, why and since when, who is unfit and still takes jobs, and\n"
			"who would be out after a dry run. The exit status is 3 if any did not answer.",
		.flags = flags,
	};
	struct buf out = {0}, page = {0}, plain = {0};
	json_t *status;
	bool complete;

	cli_parse(&cli, argc, argv);
	if (options_open(options) < 0 || !(status = status_run(&options->fleet, &options->err)))
		return -1;
	if (options->json)
		put_json(&out, status);
	else
		status_text(status, &out);
	if (options->html) {
		status_text(status, &plain);
		put_plain_page(&plain, &page);
	}
	complete = status_all_answered(status);
	json_decref(status);
	return deliver(options, &out, &page, complete ? 0 : EXIT_UNKNOWN);
}

int cmd_diff(struct options *options, int argc, char **argv)
{
	bool links = false;
	const struct flag flags[] = {
		{"links", NULL, "compare ports' states and rates too", .on = &links},
		HTML_FLAG(options),
		COMMON_FLAGS(options),
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop fleet diff --nodes HOSTLIST [OPTION...]",
		.about =
			"Finds the odd ones out among nodes of the same hardware. It needs no spec.\n"
			"The exit status is 1 if any differs, and 3 if any did not answer.",
		.flags = flags,
	};
	struct buf out = {0}, page = {0}, plain = {0};
	json_t *diff;
	int status;

	cli_parse(&cli, argc, argv);
	if (options_open(options) < 0 || !(diff = diff_run(&options->fleet, links, &options->err)))
		return -1;
	if (options->json)
		put_json(&out, diff);
	else
		diff_text(diff, &out);
	status = (int)diff_verdict(diff);
	if (options->html) {
		diff_text(diff, &plain);
		put_plain_page(&plain, &page);
	}
	json_decref(diff);
	return deliver(options, &out, &page, status);
}

int print_outcomes(struct options *options, const struct outcomes *outcomes, json_t *more,
		   const char *footer, int status)
{
	struct buf out = {0}, page = {0}, plain = {0};
	json_t *json;

	if (options->html) {
		outcomes_text(outcomes, false, &plain);
		buf_puts(&plain, footer);
		put_plain_page(&plain, &page);
	}
	if (!options->json) {
		outcomes_text(outcomes, cli_colour(), &out);
		return deliver(options, &out, &page, status);
	}
	json = outcomes_to_json(outcomes);
	out.failed = more && json_object_update(json, more) < 0;
	put_json(&out, json);
	json_decref(json);
	return deliver(options, &out, &page, status);
}

int cmd_explain(struct options *options, int argc, char **argv)
{
	const struct flag flags[] = {HTML_FLAG(options), COMMON_FLAGS(options), {0}};
	const struct cli cli = {
		.usage = "ripstop fleet explain JOB [--nodes HOSTLIST] [OPTION...]",
		.about =
			"Merges the timelines of a job's nodes, and names the first cause. If no nodes\n"
			"are chosen, Slurm is asked for the job's.",
		.flags = flags,
		.min_args = 1,
		.max_args = 1,
	};
	struct buf out = {0}, page = {0};
	json_t *explanation;
	bool heard;

	cli_parse(&cli, argc, argv);
	/* With fast bins, freeing a large job's millions of values takes a fifth of the time. */
	mallopt(M_MXFAST, 0);
	/* A thread's heap otherwise grows a page at a time, with a system call for each. */
	mallopt(M_TOP_PAD, 8 << 20);
	if (!options_choose_nodes(options))
		options->job = argv[1];
	if (options_open(options) < 0 ||
	    !(explanation = evidence_explain(&options->fleet, argv[1], &options->err)))
		return -1;
	if (options->json)
		put_json(&out, explanation);
	else
		explain_text(explanation, &out);
	if (options->html)
		html_explain(explanation, &page);
	heard = json_array_size(json_object_get(explanation, "nodes")) > 0;
	json_decref(explanation);
	return deliver(options, &out, &page, heard ? 0 : EXIT_UNKNOWN);
}

int cmd_maintenance(struct options *options, int argc, char **argv)
{
	struct maintenance_order order = {.tell = log_info};
	const struct flag flags[] = {
		{"for", "TIME", "start it, to end by itself after this long",
		 .text = &order.duration},
		{"reason", "TEXT", "why", .text = &order.reason},
		{"drain", NULL, "also take them out, and wait until they are empty",
		 .on = &order.drain},
		{"no-wait", NULL, "with --drain, do not wait", .on = &order.no_wait},
		{"end", NULL, "end it", .on = &order.end},
		COMMON_FLAGS(options),
		{0},
	};
	const struct cli cli = {
		.usage =
			"ripstop fleet maintenance [--for TIME [--drain] | --end] --nodes HOSTLIST",
		.about =
			"Starts or ends maintenance on many nodes. Alone, it shows which are in it.",
		.flags = flags,
	};
	struct outcomes outcomes = {0};
	int64_t duration;
	int status;

	cli_parse(&cli, argc, argv);
	if ((order.end && order.duration) || (order.reason && !order.duration))
		return error_set(&options->err, "give --for TIME with its --reason, or else --end");
	if (order.drain && !order.duration)
		return error_set(&options->err, "--drain needs --for TIME");
	if (order.no_wait && !order.drain)
		return error_set(&options->err, "--no-wait needs --drain");
	if (order.duration && units_duration(order.duration, &duration, &options->err) < 0)
		return error_prefix(&options->err, "--for");
	if (options_open(options) < 0)
		return -1;
	if ((status = maintenance_run(&options->fleet, &order, &outcomes, &options->err)) >= 0)
		status = print_outcomes(options, &outcomes, NULL, "", status ? EXIT_UNKNOWN : 0);
	outcomes_free(&outcomes);
	return status;
}
