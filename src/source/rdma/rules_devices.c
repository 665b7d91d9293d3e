/* RDMA adapters that no longer answer. */
#include "inventory/unresponsive.h"
#include "source/rdma/rules.h"

/* The device's ports cannot be read, so their findings stay open. */
static void keep_ports_open(struct evaluation *evaluation, const struct device *device)
{
	const struct judge_memory *memory = evaluation->memory;

	for (size_t i = 0; i < memory->open_count; i++) {
		const struct finding *open = &memory->open[i].finding;

		if (text_equal(open->device, device->name) && open->code->flags & CODE_OF_PORT)
			evaluation_keep_open(evaluation, open->code, open->subject);
	}
}

static bool is_judged(const struct evaluation *evaluation, const struct device *device)
{
	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (judged->device == device)
			return true;
	return !device->port_count && device_counts(evaluation->snapshot, device) &&
	       !spec_ignores(evaluation->spec, device);
}

static void judge_device(struct evaluation *evaluation, const struct device *device)
{
	const struct pci_function *function = snapshot_pci(evaluation->snapshot, device->pci);
	struct silence silence = {device->hung_file, device->stall, function && function->fallen};

	if (!device->hung_file[0] && function) {
		silence.hung_file = function->hung_file;
		silence.stall = function->stall;
	}
	if ((!silence.hung_file[0] && !silence.fallen) || !is_judged(evaluation, device))
		return;
	raise_silent_device(evaluation, device, silence);
	if (device->hung_file[0] || silence.fallen)
		keep_ports_open(evaluation, device);
}

/* An adapter that has no RDMA device. */
static void judge_function(struct evaluation *evaluation, const struct pci_function *function)
{
	const struct unserved *unserved;

	if (!function_is_silent(evaluation->snapshot, function))
		return;
	unserved = snapshot_unserved(evaluation->snapshot, function->address);
	if (unserved && unserved_matters(evaluation, unserved))
		raise_silent_function(evaluation, function);
}

void judge_devices(struct evaluation *evaluation)
{
	const struct snapshot *snapshot = evaluation->snapshot;

	for (size_t i = 0; i < snapshot->device_count; i++)
		judge_device(evaluation, &snapshot->devices[i]);
	for (size_t i = 0; i < snapshot->pci_count; i++)
		judge_function(evaluation, &snapshot->pci[i]);
}
