#include "trace/attempts.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "trace/fields.h"

/* The members of a head that all ranks of an attempt share, and those that are the rank's own. */
#define SHARED_KEYS TEXTS("uid", "world", "restarts", "step", "rendezvous")
#define OWN_KEYS                                                                                \
	TEXTS("rank", "local_world", "pid", "process", "gpu", "started", "status", "last_beat", \
	      "period_ms", "stalled")

static int by_start(const void *a, const void *b)
{
	const struct attempt_rank *left = a, *right = b;

	if (left->started != right->started)
		return left->started < right->started ? -1 : 1;
	return (left->rank > right->rank) - (left->rank < right->rank);
}

static bool is_alike(const struct attempt *attempt, const json_t *head)
{
	for (const char *const *key = SHARED_KEYS; *key; key++)
		if (!json_equal(json_object_get(attempt->ranks[0].head, *key),
				json_object_get(head, *key)))
			return false;
	return true;
}

static bool has_rank(const struct attempt *attempt, int64_t rank)
{
	for (size_t i = 0; rank >= 0 && i < attempt->count; i++)
		if (attempt->ranks[i].rank == rank)
			return true;
	return false;
}

/* Only the newest that is alike can be the rank's. An older one may lack a rank that never came. */
static struct attempt *attempt_for(struct attempts *attempts, const struct attempt_rank *rank)
{
	size_t i = attempts->count;

	while (i > 0 && !is_alike(&attempts->items[i - 1], rank->head))
		i--;
	if (i > 0 && !has_rank(&attempts->items[i - 1], rank->rank))
		return &attempts->items[i - 1];
	return ARRAY_PUSH(attempts->items, attempts->count);
}

int attempts_find(struct attempts *attempts, struct attempt_rank *ranks, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		ranks[i].rank = json_get_int(ranks[i].head, "rank", -1);
		ranks[i].started = json_get_time(ranks[i].head, "started", 0);
	}
	ARRAY_SORT(ranks, count, by_start);
	for (size_t i = 0; i < count; i++) {
		struct attempt *attempt = attempt_for(attempts, &ranks[i]);

		if (!attempt || !ARRAY_PUSH(attempt->ranks, attempt->count))
			return -1;
		attempt->ranks[attempt->count - 1] = ranks[i];
	}
	return 0;
}

void attempts_free(struct attempts *attempts)
{
	for (size_t i = 0; i < attempts->count; i++)
		free(attempts->items[i].ranks);
	free(attempts->items);
}

int64_t attempt_user(const struct attempt *attempt)
{
	return json_get_int(attempt->ranks[0].head, "uid", -1);
}

bool attempt_has_launch(const struct attempt *attempt, const char *launch)
{
	for (size_t i = 0; i < attempt->count; i++)
		if (text_equal(json_get_text(attempt->ranks[i].head, "launch"), launch))
			return true;
	return false;
}

static json_t *pick(const json_t *head, const char *const *keys)
{
	json_t *json = json_object();

	for (; *keys; keys++) {
		json_t *value = json_object_get(head, *keys);

		json = json_with(json, *keys, value ? json_incref(value) : json_null());
	}
	return json;
}

static const json_t *end_of(const struct attempt_rank *rank)
{
	return json_object_get(rank->head, "end");
}

/* INT64_MAX while it runs. */
static int64_t end_time(const struct attempt_rank *rank)
{
	return json_get_time(end_of(rank), "time", INT64_MAX);
}

json_t *attempt_to_json(const struct attempt *attempt)
{
	json_t *json = pick(attempt->ranks[0].head, SHARED_KEYS);
	int64_t ended = 0;

	for (size_t i = 0; i < attempt->count; i++)
		ended = MAX(ended, end_time(&attempt->ranks[i]));
	json = json_with(json, "started", json_time(attempt->ranks[0].started));
	return json_with(json, "ended", field_time(ended == INT64_MAX ? 0 : ended));
}

/* torchrun passes on the signal that it got: the first four, and with an option the last two. */
static bool is_request_to_end(int64_t signal)
{
	return signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT ||
	       signal == SIGUSR1 || signal == SIGUSR2;
}

/* Ends that no agent saw have no order, so such an end explains no other. */
static bool any_failed_before(const struct attempt *attempt, int64_t time)
{
	for (size_t i = 0; i < attempt->count; i++) {
		const json_t *end = end_of(&attempt->ranks[i]);

		if (end && json_get_int(end, "exit_status", -1) != 0 &&
		    !json_object_get(end, "unseen") && end_time(&attempt->ranks[i]) < time)
			return true;
	}
	return false;
}

static bool ended_by_launcher(const struct attempt *attempt, const struct attempt_rank *rank)
{
	int64_t status = json_get_int(end_of(rank), "exit_status", -1);
	int64_t signal = json_get_int(end_of(rank), "signal", -1);

	if (status >= 0)
		return is_request_to_end(status - 128);
	if (signal >= 0 && signal != SIGKILL)
		return is_request_to_end(signal);
	return any_failed_before(attempt, end_time(rank));
}

json_t *attempt_rank_to_json(const struct attempt *attempt, const struct attempt_rank *rank)
{
	json_t *json = pick(rank->head, OWN_KEYS);

	json = field_with_flag(json, "stopped",
			       json_is_true(json_object_get(rank->head, "stopped")));
	if (!end_of(rank))
		return json;
	return json_with(json, "end",
			 json_with(json_deep_copy(end_of(rank)), "by_launcher",
				   json_boolean(ended_by_launcher(attempt, rank))));
}
