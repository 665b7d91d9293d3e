#include "agent/queue.h"

#include <stdlib.h>
#include <sys/param.h>

#include "agent/timer.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

enum {
	SHARE = 2, /* a client may use 1/SHARE of a core */
	/* A waiting request holds its connection, of which the server has 512. */
	MAX_WAITING = 320,
	MAX_WAITING_BODY = 16 << 10,
	TURN_US = 2000,
	RETRY_US = 20000,
};

struct account {
	char client[sizeof((struct http_peer *)0)->address];
	int64_t repaid_at; /* when it is within its budget again; microseconds */
	size_t waiting;
};

struct entry {
	struct http_request *request;
	http_handler *handler;
	void *arg;
	size_t account;
};

struct queue {
	struct queue_options options;
	struct event *timer;
	bool paused;
	struct account *accounts;
	size_t account_count;
	struct entry *entries; /* oldest first */
	size_t count;
};

static int64_t now_us(void)
{
	return clock_us(CLOCK_MONOTONIC);
}

/* Reuses an idle account, so that there are never many. Returns NULL without memory. */
static struct account *account_of(struct queue *queue, const char *client)
{
	struct account *spare = NULL;
	int64_t now = now_us();

	for (size_t i = 0; i < queue->account_count; i++) {
		struct account *account = &queue->accounts[i];

		if (text_equal(account->client, client))
			return account;
		if (!account->waiting && account->repaid_at <= now)
			spare = account;
	}
	if (spare || (spare = ARRAY_PUSH(queue->accounts, queue->account_count)))
		TEXT_SET(spare->client, client);
	return spare;
}

static void charge(struct account *account, int64_t used)
{
	account->repaid_at = MAX(account->repaid_at, now_us() - used) + used * SHARE;
}

void queue_charge(struct queue *queue, const char *client, int64_t used)
{
	struct account *account = account_of(queue, client);

	if (account)
		charge(account, used);
}

static int64_t time_to_wait(const struct queue *queue, const struct entry *entry, int64_t now)
{
	int64_t wait = queue->accounts[entry->account].repaid_at - now -
		       queue->options.burst * 1000 * SHARE;

	if (wait <= 0 && queue->options.must_wait && queue->options.must_wait(entry->request))
		return RETRY_US;
	return wait;
}

static void serve(struct queue *queue, struct entry entry)
{
	int64_t before = clock_us(CLOCK_THREAD_CPUTIME_ID);

	entry.handler(entry.request, entry.arg);
	charge(&queue->accounts[entry.account], clock_us(CLOCK_THREAD_CPUTIME_ID) - before);
}

/* Serves one request and returns 0, or returns the microseconds until it can. */
static int64_t serve_next(struct queue *queue)
{
	int64_t now = now_us(), soonest = INT64_MAX, least = INT64_MAX;
	size_t chosen = queue->count;
	struct entry entry;

	for (size_t i = 0; i < queue->count; i++) {
		int64_t repaid_at = MAX(queue->accounts[queue->entries[i].account].repaid_at, now);
		int64_t wait = repaid_at < least ? time_to_wait(queue, &queue->entries[i], now) : 1;

		soonest = MIN(soonest, wait);
		if (wait <= 0) {
			chosen = i;
			least = repaid_at;
		}
	}
	if (chosen == queue->count)
		return soonest;
	entry = queue->entries[chosen];
	ARRAY_REMOVE(queue->entries, queue->count, chosen);
	queue->accounts[entry.account].waiting--;
	serve(queue, entry);
	return 0;
}

static void on_timer(evutil_socket_t fd, short what, void *arg)
{
	struct queue *queue = arg;
	int64_t until = now_us() + TURN_US, wait = 0;

	while (!wait && queue->count && !queue->paused && now_us() < until)
		wait = serve_next(queue);
	if (queue->count && !queue->paused)
		timer_start(queue->timer, (wait + 999) / 1000);
}

/* A client's first request is always accepted, so that other clients cannot lock it out. */
static bool has_room(const struct queue *queue, const struct account *account,
		     const struct http_request *request)
{
	size_t len;

	http_body(request, &len);
	if (len > MAX_WAITING_BODY && text_equal(http_method(request), "GET"))
		return false;
	return !account->waiting ||
	       (account->waiting < queue->options.per_client && queue->count < MAX_WAITING);
}

void queue_add(struct queue *queue, const char *client, struct http_request *request,
	       http_handler *handler, void *arg)
{
	struct account *account = account_of(queue, client);
	struct entry entry = {request, handler, arg,
			      account ? (size_t)(account - queue->accounts) : 0};
	struct entry *place;

	if (account && !queue->paused && !account->waiting &&
	    time_to_wait(queue, &entry, now_us()) <= 0) {
		serve(queue, entry);
	} else if (account && !has_room(queue, account, request)) {
		http_add_header(request, "Retry-After", "1");
		http_reply_error(
			request, 429,
			"the agent is busy, and %zu requests of %s wait already; try again",
			account->waiting, client);
	} else if (account && (place = ARRAY_PUSH(queue->entries, queue->count))) {
		*place = entry;
		account->waiting++;
		timer_start(queue->timer, 0);
	} else {
		http_reply_error(request, 500, "out of memory");
	}
}

void queue_pause(struct queue *queue, bool paused)
{
	queue->paused = paused;
	if (!paused && queue->count)
		timer_start(queue->timer, 0);
}

struct queue *queue_create(struct event_base *loop, const struct queue_options *options,
			   struct error *err)
{
	struct queue *queue = calloc(1, sizeof *queue);

	if (!queue || timer_new(&queue->timer, loop, on_timer, queue, err) < 0) {
		free(queue);
		error_no_memory(err);
		return NULL;
	}
	queue->options = *options;
	return queue;
}

void queue_destroy(struct queue *queue)
{
	if (!queue)
		return;
	timer_free(queue->timer);
	free(queue->accounts);
	free(queue->entries);
	free(queue);
}
