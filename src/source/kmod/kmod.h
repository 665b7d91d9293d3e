/* The types that the files of the kernel module source share. Any thread. */
#ifndef RIPSTOP_SOURCE_KMOD_KMOD_H
#define RIPSTOP_SOURCE_KMOD_KMOD_H

#include "spec/spec.h"

/* One entry of the spec's `modules`: a module that must be loaded. */
struct kmod_needed {
	char name[NAME_SIZE]; /* with '_' for '-', as in sys/module */
	struct spec_versions version;
};

/* This source's section of the spec. */
struct kmod_spec {
	struct kmod_needed *modules;
	size_t count;
};

struct module {
	char name[NAME_SIZE];
	int loaded; /* yes, no or UNKNOWN */
	char version[NAME_SIZE];
	int64_t unloaded_at; /* on the monotonic clock, if less than RELOAD_TIME ago; else 0 */
	bool optional;	     /* the reading lists it only while it is loaded */
};

/* This source's values in the snapshot: the spec's modules, and the drivers that are loaded. */
struct kmod_reading {
	struct module *modules;
	size_t count;
};

/* Never NULL: the reading is empty until the modules have been read. */
const struct kmod_reading *kmod_reading(const struct snapshot *snapshot);
/* NULL if the reading does not list the module. */
const struct module *kmod_find(const struct kmod_reading *reading, const char *name);
/* Names the RDMA driver stack: "OFED 24.10-1.1.4", "inbox" and the kernel's release, or "". */
void kmod_name_stack(const struct kmod_reading *reading, const char *kernel, char *name,
		     size_t size);

struct learner;

void kmod_learn(struct learner *learner);

#endif
