/* What the core and the parts need in order to wait for the state disk. The loop's thread. */
#ifndef RIPSTOP_AGENT_STORE_WAIT_H
#define RIPSTOP_AGENT_STORE_WAIT_H

#include <stdbool.h>

#include "base/clock.h"

/*
 * How long a verdict or an alarm waits for the commit of what it reports. A healthy disk is done by
 * then, so a crash loses nothing that was seen. On a slow disk the verdict or alarm is sent before
 * it is stored.
 */
#define STORE_BRIEF_WAIT (SECOND / 5)
/* The longest that the reply to a write waits for the disk. Clients give up after 10 s. */
#define STORE_REPLY_WAIT (5 * SECOND)
/* A commit that takes longer counts as a failure of the disk. */
#define STORE_HUNG_AFTER (25 * SECOND)

typedef void store_callback(void *arg, bool stored);

#endif
