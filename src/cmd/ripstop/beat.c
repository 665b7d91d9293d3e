#include <stdlib.h>

#include "base/cli.h"
#include "base/log.h"
#include "base/units.h"
#include "cmd/ripstop/commands.h"
#include "run/beat_socket.h"

int cmd_beat(int argc, char **argv)
{
	const char *run = getenv(BEAT_SOCKET_VARIABLE), *step_text = NULL;
	int64_t allow = 0, step = -1;
	const struct flag flags[] = {
		{"step", "N", "how far the job has come", .text = &step_text},
		{"allow", "DURATION", "the next beat may take this long", .duration = &allow},
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop beat [OPTION...]",
		.about = "Tells the ripstop run that started this script that it makes progress.",
		.flags = flags,
	};
	struct error err;

	cli_parse(&cli, argc, argv);
	if (step_text && units_integer(step_text, 0, INT64_MAX, &step, &err) < 0) {
		error_prefix(&err, "--step");
		return cli_fail(&err);
	}
	/* A lost beat is only a warning, so that it does not end a script that uses set -e. */
	if (!run)
		log_warning("this beat goes nowhere: start the script with ripstop run --on beat");
	else if (beat_socket_send(run, step < 0 ? RIPSTOP_NO_STEP : (uint64_t)step, allow, &err) <
		 0)
		log_warning("%s", err.text);
	return 0;
}
