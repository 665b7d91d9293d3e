/*
 * A correct job of three ranks, whose ranks 0 and 1 come to follow different communicators. The
 * one that they both make last sees three barriers, and no other sees any.
 */
#include <mpi.h>
#include <stddef.h>

#define MORE_THAN_FOLLOWED 50

static MPI_Comm pair_with(int rank, int peer)
{
	MPI_Comm pair;

	MPI_Comm_split(MPI_COMM_WORLD, rank == 0 || rank == peer ? 0 : MPI_UNDEFINED, 0, &pair);
	return pair;
}

int main(void)
{
	MPI_Comm crowd[MORE_THAN_FOLLOWED], pair, child, last;
	MPI_Group members;
	int rank;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int i = 0; i < MORE_THAN_FOLLOWED; i++)
		crowd[i] = pair_with(rank, 2);
	pair = pair_with(rank, 1); /* rank 0 has no room for it */
	for (int i = 0; rank != 1 && i < MORE_THAN_FOLLOWED; i++)
		MPI_Comm_free(&crowd[i]);
	if (rank != 2) {
		MPI_Comm_dup(pair, &child);
		MPI_Bcast(&(int){0}, 1, MPI_INT, 0, child);
		MPI_Comm_group(pair, &members);
		MPI_Comm_create_group(pair, members, 0, &last);
		for (int i = 0; i < 3; i++)
			MPI_Barrier(last);
	}
	return MPI_Finalize();
}
