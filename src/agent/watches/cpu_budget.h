/*
 * How much of the agent's processor time the watch socket may spend on each process and each user.
 * A process runs out long before its user, so one that is stuck in a loop costs that user's other
 * jobs nothing. Pure. Times are microseconds, since a request takes less than a millisecond.
 */
#ifndef RIPSTOP_AGENT_WATCHES_CPU_BUDGET_H
#define RIPSTOP_AGENT_WATCHES_CPU_BUDGET_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

/* Ids that are this far apart share an account. A prime, since ids come in round blocks. */
#define CPU_BUDGET_ACCOUNTS 1021

/* Each holds the time at which, at its share, all that it has used is paid for. */
struct cpu_budgets {
	int64_t processes[CPU_BUDGET_ACCOUNTS];
	int64_t users[CPU_BUDGET_ACCOUNTS];
};

bool cpu_budget_is_spent(const struct cpu_budgets *budgets, const struct ucred *peer, int64_t now);
void cpu_budget_spend(struct cpu_budgets *budgets, const struct ucred *peer, int64_t used,
		      int64_t now);

#endif
