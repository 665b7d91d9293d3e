#include "enforce/breaker.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

#define ALWAYS_ALLOWED 2
#define COUNTS_A_SECOND 10 /* by all waiting nodes together */
/* This many other nodes, each within this time of ours, are more than chance. */
#define SWITCH_WITNESSES 2
#define SWITCH_WINDOW MINUTE

int census_add(struct census *census, const char *name, const struct mark *mark, struct error *err)
{
	struct reason reason = reason_parse(mark->reason);
	struct absentee *absentee = ARRAY_PUSH(census->out, census->count);

	if (!absentee)
		return error_no_memory(err);
	TEXT_SET(absentee->name, name);
	absentee->since = mark->since;
	absentee->broken = reason.broken;
	absentee->from_switch = cause_is(reason.fault, CODE_FROM_SWITCH);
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
	size_t witnesses = 0;

	for (size_t i = 0; i < census->count; i++) {
		const struct absentee *other = &census->out[i];

		witnesses += other->from_switch && !text_equal(other->name, name) &&
			     other->since >= since - SWITCH_WINDOW &&
			     other->since <= since + SWITCH_WINDOW;
	}
	return witnesses >= SWITCH_WITNESSES;
}

void census_free(struct census *census)
{
	free(census->out);
	*census = (struct census){0};
}

size_t breaker_allowed(size_t nodes, double max_out)
{
	/* The crumb keeps 0.7% of 1000 from coming out as 6.999. */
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

bool breaker_has_room(const struct census *census, const struct breaker_limits *limits,
		      const char *name, bool broken)
{
	size_t ahead = 0;

	for (size_t i = 0; i < census->count; i++) {
		const struct absentee *other = &census->out[i];

		if (!text_equal(other->name, name))
			ahead += other->broken == broken || (other->broken && !limits->separate);
	}
	return ahead < allowed_for(census, limits, broken);
}

static bool precedes(const struct absentee *a, const struct absentee *b)
{
	if (a->broken != b->broken)
		return a->broken;
	return a->since != b->since ? a->since < b->since : strcmp(a->name, b->name) < 0;
}

struct breaker_place breaker_place(const struct census *census, const struct breaker_limits *limits,
				   const char *name)
{
	const struct absentee *own = NULL;
	struct breaker_place place = {0};

	for (size_t i = 0; i < census->count; i++)
		if (text_equal(census->out[i].name, name))
			own = &census->out[i];
	if (!own)
		return place;
	place.allowed = allowed_for(census, limits, own->broken);
	for (size_t i = 0; i < census->count; i++) {
		if (limits->separate && census->out[i].broken != own->broken)
			continue;
		place.taken++;
		place.behind += precedes(own, &census->out[i]);
	}
	return place;
}
