#include "fleet/check.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "fleet/hardware.h"
#include "fleet/offenders.h"
#include "fleet/outcomes.h"
#include "fleet/states.h"
#include "fleet/switches.h"
#include "fleet/tree.h"

#define CHECK_MEMBERS STATE_MEMBERS, "node", "time", "boot_grace"

enum { MOST_OUTAGES = 50000, OFFENDERS_IN_TEXT = 20 };

static const struct outcome_word words[] = {
	{"unfit", TONE_BAD},
	{"unknown", TONE_UNKNOWN},
	{"degraded", TONE_WARN},
	{"fit", TONE_GOOD},
	{0},
};
static const int word_of[] = {
	[VERDICT_UNFIT] = 0,
	[VERDICT_UNKNOWN] = 1,
	[VERDICT_DEGRADED] = 2,
	[VERDICT_FIT] = 3,
};

struct check {
	const struct targets *targets;
	enum check_depth depth;
	int64_t time;
	enum verdict verdict;
	struct outcomes outcomes;
	char **rows;	 /* each node's JSON, as text: a tree would take ten times the memory */
	char **hardware; /* likewise, its rails and parts; NULL for a node that was not asked */
	struct states states;
	struct losses losses;
	json_t *suspects;
	json_t *history; /* or NULL */
};

/* Stores the value as text, and takes its reference. Returns -1 without memory. */
static int keep_text(char **kept, json_t *value)
{
	struct buf text = {0};

	buf_json(&text, value);
	json_decref(value);
	*kept = text.failed ? NULL : strdup(text.data);
	buf_free(&text);
	return *kept ? 0 : -1;
}

/* `body` is NULL for a node that gave no verdict. */
static int keep_row(struct check *check, size_t node, const struct node_verdict *read, json_t *body)
{
	json_t *row = json_pack(
		"{s:o, s:o, s:s, s:o, s:o}", "node", json_text(check->targets->items[node].name),
		"hostname", json_text(json_get_text(body, "node")), "verdict",
		verdict_names[read->verdict], "reason",
		json_text(body ? json_get_text(body, "reason") : read->summary), "findings",
		body ? json_incref(json_object_get(body, "findings")) : json_array());

	return keep_text(&check->rows[node], row);
}

/*
 * Nodes in boot or in maintenance lose links together without a switch fault, so they are skipped.
 */
static int note_losses(struct check *check, const struct answer *answer)
{
	int64_t now = answer->response->received.wall;

	if (json_says(answer->json, "boot_grace") ||
	    json_is_object(json_object_get(answer->json, "maintenance")))
		return 0;
	return losses_add(&check->losses, check->targets->items[answer->node].name,
			  json_object_get(answer->json, "findings"),
			  json_get_time(answer->json, "time", now) - now);
}

static int on_status(void *arg, const struct answer *answer)
{
	struct check *check = arg;
	struct node_verdict read;
	json_t *body = verdict_read(&read, answer) == 0 ? answer->json : NULL;

	check->verdict = verdict_worse(check->verdict, read.verdict);
	if (states_add(&check->states, answer) < 0 || (body && note_losses(check, answer) < 0) ||
	    (check->depth != CHECK_SUMMARIES && keep_row(check, answer->node, &read, body) < 0))
		return -1;
	return outcomes_set(&check->outcomes, answer->node, word_of[read.verdict], read.summary);
}

static int on_ports(void *arg, const struct answer *answer)
{
	struct check *check = arg;

	return keep_text(&check->hardware[answer->node], hardware_of(answer->json));
}

static bool has_answered(void *check, size_t node)
{
	const json_t *state = ((const struct check *)check)->states.items[node];

	return !state || json_says(state, "answered");
}

/* Skips the nodes that did not answer the first request, to avoid a second timeout. */
static int ask_rails(struct check *check, const struct fleet *fleet, struct error *err)
{
	const struct question question = {
		.doing = "reading ports",
		.path = "/v1/verdict",
		.members = TEXTS("version", "ports", "gpus"),
		.answered = on_ports,
		.arg = check,
	};

	return fleet_ask_those(fleet, question, has_answered, err);
}

/*
 * Adds a node's marks to its line. Two marks are left out because the line already says them: that
 * the node did not answer, and that it is unfit while no enforcement is set up.
 */
static int show_marks(struct check *check, size_t node)
{
	const struct outcome *outcome = &check->outcomes.items[node];
	const json_t *state = check->states.items[node];
	json_t *marks = marks_of(state);
	char names[256] = "", remark[1024];

	if (!marks)
		return -1;
	for (int mark = 0; mark < MARKS; mark++)
		if (json_object_get(marks, mark_texts[mark].name) && mark != MARK_NO_ANSWER &&
		    mark != MARK_UNENFORCED)
			TEXT_APPEND(names, "%s%s", names[0] ? ", " : "", mark_texts[mark].name);
	json_decref(marks);
	if (!names[0])
		return 0;
	TEXT_FORMAT(remark, "%s [%s]", outcome->remark ? outcome->remark : "", names);
	return outcomes_set(&check->outcomes, node, outcome->word, text_trim(remark));
}

static int run(struct check *check, const struct fleet *fleet, struct error *err)
{
	const struct question question = {
		.doing = "checking",
		.path = "/v1/status",
		.members = TEXTS(CHECK_MEMBERS),
		.answered = on_status,
		.arg = check,
	};

	if (!(check->rows = calloc(fleet->targets.count, sizeof *check->rows)) ||
	    !(check->hardware = calloc(fleet->targets.count, sizeof *check->hardware)))
		return error_no_memory(err);
	if (outcomes_init(&check->outcomes, &fleet->targets, words, err) < 0 ||
	    states_init(&check->states, fleet, err) < 0 || fleet_ask(fleet, &question, err) < 0 ||
	    states_finish(&check->states, err) < 0 ||
	    (check->depth == CHECK_RAILS && ask_rails(check, fleet, err) < 0))
		return -1;
	for (size_t i = 0; i < fleet->targets.count; i++)
		if (check->states.items[i] && show_marks(check, i) < 0)
			return error_no_memory(err);
	return (check->suspects = losses_suspects(&check->losses)) ? 0 : error_no_memory(err);
}

struct check *check_run(const struct fleet *fleet, enum check_depth depth, struct error *err)
{
	struct check *check = malloc(sizeof *check);

	if (check)
		*check = (struct check){&fleet->targets, depth, clock_wall(), VERDICT_FIT};
	if ((check ? run(check, fleet, err) : error_no_memory(err)) == 0)
		return check;
	check_destroy(check);
	return NULL;
}

static int compare_newest_first(const void *a, const void *b)
{
	return strcmp(json_get_text(*(json_t *const *)b, "start"),
		      json_get_text(*(json_t *const *)a, "start"));
}

/* Takes both references. */
static json_t *with_outages(json_t *history, json_t *outages)
{
	json_int_t left_out = 0;

	outages = json_sorted(outages, compare_newest_first);
	for (size_t count = json_array_size(outages); count > MOST_OUTAGES; count--, left_out++)
		json_array_remove(outages, count - 1);
	return json_with(json_with(history, "outages", outages), "left_out",
			 json_integer(left_out));
}

void check_add_history(struct check *check, const struct fleet *fleet, int64_t since, int64_t until)
{
	struct fleet heard = *fleet;
	struct error err;
	json_t *history = NULL, *outages = json_array();

	error_no_memory(&err);
	heard.targets = (struct targets){calloc(fleet->targets.count, sizeof(struct target))};
	if (heard.targets.items && outages) {
		for (size_t i = 0; i < fleet->targets.count; i++)
			if (has_answered(check, i))
				heard.targets.items[heard.targets.count++] =
					fleet->targets.items[i];
		if (heard.targets.count)
			history = offenders_run(&heard, since, until, outages, &err);
		else
			error_set(&err, "no node answered");
	}
	if (!(check->history = with_outages(history, outages)))
		check->history = json_pack("{s:o}", "error", json_text(err.text));
	free(heard.targets.items);
}

void check_destroy(struct check *check)
{
	if (!check)
		return;
	for (size_t i = 0; check->hardware && i < check->targets->count; i++) {
		free(check->rows[i]);
		free(check->hardware[i]);
	}
	free(check->rows);
	free(check->hardware);
	states_free(&check->states);
	outcomes_free(&check->outcomes);
	losses_free(&check->losses);
	json_decref(check->suspects);
	json_decref(check->history);
	free(check);
}

enum verdict check_verdict(const struct check *check)
{
	return check->verdict;
}

void check_text(const struct check *check, bool colour, struct buf *out)
{
	for (size_t i = 0; i < json_array_size(check->suspects); i++) {
		const json_t *suspect = json_array_get(check->suspects, i);

		buf_printf(out, "switch suspected: %s, at %s\n  %s\n  %s\n\n",
			   json_get_text(suspect, "message"), json_get_text(suspect, "since"),
			   json_get_text(suspect, "hostlist"), json_get_text(suspect, "action"));
	}
	outcomes_text(&check->outcomes, colour, out);
	if (json_object_get(check->history, "offenders")) {
		buf_putc(out, '\n');
		offenders_text(check->history, OFFENDERS_IN_TEXT, out);
	} else if (check->history) {
		buf_printf(out, "\nThe past could not be read: %s\n",
			   json_get_text(check->history, "error"));
	}
}

static void put_member(struct buf *out, const char *key, json_t *value)
{
	buf_printf(out, ",\"%s\":", key);
	buf_json(out, value);
	json_decref(value);
}

/* Joins the stored objects, and the marks that were learnt later, into one object. */
static void put_row(const struct check *check, size_t node, struct buf *out)
{
	buf_add(out, check->rows[node], strlen(check->rows[node]) - 1);
	put_member(out, "marks", marks_of(check->states.items[node]));
	if (check->depth == CHECK_RAILS)
		buf_printf(out, ",%s",
			   check->hardware[node] ? check->hardware[node] + 1 : "\"rails\":[]}");
	else
		buf_putc(out, '}');
}

void check_json(const struct check *check, struct buf *out)
{
	buf_puts(out, "{\"version\":1");
	put_member(out, "time", json_time(check->time));
	put_member(out, "verdict", json_string(verdict_names[check->verdict]));
	put_member(out, "counts", outcomes_counts(&check->outcomes));
	put_member(out, "switches", json_incref(check->suspects));
	put_member(out, "groups", outcomes_groups(&check->outcomes, "verdict"));
	put_member(out, "marks", states_groups(&check->states));
	if (check->history)
		put_member(out, "history", json_incref(check->history));
	buf_puts(out, ",\"nodes\":[");
	for (size_t i = 0; i < check->targets->count; i++) {
		buf_puts(out, i ? "," : "");
		put_row(check, i, out);
	}
	buf_puts(out, "]}\n");
}
