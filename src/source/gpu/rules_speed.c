/*
 * What makes a GPU slow: lowered clocks, heat, and its own PCIe link.
 *
 * One look at the clocks proves little. nvml.h says that hardware slowdown also shows while the
 * clocks change, and healthy GPUs have seconds of thermal slowdown. So each is timed over ten
 * minutes. It is lasting from 60% of that time, as in gpud, until it falls below half. The power
 * cap is how a busy GPU normally runs, and is never judged.
 */
#include <inttypes.h>
#include <sys/param.h>

#include "source/gpu/rules.h"

#define SLOWDOWN_WINDOW (10 * MINUTE)
#define LASTING_FROM (6 * MINUTE)
#define LASTING_UNTIL (5 * MINUTE)
/* A slowdown that comes and goes keeps its warning while it has taken this much of the window. */
#define RECURRING MINUTE
/* Two readings that are further apart say nothing about the time between them. */
#define LONGEST_GAP (LASTING_FROM - 30 * SECOND)

/* In degrees below the limit. The gap keeps a GPU at the edge from raising and clearing in turn. */
enum { HOT_FROM = 5, HOT_UNTIL = 8 };
enum { SLOW_PCIE_READINGS = 3 };

static double slowed_for(const struct slowed_time *time, int64_t now)
{
	return window_sum(&time->window, now, SLOWDOWN_WINDOW);
}

/* Each of two readings stands for half of the time between them. */
static void follow_slowdown(const struct judged_gpu *judged, struct slowed_time *time, bool active,
			    int64_t at)
{
	int64_t from = judged->history->read_at, gap = at - from;
	bool was_lasting = time->lasting;

	if (from && gap > 0 && gap <= LONGEST_GAP && (active || time->active)) {
		window_add(&time->window,
			   (struct span){from, at, (double)gap * (active + time->active) / 2},
			   SLOWDOWN_WINDOW);
		memory_note(judged->evaluation->memory, METER_CLIMBING);
	}
	/* A reboot or a stopped agent leaves a hole in the window, which is no sign of a cure. */
	time->lasting = (was_lasting && active) ||
			slowed_for(time, at) >= (was_lasting ? LASTING_UNTIL : LASTING_FROM);
	time->active = active;
	judged->evaluation->memory->changed |= time->lasting != was_lasting;
}

/* An idle GPU slows its link to save power, so only a busy one shows a slow link. */
static void follow_pcie_link(const struct judged_gpu *judged)
{
	struct gpu_history *history = judged->history;
	const struct gpu *gpu = judged->gpu;

	if (gpu->pcie_generation < 0 || gpu->pcie_max_generation < 0)
		return;
	if (gpu->pcie_generation >= gpu->pcie_max_generation) {
		history->slow_pcie_readings = 0;
	} else if (gpu->utilization >= GPU_BUSY_PERCENT) {
		history->slow_pcie_readings =
			MIN(history->slow_pcie_readings, SLOW_PCIE_READINGS) + 1;
		history->slow_pcie_generation = gpu->pcie_generation;
	} else if (history->slow_pcie_readings < SLOW_PCIE_READINGS) {
		history->slow_pcie_readings = 0;
	}
}

/* Without persistence mode a reading starts an idle GPU, and so may see its clocks change. */
static bool may_be_changing_clocks(const struct gpu *gpu)
{
	return gpu->persistence == 0 && gpu->utilization == 0 &&
	       (gpu->clock_reasons & GPU_CLOCK_HARDWARE) == GPU_CLOCK_HW_SLOWDOWN;
}

void follow_gpu_speed(const struct judged_gpu *judged, int64_t at)
{
	int64_t reasons = judged->gpu->clock_reasons;

	follow_pcie_link(judged);
	if (reasons < 0 || may_be_changing_clocks(judged->gpu))
		return;
	follow_slowdown(judged, &judged->history->hardware, reasons & GPU_CLOCK_HARDWARE, at);
	follow_slowdown(judged, &judged->history->thermal, reasons & GPU_CLOCK_SW_THERMAL, at);
}

static const char *hardware_cause(int64_t reasons)
{
	if (reasons > 0 && reasons & GPU_CLOCK_POWER_BRAKE)
		return "the power brake";
	return reasons > 0 && reasons & GPU_CLOCK_HW_THERMAL ? "hardware thermal slowdown"
							     : "hardware slowdown";
}

static void raise_slowdown(const struct judged_gpu *judged, const struct slowed_time *time,
			   const char *cause, enum severity severity)
{
	struct finding finding = gpu_finding(judged, &code_gpu_throttled);

	TEXT_SET(finding.expected, "no slowdown but the power cap");
	TEXT_SET(finding.observed, cause);
	if (time->lasting) {
		TEXT_FORMAT(finding.message, "has been slowed by %s for most of ten minutes",
			    cause);
		TEXT_SET(finding.clears,
			 "when slowed for less than half of ten minutes, or by ripstop clear");
	} else {
		TEXT_FORMAT(finding.message, "%s slowed by %s",
			    time->active ? "is" : "has lately been", cause);
	}
	finding.severity = severity;
	evaluation_raise(judged->evaluation, &finding, SEVERITY_CRITICAL);
}

static void judge_slowdown(const struct judged_gpu *judged)
{
	const struct gpu_history *history = judged->history;
	const struct slowed_time *hardware = &history->hardware;

	if (hardware->active || hardware->lasting ||
	    slowed_for(hardware, history->read_at) >= RECURRING)
		raise_slowdown(judged, hardware, hardware_cause(judged->gpu->clock_reasons),
			       hardware->lasting ? SEVERITY_CRITICAL : SEVERITY_WARNING);
	else if (history->thermal.lasting)
		raise_slowdown(judged, &history->thermal, "thermal slowdown", SEVERITY_WARNING);
}

/* Negative if unknown, and 0 at the limit or beyond. */
static int64_t margin_of(int64_t temperature, int64_t limit)
{
	return temperature < 0 || limit < 0 ? UNKNOWN : MAX(limit - temperature, 0);
}

/* The lesser of two margins, of which either may be unknown. */
static int64_t nearer(int64_t a, int64_t b)
{
	return a < 0 || b < 0 ? MAX(a, b) : MIN(a, b);
}

static void raise_hot(const struct judged_gpu *judged, int64_t margin)
{
	struct finding finding = gpu_finding(judged, &code_gpu_temperature);
	const struct gpu *gpu = judged->gpu;

	TEXT_FORMAT(finding.expected, "more than %d C below its limit", HOT_FROM);
	if (margin)
		TEXT_FORMAT(finding.observed, "%" PRId64 " C below its limit", margin);
	else
		TEXT_SET(finding.observed, "at its limit or above");
	TEXT_FORMAT(finding.message, "is hot: %s", finding.observed);
	if (gpu->temperature >= 0)
		TEXT_APPEND(finding.message, ", core %" PRId64 " C", gpu->temperature);
	if (gpu->memory_temperature >= 0)
		TEXT_APPEND(finding.message, ", memory %" PRId64 " C", gpu->memory_temperature);
	evaluation_raise(judged->evaluation, &finding, SEVERITY_CRITICAL);
}

static void judge_temperature(const struct judged_gpu *judged)
{
	const struct gpu *gpu = judged->gpu;
	int64_t margin =
		nearer(gpu->temperature_margin,
		       nearer(margin_of(gpu->temperature, gpu->temperature_limit),
			      margin_of(gpu->memory_temperature, gpu->memory_temperature_limit)));

	if (margin >= 0 && margin <= HOT_FROM)
		raise_hot(judged, margin);
	else if (margin <= HOT_UNTIL)
		gpu_keep_open(judged, &code_gpu_temperature);
}

static void raise_slow_pcie(const struct judged_gpu *judged)
{
	struct finding finding = gpu_finding(judged, &code_pcie_speed);

	TEXT_FORMAT(finding.expected, "generation %" PRId64, judged->gpu->pcie_max_generation);
	TEXT_FORMAT(finding.observed, "generation %" PRId64, judged->history->slow_pcie_generation);
	TEXT_FORMAT(finding.message,
		    "has a PCIe link that stays at %s while it is busy; both ends can do %s",
		    finding.observed, finding.expected);
	TEXT_SET(finding.clears, "when the link is seen at full speed, or by ripstop clear");
	evaluation_raise(judged->evaluation, &finding, SEVERITY_WARNING);
}

void judge_gpu_speed(const struct judged_gpu *judged)
{
	judge_slowdown(judged);
	judge_temperature(judged);
	if (judged->history->slow_pcie_readings < SLOW_PCIE_READINGS)
		return;
	if (judged->gpu->pcie_max_generation < 0)
		gpu_keep_open(judged, &code_pcie_speed);
	else
		raise_slow_pcie(judged);
}
