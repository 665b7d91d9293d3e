/*
 * Findings from the latches of the kernel's log. A card has one finding of each code. It quotes
 * the line that says most, and asks for the repair that all of its worst faults need.
 */
#include "source/kmsg/rules.h"
#include "source/kmsg/codes.h"

#include <sys/param.h>

/* `xids` and `sxids` say more exactly what is meant than the spec's `severity` does. */
static int chosen_severity(const struct evaluation *evaluation, const struct latch *latch)
{
	int for_code = spec_severity(evaluation->spec, latch->code);

	return for_code == UNKNOWN || xid_override(evaluation->spec, latch->code, latch->number)
		       ? latch_severity(evaluation, latch)
		       : for_code;
}

/* Of a card's latches, the first with the highest rank is quoted. One that is off has none. */
static int rank(const struct evaluation *evaluation, const struct latch *latch)
{
	int severity = chosen_severity(evaluation, latch);

	if (severity == XID_OFF)
		return 0;
	return 100 * (severity + 1) + 10 * (int)latch->severity +
	       (latch->flags & LINE_BROKEN ? 2 : !(latch->flags & LINE_SECONDARY));
}

/* Root ports can be functions of one device, and yet lead to different cards. */
static bool share_a_finding(const struct latch *a, const struct latch *b)
{
	return a->code == b->code &&
	       (a->code == &code_pcie_errors ? text_equal(a->address, b->address)
					     : same_card(a->address, b->address));
}

static bool is_quoted(const struct evaluation *evaluation, const struct judge_memory *memory,
		      const struct latch *latch)
{
	int own = rank(evaluation, latch);

	for (size_t i = 0; own && i < memory->latch_count; i++) {
		const struct latch *other = &memory->latches[i];

		if (share_a_finding(latch, other) &&
		    rank(evaluation, other) + (other < latch) > own &&
		    !address_is_ignored(evaluation, other->address))
			return false;
	}
	return own && !address_is_ignored(evaluation, latch->address);
}

static void add_other_latches(const struct evaluation *evaluation,
			      const struct judge_memory *memory, const struct latch *quoted,
			      struct finding *finding)
{
	finding->repair = quoted->repair;
	for (size_t i = 0; i < memory->latch_count; i++) {
		const struct latch *latch = &memory->latches[i];
		int severity = chosen_severity(evaluation, latch);

		if (!share_a_finding(quoted, latch) || severity == XID_OFF)
			continue;
		finding->broken |= (latch->flags & LINE_BROKEN) != 0;
		if (severity == SEVERITY_CRITICAL && latch->severity == SEVERITY_CRITICAL)
			finding->repair = MAX(finding->repair, latch->repair);
	}
}

/* NULL where the code's usual action fits. */
static const char *action_for(const struct latch *latch, enum repair repair)
{
	if (latch->recovered && latch->severity < SEVERITY_CRITICAL)
		return "The device works again; if the fault returns, reseat or replace the card.";
	if (repair == REPAIR_REPLACE)
		return "Run the vendor's diagnostics, and replace the GPU.";
	if (repair == REPAIR_RESEAT && latch->code != &code_pcie_errors)
		return "Check the card's cables, cooling and power, as the line suggests.";
	if (latch->code == &code_gpu_xid && latch->severity < SEVERITY_CRITICAL)
		return "Look the Xid up in NVIDIA's catalogue; if it returns, run the GPU's "
		       "diagnostics.";
	if (latch->code == &code_gpu_xid && repair == REPAIR_REBOOT)
		return "Power-cycle the node; if the Xid returns, reseat or replace the GPU.";
	if (latch->severity < SEVERITY_CRITICAL && repair == REPAIR_RESET)
		return "If the line keeps returning, reset the device and check its firmware.";
	return NULL;
}

static struct finding finding_of(struct evaluation *evaluation, const struct judge_memory *memory,
				 const struct latch *latch)
{
	struct finding finding = finding_about_address(evaluation, latch->code, latch->address);
	bool lasts = latch_severity(evaluation, latch) == SEVERITY_CRITICAL;
	const char *since = !latch->recovered ? ""
			    : lasts	      ? ", and it keeps returning after each recovery"
					      : ", and its driver has recovered it";
	const char *action;

	finding.severity = (enum severity)chosen_severity(evaluation, latch);
	add_other_latches(evaluation, memory, latch, &finding);
	TEXT_SET(finding.expected, "no such line in the kernel log");
	TEXT_SET(finding.observed, latch->line);
	TEXT_FORMAT(finding.message, "%s%s; the kernel logged \"%s\"", latch->meaning, since,
		    latch->line);
	TEXT_SET(finding.clears,
		 lasts ? CLEARS_AT_REBOOT : "after 1h without it, " CLEARS_AT_REBOOT);
	if ((action = action_for(latch, finding.repair)))
		TEXT_SET(finding.action, action);
	if (latch->code == &code_gpu_xid)
		finding.xid = latch->number;
	if (text_equal(latch->address, SOME_GPU))
		finding.pci[0] = '\0';
	if (latch->code == &code_gpu_xid || latch->code == &code_gpu_driver)
		WORDS_ADD(finding.affects, finding.pci);
	return finding;
}

/* As for any dead device, only the groups of the adapters behind it can make it less than critical.
 */
static enum severity cut_off_max_severity(const struct evaluation *evaluation, const char *address)
{
	const struct snapshot *snapshot = evaluation->snapshot;
	const struct pci_function *top = snapshot_pci(snapshot, address);
	struct vanished gone = vanished_behind(evaluation, address);
	int worst = gone.group ? (int)gone.group->severity : UNKNOWN;

	if (gone.gpu)
		return SEVERITY_CRITICAL;
	if (!gone.port && (!top || !evaluation_relies_on(evaluation, top)))
		return SEVERITY_WARNING;
	for (size_t i = 0; i < snapshot->pci_count; i++)
		if (snapshot->pci[i].kind == PCI_GPU &&
		    pci_is_behind(snapshot, &snapshot->pci[i], top))
			return SEVERITY_CRITICAL;
	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (judged->group && pci_is_behind(snapshot, judged->function, top))
			worst = MAX(worst, (int)judged->group->severity);
	return worst == UNKNOWN ? SEVERITY_CRITICAL : (enum severity)worst;
}

static void raise_latch(struct evaluation *evaluation, const struct judge_memory *memory,
			const struct latch *latch)
{
	struct finding finding = finding_of(evaluation, memory, latch), *raised;
	const struct open_finding *open = memory_find(memory, finding.code, finding.subject);

	if (!evaluation->memory) {
		/* A critical finding would hold the node for the rest of the boot. */
		finding.clears[0] = '\0';
		finding.broken = false;
		TEXT_SET(finding.action, "One look cannot tell whether this was mended since; "
					 "ripstop status has the agent's verdict.");
		evaluation_raise(evaluation, &finding, MIN(finding.severity, SEVERITY_WARNING));
	} else if (latch->flags & LINE_CUT_OFF) {
		evaluation_raise(evaluation, &finding,
				 cut_off_max_severity(evaluation, latch->address));
	} else if (latch->code == &code_pcie_errors) {
		raise_pcie_errors(evaluation, &finding);
	} else {
		raise_death(evaluation, &finding);
	}
	/* Raising applies the spec's `severity`, over which its choice for this number prevails. */
	raised = findings_find(&evaluation->found, finding.code, finding.subject);
	if (raised && xid_override(evaluation->spec, latch->code, latch->number))
		raised->severity = MIN(finding.severity,
				       evaluation->memory ? SEVERITY_CRITICAL : SEVERITY_WARNING);
	if (evaluation->spec_unknown && latch->number && open)
		evaluation_keep_open(evaluation, finding.code, finding.subject);
}

void judge_latches(struct evaluation *evaluation, const struct judge_memory *memory)
{
	for (size_t i = 0; i < memory->latch_count; i++)
		if (is_quoted(evaluation, memory, &memory->latches[i]))
			raise_latch(evaluation, memory, &memory->latches[i]);
	for (size_t i = 0; i < evaluation->found.count; i++) {
		struct finding *finding = &evaluation->found.items[i];
		const struct logged_device *gpu = logged_device_at(memory, finding->pci);

		if (!gpu || !gpu->uuid[0])
			continue;
		TEXT_SET(finding->uuid, gpu->uuid);
		if (!finding->serial[0])
			TEXT_SET(finding->serial, gpu->serial);
	}
}
