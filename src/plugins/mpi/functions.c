/*
 * The functions that the preload stands in front of: those of MPI 3.0 that can wait for another
 * rank. Later ones are left out, because a program may test whether they exist.
 */
#include "plugins/mpi/calls.h"

#define EXPORT __attribute__((visibility("default")))

/* clang-format off */
#define LIST_1(type) type a1
#define LIST_2(type) LIST_1(type), type a2
#define LIST_3(type) LIST_2(type), type a3
#define LIST_4(type) LIST_3(type), type a4
#define LIST_5(type) LIST_4(type), type a5
#define LIST_6(type) LIST_5(type), type a6
#define LIST_7(type) LIST_6(type), type a7
#define LIST_8(type) LIST_7(type), type a8
#define LIST_9(type) LIST_8(type), type a9
#define LIST_10(type) LIST_9(type), type a10
#define LIST_11(type) LIST_10(type), type a11
#define LIST_12(type) LIST_11(type), type a12

#define PADDED(n) ((n) <= FEW_ARGUMENTS ? FEW_ARGUMENTS : MOST_ARGUMENTS)
#define DEFINE(symbol, n, parameters, values, ...) \
	EXPORT int symbol(parameters); \
	int symbol(parameters) \
	{ \
		static struct function function = {#symbol, __VA_ARGS__}; \
		const word arguments[1 + PADDED(n)] = {0, values}; \
		return calls_invoke(&(struct invocation){ \
			&function, __builtin_return_address(0), arguments, PADDED(n)}); \
	}

/* `n` is the number of arguments. The other numbers are positions, as in struct function. */
#define WRAP(name, n, ...) DEFINE(MPI_##name, n, LIST_##n(word), LIST_##n(), __VA_ARGS__)
#define WAIT(name, n) WRAP(name, n, trace_wait)
#define CONSTRUCTOR(name, n, text) WRAP(name, n, trace_collective, text, .comm = 1, .new_comm = (n))
/* The communicator comes last, and the non-blocking form adds a request after it. */
#define COLLECTIVE(name, n, nonblocking, m, text, count_at, type_at) \
	WRAP(name, n, trace_collective, text, n, count_at, type_at) \
	WRAP(nonblocking, m, trace_collective, text, n, count_at, type_at, .request = (m))

WRAP(Init, 2, trace_init)
WRAP(Init_thread, 4, trace_init)
DEFINE(MPI_Finalize, 0, void, 0, trace_finalize)
WRAP(Abort, 2, trace_abort)

COLLECTIVE(Barrier, 1, Ibarrier, 2, "barrier", 0, 0)
COLLECTIVE(Bcast, 5, Ibcast, 6, "broadcast", 2, 3)
COLLECTIVE(Allreduce, 6, Iallreduce, 7, "all_reduce", 3, 4)
COLLECTIVE(Reduce, 7, Ireduce, 8, "reduce", 3, 4)
COLLECTIVE(Allgather, 7, Iallgather, 8, "all_gather", 5, 6)
COLLECTIVE(Allgatherv, 8, Iallgatherv, 9, "all_gather_v", 0, 0)
COLLECTIVE(Reduce_scatter_block, 6, Ireduce_scatter_block, 7, "reduce_scatter", 3, 4)
COLLECTIVE(Reduce_scatter, 6, Ireduce_scatter, 7, "reduce_scatter_v", 0, 0)
COLLECTIVE(Alltoall, 7, Ialltoall, 8, "all_to_all", 0, 0)
COLLECTIVE(Alltoallv, 9, Ialltoallv, 10, "all_to_all_v", 0, 0)
COLLECTIVE(Alltoallw, 9, Ialltoallw, 10, "all_to_all_w", 0, 0)
COLLECTIVE(Gather, 8, Igather, 9, "gather", 0, 0)
COLLECTIVE(Gatherv, 9, Igatherv, 10, "gather_v", 0, 0)
COLLECTIVE(Scatter, 8, Iscatter, 9, "scatter", 0, 0)
COLLECTIVE(Scatterv, 9, Iscatterv, 10, "scatter_v", 0, 0)
COLLECTIVE(Scan, 6, Iscan, 7, "scan", 0, 0)
COLLECTIVE(Exscan, 6, Iexscan, 7, "exscan", 0, 0)

CONSTRUCTOR(Comm_dup, 2, "comm_dup")
CONSTRUCTOR(Comm_dup_with_info, 3, "comm_dup")
CONSTRUCTOR(Comm_create, 3, "comm_create")
CONSTRUCTOR(Comm_split, 4, "comm_split")
CONSTRUCTOR(Comm_split_type, 5, "comm_split_type")
CONSTRUCTOR(Cart_create, 6, "cart_create")
CONSTRUCTOR(Cart_sub, 3, "cart_sub")
CONSTRUCTOR(Graph_create, 6, "graph_create")
CONSTRUCTOR(Dist_graph_create, 9, "dist_graph_create")
CONSTRUCTOR(Dist_graph_create_adjacent, 10, "dist_graph_create_adjacent")
WRAP(Comm_idup, 3, trace_collective, "comm_dup", .comm = 1, .new_comm = 2, .request = 3)
WRAP(Comm_create_group, 4, trace_collective, .new_comm = 4)
WRAP(Intercomm_merge, 3, trace_collective, .new_comm = 3)
WRAP(Comm_free, 1, trace_free)
WRAP(Comm_disconnect, 1, trace_free)

WRAP(Wait, 2, trace_wait, .request = 1)
WRAP(Waitall, 3, trace_wait, .count = 1, .request = 2)
WRAP(Waitany, 4, trace_wait, .count = 1, .request = 2)
WRAP(Waitsome, 5, trace_wait, .count = 1, .request = 2)
WRAP(Test, 3, trace_poll, .request = 1, .flag = 2)
WRAP(Testall, 4, trace_poll, .count = 1, .request = 2, .flag = 3)
WRAP(Testany, 5, trace_poll, .count = 1, .request = 2, .flag = 4)
WRAP(Testsome, 5, trace_poll, .count = 1, .request = 2, .flag = 3)
WRAP(Request_get_status, 3, trace_poll, .flag = 2)
WRAP(Iprobe, 5, trace_poll, .flag = 4)
WRAP(Improbe, 6, trace_poll, .flag = 4)
WRAP(Win_test, 2, trace_poll, .flag = 2)

WAIT(Send, 6) WAIT(Ssend, 6) WAIT(Rsend, 6) WAIT(Recv, 7) WAIT(Mrecv, 5) WAIT(Sendrecv, 12)
WAIT(Sendrecv_replace, 9) WAIT(Probe, 4) WAIT(Mprobe, 5) WAIT(Buffer_detach, 2)

WAIT(Neighbor_allgather, 7) WAIT(Neighbor_allgatherv, 8) WAIT(Neighbor_alltoall, 7)
WAIT(Neighbor_alltoallv, 9) WAIT(Neighbor_alltoallw, 9) WAIT(Intercomm_create, 6)
WAIT(Comm_accept, 5) WAIT(Comm_connect, 5) WAIT(Comm_spawn, 8) WAIT(Comm_spawn_multiple, 9)

WAIT(Win_create, 6) WAIT(Win_create_dynamic, 3) WAIT(Win_allocate, 6) WAIT(Win_allocate_shared, 6)
WAIT(Win_free, 1) WAIT(Win_fence, 2) WAIT(Win_start, 3) WAIT(Win_complete, 1) WAIT(Win_wait, 1)
WAIT(Win_lock, 4) WAIT(Win_lock_all, 2) WAIT(Win_unlock, 2) WAIT(Win_unlock_all, 1)
WAIT(Win_flush, 2) WAIT(Win_flush_all, 1) WAIT(Win_flush_local, 2) WAIT(Win_flush_local_all, 1)

WAIT(File_open, 5) WAIT(File_close, 1) WAIT(File_sync, 1) WAIT(File_set_view, 6)
WAIT(File_set_size, 2) WAIT(File_set_info, 2) WAIT(File_set_atomicity, 2)
WAIT(File_preallocate, 2) WAIT(File_seek_shared, 3) WAIT(File_read_all, 5)
WAIT(File_read_at_all, 6) WAIT(File_read_ordered, 5) WAIT(File_read_all_begin, 4)
WAIT(File_read_all_end, 3) WAIT(File_read_at_all_begin, 5) WAIT(File_read_at_all_end, 3)
WAIT(File_read_ordered_begin, 4) WAIT(File_read_ordered_end, 3) WAIT(File_write_all, 5)
WAIT(File_write_at_all, 6) WAIT(File_write_ordered, 5) WAIT(File_write_all_begin, 4)
WAIT(File_write_all_end, 3) WAIT(File_write_at_all_begin, 5) WAIT(File_write_at_all_end, 3)
WAIT(File_write_ordered_begin, 4) WAIT(File_write_ordered_end, 3)
	/* clang-format on */

	/* Without this, a program that was built with AddressSanitizer refuses to start under a
	   preload. */
	// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
	EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
