/*
 * What the kernel's log has said of each device in this boot. A line is said once and its fault
 * stays, so each kind of fault of each PCI function is kept as a latch.
 *
 * - A critical latch lasts until a reboot, a new card or `ripstop clear`. A lesser one also ends
 *   an hour after its last line, by the record's own time.
 * - A recovery that the driver logs turns critical latches into warnings. When a GPU says that it
 *   needs no recovery any more, the latches that a reset cures end at once.
 * - A device that needs a third recovery, with less than a day between each and the next, keeps
 *   its latches: it would only fail the next job too.
 * - Maintenance, and a reset that the driver announces, excuse only the lines that a reset or
 *   recabling causes. If the device then stays dead, the driver says so in other words.
 */
#include <sys/param.h>

#include "source/kmsg/codes.h"
#include "source/kmsg/rules.h"

enum { MOST_RECOVERIES = 2 };
#define RECOVERIES_FORGOTTEN_AFTER DAY
/* Twice the minute that mlx5 gives its firmware for a reset. */
#define LONGEST_RESET (2 * MINUTE)

/* One line, on its way into the memory. */
struct entry {
	struct evaluation *evaluation;
	struct judge_memory *memory;
	const struct kernel_record *record;
	struct kernel_line line;
	int64_t at; /* when it was logged, on the memory's clock */
};

struct logged_device *logged_device_at(const struct judge_memory *memory, const char *address)
{
	for (size_t i = 0; memory && i < memory->logged_count; i++)
		if (text_equal(memory->logged[i].address, address))
			return &memory->logged[i];
	return NULL;
}

static struct logged_device *add_logged_device(struct entry *entry, const char *address)
{
	struct judge_memory *memory = entry->memory;
	struct logged_device *device = logged_device_at(memory, address);

	if (device || memory->logged_count >= MAX_LATCHES)
		return device;
	if ((device = ARRAY_PUSH(memory->logged, memory->logged_count)))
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

static bool has_lapsed(const struct evaluation *evaluation, const struct latch *latch, int64_t now)
{
	const struct device *device = address_device(evaluation->snapshot, latch->address);

	if (device && device->serial[0] && latch->serial[0] &&
	    !text_equal(device->serial, latch->serial))
		return true;
	/* A spec that cannot be read may be one that makes this Xid critical. */
	return !(latch->number && evaluation->spec_unknown) &&
	       latch_severity(evaluation, latch) != SEVERITY_CRITICAL &&
	       now - latch->at >= LATCH_QUIET;
}

static void drop_lapsed(struct evaluation *evaluation, struct judge_memory *memory, int64_t now)
{
	for (size_t i = memory->latch_count; i--;)
		if (has_lapsed(evaluation, &memory->latches[i], now)) {
			ARRAY_REMOVE(memory->latches, memory->latch_count, i);
			memory->changed = true;
		}
}

/* The latch of the same fault, or a new one, which may displace one that matters less; or NULL. */
static struct latch *latch_for(struct entry *entry)
{
	const struct kernel_line *line = &entry->line;
	struct judge_memory *memory = entry->memory;
	struct latch *latch;

	for (size_t i = 0; i < memory->latch_count; i++) {
		latch = &memory->latches[i];
		if (latch->code == line->code && text_equal(latch->address, line->address) &&
		    text_equal(latch->meaning, line->meaning))
			return latch;
	}
	for (size_t i = 0; memory->latch_count >= MAX_LATCHES && i < memory->latch_count; i++)
		if (memory->latches[i].severity < line->severity ||
		    (line->flags & ~memory->latches[i].flags & LINE_BROKEN))
			ARRAY_REMOVE(memory->latches, memory->latch_count, i);
	if (memory->latch_count >= MAX_LATCHES)
		return NULL;
	latch = ARRAY_PUSH(memory->latches, memory->latch_count);
	entry->evaluation->failed |= !latch;
	return latch;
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

/* A bridge resets its link because of an error below it, and one fault gives one finding. */
static bool follows_pcie_error(const struct entry *entry)
{
	for (size_t i = 0; i < entry->memory->latch_count; i++) {
		const struct latch *latch = &entry->memory->latches[i];

		if (latch->code == &code_pcie_errors && latch->severity == SEVERITY_CRITICAL &&
		    entry->at - latch->at < LONGEST_RESET)
			return true;
	}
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
	if (latch->address[0] && line->flags & LINE_IF_REPEATED)
		line->severity = SEVERITY_CRITICAL;
	latch->at = entry->at;
	/* The first line stays, since those that follow are mostly its consequences. */
	if (latch->address[0] && latch->severity >= line->severity)
		return;
	describe(latch, line);
	latch->recovered = false;
	TEXT_SET(latch->address, line->address);
	TEXT_SET(latch->serial, device ? device->serial : past ? past->serial : "");
	TEXT_SET(latch->line, entry->record->text);
	text_clean(latch->line);
}

static bool is_cured(const struct entry *entry, const struct latch *latch)
{
	const struct snapshot *snapshot = entry->evaluation->snapshot;
	const struct kernel_line *line = &entry->line;
	const struct pci_function *bridge = snapshot_pci(snapshot, line->address);
	bool same = text_equal(latch->address, line->address);

	if (latch->code != line->code || latch->repair == REPAIR_REPLACE ||
	    latch->flags & LINE_NO_RECOVERY)
		return false;
	if (line->kind == LINE_GPU_WAS_RESET)
		return same && (latch->repair == REPAIR_RESET || latch->repair == REPAIR_FABRIC);
	if (latch->severity < SEVERITY_CRITICAL || (line->flags & ~latch->flags & LINE_OF_PROBE))
		return false;
	/* A PCIe recovery is logged by the bridge above the device that had the error. */
	return same || (line->code == &code_pcie_errors && bridge &&
			pci_is_behind(snapshot, snapshot_pci(snapshot, latch->address), bridge));
}

/* Counts the recovery once, however many latches it cures. Returns whether it is one too many. */
static bool keeps_returning(struct entry *entry, const struct latch *latch)
{
	struct logged_device *device = add_logged_device(entry, latch->address);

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

	for (size_t i = memory->latch_count; i--;) {
		struct latch *latch = &memory->latches[i];

		if (!is_cured(entry, latch))
			continue;
		memory->changed = true;
		if (latch_severity(entry->evaluation, latch) == SEVERITY_CRITICAL &&
		    (latch->recovered || keeps_returning(entry, latch))) {
			latch->recovered = true;
		} else if (entry->line.kind == LINE_GPU_WAS_RESET) {
			ARRAY_REMOVE(memory->latches, memory->latch_count, i);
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
	struct logged_device *gpu;

	if (entry->line.kind == LINE_GPU_UUID) {
		TEXT_SET(memory->last_gpu, entry->line.address);
		if (!(gpu = add_logged_device(entry, memory->last_gpu)))
			return;
		memory->changed |= !gpu->uuid[0];
		TEXT_SET(gpu->uuid, entry->line.meaning);
	} else if ((gpu = logged_device_at(memory, memory->last_gpu))) {
		TEXT_SET(gpu->serial, entry->line.meaning);
		memory->last_gpu[0] = '\0';
	}
}

static bool is_of_interest(const struct entry *entry)
{
	const struct kernel_line *line = &entry->line;
	bool of_adapter = line->code == &code_kernel_error || line->code == &code_pcie_errors;
	bool of_gpu_probe = line->code == &code_gpu_driver && line->flags & LINE_OF_PROBE;

	if (line->kind == LINE_APPLICATION)
		return xid_override(entry->evaluation->spec, line->code, line->number);
	return (line->kind != LINE_GHES_DEVICE || entry->memory->in_fatal_report) &&
	       !address_is_ignored(entry->evaluation, line->address) &&
	       !(of_adapter &&
		 address_was_virtual(entry->evaluation, line->address, PCI_ADAPTER)) &&
	       !(of_gpu_probe && address_was_virtual(entry->evaluation, line->address, PCI_GPU));
}

static void take_line(struct entry *entry)
{
	enum line_kind kind = entry->line.kind;

	if (kind == LINE_GHES_SECTION) {
		entry->memory->in_fatal_report = entry->line.severity == SEVERITY_CRITICAL;
	} else if (kind == LINE_RECOVERY || kind == LINE_GPU_WAS_RESET) {
		take_recovery(entry);
	} else if (is_of_interest(entry)) {
		/* Other lines need not be stored as read: to read them again does no harm. */
		entry->memory->changed = true;
		drop_lapsed(entry->evaluation, entry->memory, entry->at);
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

void latches_update(struct evaluation *evaluation, struct judge_memory *memory,
		    const struct kernel_log *log)
{
	for (size_t i = 0; log && i < log->count; i++) {
		const struct kernel_record *record = &log->records[i];
		struct entry entry = {evaluation, memory, record};

		entry.at = memory->clock - age_of(record, evaluation->snapshot);
		if (!kernel_line_classify(record->text, &entry.line))
			entry.line.kind = LINE_HARMLESS;
		/* Even from a record that was read before, since the first release kept none. */
		if (entry.line.kind == LINE_GPU_UUID || entry.line.kind == LINE_GPU_SERIAL)
			take_identity(&entry);
		else if (entry.line.kind != LINE_HARMLESS &&
			 record->sequence >= memory->next_record)
			take_line(&entry);
		if (evaluation->failed)
			return;
		memory->next_record = MAX(memory->next_record, record->sequence + 1);
	}
	drop_lapsed(evaluation, memory, memory->clock);
}

void latches_upgrade(struct judge_memory *memory)
{
	for (size_t i = 0; i < memory->latch_count; i++) {
		struct latch *latch = &memory->latches[i];
		struct kernel_line line;

		/* No line has this repair, so none was stored. */
		if (latch->repair != REPAIR_CONFIGURE)
			continue;
		latch->repair = latch->code->repair;
		if (!kernel_line_classify(latch->line, &line) || line.kind != LINE_FAULT)
			continue;
		/* A latch of these codes has been a `kernel_error` during a rollback. */
		if (line.code != latch->code && line.code != &code_gpu_driver &&
		    line.code != &code_nvswitch_error)
			continue;
		/* The first release passed over any recovery that followed, so that is not known.
		 */
		if (!(line.flags & LINE_BROKEN))
			line.severity = latch->severity == SEVERITY_CRITICAL
						? SEVERITY_CRITICAL
						: MIN(line.severity, SEVERITY_WARNING);
		describe(latch, &line);
	}
}
