#include "watch/registry.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/array.h"
#include "watch/private.h"
#include "watch/record.h"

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

struct watch_client *registry_find_client(const struct registry *registry, uint64_t session)
{
	for (size_t i = 0; i < registry->count; i++)
		if (registry->clients[i]->session == session && !registry->clients[i]->gone)
			return registry->clients[i];
	return NULL;
}

void registry_listen_for_exits(struct registry *registry)
{
	if (registry->exits < 0)
		registry->exits = exits_open();
}

/* If this fails, the next review finds that the process has ended. */
void registry_poll_exit(struct registry *registry, struct watch_client *client)
{
	struct epoll_event ended = {.events = EPOLLIN | EPOLLONESHOT, .data.ptr = client};

	if (client->pidfd >= 0 && client->pid_state == PID_VALID)
		epoll_ctl(registry->poller, EPOLL_CTL_ADD, client->pidfd, &ended);
	if (client->subject && client->subject != client->pid)
		registry_listen_for_exits(registry);
}

int registry_add_client(struct registry *registry, struct watch_client *client)
{
	struct quota *quota = quota_get(&registry->quotas, client->uid, clock_mono());
	struct watch_client **place = quota ? ARRAY_PUSH(registry->clients, registry->count) : NULL;

	if (!place)
		return error_no_memory(NULL);
	*place = client;
	quota->processes++;
	registry->counts.processes++;
	for (const struct watch *w = client->watches; w < watches_end(client); w++) {
		quota->watches += w->generation != 0;
		registry->counts.watches[w->status] += w->generation != 0;
	}
	return 0;
}

void registry_remove_client(struct registry *registry, size_t index)
{
	struct watch_client *client = registry->clients[index];

	/* A child that the agent is spawning may hold the descriptor open a little longer. */
	epoll_ctl(registry->poller, EPOLL_CTL_DEL, client->pidfd, NULL);
	proc_pool_cancel(registry->pool, client->query);
	quota_find(&registry->quotas, client->uid)->processes--;
	watch_client_unlink(registry->folder, client->session);
	watch_client_destroy(client);
	ARRAY_REMOVE(registry->clients, registry->count, index);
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
			/* If this fails, the next agent only repeats a report. */
			watch_record_save(client, registry->folder, registry->boot);
			client->unsaved = false;
			return true;
		}
	}
	return false;
}

struct registry_counts registry_counts(const struct registry *registry)
{
	struct registry_counts counts = {.processes = registry->counts.processes,
					 .refused = registry->counts.refused};

	for (size_t status = 0; status < WATCH_STATUSES; status++)
		counts.watches[status] = registry->counts.watches[status];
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
