/*
 * A unit is a group of reads that hang together, such as those of one device or one source. Its
 * `run` fills in a private copy on a worker, and its `take` makes that copy the result. A unit set
 * owns units, and the part of the snapshot that they fill. The node's thread, except for `run`.
 */
#ifndef RIPSTOP_READER_UNIT_H
#define RIPSTOP_READER_UNIT_H

#include "reader/pool.h"

/* Beside the SWEEP_ parts: a read for node_begin_trial. */
enum { SWEEP_TRIAL = SWEEP_DUE << 1 };

/* What a read that has not returned may be waiting for. See stalls.c. */
enum wait_kind { WAIT_DEVICE, WAIT_RESET, WAIT_MAYBE_LOCK, WAIT_LOCK };

struct node_unit {
	struct task task;
	int (*take)(struct node_unit *unit);
	/* `at` is the file that it is reading. NULL means WAIT_DEVICE. */
	enum wait_kind (*waits_for)(const struct node_unit *unit, const char *at);
	const struct device *device; /* its result, if the unit is an RDMA device */
	unsigned reads;		     /* the SWEEP_ parts that concern it */
	unsigned pending;	     /* those that it has yet to read */
	unsigned postponed;	     /* those that wait for its turn */
	bool judged;		     /* a device with a port that is judged */
	bool takes_turns;	     /* one of many virtual functions that are not judged */
	bool is_source;		     /* it runs a source's `read` hook */
	bool is_listing;	     /* its result adds and removes other units */
	bool follows_listings;	     /* it waits for the listings before it in its set */
	bool runs_last;		     /* it waits for all others, and no sweep waits for it */
	struct node_unit *next_active;

	bool out;      /* submitted, and not yet taken back */
	bool running;  /* a worker has begun it */
	bool was_slow; /* a source whose last read fell behind */
	bool has_result;
	bool denied;
	bool seen; /* by the latest listing */

	/* See stalls.c. */
	int64_t waited;		   /* for this run */
	int64_t stuck, locked_out; /* in its latest read */
	unsigned reads_seen;
	char hung_file[128]; /* set once it is past the deadline */
	enum read_stall stall;
};

static inline bool unit_has_hung(const struct node_unit *unit)
{
	return unit->hung_file[0] && unit->stall == READ_HUNG;
}

/* What the unit sets of a node share. */
struct node_context {
	struct pool *pool;
	struct tree *tree;
	struct node_scope scope;
	int64_t deadline, give_up_at; /* see node_options */
	struct snapshot snapshot;
	struct unit_set *sets; /* the inventory's is first */
};

/* The head of a larger struct. */
struct unit_set {
	/*
	 * Adds a sweep's reads to the units' `pending`. Returns the sweep, and any parts it adds.
	 */
	unsigned (*assign)(struct unit_set *set, unsigned sweep);
	/* Gives an idle unit its input. Returns those of its pending parts that it can read now. */
	unsigned (*prepare)(struct unit_set *set, struct node_unit *unit);
	/* Takes a unit's result. Returns false if the snapshot needs a `publish` as well. */
	bool (*take)(struct unit_set *set, struct node_unit *unit);
	/* Brings the snapshot up to date with all results, and with the units that are late. */
	void (*publish)(struct unit_set *set);
	/* Gives up the units through pool_abandon. */
	void (*destroy)(struct unit_set *set);
	struct node_unit *active; /* the units that a sweep may concern */
	struct unit_set *next;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): they declare `name` */
#define FOR_EACH_ACTIVE(set, name) \
	for (struct node_unit *name = (set)->active; name; name = (name)->next_active)
#define FOR_EACH_SET(context, name) \
	for (struct unit_set *name = (context)->sets; name; name = (name)->next)
#define FOR_EACH_UNIT(context, name)    \
	FOR_EACH_SET (context, its_set) \
		FOR_EACH_ACTIVE (its_set, name)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
