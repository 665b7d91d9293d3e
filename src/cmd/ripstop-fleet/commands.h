/* Each returns the exit status, or -1 with a message in `options->err`. */
#ifndef RIPSTOP_CMD_FLEET_COMMANDS_H
#define RIPSTOP_CMD_FLEET_COMMANDS_H

#include "cmd/ripstop-fleet/options.h"
#include "fleet/outcomes.h"

int cmd_check(struct options *options, int argc, char **argv);
int cmd_status(struct options *options, int argc, char **argv);
int cmd_diff(struct options *options, int argc, char **argv);
int cmd_probe(struct options *options, int argc, char **argv);
int cmd_push(struct options *options, int argc, char **argv);
int cmd_explain(struct options *options, int argc, char **argv);
int cmd_maintenance(struct options *options, int argc, char **argv);
int cmd_clear(struct options *options, int argc, char **argv);

/* Prints the result, writes the page if one was asked for, and frees both. */
int deliver(struct options *options, struct buf *out, struct buf *page, int status);
/* `more`, which may be NULL, is added to the JSON, and `footer` to the page. */
int print_outcomes(struct options *options, const struct outcomes *outcomes, json_t *more,
		   const char *footer, int status);

#endif
