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

struct learner;

void kmod_learn(struct learner *learner);

#endif
