/*
 * Reads the stacks of a CPython process from its memory. The process is neither stopped nor
 * signalled, and the GIL is not needed. So the stack of a thread that is running may be torn, while
 * that of a thread that waits is exact. Any thread.
 */
#ifndef RIPSTOP_PLUGINS_TORCH_PYTHON_H
#define RIPSTOP_PLUGINS_TORCH_PYTHON_H

#include <sys/types.h>

#include "base/buf.h"

struct python {
	const struct python_layout *layout;
	pid_t pid;
	uintptr_t runtime, code_type, string_type; /* the addresses of CPython's variables */
};

/* Describes this process. Returns false if we do not know its version of Python. */
bool python_of_self(struct python *python);
/* Describes another process. Returns false unless it runs the same Python and may be read. */
bool python_of_other(const struct python *self, pid_t pid, struct python *other);
/* Appends each thread with its innermost frames, in the format of tracer_set_stacks. */
void python_write_stacks(const struct python *python, const char *role, int most_frames,
			 struct buf *out);

#endif
