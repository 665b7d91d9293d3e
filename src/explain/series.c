#include "explain/series.h"

#include <sys/param.h>

#include "base/text.h"

int64_t next_word(const char **at)
{
	const char *word = *at;
	int64_t value = 0;

	for (; **at >= '0' && **at <= '9' && value <= LONGEST_US; ++*at)
		value = value * 10 + (**at - '0');
	if (*at == word || (**at && **at != ' '))
		value = NOT_KNOWN;
	while (**at && *(*at)++ != ' ')
		continue;
	return value;
}

static int64_t first_timed(const struct membership *member)
{
	return MAX(0, json_get_int(json_object_get(member->json, "times"), "first", 0));
}

int64_t series_first(const struct group *group)
{
	int64_t first = 0;

	FOR_EACH_MEMBER (member, group)
		first = MAX(first, first_timed(member));
	return first;
}

void series_read(struct series *series, const struct membership *member, int64_t first)
{
	const json_t *times = json_object_get(member->json, "times");
	const char *enqueued = json_get_text(times, "enqueued");
	const char *waited = json_get_text(times, "waited");
	int64_t base = json_get_int(times, "base_us", 0);
	int64_t time = MAX(0, MIN(base, INT64_MAX / 4)) - member->rank->origin->offset * 1000;

	for (int64_t i = MAX(first_timed(member) - first, -2 * MOST_CALLS); i < MOST_CALLS; i++) {
		int64_t delta = next_word(&enqueued), wait = next_word(&waited);

		time += MAX(delta, 0);
		if (i >= 0) {
			series->enqueued[i] = delta < 0 || time < 0 ? NOT_KNOWN : time;
			series->waited[i] = wait;
		}
	}
}

bool series_show_arrivals(const struct group *group)
{
	return !text_equal(group->members->source, "nccl") &&
	       !text_starts(group->members->id, "nccl:");
}

bool series_have_waits(const struct group *group)
{
	return !text_equal(group->members->source, "torch");
}

size_t calls_in_cycle(const struct membership *member)
{
	for (int64_t cycle = 1; cycle <= FEWEST_CALLS / 2; cycle++) {
		bool repeats = true;

		/* The very last calls of a job that has ended are often not part of a step. */
		for (int64_t n = member->enqueued - FEWEST_CALLS + 1;
		     n + cycle < member->enqueued - 1; n++) {
			struct call a = call_numbered(member, n),
				    b = call_numbered(member, n + cycle);

			repeats &= a.count == b.count && text_equal(a.name, b.name);
		}
		if (repeats)
			return (size_t)cycle;
	}
	return 1;
}
