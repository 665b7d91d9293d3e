/*
 * Decides when and how NVML is asked. The reader remembers one of three ways to go on:
 *
 * - Together: one helper reads every GPU. This is the usual way, and the cheapest.
 * - Apart: each GPU has a helper of its own, so that one that hangs or crashes costs no other. This
 *   lasts while any GPU fails to answer, and while the common helper is stuck.
 * - Start hung: the common helper hung before NVML had started. While it is stuck no other helper
 *   starts, since each would hang too.
 *
 * The rules:
 *
 * - A process that has NVML open makes a GPU reset or a driver upgrade fail. So a live node is read
 *   every LIVE_GAP at most, and any node every SELDOM_GAP while persistence is off, where each
 *   reading also starts the GPUs. The sweeps in between repeat the last result. During
 *   maintenance nothing is read.
 * - NVML is not loaded unless a GPU has NVIDIA's driver, because it would try to load that driver.
 * - If NVML does not start, the source is unreadable and no GPU is blamed. After a slow
 *   start, and while persistence is off, an agent gives its readings SLOW_FACTOR times as long.
 * - A timeout counts against a GPU only if another answered in the same reading.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "reader/capture.h"
#include "reader/tree.h"
#include "reader/values.h"
#include "source/gpu/read_attempt.h"
#include "source/gpu/read_helper.h"

#define LIVE_GAP (30 * SECOND)
#define SELDOM_GAP (5 * MINUTE)
enum { SLOW_FACTOR = 8 };

enum way { TOGETHER, APART, START_HUNG };

struct memory {
	enum way way;
	bool starts_slowly;
	int64_t next_at;
	struct gpu_reading last; /* the last that succeeded */
	bool failed;		 /* the latest did not, for `why` */
	struct error why;
};

static bool driver_has_gpus(struct reader *reader)
{
	struct strlist names = {0};
	struct folder driver;
	bool found = false;

	folder_init(&driver, reader, "sys/bus/pci/drivers/nvidia");
	folder_list(&driver, &names);
	for (size_t i = 0; i < names.count; i++)
		found |= value_is_pci_address(names.items[i], strlen(names.items[i]));
	folder_close(&driver);
	strlist_free(&names);
	return found;
}

static bool has_stored_answers(struct reader *reader)
{
	struct folder answers;
	bool found;

	folder_init(&answers, reader, CAPTURE_FOLDER "/helpers/gpu");
	found = folder_fd(&answers) >= 0;
	folder_close(&answers);
	return found;
}

/* NULL if there is something to ask. */
static const char *why_not_ask(struct reader *reader)
{
	if (!reader->tree->helpers)
		return "this program does not ask NVML";
	if (gpu_library_override())
		return NULL;
	if (!reader->tree->live)
		return has_stored_answers(reader) ? NULL : "the tree holds no answers from NVML";
	return driver_has_gpus(reader) ? NULL : "no GPU is bound to NVIDIA's driver";
}

static bool any_in_state(const struct gpu_reading *reading, enum gpu_state state)
{
	for (size_t i = 0; i < reading->count; i++)
		if (reading->gpus[i].state == state)
			return true;
	return false;
}

static bool persistence_is_off(const struct gpu_reading *reading)
{
	for (size_t i = 0; i < reading->count; i++)
		if (reading->gpus[i].persistence == 0)
			return true;
	return false;
}

/* Without persistence the driver starts the GPUs in turn, so the last may just be late. */
static void count_timeouts(struct gpu_reading *reading, const struct gpu_reading *last)
{
	bool neighbour_answered = any_in_state(reading, GPU_ANSWERED);

	for (size_t i = 0; i < reading->count; i++) {
		struct gpu *gpu = &reading->gpus[i];
		const struct gpu *before = gpu_find(last, gpu->pci);
		bool may_be_starting = !gpu->uuid[0] && persistence_is_off(reading);

		if (!neighbour_answered || may_be_starting)
			gpu->timeouts = 0;
		if (gpu->state == GPU_TIMED_OUT && before)
			gpu->timeouts += before->timeouts;
	}
}

static void keep_identities(struct gpu_reading *reading, const struct gpu_reading *last)
{
	for (size_t i = 0; i < reading->count; i++) {
		struct gpu *gpu = &reading->gpus[i];
		const struct gpu *before = gpu_find(last, gpu->pci);

		if (!before || gpu->state == GPU_ANSWERED || gpu->uuid[0])
			continue;
#define KEEP_TEXT(name) TEXT_SET(gpu->name, before->name);
		GPU_TEXTS(KEEP_TEXT)
		gpu->index = before->index;
		gpu->minor = before->minor;
	}
}

static int64_t traffic(const struct gpu *gpu)
{
	if (!gpu || gpu->nvlink_sent < 0 || gpu->nvlink_received < 0)
		return UNKNOWN;
	return gpu->nvlink_sent + gpu->nvlink_received;
}

static void measure_traffic(struct gpu_reading *reading, const struct gpu_reading *last)
{
	double seconds = (double)(reading->read_at - last->read_at) / SECOND;

	for (size_t i = 0; i < reading->count; i++) {
		struct gpu *gpu = &reading->gpus[i];
		int64_t before = traffic(gpu_find(last, gpu->pci));

		if (before >= 0 && traffic(gpu) >= before && seconds > 0)
			gpu->nvlink_rate = (int64_t)MIN((double)(traffic(gpu) - before) / seconds,
							(double)GPU_MAX_COUNT);
	}
}

static int compare_gpus(const void *a, const void *b)
{
	return strcmp(((const struct gpu *)a)->pci, ((const struct gpu *)b)->pci);
}

static void run_attempt(struct memory *memory, struct attempt *attempt)
{
	enum answer_end end;

	if (memory->way == APART) {
		attempt_apart(attempt);
		return;
	}
	end = attempt_together(attempt);
	if (end == ANSWER_STUCK && memory->way == TOGETHER)
		attempt_apart(attempt);
	else if (end != ANSWER_STUCK)
		memory->way = end == ANSWER_TIMED_OUT && !attempt->started ? START_HUNG : TOGETHER;
}

/* A library that has gone, as in a driver upgrade, is not the same as one that never was there. */
static int check_attempt(const struct attempt *attempt, struct error *err)
{
	if (attempt->no_memory)
		return error_no_memory(err);
	if (!attempt->started)
		return error_set(err, "%s", attempt->why.text);
	if (attempt->reading.absent[0] && attempt->last->count)
		return error_set(err, "NVML cannot start: %s", attempt->reading.absent);
	return 0;
}

static void remember(struct memory *memory, struct gpu_reading *reading)
{
	bool troubled = any_in_state(reading, GPU_TIMED_OUT) || any_in_state(reading, GPU_FAILED);

	ARRAY_SORT(reading->gpus, reading->count, compare_gpus);
	count_timeouts(reading, &memory->last);
	keep_identities(reading, &memory->last);
	reading->read_at = clock_mono();
	measure_traffic(reading, &memory->last);
	free(memory->last.gpus);
	memory->last = *reading;
	memory->way = troubled ? APART : TOGETHER;
}

/* A reading in which only some GPUs timed out was slow because of those, and not its start. */
static bool has_lone_timeout(const struct gpu_reading *reading)
{
	return any_in_state(reading, GPU_TIMED_OUT) && any_in_state(reading, GPU_ANSWERED);
}

static void refresh(struct memory *memory, struct reader *reader)
{
	struct attempt attempt = {reader, &memory->last};
	bool extended = memory->starts_slowly || persistence_is_off(&memory->last);
	int64_t half_time = clock_mono() + reader_time_left(reader) / 2;
	bool needs_more_time;

	if (extended)
		reader_extend(reader, SLOW_FACTOR);
	run_attempt(memory, &attempt);
	memory->starts_slowly = clock_mono() > half_time && !has_lone_timeout(&attempt.reading);
	memory->failed = check_attempt(&attempt, &memory->why) < 0;
	if (memory->failed)
		free(attempt.reading.gpus);
	else
		remember(memory, &attempt.reading);
	/* A reading that missed some GPUs in the usual time is soon repeated with more. */
	needs_more_time = !extended && memory->way != TOGETHER;
	if (!memory->failed && !needs_more_time && persistence_is_off(&memory->last))
		memory->next_at = clock_mono() + SELDOM_GAP;
	else
		memory->next_at = clock_mono() + (reader->tree->live ? LIVE_GAP : 0);
}

/*
 * Returns false in maintenance. The reading is announced before that is checked, so that `ripstop
 * maintenance` either prevents it, or sees it and waits.
 */
static bool refresh_if_due(struct memory *memory, struct reader *reader)
{
	const struct tree *tree = reader->tree;
	bool loads_nvml = tree->live || gpu_library_override(), paused;

	if (loads_nvml)
		helpers_set_reading(tree->helpers, "gpu", true);
	if ((paused = tree->maintenance))
		memory->next_at = 0;
	else if (clock_mono() >= memory->next_at)
		refresh(memory, reader);
	if (loads_nvml)
		helpers_set_reading(tree->helpers, "gpu", false);
	return !paused;
}

static int read_gpus(void *values, struct reader *reader, struct error *err)
{
	struct gpu_reading *reading = values;
	struct memory *memory = reader->state;
	const char *why_not = why_not_ask(reader);

	if (why_not) {
		free(memory->last.gpus);
		*memory = (struct memory){0};
		TEXT_SET(reading->absent, why_not);
		return 0;
	}
	if (!refresh_if_due(memory, reader))
		return READ_PAUSED;
	if (memory->failed)
		return error_set(err, "%s", memory->why.text);
	*reading = memory->last;
	reading->gpus = NULL;
	return ARRAY_COPY(reading->gpus, memory->last.gpus, reading->count) < 0
		       ? error_no_memory(err)
		       : 0;
}

static void free_values(void *values)
{
	free(((struct gpu_reading *)values)->gpus);
}

static void *open_memory(void)
{
	return calloc(1, sizeof(struct memory));
}

static void close_memory(void *state)
{
	free(((struct memory *)state)->last.gpus);
	free(state);
}

const struct source_reader gpu_reader = {
	.sweeps = SWEEP_COUNTERS,
	.size = sizeof(struct gpu_reading),
	.pauses = true,
	.read = read_gpus,
	.helper = gpu_helper,
	.free_values = free_values,
	.open = open_memory,
	.close = close_memory,
};
