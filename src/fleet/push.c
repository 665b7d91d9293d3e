#include "fleet/push.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "base/text.h"
#include "fleet/record.h"
#include "fleet/verdict.h"
#include "spec/changes.h"

enum { FAILED, REFUSED, HARMED, AT_RISK, CONFLICT, READY, PUSHED, RESTORED, UNCHANGED };
static const struct outcome_word words[] = {
	[FAILED] = {"failed", TONE_UNKNOWN},	[REFUSED] = {"refused", TONE_BAD},
	[HARMED] = {"harmed", TONE_BAD},	[AT_RISK] = {"at_risk", TONE_BAD},
	[CONFLICT] = {"conflict", TONE_WARN},	[READY] = {"ready", TONE_PLAIN},
	[PUSHED] = {"pushed", TONE_GOOD},	[RESTORED] = {"restored", TONE_GOOD},
	[UNCHANGED] = {"unchanged", TONE_GOOD}, {0},
};

struct rollout {
	const struct fleet *fleet;
	struct push *push;
	json_t *undone;		   /* in a rollback, the push as record_find gives it */
	json_t *texts;		   /* each text that a node has, once: {TEXT: TEXT} */
	json_t *replaced;	   /* {NAME: what it has} of the nodes that are to change */
	json_t *expect_healthy;	   /* see "sound" in record.h */
	bool *healthy;		   /* whether each node was healthy before the change */
	size_t *nodes, node_count; /* those that are still to change */
};

static const char *name_of(const struct rollout *rollout, size_t node)
{
	return rollout->fleet->targets.items[node].name;
}

static int set(struct rollout *rollout, size_t node, int word, const char *remark)
{
	return outcomes_set(&rollout->push->outcomes, node, word, remark);
}

static const json_t *recorded(const struct rollout *rollout, size_t node)
{
	return json_object_get(json_object_get(rollout->undone, "replaced"),
			       name_of(rollout, node));
}

/*
 * The text to push to this node, or NULL to remove its pushed spec. An agent refuses an empty text.
 */
static const char *wanted(const struct rollout *rollout, size_t node)
{
	const char *earlier = json_string_value(recorded(rollout, node));

	if (!rollout->undone)
		return rollout->push->spec;
	return earlier && spec_text_says_nothing(earlier, strlen(earlier)) ? NULL : earlier;
}

static bool same_spec(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

/* NULL if it is not text, or without memory. */
static json_t *shared_text(struct rollout *rollout, const struct buf *body)
{
	const char *text = buf_text(body);

	if (strlen(text) != body->len)
		return NULL;
	if (!json_object_get(rollout->texts, text))
		json_object_set_new(rollout->texts, text, json_string(text));
	return json_object_get(rollout->texts, text);
}

static int on_present(void *arg, const struct answer *answer)
{
	struct rollout *rollout = arg;
	size_t node = answer->node;
	bool has_none = answer->response && answer->response->status == 404;
	json_t *has;

	if (rollout->undone && !recorded(rollout, node))
		return set(rollout, node, UNCHANGED, "that push did not change it");
	if (!answer->response || (answer->failure && !has_none))
		return set(rollout, node, FAILED, answer->failure);
	if (!(has = has_none ? json_null() : shared_text(rollout, &answer->response->body)))
		return set(rollout, node, FAILED, "its pushed spec cannot be kept for a rollback");
	if (same_spec(json_string_value(has), wanted(rollout, node)))
		return set(rollout, node, UNCHANGED, "");
	if (rollout->undone && !rollout->push->force &&
	    !json_equal(has, json_object_get(rollout->undone, "spec")))
		return set(rollout, node, CONFLICT,
			   "it has had another push; --force overrides that");
	return json_object_set(rollout->replaced, name_of(rollout, node), has) |
	       set(rollout, node, READY, "");
}

static bool is_healthy(int verdict)
{
	return verdict == VERDICT_FIT || verdict == VERDICT_DEGRADED;
}

static int set_verdict(struct rollout *rollout, size_t node, int word, const char *verb,
		       const struct node_verdict *read)
{
	char remark[sizeof read->summary + 32];

	TEXT_FORMAT(remark, "%s %s%s%s", verb, verdict_names[read->verdict],
		    read->summary[0] ? ": " : "", read->summary);
	return set(rollout, node, word, remark);
}

/* Returns 1 if the push would switch off checks on the node, 0 if not, and -1 without memory. */
static int note_effects(struct rollout *rollout, const struct answer *answer, bool returns)
{
	struct effects *effects = &rollout->push->effects;
	const char *name = name_of(rollout, answer->node);
	const json_t *unjudged = json_object_get(answer->json, "no_longer_judged");

	if (returns && effects_add_returning(effects, name) < 0)
		return -1;
	if (unjudged)
		return effects_add_unjudged(effects, name, unjudged);
	return effects_guess_unjudged(effects, name,
				      json_string_value(json_object_get(rollout->replaced, name)),
				      wanted(rollout, answer->node));
}

static int on_trial(void *arg, const struct answer *answer)
{
	struct rollout *rollout = arg;
	int current = name_index(verdict_names, json_get_text(answer->json, "current_verdict"));
	bool refused = answer->response && answer->response->status == 400;
	const char *name = name_of(rollout, answer->node);
	struct node_verdict read;
	bool returns;
	int loses;

	if (verdict_read(&read, answer) < 0)
		return set(rollout, answer->node, refused ? REFUSED : FAILED, read.summary);
	returns = current == VERDICT_UNFIT && is_healthy((int)read.verdict);
	if ((loses = note_effects(rollout, answer, returns)) < 0 ||
	    (!loses && is_healthy(current) &&
	     json_object_set_new(rollout->expect_healthy, name, json_true()) < 0))
		return -1;
	/*
	 * A node that reports no current verdict is treated as healthy, which is the cautious
	 * choice.
	 */
	rollout->healthy[answer->node] = current < 0 || is_healthy(current);
	/*
	 * A rollback is meant to bring back the faults that the push hid, so those do not stop it.
	 */
	if (rollout->undone && !json_object_get(json_object_get(rollout->undone, "sound"), name))
		rollout->healthy[answer->node] = false;
	if (rollout->healthy[answer->node] && !is_healthy((int)read.verdict))
		return set_verdict(rollout, answer->node, AT_RISK, "would turn", &read);
	return set_verdict(rollout, answer->node, READY,
			   returns ? "is unfit, and would be" : "would be", &read);
}

static int on_changed(void *arg, const struct answer *answer)
{
	struct rollout *rollout = arg;
	struct node_verdict read;

	if (verdict_read(&read, answer) < 0)
		return set(rollout, answer->node, FAILED, read.summary);
	if (rollout->healthy[answer->node] && !is_healthy((int)read.verdict))
		return set_verdict(rollout, answer->node, HARMED, "has the spec, and turned",
				   &read);
	return set_verdict(rollout, answer->node, rollout->undone ? RESTORED : PUSHED, "now",
			   &read);
}

/* A node that did not take the spec also reports a verdict, which must not count as success. */
static int on_looked_again(void *arg, const struct answer *answer)
{
	const struct rollout *rollout = arg;
	int word = rollout->push->outcomes.items[answer->node].word;

	return word == PUSHED || word == RESTORED ? on_changed(arg, answer) : 0;
}

static void put_spec(void *rollout, size_t node, struct http_call *call)
{
	call->body = wanted(rollout, node);
	call->method = call->body ? "PUT" : "DELETE";
	call->content_type = "application/yaml";
}

static const struct question ask_present = {
	"reading specs",
	.path = "/v1/spec?layer=pushed",
	.answered = on_present,
};
static const char *const verdict_members[] = {VERDICT_MEMBERS, "current_verdict",
					      "no_longer_judged", NULL};
static const struct question ask_trial = {
	"trying the spec",  .path = "/v1/spec?dry_run=1", .members = verdict_members,
	.adjust = put_spec, .answered = on_trial,
};
static const struct question ask_change = {
	"pushing",	    .path = "/v1/spec",	    .members = verdict_members,
	.adjust = put_spec, .answered = on_changed,
};
static const struct question ask_again = {
	"checking",
	.path = "/v1/verdict",
	.members = verdict_members,
	.answered = on_looked_again,
};

static int ask(struct rollout *rollout, struct question question, const size_t *nodes, size_t count,
	       struct error *err)
{
	question.nodes = nodes;
	question.node_count = count;
	question.arg = rollout;
	return fleet_ask(rollout->fleet, &question, err);
}

static void list_pending(struct rollout *rollout)
{
	rollout->node_count = 0;
	for (size_t node = 0; node < rollout->fleet->targets.count; node++) {
		int word = rollout->push->outcomes.items[node].word;

		if (word == READY || word == AT_RISK)
			rollout->nodes[rollout->node_count++] = node;
		else
			json_object_del(rollout->replaced, name_of(rollout, node));
	}
}

/* Returns whether the push stops. */
static bool stop_for(struct push *push, int word, const char *what, const char *advice)
{
	size_t count = outcomes_count(&push->outcomes, word);

	if (!count || push->force)
		return false;
	TEXT_FORMAT(push->stopped, "%zu node%s %s. %s", count, count == 1 ? "" : "s", what, advice);
	return true;
}

static int run_batch(struct rollout *rollout, size_t from, size_t count, struct error *err)
{
	const struct push *push = rollout->push;
	struct timespec pause = {push->pause / SECOND, push->pause % SECOND * 1000000};

	if (ask(rollout, ask_change, rollout->nodes + from, count, err) < 0)
		return -1;
	push->tell("sent to %zu of %zu nodes, up to %s", from + count, rollout->node_count,
		   name_of(rollout, rollout->nodes[from + count - 1]));
	if (!push->pause)
		return 0;
	nanosleep(&pause, NULL);
	return ask(rollout, ask_again, rollout->nodes + from, count, err);
}

static int run_batches(struct rollout *rollout, struct error *err)
{
	struct push *push = rollout->push;
	size_t failed = outcomes_count(&push->outcomes, FAILED);

	for (size_t from = 0, count; from < rollout->node_count; from += count) {
		size_t failed_before = failed;

		count = MIN((size_t)push->batch, rollout->node_count - from);
		if (run_batch(rollout, from, count, err) < 0)
			return -1;
		failed = outcomes_count(&push->outcomes, FAILED);
		if (stop_for(push, HARMED, "stopped being healthy",
			     "Undo the push with --rollback, or go on with --force."))
			break;
		/*
		 * These nodes all answered a moment ago, so the spec itself may have stopped their
		 * agents.
		 */
		if (failed - failed_before == count &&
		    stop_for(push, FAILED, "failed, among them a whole batch",
			     "Look at their agents, then run this again."))
			break;
	}
	return 0;
}

static int warn_of_effects(const struct push *push)
{
	struct buf lines = {0};
	int rc;

	effects_text(&push->effects, &lines);
	if ((rc = lines.failed ? -1 : 0) == 0 && lines.len)
		push->warn(lines.data);
	buf_free(&lines);
	return rc;
}

static int roll(struct rollout *rollout, struct error *err)
{
	struct push *push = rollout->push;

	if (ask(rollout, ask_present, NULL, 0, err) < 0)
		return -1;
	list_pending(rollout);
	if (ask(rollout, ask_trial, rollout->nodes, rollout->node_count, err) < 0)
		return -1;
	list_pending(rollout);
	if (warn_of_effects(push) < 0)
		return error_no_memory(err);
	if (stop_for(push, REFUSED, "refused the spec", "No node was changed.") ||
	    stop_for(push, AT_RISK, "would stop being healthy",
		     "No node was changed. Correct the spec, or add --force.") ||
	    push->dry_run || !rollout->node_count)
		return 0;
	if (effects_any(&push->effects) && push->confirm && !push->confirm()) {
		TEXT_SET(push->stopped, "the push was not confirmed. No node was changed.");
		return 0;
	}
	if (!push->rollback && record_add(push->record, push->spec, rollout->replaced,
					  rollout->expect_healthy, err) < 0)
		return error_prefix(err, "no node was changed, as the push could not be recorded");
	return run_batches(rollout, err);
}

int push_run(const struct fleet *fleet, struct push *push, struct error *err)
{
	struct rollout rollout = {
		.fleet = fleet,
		.push = push,
		.texts = json_object(),
		.replaced = json_object(),
		.expect_healthy = json_object(),
		.healthy = calloc(fleet->targets.count, sizeof(bool)),
		.nodes = calloc(fleet->targets.count, sizeof(size_t)),
	};
	int rc = outcomes_init(&push->outcomes, &fleet->targets, words, err);

	if (!rollout.texts || !rollout.replaced || !rollout.expect_healthy || !rollout.healthy ||
	    !rollout.nodes)
		rc = error_no_memory(err);
	if (rc == 0 && push->rollback &&
	    !(rollout.undone = record_find(push->record, push->spec, err)))
		rc = -1;
	if (rc == 0)
		rc = roll(&rollout, err);
	json_decref(rollout.undone);
	json_decref(rollout.texts);
	json_decref(rollout.replaced);
	json_decref(rollout.expect_healthy);
	free(rollout.healthy);
	free(rollout.nodes);
	return rc;
}

enum verdict push_verdict(const struct push *push)
{
	const struct outcomes *outcomes = &push->outcomes;

	if (push->stopped[0])
		return VERDICT_UNFIT;
	if (outcomes_count(outcomes, FAILED) || outcomes_count(outcomes, REFUSED) ||
	    outcomes_count(outcomes, CONFLICT))
		return VERDICT_UNKNOWN;
	return VERDICT_FIT;
}
