/* The host's mounts: what the spec asks of them, and what was read. Any thread. */
#ifndef RIPSTOP_SOURCE_HOST_MOUNTS_H
#define RIPSTOP_SOURCE_HOST_MOUNTS_H

#include "spec/spec.h"

/* Each takes a helper process, and other sources need some of those too. */
enum { MOST_MOUNTS = 32 };

/* How much must be free. At most one member is set. */
struct mount_reserve {
	double percent;
	int64_t amount; /* bytes or inodes */
};

/* One entry of the spec's `host.mounts`. */
struct mount_needed {
	char name[SUBJECT_SIZE]; /* see mount_name.h */
	struct strlist types;	 /* patterns, of which one must match; empty for any type */
	bool writable;
	struct mount_reserve space, inodes;
};

/* The section of the spec for SOURCE_MOUNTS. */
struct mounts_spec {
	struct mount_needed *mounts;
	size_t count;
};

/* A line of the host's mountinfo. */
struct mount {
	char name[SUBJECT_SIZE];
	char type[NAME_SIZE];
	char source[128]; /* a device, or a server and its export */
	unsigned major, minor;
	bool read_only;
};

/* The values of SOURCE_MOUNTS in the snapshot. */
struct mounts_reading {
	/* Those of the spec, "/", and others that jobs may use. Of stacked mounts, the top one. */
	struct mount *mounts;
	size_t count;
};

/* Never NULL: the reading is empty until the mounts have been read. */
const struct mounts_reading *mounts_reading(const struct snapshot *snapshot);
/* NULL if nothing is mounted there. */
const struct mount *mounts_find(const struct mounts_reading *reading, const char *name);

#endif
