#include "journal/loss.h"

#include <sys/param.h>

void loss_add(struct loss *loss, int64_t time)
{
	loss->count++;
	loss->until = MAX(loss->until, time);
}

json_t *loss_event(const struct loss *loss, int64_t wall, const char *message)
{
	json_t *event = event_create(EVENT_EVENTS_LOST, wall, message);

	event = json_with(event, "count", json_integer(loss->count));
	event = json_with(event, "until", json_time(loss->until));
	return loss->user == EVENT_NO_USER ? event
					   : json_with(event, "uid", json_integer(loss->user));
}
