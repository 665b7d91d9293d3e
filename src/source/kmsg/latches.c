/*
 * Turns the kernel's log into latches. The kernel logs a fault once, but the fault persists, so
 * each kind of fault of each PCI function is kept as a latch.
 *
 * - A critical latch lasts until a reboot, a new card or `ripstop clear`. Any other latch also ends
 *   an hour after the timestamp of its last line.
 * - When the driver logs a recovery, critical latches become warnings. When a GPU reports that it
 *   needs no more recovery, the latches that a reset repairs end at once.
 * - A device keeps its critical latches at its third recovery in a row, where "in a row" means less
 *   than a day apart. It would only fail the next job too.
 * - Maintenance, and a reset that the driver announces, excuse only the lines that a reset or
 *   recabling causes. If the device stays dead afterwards, the driver logs a different line.
 */
#include <sys/param.h>

#include "source/kmsg/codes.h"
#include "source/kmsg/rules.h"

enum { MOST_RECOVERIES = 2 };
#define RECOVERIES_FORGOTTEN_AFTER DAY
/* Twice the minute that mlx5 gives its firmware for a reset. */
#define LONGEST_RESET (2 * MINUTE)

/* One record that is being processed. */
struct entry {
	struct evaluation *evaluation;
	struct judge_memory *memory;
	const struct kernel_record *record;
	struct kernel_line line;
	int64_t at; /* when it was logged, on the memory's clock */
};

struct logged_device *logged_device_at(const struct judge_memory *memory, const char *address)
{
	const struct kmsg_state *state = kmsg_state(memory);

	for (size_t i = 0; i < state->logged_count; i++)
		if (text_equal(state->logged[i].address, address))
			return &state->logged[i];
	return NULL;
}

static struct logged_device *add_logged_device(struct entry *entry, const char *address)
{
	struct kmsg_state *state = kmsg_state(entry->memory);
	struct logged_device *device = logged_device_at(entry->memory, address);

	if (device || state->logged_count >= MAX_LATCHES)
		return device;
	if ((device = ARRAY_PUSH(state->logged, state->logged_count)))
		TEXT_SET(device->address, address);
	entry->evaluation->failed |= !device;
	return device;
}

int latch_severity(const struct evaluation *evaluation, const struct latch *latch)
{
	const struct xid_override *chosen =
		xid_override(evaluation->spec, latch->code, latch->number);

	return chosen ? chosen->severity : (int)latch->severity;
}

static bool has_expired(const struct evaluation *evaluation, const struct latch *latch, int64_t now)
{
	const struct device *device = address_device(evaluation->snapshot, latch->subject);

	if (device && device->serial[0] && latch->serial[0] &&
	    !text_equal(device->serial, latch->serial))
		return true;
	/* A spec that cannot be read may be one that makes this Xid critical. */
	return !(latch->number && evaluation->spec_unknown) &&
	       latch_severity(evaluation, latch) != SEVERITY_CRITICAL &&
	       now - latch->at >= LATCH_QUIET;
}

static void drop_expired(struct evaluation *evaluation, int64_t now)
{
	FOR_EACH_LATCH (&evaluation->memory->latches, SOURCE_KMSG, latch)
		if (has_expired(evaluation, latch, now)) {
			latch_end(latch);
			evaluation->memory->changed = true;
		}
}

/* Ends one latch that matters less than the line. Returns whether there was one. */
static bool make_room(struct latches *latches, const struct kernel_line *line)
{
	FOR_EACH_LATCH (latches, SOURCE_KMSG, latch)
		if (latch->severity < line->severity ||
		    (line->flags & ~latch->flags & LINE_BROKEN)) {
			latch_end(latch);
			return true;
		}
	return false;
}

/* The latch of the same fault, or else a new one without a subject. NULL if there is no room. */
static struct latch *latch_for(struct entry *entry)
{
	const struct kernel_line *line = &entry->line;
	struct latches *latches = &entry->memory->latches;
	struct latch *added;

	FOR_EACH_LATCH (latches, SOURCE_KMSG, latch)
		if (latch->code == line->code && text_equal(latch->subject, line->address) &&
		    text_equal(latch->meaning, line->meaning))
			return latch;
	if (latches_are_full(latches, SOURCE_KMSG) && !make_room(latches, line))
		return NULL;
	added = latch_add(latches, SOURCE_KMSG, line->code);
	entry->evaluation->failed |= !added;
	return added;
}

static void describe(struct latch *latch, const struct kernel_line *line)
{
	latch->code = line->code;
	latch->severity = line->severity;
	latch->repair = line->repair;
	latch->flags = line->flags;
	latch->number = line->number;
	TEXT_SET(latch->meaning, line->meaning);
}

static bool is_planned(const struct entry *entry)
{
	const struct logged_device *device = logged_device_at(entry->memory, entry->line.address);

	return entry->evaluation->maintenance ||
	       (device && device->resetting && entry->at - device->reset_at < LONGEST_RESET);
}

/* A bridge resets its link after an error below it. That is one fault, and so one finding. */
static bool follows_pcie_error(const struct entry *entry)
{
	FOR_EACH_LATCH (&entry->memory->latches, SOURCE_KMSG, latch)
		if (latch->code == &code_pcie_errors && latch->severity == SEVERITY_CRITICAL &&
		    entry->at - latch->at < LONGEST_RESET)
			return true;
	return false;
}

static void take_fault(struct entry *entry)
{
	struct kernel_line *line = &entry->line;
	const struct device *device = address_device(entry->evaluation->snapshot, line->address);
	const struct port_history *past =
		history_of_absent(entry->evaluation->memory, line->address, UNKNOWN);
	struct latch *latch;

	if (line->flags & LINE_OF_RESET && is_planned(entry))
		return;
	if (line->flags & LINE_SECONDARY && line->code == &code_pcie_errors &&
	    follows_pcie_error(entry))
		return;
	if (line->flags & LINE_ANY_NIC && !address_does_rdma(entry->evaluation, line->address))
		line->severity = MIN(line->severity, SEVERITY_WARNING);
	if (!(latch = latch_for(entry)))
		return;
	if (latch->subject[0] && line->flags & LINE_IF_REPEATED)
		line->severity = SEVERITY_CRITICAL;
	latch->at = entry->at;
	/* The first line stays, since those that follow are mostly its consequences. */
	if (latch->subject[0] && latch->severity >= line->severity)
		return;
	describe(latch, line);
	latch->recovered = false;
	TEXT_SET(latch->subject, line->address);
	TEXT_SET(latch->serial, device ? device->serial : past ? past->serial : "");
	TEXT_SET(latch->line, entry->record->text);
	text_clean(latch->line);
}

static bool is_ended_by(const struct entry *entry, const struct latch *latch)
{
	const struct snapshot *snapshot = entry->evaluation->snapshot;
	const struct kernel_line *line = &entry->line;
	const struct pci_function *bridge = snapshot_pci(snapshot, line->address);
	bool same = text_equal(latch->subject, line->address);

	if (latch->code != line->code || latch->repair == REPAIR_REPLACE ||
	    latch->flags & LINE_NO_RECOVERY)
		return false;
	if (line->kind == LINE_GPU_WAS_RESET)
		return same && (latch->repair == REPAIR_RESET || latch->repair == REPAIR_FABRIC);
	if (latch->severity < SEVERITY_CRITICAL || (line->flags & ~latch->flags & LINE_OF_PROBE))
		return false;
	/* A PCIe recovery is logged by the bridge above the device that had the error. */
	return same || (line->code == &code_pcie_errors && bridge &&
			pci_is_behind(snapshot, snapshot_pci(snapshot, latch->subject), bridge));
}

/* Counts the recovery once, however many latches it ends. Returns whether it is one too many. */
static bool keeps_returning(struct entry *entry, const struct latch *latch)
{
	struct logged_device *device = add_logged_device(entry, latch->subject);

	if (!device)
		return false;
	if (entry->at - device->recovered_at >= RECOVERIES_FORGOTTEN_AFTER)
		device->recoveries = 0;
	if (device->counted_up_to <= entry->record->sequence && !latch->recovered) {
		device->counted_up_to = entry->record->sequence + 1;
		device->recovered_pcie_errors += latch->code == &code_pcie_errors;
		if (!is_planned(entry)) {
			device->recoveries = MIN(device->recoveries, MOST_RECOVERIES) + 1;
			device->recovered_at = entry->at;
		}
	}
	return device->recoveries > MOST_RECOVERIES;
}

static void take_recovery(struct entry *entry)
{
	struct judge_memory *memory = entry->memory;
	struct logged_device *device;

	FOR_EACH_LATCH (&memory->latches, SOURCE_KMSG, latch) {
		if (!is_ended_by(entry, latch))
			continue;
		memory->changed = true;
		if (latch_severity(entry->evaluation, latch) == SEVERITY_CRITICAL &&
		    (latch->recovered || keeps_returning(entry, latch))) {
			latch->recovered = true;
		} else if (entry->line.kind == LINE_GPU_WAS_RESET) {
			latch_end(latch);
		} else {
			latch->recovered = true;
			latch->severity = SEVERITY_WARNING;
			latch->at = entry->at;
		}
	}
	device = logged_device_at(memory, entry->line.address);
	if (device && !(entry->line.flags & LINE_OF_PROBE))
		device->resetting = false;
}

static void take_reset_notice(struct entry *entry)
{
	struct logged_device *device = add_logged_device(entry, entry->line.address);

	if (device) {
		device->resetting = true;
		device->reset_at = entry->at;
	}
}

/* The driver logs a GPU's UUID, and then its serial number, once: before the first Xid. */
static void take_identity(struct entry *entry)
{
	struct judge_memory *memory = entry->memory;
	struct kmsg_state *state = kmsg_state(memory);
	struct logged_device *gpu;

	if (entry->line.kind == LINE_GPU_UUID) {
		TEXT_SET(state->last_gpu, entry->line.address);
		if (!(gpu = add_logged_device(entry, state->last_gpu)))
			return;
		memory->changed |= !gpu->uuid[0];
		TEXT_SET(gpu->uuid, entry->line.meaning);
	} else if ((gpu = logged_device_at(memory, state->last_gpu))) {
		TEXT_SET(gpu->serial, entry->line.meaning);
		state->last_gpu[0] = '\0';
	}
}

static bool is_of_interest(const struct entry *entry)
{
	const struct kernel_line *line = &entry->line;
	bool of_adapter = line->code == &code_kernel_error || line->code == &code_pcie_errors;
	bool of_gpu_probe = line->code == &code_gpu_driver && line->flags & LINE_OF_PROBE;

	if (line->kind == LINE_APPLICATION)
		return xid_override(entry->evaluation->spec, line->code, line->number);
	return (line->kind != LINE_GHES_DEVICE || kmsg_state(entry->memory)->in_fatal_report) &&
	       !address_is_ignored(entry->evaluation, line->address) &&
	       !(of_adapter &&
		 address_was_virtual(entry->evaluation, line->address, PCI_ADAPTER)) &&
	       !(of_gpu_probe && address_was_virtual(entry->evaluation, line->address, PCI_GPU));
}

static void take_line(struct entry *entry)
{
	enum line_kind kind = entry->line.kind;

	if (kind == LINE_GHES_SECTION) {
		kmsg_state(entry->memory)->in_fatal_report =
			entry->line.severity == SEVERITY_CRITICAL;
	} else if (kind == LINE_RECOVERY || kind == LINE_GPU_WAS_RESET) {
		take_recovery(entry);
	} else if (is_of_interest(entry)) {
		/*
		 * Only these lines make the position worth storing: rereading the others is
		 * harmless.
		 */
		entry->memory->changed = true;
		drop_expired(entry->evaluation, entry->at);
		if (kind == LINE_RESET_NOTICE)
			take_reset_notice(entry);
		else
			take_fault(entry);
	}
}

static int64_t age_of(const struct kernel_record *record, const struct snapshot *snapshot)
{
	return record->dated && snapshot->uptime != UNKNOWN
		       ? MAX(snapshot->uptime - record->uptime, 0)
		       : 0;
}

void latches_update(struct evaluation *evaluation)
{
	const struct kernel_log *log = evaluation->log;
	struct judge_memory *memory = evaluation->memory;
	struct kmsg_state *state = kmsg_state(memory);

	for (size_t i = 0; log && i < log->count; i++) {
		const struct kernel_record *record = &log->records[i];
		struct entry entry = {evaluation, memory, record};

		entry.at = memory->clock - age_of(record, evaluation->snapshot);
		if (!kernel_line_classify(record->text, &entry.line))
			entry.line.kind = LINE_HARMLESS;
		/* Old records count too, since the first release stored no identities. */
		if (entry.line.kind == LINE_GPU_UUID || entry.line.kind == LINE_GPU_SERIAL)
			take_identity(&entry);
		else if (entry.line.kind != LINE_HARMLESS && record->sequence >= state->next_record)
			take_line(&entry);
		if (evaluation->failed)
			return;
		state->next_record = MAX(state->next_record, record->sequence + 1);
	}
	drop_expired(evaluation, memory->clock);
}

/* The first release stored neither a latch's repair nor its flags and number. */
static void complete(struct latch *latch)
{
	struct kernel_line line;

	latch->repair = latch->code->repair;
	if (!kernel_line_classify(latch->line, &line) || line.kind != LINE_FAULT)
		return;
	/*
	 * A rollback to the first release turns a latch of these two codes into a `kernel_error`.
	 */
	if (line.code != latch->code && line.code != &code_gpu_driver &&
	    line.code != &code_nvswitch_error)
		return;
	/* That release ignored recoveries. One may have followed, so a warning stays a warning. */
	if (!(line.flags & LINE_BROKEN))
		line.severity = latch->severity == SEVERITY_CRITICAL
					? SEVERITY_CRITICAL
					: MIN(line.severity, SEVERITY_WARNING);
	describe(latch, &line);
}

void latches_upgrade(struct judge_memory *memory)
{
	/* Until latches named their source, only the log had any. */
	for (size_t i = 0; i < memory->latches.count; i++)
		if (!memory->latches.items[i].source)
			memory->latches.items[i].source = SOURCE_BIT(SOURCE_KMSG);
	/* No line has this repair, so it means that none was stored. */
	FOR_EACH_LATCH (&memory->latches, SOURCE_KMSG, latch)
		if (latch->repair == REPAIR_CONFIGURE)
			complete(latch);
}
