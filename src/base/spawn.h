/*
 * Runs another program to its end, with no shell, a deadline, and a limit on its output. It
 * blocks, so a daemon calls it from a worker. Any thread.
 */
#ifndef RIPSTOP_BASE_SPAWN_H
#define RIPSTOP_BASE_SPAWN_H

#include <stdatomic.h>
#include <sys/types.h>

#include "base/buf.h"

struct spawn {
	const char *const *argv;  /* a bare name is looked for in PATH, then in the usual folders */
	const char *const *env;	  /* NAME=VALUE on top of our own; NULL-terminated, or NULL */
	const char *const *unset; /* globs for those of our variables that it does not get */
	const char *input;	  /* its standard input; NULL for none */
	bool merge_errors;	  /* its standard error goes into `output` too */
	int64_t timeout;
	size_t output_limit;	   /* 0 for 1 MiB */
	const atomic_bool *cancel; /* if not NULL, setting it ends the program within 100 ms */
	const char *program;	   /* the file to run, if that is not argv[0] */

	struct buf output; /* results; the caller frees this one */
	char errors[512];  /* the start of its standard error, on one line */
};

/*
 * Returns the exit status, or -1 if the program could not start, was killed by a signal, ran out
 * of time (ETIMEDOUT), wrote too much (EFBIG) or was cancelled (ECANCELED). In the last three
 * cases its process group is killed.
 */
int spawn_run(struct spawn *spawn, struct error *err);
/* The same, but any status other than 0 is an error, whose message quotes the program's output. */
int spawn_check(struct spawn *spawn, struct error *err);
/* Turns a result of spawn_run into one of spawn_check. */
int spawn_expect_zero(const struct spawn *spawn, int status, struct error *err);
/*
 * Only starts the program, as the leader of a new process group, with these descriptors as its
 * standard output and error. Returns its process id, or -1 with errno set.
 */
pid_t spawn_start(const struct spawn *spawn, int output, int errors);

#endif
