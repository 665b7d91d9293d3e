#include "fleet/evidence.h"

#include "base/text.h"
#include "explain/explain.h"
#include "fleet/tree.h"

struct gathering {
	const struct targets *targets;
	json_t *nodes; /* in the targets' order */
};

/* A node's evidence may hold tens of thousands of events. */
static void allow_more(void *arg, size_t node, struct http_call *call)
{
	call->reply_limit = 4 * FLEET_ANSWER_LIMIT;
}

/*
 * Estimates the node's clock offset as NTP does. The node read its clock during the round trip, so
 * the midpoint is off by at most half of that. Rounding the stamps to milliseconds adds up to 2 ms.
 */
static int add_clock(json_t *evidence, const struct http_response *response)
{
	int64_t half = (response->received.mono - response->sent.mono + 1) / 2;
	int64_t offset = json_get_time(evidence, "now", 0) - (response->sent.wall + half);

	return json_object_set_new(evidence, "clock_offset_ms", json_integer(offset)) |
	       json_object_set_new(evidence, "clock_error_ms", json_integer(half + 2));
}

static int on_evidence(void *arg, const struct answer *answer)
{
	const struct gathering *gathering = arg;
	const char *name = gathering->targets->items[answer->node].name;
	const char *failure = answer->failure;
	json_t *evidence = answer->json;

	if (!failure && !json_get_time(evidence, "now", 0))
		failure = "the answer holds no evidence; is that a Ripstop agent?";
	if (failure)
		return json_array_set_new(gathering->nodes, answer->node,
					  json_pack("{s:o, s:o}", "node", json_text(name), "error",
						    json_text(failure)));
	if (json_object_set_new(evidence, "hostname", json_text(json_get_text(evidence, "node"))) ||
	    json_object_set_new(evidence, "node", json_text(name)) ||
	    add_clock(evidence, answer->response))
		return -1;
	return json_array_set(gathering->nodes, answer->node, evidence);
}

static int add_sources(json_t *explanation, const json_t *nodes)
{
	json_t *sources = json_member(explanation, "nodes", json_array);
	json_t *cause = json_object_get(explanation, "cause");
	int rc = sources ? json_object_set_new(cause, "hostname", json_null()) : -1;

	for (size_t i = 0; rc == 0 && i < json_array_size(nodes); i++) {
		const json_t *node = json_array_get(nodes, i);
		json_t *hostname = json_object_get(node, "hostname");

		if (!hostname)
			continue;
		rc = json_array_append_new(
			sources,
			json_pack("{s:O, s:O, s:O, s:O}", "node", json_object_get(node, "node"),
				  "hostname", hostname, "clock_offset_ms",
				  json_object_get(node, "clock_offset_ms"), "clock_error_ms",
				  json_object_get(node, "clock_error_ms")));
		if (text_equal(json_get_text(node, "node"), json_get_text(cause, "node")))
			rc |= json_object_set(cause, "hostname", hostname);
	}
	return rc;
}

static int gather(const struct fleet *fleet, const char *job, json_t *nodes, struct error *err)
{
	struct gathering gathering = {&fleet->targets, nodes};
	struct question question = {
		.doing = "gathering evidence",
		.members = TEXTS("version", "node", "job", "now", "tick_ms", "watches", "events",
				 "truncated", "attempts", "frames"),
		.adjust = allow_more,
		.answered = on_evidence,
		.arg = &gathering,
	};
	struct buf path = {0};
	int rc = 0;

	for (size_t i = 0; i < fleet->targets.count; i++)
		rc |= json_array_append_new(nodes, json_null());
	buf_puts(&path, EXPLAIN_ROUTE "?job=");
	http_escape(&path, job);
	question.path = path.data;
	rc = rc < 0 || path.failed ? error_no_memory(err) : fleet_ask(fleet, &question, err);
	buf_free(&path);
	return rc;
}

json_t *evidence_explain(const struct fleet *fleet, const char *job, struct error *err)
{
	json_t *nodes = json_array(), *explanation = NULL;

	if (gather(fleet, job, nodes, err) == 0 && (explanation = explain_job(job, nodes, err)) &&
	    add_sources(explanation, nodes) < 0)
		explanation = json_unless_failed(explanation, error_no_memory(err));
	json_decref(nodes);
	return explanation;
}
