/*
 * Limits the CPU time that the watch socket spends on each process and each user. A process's
 * budget runs out long before its user's, so a process that is stuck in a loop does not affect that
 * user's other jobs. Pure. Times are microseconds, since a request takes less than a millisecond.
 * The watch thread.
 */
#ifndef RIPSTOP_AGENT_WATCHES_CPU_BUDGET_H
#define RIPSTOP_AGENT_WATCHES_CPU_BUDGET_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

/* Ids that are this far apart share an account. A prime, since ids come in round blocks. */
#define CPU_BUDGET_ACCOUNTS 1021

/* Each entry is the time at which the allowed share will have paid for the CPU used so far. */
struct cpu_budgets {
	int64_t processes[CPU_BUDGET_ACCOUNTS];
	int64_t users[CPU_BUDGET_ACCOUNTS];
};

bool cpu_budget_is_spent(const struct cpu_budgets *budgets, const struct ucred *peer, int64_t now);
void cpu_budget_spend(struct cpu_budgets *budgets, const struct ucred *peer, int64_t used,
		      int64_t now);

#endif
