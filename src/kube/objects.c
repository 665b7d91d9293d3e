#include "kube/objects.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"

#define EFFECT "NoSchedule"
#define UNREACHABLE "node.kubernetes.io/unreachable"
#define MIRROR_POD "kubernetes.io/config.mirror"
#define HEARTBEAT (5 * MINUTE) /* the same as node-problem-detector's */

struct camel {
	char text[64];
};

/* Turns "link_down mlx5_4:1" into LinkDown, which is how Kubernetes spells reasons. */
static struct camel camel_case(const char *words)
{
	struct camel camel = {{0}};

	text_append_camel(camel.text, sizeof camel.text, words);
	return camel;
}

static const json_t *member(const json_t *object, const char *outer, const char *inner)
{
	return json_object_get(json_object_get(object, outer), inner);
}

static struct mark mark_of(const json_t *node)
{
	const json_t *labels = member(node, "metadata", "labels");
	struct mark mark = {
		.counted = json_object_get(labels, KUBE_LABEL) != NULL,
		.since = strtoll(json_get_text(labels, KUBE_LABEL), NULL, 10),
	};

	TEXT_SET(mark.reason,
		 json_get_text(member(node, "metadata", "annotations"), KUBE_ANNOTATION));
	text_clean(mark.reason);
	return mark;
}

static bool is_our_taint(const json_t *taint)
{
	return text_equal(json_get_text(taint, "key"), KUBE_TAINT) &&
	       text_equal(json_get_text(taint, "effect"), EFFECT);
}

static bool is_tainted(const json_t *node)
{
	const json_t *taints = member(node, "spec", "taints");

	for (size_t i = 0; i < json_array_size(taints); i++)
		if (is_our_taint(json_array_get(taints, i)))
			return true;
	return false;
}

struct node_state kube_node_state_of(const json_t *node)
{
	const json_t *taints = member(node, "spec", "taints");
	struct node_state node_state = {.mark = mark_of(node)};

	if (is_tainted(node))
		node_state.holder = HELD_BY_US;
	else
		node_state.has_leftovers = node_state.mark.counted || *node_state.mark.reason;
	for (size_t i = 0; i < json_array_size(taints); i++)
		node_state.down |=
			text_equal(json_get_text(json_array_get(taints, i), "key"), UNREACHABLE);
	return node_state;
}

/* Like kubectl drain, this ignores the pods of DaemonSets and the mirrors of static pods. */
bool kube_pod_is_job(const json_t *pod)
{
	const json_t *owners = member(pod, "metadata", "ownerReferences");

	for (size_t i = 0; i < json_array_size(owners); i++)
		if (text_equal(json_get_text(json_array_get(owners, i), "kind"), "DaemonSet"))
			return false;
	return !json_object_get(member(pod, "metadata", "annotations"), MIRROR_POD);
}

/* The list is replaced whole, so it must carry everyone else's taints as they are. */
static json_t *taints_with(const json_t *node, bool ours)
{
	const json_t *old = member(node, "spec", "taints");
	json_t *taints = json_array();
	int failed = 0;

	for (size_t i = 0; i < json_array_size(old); i++)
		if (ours || !is_our_taint(json_array_get(old, i)))
			failed |= json_array_append(taints, json_array_get(old, i));
	if (ours && !is_tainted(node))
		failed |= json_array_append_new(
			taints, json_pack("{s:s, s:s}", "key", KUBE_TAINT, "effect", EFFECT));
	if (!failed)
		return taints;
	json_decref(taints);
	return NULL;
}

json_t *kube_mark_patch(const json_t *node, const struct mark *mark)
{
	char since[24] = "";

	if (mark && mark->counted)
		TEXT_FORMAT(since, "%lld", (long long)mark->since);
	/* json_text makes null of an empty text, and null deletes. */
	return json_pack("{s:{s:s, s:{s:o}, s:{s:o}}, s:{s:o}}", "metadata", "resourceVersion",
			 json_get_text(json_object_get(node, "metadata"), "resourceVersion"),
			 "labels", KUBE_LABEL, json_text(since), "annotations", KUBE_ANNOTATION,
			 json_text(mark ? mark->reason : NULL), "spec", "taints",
			 taints_with(node, mark != NULL));
}

const json_t *kube_condition_of(const json_t *node)
{
	const json_t *conditions = member(node, "status", "conditions");

	for (size_t i = 0; i < json_array_size(conditions); i++)
		if (text_equal(json_get_text(json_array_get(conditions, i), "type"),
			       KUBE_CONDITION))
			return json_array_get(conditions, i);
	return NULL;
}

json_t *kube_condition(const struct enforce_facts *facts, const json_t *old, int64_t now)
{
	static const struct {
		const char *status, *reason, *message;
	} words[] = {
		[VERDICT_FIT] = {"False", "FabricFit", "the fabric is fit"},
		[VERDICT_DEGRADED] = {"False", "FabricDegraded", "the fabric is degraded"},
		[VERDICT_UNFIT] = {"True", "FabricUnfit", "the fabric is unfit"},
		[VERDICT_UNKNOWN] = {"Unknown", "FabricUnknown", "the fabric cannot be judged"},
	};
	const char *status = words[facts->verdict].status;
	bool same = text_equal(json_get_text(old, "status"), status);
	struct camel code = camel_case(facts->verdict == VERDICT_UNFIT ? facts->cause : "");
	char message[CAUSE_SIZE + sizeof(facts->message) + 8];

	TEXT_FORMAT(message, "%s%s%s", facts->cause, *facts->cause ? ": " : "",
		    *facts->message ? facts->message : words[facts->verdict].message);
	return json_pack("{s:s, s:s, s:s, s:o, s:o, s:o}", "type", KUBE_CONDITION, "status", status,
			 "reason", *code.text ? code.text : words[facts->verdict].reason, "message",
			 json_text(message), "lastHeartbeatTime", json_time(now),
			 "lastTransitionTime",
			 json_time(same ? json_get_time(old, "lastTransitionTime", now) : now));
}

bool kube_condition_due(const json_t *condition, const json_t *old, int64_t now)
{
	static const char *const keys[] = {"status", "reason", "message", NULL};

	for (size_t i = 0; keys[i]; i++)
		if (!text_equal(json_get_text(condition, keys[i]), json_get_text(old, keys[i])))
			return true;
	return json_get_time(old, "lastHeartbeatTime", 0) <= now - HEARTBEAT;
}

json_t *kube_event(const char *node, const char *kind, const char *message, bool warning,
		   int64_t now)
{
	/* The name is used as the uid, as in the kubelet's events; kubectl describe needs that. */
	return json_pack("{s:{s:s}, s:{s:s, s:s, s:s}, s:{s:s, s:s}, s:s, s:o, s:s, s:i, s:o, s:o}",
			 "metadata", "generateName", "ripstop-", "involvedObject", "kind", "Node",
			 "name", node, "uid", node, "source", "component", "ripstop", "host", node,
			 "reason", camel_case(kind).text, "message", json_text(message), "type",
			 warning ? "Warning" : "Normal", "count", 1, "firstTimestamp",
			 json_time(now), "lastTimestamp", json_time(now));
}
