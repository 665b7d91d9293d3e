/*
 * The evidence of a large traced job is tens of megabytes. Its bulk is parsed only when all nodes
 * have answered, and then on several threads. Parsing it as it arrives would also delay the other
 * answers, and so widen the error of their clocks.
 */
#include "fleet/evidence.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/text.h"
#include "explain/explain.h"
#include "fleet/bulk.h"
#include "fleet/tree.h"

#define MOST_THREADS 8
#define NODES_FOR_A_THREAD 4

struct gathering {
	const struct targets *targets;
	json_t *nodes;	    /* in the targets' order */
	struct buf *bodies; /* in the same order; empty for a node that gave no evidence */
	atomic_size_t next; /* the next body to parse */
	atomic_bool failed;
};

/* A node's evidence may hold tens of thousands of events. */
static void allow_more(void *arg, size_t node, struct http_call *call)
{
	call->reply_limit = 4 * FLEET_ANSWER_LIMIT;
}

/* Rounding the stamps to milliseconds adds up to 2 ms to the error. */
static int add_clock(json_t *evidence, const struct http_response *response)
{
	struct clock_offset clock = fleet_clock_offset(response, json_get_time(evidence, "now", 0));

	return json_object_set_new(evidence, "clock_offset_ms", json_integer(clock.offset)) |
	       json_object_set_new(evidence, "clock_error_ms", json_integer(clock.error + 2));
}

static json_t *silent_node(const char *name, const char *why)
{
	return json_pack("{s:o, s:o}", "node", json_text(name), "error", json_text(why));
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
					  silent_node(name, failure));
	buf_add(&gathering->bodies[answer->node], answer->response->body.data,
		answer->response->body.len);
	if (gathering->bodies[answer->node].failed ||
	    json_object_set_new(evidence, "hostname", json_text(json_get_text(evidence, "node"))) ||
	    json_object_set_new(evidence, "node", json_text(name)) ||
	    add_clock(evidence, answer->response))
		return -1;
	return json_array_set(gathering->nodes, answer->node, evidence);
}

static int add_bulk(const struct gathering *gathering, size_t node)
{
	const struct buf *body = &gathering->bodies[node];
	struct error err;
	json_t *bulk = bulk_parse(body->data, body->len, &err), *value;
	json_t *evidence = json_array_get(gathering->nodes, node);
	int rc = 0;

	if (!bulk)
		return json_array_set_new(
			gathering->nodes, node,
			silent_node(gathering->targets->items[node].name, err.text));
	for (const char *const *key = TEXTS("watches", "events", "attempts", "frames"); *key; key++)
		if ((value = json_object_get(bulk, *key)))
			rc |= json_object_set(evidence, *key, value);
	json_decref(bulk);
	return rc;
}

/* Each node's place in the list is touched by one thread only. */
static void *parse_bodies(void *arg)
{
	struct gathering *gathering = arg;

	for (size_t node; (node = gathering->next++) < gathering->targets->count;) {
		if (gathering->bodies[node].len && add_bulk(gathering, node) < 0)
			gathering->failed = true;
		buf_free(&gathering->bodies[node]);
	}
	return NULL;
}

/* If no thread starts, this one does all the work. */
static void parse_in_parallel(struct gathering *gathering)
{
	long wanted = MIN(sysconf(_SC_NPROCESSORS_ONLN),
			  (long)(gathering->targets->count / NODES_FOR_A_THREAD));
	pthread_t threads[MOST_THREADS];
	int started = 0;

	while (started + 1 < MIN(wanted, MOST_THREADS) &&
	       pthread_create(&threads[started], NULL, parse_bodies, gathering) == 0)
		started++;
	parse_bodies(gathering);
	while (started--)
		pthread_join(threads[started], NULL);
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
	struct gathering gathering = {&fleet->targets, nodes,
				      calloc(fleet->targets.count + 1, sizeof(struct buf))};
	struct question question = {
		.doing = "gathering evidence",
		.members = TEXTS("version", "node", "job", "now", "tick_ms", "truncated"),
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
	rc = rc < 0 || path.failed || !gathering.bodies ? error_no_memory(err)
							: fleet_ask(fleet, &question, err);
	if (gathering.bodies)
		parse_in_parallel(&gathering);
	free(gathering.bodies);
	buf_free(&path);
	return rc == 0 && gathering.failed ? error_no_memory(err) : rc;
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
