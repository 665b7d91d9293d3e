/*
 * A job's traces, as GET /v1/evidence gives them. Any thread.
 *
 * The evidence (explain/explain.h) gains two members, which are absent if the job has no trace:
 *
 *   "attempts": [{            each user's newest 4 on this node, oldest first
 *     "uid": 1000, "world": 512,
 *     "restarts": 0,          torchrun's count, which may differ between nodes; or null
 *     "step": "0",            Slurm's; or ""
 *     "rendezvous": "gpu001:29500",      or ""
 *     "started": TIME,        of its first rank here
 *     "ended": TIME,          of its last rank here; null while one runs
 *     "ranks": [{
 *       "rank": 5,            in the whole job; or null
 *       "local_world": 8,     how many ranks its launcher started on this node; or null
 *       "pid": 811, "process": 7341,     as in the entry and the events of its watch
 *       "gpu": "0000:4c:00.0",           or a UUID, an index or ""
 *       "started": TIME,
 *       "status": "stalled",  its watch's: "running", "stalled" or "suspended"; or "idle" if it
 *                             has no open group and so no watch; or "ended"
 *       "last_beat": TIME, "period_ms": 600000,   or null
 *       "stalled": TIME,      since when it is, or at its end was, stalled or suspended; or null
 *       "stopped": true,      absent unless its process was stopped or frozen when last seen
 *       "end": {"time": TIME,            absent while it runs; when it began to exit, if known
 *               "exit_status": 1,        or null
 *               "signal": 15,            or null; both are null if the end is not known
 *               "by_launcher": false,    see below
 *               "unseen": true},         absent unless "time" is only when a new agent noticed
 *       "gave_up": true,                 absent unless a producer did; its groups are not listed
 *       "groups_left_out": true,         absent if all fitted
 *       "waiting": {"window_ms": 200, "percent": "23 91 25", "paused": "0 88 0"},
 *       "groups": [{
 *         "source": "torch",  or "nccl" or "mpi"; a group is identified by source and id
 *         "id": "0", "name": "default_pg",
 *         "rank": 5, "size": 512,        in the group; or null
 *         "members": [[0, 512, 1]],      [first, count, stride], in the group's order; or absent
 *         "closed": true,                absent while it is open
 *         "enqueued": 21, "completed": 21,
 *         "calls": [[21, "all_reduce", 1024, "float32"]],
 *         "times": {"first": 1, "base_us": 1798285200000000, "enqueued": "0 61200 60950",
 *                   "waited": "900 1100 -"},
 *         "stretches": {"numbers": "412 37", "ms": "0 260", "us": "7100 6900", "pure": "10"},
 *         "sharded": true,               absent unless the group looks like FSDP's; see below
 *         "peers": [{"peer": 6, "sends": [7, 7], "receives": [8, 7], "enqueued": TIME}],
 *         "peers_left_out": true}],
 *       "stacks": {"time": TIME, "threads": [
 *         {"pid": 811, "role": "rank", "thread": "MainThread", "frames": 0}]},
 *       "exception": {"time": TIME, "text": "ValueError: bad batch", "frames": 1},
 *       "withheld": true}]}],
 *   "frames": ["/home/ann/loader.py:31 in wait_for_tokenizer\n/home/ann/train.py:88 in ...", ...]
 *
 * An attempt is a set of ranks that were started together. A rank begins a new one if its user,
 * world, restarts, step or rendezvous differ, or if the attempt has that rank already. Attempts on
 * two nodes are the same if uid, world, step and rendezvous agree and their times overlap.
 *
 * A call is [number, name, count of elements or null, type]. "calls" has the last 8, and the 8
 * around the oldest that has not completed, in rising order. Some may be missing.
 *
 * "times" covers up to the last 128 collectives, from number "first", with a word for each, or "-"
 * if it is unknown. A word of "enqueued" is the microseconds since the last known one, or since
 * "base_us" on the node's wall clock. A word of "waited" is the microseconds until it completed.
 * These are strings because a reader parses them many times faster than arrays. "times" is absent
 * if no time is known, and "waited" if no wait is.
 *
 * "nccl" has "stretches" instead: up to 120 samples, oldest first, of the time on the GPU between
 * two of the group's collectives (ripstop_segment.h). Each has the number of the collective that
 * ends it and the time of that, both counted from the sample before, its length, and a digit for
 * whether it is pure. A stretch is sampled with a chance of its length over 268 ms, and if one
 * member has sampled it, so has each for which it was longer. With them comes "sharded", if over a
 * quarter of the last 256 calls are all_gather or reduce_scatter.
 *
 * "waiting" has a word for each of up to 32 windows of at least "window_ms", oldest first: the
 * share of that window in which the rank waited for a collective or a message. Only ranks of
 * PyTorch with gloo have it. "paused" is the part of that in single waits of 0.5 s or more.
 *
 * "peers" is absent without sends or receives. A peer is a rank in the group, or null for any. Its
 * pairs are [enqueued, completed], and its "enqueued" is the time of the latest.
 *
 * "by_launcher" is true if the rank was told to end (SIGTERM, SIGINT or SIGHUP, or the status 128
 * plus one of those), or if it ended by SIGKILL or in an unknown way after another rank of the
 * attempt on this node had ended with anything but status 0.
 *
 * "frames" in a thread or an exception is an index into the top "frames", whose texts have a line
 * for each frame, innermost first. Stacks may be older than the last beat; compare the times. A
 * caller who is neither the rank's user nor may write gets "withheld", no "stacks", and only the
 * time of an "exception".
 *
 * GET /v1/evidence?launch=WORD gives the evidence of the newest job with that RIPSTOP_TRACE_LAUNCH,
 * and only its attempts in which a rank has that word. Its "job" is "" if there is none yet.
 */
#ifndef RIPSTOP_TRACE_EVIDENCE_H
#define RIPSTOP_TRACE_EVIDENCE_H

#include "trace/store.h"

/* Who asks, which decides whose stacks and exceptions are shown. */
struct trace_reader {
	bool may_write;
	int64_t uid;	    /* -1 if unknown */
	const char *launch; /* if not NULL, only attempts that have it are wanted */
};

/*
 * Appends the two members, each after a comma. It reads files, and so can block. Returns whether
 * every rank fitted: one user's ranks get 4 MiB, and all together 16 MiB, newest attempt first.
 */
bool trace_write_evidence(const struct trace_list *list, struct trace_reader reader,
			  struct buf *out);

#endif
