/*
 * The tracer records a rank's collectives in its segment (ripstop_segment.h), and gives the rank a
 * watch named "collectives" that beats whenever one is enqueued or completes.
 *
 * It is the private library libripstop-trace.so, so a process has one tracer, one segment and one
 * watch however many producers it has loaded. Each producer has groups of its own.
 *
 * Any thread may make any call. Two calls of tracer_enqueue for one group must not overlap. The
 * calls that enqueue, complete or beat make no system call and take no lock. Every call does
 * nothing if tracing is off, and in a child that is forked after tracer_open.
 * No call changes errno. A text that is too long is cut, and NULL is an empty text.
 */
#ifndef RIPSTOP_TRACER_TRACER_H
#define RIPSTOP_TRACER_TRACER_H

#include <stdbool.h>
#include <stddef.h>

#include "ripstop_segment.h"

/* Tracing is on if this is "1". */
#define TRACE_ENV "RIPSTOP_TRACE"
/* The watch stalls after this many milliseconds without progress. */
#define TRACE_ENV_PERIOD "RIPSTOP_TRACE_PERIOD_MS"
#define TRACE_DEFAULT_PERIOD_MS 600000
/* If this is "1", a stall is reported, and the agent's on_stall does not act on it. */
#define TRACE_ENV_REPORT_ONLY "RIPSTOP_TRACE_REPORT_ONLY"
/* A word of at most 39 bytes by which `ripstop run` finds the ranks below its command. */
#define TRACE_ENV_LAUNCH "RIPSTOP_TRACE_LAUNCH"

#define TRACER_WATCH "collectives"
#define TRACER_NOW 0	    /* as a time: the tracer reads the clock */
#define TRACER_NO_TIME (-1) /* as a time: it is not known */

struct tracer_group;

/*
 * Starts tracing, and returns whether it is on. Only the first call in a process does the work. It
 * waits up to 5 s for an agent that is busy, and prints one line if it fails. `rank` and `world`
 * are in the whole job. Where they are -1, the launcher's variables give them.
 */
bool tracer_open(int rank, int world);
/*
 * A producer calls this when it cannot go on, with or without tracer_open. It prints "ripstop:
 * tracing is off: WHY", once in a process. The producer's groups are dropped. If no other
 * producer has a group, the watch stops, so that the silence is not taken for a stall.
 */
void tracer_give_up(enum segment_source source, const char *why);
/* A PCI address such as "0000:4c:00.0", a UUID such as "GPU-...", or failing those an index. */
void tracer_set_gpu(const char *gpu);

struct tracer_group_info {
	enum segment_source source;
	const char *id;	    /* the same on all members, and on no other group of the source */
	const char *name;   /* for people */
	int rank, size;	    /* this process's rank in the group; -1 if unknown */
	const int *members; /* `size` ranks in the whole job, in the group's order; or NULL */
};

/* Returns NULL if tracing is off, or if SEGMENT_GROUPS are open. Calls on NULL only beat. */
struct tracer_group *tracer_add_group(const struct tracer_group_info *info);
/*
 * The group must not be used afterwards. Its records stay until their room is needed. The watch
 * stops with the last open group, and starts again with the next.
 */
void tracer_close_group(struct tracer_group *group);

struct tracer_call {
	/* 0 for the next number. A producer that polls gives the number, and may skip some. */
	uint64_t seq;
	const char *name; /* "all_reduce", "broadcast": lower case, with no prefix */
	int64_t count;	  /* of elements; -1 if unknown, or if ranks may differ */
	const char *type; /* of an element: "float32", "byte" */
	int64_t time_ns;  /* CLOCK_REALTIME, TRACER_NOW or TRACER_NO_TIME */
};

/* Returns the collective's number in its group, counted from 1. An old number adds details only. */
uint64_t tracer_enqueue(struct tracer_group *group, const struct tracer_call *call);
/* Collective `seq` has completed. The group's count of completed ones never falls. */
void tracer_complete(struct tracer_group *group, uint64_t seq, int64_t time_ns);
/* The same for a kernel on a GPU, whose end has no time here. One thread at a time for a group. */
void tracer_complete_kernel(struct tracer_group *group, uint64_t seq);
/* That thread adds a sample before it completes the collective that ends the stretch. */
void tracer_add_stretch(struct tracer_group *group, const struct segment_stretch *stretch);

/* Sends and receives are counted for each peer: its rank in the group, or -1 for any. */
enum tracer_direction { TRACER_SEND, TRACER_RECEIVE };
void tracer_enqueue_message(struct tracer_group *group, enum tracer_direction direction,
			    int peer_rank);
void tracer_complete_message(struct tracer_group *group, enum tracer_direction direction,
			     int peer_rank);

/* A producer with a thread of its own samples whether the rank waits. Only that thread may. */
struct tracer_traffic {
	uint64_t calls; /* collectives and messages, enqueued in all open groups */
	bool outstanding;
};
struct tracer_window {
	uint64_t calls;
	int64_t us, waited_us, paused_us;
	int64_t wait_us; /* of the wait that goes on */
};
struct tracer_traffic tracer_read_traffic(void);
/* The sample stands for the last `us` microseconds. Start the window as {0}. */
void tracer_add_sample(struct tracer_window *window, int64_t us, uint64_t calls, bool waits);

/* Progress that is no collective or message, such as the replay of a CUDA graph. */
void tracer_beat(void);
/* A beat, after which the next one may take `ms`, if that is longer than the period. */
void tracer_allow(unsigned ms);
/* The time since the last progress, and the watch's period. Both are 0 if tracing is off. */
int64_t tracer_silence_ms(void);
int64_t tracer_period_ms(void);

/*
 * Replaces the rank's stacks. Nobody asks for them, since a stopped process could not answer and a
 * signal could harm it. The producer takes them of its own accord, and the agent reads the latest.
 * Each thread has a line "PID ROLE THREAD", and then a line for each frame, innermost first, that
 * begins with a space. ROLE is "rank", then "child", and last "stopped", for a stopped sibling
 * of the rank, which cannot take its own. A process's main thread comes first.
 *
 *   811 rank MainThread
 *    /home/ann/loader.py:31 in wait_for_tokenizer
 *    /home/ann/train.py:88 in next_batch
 *   840 child MainThread
 *    /home/ann/data.py:12 in __getitem__
 */
void tracer_set_stacks(const char *text);
/* An exception that nothing caught: one line such as "ValueError: bad batch", and then frames. */
void tracer_set_exception(const char *text);

#endif
