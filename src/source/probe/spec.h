/* The spec's map `probe`. Any thread. */
#ifndef RIPSTOP_SOURCE_PROBE_SPEC_H
#define RIPSTOP_SOURCE_PROBE_SPEC_H

#include "spec/spec.h"

struct probe_spec {
	double loss;	   /* the most pings that a path may lose, in percent */
	double bandwidth;  /* the least, in percent of the port's rate; 0 compares the ports */
	int cross_rail;	   /* yes, no, or UNKNOWN if the spec is silent */
	int service_level; /* InfiniBand */
	int pkey;	   /* InfiniBand; without the membership bit, or UNKNOWN */
	int traffic_class; /* RoCE */
};

/* Gives the defaults for a NULL spec. */
const struct probe_spec *probe_spec_of(const struct spec *spec);

#endif
