#include "fleet/maintenance.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "fleet/tree.h"

/* A wait may last for hours, so a node is given up only after several lost answers in a row. */
enum { POLL_SECONDS = 2, MOST_MISSES = 5 };

enum { FAILED, IN_MAINTENANCE, IN_SERVICE };
static const struct outcome_word words[] = {
	{"failed", TONE_UNKNOWN},
	{"in_maintenance", TONE_WARN},
	{"in_service", TONE_GOOD},
	{0},
};

/* Except for the first, these match the agent's values for the "progress" of a drain. */
enum { CANNOT_DRAIN = 1, NOT_KNOWN, DRAINING, EMPTY };
static const struct outcome_word drain_words[] = {
	{"failed", TONE_UNKNOWN}, {"cannot_drain", TONE_BAD}, {"unknown", TONE_UNKNOWN},
	{"draining", TONE_WARN},  {"empty", TONE_GOOD},	      {0},
};

struct results {
	struct outcomes *outcomes;
	size_t unstored;
	int *misses; /* for each node: answers lost in a row */
};

/* Times are rounded to the minute, so that nodes that started together share a line. */
struct maintenance_text maintenance_remark(const json_t *maintenance)
{
	const char *reason = json_get_text(maintenance, "reason");
	const char *detail = json_get_text(maintenance, "detail");
	struct maintenance_text remark;

	TEXT_FORMAT(remark.text, "until %.16sZ%s%.300s%s%s", json_get_text(maintenance, "until"),
		    reason[0] ? ": " : "", reason, detail[0] ? "; " : "", detail);
	return remark;
}

static int word_for(const struct outcomes *outcomes, const json_t *state)
{
	if (outcomes->words == words)
		return json_is_object(state) ? IN_MAINTENANCE : IN_SERVICE;
	for (int word = 0; drain_words[word].text; word++)
		if (text_equal(drain_words[word].text, json_get_text(state, "progress")))
			return word;
	return FAILED;
}

static const char *failure_of(const struct answer *answer)
{
	if (!answer->failure)
		return "the answer says nothing of maintenance";
	if (strstr(answer->failure, "unknown key 'drain'"))
		return "its agent is too old for --drain, and nothing was changed; upgrade it, or "
		       "drain the node by hand and leave out --drain";
	return answer->failure;
}

static int on_answer(void *arg, const struct answer *answer)
{
	struct results *results = arg;
	const json_t *state = json_object_get(answer->json, "maintenance");
	int word = word_for(results->outcomes, state);
	struct maintenance_text remark = {""};

	if (!json_is_object(state) && !json_is_null(state))
		return outcomes_set(results->outcomes, answer->node, FAILED, failure_of(answer));
	if (word == FAILED)
		TEXT_SET(remark.text, "its drain ended before the node was empty");
	else if (json_is_object(state))
		remark = maintenance_remark(state);
	if (json_is_false(json_object_get(answer->json, "stored"))) {
		TEXT_APPEND(remark.text, " (not stored yet, so a restart would undo it)");
		results->unstored++;
	}
	return outcomes_set(results->outcomes, answer->node, word, text_trim(remark.text));
}

static int on_poll(void *arg, const struct answer *answer)
{
	int *misses = &((struct results *)arg)->misses[answer->node];

	*misses = answer->failure ? *misses + 1 : 0;
	return *misses && *misses < MOST_MISSES ? 0 : on_answer(arg, answer);
}

static bool is_draining(void *results, size_t node)
{
	return ((const struct results *)results)->outcomes->items[node].word == DRAINING;
}

static void tell_of_wait(const struct maintenance_order *order, const struct outcomes *outcomes)
{
	json_t *names = json_array(), *hostlist;

	for (size_t i = 0; i < outcomes->targets->count; i++)
		if (outcomes->items[i].word == DRAINING)
			json_array_append_new(names, json_text(outcomes->targets->items[i].name));
	hostlist = names_fold(names);
	order->tell("%zu of %zu nodes are empty; waiting for %s", outcomes_count(outcomes, EMPTY),
		    outcomes->targets->count,
		    json_is_string(hostlist) ? json_string_value(hostlist) : "the rest");
	json_decref(hostlist);
	json_decref(names);
}

/* Waits until the nodes have no jobs, or until the maintenance ends. */
static int await_empty(const struct fleet *fleet, const struct maintenance_order *order,
		       struct results *results, struct error *err)
{
	const struct question question = {
		.doing = "waiting",
		.path = "/v1/status",
		.members = TEXTS("version", "maintenance"),
		.answered = on_poll,
		.arg = results,
	};
	size_t left, told = 0;
	int rc = 0;

	if (!(results->misses = calloc(fleet->targets.count, sizeof *results->misses)))
		return error_no_memory(err);
	while (rc == 0 && (left = outcomes_count(results->outcomes, DRAINING))) {
		if (left != told)
			tell_of_wait(order, results->outcomes);
		told = left;
		sleep(POLL_SECONDS);
		rc = fleet_ask_those(fleet, question, is_draining, err);
	}
	free(results->misses);
	return rc;
}

/* An older agent refuses the member "drain", so it is sent only when it is true. */
static void write_body(const struct maintenance_order *order, struct buf *body)
{
	json_t *json =
		json_pack("{s:o, s:o, s:o*}", "for", json_text(order->duration), "reason",
			  json_text(order->reason), "drain", order->drain ? json_true() : NULL);

	buf_json(body, json);
	json_decref(json);
}

int maintenance_run(const struct fleet *fleet, const struct maintenance_order *order,
		    struct outcomes *outcomes, struct error *err)
{
	struct results results = {outcomes};
	struct question question = {
		.doing = "asking",
		.method = order->end ? "DELETE" : NULL,
		.path = order->duration || order->end ? "/v1/maintenance" : "/v1/status",
		.members = TEXTS("version", "maintenance", "stored"),
		.answered = on_answer,
		.arg = &results,
	};
	struct buf body = {0};
	size_t missed;
	int rc = outcomes_init(outcomes, &fleet->targets, order->drain ? drain_words : words, err);

	if (order->duration)
		write_body(order, &body);
	question.body = body.data;
	if (rc == 0)
		rc = body.failed ? error_no_memory(err) : fleet_ask(fleet, &question, err);
	buf_free(&body);
	if (rc < 0 ||
	    (order->drain && !order->no_wait && await_empty(fleet, order, &results, err) < 0))
		return -1;
	missed = outcomes_count(outcomes, FAILED) + results.unstored;
	if (order->drain)
		missed += outcomes_count(outcomes, CANNOT_DRAIN) +
			  outcomes_count(outcomes, NOT_KNOWN);
	return (int)missed;
}
