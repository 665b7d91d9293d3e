/*
 * The rank that is busy for longer than the ranks that do the same work.
 *
 * A rank is *busy* whenever it waits for no collective and no message. A rank that only passes on a
 * delay waits for it too, and so is no busier than its peers. This needs no common clock, and holds
 * however many collectives a step has.
 *
 * The stages of a healthy pipeline may differ by any amount. So ranks are compared only within a
 * group whose members are *alike*: they exchange messages with the same neighbours, or with none.
 * A rank is named if it stands out in each such group of its own, all through the record.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "explain/attempt.h"

#define MOST_WINDOWS 32
#define FEWEST_WINDOWS 16
#define SHORTEST_RECORD (3 * SECOND)
#define PARTS 4

#define BUSIER 1.15	    /* than any peer, over the whole record */
#define BUSIER_IN_PART 1.05 /* and in each part of it */
#define LEAST_EXCESS 0.05   /* of the time; less does the job no harm */

/* Shares of a rank's time. */
struct load {
	double busy, parts[PARTS];
	int64_t span; /* of the record; 0 if that is too short to judge */

	bool has_peers, stands_out, is_in_doubt;
	double peer_busy; /* the most, of those among which it stands out */
};

static uint64_t mix(uint64_t value)
{
	value *= UINT64_C(0x9e3779b97f4a7c15);
	return (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

static bool has_any(const json_t *peer, const char *direction)
{
	return json_integer_value(json_array_get(json_object_get(peer, direction), 0)) > 0;
}

static void add_to_role(const struct membership *member)
{
	const json_t *peers = json_object_get(member->json, "peers");

	for (size_t i = 0; i < json_array_size(peers); i++) {
		const json_t *peer = json_array_get(peers, i);
		uint64_t distance =
			(uint64_t)json_get_int(peer, "peer", NOT_KNOWN) - (uint64_t)member->index;

		member->rank->role += mix(8 * distance + 4 + (has_any(peer, "sends") ? 2 : 0) +
					  has_any(peer, "receives"));
	}
}

void attempt_find_roles(struct attempt *attempt)
{
	for (size_t i = 0; i < attempt->membership_count; i++)
		add_to_role(&attempt->memberships[i]);
	for (size_t i = 0; i < attempt->group_count; i++) {
		struct group *group = &attempt->groups[i];
		uint64_t role = group->members->rank->role;

		/* The middle stages look alike, so the first or the last must not be missing. */
		group->alike = !role || (int64_t)group->count == group->size;
		FOR_EACH_MEMBER (member, group)
			group->alike &= member->rank->role == role;
	}
}

static struct load read_load(const struct rank *rank)
{
	const json_t *record = json_object_get(rank->json, "waiting");
	const char *words = json_get_text(record, "percent");
	int64_t percent[MOST_WINDOWS], window = json_get_int(record, "window_ms", 0);
	struct load load = {0};
	size_t count = 0;

	while (*words && count < MOST_WINDOWS)
		if ((percent[count] = next_word(&words)) >= 0 && percent[count] <= 100)
			count++;
	window = MAX(0, MIN(window, DAY));
	if (!rank->traced || count < FEWEST_WINDOWS || (int64_t)count * window < SHORTEST_RECORD)
		return load;
	for (size_t part = 0; part < PARTS; part++) {
		size_t from = count * part / PARTS, to = count * (part + 1) / PARTS;

		for (size_t i = from; i < to; i++)
			load.parts[part] += (double)(100 - percent[i]) / 100 / (double)(to - from);
		load.busy += load.parts[part] / PARTS;
	}
	load.span = (int64_t)count * window;
	return load;
}

static bool is_busier(const struct load *load, const struct load *peer)
{
	for (size_t part = 0; part < PARTS; part++)
		if (load->parts[part] <= BUSIER_IN_PART * peer->parts[part])
			return false;
	return load->busy >= MAX(BUSIER * peer->busy, peer->busy + LEAST_EXCESS);
}

static void compare_members(const struct group *group, const struct rank *ranks, struct load *loads)
{
	struct load *top = &loads[group->members->rank - ranks];
	bool stands_out = group->count > 1;
	double peer_busy = 0;

	FOR_EACH_MEMBER (member, group)
		if (loads[member->rank - ranks].busy > top->busy)
			top = &loads[member->rank - ranks];
	FOR_EACH_MEMBER (member, group) {
		struct load *load = &loads[member->rank - ranks];

		if (load == top)
			continue;
		load->has_peers = load->is_in_doubt = true;
		stands_out &= load->span && is_busier(top, load);
		peer_busy = MAX(peer_busy, load->busy);
	}
	top->stands_out |= stands_out;
	top->is_in_doubt |= !stands_out;
	top->peer_busy = MAX(top->peer_busy, peer_busy);
}

/* A stage of a pipeline is idle for much of a step, so it is measured against its peers' work. */
static struct slowness measure(const struct rank *rank, const struct load *load)
{
	double excess = load->busy - load->peer_busy;
	double base = rank->role ? load->peer_busy : 1 - excess;

	return (struct slowness){.share = excess / MAX(base, 0.01),
				 .busy = load->busy,
				 .peer_busy = load->peer_busy,
				 .span = load->span};
}

int attempt_find_busiest(const struct attempt *attempt, struct diagnosis *diagnosis)
{
	struct load *loads = calloc(attempt->rank_count + 1, sizeof *loads);
	size_t found = 0;

	diagnosis->rank = NULL;
	if (!loads)
		return -1;
	FOR_EACH_RANK (rank, attempt)
		loads[rank - attempt->ranks] = read_load(rank);
	for (size_t i = 0; i < attempt->group_count; i++) {
		const struct group *group = &attempt->groups[i];

		if (group->alike && group->size > 1 && group->members->enqueued >= FEWEST_CALLS)
			compare_members(group, attempt->ranks, loads);
	}
	FOR_EACH_RANK (rank, attempt) {
		const struct load *load = &loads[rank - attempt->ranks];

		diagnosis->shows_pace |= load->span && load->has_peers;
		if (load->stands_out && !load->is_in_doubt) {
			diagnosis->rank = found++ ? NULL : rank;
			diagnosis->slowness = measure(rank, load);
		}
	}
	free(loads);
	return 0;
}
