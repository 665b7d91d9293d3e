/*
 * Puts one attempt together from the nodes' traces.
 *
 * Each node lists its own part of each attempt. The part that started last stands for the latest
 * attempt, and every other node adds its latest part that belongs with that one. The attempt before
 * is found in the same way among the parts that are left.
 */
#include "explain/attempt.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"

/* Limits numbers from the evidence, so that their sums cannot overflow. */
#define LARGEST (INT64_C(1) << 53)
#define LARGEST_WORLD (1 << 20)

struct part {
	const struct origin *origin;
	const json_t *json, *frames;
	int64_t started, ended;
	bool taken;
};

static int64_t number_or(const json_t *value, int64_t fallback)
{
	int64_t number = json_integer_value(value);

	return json_is_integer(value) && number >= 0 && number <= LARGEST ? number : fallback;
}

static int64_t get_number(const json_t *object, const char *key, int64_t fallback)
{
	return number_or(json_object_get(object, key), fallback);
}

static int64_t get_time(const json_t *object, const char *key, const struct origin *origin,
			int64_t fallback)
{
	int64_t time = json_get_time(object, key, NEVER);

	return time == NEVER ? fallback : time - origin->offset;
}

struct call call_at(const struct membership *member, size_t position)
{
	const json_t *row = json_array_get(json_object_get(member->json, "calls"), position);
	const char *name = json_string_value(json_array_get(row, 1));
	const char *type = json_string_value(json_array_get(row, 3));

	return (struct call){member, number_or(json_array_get(row, 0), 0), name ? name : "",
			     type ? type : "", number_or(json_array_get(row, 2), NOT_KNOWN)};
}

struct call call_numbered(const struct membership *member, int64_t number)
{
	struct call call;

	for (size_t i = 0; (call = call_at(member, i)).number; i++)
		if (call.number == number)
			return call;
	call.number = number;
	return call;
}

static struct rank rank_of(const struct part *part, const json_t *json)
{
	const struct origin *origin = part->origin;
	const json_t *end = json_object_get(json, "end");

	return (struct rank){
		.origin = origin,
		.json = json,
		.frames = part->frames,
		.neighbours = json_object_get(part->json, "ranks"),
		.number = get_number(json, "rank", NOT_KNOWN),
		.last_beat = get_time(json, "last_beat", origin, part->started),
		.period = get_number(json, "period_ms", 0),
		.stalled = get_time(json, "stalled", origin, NEVER),
		.raised = get_time(json_object_get(json, "exception"), "time", origin, NEVER),
		.ended = get_time(end, "time", origin, NEVER),
		.exit_status = get_number(end, "exit_status", NOT_KNOWN),
		.signal = get_number(end, "signal", NOT_KNOWN),
		.stopped = json_is_true(json_object_get(json, "stopped")),
		.by_launcher = json_is_true(json_object_get(end, "by_launcher")),
		.traced = json_array_size(json_object_get(json, "groups")) &&
			  !json_is_true(json_object_get(json, "groups_left_out")) &&
			  !json_is_true(json_object_get(json, "gave_up")),
	};
}

static int add_ranks(struct attempt *attempt, const struct part *part)
{
	const json_t *ranks = json_object_get(part->json, "ranks");

	attempt->started = MIN(attempt->started, part->started);
	attempt->ended = MAX(attempt->ended, part->ended);
	for (size_t i = 0; i < json_array_size(ranks); i++) {
		struct rank *rank = ARRAY_PUSH(attempt->ranks, attempt->rank_count);

		if (!rank)
			return -1;
		*rank = rank_of(part, json_array_get(ranks, i));
	}
	return 0;
}

static int compare_numbers(const void *a, const void *b)
{
	return order_of(((const struct rank *)a)->number, ((const struct rank *)b)->number);
}

static bool agree(const json_t *a, const json_t *b, const char *const *keys)
{
	for (; *keys; keys++) {
		const json_t *first = json_object_get(a, *keys),
			     *second = json_object_get(b, *keys);

		if (first != second && !json_equal(first, second))
			return false;
	}
	return true;
}

/* A node that was asked under two names gives each of its ranks twice. */
static void drop_repeated_ranks(struct attempt *attempt)
{
	size_t count = 0;

	ARRAY_SORT(attempt->ranks, attempt->rank_count, compare_numbers);
	FOR_EACH_RANK (rank, attempt) {
		const struct rank *last = count ? &attempt->ranks[count - 1] : NULL;

		if (!last || rank->number == NOT_KNOWN || rank->number != last->number)
			attempt->ranks[count++] = *rank;
		else if (!agree(rank->json, last->json, TEXTS("pid", "process", "started")))
			attempt->mixed = true;
	}
	attempt->rank_count = count;
}

static int add_memberships(struct attempt *attempt, struct rank *rank)
{
	const json_t *groups = json_object_get(rank->json, "groups");

	for (size_t i = 0; i < json_array_size(groups); i++) {
		const json_t *json = json_array_get(groups, i);
		struct membership *member =
			ARRAY_PUSH(attempt->memberships, attempt->membership_count);

		if (!member)
			return -1;
		*member = (struct membership){
			.rank = rank,
			.json = json,
			.source = json_get_text(json, "source"),
			.id = json_get_text(json, "id"),
			.index = get_number(json, "rank", NOT_KNOWN),
			.enqueued = get_number(json, "enqueued", 0),
			.completed = get_number(json, "completed", 0),
		};
	}
	return 0;
}

static int compare_groups(const struct membership *a, const struct membership *b)
{
	int order = strcmp(a->id, b->id);

	return order ? order : strcmp(a->source, b->source);
}

static int compare_memberships(const void *a, const void *b)
{
	const struct membership *first = a, *second = b;
	int order = compare_groups(first, second);

	order = order ? order : order_of(first->index, second->index);
	return order ? order : order_of(first->rank - second->rank, 0);
}

static int form_groups(struct attempt *attempt)
{
	struct group *group = NULL;

	FOR_EACH_RANK (rank, attempt)
		if (add_memberships(attempt, rank) < 0)
			return -1;
	ARRAY_SORT(attempt->memberships, attempt->membership_count, compare_memberships);
	if (!(attempt->groups = calloc(attempt->membership_count + 1, sizeof *attempt->groups)))
		return -1;
	for (size_t i = 0; i < attempt->membership_count; i++) {
		struct membership *member = &attempt->memberships[i];

		if (!group || compare_groups(group->members, member)) {
			group = &attempt->groups[attempt->group_count++];
			group->members = member;
			group->size = MIN(get_number(member->json, "size", 0), LARGEST_WORLD);
		}
		group->count++;
		member->group = group;
	}
	return 0;
}

static int list_parts(const struct timeline *timeline, const json_t *nodes, struct part **parts,
		      size_t *count)
{
	for (size_t n = 0; n < timeline->origin_count; n++) {
		const json_t *node = json_array_get(nodes, n);
		const json_t *attempts = json_object_get(node, "attempts");
		const struct origin *origin = &timeline->origins[n];

		for (size_t i = json_array_size(attempts); i-- > 0;) {
			const json_t *json = json_array_get(attempts, i);
			struct part *part = ARRAY_PUSH(*parts, *count);

			if (!part)
				return -1;
			*part = (struct part){origin,
					      json,
					      json_object_get(node, "frames"),
					      get_time(json, "started", origin, 0),
					      get_time(json, "ended", origin, NEVER),
					      false};
		}
	}
	return 0;
}

static bool belongs_with(const struct part *part, const struct part *latest)
{
	return part == latest ||
	       (part->origin != latest->origin && part->ended >= latest->started &&
		agree(part->json, latest->json, TEXTS("uid", "world", "step", "rendezvous")));
}

/* Marks the parts of the latest attempt that is left, and adds them to `attempt` unless NULL. */
static int take_latest(struct part *parts, size_t count, struct attempt *attempt)
{
	const struct part *latest = NULL;
	const struct origin *served = NULL;

	for (size_t i = 0; i < count; i++)
		if (!parts[i].taken && (!latest || parts[i].started > latest->started))
			latest = &parts[i];
	if (latest && attempt)
		attempt->world = MIN(get_number(latest->json, "world", 0), LARGEST_WORLD);
	for (size_t i = 0; latest && i < count; i++) {
		if (parts[i].taken || parts[i].origin == served || !belongs_with(&parts[i], latest))
			continue;
		parts[i].taken = true;
		served = parts[i].origin;
		if (attempt && add_ranks(attempt, &parts[i]) < 0)
			return -1;
	}
	return 0;
}

int attempt_read(struct attempt *attempt, const struct timeline *timeline, const json_t *nodes,
		 size_t back)
{
	struct part *parts = NULL;
	size_t count = 0;
	int rc = list_parts(timeline, nodes, &parts, &count);

	*attempt = (struct attempt){.started = NEVER, .ended = INT64_MIN};
	for (size_t i = 0; rc == 0 && i <= back; i++)
		rc = take_latest(parts, count, i == back ? attempt : NULL);
	free(parts);
	if (rc < 0)
		return -1;
	drop_repeated_ranks(attempt);
	return form_groups(attempt);
}

void attempt_free(struct attempt *attempt)
{
	free(attempt->ranks);
	free(attempt->memberships);
	free(attempt->groups);
}

struct rank *attempt_rank(const struct attempt *attempt, int64_t number)
{
	const struct rank key = {.number = number};

	if (number < 0)
		return NULL;
	return bsearch(&key, attempt->ranks, attempt->rank_count, sizeof key, compare_numbers);
}

int64_t attempt_missing(const struct attempt *attempt)
{
	int64_t missing = MAX(attempt->world, (int64_t)attempt->rank_count);

	/* Without a launcher the size of the job is unknown, but no group is larger. */
	for (size_t i = 0; !attempt->world && i < attempt->group_count; i++)
		missing = MAX(missing, attempt->groups[i].size);
	FOR_EACH_RANK (rank, attempt)
		missing -= rank->traced;
	return missing;
}

void diagnosis_suspect(struct diagnosis *diagnosis, struct attempt *attempt,
		       bool (*passes)(const struct rank *rank, const void *arg), const void *arg)
{
	diagnosis->suspects = 0;
	diagnosis->rank = NULL;
	FOR_EACH_RANK (rank, attempt)
		if ((rank->suspect = passes(rank, arg)))
			diagnosis->rank = diagnosis->suspects++ ? NULL : rank;
}
