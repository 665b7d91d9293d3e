/* Questions about a snapshot's PCIe tree. Any thread. */
#ifndef RIPSTOP_MODEL_TOPOLOGY_H
#define RIPSTOP_MODEL_TOPOLOGY_H

#include "model/snapshot.h"

/* Whether two PCI addresses are functions of one card. Other names must be equal. */
bool same_card(const char *a, const char *b);

/* NULL at the top. */
const struct pci_function *pci_parent(const struct snapshot *snapshot,
				      const struct pci_function *function);
/* Whether `function` is `top` or lies below it. */
bool pci_is_behind(const struct snapshot *snapshot, const struct pci_function *function,
		   const struct pci_function *top);
/* The lowest bridge above both, or NULL if they meet only in the root complex. */
const struct pci_function *pci_common_bridge(const struct snapshot *snapshot,
					     const struct pci_function *a,
					     const struct pci_function *b);

/*
 * Whether a hypervisor emulates this bridge, in which case its link's speed and width are not real.
 */
bool pci_is_emulated(const struct pci_function *function);
/* Whether the function is passed to a virtual machine, which hides the real bridge above it. */
bool pci_upstream_is_hidden(const struct snapshot *snapshot, const struct pci_function *function);
/* Whether the link above `end` is a GPU's own, which slows down when the GPU is idle. */
bool pci_link_saves_power(const struct snapshot *snapshot, const struct pci_function *end);
/* Whether it is such a link, and has a width that the GPU's driver uses to save power. */
bool pci_link_has_idle_width(const struct snapshot *snapshot, const struct pci_function *end);

/* The most that both ends of the link above `end` can do; UNKNOWN if either end's is. */
double pci_best_speed(const struct snapshot *snapshot, const struct pci_function *end);
int pci_best_width(const struct snapshot *snapshot, const struct pci_function *end);
/* Whether that link is below its best, other than to save power. */
bool pci_link_is_slow(const struct snapshot *snapshot, const struct pci_function *end);
bool pci_link_is_narrow(const struct snapshot *snapshot, const struct pci_function *end);

/*
 * The bottleneck between the function and its root port: the lowest of the links' best speeds in
 * GT/s, or of their best widths. A link whose best is unknown counts with its present value. It is
 * UNKNOWN if any link has neither.
 */
double pci_path_limit(const struct snapshot *snapshot, const struct pci_function *function,
		      bool width);

/* The first RDMA device of that function, or NULL. */
const struct device *pci_device(const struct snapshot *snapshot,
				const struct pci_function *function);

/*
 * The adapter that a GPU's traffic should use: the nearest, then the most capable. The state of
 * the ports plays no part, so that a fault does not change the pairs. NULL if there is none.
 */
const struct device *gpu_adapter(const struct snapshot *snapshot, const struct pci_function *gpu);
/* The first GPU that the device is the adapter of, or NULL. */
const struct pci_function *adapter_gpu(const struct snapshot *snapshot,
				       const struct device *device);

/* The GPUs that are listed on the bus, including any that has fallen off it. */
size_t snapshot_gpu_count(const struct snapshot *snapshot);

/* By a name such as mlx5_4:1; NULL if there is none. It also sets `device`, which may be NULL. */
const struct port *snapshot_port(const struct snapshot *snapshot, const char *name,
				 const struct device **device);

#endif
