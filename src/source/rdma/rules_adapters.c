/* RDMA cards that are on the bus with neither an RDMA device nor a netdev. */
#include "source/rdma/rules.h"

static bool is_ignored(const struct evaluation *evaluation, const struct device *device)
{
	const struct spec *spec = evaluation->spec;

	for (size_t i = 0; spec && !device->name[0] && i < spec->ignore.count; i++)
		if (name_may_belong_to(evaluation, &spec->ignore.items[i], device->pci))
			return true;
	return spec_ignores(spec, device);
}

/* Its card manages NVLink, or is kept for another driver. */
static bool is_set_aside(const struct snapshot *snapshot, const char *address)
{
	for (size_t i = 0; i < snapshot->device_count; i++)
		if (snapshot->devices[i].role == ROLE_MANAGEMENT &&
		    same_card(snapshot->devices[i].pci, address))
			return true;
	for (size_t i = 0; i < snapshot->pci_count; i++)
		if (snapshot->pci[i].set_aside && same_card(snapshot->pci[i].address, address))
			return true;
	return false;
}

bool unserved_matters(const struct evaluation *evaluation, const struct unserved *function)
{
	struct device device;

	if (function->is_virtual || !function->does_rdma)
		return false;
	unserved_as_device(evaluation, function, &device);
	return !is_ignored(evaluation, &device) &&
	       !is_set_aside(evaluation->snapshot, function->pci);
}

/* One fault gives one finding, and these two are more specific. */
static bool is_reported(const struct evaluation *evaluation, const char *address)
{
	for (size_t i = 0; i < evaluation->found.count; i++) {
		const struct finding *finding = &evaluation->found.items[i];

		if (finding->code == &code_device_unresponsive
			    ? same_card(finding->pci, address)
			    : finding->code == &code_port_missing &&
				      text_equal(finding->pci, address))
			return true;
	}
	return false;
}

static void describe(struct finding *finding, const struct unserved *function)
{
	finding->repair = code_adapter_unusable.repair;
	TEXT_SET(finding->expected, "an RDMA device or a netdev");
	if (function->state == UNSERVED_LOADING) {
		TEXT_FORMAT(finding->observed, "%s is loading or unloading", function->module);
		TEXT_SET(finding->action, "Wait for the driver; if it never ends, reboot.");
	} else if (function->state == UNSERVED_NO_MODULE) {
		TEXT_FORMAT(finding->observed, "%s is not loaded", function->module);
		TEXT_FORMAT(finding->action, "Load %s, or list the card under ignore in the spec.",
			    function->module);
		finding->repair = REPAIR_CONFIGURE;
	} else if (function->driver[0]) {
		TEXT_FORMAT(finding->observed, "%s is bound to it, as after a firmware crash",
			    function->driver);
	} else {
		TEXT_SET(finding->observed, "no driver is bound to it, as after a failed probe");
	}
	TEXT_FORMAT(finding->message, "is on the bus with neither an RDMA device nor a netdev: %s",
		    finding->observed);
}

void adapters_explain(const struct evaluation *evaluation, const struct spec_selector *selector,
		      struct finding *missing)
{
	const struct snapshot *snapshot = evaluation->snapshot;
	const struct unserved *only = NULL;
	struct finding cause = *missing;

	for (size_t i = 0; i < snapshot->unserved_count; i++) {
		const struct unserved *function = &snapshot->unserved[i];

		if (function->state < UNSERVED_LOADING ||
		    !(missing->pci[0] ? text_equal(missing->pci, function->pci)
				      : name_may_belong_to(evaluation, selector, function->pci)))
			continue;
		if (only)
			return;
		only = function;
	}
	if (!only)
		return;
	describe(&cause, only);
	TEXT_SET(missing->pci, only->pci);
	TEXT_APPEND(missing->message, "; %s %s", only->pci, cause.message);
	TEXT_SET(missing->action, cause.action);
	missing->repair = cause.repair;
}

void judge_adapters(struct evaluation *evaluation)
{
	const struct snapshot *snapshot = evaluation->snapshot;
	bool booting =
		snapshot->uptime != UNKNOWN && snapshot->uptime < spec_boot_grace(evaluation->spec);

	for (size_t i = 0; i < snapshot->unserved_count; i++) {
		const struct unserved *function = &snapshot->unserved[i];
		struct finding finding;

		if (function->state < UNSERVED_LOADING || !unserved_matters(evaluation, function) ||
		    is_reported(evaluation, function->pci))
			continue;
		finding = finding_about_address(evaluation, &code_adapter_unusable, function->pci);
		describe(&finding, function);
		/* Until the drivers have started, every card looks like this. */
		evaluation_raise(evaluation, &finding,
				 function->state == UNSERVED_LOADING || booting
					 ? SEVERITY_INFO
					 : SEVERITY_CRITICAL);
	}
}
