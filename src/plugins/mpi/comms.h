/*
 * The communicators that are followed, and their non-blocking collectives. Any thread.
 *
 * All members must give a communicator the same id. They cannot agree on it by a message, which
 * would hang if one of them were not traced. So the id is a hash of what all of them know: its
 * members, and which call made it.
 */
#ifndef RIPSTOP_PLUGINS_MPI_COMMS_H
#define RIPSTOP_PLUGINS_MPI_COMMS_H

#include "plugins/mpi/library.h"

#define COMMS_MOST 48 /* which leaves the tracer room for NCCL's */
#define COMMS_MOST_REQUESTS 64

struct comm {
	_Atomic word handle; /* 0 if the place is free */
	uint64_t id;
	struct tracer_group *group;
};

/* Returns NULL if it is not followed. */
const struct comm *comms_find(word handle);
/*
 * Follows `handle`, which has the members of `like`. It was made by collective `number` of
 * `parent`, or with no parent by a call of its members alone. Leaves out intercommunicators,
 * those of one rank, and those for which there is no room.
 */
void comms_add(word handle, word like, const struct comm *parent, uint64_t number,
	       const char *name);
void comms_remove(word handle);
void comms_remove_all(void);

/* The requests of collectives that one call of MPI_Wait or MPI_Test may complete. */
struct requests {
	size_t count;
	struct {
		size_t index;
		word handle;
	} items[COMMS_MOST_REQUESTS];
};

void comms_add_request(word request, const struct comm *comm, uint64_t number);
/* Call these before and after. MPI overwrites a request that has completed. */
void comms_find_requests(word array, int count, struct requests *found);
void comms_complete_requests(word array, const struct requests *found);

#endif
