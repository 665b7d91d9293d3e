/* AER counts. A fatal error is a finding at once, and the others are judged by their rate. */
#include "source/pcie/rules.h"

/* What is remembered of one PCI function in this boot. */
struct aer_history {
	char serial[NAME_SIZE]; /* of the card that the meters have counted */
	int64_t read_at;	/* of the last reading that was counted; not stored */
	int64_t fatal;		/* the count of fatal errors */
	int64_t acknowledged;	/* how many of those `ripstop clear` has covered */
	struct meter meters[AER_FATAL];
};

#define OWNER struct aer_history
static const struct state_field aer_fields[] = {
	{FIELD(TEXT, serial)},
	{FIELD(INT64, fatal)},
	{FIELD_AS("forgiven", INT64, acknowledged)},
	{FIELD(ARRAY, meters), EACH(meters, meter_fields)},
	{0},
};
#undef OWNER

const struct state_type aer_history_type = {sizeof(struct aer_history), aer_fields};

static const char *const meter_names[AER_FATAL] = {"aer_correctable", "aer_nonfatal"};

static void follow_card(struct evaluation *evaluation, struct aer_history *history,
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
static void read_fatal(struct evaluation *evaluation, struct aer_history *history, int64_t count)
{
	if (count == UNKNOWN)
		return;
	if (count < history->fatal)
		history->acknowledged = 0;
	evaluation->memory->changed |= count != history->fatal;
	history->fatal = count;
}

static void read_counts(struct evaluation *evaluation, struct aer_history *history,
			const struct pci_function *function, const struct spec_counter *limits)
{
	int64_t at = evaluation_time(evaluation, function->read_at);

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

		if (!meter->name[0])
			TEXT_SET(meter->name, meter_names[i]);
		memory_note(evaluation->memory,
			    meter_read(meter, &limits[i], &counter, at,
				       evaluation_is_excused(evaluation, meter->baseline.at)));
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
			const struct aer_history *history)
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

/* The count includes errors that the kernel recovered from. The log's finding covers those. */
static bool has_open_fatal(const struct function_history *function)
{
	const struct aer_history *history = function->states[SOURCE_PCIE];

	return history->fatal > history->acknowledged + function->recovered_errors;
}

static void judge_over_time(struct evaluation *evaluation, const struct pci_function *function,
			    const struct function_history *known, const struct spec_counter *limits)
{
	struct aer_history *history = known->states[SOURCE_PCIE];
	bool tripped = false;

	if (function->read_at != history->read_at)
		read_counts(evaluation, history, function, limits);
	for (size_t i = 0; i < COUNT(history->meters); i++) {
		if (!evaluation->spec_unknown &&
		    meter_reconsider(&history->meters[i], evaluation->spec))
			evaluation->memory->changed = true;
		tripped |= meter_tripped(&history->meters[i]) != NULL;
	}
	if (has_open_fatal(known))
		raise_fatal(evaluation, function, history->fatal);
	if (tripped)
		raise_rates(evaluation, function, history);
}

/* A function that has left the bus has no count to read, so its finding stays open. */
static void keep_vanished_open(struct evaluation *evaluation)
{
	const struct histories *histories = histories_of(evaluation->memory);

	for (size_t i = 0; i < histories->function_count; i++) {
		const struct function_history *known = &histories->functions[i];

		if (has_open_fatal(known) && !snapshot_pci(evaluation->snapshot, known->address))
			evaluation_keep_open(evaluation, &code_pcie_errors, known->address);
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
		const struct function_history *known = history_of_function(evaluation, function);

		if (known)
			judge_over_time(evaluation, function, known, limits);
		else if (function->aer[AER_FATAL] > 0)
			raise_fatal(evaluation, function, function->aer[AER_FATAL]);
	}
}

void clear_pcie_errors(struct judge_memory *memory, const struct code *code, const char *subject)
{
	const struct histories *histories = histories_of(memory);

	for (size_t i = 0; code == &code_pcie_errors && i < histories->function_count; i++) {
		struct aer_history *history = histories->functions[i].states[SOURCE_PCIE];

		if (!same_card(histories->functions[i].address, subject))
			continue;
		history->acknowledged = history->fatal;
		for (size_t k = 0; k < COUNT(history->meters); k++)
			meter_release(&history->meters[k]);
	}
}
