/* Which events a user asks for. The agent, `events` and `fleet events` share it. Any thread. */
#ifndef RIPSTOP_MODEL_EVENT_FILTER_H
#define RIPSTOP_MODEL_EVENT_FILTER_H

#include "model/event.h"

/* Every kind of event that this release records, NULL-terminated. */
extern const char *const event_kinds[];

/* A member that is 0 or NULL lets every event pass. */
struct event_filter {
	int64_t since, until; /* wall clock; both are included */
	const char *kind, *code, *job;
	const char *subject; /* or a device, netdev, PCI address, serial number or UUID */
};

/* Refuses a kind or a code that does not exist, and a window that ends before it starts. */
int event_filter_check(const struct event_filter *filter, struct error *err);
/* Older agents ignore `until`, `code` and `subject`, so a client applies this to what it gets. */
bool event_filter_passes(const struct event_filter *filter, const json_t *event);
bool event_is_about(const json_t *event, const char *subject);

#endif
