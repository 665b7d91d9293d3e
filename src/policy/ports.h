/* The value of ${ports.GROUP}, such as "mlx5_0:1,mlx5_3:1". Pure; any thread. */
#ifndef RIPSTOP_POLICY_PORTS_H
#define RIPSTOP_POLICY_PORTS_H

#include "policy/policy.h"
#include "spec/layers.h"

/* Whether device names alone say which ports the group has; if not, `err` says why. */
bool ports_are_named(const struct spec *spec, const struct spec_group *group, struct error *err);

/*
 * For each of `groups`, adds "GROUP=PORTS" to `ports`, or a line to `notes` if this node has none
 * of its ports. A named port that is missing is still listed, so that all nodes of a job get the
 * same value. `spec` may be NULL.
 */
int ports_of_node(const struct strlist *groups, const struct spec *spec,
		  const struct snapshot *snapshot, struct strlist *ports, struct strlist *notes,
		  struct error *err);

/*
 * The same for a pod, which has no node yet. It covers every group that a rule could give a GPU
 * pod. Unless all specs name the same ports, it fails with the policy's line in the message. A
 * device without a port number means its port 1.
 */
int ports_of_any_node(const struct policy *policy, const struct spec_variants *specs,
		      struct strlist *ports, struct error *err);

#endif
