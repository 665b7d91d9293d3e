/*
 * The job's MPI library, found at run time. Any thread; library_identify only from MPI_Init.
 *
 * Every argument of the functions that we wrap is an integer or a pointer, and on x86-64 and arm64
 * each takes one register or one slot of the stack. So all are passed on as words, whatever the
 * library. A handle is a pointer in Open MPI, and an int in MPICH.
 */
#ifndef RIPSTOP_PLUGINS_MPI_LIBRARY_H
#define RIPSTOP_PLUGINS_MPI_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tracer/tracer.h"

typedef uintptr_t word;

struct library {
	bool has_int_handles;
	word world, no_comm;
	int (*comm_rank)(word comm, int *rank);
	int (*comm_size)(word comm, int *size);
	int (*comm_test_inter)(word comm, int *is_inter);
	int (*comm_group)(word comm, word *group);
	int (*group_translate_ranks)(word from, int count, const int *ranks, word to, int *result);
	int (*group_free)(word *group);
	int (*type_size_x)(word type, long long *size);
};

/* The tracer is loaded by MPI_Init, so that other processes map nothing but the preload. */
struct tracer_calls {
	__typeof__(tracer_open) *open;
	__typeof__(tracer_give_up) *give_up;
	__typeof__(tracer_add_group) *add_group;
	__typeof__(tracer_close_group) *close_group;
	__typeof__(tracer_enqueue) *enqueue;
	__typeof__(tracer_complete) *complete;
	__typeof__(tracer_enqueue_message) *enqueue_message;
	__typeof__(tracer_complete_message) *complete_message;
	__typeof__(tracer_beat) *beat;
	__typeof__(tracer_set_exception) *set_exception;
};

extern struct library mpi;
extern struct tracer_calls tracer;

/* The function that the code at `caller` would have reached without the preload, or NULL. */
void *library_find(const char *name, const void *caller);
/* Fills in `tracer`. */
bool library_load_tracer(void);
/* Fills in `mpi`. Returns NULL, or why this process cannot be traced. */
const char *library_identify(const void *caller);

static inline void *as_pointer(word argument)
{
	return (void *)argument; // NOLINT(performance-no-int-to-ptr)
}

/* The upper half of a register that holds an int is undefined. */
static inline word as_handle(word argument)
{
	return mpi.has_int_handles ? (uint32_t)argument : argument;
}

static inline word handle_at(word array, size_t index)
{
	return mpi.has_int_handles ? ((const uint32_t *)as_pointer(array))[index]
				   : ((const word *)as_pointer(array))[index];
}

#endif
