/*
 * Follows the ranks below a traced command through the agent's evidence, and prints the answer when
 * they are in trouble. The watcher's thread.
 */
#ifndef RIPSTOP_RUN_RANKS_H
#define RIPSTOP_RUN_RANKS_H

#include "run/command.h"
#include "run/run.h"

/* How often ranks_update is to be called. */
#define RANKS_INTERVAL 100
#define RANKS_MOST_PIDS 64

/* What an answer is about. Two that agree in this are the same answer. */
struct answer_key {
	char text[160];
};

struct ranks {
	const struct run_options *options;
	const struct command *command;
	int64_t ask_at;
	int64_t first_rank_due;	     /* INT64_MAX once there is one, or that has been said */
	pid_t pids[RANKS_MOST_PIDS]; /* of the ranks that ran at the last answer */
	size_t pid_count;
	bool has_said_error, has_said_stall;
	char closed_attempt[32]; /* the start of the last attempt of which all has been said */
	struct answer_key candidate, said;
};

void ranks_init(struct ranks *ranks, const struct run_options *options,
		const struct command *command);
/* Asks the agent if that is due. Returns true if a rank is stalled, and the answer is printed. */
bool ranks_update(struct ranks *ranks, int64_t now);

#endif
