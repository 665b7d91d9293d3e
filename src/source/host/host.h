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

#endif
