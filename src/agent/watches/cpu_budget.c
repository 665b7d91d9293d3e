#include "agent/watches/cpu_budget.h"

#include <sys/param.h>

/* The share is 1/PARTS of a core. The burst is enough to start every watch that is allowed. */
#define PROCESS_PARTS INT64_C(50)
#define PROCESS_BURST 250000
#define USER_PARTS INT64_C(10)
#define USER_BURST 3000000

static size_t account(uint32_t id)
{
	return id % CPU_BUDGET_ACCOUNTS;
}

bool cpu_budget_is_spent(const struct cpu_budgets *budgets, const struct ucred *peer, int64_t now)
{
	return budgets->users[account(peer->uid)] - now > USER_BURST * USER_PARTS ||
	       budgets->processes[account((uint32_t)peer->pid)] - now >
		       PROCESS_BURST * PROCESS_PARTS;
}

void cpu_budget_spend(struct cpu_budgets *budgets, const struct ucred *peer, int64_t used,
		      int64_t now)
{
	int64_t *user = &budgets->users[account(peer->uid)];
	int64_t *process = &budgets->processes[account((uint32_t)peer->pid)];

	*user = MAX(*user, now) + used * USER_PARTS;
	/* All processes of another pid namespace show as 0. */
	if (peer->pid)
		*process = MAX(*process, now) + used * PROCESS_PARTS;
}
