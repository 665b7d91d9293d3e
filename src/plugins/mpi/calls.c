/*
 * A rank that waits unseen would be taken for the rank that holds the others up. So every call
 * that can block is recorded: as a collective if its communicator is followed, and otherwise as a
 * receive from any rank, which says that the rank waits and not for whom. A poll that finds
 * nothing begins such a wait, and the next other call or successful poll ends it.
 *
 * Calls that MPI makes from inside another call differ between ranks, and are only beats.
 */
#include "plugins/mpi/calls.h"

#include <stdio.h>
#include <stdlib.h>

#include "plugins/mpi/comms.h"
#include "tracer/loaded.h"

#define NO_SUCH_FUNCTION 15 /* an error of MPI in every ABI */

/* MPI_COMM_WORLD's; NULL while tracing is off. */
static struct tracer_group *_Atomic world;
static atomic_bool is_polling;
static _Thread_local bool is_inside __attribute__((tls_model("initial-exec")));

static int forward(const struct invocation *call)
{
	void *next = call->function->next;
	int (*few)(word, word, word, word, word, word) = next;
	int (*most)(word, word, word, word, word, word, word, word, word, word, word, word) = next;
	const word *a = call->arguments;

	if (call->argument_count == FEW_ARGUMENTS)
		return few(a[1], a[2], a[3], a[4], a[5], a[6]);
	return most(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
}

static void end_polling(void)
{
	if (is_polling && atomic_exchange(&is_polling, false))
		tracer.complete_message(world, TRACER_RECEIVE, -1);
}

int calls_invoke(const struct invocation *call)
{
	struct function *function = call->function;
	int result;

	if (function->next == NULL)
		function->next = library_find(function->symbol, call->caller);
	if (function->next == NULL)
		return NO_SUCH_FUNCTION;
	if (world == NULL)
		return function->trace == trace_init ? trace_init(call) : forward(call);
	if (is_inside) {
		if (function->trace == trace_collective)
			tracer.beat();
		return function->trace == trace_free ? trace_free(call) : forward(call);
	}
	if (function->trace != trace_poll)
		end_polling();
	is_inside = true;
	result = function->trace(call);
	is_inside = false;
	return result;
}

/* A process that merely imports MPI is a world of one, and its rank there is not the job's. */
static void start_tracing(const void *caller)
{
	const char *why = library_identify(caller);
	const struct comm *comm;
	int rank, size;

	if (why) {
		if (!loaded_has_pytorch())
			tracer.give_up(SEGMENT_MPI, why);
		return;
	}
	if (mpi.comm_rank(mpi.world, &rank) || mpi.comm_size(mpi.world, &size) || size < 2 ||
	    !tracer.open(rank, size))
		return;
	comms_add(mpi.world, mpi.world, NULL, 0, "MPI_COMM_WORLD");
	if ((comm = comms_find(mpi.world)))
		world = comm->group;
}

int trace_init(const struct invocation *call)
{
	int result = forward(call);

	if (result == 0 && world == NULL && getenv(TRACE_ENV) && library_load_tracer())
		start_tracing(call->caller);
	return result;
}

/* It waits for all ranks, like a barrier. */
int trace_finalize(const struct invocation *call)
{
	uint64_t number =
		tracer.enqueue(world, &(struct tracer_call){.name = "finalize", .count = -1});
	int result = forward(call);

	tracer.complete(atomic_exchange(&world, NULL), number, TRACER_NOW);
	comms_remove_all();
	return result;
}

/* The launcher kills this rank with the others, so its end would not show that it came first. */
int trace_abort(const struct invocation *call)
{
	char text[48];

	snprintf(text, sizeof text, "MPI_Abort with error code %d", (int)call->arguments[2]);
	tracer.set_exception(text);
	return forward(call);
}

/* Ranks may describe the same data by different types, so sizes are in bytes. */
static int64_t size_of(const struct invocation *call)
{
	int count = (int)call->arguments[call->function->count];
	long long size = 0;
	int64_t bytes;

	if (!call->function->type || count < 0 ||
	    (count && mpi.type_size_x(call->arguments[call->function->type], &size)) ||
	    __builtin_mul_overflow(size, count, &bytes))
		return -1;
	return bytes;
}

/*
 * The result of a non-blocking MPI_Comm_idup cannot be asked for its members yet. The child of a
 * communicator that this rank does not follow is left out: a member that does follow the parent
 * would not count it as we do, and would later give its id to another communicator.
 */
static void follow_new_comm(const struct invocation *call, const struct comm *parent,
			    uint64_t number)
{
	const struct function *function = call->function;
	word handle = handle_at(call->arguments[function->new_comm], 0);

	if (parent || !function->comm)
		comms_add(handle, parent && function->request ? parent->handle : handle, parent,
			  number, function->symbol);
}

static int forward_as_wait(const struct invocation *call)
{
	int result;

	tracer.enqueue_message(world, TRACER_RECEIVE, -1);
	result = forward(call);
	tracer.complete_message(world, TRACER_RECEIVE, -1);
	return result;
}

int trace_collective(const struct invocation *call)
{
	const struct function *function = call->function;
	const struct comm *comm = comms_find(as_handle(call->arguments[function->comm]));
	uint64_t number = 0;
	int result;

	if (comm)
		number = tracer.enqueue(comm->group, &(struct tracer_call){.name = function->name,
									   .count = size_of(call),
									   .type = "byte"});
	result = comm ? forward(call) : forward_as_wait(call);
	if (comm && function->request && result == 0)
		comms_add_request(handle_at(call->arguments[function->request], 0), comm, number);
	else if (comm)
		tracer.complete(comm->group, number, TRACER_NOW);
	if (function->new_comm && result == 0)
		follow_new_comm(call, comm, number);
	return result;
}

int trace_free(const struct invocation *call)
{
	word handle = call->arguments[1] ? handle_at(call->arguments[1], 0) : 0;

	if (handle != mpi.world)
		comms_remove(handle);
	return forward_as_wait(call);
}

static int with_requests(const struct invocation *call, int (*run)(const struct invocation *call))
{
	const struct function *function = call->function;
	word array = call->arguments[function->request];
	struct requests found;
	int result;

	comms_find_requests(array, function->count ? (int)call->arguments[function->count] : 1,
			    &found);
	result = run(call);
	comms_complete_requests(array, &found);
	return result;
}

int trace_wait(const struct invocation *call)
{
	return with_requests(call, forward_as_wait);
}

int trace_poll(const struct invocation *call)
{
	int result = with_requests(call, forward);

	if (result != 0 || *(const int *)as_pointer(call->arguments[call->function->flag])) {
		end_polling();
		tracer.beat();
	} else if (!is_polling && !atomic_exchange(&is_polling, true)) {
		tracer.enqueue_message(world, TRACER_RECEIVE, -1);
	}
	return result;
}
