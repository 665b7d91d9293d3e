/* Recognises the kernel's lines about memory, disks and lockups. Any thread. */
#ifndef RIPSTOP_SOURCE_HOST_LINE_H
#define RIPSTOP_SOURCE_HOST_LINE_H

#include "model/snapshot.h"

enum host_line_kind {
	HOST_DISK_ERROR, /* these three have a `device`, and this one `may_be_retried` */
	HOST_MEDIUM_ERROR,
	HOST_DEAD_CONTROLLER,
	HOST_POISONED_PAGE,
	HOST_MACHINE_CHECK, /* about memory; it has `uncorrected` */
	HOST_GHES_SECTION,  /* it has `uncorrected`, and a later line says what it is about */
	HOST_GHES_MEMORY,
	HOST_SOFT_LOCKUP, /* it has `cpu`, `seconds` and `pid` */
	HOST_STALL,
	HOST_GRACE_PERIOD, /* it has the `grace_period` that an RCU stall holds up */
	HOST_STACK,	   /* it starts the dump of a CPU's stack, and has `pid` */
	HOST_OOPS,
	HOST_OOM_CGROUP, /* it has the `job` of the next kill, or none */
	HOST_OOM_KILL,	 /* it has `pid`, `uid` and `process` */
};

struct host_line {
	enum host_line_kind kind;
	const char *meaning; /* for a finding's message, after its subject */
	char device[NAME_SIZE];
	bool uncorrected, may_be_retried;
	int64_t cpu, seconds, grace_period, pid, uid;
	char process[NAME_SIZE]; /* chosen by its user */
	char job[NAME_SIZE];	 /* "slurm:ID" or "pod:UID" */
};

/* False for any other line. */
bool host_line_classify(const char *text, struct host_line *line);

#endif
