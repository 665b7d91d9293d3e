#include "enforce/breaker.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

#define ALWAYS_ALLOWED 2
#define COUNTS_A_SECOND 10 /* by all waiting nodes together */
/* A switch is blamed if this many other nodes lost a port within this time of ours. */
#define SWITCH_PEERS 2
#define SWITCH_WINDOW MINUTE

int census_add(struct census *census, const char *name, const struct mark *mark, struct error *err)
{
	struct reason reason = reason_parse(mark->reason);
	struct out_node *out_node = ARRAY_PUSH(census->out, census->count);

	if (!out_node)
		return error_no_memory(err);
	TEXT_SET(out_node->name, name);
	out_node->since = mark->since;
	out_node->broken = reason.broken;
	out_node->from_switch = cause_is(reason.fault, CODE_FROM_SWITCH);
	return 0;
}

int64_t census_next_time(const struct census *census, int64_t now)
{
	for (size_t i = 0; i < census->count; i++)
		if (census->out[i].since >= now && census->out[i].since < INT64_MAX)
			now = census->out[i].since + 1;
	return now;
}

bool census_is_enough(const struct census *census, const struct breaker_limits *limits)
{
	if (!limits || census->count >= breaker_allowed(census->nodes, limits->max_out))
		return false;
	return !limits->separate ||
	       census_count_broken(census) < breaker_allowed(census->nodes, limits->max_out_broken);
}

size_t census_count_broken(const struct census *census)
{
	size_t broken = 0;

	for (size_t i = 0; i < census->count; i++)
		broken += census->out[i].broken;
	return broken;
}

bool census_blames_switch(const struct census *census, const char *name, int64_t since)
{
	size_t peers = 0;

	for (size_t i = 0; i < census->count; i++) {
		const struct out_node *other = &census->out[i];

		peers += other->from_switch && !text_equal(other->name, name) &&
			 other->since >= since - SWITCH_WINDOW &&
			 other->since <= since + SWITCH_WINDOW;
	}
	return peers >= SWITCH_PEERS;
}

void census_free(struct census *census)
{
	free(census->out);
	*census = (struct census){0};
}

size_t breaker_allowed(size_t nodes, double max_out)
{
	/* The epsilon keeps 0.7% of 1000 from being computed as 6.999. */
	size_t share = (size_t)((double)nodes * max_out / 100 + 1e-9);

	return MAX(share, ALWAYS_ALLOWED);
}

int64_t breaker_pause(size_t nodes)
{
	return (int64_t)nodes * SECOND / COUNTS_A_SECOND;
}

static size_t allowed_for(const struct census *census, const struct breaker_limits *limits,
			  bool broken)
{
	return breaker_allowed(census->nodes, broken && limits->separate ? limits->max_out_broken
									 : limits->max_out);
}

struct breaker_state breaker_state_of(const struct census *census,
				      const struct breaker_limits *limits)
{
	return (struct breaker_state){
		.nodes = census->nodes,
		.allowed = allowed_for(census, limits, false),
		.allowed_broken = limits->separate ? allowed_for(census, limits, true) : 0,
		.out = census->count,
		.out_broken = census_count_broken(census),
	};
}

bool breaker_state_has_room(const struct breaker_state *state, bool broken)
{
	if (!state->allowed_broken)
		return (broken ? state->out_broken : state->out) < state->allowed;
	return broken ? state->out_broken < state->allowed_broken
		      : state->out - state->out_broken < state->allowed;
}

static const struct out_node *find(const struct census *census, const char *name)
{
	for (size_t i = 0; i < census->count; i++)
		if (text_equal(census->out[i].name, name))
			return &census->out[i];
	return NULL;
}

bool breaker_has_room(const struct census *census, const struct breaker_limits *limits,
		      const char *name, bool broken)
{
	struct breaker_state others = breaker_state_of(census, limits);
	const struct out_node *own = find(census, name);

	if (own) {
		others.out--;
		others.out_broken -= own->broken;
	}
	return breaker_state_has_room(&others, broken);
}

int breaker_compare(struct breaker_rank a, struct breaker_rank b)
{
	if (a.broken != b.broken)
		return a.broken ? -1 : 1;
	if (a.since != b.since)
		return a.since < b.since ? -1 : 1;
	return strcmp(a.name, b.name);
}

static struct breaker_rank rank_of(const struct out_node *node)
{
	return (struct breaker_rank){node->broken, node->since, node->name};
}

struct breaker_place breaker_place(const struct census *census, const struct breaker_limits *limits,
				   const char *name)
{
	const struct out_node *own = find(census, name);
	struct breaker_place place = {0};

	if (!own)
		return place;
	place.allowed = allowed_for(census, limits, own->broken);
	for (size_t i = 0; i < census->count; i++) {
		if (limits->separate && census->out[i].broken != own->broken)
			continue;
		place.taken++;
		place.behind += breaker_compare(rank_of(own), rank_of(&census->out[i])) < 0;
	}
	return place;
}
