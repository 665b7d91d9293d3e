/* The subcommands. Each takes its own name as argv[0], and returns the exit status. */
#ifndef RIPSTOP_CMD_COMMANDS_H
#define RIPSTOP_CMD_COMMANDS_H

int cmd_beat(int argc, char **argv);
int cmd_capture(int argc, char **argv);
int cmd_check(int argc, char **argv);
int cmd_clear(int argc, char **argv);
int cmd_env(int argc, char **argv);
int cmd_events(int argc, char **argv);
int cmd_explain(int argc, char **argv);
int cmd_gate(int argc, char **argv);
int cmd_maintenance(int argc, char **argv);
int cmd_probe(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_run(int argc, char **argv);
int cmd_spec(int argc, char **argv);
int cmd_status(int argc, char **argv);
int cmd_ticket(int argc, char **argv);
int cmd_top(int argc, char **argv);
int cmd_topo(int argc, char **argv);
int cmd_watches(int argc, char **argv);

#endif
