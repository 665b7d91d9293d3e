/* Gives each client its turn: when it is due, when it has ended, and when /proc has been read. */
#include <sys/epoll.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "watch/private.h"

/* The CPU time of one call, in microseconds, after which requests get their turn. */
#define RUN_TURN 10000
#define LIST_TURN 50000
/* What a query that timed out is assumed to have cost, in microseconds. */
#define TIMEOUT_CHARGE 50000

/* The CPU time of one call. Each user is charged for the part spent on their clients. */
struct turn {
	int64_t used_until, ends;
};

static struct turn begin_turn(int64_t length)
{
	int64_t used = clock_us(CLOCK_THREAD_CPUTIME_ID);

	return (struct turn){used, used + length};
}

static bool has_time(const struct turn *turn)
{
	return turn->used_until < turn->ends;
}

/* Returns the CPU time used since the last call. */
static int64_t take_used(struct turn *turn)
{
	int64_t before = turn->used_until;

	turn->used_until = clock_us(CLOCK_THREAD_CPUTIME_ID);
	return turn->used_until - before;
}

/* This is charged as a request, so that a process that keeps attaching delays only itself. */
static void finish_attach(struct registry *registry, struct watch_client *client,
			  const struct proc_answer *answer, struct turn *turn)
{
	int64_t used = client->query ? TIMEOUT_CHARGE : 0;

	registry_finish_attach(registry, client, answer);
	used += take_used(turn) + (answer ? answer->cpu_us : 0);
	if (registry->options.charge)
		registry->options.charge(registry->options.arg, client->uid, client->pid, used);
}

static void serve_client(struct registry *registry, struct watch_client *client,
			 const struct proc_answer *answer, struct turn *turn)
{
	if (client->attaching) {
		finish_attach(registry, client, answer, turn);
		return;
	}
	registry_update(registry, client, answer);
	if (client->reply_socket >= 0)
		registry_finish_review(registry, client);
	quota_spend_cpu(quota_find(&registry->quotas, client->uid),
			take_used(turn) + (answer ? answer->cpu_us : 0), clock_mono());
}

static void serve_answered(struct registry *registry, struct turn *turn)
{
	struct watch_client *client;
	struct proc_answer answer;

	while (has_time(turn) && (client = proc_pool_take(registry->pool, &answer))) {
		client->query = NULL;
		serve_client(registry, client, &answer, turn);
	}
}

/* Takes processes in the order in which they ended, which shows which one died first. */
static void serve_ended(struct registry *registry, struct turn *turn)
{
	struct epoll_event events[3]; /* two may be the timer and the pool, which stay readable */
	int count = COUNT(events);

	while (count == COUNT(events) && has_time(turn)) {
		count = epoll_wait(registry->poller, events, COUNT(events), 0);
		for (int i = 0; i < count; i++)
			if (events[i].data.ptr)
				serve_client(registry, events[i].data.ptr, NULL, turn);
	}
}

/* Answers are taken between clients, so that the first alerts do not wait for the last query. */
static void serve_due(struct registry *registry, struct turn *turn)
{
	int64_t now = clock_mono();
	size_t first = registry->next_turn;

	registry->next_turn = 0;
	for (size_t i = 0; i < registry->count; i++) {
		size_t index = (first + i) % registry->count;

		if (registry->clients[index]->due > now)
			continue;
		if (!has_time(turn)) {
			registry->next_turn = index;
			return;
		}
		serve_client(registry, registry->clients[index], NULL, turn);
		serve_answered(registry, turn);
	}
}

void registry_run(struct registry *registry)
{
	struct turn turn = begin_turn(RUN_TURN);
	int64_t next = clock_mono() + HOUR;

	serve_ended(registry, &turn);
	serve_answered(registry, &turn);
	serve_due(registry, &turn);
	trace_store_expire(&registry->traces, clock_wall());
	for (size_t i = 0; i < registry->count; i++)
		next = MIN(next, registry->clients[i]->due);
	registry->armed = INT64_MAX;
	registry_wake_by(registry, next); /* this also clears the timer's last expiry */
}

static int list_client(const struct watch_client *client, struct watch_list *list)
{
	struct instant now = clock_now();

	for (const struct watch *w = client->watches; w < watches_end(client); w++) {
		if (!w->generation)
			continue;
		if (!ARRAY_PUSH(list->items, list->count))
			return -1;
		list->items[list->count - 1] = watch_entry_of(client, w, now);
	}
	return 0;
}

/* These updates are not charged to the watches' user, since anyone may ask for a list. */
int registry_list(struct registry *registry, const char *job, struct watch_list *list)
{
	struct turn turn = begin_turn(LIST_TURN);

	for (size_t i = 0; i < registry->count; i++) {
		if (registry->clients[i]->attaching ||
		    (job && !text_equal(registry->clients[i]->job, job)))
			continue;
		if (has_time(&turn)) {
			registry_update(registry, registry->clients[i], NULL);
			turn.used_until = clock_us(CLOCK_THREAD_CPUTIME_ID);
		}
		if (list_client(registry->clients[i], list) < 0)
			return -1;
	}
	return 0;
}
