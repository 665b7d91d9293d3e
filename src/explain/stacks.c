/* Says in one line where a rank is, and groups the ranks whose stacks are alike. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "explain/attempt.h"

#define MOST_FRAMES 64
#define OWN_FRAMES 2 /* of the job's own code, in one line */
#define MOST_THREADS 3
#define MOST_NEIGHBOURS 4 /* that are searched for the stacks of a stopped rank */
#define MOST_GROUPS 64
#define LONGEST_FRAME 200
#define LONGEST_EXCEPTION 500

struct frame {
	const char *text;
	size_t len;
};

struct stack {
	struct frame frames[MOST_FRAMES]; /* innermost first */
	size_t count;
};

/* A part of a list of threads in the evidence. */
struct threads {
	const json_t *all;
	size_t first, count;
};

static const char *frames_of(const struct rank *rank, const json_t *holder)
{
	int64_t index = json_get_int(holder, "frames", NOT_KNOWN);
	const char *text = json_string_value(json_array_get(rank->frames, (size_t)index));

	return text ? text : "";
}

/* A stack from before the last beat shows a place that the rank has left. */
static const json_t *fresh_threads(const struct rank *rank, const json_t *sampler)
{
	const json_t *stacks = json_object_get(sampler, "stacks");

	if (json_get_time(stacks, "time", 0) - rank->origin->offset < rank->last_beat)
		return NULL;
	return json_object_get(stacks, "threads");
}

static bool is_of_stopped(const json_t *thread)
{
	return text_equal(json_get_text(thread, "role"), "stopped");
}

/* The threads of the stopped process `pid`, which are near the end of a neighbour's. */
static struct threads stopped_threads(const json_t *all, int64_t pid)
{
	struct threads found = {all};

	for (size_t i = json_array_size(all); i-- && is_of_stopped(json_array_get(all, i));) {
		if (json_get_int(json_array_get(all, i), "pid", 0) == pid) {
			found.first = i;
			found.count++;
		}
	}
	return found;
}

/* A stopped rank's own stacks are from before it stopped, so a neighbour's view is better. */
static struct threads threads_of(const struct rank *rank)
{
	const json_t *last = json_object_get(json_object_get(rank->json, "stacks"), "threads");
	int64_t pid = json_get_int(json_array_get(last, 0), "pid", NOT_KNOWN);
	struct threads own = {fresh_threads(rank, rank->json)};

	for (size_t i = 0; i < MIN(json_array_size(rank->neighbours), MOST_NEIGHBOURS); i++) {
		const json_t *neighbour = json_array_get(rank->neighbours, i);
		struct threads seen = stopped_threads(
			json_object_get(json_object_get(neighbour, "stacks"), "threads"), pid);

		if (seen.count && fresh_threads(rank, neighbour))
			return seen;
	}
	while (own.count < json_array_size(own.all) &&
	       !is_of_stopped(json_array_get(own.all, own.count)))
		own.count++;
	return own;
}

static const json_t *thread_at(struct threads threads, size_t index)
{
	return index < threads.count ? json_array_get(threads.all, threads.first + index) : NULL;
}

const char *rank_stack(const struct rank *rank)
{
	return frames_of(rank, thread_at(threads_of(rank), 0));
}

static bool has(const struct frame *frame, const char *text)
{
	return memmem(frame->text, frame->len, text, strlen(text));
}

static bool is_own(const struct frame *frame)
{
	return !has(frame, "/lib/python") && !has(frame, "/lib64/python") &&
	       !has(frame, "-packages/") && !has(frame, "<frozen ");
}

/* A forked worker's stack goes on into its parent's frames, which say nothing of the worker. */
static void split(const char *text, struct stack *stack)
{
	for (stack->count = 0; *text && stack->count < MOST_FRAMES; stack->count++) {
		struct frame *frame = &stack->frames[stack->count];

		*frame = (struct frame){text, strcspn(text, "\n")};
		if (has(frame, "/multiprocessing/process.py:") && has(frame, " in run"))
			break;
		text += frame->len + (text[frame->len] == '\n');
	}
}

static size_t count_own(const struct stack *stack)
{
	size_t count = 0;

	for (size_t i = 0; i < stack->count; i++)
		count += is_own(&stack->frames[i]);
	return count;
}

static void write_cut(const char *text, size_t len, size_t longest, struct buf *out)
{
	char cut[LONGEST_EXCEPTION + 1];

	TEXT_FORMAT(cut, "%.*s", (int)MIN(len, longest), text);
	buf_clean(out, cut);
	buf_puts(out, len > longest ? "..." : "");
}

/* Leaves out the file's folder. */
static void write_frame(const struct frame *frame, struct buf *out)
{
	const char *slash = memrchr(frame->text, '/', frame->len);
	const char *name = slash ? slash + 1 : frame->text;

	write_cut(name, frame->len - (size_t)(name - frame->text), LONGEST_FRAME, out);
}

/* Writes the innermost frames of the job's own code, and then the innermost of all. */
static void write_stack(const struct stack *stack, struct buf *out)
{
	size_t chosen[OWN_FRAMES + 1] = {0}, count = 0, own = 0;
	bool any = !count_own(stack);

	for (size_t i = 0; i < stack->count && own < OWN_FRAMES; i++) {
		bool counts = any || is_own(&stack->frames[i]);

		if (counts || !i)
			chosen[count++] = i;
		own += counts;
	}
	while (count--) {
		write_frame(&stack->frames[chosen[count]], out);
		buf_puts(out, count ? ", " : "");
	}
}

static void write_frames(const char *frames, struct buf *out)
{
	struct stack stack;

	split(frames, &stack);
	write_stack(&stack, out);
}

/* An idle thread or worker has only a library's frames. */
static void write_other_threads(const struct rank *rank, struct buf *out)
{
	struct threads threads = threads_of(rank);
	size_t shown = 0;

	for (size_t i = 1; i < threads.count && shown < MOST_THREADS; i++) {
		const json_t *thread = thread_at(threads, i);
		const char *name = json_get_text(thread, "thread");
		struct stack stack;

		split(frames_of(rank, thread), &stack);
		if (!count_own(&stack) && !strstr(name, "GIL"))
			continue;
		buf_puts(out, out->len ? "\n" : "");
		if (text_equal(json_get_text(thread, "role"), "child"))
			buf_printf(out, "worker %" PRId64, json_get_int(thread, "pid", 0));
		else
			write_cut(name, strlen(name), LONGEST_FRAME, out);
		buf_puts(out, ": ");
		write_stack(&stack, out);
		shown++;
	}
}

static json_t *take_text(struct buf *out)
{
	json_t *text = out->failed ? NULL : json_text(out->data);

	buf_free(out);
	return text;
}

json_t *rank_where(const struct rank *rank, enum trouble trouble)
{
	const json_t *exception = json_object_get(rank->json, "exception");
	const char *text = json_get_text(exception, "text");
	struct buf out = {0};

	if (trouble != TROUBLE_STALLED && text[0]) {
		/* The error that a mismatch raises only misleads, but its frames show the call. */
		if (trouble == TROUBLE_FAILED)
			write_cut(text, strlen(text), LONGEST_EXCEPTION, &out);
		buf_puts(&out, out.len && frames_of(rank, exception)[0] ? "\n" : "");
		write_frames(frames_of(rank, exception), &out);
		return take_text(&out);
	}
	write_frames(rank_stack(rank), &out);
	if (out.len && strstr(json_get_text(thread_at(threads_of(rank), 0), "thread"), "GIL"))
		buf_puts(&out, " (holds the GIL)");
	write_other_threads(rank, &out);
	return take_text(&out);
}

/* A rank's main stack. Once they are sorted, the first of each run stands for its group. */
struct sample {
	const struct rank *rank;
	const char *frames;
};

struct alike {
	const struct sample *samples;
	size_t count;
	bool suspect;
};

static int compare_samples(const void *a, const void *b)
{
	const struct sample *first = a, *second = b;
	int order = first->frames == second->frames ? 0 : strcmp(first->frames, second->frames);

	return order ? order : order_of(first->rank - second->rank, 0);
}

static int compare_oddness(const void *a, const void *b)
{
	const struct alike *first = a, *second = b;
	int order = order_of((int64_t)first->count, (int64_t)second->count);

	order = order ? order : order_of(second->suspect, first->suspect);
	return order ? order : order_of(first->samples->rank - second->samples->rank, 0);
}

/* Such as "0-4,6,8-511". */
static json_t *numbers_of(const struct alike *group)
{
	struct buf out = {0};

	for (size_t i = 0; i < group->count; i++) {
		int64_t first = group->samples[i].rank->number, last = first;

		if (first == NOT_KNOWN)
			continue;
		while (i + 1 < group->count && group->samples[i + 1].rank->number == last + 1)
			last = group->samples[++i].rank->number;
		buf_printf(&out, "%s%" PRId64, out.len ? "," : "", first);
		if (last > first)
			buf_printf(&out, "-%" PRId64, last);
	}
	return take_text(&out);
}

static json_t *alike_to_json(const struct alike *group)
{
	struct buf where = {0};

	write_frames(group->samples->frames, &where);
	return json_pack("{s:I, s:o, s:o, s:o}", "count", (json_int_t)group->count, "ranks",
			 numbers_of(group), "where", take_text(&where), "frames",
			 json_text(group->samples->frames));
}

static size_t find_alike(const struct attempt *attempt, struct sample *samples,
			 struct alike *groups)
{
	size_t sample_count = 0, count = 0;

	FOR_EACH_RANK (rank, attempt)
		if (rank_stack(rank)[0])
			samples[sample_count++] = (struct sample){rank, rank_stack(rank)};
	ARRAY_SORT(samples, sample_count, compare_samples);
	for (size_t i = 0; i < sample_count; i++) {
		if (!i || !text_equal(samples[i].frames, samples[i - 1].frames))
			groups[count++].samples = &samples[i];
		groups[count - 1].count++;
		groups[count - 1].suspect |= samples[i].rank->suspect;
	}
	ARRAY_SORT(groups, count, compare_oddness);
	return count;
}

json_t *attempt_group_stacks(const struct attempt *attempt)
{
	struct sample *samples = calloc(attempt->rank_count + 1, sizeof *samples);
	struct alike *groups = calloc(attempt->rank_count + 1, sizeof *groups);
	size_t count = samples && groups ? find_alike(attempt, samples, groups) : 0;
	json_t *list = json_array();
	int rc = samples && groups ? 0 : -1;

	/* Of too many groups, the largest is kept with the odd ones, to compare them with. */
	for (size_t i = 0; i < count; i++)
		if (i + 1 < MOST_GROUPS || i + 1 == count)
			rc |= json_array_append_new(list, alike_to_json(&groups[i]));
	free(samples);
	free(groups);
	return json_unless_failed(list, rc);
}
