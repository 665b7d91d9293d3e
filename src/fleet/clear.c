/*
 * After the clear, each node is asked for its status, and a dry run asks only that. The reply to
 * the clear would not do: it lacks the other findings, and in the first release the schedulers.
 */
#include "fleet/clear.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "fleet/marks.h"
#include "fleet/tree.h"

/* It is a latch of the enforcer, and no finding. */
#define BOUNCING "bouncing"

enum { REMARK_SIZE = 1024 };

enum { FAILED, STILL_OPEN, WOULD_CLEAR, CLEARED, NOT_OPEN };
static const struct outcome_word words[] = {
	{"failed", TONE_UNKNOWN}, {"still_open", TONE_BAD}, {"would_clear", TONE_WARN},
	{"cleared", TONE_GOOD},	  {"not_open", TONE_PLAIN}, {0},
};

struct cleared_node {
	int64_t cleared;
	bool took_clear, unstored, gave_status;
	enum verdict verdict;
	bool out, knows_out;
};

struct round {
	const struct clear_order *order;
	struct clearing *clearing;
	size_t missed;
};

int clear_check(const struct clear_order *order, struct error *err)
{
	const char *codes[MOST_CODES + 1];
	json_t *subject = json_string(order->subject ? order->subject : "any");
	size_t len = json_string_length(subject);

	json_decref(subject);
	if (!len || len >= SUBJECT_SIZE)
		return error_set(
			err,
			"expected a subject of 1 to %d bytes in UTF-8; leave it out to clear every subject",
			SUBJECT_SIZE - 1);
	if (code_find(order->code) || text_equal(order->code, BOUNCING))
		return 0;
	code_list_names(codes);
	/* "xid" is no misspelling of gpu_xid, but it is a part of it. */
	for (const char *const *name = codes; strlen(order->code) >= 3 && *name; name++)
		if (strcasestr(*name, order->code))
			return error_set(err, "no finding has the code '%s'; did you mean '%s'?",
					 order->code, *name);
	return error_set(err, "no finding has the code '%.80s'%s", order->code,
			 text_suggest(order->code, TEXTS(BOUNCING), "").text[0]
				 ? "; did you mean '" BOUNCING "'?"
				 : text_suggest(order->code, codes, "").text);
}

static int on_cleared(void *arg, const struct answer *answer)
{
	struct round *round = arg;
	struct cleared_node *node = &round->clearing->nodes[answer->node];
	int64_t cleared = json_get_int(answer->json, "cleared", -1);
	char remark[REMARK_SIZE];

	if (cleared >= 0) {
		*node = (struct cleared_node){
			cleared, true, json_is_false(json_object_get(answer->json, "stored"))};
		round->missed += node->unstored;
		return 0;
	}
	round->missed++;
	TEXT_SET(remark, answer->failure
				 ? answer->failure
				 : "the answer says nothing of a clear; is that a Ripstop agent?");
	return outcomes_set(&round->clearing->outcomes, answer->node, FAILED, remark);
}

/* As judge_clear chooses. */
static bool is_meant(const struct clear_order *order, const json_t *finding)
{
	bool named = !order->subject;

	for (const char *const *key = TEXTS("subject", "device", "pci"); *key && !named; key++)
		named = text_equal(json_get_text(finding, *key), order->subject);
	return named && text_equal(json_get_text(finding, "code"), order->code);
}

/* What keeps a node out although it has no such finding: see ripstop clear in ripstop(1). */
static bool is_latch_meant(const struct clear_order *order, const json_t *entry)
{
	if (text_equal(order->code, BOUNCING))
		return json_says(entry, "latched");
	return json_says(entry, "held") && strstr(json_get_text(entry, "waits_for"), order->code) &&
	       (!order->subject || strstr(json_get_text(entry, "reason"), order->subject));
}

struct prospect {
	int64_t clearable, staying;
	char faults[256]; /* the critical findings that the clear leaves */
};

/* Only a latched finding says what clears it. Any other is raised again by the next reading. */
static struct prospect prospect_of(const struct clear_order *order, const json_t *findings,
				   const json_t *entries)
{
	struct prospect prospect = {0};

	for (size_t i = 0; i < json_array_size(findings); i++) {
		const json_t *finding = json_array_get(findings, i);

		if (is_meant(order, finding) && order->dry_run &&
		    json_get_text(finding, "clears")[0]) {
			prospect.clearable++;
			continue;
		}
		prospect.staying += is_meant(order, finding);
		if (text_equal(json_get_text(finding, "severity"),
			       severity_names[SEVERITY_CRITICAL]))
			TEXT_APPEND(prospect.faults, "%s%s %s", prospect.faults[0] ? ", " : "",
				    json_get_text(finding, "code"),
				    json_get_text(finding, "subject"));
	}
	for (size_t i = 0; order->dry_run && i < json_array_size(entries); i++)
		prospect.clearable += is_latch_meant(order, json_array_get(entries, i));
	return prospect;
}

static void describe_entry(const json_t *entry, struct buf *remark)
{
	const char *waits = json_get_text(entry, "waits_for"),
		   *other = json_get_text(entry, "other");
	const char *scheduler = json_get_text(entry, "scheduler");

	if (json_says(entry, "really_out") || entry_is_simulated(entry)) {
		buf_printf(remark, "; %s out of %s",
			   entry_is_simulated(entry) ? "its dry run would keep it" : "still",
			   scheduler);
		/*
		 * The reason differs from node to node, by its boot's id, so it is shown only for
		 * the first release, which does not say what it waits for.
		 */
		if (json_object_get(entry, "waits_for"))
			buf_printf(remark, ", and %s%s", waits[0] ? "waits for " : "returns now",
				   waits);
		else if (json_says(entry, "latched"))
			buf_puts(remark, ", and waits for ripstop clear " BOUNCING);
		else
			buf_printf(remark, " (%s)", json_get_text(entry, "reason"));
	} else if (other[0]) {
		buf_printf(remark, "; still out of %s, kept by someone else (%s)", scheduler,
			   other);
	} else {
		buf_printf(remark, "; not kept out of %s", scheduler);
	}
	if (json_get_text(entry, "error")[0])
		buf_printf(remark, "; the last call failed: %s", json_get_text(entry, "error"));
}

static void describe_schedulers(const json_t *entries, struct cleared_node *node,
				struct buf *remark)
{
	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);

		describe_entry(entry, remark);
		node->knows_out = true;
		node->out |= json_says(entry, "really_out") || json_get_text(entry, "other")[0];
	}
	if (!node->knows_out)
		buf_puts(remark, "; its agent acts on no scheduler");
}

static int describe(const struct clear_order *order, const struct answer *answer,
		    const json_t *state, struct cleared_node *node, struct buf *remark)
{
	const json_t *entries = json_object_get(state, "enforce");
	struct prospect prospect =
		prospect_of(order, json_object_get(answer->json, "findings"), entries);

	node->gave_status = true;
	node->verdict = (enum verdict)name_index(verdict_names, json_get_text(state, "verdict"));
	node->cleared += prospect.clearable;
	if (prospect.faults[0])
		buf_printf(remark, "%s: %s", prospect.clearable ? "would stay unfit" : "unfit",
			   prospect.faults);
	else if (prospect.clearable)
		buf_puts(remark, "no other fault makes it unfit");
	else
		buf_printf(remark, "%s%s%s", verdict_names[node->verdict],
			   json_get_text(state, "summary")[0] ? ": " : "",
			   json_get_text(state, "summary"));
	describe_schedulers(entries, node, remark);
	if (prospect.staying)
		return STILL_OPEN;
	if (!node->cleared)
		return NOT_OPEN;
	return order->dry_run ? WOULD_CLEAR : CLEARED;
}

static int on_status(void *arg, const struct answer *answer)
{
	struct round *round = arg;
	struct cleared_node *node = &round->clearing->nodes[answer->node];
	json_t *state = state_read(answer);
	struct buf remark = {0};
	int word = FAILED, rc = -1;

	if (json_says(state, "answered")) {
		word = describe(round->order, answer, state, node, &remark);
	} else {
		round->missed++;
		buf_printf(&remark, "%s%s",
			   node->took_clear ? "it took the clear, and then gave no status: " : "",
			   json_get_text(state, "summary"));
	}
	if (node->unstored)
		buf_puts(&remark, " (not stored yet, so a restart would undo it)");
	if (state && !remark.failed)
		rc = outcomes_set(&round->clearing->outcomes, answer->node, word,
				  buf_text(&remark));
	buf_free(&remark);
	json_decref(state);
	return rc;
}

static bool is_to_ask(void *arg, size_t node)
{
	const struct round *round = arg;

	return round->order->dry_run || round->clearing->nodes[node].took_clear;
}

static int send_clear(const struct fleet *fleet, struct round *round, struct error *err)
{
	json_t *json = json_pack("{s:s, s:s*}", "code", round->order->code, "subject",
				 round->order->subject);
	struct question question = {
		.doing = "clearing",
		.path = "/v1/findings/clear",
		.members = TEXTS("version", "cleared", "stored"),
		.answered = on_cleared,
		.arg = round,
	};
	struct buf body = {0};
	int rc;

	buf_json(&body, json);
	json_decref(json);
	question.body = body.data;
	rc = body.failed ? error_no_memory(err) : fleet_ask(fleet, &question, err);
	buf_free(&body);
	return rc;
}

int clear_run(const struct fleet *fleet, const struct clear_order *order, struct clearing *clearing,
	      struct error *err)
{
	struct round round = {order, clearing};
	const struct question status = {
		.doing = "asking",
		.path = "/v1/status",
		.members = TEXTS(STATE_MEMBERS),
		.answered = on_status,
		.arg = &round,
	};
	const struct outcomes *outcomes = &clearing->outcomes;

	if (!(clearing->nodes = calloc(fleet->targets.count, sizeof *clearing->nodes)))
		return error_no_memory(err);
	if (outcomes_init(&clearing->outcomes, &fleet->targets, words, err) < 0 ||
	    (!order->dry_run && send_clear(fleet, &round, err) < 0) ||
	    fleet_ask_those(fleet, status, is_to_ask, err) < 0)
		return -1;
	if (round.missed)
		return CLEAR_MISSED;
	if (outcomes_count(outcomes, STILL_OPEN) ||
	    outcomes_count(outcomes, NOT_OPEN) == fleet->targets.count)
		return CLEAR_NOT_DONE;
	return CLEAR_DONE;
}

json_t *clearing_to_json(const struct clearing *clearing)
{
	json_t *json = outcomes_to_json(&clearing->outcomes),
	       *nodes = json_object_get(json, "nodes");
	int rc = 0;

	for (size_t i = 0; i < json_array_size(nodes); i++) {
		const struct cleared_node *node = &clearing->nodes[i];
		json_t *entry = json_array_get(nodes, i);

		rc |= json_object_set_new(
			      entry, "verdict",
			      json_string(verdict_names[node->gave_status ? node->verdict
									  : VERDICT_UNKNOWN])) |
		      json_object_set_new(entry, "out",
					  node->knows_out ? json_boolean(node->out) : json_null());
	}
	return json_unless_failed(json, rc);
}

void clearing_free(struct clearing *clearing)
{
	outcomes_free(&clearing->outcomes);
	free(clearing->nodes);
	clearing->nodes = NULL;
}
