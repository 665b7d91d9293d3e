/*
 * The rank that failed first.
 *
 * When one rank fails, its peers fail too, and the launcher kills the rest. The order of their ends
 * says little: a peer sees a closed socket before the agent sees the death that closed it. So each
 * end is first sorted by what it shows (enum failure), and times decide only among the ranks that
 * may have failed of their own accord.
 */
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "explain/attempt.h"

/* Ranks that are killed within this time of each other were killed together. */
#define TOGETHER 100
/* How long the agent may need to notice a death. */
#define NOTICE_DELAY SECOND
/* A rank that aborts after waiting this long has met a watchdog's timeout. */
#define LONG_WAIT (10 * SECOND)

static const char *exception_of(const struct rank *rank)
{
	return json_get_text(json_object_get(rank->json, "exception"), "text");
}

static bool has_any(const char *text, const char *const *words)
{
	while (*words && !strcasestr(text, *words))
		words++;
	return *words;
}

/* These are from torch/csrc/distributed/c10d, gloo/transport/tcp and NCCL's ncclGetErrorString. */
static bool is_of_communication(const char *exception)
{
	return has_any(exception,
		       TEXTS("DistBackendError", "DistNetworkError", "DistStoreError", "gloo/",
			     "gloo::", "NCCL error", "NCCL communicator", "monitoredBarrier",
			     "Connection closed by peer", "collective operation timeout"));
}

static bool is_crash(int64_t signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL;
}

/* An end that the agent could not see into may be a kill, or a healthy call of _exit. */
static bool was_killed(const struct rank *rank)
{
	return rank->ended != NEVER && rank->raised == NEVER &&
	       (rank->signal == SIGKILL || (rank->signal < 0 && rank->exit_status < 0));
}

/* A rank that exits at once may leave its last completion unrecorded. The others then went on. */
static bool ended_while_waiting(const struct rank *rank)
{
	return rank->waits_in && (!rank->awaited_by || rank->ahead || rank->signal == SIGABRT);
}

/* This need not be the rank's own failure: it may have caught the error of a collective. */
static bool called_exit(const struct rank *rank)
{
	return text_starts(exception_of(rank), "SystemExit");
}

static enum failure failure_by_exception(const struct rank *rank)
{
	const char *text = exception_of(rank);

	if (has_any(text, TEXTS("KeyboardInterrupt", "SignalException", "by signal: Terminated")))
		return FAILURE_NONE;
	if (called_exit(rank) && rank->waits_for && ended_while_waiting(rank))
		return FAILURE_OF_PEER;
	if (text[0])
		return is_of_communication(text) ? FAILURE_OF_PEER : FAILURE_OWN;
	return rank->waits_in ? FAILURE_OF_PEER : FAILURE_UNCLEAR;
}

enum failure rank_failure(const struct rank *rank)
{
	if (rank->raised != NEVER)
		return failure_by_exception(rank);
	if (rank->ended == NEVER || rank->by_launcher)
		return FAILURE_NONE;
	if (is_crash(rank->signal))
		return FAILURE_OWN;
	if (rank->signal == SIGKILL)
		return FAILURE_UNCLEAR;
	if (rank->signal > 0 || rank->exit_status > 0)
		return ended_while_waiting(rank) ? FAILURE_OF_PEER : FAILURE_UNCLEAR;
	return FAILURE_NONE;
}

bool rank_timed_out(const struct rank *rank)
{
	if (rank_failure(rank) != FAILURE_OF_PEER)
		return false;
	if (exception_of(rank)[0])
		return has_any(exception_of(rank), TEXTS("timed out", "timeout"));
	return rank->signal == SIGABRT && rank->ended - rank->last_beat >= LONG_WAIT;
}

/* A rank that ends without an error has still failed the ranks that wait for it in vain. */
static bool left_early(const struct rank *rank)
{
	const struct rank *waiter = rank->awaited_by ? rank->awaited_by->rank : NULL;

	return waiter && rank->ended != NEVER && !rank->by_launcher &&
	       rank_failure(rank) == FAILURE_NONE && (!rank->waits_in || was_killed(rank)) &&
	       (waiter->stalled != NEVER || rank_failure(waiter) == FAILURE_OF_PEER);
}

/*
 * A rank that closes its groups on the way out makes its peers fail long before it ends, and the
 * launcher may even kill it. If SIGTERM killed it, no handler of that signal closed them.
 */
static bool was_leaving(const struct rank *rank)
{
	return rank->awaited_by && rank->left_group && !rank->ahead && !rank->waits_in &&
	       rank->raised == NEVER &&
	       (rank->by_launcher ? rank->signal == SIGTERM : rank->ended != NEVER) &&
	       rank_failure(rank->awaited_by->rank) == FAILURE_OF_PEER;
}

static bool is_candidate(const struct rank *rank)
{
	return rank_failure(rank) >= FAILURE_UNCLEAR || left_early(rank) || was_leaving(rank);
}

static bool is_of_peer(const struct rank *rank)
{
	return rank_failure(rank) == FAILURE_OF_PEER;
}

static const struct rank *earliest(const struct attempt *attempt,
				   bool (*passes)(const struct rank *rank))
{
	const struct rank *first = NULL;

	FOR_EACH_RANK (rank, attempt)
		if (passes(rank) && (!first || rank_failed_at(rank) < rank_failed_at(first)))
			first = rank;
	return first;
}

/* A bug in code that every rank runs raises the same exception on each that gets there in time. */
static bool fails_with(const struct rank *rank, const void *arg)
{
	const struct rank *first = arg;
	int64_t error = rank_clock_error(rank, first);

	if (rank == first)
		return true;
	if (was_killed(first) && was_killed(rank))
		return rank->ended - first->ended <= TOGETHER + error;
	if (!is_candidate(rank) || rank_failure(rank) < rank_failure(first))
		return false;
	if (exception_of(first)[0] && text_equal(exception_of(rank), exception_of(first)))
		return true;
	if (first->raised == NEVER && first->exit_status > 0 && !first->awaited_by &&
	    rank->exit_status == first->exit_status)
		return true;
	return rank_failed_at(rank) - rank_failed_at(first) <= error;
}

/* An unclear end may be the answer to trouble on a missing rank, or to an earlier error. */
static bool is_certain(const struct attempt *attempt, const struct rank *rank,
		       const struct rank *peer)
{
	/* Its peers may have seen its sockets close before the agent saw it end. */
	bool seen_late = rank->signal > 0 || rank->awaited_by || was_killed(rank);

	if (rank_failure(rank) == FAILURE_OWN)
		return !called_exit(rank) || rank->awaited_by || !attempt_missing(attempt);
	if (was_leaving(rank))
		return !attempt_missing(attempt);
	if (peer && rank_failed_at(rank) - rank_failed_at(peer) >
			    (seen_late ? NOTICE_DELAY : 0) + rank_clock_error(rank, peer))
		return false;
	return !attempt_missing(attempt) ||
	       (rank->awaited_by && !rank->waits_in && !was_killed(rank->awaited_by->rank));
}

static bool is_nobody(const struct rank *rank, const void *unused)
{
	return false;
}

void diagnose_failure(struct attempt *attempt, struct diagnosis *diagnosis)
{
	const struct rank *first = earliest(attempt, is_candidate);
	const struct rank *peer = earliest(attempt, is_of_peer);

	if (!first && !peer)
		return;
	*diagnosis = (struct diagnosis){.trouble = TROUBLE_FAILED,
					.time = rank_failed_at(first ? first : peer)};
	diagnosis->noticed = diagnosis->time;
	diagnosis_suspect(diagnosis, attempt, first ? fails_with : is_nobody, first);
	if (first && diagnosis->rank && !is_certain(attempt, first, peer))
		diagnosis->rank = NULL;
}
