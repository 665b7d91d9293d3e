/*
 * The breaker limits how many nodes Ripstop keeps out at once, and decides which. Any thread.
 *
 * Each node that is out takes one place. Broken nodes either have a limit of their own, or share
 * the places with the others and come first. Among equals, the node that went out first keeps its
 * place, and names break a tie.
 */
#ifndef RIPSTOP_ENFORCE_BREAKER_H
#define RIPSTOP_ENFORCE_BREAKER_H

#include "base/hostlist.h"
#include "enforce/mark.h"

#define NODE_NAME_SIZE (HOSTLIST_NAME_MAX + 1)
#define BREAKER_DEFAULT_MAX_OUT 20

/* In percent of the nodes. */
struct breaker_limits {
	double max_out;
	double max_out_broken;
	bool separate; /* max_out_broken is set */
};

struct out_node {
	char name[NODE_NAME_SIZE];
	int64_t since; /* wall clock, as the scheduler holds it: all agents see the same order */
	bool broken;
	bool from_switch; /* a switch may be the cause */
};

/* A count of the cluster, with the nodes that Ripstop keeps out. Start it as {0}. */
struct census {
	size_t nodes; /* a scheduler may stop counting once census_is_enough */
	struct out_node *out;
	size_t count;
};

/* The breaker at the latest count. `nodes` is exact in a dry run, and when the breaker is full. */
struct breaker_state {
	size_t nodes;
	size_t allowed, allowed_broken; /* the second is 0 unless it is a separate limit */
	size_t out, out_broken;
};

/* What decides a node's position in the breaker's order. */
struct breaker_rank {
	bool broken;
	int64_t since;
	const char *name;
};

/* A node's position among those that compete for the same places. */
struct breaker_place {
	size_t allowed;
	size_t taken;  /* including its own */
	size_t behind; /* how many nodes must return before this one */
};

/* Add each name at most once. */
int census_add(struct census *census, const char *name, const struct mark *mark, struct error *err);
/* The time for a new mark: now, or just after the latest mark if our clock is behind. */
int64_t census_next_time(const struct census *census, int64_t now);
/* Whether the count so far already proves that one more node may go out. False without limits. */
bool census_is_enough(const struct census *census, const struct breaker_limits *limits);
size_t census_count_broken(const struct census *census);
/* Whether enough other nodes lost a port at about this time to put the blame on a switch. */
bool census_blames_switch(const struct census *census, const char *name, int64_t since);
void census_free(struct census *census);

/* That share of the nodes, rounded down, but at least two. */
size_t breaker_allowed(size_t nodes, double max_out);
/*
 * The shortest pause between counts by a blocked node. It grows with the cluster, since every node
 * may be blocked at once.
 */
int64_t breaker_pause(size_t nodes);
/* Negative if `a` comes first in the order, and so keeps its place longer. */
int breaker_compare(struct breaker_rank a, struct breaker_rank b);
struct breaker_state breaker_state_of(const struct census *census,
				      const struct breaker_limits *limits);
/* Whether one more node may go out. A broken one may take the place of one that is not broken. */
bool breaker_state_has_room(const struct breaker_state *state, bool broken);
/* The same for this node. A place that it has already counts as free. */
bool breaker_has_room(const struct census *census, const struct breaker_limits *limits,
		      const char *name, bool broken);
/* All zero for a node that is not in the census. */
struct breaker_place breaker_place(const struct census *census, const struct breaker_limits *limits,
				   const char *name);

#endif
