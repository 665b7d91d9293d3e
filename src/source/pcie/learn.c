#include "source/pcie/learn.h"

#include "model/topology.h"
#include "spec/consensus.h"
#include "spec/values.h"

/* The speed is not learnt, because an idle GPU slows its own link. */
static void learn_width(struct learner *learner)
{
	const struct snapshot *snapshot = learner->snapshot;
	struct consensus widths = {"a top PCIe width of", .take_least = true};
	struct learnt_value width;

	for (size_t i = 0; i < snapshot->pci_count; i++) {
		const struct pci_function *gpu = &snapshot->pci[i];
		double lanes;

		if (gpu->kind != PCI_GPU)
			continue;
		lanes = pci_path_limit(snapshot, gpu, true);
		width = spec_is_pcie_width((int)lanes) ? learnt_number(lanes)
						       : (struct learnt_value){""};
		consensus_add(&widths, learner, gpu->address, width);
	}
	width = consensus_finish(&widths, learner);
	if (width.text[0])
		learn_write(learner, "gpus", "pcie: {width: %s}", width.text);
}

/* Logical "or" of two values that may be UNKNOWN. */
static int either(int a, int b)
{
	return a == 1 || b == 1 ? 1 : a == UNKNOWN || b == UNKNOWN ? UNKNOWN : 0;
}

/* Whether a bridge between `function` and `top` redirects: yes, no or UNKNOWN. */
static int redirects(const struct snapshot *snapshot, const struct pci_function *function,
		     const struct pci_function *top)
{
	int answer = 0;

	while ((function = pci_parent(snapshot, function)) && function != top)
		answer = either(answer, function->acs_redirect);
	return answer;
}

/* If every GPU's traffic is redirected, as under an IOMMU, that is assumed to be intended. */
static void learn_acs(struct learner *learner)
{
	const struct snapshot *snapshot = learner->snapshot;
	bool any_direct = false, known = true;

	for (size_t i = 0; i < snapshot->pci_count; i++) {
		const struct pci_function *gpu = &snapshot->pci[i];
		const struct device *device =
			gpu->kind == PCI_GPU ? gpu_adapter(snapshot, gpu) : NULL;
		const struct pci_function *card =
			device ? snapshot_pci(snapshot, device->pci) : NULL;
		const struct pci_function *top =
			card ? pci_common_bridge(snapshot, gpu, card) : NULL;
		int answer;

		if (!top)
			continue;
		answer = either(redirects(snapshot, gpu, top), redirects(snapshot, card, top));
		if (answer == 1)
			learn_warn(learner,
				   "ACS redirects the traffic between GPU %s and %s, which slows "
				   "GPUDirect RDMA",
				   gpu->address, device->name);
		any_direct |= answer == 0;
		known &= answer != UNKNOWN;
	}
	if (known && any_direct)
		learn_write(learner, NULL,
			    "acs: false  # no redirect between a GPU and its adapter");
}

void pcie_learn(struct learner *learner)
{
	size_t gpus = snapshot_gpu_count(learner->snapshot);

	if (!gpus)
		return;
	learn_write(learner, "gpus", "count: %zu", gpus);
	learn_width(learner);
	learn_acs(learner);
}
