/* The counters that are judged by growth: corrected ECC errors, PCIe replays and NVLink errors. */
#include <inttypes.h>

#include "source/gpu/rules.h"

enum { MAX_METERS = 64 };
/* 1e-12 in the unit of `error_rate`. It is DCGM's limit for the rate after error correction. */
#define MOST_ERROR_RATE 1000000

static const struct code *code_of(const struct meter *meter)
{
	if (text_equal(meter->name, COUNTER_ECC_CORRECTED))
		return &code_gpu_ecc;
	return text_equal(meter->name, COUNTER_PCIE_REPLAYS) ? &code_pcie_errors
							     : &code_nvlink_errors;
}

void gpu_release_meters(struct gpu_history *history, const struct code *code)
{
	for (size_t i = 0; i < history->meter_count; i++)
		if (code_of(&history->meters[i]) == code)
			meter_release(&history->meters[i]);
}

static struct meter *meter_of(const struct judged_gpu *judged, const char *name)
{
	struct gpu_history *history = judged->history;
	struct meter *meter;

	for (size_t i = 0; i < history->meter_count; i++)
		if (text_equal(history->meters[i].name, name))
			return &history->meters[i];
	if (history->meter_count >= MAX_METERS)
		return NULL;
	if ((meter = ARRAY_PUSH(history->meters, history->meter_count)))
		TEXT_SET(meter->name, name);
	judged->evaluation->failed |= !meter;
	return meter;
}

static void read_counter(const struct judged_gpu *judged, const char *name, int64_t value,
			 int64_t at, bool excused)
{
	struct evaluation *evaluation = judged->evaluation;
	struct counter counter = {
		.value = (uint64_t)value, .source = FROM_HW_COUNTERS, .known = true};
	struct spec_counter limits;
	struct meter *meter;

	if (value < 0 || !meter_limits(evaluation->spec, name, &limits) ||
	    !(meter = meter_of(judged, name)))
		return;
	/* With persistence mode on, only a reset or an operator takes a count back to zero. */
	if (!value && !excused && meter->baseline.value && judged->gpu->persistence == 1)
		meter_release(meter);
	memory_note(evaluation->memory,
		    meter_read(meter, &limits, &counter, at,
			       excused || evaluation_is_excused(evaluation, meter->baseline.at)));
}

/* A bit for each link that is up. */
static uint64_t links_up(const struct gpu *gpu)
{
	uint64_t up = 0;

	for (int64_t i = 0; i < gpu->nvlink_count; i++)
		if (nvlink_is_up(&gpu->nvlinks[i]))
			up |= UINT64_C(1) << i;
	return up;
}

void follow_gpu_rates(const struct judged_gpu *judged, int64_t at)
{
	const struct gpu *gpu = judged->gpu;
	/* A link counts errors while it goes down or trains, as when its far end is reset. */
	bool retrained =
		links_up(gpu) != judged->history->nvlinks_up || gpu_links_are_training(judged);

	if (judged->evaluation->oneshot)
		return;
	judged->history->nvlinks_up = links_up(gpu);
	read_counter(judged, COUNTER_ECC_CORRECTED, gpu->ecc_corrected, at, false);
	read_counter(judged, COUNTER_PCIE_REPLAYS, gpu->pcie_replays, at, false);
	for (enum nvlink_counter i = 0; i < NVLINK_COUNTER_COUNT; i++)
		read_counter(judged, nvlink_counter_names[i], gpu_nvlink_total(gpu, i), at,
			     retrained);
}

/* Names the link that has counted the most, if the meter is one of NVLink's. */
static void name_worst_link(const struct gpu *gpu, const struct meter *meter,
			    struct finding *finding)
{
	int64_t worst = UNKNOWN, most = 0;

	for (enum nvlink_counter counter = 0; counter < NVLINK_COUNTER_COUNT; counter++)
		for (int64_t i = 0; i < gpu->nvlink_count &&
				    text_equal(meter->name, nvlink_counter_names[counter]);
		     i++)
			if (gpu->nvlinks[i].counters[counter] > most) {
				most = gpu->nvlinks[i].counters[counter];
				worst = i;
			}
	if (worst != UNKNOWN)
		TEXT_APPEND(finding->message, ", and link %" PRId64 " has the highest count",
			    worst);
}

/* A default threshold is critical only if the spec asks about NVLinks. */
static bool may_be_critical(const struct spec *spec, const struct meter *meter)
{
	const struct spec_counter *own = spec_counter(spec, meter->name);

	return gpu_spec(spec)->nvlinks > 0 || (own && own->critical.state == THRESHOLD_SET);
}

/* 0 for a warning, 1 if it also lasts until a reset, and 2 if it is critical. */
static int gravity(const struct spec *spec, const struct meter *meter)
{
	return meter->critical.tripped ? 1 + may_be_critical(spec, meter) : 0;
}

/* A bad link trips many counters at once, so only the gravest is described. */
static void raise_rates(const struct judged_gpu *judged, const struct meter *worst)
{
	const struct gpu_history *history = judged->history;
	const struct spec *spec = judged->evaluation->spec;
	const struct code *code = code_of(worst);
	struct finding finding = gpu_finding(judged, code);
	int others = -1;

	for (size_t i = 0; i < history->meter_count; i++) {
		const struct meter *meter = &history->meters[i];

		if (code_of(meter) != code || !meter_tripped(meter))
			continue;
		if (!++others || gravity(spec, meter) > gravity(spec, worst))
			worst = meter;
	}
	meter_describe(worst, &finding);
	name_worst_link(judged->gpu, worst, &finding);
	if (others)
		TEXT_APPEND(finding.message, "; %d more counter%s over the limit", others,
			    others == 1 ? " is" : "s are");
	TEXT_SET(finding.clears, worst->critical.tripped
					 ? "at a reset of the GPU, " CLEARS_AT_REBOOT
					 : CLEARS_WHEN_QUIET);
	finding.severity = gravity(spec, worst) == 2 ? SEVERITY_CRITICAL : SEVERITY_WARNING;
	/* An earlier spec's `severity` for pcie_errors was not meant for replays. */
	evaluation_raise(judged->evaluation, &finding,
			 code == &code_pcie_errors ? finding.severity : SEVERITY_CRITICAL);
}

static void judge_error_rates(const struct judged_gpu *judged)
{
	const struct gpu *gpu = judged->gpu;
	struct finding finding;
	int64_t link = 0;

	while (link < gpu->nvlink_count && (gpu->nvlinks[link].state != NVLINK_ACTIVE ||
					    gpu->nvlinks[link].error_rate <= MOST_ERROR_RATE))
		link++;
	if (link >= gpu->nvlink_count || gpu_links_are_training(judged))
		return;
	finding = gpu_finding(judged, &code_nvlink_errors);
	TEXT_SET(finding.expected, "a bit error rate of at most 1e-12");
	TEXT_FORMAT(finding.observed, "%.2g", (double)gpu->nvlinks[link].error_rate * 1e-18);
	TEXT_FORMAT(finding.message,
		    "has a bit error rate of %s on NVLink %" PRId64 ", where 1e-12 is the limit",
		    finding.observed, link);
	evaluation_raise(judged->evaluation, &finding, SEVERITY_CRITICAL);
}

void judge_gpu_rates(const struct judged_gpu *judged)
{
	struct evaluation *evaluation = judged->evaluation;
	const struct gpu_history *history = judged->history;

	for (size_t i = 0; !evaluation->spec_unknown && i < history->meter_count; i++)
		evaluation->memory->changed |=
			meter_reconsider(&history->meters[i], evaluation->spec);
	for (size_t i = 0; i < history->meter_count; i++)
		if (meter_tripped(&history->meters[i]))
			raise_rates(judged, &history->meters[i]);
	judge_error_rates(judged);
}
