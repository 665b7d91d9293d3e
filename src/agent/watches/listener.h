/*
 * The watch socket. It takes one message from each connection and passes it to the registry. It
 * serves no HTTP, so a pod that mounts it cannot reach the agent's API. The watch thread.
 */
#ifndef RIPSTOP_AGENT_WATCHES_LISTENER_H
#define RIPSTOP_AGENT_WATCHES_LISTENER_H

#include "watch/registry.h"

/* Connections that have yet to send their message. */
#define WATCH_LISTENER_MAX_WAITING 512

struct event_base;
struct watch_listener;

/* Makes the folder if it is missing. It never replaces the folder, because pods have it mounted. */
struct watch_listener *watch_listener_create(struct event_base *loop, const char *folder,
					     struct registry *registry, struct error *err);
/* Adds to the CPU time that a peer's requests have taken. */
void watch_listener_charge(struct watch_listener *listener, const struct ucred *peer,
			   int64_t cpu_us);
void watch_listener_destroy(struct watch_listener *listener);

#endif
