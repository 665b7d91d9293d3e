#include "plugins/mpi/comms.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_MEMBERSHIPS 256

struct request {
	word handle;
	struct tracer_group *group;
	uint64_t number;
};

static struct {
	pthread_mutex_t lock; /* comms_find needs none */
	struct comm comms[COMMS_MOST];
	struct request requests[COMMS_MOST_REQUESTS];
	_Atomic size_t request_count;
	struct {
		uint64_t hash, count;
	} memberships[MOST_MEMBERSHIPS];
} self = {PTHREAD_MUTEX_INITIALIZER};

static struct comm *place_of(word handle)
{
	for (struct comm *comm = self.comms; comm < self.comms + COMMS_MOST; comm++)
		if (comm->handle == handle)
			return comm;
	return NULL;
}

const struct comm *comms_find(word handle)
{
	return handle ? place_of(handle) : NULL;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15) + 1;
	return hash ^ hash >> 29;
}

/* Returns their ranks in MPI_COMM_WORLD, or NULL if one is of another world. */
static int *list_members(word handle, int size)
{
	int *members = calloc(2 * (size_t)size, sizeof *members);
	word group = 0, world = 0;
	bool failed;

	if (!members)
		return NULL;
	for (int i = 0; i < size; i++)
		members[size + i] = i;
	failed = mpi.comm_group(handle, &group) || mpi.comm_group(mpi.world, &world) ||
		 mpi.group_translate_ranks(group, size, members + size, world, members);
	if (group)
		mpi.group_free(&group);
	if (world)
		mpi.group_free(&world);
	for (int i = 0; i < size; i++)
		failed |= members[i] < 0;
	if (!failed)
		return members;
	free(members);
	return NULL;
}

/* How many communicators these members have made by themselves, or 0 if that is not known. */
static uint64_t count_membership(uint64_t hash)
{
	for (size_t i = 0; i < MOST_MEMBERSHIPS; i++) {
		if (self.memberships[i].count && self.memberships[i].hash != hash)
			continue;
		self.memberships[i].hash = hash;
		return ++self.memberships[i].count;
	}
	return 0;
}

static void add(word handle, struct tracer_group_info info, const struct comm *parent,
		uint64_t number)
{
	struct comm *comm = place_of(0);
	uint64_t hash = 0;
	char id[20];

	for (int i = 0; i < info.size; i++)
		hash = mix(hash, (uint64_t)info.members[i]);
	number = parent ? number : count_membership(hash);
	if (!comm || !number)
		return;
	comm->id = mix(mix(hash, parent ? parent->id : 0), number);
	snprintf(id, sizeof id, "%016" PRIx64, comm->id);
	info.id = id;
	if ((comm->group = tracer.add_group(&info)))
		comm->handle = handle;
}

void comms_add(word handle, word like, const struct comm *parent, uint64_t number, const char *name)
{
	struct tracer_group_info info = {.source = SEGMENT_MPI, .name = name};
	int is_inter, *members;

	comms_remove(handle); /* an earlier one that was freed unseen, by PMPI_Comm_free */
	if (handle == mpi.no_comm || mpi.comm_test_inter(like, &is_inter) || is_inter ||
	    mpi.comm_rank(like, &info.rank) || mpi.comm_size(like, &info.size) || info.size < 2 ||
	    !(members = list_members(like, info.size)))
		return;
	info.members = members;
	pthread_mutex_lock(&self.lock);
	add(handle, info, parent, number);
	pthread_mutex_unlock(&self.lock);
	free(members);
}

static struct request *find_request(word handle)
{
	for (size_t i = 0; i < self.request_count; i++)
		if (self.requests[i].handle == handle)
			return &self.requests[i];
	return NULL;
}

static void complete(struct request *request)
{
	tracer.complete(request->group, request->number, TRACER_NOW);
	*request = self.requests[--self.request_count];
}

void comms_remove(word handle)
{
	struct comm *comm;

	pthread_mutex_lock(&self.lock);
	if (handle && (comm = place_of(handle))) {
		for (size_t i = self.request_count; i-- > 0;)
			if (self.requests[i].group == comm->group)
				complete(&self.requests[i]);
		tracer.close_group(comm->group);
		comm->handle = 0;
	}
	pthread_mutex_unlock(&self.lock);
}

void comms_remove_all(void)
{
	for (size_t i = 0; i < COMMS_MOST; i++)
		comms_remove(self.comms[i].handle);
}

/* Requests that are complete from the start may share one handle. */
void comms_add_request(word request, const struct comm *comm, uint64_t number)
{
	struct request *old;

	pthread_mutex_lock(&self.lock);
	if ((old = find_request(request)))
		complete(old);
	if (self.request_count == COMMS_MOST_REQUESTS)
		complete(self.requests);
	self.requests[self.request_count++] = (struct request){request, comm->group, number};
	pthread_mutex_unlock(&self.lock);
}

void comms_find_requests(word array, int count, struct requests *found)
{
	found->count = 0;
	if (!self.request_count || !array)
		return;
	pthread_mutex_lock(&self.lock);
	for (size_t i = 0; (int)i < count && found->count < COMMS_MOST_REQUESTS; i++) {
		found->items[found->count].index = i;
		found->items[found->count].handle = handle_at(array, i);
		found->count += find_request(handle_at(array, i)) != NULL;
	}
	pthread_mutex_unlock(&self.lock);
}

void comms_complete_requests(word array, const struct requests *found)
{
	struct request *request;

	if (!found->count)
		return;
	pthread_mutex_lock(&self.lock);
	for (size_t i = 0; i < found->count; i++)
		if (handle_at(array, found->items[i].index) != found->items[i].handle &&
		    (request = find_request(found->items[i].handle)))
			complete(request);
	pthread_mutex_unlock(&self.lock);
}
