/* ripstop run, which watches a command that does not use libripstop. Main thread, once. */
#ifndef RIPSTOP_RUN_RUN_H
#define RIPSTOP_RUN_RUN_H

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/error.h"

/* Exit statuses, as a shell and timeout(1) give them. */
enum { RUN_FAILED = 125, RUN_CANNOT_EXECUTE = 126, RUN_NOT_FOUND = 127, RUN_SIGNALLED = 128 };

/* Ranks of a healthy job can start minutes apart, as when they import from a shared file system. */
#define RUN_TIME_TO_JOIN (5 * MINUTE)

struct run_options {
	char *const *argv;
	const char *id;
	const char *agent_socket;
	uint32_t period, drops;
	int64_t startup;
	/* The ranks below the command keep the deadline, in place of the command itself. */
	bool trace;
	/* What counts as a sign of life. `ripstop beat` always does. */
	bool on_output;
	const char *on_file;
	int signal; /* sent at a stall; with 0, the stall is only reported */
	int64_t grace;
	void (*say)(const char *format, ...) PRINTF_LIKE(1, 2);
};

/* How long the ranks of a traced command may need to find each other. */
static inline int64_t run_time_to_join(const struct run_options *options)
{
	int64_t time = options->startup ? options->startup : RUN_TIME_TO_JOIN;

	return time > options->period ? time : options->period;
}

/* Accepts "TERM", "sigusr1" or "9". */
int run_parse_signal(const char *text, int *signal, struct error *err);
/*
 * Becomes the command. It returns an exit status only if the command cannot be run, or if this is
 * process 1.
 */
int run_command(const struct run_options *options);

#endif
