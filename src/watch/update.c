/*
 * Brings one client up to date: decides whether its process lives, and reviews its watches.
 *
 * Most updates need only the slots. When one needs /proc as well, as it does before it reports a
 * stall, it asks the pool and ends. The update is repeated when the answer comes. If none has come
 * after QUERY_TIMEOUT, updates go on with an empty answer, and ask nothing more until it comes.
 *
 * A process lives until its pidfd is readable. Without a pidfd that can be trusted, it lives while
 * it holds the lock on its slots, or until /proc shows that its pid is stale. The lock alone is not
 * enough, because a program may close all of its descriptors.
 */
#include <errno.h>
#include <sys/param.h>

#include "watch/private.h"

/* Each of a user's watches may stall, end and die at once, and be reported without delay. */
#define EVENTS_PER_WATCH 3
#define SMALLEST_BURST 10000

static void notify(void *arg, const struct notice *notice)
{
	struct registry *registry = arg;

	quota_spend(quota_find(&registry->quotas, notice->uid), notice->time.mono);
	registry->batch.source->last_notice = ++registry->notices;
	registry->options.notify(registry->options.arg, notice);
	if (notice->kind != NOTICE_ENDED)
		alert_batch_add(&registry->batch, notice);
	if (registry->batch.count == ALERT_BATCH_SIZE)
		alert_batch_flush(&registry->batch, registry->clients, registry->count);
}

int registry_adopt(struct registry *registry, struct watch_client *client, size_t index,
		   const struct slot *slot)
{
	struct quota *quota = quota_find(&registry->quotas, client->uid);
	struct watch watch, *place;

	if (watch_adopt(&watch, slot, clock_mono()) < 0)
		return EINVAL;
	if (index < client->slots && client->watches[index].generation)
		return client->watches[index].generation == watch.generation ? 0 : EDQUOT;
	if (quota->watches >= registry->options.per_user)
		return EDQUOT;
	if (!(place = watch_client_place(client, index)))
		return ENOMEM;
	*place = watch;
	quota->watches++;
	registry->counts.watches[WATCH_RUNNING]++;
	client->due = MIN(client->due, watch.beat + watch_window(watch.period, watch.drops));
	return 0;
}

void registry_adopt_all(struct registry *registry, struct watch_client *client)
{
	watch_client_read(client, 0, RIPSTOP_WATCHES_MAX, registry->scratch);
	for (size_t i = 0; i < RIPSTOP_WATCHES_MAX; i++)
		registry_adopt(registry, client, i, &registry->scratch[i]);
}

static bool has_trusted_pidfd(const struct watch_client *client)
{
	return client->pidfd >= 0 && client->pid_state == PID_VALID;
}

static bool is_alive(const struct watch_client *client, const struct proc_answer *answer)
{
	if (has_trusted_pidfd(client))
		return !watch_client_has_exited(client);
	if (watch_client_holds_lock(client, clock_mono()))
		return true;
	return client->pid_state != PID_INVALID && !watch_client_has_exited(client) &&
	       !(answer && answer->pid_is_stale);
}

static void verify_pid(struct registry *registry, struct watch_client *client,
		       const struct proc_answer *answer)
{
	if (answer->pid_is_stale) {
		watch_client_invalidate_pid(client);
	} else {
		client->pid_state = PID_VALID;
		registry_poll_exit(registry, client);
	}
}

/* Whether only /proc can show that the pid still names the process. */
static bool needs_verification(const struct watch_client *client, int64_t now)
{
	return client->pid_state == PID_UNVERIFIED ||
	       (client->pid_state == PID_VALID && client->pidfd < 0 &&
		!watch_client_holds_lock(client, now));
}

static void ask(struct registry *registry, struct watch_client *client, int64_t now)
{
	const struct proc_question question = {
		.kind = has_trusted_pidfd(client) ? PROC_INSPECT : PROC_VERIFY,
		.uid = client->uid,
		.pid = client->pid,
		.subject = client->subject,
		.started = client->started,
	};

	if (client->query)
		return;
	client->query = proc_pool_ask(registry->pool, question, client);
	client->asked = now;
}

/* Returns false if the review needs an answer and has none. */
static bool review_client(struct registry *registry, struct watch_client *client,
			  const struct proc_answer *answer, int64_t as_of)
{
	bool alive = is_alive(client, answer), finished;
	struct review review = {
		.counts = &registry->counts,
		.client = client,
		.activity = answer ? &answer->activity : NULL,
		.as_of = as_of,
		/* The coarse clock moves in whole ticks, up to a tick after they have passed. */
		.slack = registry->tick + MIN(registry->tick, 4),
		.scratch = registry->scratch,
		.notify = notify,
		.arg = registry,
	};

	if (!alive && client->traced)
		registry_note_exit(client, review.activity);
	if (!alive)
		registry_adopt_all(registry, client);
	registry->batch.source = client;
	finished = alive ? review_living(&review) : review_dead(&review);
	alert_batch_flush(&registry->batch, registry->clients, registry->count);
	quota_find(&registry->quotas, client->uid)->watches -= review.removed;
	if (alive && review.has_unannounced)
		registry_adopt_all(registry, client);
	client->gone = !alive && finished;
	if (client->traced)
		registry_update_trace(registry, client);
	return finished;
}

static void update(struct registry *registry, struct watch_client *client,
		   const struct proc_answer *answer, int64_t now)
{
	static const struct proc_answer unknown;
	bool timed_out = now - client->asked >= QUERY_TIMEOUT;
	int64_t as_of = now;

	if (client->pid_state == PID_INVALID || (client->query && timed_out))
		answer = &unknown;
	else if (timed_out)
		answer = NULL; /* it describes a time long past */
	else if (answer)
		as_of = client->asked;
	if (!review_client(registry, client, answer, as_of)) {
		client->due = now + RESUME_INTERVAL;
		ask(registry, client, now);
	} else if (client->gone) {
		client->due = INT64_MAX;
	} else if (!answer && needs_verification(client, now)) {
		ask(registry, client, now);
	}
}

void registry_update(struct registry *registry, struct watch_client *client,
		     const struct proc_answer *answer)
{
	size_t burst = MAX(registry->options.per_user * EVENTS_PER_WATCH, SMALLEST_BURST);
	int64_t now = clock_mono();

	if (client->gone)
		return;
	if (answer && client->pid_state == PID_UNVERIFIED)
		verify_pid(registry, client, answer);
	if (client->subject != client->pid || client->traced)
		exits_read(registry->exits, registry->clients, registry->count);
	/* A user who floods the journal delays their own reports, and no one else's. */
	if (quota_is_spent(quota_find(&registry->quotas, client->uid), burst, now))
		client->due = now + REVIEW_INTERVAL;
	else
		update(registry, client, answer, now);
	registry_wake_by(registry, client->due);
}
