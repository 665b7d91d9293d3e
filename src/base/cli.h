/* What every program's command line shares: flags, help, and printing a result. Main thread. */
#ifndef RIPSTOP_BASE_CLI_H
#define RIPSTOP_BASE_CLI_H

#include "base/strlist.h"

/* The exit status for a usage error, a failure, and the verdict "unknown". */
#define EXIT_UNKNOWN 3

struct flag {
	const char *name;  /* without the dashes */
	const char *value; /* its name in the help, such as "FILE"; NULL for a switch */
	const char *help;
	/* Where the value goes: set one of these. */
	bool *on;
	const char **text;
	int64_t *duration;
	int64_t *number; /* not negative */
	struct strlist *list;
};

struct cli {
	const char *usage;	  /* "ripstop check [OPTION...]" */
	const char *about;	  /* printed below the usage */
	const struct flag *flags; /* ends with {0} */
	int min_args, max_args;
	bool stop_at_arg; /* stop at the first non-flag, such as a subcommand's name */
};

/*
 * Moves the arguments that are not flags to argv[1...], ends them with NULL, and returns their
 * number. It exits after --help, after --version, and with EXIT_UNKNOWN after a usage error.
 */
int cli_parse(const struct cli *cli, int argc, char **argv);
/* Logs the error and returns EXIT_UNKNOWN. */
int cli_fail(const struct error *err);
/* Writes a result to standard output and frees it. Returns `status`, or EXIT_UNKNOWN on failure. */
int cli_print(struct buf *out, int status);
/* Whether standard output is a terminal that wants colour. */
bool cli_colour(void);

/* Logs that `word` is none of `program`'s commands, and returns EXIT_UNKNOWN. */
int cli_unknown_command(const char *program, const char *word, const char *const *known);
/*
 * Makes jansson end the program when memory runs out. Its parser would drop characters and go on,
 * which could change an answer, or a key's digit.
 */
void cli_guard_json(void);

#endif
