/* The subcommands of ripstop-lease. Each returns an exit status. Main thread. */
#ifndef RIPSTOP_CMD_LEASE_COMMANDS_H
#define RIPSTOP_CMD_LEASE_COMMANDS_H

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

int load_config(struct context *context);
/* Obeys --clean, and creates the manager on a store that it fills with `state`. */
int restore(struct context *context, struct lease_state *state);
int obey_clean(struct context *context);
/* Loads the configuration if need be, obeys --clean, and creates the manager. */
int open_manager(struct context *context);
/* The exit status for one of the allocator's results; logs the error. */
int finish(const struct context *context, int result);

int cmd_acquire(struct context *context);
int cmd_renew(struct context *context);
int cmd_release(struct context *context);
int cmd_list(struct context *context);
int cmd_sync(struct context *context);
int cmd_serve(struct context *context);
int cmd_export(struct context *context);
int cmd_import(struct context *context);
int cmd_prolog(struct context *context);
int cmd_epilog(struct context *context);
int cmd_task_prolog(struct context *context);
int cmd_guids(struct context *context);

#endif
