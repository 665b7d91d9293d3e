/*
 * At most one commit is under way. It starts between two callbacks of the loop, so the changes that
 * one callback makes are always in one transaction. When the next may start depends on the last:
 *
 *   it succeeded   at once
 *   it was slow    after a short pause, in which readers get the file
 *   it failed      after RETRY_EVERY; until one succeeds, every wait ends at once as not stored
 *
 * A commit that runs for STORE_HUNG_AFTER cannot be cancelled, but is reported like a failure. That
 * lasts until a commit with changes ends in time, so that a very slow disk does not flap the alarm.
 *
 * Commits are numbered, and a wait names the commit that will store what the caller has recorded.
 */
#include "agent/committer.h"

#include <stdlib.h>
#include <sys/param.h>

#include "agent/timer.h"
#include "base/array.h"
#include "base/log.h"
#include "base/units.h"

#define RETRY_EVERY (2 * SECOND)
/* Without changes, the file is checked this often. Each check wakes the writer's thread. */
#define CHECK_EVERY (5 * SECOND)
#define HUNG_MESSAGE "the state disk has not finished a commit within 25 s"

enum { MAX_WAITS = 512 };

struct wait {
	uint64_t commit;
	int64_t deadline;
	bool for_reader;
	store_callback *done;
	void *arg;
};

struct committer {
	struct journal *journal;
	committer_listener *listener;
	void *arg;
	int64_t expire_every;
	struct event *start, *ended, *hung_timer, *wait_timer, *expiry_timer;

	uint64_t commits; /* how many have started */
	int64_t started_at, paused_until;
	bool has_changes; /* the last commit that started */
	bool check_due, expiry_due;
	bool hung, reported_failing, stopping;
	int64_t slow_logged;

	struct wait *waits;
	size_t wait_count;
};

const char *committer_failure(const struct committer *committer)
{
	return committer->hung ? HUNG_MESSAGE : journal_state(committer->journal).failure;
}

bool committer_stores_soon(const struct committer *committer)
{
	struct journal_state state = journal_state(committer->journal);

	return (state.changed || (state.committing && committer->has_changes)) &&
	       state.commit_age < STORE_BRIEF_WAIT && clock_mono() >= committer->paused_until;
}

static void report_failure(struct committer *committer)
{
	const char *failure = committer_failure(committer);

	if (committer->reported_failing == (failure != NULL) || committer->stopping)
		return;
	committer->reported_failing = failure != NULL;
	committer->listener(committer->arg, failure);
}

static bool has_work(const struct committer *committer)
{
	return committer->check_due || committer->expiry_due ||
	       journal_state(committer->journal).changed;
}

static void schedule(struct committer *committer)
{
	int64_t pause = committer->paused_until - clock_mono();

	if (journal_state(committer->journal).committing || !has_work(committer))
		return;
	if (pause > 0)
		timer_start(committer->start, pause);
	else
		event_active(committer->start, EV_TIMEOUT, 0);
}

void committer_check(struct committer *committer)
{
	committer->check_due = true;
	schedule(committer);
}

void committer_request(struct committer *committer)
{
	committer->check_due |= clock_mono() - committer->started_at >= CHECK_EVERY;
	schedule(committer);
}

static void start_commit(struct committer *committer)
{
	committer->commits++;
	committer->started_at = clock_mono();
	committer->has_changes = journal_state(committer->journal).changed;
	journal_start_commit(committer->journal, clock_wall(), committer->expiry_due);
	committer->check_due = committer->expiry_due = false;
}

static void on_start(int fd, short what, void *arg)
{
	struct committer *committer = arg;

	evtimer_del(committer->start);
	start_commit(committer);
	timer_start(committer->hung_timer, STORE_HUNG_AFTER);
}

static void arm_wait_timer(struct committer *committer)
{
	int64_t deadline = INT64_MAX;

	for (size_t i = 0; i < committer->wait_count; i++)
		deadline = MIN(deadline, committer->waits[i].deadline);
	if (committer->wait_count)
		timer_start(committer->wait_timer, clock_left(deadline));
	else
		evtimer_del(committer->wait_timer);
}

static bool is_stored(const struct committer *committer, const struct wait *wait)
{
	struct journal_state state = journal_state(committer->journal);

	return !state.failure && wait->commit <= committer->commits - state.committing;
}

static bool is_over(const struct committer *committer, const struct wait *wait)
{
	int64_t now = clock_mono();

	return is_stored(committer, wait) || committer_failure(committer) || committer->stopping ||
	       now >= wait->deadline || (wait->for_reader && now < committer->paused_until);
}

/* A callback may add waits, so each is removed from the list before it is called. */
static void end_waits(struct committer *committer)
{
	for (size_t i = 0; i < committer->wait_count;) {
		struct wait wait = committer->waits[i];

		if (!is_over(committer, &wait)) {
			i++;
			continue;
		}
		ARRAY_REMOVE(committer->waits, committer->wait_count, i);
		wait.done(wait.arg, is_stored(committer, &wait));
	}
	arm_wait_timer(committer);
}

static void on_wait_timer(int fd, short what, void *arg)
{
	end_waits(arg);
}

/*
 * The timeout counts from the start of the current commit, so a hung disk delays only the first
 * waits.
 */
static void add_wait(struct committer *committer, struct wait wait, int64_t timeout)
{
	struct journal_state state = journal_state(committer->journal);
	struct wait *place;

	wait.commit = committer->commits + (state.changed || !state.committing);
	wait.deadline = clock_mono() - state.commit_age + timeout;
	if (wait.commit > committer->commits)
		committer_check(committer);
	if (is_over(committer, &wait) || committer->wait_count == MAX_WAITS ||
	    !(place = ARRAY_PUSH(committer->waits, committer->wait_count))) {
		wait.done(wait.arg, false);
		return;
	}
	*place = wait;
	arm_wait_timer(committer);
}

void committer_await(struct committer *committer, int64_t timeout, store_callback *done, void *arg)
{
	add_wait(committer, (struct wait){.done = done, .arg = arg}, timeout);
}

void committer_await_readable(struct committer *committer, store_callback *done, void *arg)
{
	add_wait(committer, (struct wait){.for_reader = true, .done = done, .arg = arg},
		 STORE_HUNG_AFTER);
}

static void on_ended(int fd, short what, void *arg)
{
	struct committer *committer = arg;
	int64_t now = clock_mono(), took = now - committer->started_at;

	if (!journal_finish_commit(committer->journal, 0))
		return;
	evtimer_del(committer->hung_timer);
	if (committer->has_changes && took < STORE_HUNG_AFTER)
		committer->hung = false;
	if (journal_state(committer->journal).failure)
		committer->paused_until = now + RETRY_EVERY;
	else if (took > JOURNAL_SLOW_AFTER)
		committer->paused_until = now + MIN(took / 16, SECOND);
	if (took > JOURNAL_SLOW_AFTER && log_is_due(&committer->slow_logged))
		log_warning("the state disk is slow: a commit of the journal took %s",
			    units_format_duration(took).text);
	end_waits(committer);
	report_failure(committer);
	schedule(committer);
}

static void on_hung(int fd, short what, void *arg)
{
	struct committer *committer = arg;

	committer->hung = true;
	end_waits(committer);
	report_failure(committer);
}

static void on_expiry(int fd, short what, void *arg)
{
	struct committer *committer = arg;

	committer->expiry_due = true;
	schedule(committer);
	timer_start(committer->expiry_timer, committer->expire_every);
}

/* Blocks until no commit is under way. Returns false if the disk is hung. */
static bool finish_commit(struct committer *committer)
{
	struct journal_state state = journal_state(committer->journal);

	committer->hung =
		state.committing &&
		!journal_finish_commit(committer->journal, STORE_HUNG_AFTER - state.commit_age);
	return !committer->hung;
}

void committer_flush(struct committer *committer)
{
	if (!committer)
		return;
	committer->stopping = true;
	/* A commit can leave one more change behind: the event that reports dropped events. */
	for (bool more = finish_commit(committer); more;) {
		start_commit(committer);
		more = finish_commit(committer) && !committer_failure(committer) &&
		       journal_state(committer->journal).changed;
	}
	end_waits(committer);
}

static int set_up(struct committer *committer, struct event_base *loop, struct error *err)
{
	int fd = journal_fd(committer->journal);

	if (timer_new(&committer->start, loop, on_start, committer, err) < 0 ||
	    reader_new(&committer->ended, loop, fd, on_ended, committer, err) < 0 ||
	    timer_new(&committer->hung_timer, loop, on_hung, committer, err) < 0 ||
	    timer_new(&committer->wait_timer, loop, on_wait_timer, committer, err) < 0 ||
	    timer_new(&committer->expiry_timer, loop, on_expiry, committer, err) < 0)
		return -1;
	timer_start(committer->expiry_timer, committer->expire_every);
	return 0;
}

struct committer *committer_create(struct event_base *loop, struct journal *journal,
				   int64_t max_age, committer_listener *listener, void *arg,
				   struct error *err)
{
	struct committer *committer = malloc(sizeof *committer);

	if (!committer) {
		error_no_memory(err);
		return NULL;
	}
	*committer = (struct committer){journal, listener, arg, MIN(max_age, HOUR)};
	if (set_up(committer, loop, err) == 0)
		return committer;
	committer_destroy(committer);
	return NULL;
}

void committer_destroy(struct committer *committer)
{
	if (!committer)
		return;
	timer_free(committer->start);
	timer_free(committer->ended);
	timer_free(committer->hung_timer);
	timer_free(committer->wait_timer);
	timer_free(committer->expiry_timer);
	free(committer->waits);
	free(committer);
}
