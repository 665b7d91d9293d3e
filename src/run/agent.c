#include "run/agent.h"

#include <errno.h>
#include <poll.h>

#include "lib/session.h"
#include "watch/exits.h"

#define RETRY_INTERVAL (2 * SECOND)
/* The kernel tells the agent of an exit just after it has woken us. */
#define EXIT_NOTICE_DELAY 100

/* See struct slot. The watcher has one watch, which is in the first slot. */
static void clear_by_proxy(void)
{
	struct session *session = session_current();
	int held = session_hold(session, call_deadline());

	session->slots[0].by_proxy = false;
	session_release(session, held);
}

int agent_watch_keep(struct agent_watch *agent, const struct run_options *options,
		     const struct command *command, struct pulse *pulse)
{
	/*
	 * A scheduler kills what a finished command has left, and that must not pass for a death.
	 * Our own init waits for us, so below it our end does mean that the container was killed.
	 */
	const struct slot wanted = {
		.period_ms = options->period,
		.drops = options->drops,
		.allow_ms = UINT32_MAX, /* until pulse_connect gives the real one */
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
	pulse_connect(pulse, agent->watch);
	return 0;
}

void agent_watch_show(const struct agent_watch *agent)
{
	if (agent->watch)
		session_tell(session_current(), WIRE_LOOK, 0, call_deadline());
}

/* The agent takes a watch that is left running, and is not by proxy, for a death. */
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
