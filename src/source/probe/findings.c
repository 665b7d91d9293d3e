#include "source/probe/findings.h"

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "judge/memory.h"
#include "source/probe/codes.h"

/* The fault may be the partner's, and its repair there would never clear the warning here. */
#define UNCLEAR_TTL (7 * DAY)

static bool is_unclear(enum probe_result result)
{
	return result == PROBE_FAILED_UNCLEAR || result == PROBE_SLOW_UNCLEAR;
}

static void describe_failure(const struct probe_conclusion *conclusion, struct finding *finding)
{
	const struct probe_outcome *outcome = &conclusion->outcome;
	bool lossy = outcome->loss > 0 && outcome->loss > conclusion->max_loss;

	TEXT_SET(finding->expected, "writes that arrive intact");
	TEXT_SET(finding->observed, outcome->reason[0] ? outcome->reason : "a write failed");
	if (!lossy) {
		TEXT_FORMAT(finding->message, "failed a probe (%s)", finding->observed);
		return;
	}
	TEXT_FORMAT(finding->observed, "%.3g%% loss", 100 * outcome->loss);
	TEXT_FORMAT(finding->message, "lost %.3g%% of a probe's full-sized pings",
		    100 * outcome->loss);
	if (conclusion->max_loss >= 0)
		TEXT_FORMAT(finding->expected, "at most %.3g%% loss", 100 * conclusion->max_loss);
	if (outcome->loss == 1 && outcome->reason[0])
		TEXT_FORMAT(finding->message, "failed a probe (%s)", outcome->reason);
	else if (conclusion->max_loss >= 0)
		TEXT_APPEND(finding->message, " (%.3g%% is allowed)", 100 * conclusion->max_loss);
}

static struct unit_text speed(double gbps)
{
	return gbps >= 0 ? probe_format_gbps(gbps) : (struct unit_text){"an unknown speed"};
}

static void describe_slowness(const struct probe_conclusion *conclusion, struct finding *finding)
{
	bool by_spec = conclusion->min_gbps > 0;
	struct unit_text expected =
		speed(by_spec ? conclusion->min_gbps : conclusion->outcome.expected_gbps);

	TEXT_FORMAT(finding->expected, "%s %s", by_spec ? "at least" : "about", expected.text);
	TEXT_SET(finding->observed, speed(conclusion->outcome.gbps).text);
	TEXT_FORMAT(finding->message, "wrote at %s in a probe (%s %s)", finding->observed,
		    by_spec ? "the spec needs" : "its like reach", expected.text);
	/* Like ports can differ by design, as when one has a narrower slot. */
	if (!by_spec)
		finding->severity = SEVERITY_WARNING;
}

static void describe_blame(const struct probe_conclusion *conclusion, struct finding *finding)
{
	const struct probe_outcome *outcome = &conclusion->outcome;

	TEXT_SET(finding->clears, "when a probe passes, or by ripstop clear");
	if (is_unclear(outcome->result)) {
		finding->severity = SEVERITY_WARNING;
		finding->repair = REPAIR_FABRIC;
		TEXT_APPEND(finding->message,
			    " with %s; the evidence cannot tell whether either end or the path "
			    "between them is at fault",
			    conclusion->partner[0] ? conclusion->partner : "one partner");
		TEXT_SET(finding->action, "Try both ends with other partners, by ripstop fleet "
					  "probe, and check the switches between them.");
		TEXT_FORMAT(finding->clears, "after %s, when a probe passes, or by ripstop clear",
			    units_format_duration(UNCLEAR_TTL).text);
	} else if (outcome->witnesses) {
		TEXT_APPEND(finding->message, ", with %zu partner%s well with others",
			    outcome->witnesses,
			    outcome->witnesses == 1 ? " that does" : "s that do");
	}
	if (outcome->shares_switch) {
		finding->repair = REPAIR_FABRIC;
		TEXT_APPEND(finding->message, "; most ports of its switch or rail did as badly");
		TEXT_SET(finding->action, "Check the switch and its uplinks before the cable.");
	}
}

bool probe_finding(const struct probe_conclusion *conclusion, struct finding *finding)
{
	enum probe_result result = conclusion->outcome.result;

	if (result == PROBE_FAILED || result == PROBE_FAILED_UNCLEAR) {
		*finding = finding_about(&code_probe_failed, conclusion->port);
		describe_failure(conclusion, finding);
	} else if (result == PROBE_SLOW || result == PROBE_SLOW_UNCLEAR) {
		*finding = finding_about(&code_probe_slow, conclusion->port);
		describe_slowness(conclusion, finding);
	} else {
		return false;
	}
	describe_blame(conclusion, finding);
	return true;
}

static bool is_blamed(const struct judge_memory *memory, const struct finding *finding)
{
	const struct held *held = held_find(memory, finding->code, finding->subject);

	return held && held->max_severity == SEVERITY_CRITICAL;
}

int probe_conclude(struct judge_memory *memory, const struct probe_conclusion *conclusion,
		   struct error *err)
{
	enum probe_result result = conclusion->outcome.result;
	struct finding finding;

	if (result == PROBE_PASSED || result == PROBE_SLOW || result == PROBE_SLOW_UNCLEAR)
		held_end(memory, &code_probe_failed, conclusion->port);
	if (result == PROBE_PASSED)
		held_end(memory, &code_probe_slow, conclusion->port);
	if (!probe_finding(conclusion, &finding))
		return 0;
	if (!is_unclear(result))
		return held_raise(memory, &finding, SEVERITY_CRITICAL, 0, err);
	return is_blamed(memory, &finding)
		       ? 0
		       : held_raise(memory, &finding, SEVERITY_WARNING, UNCLEAR_TTL, err);
}

int probe_findings(const struct snapshot *snapshot, const struct spec *spec,
		   const struct probe_conclusion *conclusions, size_t count,
		   struct findings *findings, struct error *err)
{
	struct judge_input input = {.snapshot = snapshot, .spec = spec};
	struct judge_memory *memory = judge_memory_create();
	struct judgement judgement;
	int rc = memory ? 0 : error_no_memory(err);

	*findings = (struct findings){0};
	for (size_t i = 0; rc == 0 && i < count; i++)
		rc = probe_conclude(memory, &conclusions[i], err);
	if (rc == 0)
		rc = judge(&input, memory, &judgement, err);
	judge_memory_destroy(memory);
	if (rc < 0)
		return -1;
	*findings = judgement.findings;
	judgement.findings = (struct findings){0};
	judgement_free(&judgement);
	for (size_t i = findings->count; i--;)
		if (!code_is_probe(findings->items[i].code))
			ARRAY_REMOVE(findings->items, findings->count, i);
	return 0;
}
