/*
 * The rank that is busy for longer than the ranks that do the same work.
 *
 * A rank is *busy* whenever it waits for no collective and no message. A rank that only passes on a
 * delay waits for it too, and so is no busier than its peers. This needs no common clock, and holds
 * however many collectives a step has.
 *
 * The stages of a healthy pipeline may differ by any amount. So ranks are compared only within a
 * group whose members are *alike*: they exchange messages with the same neighbours, or with none.
 * A rank is named if it stands out in each such group of its own, all through the record. It must
 * do so even if pauses count as work, since the others pause whenever one rank saves a checkpoint.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "explain/series.h"

#define MOST_WINDOWS 32
#define FEWEST_WINDOWS 16
#define SHORTEST_RECORD (3 * SECOND)
#define PARTS 4

#define BUSIER 1.15	    /* than any peer, over the whole record */
#define BUSIER_IN_PART 1.05 /* and in each part of it */
#define LEAST_EXCESS 0.1    /* of the time; a busy machine can make less */

/* Shares of a rank's time. */
struct shares {
	double all, parts[PARTS];
};

struct load {
	struct shares busy, busy_or_paused;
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

static struct shares average(const int64_t *percent, size_t count)
{
	struct shares shares = {0};

	for (size_t part = 0; part < PARTS; part++) {
		size_t from = count * part / PARTS, to = count * (part + 1) / PARTS;

		for (size_t i = from; i < to; i++)
			shares.parts[part] += (double)percent[i] / 100 / (double)(to - from);
		shares.all += shares.parts[part] / PARTS;
	}
	return shares;
}

static struct load read_load(const struct rank *rank)
{
	const json_t *record = json_object_get(rank->json, "waiting");
	const char *waits = json_get_text(record, "percent"),
		   *pauses = json_get_text(record, "paused");
	int64_t busy[MOST_WINDOWS], busy_or_paused[MOST_WINDOWS];
	int64_t window = json_get_int(record, "window_ms", 0), span;
	size_t count = 0;

	for (; *waits && count < MOST_WINDOWS; count++) {
		int64_t waited = next_word(&waits), paused = next_word(&pauses);

		if (waited > 100 || paused < 0 || paused > waited)
			return (struct load){0};
		busy[count] = 100 - waited;
		busy_or_paused[count] = busy[count] + paused;
	}
	span = (int64_t)count * MAX(0, MIN(window, DAY));
	if (!rank->traced || count < FEWEST_WINDOWS || span < SHORTEST_RECORD)
		return (struct load){0};
	return (struct load){average(busy, count), average(busy_or_paused, count), span};
}

static bool exceeds(const struct shares *own, const struct shares *peer)
{
	for (size_t part = 0; part < PARTS; part++)
		if (own->parts[part] <= BUSIER_IN_PART * peer->parts[part])
			return false;
	return own->all >= MAX(BUSIER * peer->all, peer->all + LEAST_EXCESS);
}

static void compare_members(const struct group *group, const struct rank *ranks, struct load *loads)
{
	struct load *top = &loads[group->members->rank - ranks];
	bool stands_out = group->count > 1;
	double peer_busy = 0;

	FOR_EACH_MEMBER (member, group)
		if (loads[member->rank - ranks].busy.all > top->busy.all)
			top = &loads[member->rank - ranks];
	FOR_EACH_MEMBER (member, group) {
		struct load *load = &loads[member->rank - ranks];

		if (load == top)
			continue;
		load->has_peers = load->is_in_doubt = true;
		stands_out &= load->span && exceeds(&top->busy, &load->busy) &&
			      exceeds(&top->busy_or_paused, &load->busy_or_paused);
		peer_busy = MAX(peer_busy, load->busy.all);
	}
	top->stands_out |= stands_out;
	top->is_in_doubt |= !stands_out;
	top->peer_busy = MAX(top->peer_busy, peer_busy);
}

/* A stage of a pipeline is idle for much of a step, so it is measured against its peers' work. */
static struct slowness measure(const struct rank *rank, const struct load *load)
{
	double excess = load->busy.all - load->peer_busy;
	double base = rank->role ? load->peer_busy : 1 - excess;

	return (struct slowness){.share = excess / MAX(base, 0.01),
				 .busy = load->busy.all,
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
