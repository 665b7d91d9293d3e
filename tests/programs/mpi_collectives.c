/*
 * usage: mpi_collectives SHAPE TROUBLE RANK
 *
 * An MPI job that knows nothing of Ripstop. At step 20, RANK gets into TROUBLE. With the shape
 * "time" it prints the nanoseconds of CPU that a preload adds to a collective.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int rank, size, data[65536];

static void reduce(MPI_Comm comm, int count, int blocks)
{
	MPI_Request request;
	int members;

	for (int i = 0; i < count; i++)
		data[i] = 1;
	if (blocks) {
		MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_INT, MPI_SUM, comm);
	} else {
		MPI_Iallreduce(MPI_IN_PLACE, data, count, MPI_INT, MPI_SUM, comm, &request);
		MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
	}
	MPI_Comm_size(comm, &members);
	if (count == 8 && data[0] != members)
		pause();
}

/* Odd ranks poll, and even ones block. */
static void pass_round(void)
{
	int next = (rank + 1) % size, last = (rank + size - 1) % size, got = -1, has_come = 0;

	if (rank % 2) {
		MPI_Send(&rank, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
		while (!has_come)
			MPI_Iprobe(last, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
		MPI_Recv(&got, 1, MPI_INT, last, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	} else {
		MPI_Sendrecv(&rank, 1, MPI_INT, next, 0, &got, 1, MPI_INT, last, 0, MPI_COMM_WORLD,
			     MPI_STATUS_IGNORE);
	}
	if (got != last)
		abort();
}

static void step(const char *shape, const char *trouble, const MPI_Comm *comms)
{
	if (!strcmp(trouble, "stall"))
		pause();
	if (!strcmp(trouble, "exit"))
		exit(3);
	if (!strcmp(trouble, "abort"))
		MPI_Abort(MPI_COMM_WORLD, 7);
	if (!strcmp(trouble, "other_collective"))
		MPI_Barrier(MPI_COMM_WORLD);
	if (!strcmp(shape, "plain")) {
		reduce(MPI_COMM_WORLD, strcmp(trouble, "other_size") ? 8 : 65536, 1);
		return;
	}
	pass_round();
	for (int i = 0; strcmp(shape, "messages") != 0 && i < 4; i++)
		reduce(comms[i], 8, i % 2);
}

/* Two of them have the same members, and rank 0 is last in its half. */
static void make_comms(MPI_Comm *comms)
{
	MPI_Request request;
	MPI_Group group;

	MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &comms[0]);
	MPI_Comm_dup(comms[0], &comms[1]);
	MPI_Comm_free(&comms[1]);
	MPI_Comm_dup(comms[0], &comms[1]);
	MPI_Comm_idup(MPI_COMM_WORLD, &comms[2], &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT: the checker does not know MPI_Comm_idup
	MPI_Comm_group(MPI_COMM_WORLD, &group);
	MPI_Comm_create_group(MPI_COMM_WORLD, group, 5, &comms[3]);
}

/* A broadcast of nothing returns at once, so that the difference is not lost in MPI's own time. */
static double time_of(int (*broadcast)(void *, int, MPI_Datatype, int, MPI_Comm))
{
	clock_t before = clock();

	for (int i = 0; i < 1000000; i++)
		broadcast(data, 0, MPI_INT, 0, MPI_COMM_WORLD);
	return (double)(clock() - before) * 1e3 / CLOCKS_PER_SEC;
}

int main(int argc, char **argv)
{
	MPI_Comm comms[4] = {0};

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (!strcmp(argv[1], "time")) {
		for (int i = 0; i < 5; i++)
			printf("%f\n", time_of(MPI_Bcast) - time_of(PMPI_Bcast));
		return MPI_Finalize();
	}
	if (!strcmp(argv[1], "groups"))
		make_comms(comms);
	for (int i = 0; i < 24; i++)
		step(argv[1], i == 20 && rank == strtol(argv[3], NULL, 10) ? argv[2] : "", comms);
	return MPI_Finalize();
}
