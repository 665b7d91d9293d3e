/* What a step needs to know that may be slow to find out. slurmstepd's main thread. */
#ifndef RIPSTOP_PLUGINS_SPANK_LOOKUP_H
#define RIPSTOP_PLUGINS_SPANK_LOOKUP_H

#include "spec/layers.h"

/* As ports_of_node, with the spec from `paths`. */
int lookup_ports(const struct spec_paths *paths, const struct strlist *groups, int64_t timeout,
		 struct strlist *ports, struct strlist *notes, struct error *err);
/* What --mem=0 stands for on this node, or -1. It asks the controller. */
int64_t lookup_allocatable_mib(int64_t timeout, struct error *err);

#endif
