/*
 * Raises findings from the latches of the kernel's log. A card has one finding for each code. That
 * finding quotes the most informative line, and asks for the biggest repair that any critical latch
 * of the card needs.
 */
#include "source/kmsg/rules.h"

#include <sys/param.h>

#include "inventory/severity.h"
#include "inventory/subjects.h"
#include "source/kmsg/codes.h"

/* `xids` and `sxids` are more specific than the spec's `severity`, and so override it. */
static int chosen_severity(const struct evaluation *evaluation, const struct latch *latch)
{
	int for_code = spec_severity(evaluation->spec, latch->code);

	return for_code == UNKNOWN || xid_override(evaluation->spec, latch->code, latch->number)
		       ? latch_severity(evaluation, latch)
		       : for_code;
}

/* The first of a card's latches with the highest rank is quoted. A latch that is off ranks 0. */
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
	       (a->code == &code_pcie_errors ? text_equal(a->subject, b->subject)
					     : same_card(a->subject, b->subject));
}

static bool is_quoted(const struct evaluation *evaluation, const struct latch *latch)
{
	int own = rank(evaluation, latch);

	FOR_EACH_LATCH (&evaluation->memory->latches, SOURCE_KMSG, other) {
		if (share_a_finding(latch, other) &&
		    rank(evaluation, other) + (other < latch) > own &&
		    !address_is_ignored(evaluation, other->subject))
			return false;
	}
	return own && !address_is_ignored(evaluation, latch->subject);
}

static void add_other_latches(const struct evaluation *evaluation, const struct latch *quoted,
			      struct finding *finding)
{
	finding->repair = quoted->repair;
	FOR_EACH_LATCH (&evaluation->memory->latches, SOURCE_KMSG, latch) {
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

static struct finding finding_of(struct evaluation *evaluation, const struct latch *latch)
{
	struct finding finding = finding_about_address(evaluation, latch->code, latch->subject);
	bool lasts = latch_severity(evaluation, latch) == SEVERITY_CRITICAL;
	const char *since = !latch->recovered ? ""
			    : lasts	      ? ", and it keeps returning after each recovery"
					      : ", and its driver has recovered it";
	const char *action;

	finding.severity = (enum severity)chosen_severity(evaluation, latch);
	add_other_latches(evaluation, latch, &finding);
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
	if (text_equal(latch->subject, SOME_GPU))
		finding.pci[0] = '\0';
	if (latch->code == &code_gpu_xid || latch->code == &code_gpu_driver)
		WORDS_ADD(finding.affects, finding.pci);
	return finding;
}

/* As with any dead device, it is critical unless the groups of the adapters behind it say less. */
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

static void raise_latch(struct evaluation *evaluation, const struct latch *latch)
{
	struct finding finding = finding_of(evaluation, latch), *raised;

	if (evaluation->oneshot) {
		/* Nothing could clear a critical finding here for the rest of the boot. */
		finding.clears[0] = '\0';
		finding.broken = false;
		TEXT_SET(finding.action, "A single check cannot tell whether this was fixed; "
					 "ripstop status has the agent's verdict.");
		evaluation_raise(evaluation, &finding, MIN(finding.severity, SEVERITY_WARNING));
	} else if (latch->flags & LINE_CUT_OFF) {
		evaluation_raise(evaluation, &finding,
				 cut_off_max_severity(evaluation, latch->subject));
	} else if (latch->code == &code_pcie_errors) {
		raise_pcie_errors(evaluation, &finding);
	} else {
		raise_dead_device(evaluation, &finding);
	}
	/* Raising applied the spec's `severity`, but its entry for this Xid takes precedence. */
	raised = findings_find(&evaluation->found, finding.code, finding.subject);
	if (raised && xid_override(evaluation->spec, latch->code, latch->number))
		raised->severity = MIN(finding.severity,
				       evaluation->oneshot ? SEVERITY_WARNING : SEVERITY_CRITICAL);
	/*
	 * The severity depends on the spec, or on the ports behind the address, if they are known.
	 */
	if ((evaluation->spec_unknown && latch->number) ||
	    (evaluation->snapshot->unreadable[0] && latch->code == &code_pcie_errors))
		evaluation_keep_open(evaluation, finding.code, finding.subject);
}

/* The log is the only source of a GPU's UUID here, so other sources' findings get it too. */
static void identify_gpus(struct evaluation *evaluation)
{
	for (size_t i = 0; i < evaluation->found.count; i++) {
		struct finding *finding = &evaluation->found.items[i];
		const struct logged_device *gpu =
			logged_device_at(evaluation->memory, finding->pci);

		if (!gpu || !gpu->uuid[0])
			continue;
		TEXT_SET(finding->uuid, gpu->uuid);
		if (!finding->serial[0])
			TEXT_SET(finding->serial, gpu->serial);
	}
}

static void judge_latches(struct evaluation *evaluation)
{
	FOR_EACH_LATCH (&evaluation->memory->latches, SOURCE_KMSG, latch)
		if (is_quoted(evaluation, latch))
			raise_latch(evaluation, latch);
	identify_gpus(evaluation);
}

static int64_t recovered_errors(const struct kmsg_state *state, const char *address)
{
	int64_t most = 0;

	for (size_t i = 0; i < state->logged_count; i++)
		if (same_card(state->logged[i].address, address))
			most = MAX(most, state->logged[i].recovered_pcie_errors);
	return most;
}

/* The rules about AER counts run before ours, and must already know of each recovery. */
static void prepare(struct evaluation *evaluation)
{
	const struct histories *histories = histories_of(evaluation->memory);

	latches_update(evaluation);
	for (size_t i = 0; i < histories->function_count; i++)
		histories->functions[i].recovered_errors = recovered_errors(
			kmsg_state(evaluation->memory), histories->functions[i].address);
}

static void reboot(struct judge_memory *memory)
{
	kmsg_state(memory)->next_record = 0;
	kmsg_state(memory)->logged_count = 0;
}

/* A card has one finding for all of its functions, so clearing it covers them all. */
static void clear(struct judge_memory *memory, const struct code *code, const char *subject)
{
	struct kmsg_state *state = kmsg_state(memory);

	FOR_EACH_LATCH (&memory->latches, SOURCE_KMSG, latch)
		if (latch->code == code && same_card(latch->subject, subject))
			latch_end(latch);
	for (size_t i = 0; i < state->logged_count; i++)
		if (same_card(state->logged[i].address, subject)) {
			state->logged[i].recoveries = 0;
			if (code == &code_pcie_errors)
				state->logged[i].recovered_pcie_errors = 0;
		}
}

#define OWNER struct logged_device
static const struct state_field logged_fields[] = {
	{FIELD(TEXT, address)},
	{FIELD(TEXT, uuid)},
	{FIELD(TEXT, serial)},
	{FIELD(BOOL, resetting)},
	{FIELD(INT64, reset_at)},
	{FIELD(INT, recoveries)},
	{FIELD(INT64, recovered_at)},
	{FIELD(INT64, recovered_pcie_errors)},
	{0},
};
#undef OWNER

#define OWNER struct kmsg_state
static const struct state_field state_fields[] = {
	{FIELD(UINT64, next_record)},
	{COUNTED(LIST, logged, logged_count, logged_fields)},
	{0},
};
#undef OWNER

static const struct state_type state_type = {sizeof(struct kmsg_state), state_fields};

const struct source_rules kmsg_rules = {
	.prepare = prepare,
	.judge = judge_latches,
	.judges_from_memory = true,
	.state = &state_type,
	.upgrade = latches_upgrade,
	.reboot = reboot,
	.clear = clear,
};
