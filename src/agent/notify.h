/* systemd's readiness, status and watchdog, by the protocol of sd_notify(3). The loop's thread. */
#ifndef RIPSTOP_AGENT_NOTIFY_H
#define RIPSTOP_AGENT_NOTIFY_H

#include "base/error.h"

struct event_base;

/*
 * Pings the watchdog from the loop, so that systemd notices a stuck loop. It removes systemd's
 * variables from the environment, so that child programs do not see them; call it before any
 * thread starts. Without systemd it does nothing.
 */
struct notify *notify_create(struct event_base *loop, struct error *err);
void notify_destroy(struct notify *notify);
void notify_send(struct notify *notify, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
