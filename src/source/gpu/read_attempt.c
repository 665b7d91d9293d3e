/*
 * NVML numbers its GPUs, and gives an address only for one that it can open. The address of one
 * that is lost or hangs therefore comes from the bus, or from the last reading.
 */
#include "source/gpu/read_attempt.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "reader/tree.h"
#include "reader/values.h"
#include "source/gpu/parts.h"
#include "source/gpu/read_helper.h"

/* Finds the GPU, or adds it as one that has not answered. NULL beyond MAX_GPUS. */
static struct gpu *entry(struct attempt *attempt, const char *pci)
{
	struct gpu_reading *reading = &attempt->reading;
	const struct gpu *found = gpu_find(reading, pci);
	struct gpu *added;

	if (found)
		return &reading->gpus[found - reading->gpus];
	if (reading->count == MAX_GPUS)
		return NULL;
	if (!(added = ARRAY_PUSH(reading->gpus, reading->count))) {
		attempt->no_memory = true;
		return NULL;
	}
	gpu_init(added, pci);
	added->state = GPU_TIMED_OUT;
	return added;
}

static void add_gpus_on_bus(struct attempt *attempt)
{
	struct strlist names = {0};
	struct folder bus, function;
	char driver[32];

	folder_init(&bus, attempt->reader, "sys/bus/pci/devices");
	folder_list(&bus, &names);
	for (size_t i = 0; i < names.count; i++) {
		folder_enter(&function, &bus, names.items[i]);
		folder_link(&function, "driver", driver, sizeof driver);
		folder_close(&function);
		if (text_equal(driver, "nvidia") &&
		    value_is_pci_address(names.items[i], strlen(names.items[i])))
			entry(attempt, names.items[i]);
	}
	folder_close(&bus);
	strlist_free(&names);
}

static void add_known_gpus(struct attempt *attempt)
{
	add_gpus_on_bus(attempt);
	for (size_t i = 0; i < attempt->last->count; i++)
		entry(attempt, attempt->last->gpus[i].pci);
}

static void run(const struct attempt *attempt, struct helper_call *calls, size_t count,
		int64_t timeout)
{
	reader_run_helpers(attempt->reader, &(struct helper_batch){"gpu", calls, count, timeout,
								   gpu_library_override()});
}

static bool has_hung(const struct answer *answer)
{
	return answer->end == ANSWER_TIMED_OUT || answer->end == ANSWER_STUCK;
}

static void note_failed_start(struct attempt *attempt, const struct answer *answer)
{
	const char *why = answer->end == ANSWER_DONE ? "its answer is malformed" : answer->why.text;
	bool hung = has_hung(answer);

	error_set(&attempt->why, "NVML %s: %s", hung ? "has not started" : "cannot start", why);
}

/*
 * Takes the parts of a helper's answer. Returns how many GPUs NVML let it see, or -1 if NVML did
 * not start.
 */
static int64_t take_parts(struct attempt *attempt, const struct helper_call *call)
{
	const struct answer *answer = &call->answer;
	struct gpu_start start;
	struct gpu gpu, *kept;

	if (!answer->count || !gpu_start_parse(&answer->parts[0], &start)) {
		note_failed_start(attempt, answer);
		return -1;
	}
	attempt->started = true;
	TEXT_SET(attempt->reading.driver, start.driver);
	TEXT_SET(attempt->reading.absent, start.absent);
	for (const struct buf *part = answer->parts + 1; part < answer->parts + answer->count;
	     part++) {
		if (text_equal(buf_text(part), HIDDEN_GPU_PART))
			start.count -= start.count > 0;
		else if (gpu_part_parse(part, &gpu) && (kept = entry(attempt, gpu.pci)))
			*kept = gpu;
	}
	return start.count;
}

/* Says why a GPU's last part did not come. */
static void note_silence(struct gpu *gpu, const struct answer *answer)
{
	bool hung = has_hung(answer);

	gpu->state = hung ? GPU_TIMED_OUT : GPU_FAILED;
	gpu->timeouts = hung;
	TEXT_FORMAT(gpu->error, "NVML has not answered for it: %s",
		    answer->end == ANSWER_DONE ? "the answer is incomplete" : answer->why.text);
}

/* A helper that ends well with nothing but its start has found the GPU hidden or gone. */
static void take_own_answer(struct attempt *attempt, const struct helper_call *call)
{
	struct gpu_reading *reading = &attempt->reading;
	bool started = take_parts(attempt, call) >= 0;
	struct gpu *gpu = entry(attempt, call->key);

	if (gpu->state != GPU_TIMED_OUT)
		return;
	if (started && call->answer.end == ANSWER_DONE && call->answer.count == 1) {
		ARRAY_REMOVE(reading->gpus, reading->count, (size_t)(gpu - reading->gpus));
		return;
	}
	note_silence(gpu, &call->answer);
	/* A hang while the library starts does not count against this GPU. */
	if (!started && call->answer.end == ANSWER_TIMED_OUT)
		gpu->timeouts = 0;
}

static void read_unanswered(struct attempt *attempt)
{
	struct helper_call *calls = calloc(MAX_GPUS, sizeof *calls);
	char keys[MAX_GPUS][PCI_SIZE];
	size_t count = 0;

	attempt->no_memory |= !calls;
	for (size_t i = 0; calls && i < attempt->reading.count; i++) {
		if (attempt->reading.gpus[i].state != GPU_TIMED_OUT)
			continue;
		TEXT_SET(keys[count], attempt->reading.gpus[i].pci);
		calls[count].key = keys[count];
		count++;
	}
	if (count)
		run(attempt, calls, count, reader_time_left(attempt->reader));
	for (size_t i = 0; i < count; i++) {
		take_own_answer(attempt, &calls[i]);
		answer_free(&calls[i].answer);
	}
	free(calls);
}

/* The GPU that has not answered, if there is exactly one. */
static struct gpu *only_unanswered(const struct gpu_reading *reading)
{
	struct gpu *only = NULL;

	for (size_t i = 0; i < reading->count; i++) {
		if (reading->gpus[i].state == GPU_TIMED_OUT && only)
			return NULL;
		if (reading->gpus[i].state == GPU_TIMED_OUT)
			only = &reading->gpus[i];
	}
	return only;
}

/* If several GPUs have not answered, one may have held up the others on a lock in the library. */
static void read_the_rest(struct attempt *attempt, const struct answer *answer, size_t expected)
{
	struct gpu_reading *reading = &attempt->reading;
	struct gpu *only;

	if (reading->count < expected)
		add_known_gpus(attempt);
	if (answer->end == ANSWER_TIMED_OUT && (only = only_unanswered(reading)))
		note_silence(only, answer);
	else
		read_unanswered(attempt);
	reading->unnamed = expected > reading->count ? expected - reading->count : 0;
}

enum answer_end attempt_together(struct attempt *attempt)
{
	struct helper_call call = {ALL_GPUS};
	enum answer_end end;
	int64_t expected;

	/* An eighth is kept for a second round. Rounding keeps the timeout's message steady. */
	run(attempt, &call, 1, roundup(reader_time_left(attempt->reader) * 7 / 8, 50));
	if ((expected = take_parts(attempt, &call)) >= 0)
		read_the_rest(attempt, &call.answer, (size_t)expected);
	end = call.answer.end;
	answer_free(&call.answer);
	return end;
}

void attempt_apart(struct attempt *attempt)
{
	add_known_gpus(attempt);
	read_unanswered(attempt);
}
