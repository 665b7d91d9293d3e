/*
 * Runs check programs and the return check outside the agent's sandbox, where they see the host as
 * they would from cron.
 *
 * The agent connects to a socket, for which systemd starts ripstopd-checks in a service of its own.
 * The agent sends one line of JSON with the command, and the service answers with one JSON object
 * when the program has ended. If the agent hangs up, the program is killed. systemd then ends
 * whatever the program has left behind.
 *
 * The service does not trust the agent. It reads the config file itself, which the agent cannot
 * write, and runs a command only if the file lists it word for word. No environment, folder or
 * input is passed.
 */
#ifndef RIPSTOP_AGENT_CHECKS_RUNNER_H
#define RIPSTOP_AGENT_CHECKS_RUNNER_H

#include "base/spawn.h"
#include "base/yaml.h"

/* ripstopd.service sets this variable to RUNNER_SOCKET. Without it the agent runs the programs. */
#define RUNNER_VARIABLE "RIPSTOP_CHECKS_SOCKET"
#define RUNNER_SOCKET "/run/ripstopd-checks.socket"
#define RUNNER_VERSION 1
#define RUNNER_MESSAGE_LIMIT ((size_t)1 << 20)

/*
 * The shipped service works only for root and the default config file. With another user or file,
 * this makes the agent run its programs itself, and logs that. Call it before any program runs.
 */
void runner_choose(const struct yaml *config);
/* These are spawn_run and spawn_check, without `env` and `input`. Any thread. */
int runner_run(struct spawn *spawn, struct error *err);
int runner_check(struct spawn *spawn, struct error *err);

#endif
