/* What the preload does around each kind of MPI function. Any thread. */
#ifndef RIPSTOP_PLUGINS_MPI_CALLS_H
#define RIPSTOP_PLUGINS_MPI_CALLS_H

#include "plugins/mpi/library.h"

/* A call is passed on with one of these numbers of arguments, of which the last may be unused. */
#define FEW_ARGUMENTS 6
#define MOST_ARGUMENTS 12

struct invocation;

struct function {
	const char *symbol;
	int (*trace)(const struct invocation *call);
	const char *name; /* of a collective */
	/* The positions of arguments, from 1; or 0 if it has none of that kind. */
	uint8_t comm, count, type, request, new_comm, flag;
	void *_Atomic next; /* the function that we stand in front of */
};

struct invocation {
	struct function *function;
	const void *caller;
	const word *arguments; /* from index 1 */
	size_t argument_count;
};

int calls_invoke(const struct invocation *call);

/* The values of `trace`. */
int trace_init(const struct invocation *call);
int trace_finalize(const struct invocation *call);
int trace_abort(const struct invocation *call);
int trace_collective(const struct invocation *call);
int trace_free(const struct invocation *call);
int trace_wait(const struct invocation *call);
int trace_poll(const struct invocation *call);

#endif
