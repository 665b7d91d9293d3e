#include "journal/backlog.h"

#include <sys/param.h>

/* Makes one pass over the list, since a storm may leave tens of thousands of events to drop. */
static void drop_oldest(json_t *events, int64_t user, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < json_array_size(events); i++) {
		json_t *event = json_array_get(events, i);

		if (count && event_user(event) == user)
			count--;
		else
			json_array_set(events, kept++, event);
	}
	while (json_array_size(events) > kept)
		json_array_remove(events, json_array_size(events) - 1);
}

size_t backlog_trim(json_t *events, size_t limit)
{
	size_t before = json_array_size(events);

	while (json_array_size(events) > limit) {
		struct user_count busiest = events_busiest_user(events, 0);

		/* Drop many at a time, or each new event of a storm would cost a whole pass. */
		drop_oldest(events, busiest.user,
			    busiest.count ? MAX(busiest.count / 8, 1)
					  : json_array_size(events) - limit);
	}
	return before - json_array_size(events);
}
