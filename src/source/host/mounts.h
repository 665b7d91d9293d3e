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
	int64_t every; /* the mean time between probes */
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
	int id;
	unsigned major, minor;
	bool read_only;
	bool automounted; /* it is an automounter's trigger, or lies on top of one */
	bool is_bind;	  /* it shows only a folder of its file system */
};

enum probe_result {
	PROBE_NONE, /* nothing is mounted there, or a capture holds no answer */
	PROBE_ANSWERED,
	PROBE_UNANSWERED, /* the mount hung, or gave an error such as ESTALE */
	PROBE_UNKNOWN,	  /* the probe failed, for a reason that is not the mount's */
};

/* Bytes or inodes. `total` is what users can fill, as in df; both are UNKNOWN without a limit. */
struct mount_usage {
	int64_t total, free;
};

/* What came of touching a mount of the spec. Times are on the monotonic clock. */
struct mount_probe {
	char name[SUBJECT_SIZE];
	bool tests_writing;
	bool is_new;	    /* it has not been probed under this entry of the spec */
	bool write_put_off; /* to the next probe */
	int64_t every, due, write_due;
	/* The version of the host's list that was last searched to its end, or 0. */
	uint64_t searched;
	size_t lines_needed; /* no later line of that version was of use */

	int mount_id; /* of the mount that these values are about, or UNKNOWN */
	enum probe_result result;
	char why[160];	     /* if it is unanswered or unknown */
	int repeats;	     /* how many probes in a row have had this result */
	int64_t first, last; /* when the first and the last of those ended */
	struct mount_usage space, inodes;
	int writable;	 /* yes, no or UNKNOWN */
	int write_error; /* the errno, if it is not writable */
};

/* The values of SOURCE_MOUNTS in the snapshot. */
struct mounts_reading {
	/* Those of the spec, "/", and others that jobs may use. Of stacked mounts, the top one. */
	struct mount *mounts;
	size_t count;
	bool partial; /* the host has too many mounts to list all the others */

	struct mount_probe *probes; /* one for each mount of the spec */
	size_t probe_count;
};

/* Never NULL: the reading is empty until the mounts have been read. */
const struct mounts_reading *mounts_reading(const struct snapshot *snapshot);
/* NULL if nothing is mounted there. An automounter's trigger counts, with the type autofs. */
const struct mount *mounts_find(const struct mounts_reading *reading, const char *name);
/* NULL if the spec does not name the mount. */
const struct mount_probe *mounts_find_probe(const struct mounts_reading *reading, const char *name);
/* Whether an automounter mounts this path when it is touched. */
bool mounts_is_automounted(const struct mounts_reading *reading, const char *name);
/* Whether it is a disk or a share that stays mounted, and so should be alike on like nodes. */
bool mounts_is_permanent(const struct mounts_reading *reading, const struct mount *mount);

/* These accept NULL, and are false for it. */
bool mount_is_trigger(const struct mount *mount);
bool mount_is_on_disk(const struct mount *mount);
bool mount_is_on_server(const struct mount *mount);

#endif
