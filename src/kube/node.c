#include "kube/node.h"

#include <stdlib.h>

#include "base/text.h"
#include "enforce/pass.h"
#include "http/client.h"
#include "kube/api.h"
#include "kube/objects.h"

#define NODES "/api/v1/nodes"
#define EVENTS "/api/v1/namespaces/default/events" /* where the Events of Nodes live */
#define PODS_ON_NODE \
	"/api/v1/pods?fieldSelector=status.phase!=Succeeded,status.phase!=Failed,spec.nodeName="
#define CONFLICT_TRIES 16
#define UNSENT_LIMIT 32

struct kube_node {
	struct scheduler scheduler;
	const struct kube_config *config;
	struct kube *kube;
	char path[sizeof(NODES) + NODE_NAME_SIZE];
	json_t *object; /* the Node as last seen in this pass, or NULL */
	json_t *unsent; /* Events that have not been posted yet */
};

static struct kube_node *node_of(struct scheduler *scheduler)
{
	return (struct kube_node *)scheduler;
}

static void note_retry_after(struct kube_node *node, const struct kube_call *call)
{
	if (call->retry_after > node->scheduler.retry_after)
		node->scheduler.retry_after = call->retry_after;
}

static json_t *ask(struct kube_node *node, struct kube_call *call, struct error *err)
{
	json_t *reply;

	call->cancel = node->scheduler.cancel;
	reply = kube_ask(node->kube, call, err);
	note_retry_after(node, call);
	return reply;
}

/* For a call whose reply is the Node. */
static int update(struct kube_node *node, struct kube_call *call, struct error *err)
{
	json_decref(node->object);
	node->object = ask(node, call, err);
	return node->object ? 0 : -1;
}

static int fetch(struct kube_node *node, struct error *err)
{
	return update(node, &(struct kube_call){.path = node->path}, err);
}

static int write_node(struct scheduler *scheduler, const struct mark *mark, struct error *err)
{
	struct kube_node *node = node_of(scheduler);
	struct kube_call call = {
		.method = "PATCH", .path = node->path, .content_type = KUBE_MERGE_PATCH};
	int result, tries = 0;

	do {
		json_t *patch;

		if (!node->object && fetch(node, err) < 0)
			return -1;
		call.body = patch = kube_mark_patch(node->object, mark);
		if (!patch)
			return error_no_memory(err);
		result = update(node, &call, err);
		json_decref(patch);
	} while (call.status == 409 && ++tries < CONFLICT_TRIES);
	return result;
}

static int read_node(struct scheduler *scheduler, struct node_state *node_state, struct error *err)
{
	struct kube_node *node = node_of(scheduler);

	if (fetch(node, err) < 0)
		return -1;
	*node_state = kube_node_state_of(node->object);
	return 0;
}

struct tally {
	struct census *census;
	const struct breaker_limits *limits;
};

static int add_out_node(const json_t *item, void *arg, struct error *err)
{
	const struct tally *tally = arg;
	struct node_state node_state = kube_node_state_of(item);

	if (node_state.holder != HELD_BY_US || node_state.down)
		return 0;
	return census_add(tally->census, json_get_text(json_object_get(item, "metadata"), "name"),
			  &node_state.mark, err);
}

static int add_node(const json_t *item, void *arg, struct error *err)
{
	const struct tally *tally = arg;

	tally->census->nodes++;
	return census_is_enough(tally->census, tally->limits);
}

/*
 * Lists the nodes that match the configured selector and have `label`, which may be empty. With a
 * label it fetches whole objects, since the label may remain after the taint was removed.
 */
static int list_nodes(struct kube_node *node, const char *label, kube_item_fn *fn,
		      struct tally *tally, struct error *err)
{
	const char *selector = node->config->node_selector;
	struct kube_call call = {.metadata_only = !*label, .cancel = node->scheduler.cancel};
	struct buf path = {0};
	int result;

	buf_puts(&path, NODES "?labelSelector=");
	http_escape(&path, selector);
	http_escape(&path, *selector && *label ? "," : "");
	http_escape(&path, label);
	call.path = path.data;
	result = path.failed ? error_no_memory(err) : kube_list(node->kube, &call, fn, tally, err);
	note_retry_after(node, &call);
	buf_free(&path);
	return result;
}

/* A list of one item, without a selector, says how many more there are. Sets 0 if it does not. */
static int count_all(struct kube_node *node, size_t *nodes, struct error *err)
{
	json_t *page = ask(
		node, &(struct kube_call){.path = NODES "?limit=1", .metadata_only = true}, err);
	int64_t more = json_get_int(json_object_get(page, "metadata"), "remainingItemCount", -1);
	int result = page ? 0 : -1;

	*nodes = more >= 0 ? (size_t)more + 1 : 0;
	json_decref(page);
	return result;
}

static int count_nodes(struct scheduler *scheduler, const struct breaker_limits *limits,
		       struct census *census, struct error *err)
{
	struct kube_node *node = node_of(scheduler);
	struct tally tally = {census, limits};

	if (list_nodes(node, KUBE_LABEL, add_out_node, &tally, err) < 0)
		return -1;
	if (census_is_enough(census, limits))
		return 0;
	if (!*node->config->node_selector && count_all(node, &census->nodes, err) < 0)
		return -1;
	return census->nodes ? 0 : list_nodes(node, "", add_node, &tally, err);
}

static int find_job(const json_t *pod, void *arg, struct error *err)
{
	return *(bool *)arg = kube_pod_is_job(pod);
}

static int is_busy(struct scheduler *scheduler, struct error *err)
{
	char path[sizeof(PODS_ON_NODE) + NODE_NAME_SIZE];
	struct kube_call call = {.path = path, .metadata_only = true, .cancel = scheduler->cancel};
	bool busy = false;
	int result;

	TEXT_FORMAT(path, "%s%s", PODS_ON_NODE, scheduler->node);
	result = kube_list(node_of(scheduler)->kube, &call, find_job, &busy, err);
	note_retry_after(node_of(scheduler), &call);
	if (call.status == 403)
		return error_set(err,
				 "the agent may not list pods; set agent.listPods in the chart");
	return result < 0 ? -1 : busy;
}

static void queue_event(struct kube_node *node, const char *kind, const char *message, bool warning,
			int64_t time)
{
	if (json_array_size(node->unsent) >= UNSENT_LIMIT)
		json_array_remove(node->unsent, 0);
	json_array_append_new(node->unsent,
			      kube_event(node->scheduler.node, kind, message, warning, time));
}

static void queue_journal_event(struct kube_node *node, const json_t *event)
{
	const char *kind = json_get_text(event, "kind");
	bool good = text_equal(kind, EVENT_NODE_PUT_BACK) ||
		    text_equal(kind, EVENT_BREAKER_RESET) ||
		    text_equal(kind, EVENT_NODE_UNLATCHED) || text_equal(kind, EVENT_NODE_EMPTY) ||
		    text_equal(kind, EVENT_NODE_HOLD_ENDED);

	queue_event(node, kind, json_get_text(event, "message"), !good,
		    json_get_time(event, "time", 0));
}

static int send_events(struct kube_node *node, struct error *err)
{
	while (json_array_size(node->unsent)) {
		struct kube_call call = {.path = EVENTS, .body = json_array_get(node->unsent, 0)};
		json_t *reply = ask(node, &call, err);
		bool refused = call.status == 400 || call.status == 403 || call.status == 422;

		json_decref(reply);
		if (reply || refused)
			json_array_remove(node->unsent, 0);
		if (!reply)
			return error_prefix(err, "cannot post an Event");
	}
	return 0;
}

static int write_condition(struct kube_node *node, json_t *condition, struct error *err)
{
	json_t *patch = json_pack("{s:{s:[O]}}", "status", "conditions", condition);
	char path[sizeof(node->path) + 8];
	struct kube_call call = {
		.method = "PATCH",
		.path = path,
		.body = patch,
		.content_type = KUBE_STRATEGIC_PATCH,
	};
	int result;

	TEXT_FORMAT(path, "%s/status", node->path);
	result = patch ? update(node, &call, err) : error_no_memory(err);
	json_decref(patch);
	return result;
}

static int keep_condition(struct kube_node *node, const struct enforce_facts *facts,
			  struct error *err)
{
	const json_t *old = kube_condition_of(node->object);
	bool was_unfit = text_equal(json_get_text(old, "status"), "True");
	int64_t now = clock_wall();
	json_t *condition = kube_condition(facts, old, now);
	int result = condition ? 0 : error_no_memory(err);

	if (condition && kube_condition_due(condition, old, now))
		result = write_condition(node, condition, err);
	if (result == 0 && was_unfit != (facts->verdict == VERDICT_UNFIT))
		queue_event(node, was_unfit ? json_get_text(condition, "reason") : KUBE_CONDITION,
			    json_get_text(condition, "message"), !was_unfit, now);
	json_decref(condition);
	return result;
}

static int publish(struct scheduler *scheduler, const struct enforce_facts *facts,
		   const json_t *events, struct error *err)
{
	struct kube_node *node = node_of(scheduler);
	int result = 0;

	for (size_t i = 0; i < json_array_size(events); i++)
		queue_journal_event(node, json_array_get(events, i));
	if (scheduler->retry_after > 0)
		return 0;
	if (node->config->condition && !node->object)
		result = fetch(node, err);
	if (node->config->condition && result == 0)
		result = keep_condition(node, facts, err);
	json_decref(node->object);
	node->object = NULL;
	return result < 0 ? -1 : send_events(node, err);
}

static void destroy(struct scheduler *scheduler)
{
	struct kube_node *node = node_of(scheduler);

	kube_destroy(node->kube);
	json_decref(node->object);
	json_decref(node->unsent);
	free(node);
}

static const struct scheduler_type kube_type = {
	.name = "kubernetes",
	.verb_out = "tainted",
	.verb_back = "untainted",
	.read = read_node,
	.count = count_nodes,
	.write = write_node,
	.is_busy = is_busy,
	.publish = publish,
	.destroy = destroy,
};

struct scheduler *kube_node_create(const struct kube_config *config, struct error *err)
{
	struct kube_node *node = calloc(1, sizeof(*node));

	if (!node || !(node->unsent = json_array())) {
		free(node);
		error_no_memory(err);
		return NULL;
	}
	node->scheduler.type = &kube_type;
	node->config = config;
	TEXT_SET(node->scheduler.node, config->node);
	TEXT_FORMAT(node->path, NODES "/%s", config->node);
	node->kube = kube_create(*config->kubeconfig ? config->kubeconfig : NULL, err);
	if (node->kube)
		return &node->scheduler;
	destroy(&node->scheduler);
	return NULL;
}
