/*
 * No single report proves that a thread is stuck: a virtual machine that was paused logs one soft
 * lockup or RCU stall as long as the pause. A thread that is really stuck is reported again.
 *
 * - A soft lockup is logged every twice watchdog_thresh. Linux 6.1 gives the time since it began.
 *   Some older kernels give the time since their last report, such as 22 s each time.
 * - An RCU stall is logged at growing intervals. Each report names the grace period that cannot
 *   end, and then dumps the stack of the CPU that holds it up.
 * - A hard lockup is logged only once. If it lasts, other CPUs report its CPU in an RCU stall.
 */
#include "source/host/lockups.h"

#include <sys/param.h>

#include "base/clock.h"

enum {
	LONG_SECONDS = 120,
	/* The watchdog starts to count again at its next tick, and its second is 7% too long. */
	RESTART_SECONDS = 10,
	/* So many reports back to back are not pauses. */
	MANY_REPORTS = 4,
	/* The kernel waits 10 s for a CPU to dump its stack. */
	STACK_SECONDS = 15,
};

static bool take_soft_lockup(struct soft_lockup *lockup, const struct host_line *line, int64_t now)
{
	int64_t began = now - line->seconds;
	bool continues = lockup->reports && lockup->pid == line->pid &&
			 began <= (int64_t)lockup->reported + RESTART_SECONDS;
	bool overlaps = continues && began < lockup->reported;

	if (!continues)
		*lockup = (struct soft_lockup){.pid = (int32_t)line->pid, .began = (int32_t)began};
	lockup->reported = (int32_t)now;
	lockup->reports = MIN(lockup->reports + 1, MANY_REPORTS);
	if (overlaps)
		return line->seconds >= LONG_SECONDS;
	return lockup->reports == MANY_REPORTS && now - lockup->began >= LONG_SECONDS;
}

static void take_grace_period(struct rcu_stall *stall, int64_t grace_period, int64_t now)
{
	stall->has_thread &= grace_period == stall->grace_period;
	stall->grace_period = grace_period;
	stall->reported = now;
	stall->awaits_stack = true;
}

static bool take_stack(struct rcu_stall *stall, int64_t pid, int64_t now)
{
	bool is_of_stall = stall->awaits_stack && now - stall->reported <= STACK_SECONDS;

	stall->awaits_stack = false;
	if (!is_of_stall)
		return false;
	if (!stall->has_thread || pid != stall->pid)
		stall->first_seen = now;
	stall->has_thread = true;
	stall->pid = pid;
	return now - stall->first_seen >= LONG_SECONDS;
}

bool lockups_take(struct lockups *lockups, const struct host_line *line, int64_t logged_at)
{
	int64_t now = logged_at / SECOND;

	if (line->kind == HOST_SOFT_LOCKUP)
		return take_soft_lockup(&lockups->cpus[line->cpu % TRACKED_CPUS], line, now);
	if (line->kind == HOST_GRACE_PERIOD)
		take_grace_period(&lockups->stall, line->grace_period, now);
	return line->kind == HOST_STACK && take_stack(&lockups->stall, line->pid, now);
}
