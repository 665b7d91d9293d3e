/* Ripstop's parts of a Node object, and the patches and Events that it sends. Any thread. */
#ifndef RIPSTOP_KUBE_OBJECTS_H
#define RIPSTOP_KUBE_OBJECTS_H

#include "enforce/scheduler.h"

#define KUBE_TAINT "ripstop/unfit"
#define KUBE_CONDITION "FabricUnfit"
/*
 * Marks the nodes that the breaker counts, since only labels can be selected. Its value is the time
 * at which the node went out, in ms since the epoch.
 */
#define KUBE_LABEL "ripstop/out-since"
#define KUBE_ANNOTATION "ripstop/reason"

struct node_state kube_node_state_of(const json_t *node);
/* Whether a maintenance must wait for this pod. It works on the metadata alone. */
bool kube_pod_is_job(const json_t *pod);
/* A merge patch that sets our mark or, for NULL, removes it. It fails if `node` is out of date. */
json_t *kube_mark_patch(const json_t *node, const struct mark *mark);

/* Ripstop's condition, or NULL if the Node has none. */
const json_t *kube_condition_of(const json_t *node);
/* The condition for these facts. `old` may be NULL. */
json_t *kube_condition(const struct enforce_facts *facts, const json_t *old, int64_t now);
/* Whether it differs from `old`, or is due for a heartbeat. */
bool kube_condition_due(const json_t *condition, const json_t *old, int64_t now);

/* A core/v1 Event about the Node. `kind` is that of a journal event, such as "node_taken_out". */
json_t *kube_event(const char *node, const char *kind, const char *message, bool warning,
		   int64_t now);

#endif
