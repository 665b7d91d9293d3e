#include <signal.h>
#include <sys/resource.h>

#include "base/array.h"
#include "base/text.h"
#include "cmd/ripstop-fleet/commands.h"
#include "cmd/ripstop-fleet/history.h"

static const struct command {
	const char *name;
	int (*run)(struct options *options, int argc, char **argv);
	const char *summary;
} commands[] = {
	{"check", cmd_check, "every node's verdict, with like ones folded together"},
	{"status", cmd_status, "who is out, why and since when, and who should be"},
	{"events", cmd_events, "what happened on many nodes, in the order of time"},
	{"offenders", cmd_offenders, "the parts that keep making nodes unfit"},
	{"diff", cmd_diff, "the odd ones out among nodes of the same hardware"},
	{"probe", cmd_probe, "send real traffic between nodes, and name what fails"},
	{"push", cmd_push, "roll a spec out, or back"},
	{"explain", cmd_explain, "why a job on several nodes stopped"},
	{"maintenance", cmd_maintenance, "start or end maintenance on many nodes"},
	{"clear", cmd_clear, "clear a latched finding on many nodes, after a repair"},
};

/* The usual soft limit of 1,024 descriptors would limit --parallel. */
static void allow_all_descriptors(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) < 0)
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

static int run(const struct command *command, int argc, char **argv)
{
	struct options options = OPTIONS_DEFAULTS;
	int status;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	cli_guard_json();
	allow_all_descriptors();
	status = command->run(&options, argc, argv);
	options_free(&options);
	return status < 0 ? cli_fail(&options.err) : status;
}

int main(int argc, char **argv)
{
	char about[1024] = "Asks many agents at once. Each command has its own --help.\n";
	const struct cli cli = {
		.usage = "ripstop fleet COMMAND --nodes HOSTLIST [OPTION...]",
		.about = about,
		.min_args = 1,
		.max_args = argc,
		.stop_at_arg = true,
	};
	const char *names[COUNT(commands) + 1] = {0};

	for (size_t i = 0; i < COUNT(commands); i++) {
		TEXT_APPEND(about, "\n  %-12s %s", commands[i].name, commands[i].summary);
		names[i] = commands[i].name;
	}
	argc = cli_parse(&cli, argc, argv);
	for (size_t i = 0; i < COUNT(commands); i++)
		if (text_equal(commands[i].name, argv[1]))
			return run(&commands[i], argc, argv + 1);
	return cli_unknown_command("ripstop fleet", argv[1], names);
}
