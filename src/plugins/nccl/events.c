/*
 * NCCL reports a collective three times: when the program calls it (CollApi), when it is launched
 * (Coll), and when its kernel ends on each channel (KernelCh). Each event names the handle that we
 * gave to the one before. A send or a receive has a launch (P2p) and its channels.
 *
 * A collective is counted when it is called, since a broadcast has no other event. Version 4 has
 * no CollApi, and counts launches.
 *
 * The host runs ahead of its GPU, so only the kernel's own times show who waited for whom. They
 * are worth the cost of KernelCh, which keeps a thread of NCCL's polling while kernels run. A step
 * can have thousands of collectives, so only samples of the stretches between them are kept.
 *
 * A call that is captured into a CUDA graph does not run. Each replay launches it, on a thread of
 * CUDA's, and so in no fixed order with the program's other calls. Replays are therefore counted
 * in a group of their own. NCCL reports them only while KernelCh is asked for.
 */
#include "plugins/nccl/events.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tracer/loaded.h"
#include "tracer/tracer.h"

/* CUDA lets a program run about 1,000 launches ahead. An all-to-all is two for each rank. */
#define LAUNCHES(size) (2048 + 4 * (size_t)(size))
/* The handle of a call is twice its number, plus 1 if it ends a pure stretch; or this. */
#define CAPTURED UINTPTR_MAX
#define LONGEST_STRETCH_NS (UINT32_MAX * UINT64_C(1000))
#define SAMPLE_BITS 28 /* a sample is taken about every 2^28 ns of stretches */
/* Most events take a few instructions, and must not pay for the stack frames of the others. */
#define OUT_OF_LINE __attribute__((noinline))

struct sequence {
	struct tracer_group *group;
	_Atomic uint64_t completed;
	uint64_t stop_ns; /* of that collective, on the GPU's clock; or 0 */
	atomic_bool is_added;
};

struct launch {
	struct sequence *sequence;
	uint64_t number;   /* 0 for a message */
	uint64_t start_ns; /* of the first channel, on the GPU's clock; or 0 */
	int peer;
	enum tracer_direction direction;
	bool ends_pure_stretch;
	_Atomic uint8_t channels; /* that have not ended */
};

struct communicator {
	uint64_t hash;
	char name[48];
	int rank, size;
	struct sequence calls, replays;
	size_t next; /* NCCL launches for a communicator on one thread at a time */
	struct launch launches[];
};

/* The communicator of the process's latest call, if that was on the default stream; or NULL. */
static struct communicator *_Atomic last_blocking;

OUT_OF_LINE static void add_group(const struct communicator *comm, struct sequence *sequence)
{
	bool is_replays = sequence == &comm->replays;
	char id[32], name[64];

	snprintf(id, sizeof id, "0x%" PRIx64 "%s", comm->hash, is_replays ? "/graphs" : "");
	snprintf(name, sizeof name, "%s%s", comm->name, is_replays ? " (graphs)" : "");
	/* The rank in a communicator says nothing about the rank in the job. */
	tracer_open(-1, -1);
	sequence->group = tracer_add_group(
		&(struct tracer_group_info){SEGMENT_NCCL, id, name, comm->rank, comm->size});
}

static struct tracer_group *group_of(struct communicator *comm, struct sequence *sequence)
{
	if (!sequence->is_added && !atomic_exchange(&sequence->is_added, true))
		add_group(comm, sequence);
	return sequence->group;
}

static const char *name_of(const char *function)
{
	static const char *const names[][2] = {
		{"AllReduce", "all_reduce"},
		{"AllGather", "all_gather"},
		{"ReduceScatter", "reduce_scatter"},
		{"Broadcast", "broadcast"},
		{"Reduce", "reduce"},
		{"AlltoAll", "all_to_all"},
		{"Gather", "gather"},
		{"Scatter", "scatter"},
	};

	for (size_t i = 0; function && i < sizeof names / sizeof *names; i++)
		if (!strcmp(function, names[i][0]))
			return names[i][1];
	return function;
}

OUT_OF_LINE static uint64_t enqueue(struct communicator *comm, struct sequence *sequence,
				    const char *function, size_t count, const char *type)
{
	const struct tracer_call call = {.name = name_of(function),
					 .count = (int64_t)count,
					 .type = type,
					 .time_ns = TRACER_NO_TIME};

	return tracer_enqueue(group_of(comm, sequence), &call);
}

/* Returns NULL if too many are running. Some kernels report no end, but a later end implies it. */
static struct launch *take_launch(struct communicator *comm)
{
	struct launch *launch = &comm->launches[comm->next];

	if (++comm->next == LAUNCHES(comm->size))
		comm->next = 0;
	if (launch->channels && (!launch->number || launch->number > launch->sequence->completed))
		return NULL;
	return launch;
}

/* CollNet (SHARP) does not say how many channels it uses, so there the first to end decides. */
static void *launch_collective(struct communicator *comm, struct sequence *sequence,
			       uint64_t number, bool is_pure, const struct nccl_event *event)
{
	struct launch *launch = number ? take_launch(comm) : NULL;

	if (launch) {
		launch->sequence = sequence;
		launch->number = number;
		launch->start_ns = 0;
		launch->ends_pure_stretch = is_pure;
		atomic_store_explicit(&launch->channels, MAX(event->coll.channels, 1),
				      memory_order_release);
	}
	return launch;
}

OUT_OF_LINE static void *count_and_launch(struct communicator *comm, struct sequence *sequence,
					  const struct nccl_event *event)
{
	uint64_t number =
		enqueue(comm, sequence, event->coll.function, event->coll.count, event->coll.type);

	return launch_collective(comm, sequence, number, false, event);
}

/* A message to oneself has no channel. A large group has more peers than the tracer holds. */
OUT_OF_LINE static void *launch_message(struct communicator *comm, const struct nccl_event *event)
{
	int peer = comm->size > SEGMENT_PEERS ? -1 : event->p2p.peer;
	enum tracer_direction direction;
	struct launch *launch;

	atomic_store_explicit(&last_blocking, NULL, memory_order_relaxed);
	if (event->p2p.peer == comm->rank || !event->p2p.channels || !event->p2p.function) {
		tracer_beat();
		return NULL;
	}
	direction = strcmp(event->p2p.function, "Send") ? TRACER_RECEIVE : TRACER_SEND;
	tracer_enqueue_message(group_of(comm, &comm->calls), direction, peer);
	/* One that cannot be followed still counts, or the peer would seem ahead for ever. */
	if (!(launch = take_launch(comm))) {
		tracer_complete_message(comm->calls.group, direction, peer);
		return NULL;
	}
	launch->sequence = &comm->calls;
	launch->number = 0;
	launch->peer = peer;
	launch->direction = direction;
	launch->channels = event->p2p.channels;
	return launch;
}

static void *start_channel(const struct nccl_event *event)
{
	struct launch *launch = event->parent;

	if (launch && !launch->start_ns)
		launch->start_ns = event->kernel.start_ns;
	return launch;
}

static inline void *start_v4(struct communicator *comm, uint64_t type,
			     const struct nccl_event *event)
{
	if (type == NCCL_KERNEL_CH)
		return start_channel(event);
	/* NCCL 2.27 reports no launch unless its group has got a handle. */
	if (type == NCCL_GROUP)
		return comm;
	if (type == NCCL_COLL)
		return count_and_launch(comm, &comm->calls, event);
	return type == NCCL_P2P ? launch_message(comm, event) : NULL;
}

/*
 * PyTorch computes on the default stream, and launches there the collectives that are not
 * asynchronous. Those of DDP and FSDP are on other streams, and the GPU computes while they run.
 */
static uintptr_t start_call(struct communicator *comm, const struct nccl_event *event)
{
	bool is_pure = atomic_load_explicit(&last_blocking, memory_order_relaxed) == comm;

	if (event->coll_api.is_captured)
		return CAPTURED;
	atomic_store_explicit(&last_blocking, event->coll_api.stream ? NULL : comm,
			      memory_order_relaxed);
	return is_pure + 2 * enqueue(comm, &comm->calls, event->coll_api.function,
				     event->coll_api.count, event->coll_api.type);
}

static void *start_v5(struct communicator *comm, const struct nccl_event *event)
{
	uintptr_t call = (uintptr_t)event->parent;

	if (event->type_v5 == NCCL_COLL_API)
		return (void *)start_call(comm, event); // NOLINT(performance-no-int-to-ptr)
	if (event->type_v5 == NCCL_GROUP)
		return NULL;
	if (event->type_v5 != NCCL_COLL)
		return start_v4(comm, event->type_v5, event);
	return call == CAPTURED ? count_and_launch(comm, &comm->replays, event)
				: launch_collective(comm, &comm->calls, call / 2, call % 2, event);
}

static int start_event_v4(void *context, void **handle, const struct nccl_event *event)
{
	*handle = context ? start_v4(context, event->type_v4, event) : NULL;
	return 0;
}

static int start_event_v5(void *context, void **handle, const struct nccl_event *event)
{
	*handle = context ? start_v5(context, event) : NULL;
	return 0;
}

/* A call or a launch stops as soon as it is enqueued, so this says nothing. */
static int stop_event(void *handle)
{
	return 0;
}

/*
 * A stretch is sampled with a chance that grows with its length. The draw depends only on the
 * collective's number, so the members of a group sample the same stretches without agreeing on any.
 */
static bool is_drawn(uint64_t number, uint64_t ns)
{
	uint64_t draw = number * UINT64_C(0x9e3779b97f4a7c15);

	draw = (draw ^ draw >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	return ns > draw >> (64 - SAMPLE_BITS);
}

/* Collectives that share a kernel overlap, and so have no stretch between them. */
static void sample_stretch(const struct launch *launch, const struct sequence *sequence)
{
	uint64_t ns = launch->start_ns - sequence->stop_ns;
	bool is_pure;

	if (!is_drawn(launch->number, ns) || !sequence->stop_ns || ns > LONGEST_STRETCH_NS)
		return;
	/* It may span a collective without a kernel's times, such as a broadcast. */
	is_pure = launch->ends_pure_stretch && launch->number == sequence->completed + 1;
	tracer_add_stretch(sequence->group,
			   &(struct segment_stretch){launch->number, (int64_t)launch->start_ns,
						     (uint32_t)(ns / 1000), is_pure});
}

OUT_OF_LINE static void complete(const struct launch *launch, const struct nccl_kernel_stop *stop)
{
	struct sequence *sequence = launch->sequence;

	if (!launch->number) {
		tracer_complete_message(sequence->group, launch->direction, launch->peer);
		return;
	}
	sample_stretch(launch, sequence);
	sequence->stop_ns = stop ? stop->stop_ns : 0;
	atomic_store_explicit(&sequence->completed, launch->number, memory_order_relaxed);
	tracer_complete_kernel(sequence->group, launch->number);
}

/* One thread reports all channels of a communicator. Once none is left, another may reuse this. */
static int record_state(void *handle, int state, void *arguments)
{
	struct launch *launch = handle;
	uint8_t channels = state == NCCL_KERNEL_CH_STOP && launch ? launch->channels : 0;

	if (channels == 1)
		complete(launch, arguments);
	if (channels)
		atomic_store_explicit(&launch->channels, channels - 1, memory_order_release);
	return 0;
}

/* The mask is the whole process's, so no communicator may clear it. */
static int init_v4(void **context, int *mask, const char *name, uint64_t hash, int nodes, int size,
		   int rank, void *logger)
{
	/* PyTorch's producer knows the rank in the job, and opens the tracer once this returns. */
	bool is_under_pytorch = loaded_has_pytorch();
	struct communicator *comm;

	*context = NULL;
	if (size < 2 || (!is_under_pytorch && !tracer_open(-1, -1)))
		return 0;
	if (!(comm = calloc(1, sizeof *comm + LAUNCHES(size) * sizeof *comm->launches))) {
		tracer_give_up(SEGMENT_NCCL, "there is no memory to follow a communicator of NCCL");
		return 0;
	}
	comm->hash = hash;
	comm->rank = rank;
	comm->size = size;
	snprintf(comm->name, sizeof comm->name, "%s", name ? name : "");
	if (!is_under_pytorch)
		group_of(comm, &comm->calls);
	*mask |= NCCL_COLL | NCCL_P2P | NCCL_KERNEL_CH;
	*context = comm;
	return 0;
}

static int init_v5(void **context, uint64_t hash, int *mask, const char *name, int nodes, int size,
		   int rank, void *logger)
{
	init_v4(context, mask, name, hash, nodes, size, rank, logger);
	if (*context)
		*mask |= NCCL_COLL_API;
	return 0;
}

static int finalize(void *context)
{
	struct communicator *comm = context;

	if (comm) {
		tracer_close_group(comm->calls.group);
		tracer_close_group(comm->replays.group);
	}
	free(comm);
	return 0;
}

const struct nccl_profiler events_v4 = {"Ripstop",  {.init_v4 = init_v4}, start_event_v4,
					stop_event, record_state,	  finalize};
const struct nccl_profiler events_v5 = {"Ripstop",  {.init_v5 = init_v5}, start_event_v5,
					stop_event, record_state,	  finalize};
