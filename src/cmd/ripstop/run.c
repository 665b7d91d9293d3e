#include <limits.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "client/client.h"
#include "cmd/ripstop/commands.h"
#include "ripstop.h"
#include "run/run.h"
#include "tracer/tracer.h"

#define LONGEST (49 * DAY) /* the library holds milliseconds in 32 bits */

struct choices {
	int64_t period, drops;
	const char *on, *signal;
	bool kill;
};

static int choose_source(const char *on, struct run_options *options, struct error *err)
{
	if (text_starts(on, "file:") && on[strlen("file:")])
		options->on_file = on + strlen("file:");
	else if (!strcasecmp(on, "output"))
		options->on_output = true;
	else if (strcasecmp(on, "beat") != 0)
		return error_set(err, "--on: expected output, file:PATH or beat, and saw '%.80s'",
				 on);
	return 0;
}

/* A rank's watch has one name, starts with its first group, and has collectives for its beats. */
static int check_trace(const struct choices *choices, const struct run_options *options,
		       struct error *err)
{
	const char *flag = choices->on	    ? "--on"
			   : choices->drops ? "--drops"
			   : options->id    ? "--id"
					    : NULL;

	return flag ? error_set(err,
				"%s does not go with --trace, which watches each rank's "
				"collectives; use --period and --startup",
				flag)
		    : 0;
}

static int apply(const struct choices *choices, struct run_options *options, struct error *err)
{
	if (choices->period <= 0 || choices->period > LONGEST)
		return error_set(err, "--period is needed, from 1ms to 49d: how often the command "
				      "shows that it lives, such as --period 30s");
	if (options->startup > LONGEST)
		return error_set(err, "--startup: at most 49d");
	if (strlen(options->id) > RIPSTOP_ID_MAX)
		return error_set(err, "--id: at most %d bytes", RIPSTOP_ID_MAX);
	options->period = (uint32_t)choices->period;
	options->drops = (uint32_t)choices->drops;
	options->signal = choices->kill ? SIGTERM : 0;
	if (choices->signal && run_parse_signal(choices->signal, &options->signal, err) < 0)
		return error_prefix(err, "--signal");
	return options->trace ? 0
			      : choose_source(choices->on ? choices->on : "output", options, err);
}

int cmd_run(int argc, char **argv)
{
	struct run_options options = {.argv = argv + 1, .grace = 30 * SECOND, .say = log_warning};
	struct choices choices = {.period = -1};
	const struct flag flags[] = {
		{"period", "DURATION", "how often the command shows that it lives",
		 .duration = &choices.period},
		{"trace", NULL, "follow the collectives of every rank below it",
		 .on = &options.trace},
		{"drops", "N", "periods that it may miss (default: 0)", .number = &choices.drops},
		{"on", "WHAT", "output (the default), file:PATH, or beat", .text = &choices.on},
		{"startup", "DURATION", "report no stall this soon after the start",
		 .duration = &options.startup},
		{"signal", "SIGNAL", "at a stall, send this to it and its descendants",
		 .text = &choices.signal},
		{"kill", NULL, "the same as --signal TERM", .on = &choices.kill},
		{"grace", "DURATION", "from that signal until SIGKILL (default: 30s)",
		 .duration = &options.grace},
		{"id", "ID", "the watch's name (default: the command's)", .text = &options.id},
		CLIENT_SOCKET_FLAG(&options.agent_socket),
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop run --period DURATION [OPTION...] -- COMMAND [ARG...]\n"
			 "       ripstop run --trace [OPTION...] -- COMMAND [ARG...]",
		.about = "Runs a command, and reports when it shows no sign of life for\n"
			 "period x (drops + 1). The exit status is the command's. With --trace,\n"
			 "it names the rank that the others wait for; the period is then 10m.",
		.flags = flags,
		.min_args = 1,
		.max_args = INT_MAX,
		.stop_at_arg = true,
	};
	char name[RIPSTOP_ID_MAX + 1];
	struct error err;

	cli_parse(&cli, argc, argv);
	if (options.trace && check_trace(&choices, &options, &err) < 0)
		return cli_fail(&err);
	if (options.trace && choices.period < 0)
		choices.period = TRACE_DEFAULT_PERIOD_MS;
	TEXT_SET(name, basename(argv[1]));
	options.id = options.id ? options.id : name;
	return apply(&choices, &options, &err) < 0 ? cli_fail(&err) : run_command(&options);
}
