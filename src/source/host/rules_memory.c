/*
 * Judges EDAC's counts for each DIMM. A new uncorrected error is critical. One that is already
 * counted at the first reading is a warning, since the node may have worked for months with it.
 * Corrected errors go by their rate. Without EDAC they are counted in the log, for the whole host.
 */
#include <inttypes.h>

#include "source/host/rules.h"

/* A DIMM without a history had no errors at `since`; 0 if that is not known. */
static struct dimm_history *history_of(struct evaluation *evaluation, const char *label,
				       int64_t since)
{
	struct host_state *state = host_state(evaluation->memory);
	struct dimm_history *history;

	for (size_t i = 0; i < state->dimm_count; i++)
		if (text_equal(state->dimms[i].label, label))
			return &state->dimms[i];
	if (!(history = ARRAY_PUSH(state->dimms, state->dimm_count))) {
		evaluation->failed = true;
		return NULL;
	}
	TEXT_SET(history->label, label);
	TEXT_SET(history->corrected.name, CORRECTED_ERRORS);
	history->corrected.baseline = (struct baseline){.known = since != 0, .at = since};
	evaluation->memory->changed = true;
	return history;
}

static void count_corrected(struct evaluation *evaluation, struct dimm_history *history,
			    uint64_t count, int64_t at)
{
	struct counter counter = {.value = count, .known = true};
	struct spec_counter limits;

	meter_limits(evaluation->spec, CORRECTED_ERRORS, &limits);
	memory_note(evaluation->memory,
		    meter_read(&history->corrected, &limits, &counter, at, false));
}

static void count_uncorrected(struct evaluation *evaluation, struct dimm_history *history,
			      int64_t count)
{
	struct latch fault = {
		.code = &code_memory_errors,
		.severity = host_state(evaluation->memory)->edac_at ? SEVERITY_CRITICAL
								    : SEVERITY_WARNING,
		.flags = HOST_LASTS | HOST_BROKEN,
		.at = evaluation->memory->clock,
	};
	char evidence[64];

	TEXT_FORMAT(evidence, "EDAC counts %" PRId64 " since the boot", count);
	if (count > history->uncorrected)
		host_latch(evaluation, fault, history->label, "had an uncorrected memory error",
			   evidence);
	evaluation->memory->changed |= count != history->uncorrected;
	history->uncorrected = count;
}

/* A DIMM that the reading no longer lists has had its counts reset. */
static void read_edac(struct evaluation *evaluation, const struct host_reading *reading)
{
	struct host_state *state = host_state(evaluation->memory);
	int64_t at = evaluation_time(evaluation, reading->read_at);

	for (size_t i = 0; i < reading->dimm_count; i++)
		history_of(evaluation, reading->dimms[i].label, state->edac_at);
	for (size_t i = 0; i < state->dimm_count; i++) {
		const struct dimm *dimm = host_dimm(reading, state->dimms[i].label);

		count_corrected(evaluation, &state->dimms[i], dimm ? (uint64_t)dimm->corrected : 0,
				at);
		count_uncorrected(evaluation, &state->dimms[i], dimm ? dimm->uncorrected : 0);
	}
	evaluation->memory->changed |= !state->edac_at;
	state->edac_at = at ? at : 1;
}

static void judge_rate(struct evaluation *evaluation, struct dimm_history *history)
{
	struct meter *meter = &history->corrected;
	struct finding finding;

	if (!evaluation->spec_unknown && meter_reconsider(meter, evaluation->spec))
		evaluation->memory->changed = true;
	if (!meter_tripped(meter))
		return;
	finding = finding_about(&code_memory_errors, history->label);
	finding.severity = meter->critical.tripped ? SEVERITY_CRITICAL : SEVERITY_WARNING;
	meter_describe(meter, &finding);
	TEXT_SET(finding.action, "Plan to replace the DIMM; its errors are still corrected.");
	TEXT_SET(finding.clears, meter->critical.tripped ? CLEARS_AT_REBOOT : CLEARS_WHEN_QUIET);
	evaluation_raise(evaluation, &finding, SEVERITY_CRITICAL);
}

static void count_logged(struct evaluation *evaluation, uint64_t count)
{
	int64_t now = evaluation->memory->clock;
	struct dimm_history *whole = history_of(evaluation, WHOLE_HOST, now - 1);

	if (!evaluation->failed)
		count_corrected(evaluation, whole, count, now);
}

void host_judge_memory(struct evaluation *evaluation, const struct host_reading *reading)
{
	struct host_state *state = host_state(evaluation->memory);

	if (reading->has_edac)
		read_edac(evaluation, reading);
	else if (state->logged_corrected && !state->edac_at)
		count_logged(evaluation, state->logged_corrected);
	for (size_t i = 0; !evaluation->oneshot && i < state->dimm_count; i++)
		judge_rate(evaluation, &state->dimms[i]);
}
