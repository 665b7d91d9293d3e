/*
 * The layout of a trace segment: the file in which one rank records its collectives. This header is
 * not installed, and is not public.
 *
 * The agent creates the file, so the records outlive the rank. The rank maps it and writes it
 * (src/tracer). The agent reads it with pread and trusts none of it (src/trace). Neither waits for
 * the other, and a rank may be stopped or killed between any two stores. So each count is stored
 * after what it counts, and a text is written beside its last version and not over it.
 *
 * Times are nanoseconds on CLOCK_REALTIME, and 0 if unknown.
 */
#ifndef RIPSTOP_SEGMENT_H
#define RIPSTOP_SEGMENT_H

#include <stdatomic.h>
#include <stdint.h>

#define SEGMENT_MAGIC 0x52535431U /* the last byte is the version */

#define SEGMENT_LAUNCH_MAX 39
#define SEGMENT_GROUPS 64
#define SEGMENT_CALLS 256     /* the latest collectives of a group */
#define SEGMENT_PEERS 64      /* with which a rank exchanges messages in a group */
#define SEGMENT_RANGES 16     /* that describe a group's members */
#define SEGMENT_STRETCHES 128 /* the latest samples of a group */
#define SEGMENT_STACKS_SIZE 32768
#define SEGMENT_EXCEPTION_SIZE 8192

enum segment_source { SEGMENT_TORCH = 1, SEGMENT_NCCL, SEGMENT_MPI, SEGMENT_SOURCES };

/* The ranks first, first + stride, and so on. */
struct segment_range {
	int32_t first, count, stride;
};

/* Collective number `seq` is at calls[seq % SEGMENT_CALLS]. Numbers start at 1. */
struct segment_call {
	_Atomic uint64_t seq; /* 0 while the rest is being written */
	int64_t enqueued_ns;
	_Atomic int64_t completed_ns;
	int64_t count; /* of elements; -1 if unknown, or if ranks may differ */
	char name[32];
	char type[16];
};

/*
 * A *stretch* is the time on a GPU from the end of one collective to the start of the group's next.
 * It is *pure* if the first held up the GPU's computing, and the process began nothing else in NCCL
 * between the two. It is then all the rank's own work.
 */
struct segment_stretch {
	uint64_t seq;	/* of the collective that ends it */
	int64_t end_ns; /* on the GPU's clock */
	uint32_t us;
	uint32_t is_pure;
};

struct segment_messages {
	_Atomic uint64_t enqueued, completed;
};

#define SEGMENT_PEER_KEY 2 /* so that an unused entry has the key 0 */

struct segment_peer {
	_Atomic int64_t key; /* its rank in the group, or -1 for any, plus SEGMENT_PEER_KEY */
	_Atomic int64_t enqueued_ns;
	struct segment_messages sends, receives;
};

/* A group is dropped when its producer gives up. It is then neither read nor used again. */
enum segment_group_state { SEGMENT_FREE, SEGMENT_OPEN, SEGMENT_CLOSED, SEGMENT_DROPPED };

struct segment_group {
	_Atomic uint32_t state;
	uint32_t source;
	int32_t rank, size; /* -1 if unknown */
	char id[64];
	char name[64];
	struct segment_range members[SEGMENT_RANGES]; /* up to the first with a count of 0 */

	_Atomic uint64_t enqueued, completed;
	_Atomic uint64_t peers_left_out;
	struct segment_peer peers[SEGMENT_PEERS];
	struct segment_call calls[SEGMENT_CALLS];

	_Atomic uint64_t stretch_count;
	struct segment_stretch stretches[SEGMENT_STRETCHES]; /* a ring */
};

/* A text has two places. The current one is `count % 2`, and there is none while `count` is 0. */
struct segment_versions {
	_Atomic uint64_t count;
	int64_t written_ns[2];
};

#define SEGMENT_WINDOWS 32

/* The share of its time that the rank waited for others, in each of the latest windows. */
struct segment_waiting {
	_Atomic uint32_t count;
	uint32_t window_ms;		  /* the least that a window lasts */
	uint8_t percent[SEGMENT_WINDOWS]; /* oldest first */
	uint8_t paused[SEGMENT_WINDOWS];  /* the part of that in single waits of 0.5 s or more */
};

struct segment_header {
	_Atomic uint32_t magic;
	int32_t rank, world; /* in the whole job; -1 if unknown */
	int32_t local_world; /* how many ranks its launcher started on this node, or -1 */
	int32_t restarts;    /* TORCHELASTIC_RESTART_COUNT, or -1 */
	char step[16];	     /* SLURM_STEP_ID */
	char rendezvous[96]; /* the same for all ranks that were started together */
	char gpu[48];

	_Atomic uint32_t group_count;
	_Atomic uint32_t groups_left_out;
	_Atomic int64_t exit_ns; /* when the process called exit() */
	int32_t exit_status;
	_Atomic uint32_t gave_up; /* a producer did */
	struct segment_versions stacks, exception;
	struct segment_waiting waiting;
};

struct segment {
	struct segment_header header;
	char stacks[2][SEGMENT_STACKS_SIZE];
	char exception[2][SEGMENT_EXCEPTION_SIZE];
	struct segment_group groups[SEGMENT_GROUPS];
};

#endif
