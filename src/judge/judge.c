/* The order of the rules, and what their findings mean against those that were open. */

#include <stdlib.h>

#include "source/kmsg/codes.h"
#include "source/kmsg/rules.h"
#include "source/report/codes.h"

/* Whether the memory alone decides it, whatever can be read. */
static bool is_remembered(const struct finding *finding)
{
	return finding->code == &code_reported || finding->code == &code_kernel_error ||
	       finding->code == &code_gpu_xid || finding->code == &code_gpu_driver ||
	       finding->code == &code_nvswitch_error;
}

static bool rests_on_pci(const struct finding *finding)
{
	return finding->code->flags & CODE_OF_PCIE;
}

static bool rests_on_spec(const struct finding *finding)
{
	return finding->group[0] || finding->code->flags & (CODE_OF_PCIE | CODE_NEEDS_SPEC);
}

/* What could not be read as a whole clears nothing that rests on it. */
static void keep_unreadable_open(struct evaluation *evaluation)
{
	const struct snapshot *snapshot = evaluation->snapshot;

	for (size_t i = 0; i < evaluation->memory->open_count; i++) {
		const struct finding *open = &evaluation->memory->open[i].finding;

		if (!is_remembered(open) &&
		    (snapshot->unreadable[0] || (evaluation->spec_unknown && rests_on_spec(open)) ||
		     (!snapshot->pci_listed && rests_on_pci(open) && open->pci[0] &&
		      !snapshot_pci(snapshot, open->pci) && !open->clears[0])))
			evaluation_keep_open(evaluation, open->code, open->subject);
	}
}

static void judge_node(struct evaluation *evaluation)
{
	judge_devices(evaluation);
	loans_find(evaluation);
	judge_groups(evaluation); /* counts the spares, which the rules below draw on */
	judge_loans(evaluation);
	judge_adapters(evaluation);
	judge_cables(evaluation);
	judge_pcie_links(evaluation);
	judge_pcie_settings(evaluation);
	judge_pcie_errors(evaluation);
	judge_gpus(evaluation);
	judge_modules(evaluation);
	judge_saturation(evaluation);
	if (evaluation->memory) {
		judge_flaps(evaluation);
		judge_rates(evaluation);
	}
}

static void evaluate(struct evaluation *evaluation, const struct judge_input *input)
{
	struct judge_memory *memory = evaluation->memory, for_oneshot = {0};
	bool readable = !input->snapshot->unreadable[0];

	if (memory) {
		memory_advance(memory, input->snapshot, input->now);
		memory_note_maintenance(memory, input->maintenance);
	}
	if (memory && readable)
		history_follow(evaluation);
	latches_update(evaluation, memory ? memory : &for_oneshot, input->log);
	if (readable)
		judge_node(evaluation);
	judge_latches(evaluation, memory ? memory : &for_oneshot);
	free(for_oneshot.latches);
	free(for_oneshot.logged);
	if (memory) {
		judge_reports(evaluation);
		keep_unreadable_open(evaluation);
		judge_unknown_findings(evaluation);
	}
	findings_sort(&evaluation->found);
}

/* The jobs that a fault hit stay on its finding after they have died of it. */
static void inherit(struct finding *finding, const struct finding *open)
{
	finding->since = open->since;
	if (!finding->jobs[0])
		TEXT_SET(finding->jobs, open->jobs);
}

static int compare(const struct judge_memory *memory, int64_t wall, struct judgement *judgement)
{
	struct findings *findings = &judgement->findings;

	for (size_t i = 0; i < findings->count; i++) {
		struct finding *finding = &findings->items[i];
		const struct open_finding *open =
			memory_find(memory, finding->code, finding->subject);

		finding->since = wall;
		if (open)
			inherit(finding, &open->finding);
		if ((!open || open->finding.severity != finding->severity ||
		     finding->broken > open->finding.broken) &&
		    !findings_add(&judgement->raised, finding))
			return -1;
	}
	for (size_t i = 0; i < memory->open_count; i++) {
		const struct finding *open = &memory->open[i].finding;

		if (!findings_find(findings, open->code, open->subject) &&
		    !findings_add(&judgement->cleared, open))
			return -1;
	}
	return 0;
}

/* The last step, so that a call that fails leaves the open findings as they were. */
static int store_open(struct judge_memory *memory, const struct judgement *judgement)
{
	const struct findings *findings = &judgement->findings;

	if (findings->count > memory->open_count) {
		size_t count = memory->open_count;

		while (count < findings->count)
			if (!ARRAY_PUSH(memory->open, count))
				return -1;
	}
	for (size_t i = 0; i < findings->count; i++)
		memory->open[i] = (struct open_finding){.finding = findings->items[i]};
	memory->open_count = findings->count;
	memory->changed |= judgement->raised.count || judgement->cleared.count;
	return 0;
}

static void conclude(const struct judge_input *input, struct judgement *judgement)
{
	const struct snapshot *snapshot = input->snapshot;
	const char *unknown = snapshot->unreadable[0] ? snapshot->unreadable : input->spec_error;

	judgement->has_spec = input->spec && !input->spec_error;
	judgement->in_boot_grace =
		snapshot->uptime != UNKNOWN && snapshot->uptime < spec_boot_grace(input->spec);
	judgement->verdict = findings_verdict(&judgement->findings);
	if (unknown) {
		judgement->verdict = verdict_worse(judgement->verdict, VERDICT_UNKNOWN);
		TEXT_SET(judgement->reason, unknown);
	} else if (!snapshot->device_count && !input->spec) {
		TEXT_SET(judgement->reason, "no RDMA device, and no spec that expects one");
	} else if (input->spec && spec_is_empty(input->spec)) {
		TEXT_SET(judgement->reason,
			 "the spec is empty, so a missing or slow port goes unnoticed");
	}
}

int judge(const struct judge_input *input, struct judge_memory *memory, struct judgement *judgement,
	  struct error *err)
{
	struct evaluation evaluation;
	bool failed = evaluation_open(&evaluation, input, memory) < 0;

	if (!failed)
		evaluate(&evaluation, input);
	*judgement = (struct judgement){.findings = evaluation.found};
	evaluation.found = (struct findings){0};
	failed |= evaluation.failed;
	evaluation_close(&evaluation);
	if (failed || (memory && (compare(memory, input->now.wall, judgement) < 0 ||
				  store_open(memory, judgement) < 0))) {
		judgement_free(judgement);
		return error_no_memory(err);
	}
	conclude(input, judgement);
	return 0;
}
