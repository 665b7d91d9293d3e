#include "model/topology.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"

bool same_card(const char *a, const char *b)
{
	size_t len = a[0] == '/' ? strlen(a) : strcspn(a, ".");

	return a[0] && strncmp(a, b, len + 1) == 0;
}

const struct pci_function *pci_parent(const struct snapshot *snapshot,
				      const struct pci_function *function)
{
	return function->parent == UNKNOWN ? NULL : &snapshot->pci[function->parent];
}

bool pci_is_behind(const struct snapshot *snapshot, const struct pci_function *function,
		   const struct pci_function *top)
{
	while (function && function != top)
		function = pci_parent(snapshot, function);
	return function;
}

const struct pci_function *pci_common_bridge(const struct snapshot *snapshot,
					     const struct pci_function *a,
					     const struct pci_function *b)
{
	do
		a = pci_parent(snapshot, a);
	while (a && !pci_is_behind(snapshot, b, a));
	return a;
}

bool pci_is_emulated(const struct pci_function *function)
{
	/*
	 * The ids of emulated bridges. QEMU's are in its hw/pci-bridge. Red Hat and VMware make no
	 * physical bridge, so all of theirs count.
	 */
	static const struct {
		int vendor, id;
	} bridges[] = {
		{0x1b36, UNKNOWN}, {0x15ad, UNKNOWN}, {0x8086, 0x3420},
		{0x104c, 0x8232},  {0x104c, 0x8233},
	};

	for (size_t i = 0; function->kind == PCI_BRIDGE && i < COUNT(bridges); i++)
		if (bridges[i].vendor == function->vendor &&
		    (bridges[i].id == UNKNOWN || bridges[i].id == function->id))
			return true;
	return false;
}

bool pci_upstream_is_hidden(const struct snapshot *snapshot, const struct pci_function *function)
{
	const struct pci_function *up = pci_parent(snapshot, function);

	return !up || pci_is_emulated(up);
}

enum { VENDOR_ATI = 0x1002, VENDOR_AMD = 0x1022 };

/* AMD's root ports have the same vendor id as a GPU's switch ports, but they have no parent. */
static bool is_amd_switch_port(const struct pci_function *function)
{
	return function && function->parent != UNKNOWN &&
	       (function->vendor == VENDOR_ATI || function->vendor == VENDOR_AMD);
}

/* An AMD GPU has a switch in its package: see amdgpu_device_partner_bandwidth in amdgpu. */
static const struct pci_function *gpu_of_link(const struct snapshot *snapshot,
					      const struct pci_function *end)
{
	for (size_t i = 0; is_amd_switch_port(end) && i < snapshot->pci_count; i++) {
		const struct pci_function *at = &snapshot->pci[i];

		if (at->kind != PCI_GPU || at->vendor != VENDOR_ATI)
			continue;
		while (at != end && is_amd_switch_port(at))
			at = pci_parent(snapshot, at);
		if (at == end)
			return &snapshot->pci[i];
	}
	return end->kind == PCI_GPU ? end : NULL;
}

bool pci_link_saves_power(const struct snapshot *snapshot, const struct pci_function *end)
{
	return gpu_of_link(snapshot, end);
}

bool pci_link_has_idle_width(const struct snapshot *snapshot, const struct pci_function *end)
{
	const struct pci_function *gpu = gpu_of_link(snapshot, end);

	return gpu && end->width > 0 && gpu->idle_widths >> end->width & 1;
}

static const struct pci_function *upstream_end(const struct snapshot *snapshot,
					       const struct pci_function *end)
{
	if (!end->link_end || pci_upstream_is_hidden(snapshot, end))
		return NULL;
	return pci_parent(snapshot, end);
}

double pci_best_speed(const struct snapshot *snapshot, const struct pci_function *end)
{
	const struct pci_function *up = upstream_end(snapshot, end);

	if (!up)
		return UNKNOWN;
	return up->max_speed < end->max_speed ? up->max_speed : end->max_speed;
}

int pci_best_width(const struct snapshot *snapshot, const struct pci_function *end)
{
	const struct pci_function *up = upstream_end(snapshot, end);

	if (!up)
		return UNKNOWN;
	return up->max_width < end->max_width ? up->max_width : end->max_width;
}

bool pci_link_is_slow(const struct snapshot *snapshot, const struct pci_function *end)
{
	return end->speed > 0 && end->speed < pci_best_speed(snapshot, end) &&
	       !pci_link_saves_power(snapshot, end);
}

bool pci_link_is_narrow(const struct snapshot *snapshot, const struct pci_function *end)
{
	return end->width > 0 && end->width < pci_best_width(snapshot, end) &&
	       !pci_link_has_idle_width(snapshot, end);
}

double pci_path_limit(const struct snapshot *snapshot, const struct pci_function *function,
		      bool width)
{
	double least = UNKNOWN;

	for (; function; function = pci_parent(snapshot, function)) {
		double now = width ? function->width : function->speed, best;

		if (!function->link_end || pci_is_emulated(function))
			continue;
		if (now == UNKNOWN)
			return UNKNOWN;
		best = width ? pci_best_width(snapshot, function)
			     : pci_best_speed(snapshot, function);
		if (best == UNKNOWN)
			best = now;
		if (least == UNKNOWN || best < least)
			least = best;
	}
	return least;
}

const struct device *pci_device(const struct snapshot *snapshot,
				const struct pci_function *function)
{
	for (size_t i = 0; i < snapshot->device_count; i++)
		if (snapshot->devices[i].role != ROLE_PLANES &&
		    text_equal(snapshot->devices[i].pci, function->address))
			return &snapshot->devices[i];
	return NULL;
}

static int hops(const struct snapshot *snapshot, const struct pci_function *from,
		const struct pci_function *to)
{
	int count = 0;

	for (; from != to; from = pci_parent(snapshot, from))
		count++;
	return count;
}

static int distance(const struct snapshot *snapshot, const struct pci_function *a,
		    const struct pci_function *b)
{
	enum { SAME_ROOT_BUS = 100, SAME_NUMA_NODE, FAR };
	const struct pci_function *bridge = pci_common_bridge(snapshot, a, b);

	if (bridge)
		return hops(snapshot, a, bridge) + hops(snapshot, b, bridge);
	if (text_equal(a->bus, b->bus))
		return SAME_ROOT_BUS;
	return a->numa_node == b->numa_node ? SAME_NUMA_NODE : FAR;
}

static double capacity(const struct pci_function *function)
{
	return function->max_speed > 0 ? function->max_speed * function->max_width : 0;
}

static bool is_ethernet(const struct device *device)
{
	return device->port_count && device->ports[0].link_layer == LINK_ETHERNET;
}

/*
 * Returns number `turn` among the adapters that serve the GPU equally well, and their count in
 * `ties`.
 */
static const struct device *nearest(const struct snapshot *snapshot, const struct pci_function *gpu,
				    size_t turn, size_t *ties)
{
	const struct pci_function *best = NULL;
	const struct device *chosen = NULL;

	*ties = 0;
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];
		const struct pci_function *function = snapshot_pci(snapshot, device->pci);
		double gain;

		if (!function || device->ignored || !device_counts(snapshot, device))
			continue;
		gain = best ? distance(snapshot, gpu, best) - distance(snapshot, gpu, function) : 1;
		if (best && gain == 0)
			gain = capacity(function) - capacity(best);
		/*
		 * A cloud VM hides the PCIe distances, and its Ethernet card is for front-end
		 * traffic, not for GPUs.
		 */
		if (chosen && gain == 0 && pci_upstream_is_hidden(snapshot, function))
			gain = is_ethernet(chosen) - is_ethernet(device);
		if (gain > 0) {
			best = function;
			*ties = 0;
		}
		if (gain >= 0 && (*ties)++ <= turn)
			chosen = device;
	}
	return chosen;
}

const struct device *gpu_adapter(const struct snapshot *snapshot, const struct pci_function *gpu)
{
	size_t ties, others, earlier = 0;
	const struct device *first = nearest(snapshot, gpu, 0, &ties);

	if (ties < 2)
		return first;
	/* GPUs that share several equal adapters take them in turn. */
	for (const struct pci_function *other = snapshot->pci; other < gpu; other++)
		earlier += other->kind == PCI_GPU && nearest(snapshot, other, 0, &others) == first;
	return nearest(snapshot, gpu, earlier % ties, &ties);
}

const struct pci_function *adapter_gpu(const struct snapshot *snapshot, const struct device *device)
{
	for (size_t i = 0; i < snapshot->pci_count; i++)
		if (snapshot->pci[i].kind == PCI_GPU &&
		    gpu_adapter(snapshot, &snapshot->pci[i]) == device)
			return &snapshot->pci[i];
	return NULL;
}

size_t snapshot_gpu_count(const struct snapshot *snapshot)
{
	size_t count = 0;

	for (size_t i = 0; i < snapshot->pci_count; i++)
		count += snapshot->pci[i].kind == PCI_GPU;
	return count;
}

const struct port *snapshot_port(const struct snapshot *snapshot, const char *name,
				 const struct device **device)
{
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *owner = &snapshot->devices[i];

		for (size_t k = 0; k < owner->port_count; k++) {
			if (!text_equal(owner->ports[k].name, name))
				continue;
			if (device)
				*device = owner;
			return &owner->ports[k];
		}
	}
	return NULL;
}
