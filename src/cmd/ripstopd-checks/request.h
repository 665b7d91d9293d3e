/* What the agent asks of ripstopd-checks, checked against the config file. Any thread. */
#ifndef RIPSTOP_CMD_RIPSTOPD_CHECKS_REQUEST_H
#define RIPSTOP_CMD_RIPSTOPD_CHECKS_REQUEST_H

#include "base/spawn.h"
#include "base/yaml.h"

/*
 * Sets the command and the limits of `spawn`, if `config` lists the command that `line` asks for.
 * The words are the config's own; the caller frees `spawn->argv`.
 */
int request_parse(const char *line, const struct yaml *config, struct spawn *spawn,
		  struct error *err);

#endif
