/* Reads and judges the node once, for the subcommands that need no agent. Main thread. */
#ifndef RIPSTOP_CMD_RIPSTOP_ONESHOT_H
#define RIPSTOP_CMD_RIPSTOP_ONESHOT_H

#include "base/cli.h"
#include "base/clock.h"
#include "model/finding.h"

struct oneshot_options {
	const char *root;      /* NULL for "/" */
	const char *spec;      /* NULL for the files under the root */
	const char *state_dir; /* where pushed.yaml is; NULL for the default, under the root */
	int64_t timeout;       /* 0 for 10 s */
	bool without_spec;
	bool without_helpers; /* leave NVML and the mounts alone; the judgement then lacks them */
	bool cables;	      /* also read far ends and cable modules, which is slow */
	bool kernel_log;      /* also read the kernel's log, if the user may */
	const char *capture;  /* a folder for a copy of all that is read, or NULL */
};

/* Rows for a table of flags. */
#define ONESHOT_ROOT_FLAGS(options)                                                          \
	{"root", "DIR", "read the tree in DIR, such as a capture", .text = &(options).root}, \
	{                                                                                    \
		"timeout", "TIME", "give up on a read that hangs (10s)",                     \
			.duration = &(options).timeout                                       \
	}
#define ONESHOT_SPEC_FLAGS(options)                                                               \
	{"spec", "FILE", "use FILE in place of /etc/ripstop/spec.yaml", .text = &(options).spec}, \
	{                                                                                         \
		"state-dir", "DIR", "where the pushed spec is (/var/lib/ripstop)",                \
			.text = &(options).state_dir                                              \
	}

struct oneshot {
	const struct snapshot *snapshot;
	const struct spec *spec; /* NULL if there is none, or it cannot be read */
	const struct judgement *judgement;
	const char *spec_error; /* NULL, or why the spec cannot be read: the verdict is unknown */
	const struct kernel_log *log; /* only the records that a rule needs */
	const json_t *saved; /* a capture's findings of its agent, which `judgement` has; or NULL */
};

/* Writes the text for standard output and standard error, and returns an exit status. */
typedef int oneshot_fn(const struct oneshot *oneshot, void *arg, struct buf *out,
		       struct buf *messages);

/*
 * Reads the node, judges it and calls `fn`. All of that runs in a child, because a process in a
 * hung read cannot be ended, so `fn` cannot change the caller's memory. Prints the messages of
 * `fn`, appends its output to `out`, and returns its status, or -1 if the child failed or hung.
 */
int oneshot_run(const struct oneshot_options *options, oneshot_fn *fn, void *arg, struct buf *out,
		struct error *err);

#endif
