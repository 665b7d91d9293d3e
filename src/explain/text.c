/* An explanation for a terminal. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
#include "explain/explain.h"

#define MOST_RANKS 16
#define MOST_EVENTS 40
/* A traced job's answer stands by itself, so less is shown below it. */
#define MOST_TRACED_ROWS 8
#define MOST_STACKS 5
#define LONGEST_LIST 40

static bool is_traced(const json_t *explanation)
{
	return json_is_true(json_object_get(explanation, "traced"));
}

static struct unit_text number(const json_t *object, const char *key)
{
	struct unit_text cell = {""};

	if (json_is_integer(json_object_get(object, key)))
		TEXT_FORMAT(cell.text, "%" PRId64, json_get_int(object, key, 0));
	return cell;
}

static struct unit_text status(const json_t *rank)
{
	struct unit_text cell;

	TEXT_FORMAT(cell.text, "%s%s", json_get_text(rank, "status"),
		    json_is_true(json_object_get(rank, "suspect")) ? ", suspect" : "");
	return cell;
}

static void write_line(const char *prefix, const char *text, struct buf *out)
{
	buf_puts(out, prefix);
	buf_clean(out, text ? text : "");
	buf_putc(out, '\n');
}

static void write_rest(size_t count, const char *what, struct buf *out)
{
	if (count)
		buf_printf(out, "and %zu more %s; --json has them all\n", count, what);
}

static void write_ranks(const json_t *ranks, struct buf *out)
{
	size_t shown = MIN(json_array_size(ranks), MOST_RANKS);
	struct table table = {0};

	if (!shown)
		return;
	TABLE_ROW(&table, "NODE", "RANK", "PID", "STATUS", "STEP", "LAST BEAT", "STATE", "WCHAN");
	for (size_t i = 0; i < shown; i++) {
		const json_t *rank = json_array_get(ranks, i);

		TABLE_ROW(&table, json_get_text(rank, "node"), number(rank, "rank").text,
			  number(rank, "pid").text, status(rank).text, number(rank, "step").text,
			  json_get_text(rank, "last_beat"), json_get_text(rank, "state"),
			  json_get_text(rank, "wchan"));
	}
	buf_putc(out, '\n');
	table_finish(&table, out);
	write_rest(json_array_size(ranks) - shown, "processes", out);
}

static void write_traced_ranks(const json_t *ranks, struct buf *out)
{
	size_t shown = MIN(json_array_size(ranks), MOST_TRACED_ROWS);
	struct table table = {0};

	TABLE_ROW(&table, "NODE", "RANK", "PID", "GPU", "STATUS", "LAST PROGRESS", "ACTIVITY");
	for (size_t i = 0; i < shown; i++) {
		const json_t *rank = json_array_get(ranks, i);

		TABLE_ROW(&table, json_get_text(rank, "node"), number(rank, "rank").text,
			  number(rank, "pid").text, json_get_text(rank, "gpu"), status(rank).text,
			  json_get_text(rank, "last_beat"), json_get_text(rank, "activity"));
	}
	buf_putc(out, '\n');
	table_finish(&table, out);
	write_rest(json_array_size(ranks) - shown, "ranks", out);
}

/* Shows the rarest stacks, and the commonest to compare them with. */
static void write_stacks(const json_t *stacks, struct buf *out)
{
	size_t count = json_array_size(stacks), shown = MIN(count, MOST_STACKS);
	struct table table = {0};

	if (!shown)
		return;
	TABLE_ROW(&table, "COUNT", "RANKS", "STACK");
	for (size_t i = 0; i < shown; i++) {
		const json_t *stack = json_array_get(stacks, i + 1 < shown ? i : count - 1);
		const char *all = json_get_text(stack, "ranks");
		char ranks[LONGEST_LIST + sizeof "..."], *comma;

		if (!text_copy(ranks, LONGEST_LIST, all) && (comma = strrchr(ranks, ',')))
			text_copy(comma + 1, sizeof "...", "...");
		TABLE_ROW(&table, number(stack, "count").text, ranks,
			  json_get_text(stack, "where"));
	}
	buf_putc(out, '\n');
	table_finish(&table, out);
	write_rest(count - shown, "stacks", out);
}

static bool is_cause(const json_t *event)
{
	return json_is_true(json_object_get(event, "cause"));
}

/* A long timeline is shown from just before its cause, or else to its end. */
static size_t first_shown(const json_t *timeline, size_t most)
{
	size_t count = json_array_size(timeline), first = count - MIN(count, most);

	for (size_t i = 0; i < count; i++)
		if (is_cause(json_array_get(timeline, i)))
			return MIN(first, i - MIN(i, most / 4));
	return first;
}

static void write_timeline(const json_t *timeline, size_t most, struct buf *out)
{
	size_t shown = MIN(json_array_size(timeline), most), first = first_shown(timeline, most);
	struct table table = {0};

	if (!shown)
		return;
	TABLE_ROW(&table, "TIME", "NODE", "EVENT", "WHAT");
	for (size_t i = first; i < first + shown; i++) {
		const json_t *event = json_array_get(timeline, i);
		const char *subject = json_get_text(event, "subject");
		char what[512];

		TEXT_FORMAT(what, "%s%s%s%s", subject, subject[0] ? " " : "",
			    json_get_text(event, "message"), is_cause(event) ? "  <- cause" : "");
		TABLE_ROW(&table, json_get_text(event, "time"), json_get_text(event, "node"),
			  json_get_text(event, "kind"), what);
	}
	buf_putc(out, '\n');
	table_finish(&table, out);
	write_rest(json_array_size(timeline) - shown, "events", out);
}

static void write_gaps(const json_t *explanation, struct buf *out)
{
	const json_t *unreachable = json_object_get(explanation, "unreachable");
	size_t count = json_array_size(unreachable);
	size_t shown = is_traced(explanation) ? MIN(count, MOST_TRACED_ROWS) : count;

	for (size_t i = 0; i < shown; i++) {
		buf_puts(out, "  The cause may lie on ");
		buf_clean(out, json_get_text(json_array_get(unreachable, i), "node"));
		write_line(", which gave no evidence: ",
			   json_get_text(json_array_get(unreachable, i), "error"), out);
	}
	buf_puts(out, count > shown ? "  " : "");
	write_rest(count - shown, "such nodes", out);
	if (json_is_true(json_object_get(explanation, "truncated")))
		buf_puts(out,
			 "  The job has more events than were read; the oldest are left out.\n");
}

void explain_headline(const json_t *explanation, struct buf *out)
{
	const json_t *evidence = json_object_get(explanation, "evidence");
	const char *action = json_get_text(json_object_get(explanation, "cause"), "action");

	write_line("", json_get_text(explanation, "summary"), out);
	if (json_array_size(evidence) && !is_traced(explanation))
		buf_putc(out, '\n');
	for (size_t i = 0; i < json_array_size(evidence); i++)
		write_line("  ", json_string_value(json_array_get(evidence, i)), out);
	if (action[0])
		write_line("  ", action, out);
}

void explain_text(const json_t *explanation, struct buf *out)
{
	bool traced = is_traced(explanation);

	explain_headline(explanation, out);
	write_gaps(explanation, out);
	write_stacks(json_object_get(explanation, "stacks"), out);
	(traced ? write_traced_ranks : write_ranks)(json_object_get(explanation, "ranks"), out);
	write_timeline(json_object_get(explanation, "timeline"),
		       traced ? MOST_TRACED_ROWS : MOST_EVENTS, out);
}
