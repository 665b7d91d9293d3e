#include "watch/registry.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/timerfd.h>

#include "base/array.h"
#include "base/text.h"
#include "watch/private.h"

/* Each of a user's watches may stall, end and die at once, without delay. */
#define EVENTS_PER_WATCH 3
#define SMALLEST_BURST 10000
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

static void notify(void *arg, const struct notice *notice)
{
	struct registry *registry = arg;

	if (notice->kind != NOTICE_ENDED)
		alert_batch_add(&registry->batch, notice);
	if (registry->batch.count == ALERT_BATCH_SIZE)
		alert_batch_flush(&registry->batch, registry->clients, registry->count);
	quota_spend(quota_find(&registry->quotas, notice->uid), notice->time.mono);
	registry->options.notify(registry->options.arg, notice);
}

int registry_adopt(struct registry *registry, struct watch_client *client, size_t index,
		   const struct slot *slot)
{
	struct quota *quota = quota_of(registry, client);
	struct watch watch, *place;

	if (watch_adopt(&watch, slot, clock_mono()) < 0)
		return EINVAL;
	if (index < client->slots && client->watches[index].life)
		return client->watches[index].life == watch.life ? 0 : EDQUOT;
	if (quota->watches >= registry->options.per_user)
		return EDQUOT;
	if (!(place = watch_client_place(client, index)))
		return ENOMEM;
	*place = watch;
	quota->watches++;
	client->due = MIN(client->due, watch.beat + watch_window(watch.period, watch.drops));
	return 0;
}

/* For when a request to start was lost, or never made. */
void registry_adopt_all(struct registry *registry, struct watch_client *client)
{
	watch_client_read(client, 0, RIPSTOP_WATCHES_MAX, registry->scratch);
	for (size_t i = 0; i < RIPSTOP_WATCHES_MAX; i++)
		registry_adopt(registry, client, i, &registry->scratch[i]);
}

static void review_with(struct registry *registry, struct watch_client *client,
			void (*how)(struct review *review))
{
	struct review review = {
		.client = client,
		.now = clock_now(),
		/* The coarse clock moves in whole ticks, up to a tick after they have passed. */
		.slack = registry->tick + MIN(registry->tick, 4),
		.scratch = registry->scratch,
		.notify = notify,
		.arg = registry,
	};

	registry->batch.source = client;
	how(&review);
	alert_batch_flush(&registry->batch, registry->clients, registry->count);
	quota_of(registry, client)->watches -= review.removed;
	if (review.has_strangers && how == review_living)
		registry_adopt_all(registry, client);
}

/* A user who floods the journal has their own reports put off, and no one else's. */
void registry_look_at(struct registry *registry, struct watch_client *client)
{
	size_t burst = MAX(registry->options.per_user * EVENTS_PER_WATCH, SMALLEST_BURST);
	int64_t now = clock_mono();

	if (client->gone)
		return;
	if (client->subject != client->pid)
		exits_read(registry->exits, registry->clients, registry->count);
	if (quota_is_spent(quota_of(registry, client), burst, now)) {
		client->due = now + REVIEW_INTERVAL;
	} else if (watch_client_is_alive(client, now)) {
		review_with(registry, client, review_living);
	} else {
		registry_adopt_all(registry, client);
		review_with(registry, client, review_dead);
		client->gone = true;
		client->due = INT64_MAX;
	}
	registry_wake_by(registry, client->due);
}

int registry_add_client(struct registry *registry, struct watch_client *client)
{
	struct epoll_event ended = {.events = EPOLLIN | EPOLLONESHOT, .data.ptr = client};
	struct quota *quota = quota_get(&registry->quotas, client->uid, clock_mono());
	struct watch_client **place = quota ? ARRAY_PUSH(registry->clients, registry->count) : NULL;

	if (!place)
		return error_no_memory(NULL);
	*place = client;
	quota->processes++;
	for (size_t i = 0; i < client->slots; i++)
		quota->watches += client->watches[i].life != 0;
	if (client->subject && client->subject != client->pid && registry->exits < 0)
		registry->exits = exits_open();
	/* If this fails, the next look finds the end. */
	if (client->pidfd >= 0)
		epoll_ctl(registry->poller, EPOLL_CTL_ADD, client->pidfd, &ended);
	return 0;
}

void registry_remove_client(struct registry *registry, size_t index)
{
	struct watch_client *client = registry->clients[index];

	/* A child that the agent is spawning may hold the descriptor open a little longer. */
	epoll_ctl(registry->poller, EPOLL_CTL_DEL, client->pidfd, NULL);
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

static void look_and_charge(struct registry *registry, struct watch_client *client,
			    struct turn *turn)
{
	int64_t before = turn->used_until;

	registry_look_at(registry, client);
	turn->used_until = clock_us(CLOCK_THREAD_CPUTIME_ID);
	quota_spend_cpu(quota_of(registry, client), turn->used_until - before, clock_mono());
}

/* In the order in which they ended, which tells the first to die from those that followed. */
static void look_at_ended(struct registry *registry, struct turn *turn)
{
	struct epoll_event events[2]; /* one may be the timer, which stays readable */
	int count = COUNT(events);

	while (count == COUNT(events) && has_time(turn)) {
		count = epoll_wait(registry->poller, events, COUNT(events), 0);
		for (int i = 0; i < count; i++)
			if (events[i].data.ptr)
				look_and_charge(registry, events[i].data.ptr, turn);
	}
}

void registry_run(struct registry *registry)
{
	struct turn turn = begin_turn(RUN_TURN);
	int64_t now = clock_mono(), next = now + HOUR;
	size_t first = registry->next_turn;

	look_at_ended(registry, &turn);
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
			look_and_charge(registry, client, &turn);
		next = MIN(next, client->due);
	}
	registry->armed = INT64_MAX;
	registry_wake_by(registry, next); /* which also takes the timer's last expiry back */
}

int64_t registry_next_deadline(const struct registry *registry, int64_t since)
{
	int64_t next = INT64_MAX;

	for (size_t i = 0; i < registry->count; i++)
		if (!registry->clients[i]->gone && registry->clients[i]->deadline >= since)
			next = MIN(next, registry->clients[i]->deadline);
	return next;
}

bool registry_save(struct registry *registry)
{
	for (size_t i = 0; i < registry->count; i++) {
		struct watch_client *client = registry->clients[i];

		if (client->gone) {
			registry_remove_client(registry, i);
			return true;
		}
		if (client->unsaved) {
			/* A failure costs no more than a repeated report after a restart. */
			watch_client_save(client, registry->folder, registry->boot);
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
		if (job && !text_equal(registry->clients[i]->job, job))
			continue;
		if (has_time(&turn)) {
			registry_look_at(registry, registry->clients[i]);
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
		for (size_t slot = 0; slot < client->slots; slot++)
			counts.watches[client->watches[slot].status] +=
				!!client->watches[slot].life;
	}
	return counts;
}

size_t registry_size(const struct registry *registry)
{
	size_t watches = 0;

	for (size_t i = 0; i < registry->quotas.count; i++)
		watches += registry->quotas.items[i].watches;
	return watches;
}

int registry_fd(const struct registry *registry)
{
	return registry->poller;
}

int64_t registry_tick(const struct registry *registry)
{
	return registry->tick;
}
