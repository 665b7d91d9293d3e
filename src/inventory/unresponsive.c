#include "inventory/unresponsive.h"

#include "base/units.h"
#include "inventory/severity.h"
#include "inventory/subjects.h"

static bool is_reported(const struct evaluation *evaluation, const char *address)
{
	for (size_t i = 0; i < evaluation->found.count; i++)
		if (evaluation->found.items[i].code == &code_device_unresponsive &&
		    same_card(evaluation->found.items[i].pci, address))
			return true;
	return false;
}

static void raise_unresponsive(struct evaluation *evaluation, struct finding *finding,
			       struct silence silence)
{
	if (is_reported(evaluation, finding->pci))
		return;
	TEXT_SET(finding->expected, "an answer");
	if (silence.fallen) {
		TEXT_SET(finding->observed, "its PCI configuration reads as all ones");
	} else if (silence.stall == READ_DEADLOCKED) {
		TEXT_FORMAT(finding->observed, "a read of %s has waited %s for rtnl_lock",
			    silence.hung_file, units_format_duration(LONGEST_LOCK).text);
		TEXT_SET(finding->action,
			 "Look in the kernel log for the task that holds the lock, then reboot.");
	} else {
		TEXT_FORMAT(finding->observed, "a read of %s hangs", silence.hung_file);
	}
	TEXT_FORMAT(finding->message, "does not answer: %s", finding->observed);
	finding->broken = silence.fallen;
	raise_dead_device(evaluation, finding);
}

/* The part is slow, or waits for a lock that something else holds. That is not its fault. */
static void raise_late(struct evaluation *evaluation, struct finding *finding,
		       struct silence silence)
{
	evaluation_keep_open(evaluation, &code_device_unresponsive, finding->subject);
	TEXT_SET(finding->expected, "an answer in time");
	if (silence.stall == READ_LOCKED_OUT) {
		TEXT_FORMAT(finding->observed, "a read of %s waits for the kernel's rtnl_lock",
			    silence.hung_file);
		TEXT_SET(finding->action,
			 "Wait: the lock is held, as while many interfaces are deleted.");
	} else {
		TEXT_FORMAT(finding->observed, "it answers slowly, and has got as far as %s",
			    silence.hung_file);
		TEXT_SET(finding->action, "Look for what keeps its firmware busy, or raise "
					  "read_timeout or --timeout.");
	}
	TEXT_FORMAT(finding->message, "cannot be read now: %s", finding->observed);
	evaluation_raise(evaluation, finding, SEVERITY_WARNING);
}

static bool is_dead(struct silence silence)
{
	return silence.fallen || (silence.hung_file[0] && stall_is_fault(silence.stall));
}

void raise_silent_device(struct evaluation *evaluation, const struct device *device,
			 struct silence silence)
{
	struct finding finding;

	if (is_dead(silence)) {
		finding = finding_about_device(evaluation, &code_device_unresponsive, device);
		raise_unresponsive(evaluation, &finding, silence);
	} else {
		finding = finding_about_device(evaluation, &code_unreadable, device);
		raise_late(evaluation, &finding, silence);
	}
}

/*
 * A GPU that has fallen off the bus is gpu_missing instead. For a bridge that has, the devices
 * behind it are reported.
 */
static bool fall_needs_finding(const struct snapshot *snapshot, const struct pci_function *function)
{
	for (const struct pci_function *other = snapshot->pci;
	     other < snapshot->pci + snapshot->pci_count; other++)
		if (other != function && other->fallen && pci_is_behind(snapshot, other, function))
			return false;
	return function->kind != PCI_GPU;
}

static struct silence silence_of(const struct snapshot *snapshot,
				 const struct pci_function *function)
{
	return (struct silence){function->hung_file, function->stall,
				function->fallen && fall_needs_finding(snapshot, function)};
}

bool function_is_silent(const struct snapshot *snapshot, const struct pci_function *function)
{
	return (function->hung_file[0] || silence_of(snapshot, function).fallen) &&
	       !pci_device(snapshot, function);
}

void raise_silent_function(struct evaluation *evaluation, const struct pci_function *function)
{
	struct silence silence = silence_of(evaluation->snapshot, function);
	struct finding finding;

	if (is_dead(silence)) {
		finding = finding_about_address(evaluation, &code_device_unresponsive,
						function->address);
		raise_unresponsive(evaluation, &finding, silence);
	} else {
		finding = finding_about_function(evaluation, &code_unreadable, function);
		raise_late(evaluation, &finding, silence);
	}
}
