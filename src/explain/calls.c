/* Says what each rank has called, if none is named. Ranks that did the same share a line. */
#include <inttypes.h>

#include "explain/attempt.h"
#include "explain/words.h"

#define MOST_LINES 8
#define MOST_NUMBERS 4

static void write_call_and_size(const struct attempt *attempt, struct call call, struct buf *out)
{
	buf_printf(out, "%s %" PRId64, call.name[0] ? call.name : "collective", call.number);
	if (call.count != NOT_KNOWN) {
		buf_puts(out, " (");
		words_number(call.count, out);
		buf_printf(out, " %s)", call.type[0] ? call.type : "elements");
	}
	answer_write_group(attempt, call.member, out);
}

static void write_wait(const struct attempt *attempt, const struct rank *rank, struct buf *out)
{
	const struct membership *member = rank->waits_in;
	int64_t other = rank->waits_for ? rank->waits_for->number : NOT_KNOWN;

	if (rank->waits_to) {
		buf_printf(out, "a %s", rank->waits_to);
		answer_write_group(attempt, member, out);
	} else {
		int64_t open = member->completed + (member->enqueued > member->completed);

		write_call_and_size(attempt, call_numbered(member, open), out);
	}
	if (other >= 0)
		buf_printf(out, ", waiting for rank %" PRId64, other);
}

/* `callers` has a list of rank numbers for each text. This frees the text. */
static int add_caller(json_t *callers, const struct rank *rank, struct buf *text)
{
	json_t *key = words_take(text);
	const char *name = json_string_value(key);
	int rc = name ? 0 : -1;

	if (name && !json_object_get(callers, name))
		rc = json_object_set_new(callers, name, json_array());
	if (rc == 0)
		rc = json_array_append_new(json_object_get(callers, name),
					   json_integer(rank->number));
	json_decref(key);
	return rc;
}

static int list_callers(const struct attempt *attempt, const struct diagnosis *diagnosis,
			json_t *callers)
{
	struct buf text = {0};
	int rc = 0;

	if (diagnosis->trouble == TROUBLE_MISMATCH) {
		FOR_EACH_MEMBER (member, diagnosis->odd.member->group) {
			if (member->enqueued < diagnosis->odd.number || member->rank->number < 0)
				continue;
			write_call_and_size(attempt, call_numbered(member, diagnosis->odd.number),
					    &text);
			rc |= add_caller(callers, member->rank, &text);
		}
		return rc;
	}
	FOR_EACH_RANK (rank, attempt) {
		if (rank->waits_in && rank->number >= 0) {
			write_wait(attempt, rank, &text);
			rc |= add_caller(callers, rank, &text);
		}
	}
	return rc;
}

static json_t *line_of(const json_t *numbers, const char *call)
{
	size_t count = json_array_size(numbers);
	struct buf out = {0};

	buf_puts(&out, count == 1 ? "Rank" : "Ranks");
	for (size_t i = 0; i < count && i < MOST_NUMBERS; i++)
		buf_printf(&out, "%s %lld", words_joint(i, count),
			   json_integer_value(json_array_get(numbers, i)));
	if (count > MOST_NUMBERS) {
		buf_puts(&out, " and ");
		words_number((int64_t)(count - MOST_NUMBERS), &out);
		buf_puts(&out, " more");
	}
	buf_printf(&out, " called %s", call);
	return words_sentence(&out);
}

static const char *find_rarest(json_t *callers)
{
	const char *rarest = NULL, *call;
	size_t fewest = SIZE_MAX;
	json_t *numbers;

	json_object_foreach (callers, call, numbers) {
		if (json_array_size(numbers) < fewest) {
			fewest = json_array_size(numbers);
			rarest = call;
		}
	}
	return rarest;
}

int answer_add_calls(json_t *lines, const struct attempt *attempt,
		     const struct diagnosis *diagnosis)
{
	json_t *callers = json_object();
	int rc = list_callers(attempt, diagnosis, callers);
	const char *call;

	for (size_t i = 0; rc == 0 && i < MOST_LINES && (call = find_rarest(callers)); i++)
		rc = json_array_append_new(lines, line_of(json_object_get(callers, call), call)) |
		     json_object_del(callers, call);
	if (json_object_size(callers))
		rc |= json_array_append_new(lines, json_sprintf("Other calls left out: %zu.",
								json_object_size(callers)));
	json_decref(callers);
	return rc;
}
