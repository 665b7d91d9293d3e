/* Wrappers for libevent's events that take milliseconds and set errors. The loop's thread. */
#ifndef RIPSTOP_AGENT_TIMER_H
#define RIPSTOP_AGENT_TIMER_H

#include <event2/event.h>

#include "base/error.h"

/* These set *event, for timer_free. A reader is called whenever its descriptor is readable. */
int timer_new(struct event **event, struct event_base *loop, event_callback_fn fn, void *arg,
	      struct error *err);
int reader_new(struct event **event, struct event_base *loop, int fd, event_callback_fn fn,
	       void *arg, struct error *err);
/* Accepts NULL. */
void timer_free(struct event *event);
/* Fires once, `delay` from now, and cancels any earlier start. */
void timer_start(struct event *timer, int64_t delay);

#endif
