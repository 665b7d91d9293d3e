/*
 * The host's memory, CPUs, disks, kernel and clock. Its mounts are in mounts.h, and have their own
 * row in the table of sources, so that a mount that hangs delays nothing here. Any thread.
 */
#ifndef RIPSTOP_SOURCE_HOST_HOST_H
#define RIPSTOP_SOURCE_HOST_HOST_H

#include "spec/spec.h"

/* This source's section of the spec: the map `host`, without its `mounts`. */
struct host_spec {
	int64_t memory; /* bytes; 0 if not given */
	int cpus;	/* 0 if not given */
	struct spec_versions kernel;
	bool clock; /* it must be synchronised */
};

/* The name of a DIMM's corrected errors in the spec's `counters`. */
#define CORRECTED_ERRORS "memory_corrected_errors"
/* The subject of a finding that names no disk or DIMM. */
#define WHOLE_HOST "host"

/* EDAC's counts since the boot. Errors that name no DIMM go by their controller, such as mc0. */
struct dimm {
	char label[SUBJECT_SIZE];
	int64_t corrected, uncorrected;
};

/* A disk, a partition, a device of device-mapper or md, or an NVMe controller. */
struct disk {
	char name[NAME_SIZE];
	char number[24];	  /* "259:1" */
	char mapper_name[128];	  /* its name in /dev/mapper */
	struct strlist below;	  /* the names of those that it is built on */
	bool is_fixed;		  /* it is hardware, and neither removable nor on USB */
	bool is_multipath;	  /* those below it are paths, which may fail over */
	struct strlist redundant; /* those below that an md array can do without */
	bool is_degraded;	  /* an md array lacks a member, and is not rebuilding it */
	int64_t fs_errors;	  /* ext4's count, over the file system's whole life */

	/* Only an NVMe controller on PCIe has these. */
	char state[24], model[NAME_SIZE], serial[NAME_SIZE], firmware[NAME_SIZE];
	int critical_warning; /* that byte of its SMART log */
};

/* The values of SOURCE_HOST in the snapshot. Sizes are in bytes. */
struct host_reading {
	int64_t read_at;	/* on the monotonic clock */
	int64_t memory;		/* with what is reserved for a crash kernel */
	int64_t device_memory;	/* the part in NUMA nodes without CPUs, such as a GPU's */
	int64_t retired_memory; /* pages that are poisoned, or were taken offline as a precaution */
	int cpus;		/* online */
	int present_cpus;	/* with those that are offline */
	bool smt_off;
	int clock_synchronised;
	struct buf kernel_threads; /* " PID PID ", read only by an agent */

	/* The machine's, from DMI. Its serial number needs root. */
	char vendor[NAME_SIZE], serial[NAME_SIZE], bios[NAME_SIZE];

	bool has_edac;	    /* there are memory controllers, and all their counts are known */
	struct dimm *dimms; /* only those with errors */
	size_t dimm_count;

	bool disks_listed;
	struct disk *disks; /* without loop devices and optical drives */
	size_t disk_count;
};

/* Never NULL: all values are unknown until the host has been read. */
const struct host_reading *host_reading(const struct snapshot *snapshot);
/* These return NULL if there is none. */
struct dimm *host_dimm(const struct host_reading *reading, const char *label);
struct disk *host_disk(const struct host_reading *reading, const char *name);
/* Whether a block device of this name is an image or a CD, whose errors say nothing of the node. */
bool disk_is_image(const char *name);
/* Turns nvme0c1n1, which is one controller's path to a namespace, into nvme0n1. */
void disk_name_from_path(char *name);

#endif
