/* The subcommands of ripstop-lease. Each returns an exit status. Main thread. */
#ifndef RIPSTOP_CMD_LEASE_COMMANDS_H
#define RIPSTOP_CMD_LEASE_COMMANDS_H

#include "cmd/ripstop-lease/context.h"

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
