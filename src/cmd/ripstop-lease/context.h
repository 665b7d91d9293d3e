/* What the subcommands share: the common flags, the config and the lease manager. Main thread. */
#ifndef RIPSTOP_CMD_LEASE_CONTEXT_H
#define RIPSTOP_CMD_LEASE_CONTEXT_H

#include "base/cli.h"
#include "lease/manager.h"

/* Too few keys are free, or the owner holds none to renew. */
#define EXIT_NONE 1

struct context {
	int argc; /* the subcommand's own, from its name on */
	char **argv;
	const char *config_path;
	bool clean;

	/* Filled in by the functions below, and freed by main. */
	struct lease_config *config;
	struct lease_manager *manager;
	struct error err;
};

/* These may come before the subcommand's name, or after it. */
#define COMMON_FLAGS(context)                                                          \
	{"config", "FILE", "default: " LEASE_CONFIG, .text = &(context)->config_path}, \
	{                                                                              \
		"clean", NULL, "first set the store aside, and start empty",           \
			.on = &(context)->clean                                        \
	}

int context_load_config(struct context *context);
/* Applies --clean, and creates the manager on a store that it fills with `state`. */
int context_restore(struct context *context, struct lease_state *state);
/* Does nothing without --clean. */
int context_apply_clean(struct context *context);
/* Loads the configuration if needed, applies --clean, and creates the manager. */
int context_open_manager(struct context *context);
/* Returns the exit status for one of the allocator's results, and logs any error. */
int context_exit_status(const struct context *context, int result);

#endif
