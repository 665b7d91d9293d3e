#include "run/agent.h"

#include <errno.h>
#include <poll.h>

#include "lib/attach.h"
#include "lib/watch.h"
#include "watch/exits.h"

#define RETRY_INTERVAL (2 * SECOND)
/* The kernel reports an exit to the agent slightly later than to the watcher. */
#define EXIT_NOTICE_DELAY 100

/* See struct slot. The watcher has one watch, which is in the first slot. */
static void clear_by_proxy(void)
{
	struct session *session = session_current();
	int held = session_hold(session, call_deadline());

	session->slots[0].by_proxy = false;
	session_release(session, held);
}

int agent_watch_ensure(struct agent_watch *agent, const struct run_options *options,
		       const struct command *command, struct heartbeat *heartbeat)
{
	/*
	 * A scheduler kills the processes that a finished command leaves, including the watcher,
	 * and that must not count as a death. Our own init waits for the watcher, so below that
	 * init the watcher's end does mean that the container was killed.
	 */
	const struct slot wanted = {
		.period_ms = options->period,
		.drops = options->drops,
		.allow_ms = UINT32_MAX, /* until heartbeat_connect gives the real one */
		.by_proxy = !command->below_init,
	};
	bool is_first = !agent->retry_at;
	int64_t now = clock_mono();

	if ((agent->watch && session_current()->state != SESSION_REFUSED) || now < agent->retry_at)
		return 0;
	agent->retry_at = now + RETRY_INTERVAL;
	session_wrap(command->pid, options->agent_socket);
	agent->watch = session_start_watch(options->id[0] ? options->id : "main", wanted);
	if (!agent->watch && is_first)
		return -1;
	heartbeat_connect(heartbeat, agent->watch);
	return 0;
}

void agent_watch_review(const struct agent_watch *agent)
{
	if (agent->watch)
		session_request(session_current(), WIRE_REVIEW, 0, call_deadline());
}

/* The agent reports a death if a watch is left running and is not marked `by_proxy`. */
void agent_watch_end(const struct agent_watch *agent, const struct command *command, bool by_us)
{
	if (!agent->watch)
		return;
	if (by_us || command->has_status)
		clear_by_proxy();
	else
		poll(NULL, 0, EXIT_NOTICE_DELAY);
	if (by_us || !exit_is_death(command->status))
		ripstop_watch_stop(agent->watch);
}
