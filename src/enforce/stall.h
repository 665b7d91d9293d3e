/*
 * Decides what to do to a job whose watch has stalled. Every node of the job may see the same
 * stall, so the node that acts leaves a note on the job, which tells the others that this run has
 * been handled. Any thread.
 */
#ifndef RIPSTOP_ENFORCE_STALL_H
#define RIPSTOP_ENFORCE_STALL_H

#include "base/json.h"

enum stall_action { STALL_NOTE, STALL_SIGNAL, STALL_REQUEUE, STALL_CANCEL };
extern const char *const stall_action_names[];

struct stall_policy {
	enum stall_action action;
	int64_t max_requeues;
};

/* Only `uid` and `last_beat` can be trusted. The rest comes from the client. */
struct stall {
	char job[24];
	char what[160]; /* "watch step of rank 3" */
	int64_t uid;
	int64_t last_beat; /* wall clock */
};

/* A job, as the scheduler reports it. */
struct job {
	char name[48];	/* names this job alone, which the id of an array's last task does not */
	char whole[48]; /* the same, but with all components if it is a heterogeneous job */
	int64_t uid;
	int64_t run; /* how often it has been restarted */
	int64_t started;
	bool running;
	bool can_requeue;
	size_t nodes;
	int place;	    /* this node's index among the job's nodes, or -1 */
	struct buf comment; /* where notes go; the job's owner cannot write there */
};

enum stall_decision {
	STALL_ACT,
	STALL_OVER,    /* that run has ended, or has been handled */
	STALL_REFUSED, /* the job is another user's, or does not run here */
};

/* Fails unless the event names its job by a number, as Slurm does, and may be acted on. */
int stall_from_event(struct stall *stall, const json_t *event);
/* `why` is set for a refusal. */
enum stall_decision stall_decide(const struct stall *stall, const struct job *job,
				 struct error *why);
/*
 * Returns the policy's action. If the job may not be requeued, returns STALL_NOTE and sets `why`.
 */
enum stall_action stall_action(const struct stall_policy *policy, const struct job *job,
			       const char **why);
/* How long this node waits for the job's earlier nodes to act, so that few write at once. */
int64_t stall_delay(const struct job *job);

/* Appends the job's comment, with a note of this action in place of any earlier one. */
void stall_write_note(struct buf *out, const struct stall *stall, const struct job *job,
		      enum stall_action action, const char *node);
/* Whether the job has that node's note for this run. */
bool stall_noted_by(const struct job *job, const char *node);

#endif
