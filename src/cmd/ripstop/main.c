#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/cli.h"
#include "base/text.h"
#include "cmd/ripstop/commands.h"
#include "cmd/ripstop/sibling.h"
#include "probe/helper.h"
#include "reader/helper_main.h"

static int run_sibling(int argc, char **argv);

static const struct command {
	const char *heading; /* starts a section of the help */
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{"This node, with no agent", "check", cmd_check, "say whether it is fit for a job"},
	{NULL, "probe", cmd_probe, "send real traffic between its ports"},
	{NULL, "spec", cmd_spec, "learn, show, validate or push what should be there"},
	{NULL, "topo", cmd_topo, "draw the PCIe tree of its GPUs and adapters"},
	{NULL, "capture", cmd_capture, "save all that check reads, for a bug report"},
	{"The agent", "status", cmd_status, "show its verdict and findings"},
	{NULL, "events", cmd_events, "list or follow the journal"},
	{NULL, "ticket", cmd_ticket, "print what a vendor asks for about a part"},
	{NULL, "top", cmd_top, "watch each port's traffic and errors"},
	{NULL, "clear", cmd_clear, "clear a latched finding after a repair"},
	{NULL, "report", cmd_report, "raise or clear a finding for another tool"},
	{NULL, "maintenance", cmd_maintenance, "hold alarms during planned work"},
	{"Jobs", "gate", cmd_gate, "keep a Slurm job off an unfit node"},
	{NULL, "run", cmd_run, "run a command, and report when it hangs"},
	{NULL, "beat", cmd_beat, "send a heartbeat from a script under run"},
	{NULL, "watches", cmd_watches, "list the heartbeat watches"},
	{NULL, "explain", cmd_explain, "say why a job stopped"},
	{NULL, "env", cmd_env, "show the environment that the policy gives a job"},
	{"The cluster", "fleet", run_sibling, "check, compare or update many nodes"},
	{NULL, "lease", run_sibling, "hand out isolation keys"},
};

/* Those programs load libcurl, which would make every start of this one ten times slower. */
static int run_sibling(int argc, char **argv)
{
	char path[PATH_MAX];
	struct error err;

	sibling_path(argv[0], path);
	argv[0] = path;
	execvp(path, argv);
	error_errno(&err, "cannot run %s, which should be installed beside ripstop", path);
	return cli_fail(&err);
}

static void print_commands(FILE *out)
{
	fputs("usage: ripstop COMMAND [OPTION...]\n", out);
	for (size_t i = 0; i < COUNT(commands); i++) {
		if (commands[i].heading)
			fprintf(out, "\n%s\n", commands[i].heading);
		fprintf(out, "  %-12s %s\n", commands[i].name, commands[i].summary);
	}
	fputs("\nripstop COMMAND --help lists a command's options.\n", out);
}

int main(int argc, char **argv)
{
	const char *names[COUNT(commands) + 1] = {0};

	helper_main(argc, argv);
	probe_helper_main(argc, argv);
	/* Slurm's hooks take a path and no arguments. */
	if (argc > 0 && text_ends(argv[0], "ripstop-gate"))
		return cmd_gate(argc, argv);
	if (argc < 2) {
		print_commands(stderr);
		return EXIT_UNKNOWN;
	}
	if (text_equal(argv[1], "--help") || text_equal(argv[1], "-h") ||
	    text_equal(argv[1], "help")) {
		print_commands(stdout);
		return 0;
	}
	if (text_equal(argv[1], "--version")) {
		puts("ripstop " RIPSTOP_VERSION);
		return 0;
	}
	for (size_t i = 0; i < COUNT(commands); i++) {
		if (text_equal(commands[i].name, argv[1]))
			return commands[i].run(argc - 1, argv + 1);
		names[i] = commands[i].name;
	}
	return cli_unknown_command("ripstop", argv[1], names);
}
