/* GPUs that have fallen off the bus, whether they are still listed or not. */
#include "source/pcie/rules.h"
#include "source/pcie/spec.h"

static void raise_fallen(struct evaluation *evaluation, const struct pci_function *gpu)
{
	struct finding finding = finding_about_function(evaluation, &code_gpu_missing, gpu);

	TEXT_SET(finding.expected, "a GPU that answers");
	TEXT_SET(finding.observed, "its PCI configuration reads as all ones");
	TEXT_FORMAT(finding.message, "has fallen off the bus: %s", finding.observed);
	finding.broken = true;
	evaluation_raise(evaluation, &finding, gpu_max_severity(evaluation));
}

static void name_vanished_gpus(const struct evaluation *evaluation, struct finding *finding)
{
	const struct histories *histories = histories_of(evaluation->memory);

	for (size_t i = 0; i < histories->function_count; i++) {
		const char *address = histories->functions[i].address;

		if (!histories->functions[i].is_gpu || snapshot_pci(evaluation->snapshot, address))
			continue;
		TEXT_APPEND(finding->message, "; %s has vanished", address);
		TEXT_SET(finding->pci, finding->affects[0] ? "" : address);
		WORDS_ADD(finding->affects, address);
	}
}

static void judge_count(struct evaluation *evaluation, int listed, int needed)
{
	struct finding finding;

	if (listed >= needed)
		return;
	finding = finding_about(&code_gpu_missing, "gpus");
	TEXT_FORMAT(finding.expected, "%d", needed);
	TEXT_FORMAT(finding.observed, "%d", listed);
	TEXT_FORMAT(finding.message, "%d on the PCI bus; the spec needs %d", listed, needed);
	name_vanished_gpus(evaluation, &finding);
	evaluation_raise(evaluation, &finding, SEVERITY_CRITICAL);
}

static void gpus_unreadable(struct evaluation *evaluation)
{
	struct finding finding = finding_about(&code_unreadable, "gpus");

	if (evaluation->spec->gpus.count != UNKNOWN)
		evaluation_keep_open(evaluation, &code_gpu_missing, "gpus");
	evaluation_unreadable(evaluation, &finding, "PCI devices", false, SEVERITY_CRITICAL);
}

void judge_gpus(struct evaluation *evaluation)
{
	const struct snapshot *snapshot = evaluation->snapshot;
	int listed = 0;

	for (size_t i = 0; i < snapshot->pci_count; i++) {
		const struct pci_function *function = &snapshot->pci[i];

		if (function->kind != PCI_GPU)
			continue;
		listed++;
		if (function->fallen)
			raise_fallen(evaluation, function);
		else if (function->hung_file[0])
			evaluation_keep_open(evaluation, &code_gpu_missing, function->address);
	}
	if (!evaluation->spec)
		return;
	if (snapshot->pci_listed)
		judge_count(evaluation, listed, evaluation->spec->gpus.count);
	else if (evaluation->spec->gpus.set || pcie_spec(evaluation->spec)->acs == false)
		gpus_unreadable(evaluation);
}
