/* AER counts: a fatal error at once, and the others by their rate. */
#include <sys/param.h>

#include "judge/evaluation.h"

enum { MOST_BRIDGES = 32 };

static const char *const meter_names[AER_FATAL] = {"aer_correctable", "aer_nonfatal"};

static bool was_behind(const struct judge_memory *memory, const struct function_history *function,
		       const char *top)
{
	/* The limit ends a loop in a damaged memory. */
	for (int depth = 0; function && depth < MOST_BRIDGES; depth++) {
		const char *parent = function->parent;

		if (text_equal(function->address, top))
			return true;
		function = NULL;
		for (size_t i = 0; !function && i < memory->function_count; i++)
			if (text_equal(memory->functions[i].address, parent))
				function = &memory->functions[i];
	}
	return false;
}

struct vanished vanished_behind(const struct evaluation *evaluation, const char *address)
{
	const struct judge_memory *memory = evaluation->memory;
	struct vanished gone = {0};

	for (size_t i = 0; memory && i < memory->function_count; i++) {
		const struct function_history *function = &memory->functions[i];
		/* A driver may remove the RDMA device, while its function stays on the bus. */
		const struct port_history *port =
			history_of_absent(memory, function->address, UNKNOWN);
		const struct spec_group *group =
			port ? spec_group(evaluation->spec, port->group) : NULL;
		bool gpu =
			function->is_gpu && !snapshot_pci(evaluation->snapshot, function->address);

		if ((!gpu && !port) || !was_behind(memory, function, address))
			continue;
		gone.gpu |= gpu;
		gone.port |= port != NULL;
		if (group && (!gone.group || group->severity > gone.group->severity))
			gone.group = group;
	}
	return gone;
}

/* A group that still has its count has had a spare for the port. */
static int max_severity_of_vanished(const struct evaluation *evaluation, const char *address)
{
	struct vanished gone = vanished_behind(evaluation, address);
	int worst = gone.gpu ? (int)gpu_max_severity(evaluation) : UNKNOWN;

	if (gone.group && (gone.group->count == UNKNOWN ||
			   findings_find(&evaluation->found, &code_port_count, gone.group->name)))
		worst = MAX(worst, (int)gone.group->severity);
	return worst;
}

static enum severity max_severity_behind(struct evaluation *evaluation,
					 const struct finding *finding)
{
	const struct snapshot *snapshot = evaluation->snapshot;
	const struct pci_function *top = snapshot_pci(snapshot, finding->subject);
	enum severity severity = evaluation_severity(evaluation, finding);
	int worst = max_severity_of_vanished(evaluation, finding->subject);

	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (top && (pci_is_behind(snapshot, judged->function, top) ||
			    same_card(judged->device->pci, top->address))) {
			int max_severity = (int)port_max_severity(evaluation, judged, severity);

			worst = MAX(max_severity, worst);
		}
	for (size_t i = 0; top && i < snapshot->pci_count; i++)
		if (snapshot->pci[i].kind == PCI_GPU && (int)gpu_max_severity(evaluation) > worst &&
		    pci_is_behind(snapshot, &snapshot->pci[i], top))
			worst = (int)gpu_max_severity(evaluation);
	return worst == UNKNOWN ? SEVERITY_WARNING : (enum severity)worst;
}

void raise_pcie_errors(struct evaluation *evaluation, struct finding *finding)
{
	enum severity max_severity = max_severity_behind(evaluation, finding);

	/* The functions of a card share one link, and each of them counts its errors. */
	for (size_t i = 0; i < evaluation->found.count; i++) {
		const struct finding *other = &evaluation->found.items[i];

		if (other->code == &code_pcie_errors && same_card(other->subject, finding->subject))
			TEXT_SET(finding->subject, other->subject);
	}
	evaluation_raise(evaluation, finding, max_severity);
}

/* The histories are in the snapshot's order unless the tree has changed, so `hint` mostly hits. */
static struct function_history *history_of(struct evaluation *evaluation,
					   const struct pci_function *function, size_t hint)
{
	struct judge_memory *memory = evaluation->memory;
	struct function_history *history;

	for (size_t i = 0; i < memory->function_count; i++) {
		history = &memory->functions[(hint + i) % memory->function_count];
		if (text_equal(history->address, function->address))
			return history;
	}
	history = ARRAY_PUSH(memory->functions, memory->function_count);
	if (!history) {
		evaluation->failed = true;
		return NULL;
	}
	TEXT_SET(history->address, function->address);
	history->is_gpu = function->kind == PCI_GPU;
	for (size_t i = 0; i < COUNT(history->meters); i++)
		TEXT_SET(history->meters[i].name, meter_names[i]);
	return history;
}

static void follow_card(struct evaluation *evaluation, struct function_history *history,
			const struct pci_function *function)
{
	const struct device *device =
		function->kind == PCI_ADAPTER ? pci_device(evaluation->snapshot, function) : NULL;

	if (!device || !device->serial[0] || text_equal(device->serial, history->serial))
		return;
	for (size_t i = 0; history->serial[0] && i < COUNT(history->meters); i++) {
		meter_release(&history->meters[i]);
		history->meters[i].baseline.known = false;
	}
	TEXT_SET(history->serial, device->serial);
}

/* Maintenance excuses none of these: a reset that works causes no fatal error. */
static void read_fatal(struct evaluation *evaluation, struct function_history *history,
		       int64_t count)
{
	if (count == UNKNOWN)
		return;
	if (count < history->fatal)
		history->forgiven = 0;
	evaluation->memory->changed |= count != history->fatal;
	history->fatal = count;
}

static void read_counts(struct evaluation *evaluation, struct function_history *history,
			const struct pci_function *function, const struct spec_counter *limits)
{
	int64_t at = history_time(evaluation, function->read_at);

	history->read_at = function->read_at;
	follow_card(evaluation, history, function);
	read_fatal(evaluation, history, function->aer[AER_FATAL]);
	for (size_t i = 0; i < COUNT(history->meters); i++) {
		struct meter *meter = &history->meters[i];
		struct counter counter = {
			.value = (uint64_t)function->aer[i],
			.source = FROM_HW_COUNTERS,
			.known = function->aer[i] != UNKNOWN,
		};

		memory_note(evaluation->memory,
			    meter_read(meter, &limits[i], &counter, at,
				       history_is_excused(evaluation, meter->baseline.at)));
	}
}

static void raise_fatal(struct evaluation *evaluation, const struct pci_function *function,
			int64_t count)
{
	struct finding finding = finding_about_function(evaluation, &code_pcie_errors, function);

	TEXT_SET(finding.expected, "no fatal error");
	TEXT_FORMAT(finding.observed, "%lld fatal", (long long)count);
	TEXT_FORMAT(finding.message, "has had %lld fatal PCIe error%s since the node booted",
		    (long long)count, count == 1 ? "" : "s");
	TEXT_SET(finding.clears, CLEARS_AT_REBOOT);
	if (evaluation_relies_on(evaluation, function))
		raise_pcie_errors(evaluation, &finding);
}

static void raise_rates(struct evaluation *evaluation, const struct pci_function *function,
			const struct function_history *history)
{
	struct finding finding = finding_about_function(evaluation, &code_pcie_errors, function);

	finding.severity = SEVERITY_WARNING;
	TEXT_SET(finding.clears, CLEARS_WHEN_QUIET);
	for (size_t i = 0; i < COUNT(history->meters); i++) {
		if (meter_tripped(&history->meters[i]))
			meter_describe(&history->meters[i], &finding);
		if (history->meters[i].critical.tripped) {
			finding.severity = SEVERITY_CRITICAL;
			TEXT_SET(finding.clears, CLEARS_AT_REBOOT);
		}
	}
	if (evaluation_relies_on(evaluation, function))
		raise_pcie_errors(evaluation, &finding);
}

/* The count stays when the kernel recovers from an error, and the log's finding speaks of those. */
static int64_t recovered_errors(const struct judge_memory *memory, const char *address)
{
	int64_t most = 0;

	for (size_t i = 0; i < memory->logged_count; i++)
		if (same_card(memory->logged[i].address, address))
			most = MAX(most, memory->logged[i].recovered_pcie_errors);
	return most;
}

static bool has_open_fatal(const struct judge_memory *memory,
			   const struct function_history *history)
{
	return history->fatal > history->forgiven + recovered_errors(memory, history->address);
}

static void judge_over_time(struct evaluation *evaluation, const struct pci_function *function,
			    struct function_history *history, const struct spec_counter *limits)
{
	const struct pci_function *parent = pci_parent(evaluation->snapshot, function);
	bool tripped = false;

	if (parent && !history->parent[0])
		TEXT_SET(history->parent, parent->address);
	if (function->read_at != history->read_at)
		read_counts(evaluation, history, function, limits);
	for (size_t i = 0; i < COUNT(history->meters); i++) {
		if (!evaluation->spec_unknown &&
		    meter_reconsider(&history->meters[i], evaluation->spec))
			evaluation->memory->changed = true;
		tripped |= meter_tripped(&history->meters[i]) != NULL;
	}
	if (has_open_fatal(evaluation->memory, history))
		raise_fatal(evaluation, function, history->fatal);
	if (tripped)
		raise_rates(evaluation, function, history);
}

/* A function that has left the bus took its count along. */
static void keep_vanished_open(struct evaluation *evaluation)
{
	for (size_t i = 0; evaluation->memory && i < evaluation->memory->function_count; i++) {
		const struct function_history *history = &evaluation->memory->functions[i];

		if (history->fatal && has_open_fatal(evaluation->memory, history) &&
		    !snapshot_pci(evaluation->snapshot, history->address))
			evaluation_keep_open(evaluation, &code_pcie_errors, history->address);
	}
}

void judge_pcie_errors(struct evaluation *evaluation)
{
	struct spec_counter limits[AER_FATAL];

	keep_vanished_open(evaluation);
	for (size_t i = 0; i < COUNT(limits); i++)
		meter_limits(evaluation->spec, meter_names[i], &limits[i]);
	for (size_t i = 0; i < evaluation->snapshot->pci_count; i++) {
		const struct pci_function *function = &evaluation->snapshot->pci[i];
		struct function_history *history =
			evaluation->memory ? history_of(evaluation, function, i) : NULL;

		if (history)
			judge_over_time(evaluation, function, history, limits);
		else if (function->aer[AER_FATAL] > 0)
			raise_fatal(evaluation, function, function->aer[AER_FATAL]);
	}
}
