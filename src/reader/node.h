/*
 * Reads the machine into a snapshot. The reads run on worker threads, a device at a time, so that
 * one that hangs costs only that device. Call everything here from one thread.
 */
#ifndef RIPSTOP_READER_NODE_H
#define RIPSTOP_READER_NODE_H

#include "source/source.h"

/*
 * The spec's effect on what is read. These are callbacks, because this folder does not depend on
 * src/spec.
 */
struct node_scope {
	/* Whether a device's counters must stay unread. May be NULL. */
	bool (*ignores)(const void *spec, const struct device *device);
	const struct spec *spec;
	/* Whether a port is judged, and so polled. If this is NULL, all are. */
	bool (*judges)(const void *spec, const struct snapshot *snapshot,
		       const struct device *device, const struct port *port);
};

/*
 * Beside the SWEEP_ parts, and clear of the engine's own bits: only who holds each device's
 * resources. SWEEP_COUNTERS reads that too, but it costs commands to every adapter and GPU.
 */
enum { SWEEP_JOBS = 1 << 16 };

struct node_options {
	const char *root;
	int64_t deadline;    /* after which a read has hung */
	int64_t give_up_at;  /* on the monotonic clock, when every read is late; 0 for never */
	bool keep_open;	     /* for an agent: follow the log, and keep a live tree's files open */
	bool assume_live;    /* keep them on any tree: for benchmarks */
	const char *capture; /* an existing folder that gets a copy of all that is read, or NULL */
	/* The agent's socket, beside which helpers are tracked. If NULL, no helper ever starts. */
	const char *helpers_beside;
};

struct node *node_create(const struct node_options *options, struct error *err);
/* Does not wait for a worker that hangs. */
void node_destroy(struct node *node);

/* Whether the root's sys is a mounted sysfs. */
bool node_is_live(const struct node *node);
/*
 * The spec must last until the next call, and takes effect in each unit's next read. A spec's
 * `match` needs the host name and product, so node_create reads those.
 */
void node_set_scope(struct node *node, const struct node_scope *scope);
/* After a change of spec: the sources that depend on it are pending until they are read again. */
void node_reread_sources(struct node *node);
/* The sources that pause for a maintenance are read again as soon as it ends. */
void node_set_maintenance(struct node *node, bool on);
void node_set_deadline(struct node *node, int64_t deadline);
/* The last values read. It changes only in the calls that take a non-const node. */
const struct snapshot *node_snapshot(const struct node *node);

/*
 * A trial, for a dry run: the sources that depend on the spec are read once under `spec`, which
 * must last until the trial ends. The node's own snapshot is unaffected. One trial at a time.
 */
void node_begin_trial(struct node *node, const struct spec *spec);
/* A shallow copy of the snapshot, with the trial's readings. Use it at once, and do not free it. */
void node_trial_snapshot(const struct node *node, struct snapshot *snapshot);
void node_end_trial(struct node *node);
/* Whether a source is pending, in the snapshot or in the trial. node_collect reports its return. */
bool node_awaits_sources(const struct node *node);

/* Asks for a sweep and returns at once. What is asked while one runs is read after it. */
void node_request(struct node *node, unsigned parts);
/* Readable when node_collect has work. */
int node_fd(const struct node *node);
/*
 * Takes in what the workers have read, and marks the reads that have hung. Returns the parts whose
 * sweep has just ended, for all but hung devices: the moment to judge. It also requests `parts`,
 * which saves the wakeup that node_request costs.
 */
unsigned node_collect(struct node *node, unsigned parts);
/* Requests and collects until the sweep has ended, or a hung read has reached the deadline. */
void node_sweep(struct node *node, unsigned parts);
/* Whether a read is still under way, or hangs. */
bool node_is_busy(const struct node *node);
/* Helper processes that are past their deadline and have not ended, whoever started them. */
size_t node_abandoned_helpers(const struct node *node);

/* Readable when the kernel's log has new records, which a SWEEP_LOG reads. */
int node_log_fd(const struct node *node);
/* Appends the records that have been read since the last call. Returns whether there were any. */
bool node_take_log(struct node *node, struct kernel_log *log);

/* Moves out the messages about files that could not be read; each is given once. */
void node_take_notes(struct node *node, struct strlist *notes);
/* Fails if something could not be written to the capture. */
int node_capture_result(const struct node *node, struct error *err);

#endif
