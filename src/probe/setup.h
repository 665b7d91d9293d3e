/* Which of a node's ports a probe may use, and how. Pure; any thread. */
#ifndef RIPSTOP_PROBE_SETUP_H
#define RIPSTOP_PROBE_SETUP_H

#include "model/probe.h"

struct spec;

enum { PROBE_MOST_PORTS = 64, PROBE_MOST_COUNTERS = 32 };

/* What a port's helper needs, beyond its probe_port. */
struct probe_device {
	char name[NAME_SIZE];
	int number;
	int queue_pairs;
	char function[PCI_SIZE]; /* the physical PCI function, also of a virtual one; or "" */
	bool in_use;		 /* a job has it, whether or not that made it skipped */
	bool refused;		 /* it is skipped for that alone */
	bool optional; /* it is skipped for a reason that leaves no doubt about the node */
	struct counter errors[PROBE_MOST_COUNTERS]; /* as they were before the probe */
	size_t error_count;
};

/* Plain data, too large for a stack. Both arrays have the order of the snapshot. */
struct probe_setup {
	struct probe_port ports[PROBE_MOST_PORTS];
	struct probe_device devices[PROBE_MOST_PORTS];
	size_t count;
	int cross_rail, service_level, pkey, traffic_class; /* as in the spec */
};

/*
 * Lists every port that is judged. One that cannot take part has the reason in `skipped`, as has
 * one that a job is using, unless `force` is set. A probe's own helpers are no job. `spec` may be
 * NULL. The caller frees the result, which is NULL for too many ports or without memory.
 */
struct probe_setup *probe_setup_create(const struct snapshot *snapshot, const struct spec *spec,
				       bool force, struct error *err);

/* Whether two ports are functions of one card, and so share its PCIe link. */
bool probe_setup_share_card(const struct probe_setup *setup, size_t a, size_t b);
/*
 * Whether they are functions of one physical port, whose card passes traffic between them itself.
 */
bool probe_setup_share_cable(const struct probe_setup *setup, size_t a, size_t b);

#endif
