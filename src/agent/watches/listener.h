/*
 * The watch socket. It takes one message from each connection and hands that to the registry; it
 * knows no HTTP, so it leads nowhere else. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_WATCHES_LISTENER_H
#define RIPSTOP_AGENT_WATCHES_LISTENER_H

#include "watch/registry.h"

/* Connections that have yet to send their message. */
#define WATCH_LISTENER_MAX_WAITING 512

struct event_base;
struct watch_listener;

/* Makes the folder if it is missing, and never replaces it: pods have it mounted. */
struct watch_listener *watch_listener_create(struct event_base *loop, const char *folder,
					     struct registry *registry, struct error *err);
void watch_listener_destroy(struct watch_listener *listener);

#endif
