#include "agent/probes/results.h"

#include <stdlib.h>
#include <string.h>

#include "agent/probes/cables.h"
#include "base/array.h"
#include "base/metrics.h"
#include "model/topology.h"
#include "source/probe/codes.h"
#include "source/probe/findings.h"
#include "source/rdma/codes.h"

#define EVENT_PROBE_FINISHED "probe_finished"
#define EVENT_PROBE_STOPPED "probe_stopped"

/* The last probe that tested a port. */
struct last {
	char port[SUBJECT_SIZE];
	bool passed;
	double gbps;
	int64_t at; /* on the wall clock */
};

struct results {
	struct agent *agent;
	struct cables cables;
	uint64_t finished, stopped;
	struct last *ports;
	size_t count;
};

/* For agent_amend. */
struct amendment {
	const struct cables *cables;
	const struct probe_conclusion *conclusions;
	size_t count;
};

static int amend(struct judge_memory *memory, void *arg, struct error *err)
{
	static const struct code *const by_the_hour[] = {&code_counter_rate, &code_link_flap};
	const struct amendment *amendment = arg;

	for (size_t i = 0; i < amendment->count; i++) {
		const struct probe_conclusion *conclusion = &amendment->conclusions[i];

		if (probe_conclude(memory, conclusion, err) < 0)
			return -1;
		for (size_t k = 0; k < COUNT(by_the_hour); k++)
			if (conclusion->outcome.result == PROBE_PASSED &&
			    cables_changed(amendment->cables, by_the_hour[k], conclusion->port))
				judge_clear(memory, by_the_hour[k], conclusion->port);
	}
	return 0;
}

static void remember(struct results *results, const struct probe_conclusion *conclusion)
{
	const struct snapshot *snapshot = agent_snapshot(results->agent);
	enum probe_result result = conclusion->outcome.result;
	struct last *last;

	if (result == PROBE_NOT_TESTED || result == PROBE_NO_PATH)
		return;
	for (size_t i = results->count; i--;)
		if (text_equal(results->ports[i].port, conclusion->port) ||
		    !snapshot_port(snapshot, results->ports[i].port, NULL))
			ARRAY_REMOVE(results->ports, results->count, i);
	if (!(last = ARRAY_PUSH(results->ports, results->count)))
		return;
	*last = (struct last){"", result == PROBE_PASSED, conclusion->outcome.gbps, clock_wall()};
	TEXT_SET(last->port, conclusion->port);
}

static json_t *finished_event(const char *by, const struct probe_conclusion *conclusions,
			      size_t count)
{
	json_t *ports = json_object();
	size_t passed = 0, untested = 0;
	char message[256];
	int rc = 0;

	for (size_t i = 0; i < count; i++) {
		enum probe_result result = conclusions[i].outcome.result;

		passed += result == PROBE_PASSED;
		untested += result == PROBE_NOT_TESTED || result == PROBE_NO_PATH;
		rc |= json_object_set_new(ports, conclusions[i].port,
					  json_string(probe_result_names[result]));
	}
	TEXT_FORMAT(message, "in a probe for %s, %zu of %zu ports passed", by, passed, count);
	if (untested)
		TEXT_APPEND(message, ", and %zu could not be tested", untested);
	return json_with(json_with(event_create(EVENT_PROBE_FINISHED, clock_wall(), message), "by",
				   json_text(by)),
			 "results", json_unless_failed(ports, rc));
}

int results_conclude(struct results *results, const char *by,
		     const struct probe_conclusion *conclusions, size_t count, struct error *err)
{
	struct amendment amendment = {&results->cables, conclusions, count};

	results->finished++;
	for (size_t i = 0; i < count; i++)
		remember(results, &conclusions[i]);
	agent_record(results->agent, finished_event(by, conclusions, count));
	return agent_amend(results->agent, amend, &amendment, err);
}

void results_stopped(struct results *results, const char *by, const char *why)
{
	char message[512];

	results->stopped++;
	TEXT_FORMAT(message, "a probe for %s was stopped, and has no result: %s", by, why);
	agent_record(results->agent,
		     json_with(event_create(EVENT_PROBE_STOPPED, clock_wall(), message), "by",
			       json_text(by)));
}

bool results_pass_would_end(const struct results *results, const struct finding *finding)
{
	return code_is_probe(finding->code) ||
	       cables_changed(&results->cables, finding->code, finding->subject);
}

void results_judged(struct results *results, const struct judgement *judgement)
{
	cables_follow(&results->cables, judgement);
}

enum gauge { PASSED, SPEED, TIME, GAUGES };

static const struct {
	const char *name, *help;
} gauges[GAUGES] = {
	[PASSED] = {"ripstop_probe_passed",
		    "Whether the port passed the last probe that tested it."},
	[SPEED] = {"ripstop_probe_bytes_per_second", "The port's best bandwidth in that probe."},
	[TIME] = {"ripstop_probe_timestamp_seconds", "When that probe ended."},
};

static void add_gauge(const struct last *last, enum gauge gauge, struct buf *out)
{
	const double values[GAUGES] = {
		[PASSED] = last->passed,
		[SPEED] = last->gbps * 1e9 / 8,
		[TIME] = (double)last->at / SECOND,
	};
	char device[SUBJECT_SIZE], *number;

	TEXT_SET(device, last->port);
	if (values[gauge] < 0 || !(number = strrchr(device, ':')))
		return;
	*number++ = '\0';
	metrics_real(out, gauges[gauge].name, LABELS("device", device, "port", number),
		     values[gauge]);
}

void results_metrics(const struct results *results, struct buf *out)
{
	metrics_family(out, "ripstop_probes_total", "counter", "Probes, by how they ended.");
	metrics_u64(out, "ripstop_probes_total", LABELS("end", "finished"), results->finished);
	metrics_u64(out, "ripstop_probes_total", LABELS("end", "stopped"), results->stopped);
	for (enum gauge gauge = 0; results->count && gauge < GAUGES; gauge++) {
		metrics_family(out, gauges[gauge].name, "gauge", gauges[gauge].help);
		for (size_t i = 0; i < results->count; i++)
			add_gauge(&results->ports[i], gauge, out);
	}
}

struct results *results_create(struct agent *agent, struct error *err)
{
	struct results *results = calloc(1, sizeof *results);

	if (!results || cables_load(&results->cables, agent, err) < 0) {
		free(results);
		error_no_memory(err);
		return NULL;
	}
	results->agent = agent;
	return results;
}

void results_destroy(struct results *results)
{
	if (!results)
		return;
	cables_free(&results->cables);
	free(results->ports);
	free(results);
}
