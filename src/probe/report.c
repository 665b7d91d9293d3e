#include "probe/report.h"

#include <inttypes.h>

#include "base/table.h"
#include "base/units.h"
#include "render/json_writer.h"
#include "render/report.h"
#include "source/probe/findings.h"

struct tally {
	size_t untested, doubtful, in_use, no_path;
};

static struct tally count_ports(const struct probe_report *report)
{
	const struct probe_setup *setup = report->setup;
	struct tally tally = {0};

	for (size_t i = 0; i < setup->count; i++) {
		bool skipped = setup->ports[i].skipped[0];

		tally.untested += report->conclusions[i].outcome.result == PROBE_NOT_TESTED;
		tally.no_path += report->conclusions[i].outcome.result == PROBE_NO_PATH;
		tally.doubtful += skipped && !setup->devices[i].optional;
		tally.in_use += setup->devices[i].refused;
	}
	return tally;
}

/* A port that cannot be tested, such as one with no partner, leaves the verdict to the others. */
static bool explain_doubt(const struct probe_report *report, struct judgement *judgement)
{
	struct tally tally = count_ports(report);
	size_t count = report->setup->count;

	if (!count)
		TEXT_SET(judgement->reason, "there is no RDMA port to test");
	else if (tally.no_path)
		TEXT_SET(
			judgement->reason,
			"no traffic passed in any pair, so no port is blamed; if the fabric has no "
			"path between rails, set probe.cross_rail: false in the spec, and test "
			"with 'ripstop fleet probe'");
	else if (tally.in_use)
		TEXT_FORMAT(judgement->reason,
			    "jobs are using %zu of %zu ports; wait for them to end, or add --force",
			    tally.in_use, count);
	else if (report->timed_out)
		TEXT_SET(judgement->reason,
			 "the probe ran out of time before its last round; raise --timeout");
	else if (tally.untested)
		TEXT_FORMAT(judgement->reason, "%zu of %zu ports %s not tested", tally.untested,
			    count, tally.untested == 1 ? "was" : "were");
	return tally.untested == count || tally.no_path || tally.doubtful || report->timed_out;
}

int probe_report_judge(struct probe_report *report, struct error *err)
{
	const struct probe_outcome *outcomes = probe_plan_outcomes(report->plan);
	struct judgement *judgement = &report->judgement;
	const struct probe_setup *setup = report->setup;

	*judgement = (struct judgement){.has_spec = report->spec};
	if (!outcomes)
		return error_no_memory(err);
	for (size_t i = 0; i < setup->count; i++)
		report->conclusions[i] = probe_conclusion_of(setup->ports, outcomes, i);
	if (probe_findings(report->snapshot, report->spec, report->conclusions, setup->count,
			   &judgement->findings, err) < 0)
		return -1;
	judgement->verdict = findings_verdict(&judgement->findings);
	if (explain_doubt(report, judgement))
		judgement->verdict = verdict_worse(judgement->verdict, VERDICT_UNKNOWN);
	return 0;
}

/* False if it cannot be told how much the counter has grown since the setup was made. */
static bool find_growth(const struct probe_report *report, const struct probe_device *local,
			const struct counter *before, uint64_t *growth)
{
	const struct device *device = snapshot_device(report->snapshot, local->name);

	for (size_t i = 0; device && !device->hung_file[0] && i < device->port_count; i++) {
		const struct counter *after = port_counter(&device->ports[i], before->name);

		if (device->ports[i].number == local->number && after)
			return counter_growth(after, before->value, growth);
	}
	return false;
}

static json_t *port_to_json(const struct probe_report *report, size_t port)
{
	const struct probe_device *local = &report->setup->devices[port];
	json_t *errors = json_object();
	uint64_t growth;

	for (const struct counter *at = local->errors; at < local->errors + local->error_count;
	     at++)
		errors = json_with(errors, at->name,
				   find_growth(report, local, at, &growth) && growth <= INT64_MAX
					   ? json_integer((json_int_t)growth)
					   : json_null());
	return json_with(probe_conclusion_to_json(&report->conclusions[port]), "errors", errors);
}

void probe_path_json(struct buf *out, const struct probe_port *ports, const struct probe_path *path)
{
	static const char *const ends[] = {[PATH_NOT_TESTED] = "not_tested",
					   [PATH_MEASURED] = "measured",
					   [PATH_BROKEN] = "broken"};

	json_put_text(out, "from", ports[path->from].name);
	json_put_text(out, "to", ports[path->to].name);
	json_put_number(out, "round", (double)path->round + 1);
	json_put_text(out, "result", ends[path->end]);
	json_put_number(out, "loss", path->loss);
	json_put_number(out, "latency_us", path->latency_us);
	json_put_number(out, "gbps", path->gbps);
	json_put_text(out, "reason", path->reason);
}

void probe_report_json(struct buf *out, const struct probe_report *report, int64_t wall)
{
	const struct judgement *judgement = &report->judgement;
	size_t path_count = 0;
	const struct probe_path *paths =
		report->plan ? probe_plan_paths(report->plan, &path_count) : NULL;

	buf_puts(out, "{\"version\":1");
	json_put_text(out, "node", report->snapshot->hostname);
	json_put_text(out, "time", clock_format(wall).text);
	json_put_text(out, "verdict", verdict_names[judgement->verdict]);
	json_put_text(out, "reason", judgement->reason);
	json_put_bool(out, "has_spec", judgement->has_spec);
	json_put_findings(out, &judgement->findings);
	json_open(out, "ports", '[');
	for (size_t i = 0; report->plan && i < report->setup->count; i++)
		json_put_new(out, NULL, port_to_json(report, i));
	buf_putc(out, ']');
	json_open(out, "paths", '[');
	for (size_t i = 0; i < path_count; i++) {
		json_open(out, NULL, '{');
		probe_path_json(out, report->setup->ports, &paths[i]);
		buf_putc(out, '}');
	}
	buf_puts(out, "]}\n");
}

/* A bad partner spoils a path, so a port shows its best figures, or else its finding's loss. */
static void add_row(struct table *table, const struct probe_report *report, size_t port)
{
	static const char *const results[] = {
		[PROBE_NOT_TESTED] = "not tested",
		[PROBE_PASSED] = "passed",
		[PROBE_FAILED] = "failed",
		[PROBE_SLOW] = "slow",
		[PROBE_FAILED_UNCLEAR] = "it or a partner failed",
		[PROBE_SLOW_UNCLEAR] = "it or a partner is slow",
		[PROBE_NO_PATH] = "no path",
	};
	const struct probe_outcome *outcome = &report->conclusions[port].outcome;
	char tries[24] = "", loss[24] = "", latency[24] = "";
	double least_loss = UNKNOWN, least_latency = UNKNOWN;
	size_t count;

	for (const struct probe_path *path = probe_plan_paths(report->plan, &count); count--;
	     path++)
		if (path->from == port) {
			least_loss = probe_least_known(least_loss, path->loss);
			least_latency = probe_least_known(least_latency, path->latency_us);
		}
	if (outcome->result == PROBE_FAILED && outcome->loss >= 0)
		least_loss = outcome->loss;
	if (outcome->tries)
		TEXT_FORMAT(tries, "%zu", outcome->tries);
	if (least_loss >= 0)
		TEXT_FORMAT(loss, "%.3g%%", least_loss * 100);
	if (least_latency >= 0)
		TEXT_FORMAT(latency, "%.*f us", least_latency < 100, least_latency);
	TABLE_ROW(table, report->setup->ports[port].name, results[outcome->result], tries, loss,
		  latency, probe_format_gbps(outcome->gbps).text);
}

static void put_errors(struct buf *out, const struct probe_report *report, size_t port)
{
	const struct probe_device *local = &report->setup->devices[port];
	char grown[512] = "";
	uint64_t growth;

	for (const struct counter *at = local->errors; at < local->errors + local->error_count;
	     at++)
		if (find_growth(report, local, at, &growth) && growth)
			TEXT_APPEND(grown, "%s%s +%" PRIu64, grown[0] ? ", " : "", at->name,
				    growth);
	if (grown[0])
		buf_printf(out, "%s counted errors meanwhile: %s\n",
			   report->setup->ports[port].name, grown);
}

static bool untested_for(const struct probe_conclusion *conclusion, const char *reason)
{
	return conclusion->outcome.result == PROBE_NOT_TESTED &&
	       text_equal(conclusion->outcome.reason, reason);
}

/* Neighbours with one reason share a line, as all do when libibverbs is missing. */
static void put_untested(struct buf *out, const struct probe_report *report)
{
	const struct probe_conclusion *end = report->conclusions + report->setup->count;

	for (const struct probe_conclusion *first = report->conclusions, *next; first < end;
	     first = next) {
		next = first + 1;
		if (first->outcome.result != PROBE_NOT_TESTED)
			continue;
		while (next < end && untested_for(next, first->outcome.reason))
			next++;
		if (next - first == 1)
			buf_printf(out, "%s was not tested: ", first->port);
		else
			buf_printf(out, "%s %s %s were not tested; for each, ", first->port,
				   next - first == 2 ? "and" : "to", next[-1].port);
		buf_clean(out, first->outcome.reason);
		buf_putc(out, '\n');
	}
}

void probe_report_text(struct buf *out, const struct probe_report *report, bool colour)
{
	struct table table = {.right = 0xf << 2};
	struct buf notes = {0};

	render_verdict_text(out, report->snapshot->hostname, &report->judgement, colour);
	if (!report->plan || !report->setup->count)
		return;
	buf_putc(out, '\n');
	TABLE_ROW(&table, "PORT", "RESULT", "TRIES", "LOSS", "LATENCY", "BANDWIDTH");
	for (size_t port = 0; port < report->setup->count; port++)
		add_row(&table, report, port);
	table_finish(&table, out);
	put_untested(&notes, report);
	for (size_t port = 0; port < report->setup->count; port++)
		put_errors(&notes, report, port);
	if (notes.len)
		buf_printf(out, "\n%s", buf_text(&notes));
	out->failed |= notes.failed;
	buf_free(&notes);
}
