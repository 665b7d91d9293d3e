#include "watch/registry.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/timerfd.h>

#include "base/array.h"
#include "base/text.h"
#include "watch/private.h"
#include "watch/record.h"

/* Microseconds of processor time, after which the rest of the agent has its turn. */
#define RUN_TURN 10000
#define LIST_TURN 50000

static struct quota *quota_of(const struct registry *registry, const struct watch_client *client)
{
	return quota_find(&registry->quotas, client->uid);
}

void registry_wake_by(struct registry *registry, int64_t time)
{
	struct itimerspec when = {0};
	int64_t now, wait;

	if (time >= registry->armed)
		return;
	registry->armed = time;
	/* Relative, since libfaketime moves an absolute time as if it were the wall clock's. */
	now = clock_mono();
	wait = time > now ? time - now : 0;
	when.it_value = (struct timespec){wait / SECOND, wait % SECOND * 1000000 + 1};
	timerfd_settime(registry->timer, 0, &when, NULL);
}

/* If this fails, the next review finds that the process has ended. */
void registry_poll_exit(struct registry *registry, struct watch_client *client)
{
	struct epoll_event ended = {.events = EPOLLIN | EPOLLONESHOT, .data.ptr = client};

	if (client->pidfd >= 0 && client->pid_state == PID_VALID)
		epoll_ctl(registry->poller, EPOLL_CTL_ADD, client->pidfd, &ended);
	if (client->subject && client->subject != client->pid && registry->exits < 0)
		registry->exits = exits_open();
}

int registry_add_client(struct registry *registry, struct watch_client *client)
{
	struct quota *quota = quota_get(&registry->quotas, client->uid, clock_mono());
	struct watch_client **place = quota ? ARRAY_PUSH(registry->clients, registry->count) : NULL;

	if (!place)
		return error_no_memory(NULL);
	*place = client;
	quota->processes++;
	for (size_t i = 0; i < client->slots; i++)
		quota->watches += client->watches[i].life != 0;
	watch_client_count(client);
	return 0;
}

void registry_remove_client(struct registry *registry, size_t index)
{
	struct watch_client *client = registry->clients[index];

	/* A child that the agent is spawning may hold the descriptor open a little longer. */
	epoll_ctl(registry->poller, EPOLL_CTL_DEL, client->pidfd, NULL);
	proc_pool_cancel(registry->pool, client->query);
	quota_of(registry, client)->processes--;
	watch_client_unlink(registry->folder, client->session);
	watch_client_destroy(client);
	ARRAY_REMOVE(registry->clients, registry->count, index);
}

/* The processor time of one call, of which each user is charged for their own part. */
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

static void serve_client(struct registry *registry, struct watch_client *client,
			 const struct proc_answer *answer, struct turn *turn)
{
	int64_t before = turn->used_until - (answer ? answer->cpu_us : 0);

	if (client->attaching)
		registry_finish_attach(registry, client, answer);
	else
		registry_update(registry, client, answer);
	if (client->reply_socket >= 0)
		registry_finish_review(registry, client);
	turn->used_until = clock_us(CLOCK_THREAD_CPUTIME_ID);
	quota_spend_cpu(quota_of(registry, client), turn->used_until - before, clock_mono());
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

/* In the order in which they ended, which tells the first to die from those that followed. */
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

void registry_run(struct registry *registry)
{
	struct turn turn = begin_turn(RUN_TURN);
	int64_t now = clock_mono(), next = now + HOUR;
	size_t first = registry->next_turn;

	serve_ended(registry, &turn);
	serve_answered(registry, &turn);
	registry->next_turn = 0;
	for (size_t i = 0; i < registry->count; i++) {
		size_t index = (first + i) % registry->count;
		struct watch_client *client = registry->clients[index];

		if (client->due <= now && !has_time(&turn)) {
			registry->next_turn = index;
			next = now;
			break;
		}
		if (client->due <= now)
			serve_client(registry, client, NULL, &turn);
		next = MIN(next, client->due);
	}
	registry->armed = INT64_MAX;
	registry_wake_by(registry, next); /* which also takes the timer's last expiry back */
}

bool registry_save(struct registry *registry, uint64_t stored)
{
	for (size_t i = 0; i < registry->count; i++) {
		struct watch_client *client = registry->clients[i];

		if (client->last_notice > stored)
			continue;
		if (client->gone) {
			registry_remove_client(registry, i);
			return true;
		}
		if (client->unsaved) {
			/* A failure costs no more than a repeated report after a restart. */
			watch_record_save(client, registry->folder, registry->boot);
			client->unsaved = false;
			return true;
		}
	}
	return false;
}

static int list_client(const struct watch_client *client, struct watch_list *list)
{
	struct instant now = clock_now();

	for (const struct watch *w = client->watches; w < watches_end(client); w++) {
		if (!w->life)
			continue;
		if (!ARRAY_PUSH(list->items, list->count))
			return -1;
		list->items[list->count - 1] = watch_entry_of(client, w, now);
	}
	return 0;
}

/* These looks are not charged to the watches' user, since anyone may ask for a list. */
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

struct registry_counts registry_counts(const struct registry *registry)
{
	struct registry_counts counts = {.refused = registry->refused};

	for (size_t i = 0; i < registry->count; i++) {
		const struct watch_client *client = registry->clients[i];

		counts.processes += !client->gone;
		for (size_t status = 0; status < WATCH_STATUSES; status++)
			counts.watches[status] += client->counts[status];
	}
	return counts;
}

int registry_fd(const struct registry *registry)
{
	return registry->poller;
}

int64_t registry_tick(void)
{
	struct timespec tick = {0};

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return (tick.tv_nsec + 500000) / 1000000;
}
