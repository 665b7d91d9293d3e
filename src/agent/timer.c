#include "agent/timer.h"

#include <sys/param.h>

#include "base/clock.h"

int timer_new(struct event **event, struct event_base *loop, event_callback_fn fn, void *arg,
	      struct error *err)
{
	*event = evtimer_new(loop, fn, arg);
	return *event ? 0 : error_no_memory(err);
}

int reader_new(struct event **event, struct event_base *loop, int fd, event_callback_fn fn,
	       void *arg, struct error *err)
{
	*event = event_new(loop, fd, EV_READ | EV_PERSIST, fn, arg);
	if (!*event || event_add(*event, NULL) < 0)
		return error_errno(err, "cannot watch a descriptor");
	return 0;
}

void timer_free(struct event *event)
{
	if (event)
		event_free(event);
}

void timer_start(struct event *timer, int64_t delay)
{
	struct timeval after = clock_timeval(MAX(delay, 0));

	/* This fails only without memory, and then firing early is better than never firing. */
	if (event_add(timer, &after) < 0)
		event_active(timer, EV_TIMEOUT, 0);
}
