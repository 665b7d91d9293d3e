#include "probe/setup.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "probe/endpoint.h"
#include "source/probe/spec.h"

static const char *const error_counters[] = {
	/* counters/ */
	"symbol_error", "link_error_recovery", "link_downed", "local_link_integrity_errors",
	"excessive_buffer_overrun_errors", "port_rcv_errors", "port_rcv_remote_physical_errors",
	"port_rcv_constraint_errors", "port_xmit_constraint_errors", "port_xmit_discards",
	/* hw_counters/ of mlx5 */
	"local_ack_timeout_err", "packet_seq_err", "out_of_sequence", "implied_nak_seq_err",
	"duplicate_request", "roce_adp_retrans", "rx_icrc_encapsulated",
	/* hw_counters/ of soft-RoCE */
	"completer_retry_err", "rcvd_seq_err", "out_of_seq_request", "retry_exceeded_err",
	/* ethtool */
	"rx_crc_errors_phy", "rx_symbol_err_phy", "rx_discards_phy", "link_down_events_phy"};
_Static_assert(COUNT(error_counters) <= PROBE_MOST_COUNTERS, "a port has room for all");

/*
 * perftest's one queue pair fills 400 Gb/s. A bond sends each through one member, which it may
 * choose by a hash, so only many of them are sure to use all.
 */
static int count_queue_pairs(const struct port *port)
{
	if (port->member_count > 1 && !port->bond_is_shared)
		return PROBE_MOST_QPS;
	return port->rate_gbps > 400 ? 4 : 1;
}

/* Without a spec, only the rate tells a compute network from the one for storage. */
static void name_fabric(struct probe_port *probed, const struct port *port,
			const struct spec_group *group)
{
	const char *layer = port->link_layer == LINK_ETHERNET ? "RoCE" : "IB";

	if (group)
		TEXT_FORMAT(probed->fabric, "%s %s", layer, group->name);
	else
		TEXT_FORMAT(probed->fabric, "%s %g Gb/s", layer, port->rate_gbps);
}

static void skip_if_unusable(struct probe_port *probed, struct probe_device *local,
			     const struct device *device, const struct port *port, bool named)
{
	if (device->hung_file[0]) {
		TEXT_SET(probed->skipped, "its adapter does not answer");
	} else if (port->lent) {
		TEXT_SET(probed->skipped, "it is lent to a pod");
	} else if (port->is_bond_backup) {
		TEXT_SET(probed->skipped, "it is the backup of a bond");
		local->optional = true;
	} else if (port_is_active(port) != true) {
		TEXT_FORMAT(probed->skipped, "it is not active, but %s",
			    port->state[0] ? port->state : "in an unknown state");
		local->optional = !named;
	}
}

static const char *physical_function(const struct device *device)
{
	return device->physfn[0] ? device->physfn : device->pci;
}

/* A job on a virtual function uses the cable of the physical one, and of its other virtual ones. */
static const char *jobs_on_cable(const struct snapshot *snapshot, const struct device *device)
{
	const char *function = physical_function(device);

	for (size_t i = 0; !device->jobs[0] && function[0] && i < snapshot->device_count; i++)
		if (snapshot->devices[i].jobs[0] &&
		    text_equal(physical_function(&snapshot->devices[i]), function))
			return snapshot->devices[i].jobs;
	return device->jobs;
}

static void refuse_if_used(struct probe_port *probed, struct probe_device *local,
			   const struct device *device, const char *jobs)
{
	local->refused = jobs[0];
	if (local->refused)
		TEXT_FORMAT(probed->skipped, "it is in use by %.150s", jobs);
	else if (device->resources[RES_QP] == UNKNOWN)
		TEXT_SET(probed->skipped,
			 "the kernel does not say whether a job is using it; --force goes ahead");
}

static void note_errors(struct probe_device *local, const struct port *port)
{
	for (size_t i = 0; i < COUNT(error_counters); i++) {
		const struct counter *counter = port_counter(port, error_counters[i]);

		if (counter && counter->known)
			local->errors[local->error_count++] = *counter;
	}
}

static void add_port(struct probe_setup *setup, const struct snapshot *snapshot,
		     const struct spec *spec, const struct device *device, const struct port *port,
		     bool force)
{
	const struct spec_group *group = spec_group_of(spec, snapshot, device, port);
	const struct probe_spec *limits = probe_spec_of(spec);
	const char *jobs = jobs_on_cable(snapshot, device);
	struct probe_device *local = &setup->devices[setup->count];
	struct probe_port *probed = &setup->ports[setup->count++];

	TEXT_SET(probed->node, snapshot->hostname);
	TEXT_SET(probed->name, port->name);
	TEXT_SET(probed->rail, port->name);
	name_fabric(probed, port, group);
	probed->far_end = port->far_end;
	probed->rate_gbps = port->rate_gbps;
	probed->max_loss = limits->loss / 100;
	probed->min_gbps = MAX(port->rate_gbps, 0) * limits->bandwidth / 100;
	TEXT_SET(local->name, device->name);
	local->number = port->number;
	local->queue_pairs = count_queue_pairs(port);
	TEXT_SET(local->function, physical_function(device));
	local->in_use = jobs[0] || port->lent;
	skip_if_unusable(probed, local, device, port,
			 group && spec_group_names(group, device, port));
	if (!force && !probed->skipped[0])
		refuse_if_used(probed, local, device, jobs);
	note_errors(local, port);
}

struct probe_setup *probe_setup_create(const struct snapshot *snapshot, const struct spec *spec,
				       bool force, struct error *err)
{
	const struct probe_spec *settings = probe_spec_of(spec);
	struct probe_setup *setup = calloc(1, sizeof *setup);

	if (!setup) {
		error_no_memory(err);
		return NULL;
	}
	setup->cross_rail = settings->cross_rail;
	setup->service_level = settings->service_level;
	setup->pkey = settings->pkey;
	setup->traffic_class = settings->traffic_class;
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		for (size_t k = 0; k < device->port_count; k++) {
			if (!spec_covers(spec, snapshot, device, &device->ports[k]))
				continue;
			if (setup->count == PROBE_MOST_PORTS) {
				error_set(err,
					  "a probe takes at most %d ports of a node; list the "
					  "others under 'ignore' in the spec",
					  PROBE_MOST_PORTS);
				free(setup);
				return NULL;
			}
			add_port(setup, snapshot, spec, device, &device->ports[k], force);
		}
	}
	return setup;
}

bool probe_setup_share_card(const struct probe_setup *setup, size_t a, size_t b)
{
	const char *function = setup->devices[a].function;

	return function[0] &&
	       strncmp(function, setup->devices[b].function, strcspn(function, ".")) == 0;
}

bool probe_setup_share_cable(const struct probe_setup *setup, size_t a, size_t b)
{
	const struct probe_device *first = &setup->devices[a], *second = &setup->devices[b];

	return first->function[0] && text_equal(first->function, second->function) &&
	       first->number == second->number;
}
