/* The commands that ask about the past. They return as those in commands.h do. */
#ifndef RIPSTOP_CMD_FLEET_HISTORY_H
#define RIPSTOP_CMD_FLEET_HISTORY_H

#include "cmd/ripstop-fleet/options.h"
#include "model/event_filter.h"

/* Sets the filter's times from --since and --until, which may be NULL, and checks all of it. */
int read_window(struct event_filter *filter, const char *since, const char *until,
		struct error *err);
/* The same, but the window starts 30 days before its end unless `since` is given. */
int read_offenders_window(struct event_filter *window, const char *since, const char *until,
			  struct error *err);

int cmd_events(struct options *options, int argc, char **argv);
int cmd_offenders(struct options *options, int argc, char **argv);

#endif
