/*
 * Applies the breaker: how a node gets a place among those that are out, and how it loses it. An
 * agent can change only its own node, so the limit holds because every agent counts the same nodes
 * and applies the same rules.
 *
 * - A node goes out if there is room. A broken node may also take the place of one that is not
 *   broken, and then one node too many is out until the other returns.
 * - Agents that count at the same moment all see room. So a node is `unsettled` for SETTLE_TIME: it
 *   counts at every pass, and returns at once if it is past the limit.
 * - After that, a broken node keeps its place. Any other keeps counting, more often the nearer it
 *   is to the end of the order, and returns if it is past the limit.
 * - The last node may be unable to return: its agent is dead or of the first release, or it waits
 *   for a reboot. So while too many are out, the turn to return moves up the order by one node
 *   every TURN_TIME.
 * - Lowering the limit returns no settled node. The number that was out then is `tolerated`, and
 *   that number can only fall.
 */
#include <sys/param.h>

#include "base/text.h"
#include "enforce/pass_steps.h"

#define TURN_TIME (30 * SECOND)
/* The last node counts this often, the one before it half as often, and so on. */
#define COUNT_STEP (5 * SECOND)
#define COUNT_PAUSE_DRY_RUN (5 * MINUTE)

static int count(struct enforce_pass *pass, struct census *census, struct error *err)
{
	const struct breaker_limits *limits = &pass->policy->limits;
	struct scheduler *scheduler = pass->scheduler;

	/* A dry run needs the exact size of the cluster, to say which nodes would be out. */
	if (scheduler->type->count(scheduler, pass->policy->dry_run ? NULL : limits, census, err) <
	    0)
		return -1;
	pass->breaker = breaker_state_of(census, limits);
	return 0;
}

static int step_back(struct enforce_pass *pass, const char *why, struct error *err)
{
	int result = pass->node_state.rebooting ? 0 : pass_remove_mark(pass, err);

	if (result <= 0)
		return result;
	pass->memory.excused = true;
	pass_event(pass, EVENT_NODE_STEPPED_BACK, "%s %s again: %s",
		   pass->scheduler->type->verb_back, pass->scheduler->node, why);
	pass_unlatch(pass, "the breaker has put it back");
	pass_end_hold(pass, "the breaker has put it back");
	pass_trip_breaker(pass);
	return 0;
}

static bool is_switch_outage(const struct enforce_pass *pass, const struct census *census,
			     const char *cause, int64_t since)
{
	return cause_is(cause, CODE_FROM_SWITCH) &&
	       census_blames_switch(census, pass->scheduler->node, since);
}

static int handle_no_room(struct enforce_pass *pass, struct reason *reason, struct error *err)
{
	if (pass->node_state.holder != HELD_BY_US) {
		pass_trip_breaker(pass);
		return 0;
	}
	if (!reason->broken || !pass->node_state.mark.counted)
		return step_back(pass, "the breaker has no room for it", err);
	/* A node must not return because it became broken, so it keeps its current place. */
	reason->broken = false;
	return pass_reword(pass, reason, err);
}

static int go_out(struct enforce_pass *pass, struct reason *reason, const struct census *census,
		  struct error *err)
{
	const struct scheduler *scheduler = pass->scheduler;
	bool latches = pass_would_latch(pass) &&
		       !is_switch_outage(pass, census, pass->facts.cause, pass->clock());
	struct mark mark;

	reason->bouncing |= latches;
	mark = mark_from_reason(reason);
	mark.since = census_next_time(census, pass->clock());
	/* Set first, since a write that reports a failure may still have taken effect. */
	pass->memory.unsettled |= mark.counted && !pass->policy->dry_run;
	if (pass_write(pass, &mark, err) < 0)
		return -1;
	pass_event(pass, EVENT_NODE_TAKEN_OUT, "%s %s: %s", scheduler->type->verb_out,
		   scheduler->node,
		   reason->maintenance	      ? "it is in maintenance"
		   : pass->facts.check_failed ? "its return check has failed"
					      : pass->facts.message);
	if (latches)
		pass_latch(pass);
	return 0;
}

int pass_take_out(struct enforce_pass *pass, struct error *err)
{
	struct reason reason = enforce_reason(&pass->facts, &pass->memory, &pass->node_state);
	bool counted = mark_from_reason(&reason).counted;
	struct census census = {0};
	int result = counted ? count(pass, &census, err) : 0;

	if (result == 0 && counted &&
	    !breaker_has_room(&census, &pass->policy->limits, pass->scheduler->node, reason.broken))
		result = handle_no_room(pass, &reason, err);
	else if (result == 0)
		result = go_out(pass, &reason, &census, err);
	census_free(&census);
	return result;
}

/* Returns how many nodes may be out. After the limit was lowered, that is more than the limit. */
static size_t update_limit(struct enforce_pass *pass, const struct breaker_place *place)
{
	struct enforce_memory *memory = &pass->memory;
	const struct breaker_limits *limits = &pass->policy->limits;
	bool same = memory->has_limits && memory->limits.max_out == limits->max_out &&
		    memory->limits.separate == limits->separate;

	if (memory->unsettled || place->taken <= place->allowed)
		memory->tolerated = 0;
	else if (!same || memory->tolerated > (int64_t)place->taken)
		memory->tolerated = (int64_t)place->taken;
	memory->has_limits = true;
	memory->limits = *limits;
	return MAX(place->allowed, (size_t)memory->tolerated);
}

static bool is_marked_broken(const struct enforce_pass *pass)
{
	return reason_parse(pass->node_state.mark.reason).broken;
}

static bool must_yield(const struct enforce_pass *pass, size_t behind, size_t excess)
{
	const struct enforce_memory *memory = &pass->memory;
	const struct enforce_facts *facts = &pass->facts;
	int64_t turns = behind < excess ? 0 : (int64_t)(behind - excess) + 1;

	if (memory->unsettled && turns == 0)
		return true;
	if (is_marked_broken(pass) || facts->broken || facts->take_only ||
	    (facts->oneshot && !memory->by_oneshot) ||
	    (!enforce_facts_bad(facts) && !enforce_facts_good(facts)))
		return false;
	/* This node is being repaired, or waits for an operator, so others return first. */
	if (facts->in_maintenance || memory->latched || *memory->held)
		turns += 2;
	return pass->clock() - memory->excess_since >= turns * TURN_TIME;
}

/* Counting is costly on a large cluster, and few nodes are near enough to the end to need it. */
static void plan_next_count(struct enforce_pass *pass, const struct breaker_place *place,
			    size_t limit)
{
	size_t free_places = limit > place->taken ? limit - place->taken : 0;
	int64_t pause = (int64_t)(place->behind + free_places + 1) * COUNT_STEP;

	pause = MIN(pause, MAX(TURN_TIME, breaker_pause(pass->breaker.nodes)));
	if (free_places)
		pause = MAX(pause, TURN_TIME);
	pass->memory.next_count = pass->clock() + pause;
}

static int check_place(struct enforce_pass *pass, const struct census *census, struct error *err)
{
	struct enforce_memory *memory = &pass->memory;
	struct breaker_place place =
		breaker_place(census, &pass->policy->limits, pass->scheduler->node);
	size_t limit = update_limit(pass, &place);
	bool for_broken = pass->breaker.out_broken && !pass->policy->limits.separate &&
			  !is_marked_broken(pass);

	plan_next_count(pass, &place, limit);
	if (place.taken <= limit) {
		memory->excess_since = 0;
		return 0;
	}
	if (!memory->excess_since || memory->excess_since > pass->clock())
		memory->excess_since = pass->clock();
	if (!must_yield(pass, place.behind, place.taken - limit))
		return 0;
	return step_back(pass,
			 for_broken ? "too many nodes are out, and broken ones come first"
				    : "too many nodes went out before it",
			 err);
}

/*
 * An outage that a switch or a file server caused does not count as a bounce. The first node to go
 * out sees the others only at a later count.
 */
static void excuse_switch_outage(struct enforce_pass *pass, const struct census *census)
{
	struct enforce_memory *memory = &pass->memory;

	if (memory->excused || !is_switch_outage(pass, census, memory->cause, memory->since))
		return;
	memory->excused = true;
	if (memory->unsettled && memory->since > pass->clock() - SETTLE_TIME)
		pass_unlatch(pass, "other nodes lost a port or a mount at the same time");
}

static bool wants_count(const struct enforce_pass *pass)
{
	if (!pass->memory.out || !pass->node_state.mark.counted || pass->node_state.down)
		return false;
	return pass->memory.unsettled || pass->policy->dry_run ||
	       (!pass->facts.take_only && !is_marked_broken(pass));
}

static bool count_is_due(const struct enforce_pass *pass)
{
	int64_t left = pass->memory.next_count - pass->clock();

	/* No pause lasts an hour, so a longer one means that the clock has stepped back. */
	return pass->memory.unsettled || left <= 0 || left > HOUR;
}

static int recount(struct enforce_pass *pass, struct error *err)
{
	struct enforce_memory *memory = &pass->memory;
	/* Until then, a node that is ahead of us in the order may still be writing its mark. */
	bool settles = memory->acted <= pass->clock() - SETTLE_TIME;
	struct census census = {0};
	int result = count(pass, &census, err);

	if (result == 0 && pass->policy->dry_run) {
		memory->next_count =
			pass->clock() + COUNT_PAUSE_DRY_RUN + breaker_pause(census.nodes);
	} else if (result == 0) {
		excuse_switch_outage(pass, &census);
		result = check_place(pass, &census, err);
		memory->unsettled &= result < 0 || !settles;
	}
	census_free(&census);
	return result;
}

int pass_keep_place(struct enforce_pass *pass, struct error *err)
{
	if (wants_count(pass) && count_is_due(pass) && recount(pass, err) < 0)
		return -1;
	if (wants_count(pass))
		pass->soon = MAX(pass->memory.next_count - pass->clock(), SECOND);
	return 0;
}
