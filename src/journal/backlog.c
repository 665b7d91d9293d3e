#include "journal/backlog.h"

#include <sys/param.h>

#include "base/array.h"

/* Returns NULL without memory. */
static struct loss *loss_of(struct backlog_losses *losses, int64_t user)
{
	struct loss *loss;

	for (size_t i = 0; i < losses->count; i++)
		if (losses->items[i].user == user)
			return &losses->items[i];
	if ((loss = ARRAY_PUSH(losses->items, losses->count)))
		*loss = (struct loss){user};
	return loss;
}

/* Makes one pass over the list, since a storm may leave tens of thousands of events to drop. */
static void drop_oldest(json_t *events, struct loss *loss, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < json_array_size(events); i++) {
		json_t *event = json_array_get(events, i);

		if (count && event_user(event) == loss->user) {
			loss_add(loss, json_get_time(event, "time", 0));
			count--;
		} else {
			json_array_set(events, kept++, event);
		}
	}
	while (json_array_size(events) > kept)
		json_array_remove(events, json_array_size(events) - 1);
}

void backlog_trim(json_t *events, size_t limit, struct backlog_losses *losses)
{
	while (json_array_size(events) > limit) {
		struct user_count busiest = events_busiest_user(events, 0);
		struct loss *loss = loss_of(losses, busiest.user), uncounted = {busiest.user};

		/* Drop many at a time, or each new event of a storm would cost a whole pass. */
		drop_oldest(events, loss ? loss : &uncounted,
			    busiest.count ? MAX(busiest.count / 8, 1)
					  : json_array_size(events) - limit);
	}
}
