/* The order of the PCIe rules, and what stays open when the bus or the ports cannot be listed. */
#include "source/pcie/rules.h"

#include "inventory/unresponsive.h"

/* GPUs and bridges. An adapter that does not answer is judged with its ports. */
static void judge_silent_functions(struct evaluation *evaluation)
{
	const struct snapshot *snapshot = evaluation->snapshot;

	for (size_t i = 0; i < snapshot->pci_count; i++) {
		const struct pci_function *function = &snapshot->pci[i];

		if (function_is_silent(snapshot, function) &&
		    !snapshot_unserved(snapshot, function->address) &&
		    evaluation_relies_on(evaluation, function))
			raise_silent_function(evaluation, function);
	}
}

static bool is_unsure(const struct evaluation *evaluation, const struct finding *open)
{
	const struct snapshot *snapshot = evaluation->snapshot;

	/* Without the list of RDMA devices, nothing says which links and bridges the ports use. */
	if (snapshot->unreadable[0] && !(open->code->flags & CODE_OF_GPU))
		return true;
	/* Without the bus's listing, a function that is not in the snapshot may still be there. */
	return !snapshot->pci_listed && open->code->flags & CODE_OF_PCIE && open->pci[0] &&
	       !snapshot_pci(snapshot, open->pci) && !open->clears[0];
}

static void judge_pcie(struct evaluation *evaluation)
{
	judge_silent_functions(evaluation);
	judge_pcie_links(evaluation);
	judge_pcie_settings(evaluation);
	judge_pcie_errors(evaluation);
	judge_gpus(evaluation);
	evaluation_keep_open_if(evaluation, is_unsure);
}

static bool spec_asks(const struct spec *spec)
{
	return spec->gpus.set;
}

const struct source_rules pcie_rules = {
	.judge = judge_pcie,
	.spec_asks = spec_asks,
	.function_state = &aer_history_type,
	.clear = clear_pcie_errors,
};
