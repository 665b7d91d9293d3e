#include <signal.h>

#include "base/array.h"
#include "cmd/ripstop-fleet/commands.h"
#include "fleet/probe_report.h"
#include "fleet/probe_summary.h"
#include "render/html/html.h"

enum { ALL_AT_ONCE = 4096 };

static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t caught;
static atomic_bool cancel;

/* One that is ignored, as under nohup, stays so. */
static void handle_signals(void (*handler)(int))
{
	for (size_t i = 0; i < COUNT(signals); i++)
		if (signal(signals[i], handler) == SIG_IGN)
			signal(signals[i], SIG_IGN);
}

/* The first signal cancels the probe, so that it closes its sessions. A second ends the program. */
static void on_signal(int number)
{
	caught = number;
	cancel = true;
	handle_signals(SIG_DFL);
}

/* A shell stops a script only if the command died of the signal. */
static struct fleet_probe *run_probe(struct options *options, struct probe_order order)
{
	struct fleet_probe *probe;

	order.cancel = &cancel;
	handle_signals(on_signal);
	probe = fleet_probe_run(&options->fleet, &order, &options->err);
	handle_signals(SIG_DFL);
	if (!probe && caught) {
		cli_fail(&options->err);
		raise(caught);
	}
	return probe;
}

static void put_page(const struct fleet_probe *probe, int64_t wall, struct buf *page)
{
	struct buf json = {0}, plain = {0};

	fleet_probe_json(probe, wall, false, &json);
	fleet_probe_text(probe, false, &plain);
	html_probe(buf_text(&json), buf_text(&plain), page);
	page->failed |= json.failed || plain.failed;
	buf_free(&json);
	buf_free(&plain);
}

int cmd_probe(struct options *options, int argc, char **argv)
{
	struct probe_order order = {.conclude = true, .limit = 10 * MINUTE};
	const struct flag flags[] = {
		{"force", NULL, "also take ports that jobs are using", .on = &order.force},
		{"limit", "TIME", "for the whole probe (10m)", .duration = &order.limit},
		HTML_FLAG(options),
		COMMON_FLAGS(options),
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop fleet probe --nodes HOSTLIST [OPTION...]",
		.about =
			"Sends RDMA traffic between nodes, rail by rail, and names the ports or switches\n"
			"that fail. The result enters each agent's verdict. Here --parallel is 4096 by\n"
			"default. The exit status is 0 fit, 1 degraded, 2 unfit, 3 not all was tested.",
		.flags = flags,
	};
	struct buf out = {0}, page = {0};
	struct fleet_probe *probe;
	int64_t wall = clock_wall();
	int status;

	options->fleet.parallel = ALL_AT_ONCE;
	cli_parse(&cli, argc, argv);
	if (order.limit < SECOND || order.limit > HOUR)
		return error_set(&options->err, "--limit: expected from 1s to 1h");
	if (options_open(options) < 0 || !(probe = run_probe(options, order)))
		return -1;
	if (options->json)
		fleet_probe_json(probe, wall, true, &out);
	else
		fleet_probe_text(probe, cli_colour(), &out);
	if (options->html)
		put_page(probe, wall, &page);
	status = (int)fleet_probe_verdict(probe);
	fleet_probe_destroy(probe);
	return deliver(options, &out, &page, status);
}
