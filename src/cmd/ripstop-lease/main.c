#include <signal.h>

#include "base/array.h"
#include "base/text.h"
#include "cmd/ripstop-lease/commands.h"

static const struct command {
	const char *name;
	int (*run)(struct context *context);
	const char *summary;
} commands[] = {
	{"acquire", cmd_acquire, "give an owner its keys"},
	{"renew", cmd_renew, "extend an owner's lease"},
	{"release", cmd_release, "take an owner's keys back"},
	{"list", cmd_list, "show the leases that are out"},
	{"serve", cmd_serve, "renew live jobs' leases, free the others, and serve metrics"},
	{"sync", cmd_sync, "make the fabric match the store"},
	{"export", cmd_export, "write the whole state as JSON"},
	{"import", cmd_import, "fill an empty store from an export"},
	{"prolog", cmd_prolog, "for Slurm's PrologSlurmctld"},
	{"epilog", cmd_epilog, "for Slurm's EpilogSlurmctld"},
	{"task-prolog", cmd_task_prolog, "for Slurm's TaskProlog"},
	{"guids", cmd_guids, "print this node's line for the file of port GUIDs"},
};

static int dispatch(struct context *context)
{
	const char *names[COUNT(commands) + 1] = {0};

	for (size_t i = 0; i < COUNT(commands); i++) {
		if (text_equal(commands[i].name, context->argv[0]))
			return commands[i].run(context);
		names[i] = commands[i].name;
	}
	return cli_unknown_command("ripstop lease", context->argv[0], names);
}

int main(int argc, char **argv)
{
	char about[2048] = "Hands out the keys that keep jobs apart on a fabric.\n";
	struct context context = {.argv = argv + 1, .config_path = LEASE_CONFIG};
	const struct flag flags[] = {COMMON_FLAGS(&context), {0}};
	const struct cli cli = {"ripstop lease [OPTION...] COMMAND [ARGUMENT...]",
				about,
				flags,
				1,
				argc,
				.stop_at_arg = true};
	int status;

	for (size_t i = 0; i < COUNT(commands); i++)
		TEXT_APPEND(about, "\n  %-12s %s", commands[i].name, commands[i].summary);
	context.argc = cli_parse(&cli, argc, argv);
	/* A write that fails must come back as an error, to be undone and reported. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	cli_guard_json();
	status = dispatch(&context);
	lease_manager_destroy(context.manager);
	lease_config_destroy(context.config);
	return status;
}
