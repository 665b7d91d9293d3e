/*
 * One attempt of a traced job, put together from every node's traces (trace/evidence.h), and the
 * rules that look for the rank at fault in it. Pure. Any thread.
 */
#ifndef RIPSTOP_EXPLAIN_ATTEMPT_H
#define RIPSTOP_EXPLAIN_ATTEMPT_H

#include "explain/timeline.h"

/* Later than any time in evidence, and small enough that any such time can be taken from it. */
#define NEVER (INT64_C(1) << 62)
#define NOT_KNOWN (-1)
/* A group with fewer collectives shows nothing of who is slow. */
#define FEWEST_CALLS 8

/* Times are on the asker's clock, and texts point into the evidence. */
struct rank {
	const struct origin *origin;
	const json_t *json;
	const json_t *frames;	  /* its node's table of stacks */
	const json_t *neighbours; /* the attempt's ranks on its node */
	int64_t number;		  /* in the whole job, or NOT_KNOWN */
	int64_t last_beat, period;
	int64_t stalled, raised, ended; /* each is NEVER if it has not happened */
	int64_t exit_status, signal;	/* or NOT_KNOWN */
	bool stopped; /* by a signal, a debugger or a frozen cgroup, when it was last seen */
	bool by_launcher;
	bool traced; /* it has a group, and all of its groups are in the evidence */

	/* Set by attempt_find_waits. */
	const struct membership *waits_in;   /* where it has something outstanding */
	const struct rank *waits_for;	     /* one that has not come there, or NULL */
	const char *waits_to;		     /* "send" or "receive"; NULL for a collective */
	const struct membership *awaited_by; /* another rank's, which waits for this one */
	bool awaited_for_message;
	bool left_group; /* it closed a group in which it is awaited */
	bool ahead;	 /* of another rank in some group */
	bool suspect;

	/* Set by attempt_find_roles. It is the same for ranks with the same neighbours. */
	uint64_t role; /* 0 without messages */

	/* Set by attempt_find_slow_gpus. */
	const struct group *slow_in; /* or NULL */
	bool has_subgroup; /* it keeps using a group that is not known to be the whole job */
};

/* One rank's part in one group. */
struct membership {
	struct rank *rank;
	const struct group *group;
	const json_t *json;
	const char *source, *id;
	int64_t index; /* its rank in the group, or NOT_KNOWN */
	int64_t enqueued, completed;
	double waiting; /* the share of its time, as group_find_straggler finds it */
};

struct slowness {
	double share;	 /* how much longer it needs for a step: 0.3 for 30% */
	int64_t late_us; /* in a typical step */
	size_t steps, late_steps;
	bool is_sampled; /* the steps are samples of a GPU's time between collectives */

	/* If `steps` is 0, it was found by the shares of their time that the ranks are busy. */
	double busy, peer_busy;
	int64_t span;
};

struct group {
	struct membership *members; /* those in the evidence, by index */
	size_t count;
	int64_t size;
	bool alike; /* its members have one role; set by attempt_find_roles */

	/* Set by group_find_straggler. */
	bool shows_steps;		    /* enough of them to find a straggler */
	const struct membership *straggler; /* or NULL */
	struct slowness slowness;	    /* also set by attempt_find_slow_gpus */
};

struct attempt {
	int64_t world;
	int64_t started, ended;
	struct rank *ranks; /* by number */
	size_t rank_count;
	struct membership *memberships; /* by group */
	size_t membership_count;
	struct group *groups;
	size_t group_count;
	bool mixed;	    /* two processes claim one rank */
	struct rank absent; /* set by diagnose_absence; it has a number and a node, but no `json` */
};

struct call {
	const struct membership *member;
	int64_t number;
	const char *name, *type;
	int64_t count; /* of elements, or NOT_KNOWN */
};

enum trouble { TROUBLE_NONE, TROUBLE_STALLED, TROUBLE_FAILED, TROUBLE_MISMATCH, TROUBLE_SLOW };

struct diagnosis {
	enum trouble trouble;
	const struct rank *rank; /* NULL if the evidence names none */
	size_t suspects;	 /* how many ranks have `suspect` set */
	int64_t time;		 /* when the trouble began */
	int64_t noticed;	 /* when it was reported, or last seen */

	/* For a mismatch. */
	struct call odd, usual;
	size_t usual_count;

	struct slowness slowness; /* for a slow rank */
	bool shows_pace;	  /* without trouble: whether a slow rank could have been seen */

	/* The finding that bears most on the trouble, and whether it can explain it. */
	const struct entry *finding;
	bool explained;
	const struct entry *oom_kill; /* on a failed rank's node, as it ended; or NULL */
};

/* attempt.c. Reads the latest attempt, or one that many before it. It has no rank if none is. */
int attempt_read(struct attempt *attempt, const struct timeline *timeline, const json_t *nodes,
		 size_t back);
void attempt_free(struct attempt *attempt);
struct rank *attempt_rank(const struct attempt *attempt, int64_t number);
/* How many ranks of the job have no trace in the evidence. */
int64_t attempt_missing(const struct attempt *attempt);
/* The entry of the member's "calls" at that position, and the one with that number. */
struct call call_at(const struct membership *member, size_t position);
struct call call_numbered(const struct membership *member, int64_t number);
/* Makes the ranks that pass the test the suspects, and names one if it is alone. */
void diagnosis_suspect(struct diagnosis *diagnosis, struct attempt *attempt,
		       bool (*passes)(const struct rank *rank, const void *arg), const void *arg);

/* waits.c */
void attempt_find_waits(struct attempt *attempt);

/* straggler.c */
int group_find_straggler(struct group *group);

/* extra.c. Whether the slowness that a rule has found comes from a minority of the rank's steps. */
bool rank_has_extra_work(const struct attempt *attempt, const struct rank *rank,
			 const struct slowness *slowness);

/* stretches.c. Marks each GPU that is slow in its group. Returns whether one could have been. */
bool attempt_find_slow_gpus(struct attempt *attempt);

/* busy.c. Roles come first. The diagnosis gets a rank only if exactly one stands out. */
void attempt_find_roles(struct attempt *attempt);
int attempt_find_busiest(const struct attempt *attempt, struct diagnosis *diagnosis);

/* failures.c */
enum failure {
	FAILURE_NONE,
	FAILURE_OF_PEER, /* it failed while it communicated, as it would if another rank had */
	FAILURE_UNCLEAR, /* the way it ended does not show why */
	FAILURE_OWN,
};
enum failure rank_failure(const struct rank *rank);
bool rank_timed_out(const struct rank *rank);

/* Each rule changes the diagnosis only if it finds its trouble. Two fail without memory. */
void diagnose_failure(struct attempt *attempt, struct diagnosis *diagnosis);
void diagnose_stall(struct attempt *attempt, struct diagnosis *diagnosis);
int diagnose_mismatch(struct attempt *attempt, struct diagnosis *diagnosis);
int diagnose_slowness(struct attempt *attempt, struct diagnosis *diagnosis);

/* absent.c. For a stall without suspects, names a rank that never reached init_process_group. */
void diagnose_absence(struct attempt *attempt, struct diagnosis *diagnosis);
/* How many ranks wait in init_process_group, or timed out there. */
size_t attempt_count_joining(const struct attempt *attempt);

/* diagnosis.c. Applies the rules in their order. */
int diagnose(struct attempt *attempt, const struct timeline *timeline, struct diagnosis *diagnosis);

/* stacks.c. The frames of the main thread since the last beat, a line for each; or "". */
const char *rank_stack(const struct rank *rank);
/* Its exception, or else its innermost frames and those of its busy threads and workers. */
json_t *rank_where(const struct rank *rank, enum trouble trouble);
json_t *attempt_group_stacks(const struct attempt *attempt);

/* answer.c */
json_t *answer_summary(const struct attempt *attempt, const struct diagnosis *diagnosis);
/* What the rank does or did last, such as "waits in all_reduce 22". */
json_t *answer_activity(const struct rank *rank);
/* " of group NAME", unless the group is the whole job. */
void answer_write_group(const struct attempt *attempt, const struct membership *member,
			struct buf *out);

/* calls.c. For a stall or a mismatch. The rarest calls come first. */
int answer_add_calls(json_t *lines, const struct attempt *attempt,
		     const struct diagnosis *diagnosis);

#define FOR_EACH_RANK(item, attempt)                  \
	for (struct rank * (item) = (attempt)->ranks; \
	     (attempt)->rank_count && (item) < (attempt)->ranks + (attempt)->rank_count; (item)++)
#define FOR_EACH_MEMBER(item, group)                        \
	for (struct membership * (item) = (group)->members; \
	     (item) < (group)->members + (group)->count; (item)++)

static inline int64_t rank_failed_at(const struct rank *rank)
{
	return rank->raised < rank->ended ? rank->raised : rank->ended;
}

/* How far apart two ranks' times must be for their order to be certain. */
static inline int64_t rank_clock_error(const struct rank *a, const struct rank *b)
{
	return a->origin == b->origin ? 0 : a->origin->error + b->origin->error;
}

#endif
