/* Works out which ports are judged, before any source's rules run. */
#include "inventory/inventory.h"

#include <stdlib.h>

#include "inventory/history.h"

static void add_judged_port(struct evaluation *evaluation, const struct device *device,
			    const struct port *port)
{
	struct judged_port *judged = &evaluation->node->ports[evaluation->node->port_count++];
	const struct pci_function *function = snapshot_pci(evaluation->snapshot, device->pci);

	judged->device = device;
	judged->port = port;
	judged->function = function;
	judged->group = spec_group_of(evaluation->spec, evaluation->snapshot, device, port);
	judged->named = judged->group && spec_group_names(judged->group, device, port);
	judged->dead = device->hung_file[0] || (function && function->fallen);
}

static int allocate_node(struct evaluation *evaluation)
{
	const struct snapshot *snapshot = evaluation->snapshot;
	struct judged_node *node = evaluation->node = calloc(1, sizeof *node);
	size_t ports = 0, groups = evaluation->spec ? evaluation->spec->group_count : 0;

	if (!node)
		return -1;
	for (size_t i = 0; i < snapshot->device_count; i++)
		ports += snapshot->devices[i].port_count;
	node->ports = calloc(ports + 1, sizeof(struct judged_port));
	node->spares = calloc(groups + 1, sizeof(int));
	node->adapters = calloc(snapshot->pci_count + 1, sizeof(struct device *));
	return node->ports && node->spares && node->adapters ? 0 : -1;
}

static void prepare(struct evaluation *evaluation)
{
	const struct snapshot *snapshot = evaluation->snapshot;

	if (allocate_node(evaluation) < 0) {
		evaluation->failed = true;
		return;
	}
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		for (size_t k = 0; k < device->port_count; k++)
			if (spec_covers(evaluation->spec, snapshot, device, &device->ports[k]))
				add_judged_port(evaluation, device, &device->ports[k]);
	}
	if (!evaluation->oneshot)
		history_follow(evaluation);
}

static void finish(struct evaluation *evaluation)
{
	struct judged_node *node = evaluation->node;

	if (!node)
		return;
	free(node->ports);
	free(node->spares);
	free(node->adapters);
	free(node);
}

const struct source_rules inventory_rules = {
	.state = &histories_type,
	.prepare = prepare,
	.finish = finish,
	.reboot = history_forget_functions,
};

bool evaluation_relies_on(const struct evaluation *evaluation, const struct pci_function *function)
{
	const struct snapshot *snapshot = evaluation->snapshot;

	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (pci_is_behind(snapshot, judged->function, function))
			return true;
	for (size_t i = 0; i < snapshot->pci_count; i++)
		if (snapshot->pci[i].kind == PCI_GPU &&
		    pci_is_behind(snapshot, &snapshot->pci[i], function))
			return true;
	return false;
}

const struct device *evaluation_adapter(struct evaluation *evaluation,
					const struct pci_function *gpu)
{
	const struct snapshot *snapshot = evaluation->snapshot;

	for (size_t i = 0; !evaluation->node->paired && i < snapshot->pci_count; i++)
		if (snapshot->pci[i].kind == PCI_GPU)
			evaluation->node->adapters[i] = gpu_adapter(snapshot, &snapshot->pci[i]);
	evaluation->node->paired = true;
	return evaluation->node->adapters[gpu - snapshot->pci];
}

const struct spec_group *port_demands(const struct judged_port *judged)
{
	return judged->named || port_is_up(judged->port) != false ? judged->group : NULL;
}
