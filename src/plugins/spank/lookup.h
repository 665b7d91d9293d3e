/* Lookups that may hang, each made in a subprocess with a timeout. slurmstepd's main thread. */
#ifndef RIPSTOP_PLUGINS_SPANK_LOOKUP_H
#define RIPSTOP_PLUGINS_SPANK_LOOKUP_H

#include "spec/layers.h"

/* As ports_of_node, with the spec from `paths`. */
int lookup_ports(const struct spec_paths *paths, const struct strlist *groups, int64_t timeout,
		 struct strlist *ports, struct strlist *notes, struct error *err);
/* Asks slurmctld how many MiB --mem=0 stands for on this node. Returns -1 on failure. */
int64_t lookup_allocatable_mib(int64_t timeout, struct error *err);

#endif
