/* The value of ${ports.GROUP}, such as "mlx5_0:1,mlx5_3:1". Pure; any thread. */
#ifndef RIPSTOP_POLICY_PORTS_H
#define RIPSTOP_POLICY_PORTS_H

#include "policy/policy.h"
#include "spec/layers.h"

/* Whether device names alone say which ports the group has; if not, `err` says why. */
bool ports_are_named(const struct spec *spec, const struct spec_group *group, struct error *err);

/*
 * Adds "GROUP=PORTS" to `ports` for each of `groups` that has any on this node, and a line to
 * `notes` for each that has none. A named port that has gone missing is still listed, so that the
 * nodes of a job agree, unless all have. `spec` may be NULL.
 */
int ports_of_node(const struct strlist *groups, const struct spec *spec,
		  const struct snapshot *snapshot, struct strlist *ports, struct strlist *notes,
		  struct error *err);

/*
 * The same for a pod, which has no node yet: for every group that a rule could give a GPU pod. It
 * fails, naming the policy's line, unless all of the specs name the same ports. A device without a
 * port number stands for its port 1.
 */
int ports_of_any_node(const struct policy *policy, const struct spec_variants *specs,
		      struct strlist *ports, struct error *err);

#endif
