/* Devices that no longer answer. */
#include <sys/param.h>

#include "base/units.h"
#include "judge/evaluation.h"
#include "source/kmsg/codes.h"

static bool names_card(const struct spec_group *group, const char *address)
{
	for (size_t i = 0; i < group->ports.count; i++)
		if (group->ports.items[i].is_pci && same_card(group->ports.items[i].name, address))
			return true;
	return false;
}

static bool has_only_addresses(const struct spec_group *group)
{
	for (size_t i = 0; i < group->ports.count; i++)
		if (!group->ports.items[i].is_pci || group->ports.items[i].is_glob)
			return false;
	return group->ports.count;
}

/*
 * A card that died before the agent started has only an address. It is held to the worst of the
 * groups that it can have been in, so that the verdict is that of an agent that saw it die.
 */
static enum severity unseen_card_max_severity(const struct spec *spec, const char *address)
{
	int named = UNKNOWN, possible = UNKNOWN;

	for (size_t i = 0; spec && i < spec->group_count; i++) {
		const struct spec_group *group = &spec->groups[i];

		if (names_card(group, address))
			named = MAX(named, (int)group->severity);
		else if (!has_only_addresses(group))
			possible = MAX(possible, (int)group->severity);
	}
	if (named == UNKNOWN)
		named = possible;
	return named == UNKNOWN ? SEVERITY_CRITICAL : (enum severity)named;
}

/* A card dies as a whole, so an uncabled twin does not lift the cap of its group. */
void raise_death(struct evaluation *evaluation, struct finding *finding)
{
	const struct spec_group *worst = spec_group(evaluation->spec, finding->group);

	if (!finding->device[0] && finding->code == &code_kernel_error) {
		evaluation_raise(evaluation, finding,
				 unseen_card_max_severity(evaluation->spec, finding->pci));
		return;
	}
	if (!finding->device[0]) { /* a GPU or a bridge */
		evaluation_raise(evaluation, finding, SEVERITY_CRITICAL);
		return;
	}
	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (judged->group && (!worst || judged->group->severity > worst->severity) &&
		    (same_card(judged->device->pci, finding->pci) ||
		     text_equal(judged->device->name, finding->device)))
			worst = judged->group;
	if (worst)
		TEXT_SET(finding->group, worst->name);
	evaluation_raise(evaluation, finding, worst ? worst->severity : SEVERITY_CRITICAL);
}

static bool is_reported(const struct evaluation *evaluation, const char *address)
{
	for (size_t i = 0; i < evaluation->found.count; i++)
		if (evaluation->found.items[i].code == &code_device_unresponsive &&
		    same_card(evaluation->found.items[i].pci, address))
			return true;
	return false;
}

static void raise_unresponsive(struct evaluation *evaluation, struct finding *finding,
			       const char *hung_file, enum read_stall stall, bool fallen)
{
	if (is_reported(evaluation, finding->pci))
		return;
	TEXT_SET(finding->expected, "an answer");
	if (fallen) {
		TEXT_SET(finding->observed, "its PCI configuration reads as all ones");
	} else if (stall == READ_DEADLOCKED) {
		TEXT_FORMAT(finding->observed, "a read of %s has waited %s for rtnl_lock",
			    hung_file, units_format_duration(LONGEST_LOCK).text);
		TEXT_SET(finding->action,
			 "Look in the kernel log for the task that holds the lock, then reboot.");
	} else {
		TEXT_FORMAT(finding->observed, "a read of %s hangs", hung_file);
	}
	TEXT_FORMAT(finding->message, "does not answer: %s", finding->observed);
	finding->broken = fallen;
	raise_death(evaluation, finding);
}

/* It is alive, or is not to blame, but nothing new is known of it. */
static void raise_late(struct evaluation *evaluation, struct finding *finding,
		       const char *hung_file, enum read_stall stall)
{
	evaluation_keep_open(evaluation, &code_device_unresponsive, finding->subject);
	TEXT_SET(finding->expected, "an answer in time");
	if (stall == READ_LOCKED_OUT) {
		TEXT_FORMAT(finding->observed, "a read of %s waits for the kernel's rtnl_lock",
			    hung_file);
		TEXT_SET(finding->action,
			 "Wait: the lock is held, as while many interfaces are deleted.");
	} else {
		TEXT_FORMAT(finding->observed, "it answers slowly, and has got as far as %s",
			    hung_file);
		TEXT_SET(finding->action, "Look for what keeps its firmware busy, or raise "
					  "read_timeout or --timeout.");
	}
	TEXT_FORMAT(finding->message, "cannot be read now: %s", finding->observed);
	evaluation_raise(evaluation, finding, SEVERITY_WARNING);
}

static bool is_dead(const char *hung_file, enum read_stall stall, bool fallen)
{
	return fallen || (hung_file[0] && stall_is_fault(stall));
}

/* Nothing new is known of it, so what was wrong with its ports still is. */
static void keep_ports_open(struct evaluation *evaluation, const struct device *device)
{
	const struct judge_memory *memory = evaluation->memory;

	for (size_t i = 0; memory && i < memory->open_count; i++) {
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
	bool fallen = function && function->fallen;
	const char *hung_file = device->hung_file;
	enum read_stall stall = device->stall;
	struct finding finding;

	if (!hung_file[0] && function) {
		hung_file = function->hung_file;
		stall = function->stall;
	}
	if ((!hung_file[0] && !fallen) || !is_judged(evaluation, device))
		return;
	if (is_dead(hung_file, stall, fallen)) {
		finding = finding_about_device(evaluation, &code_device_unresponsive, device);
		raise_unresponsive(evaluation, &finding, hung_file, stall, fallen);
	} else {
		finding = finding_about_device(evaluation, &code_unreadable, device);
		raise_late(evaluation, &finding, hung_file, stall);
	}
	if (device->hung_file[0] || fallen)
		keep_ports_open(evaluation, device);
}

/* A GPU that has fallen is gpu_missing, and all that lies behind a fallen bridge has fallen too. */
static bool fall_is_news(const struct snapshot *snapshot, const struct pci_function *function)
{
	for (const struct pci_function *other = snapshot->pci;
	     other < snapshot->pci + snapshot->pci_count; other++)
		if (other != function && other->fallen && pci_is_behind(snapshot, other, function))
			return false;
	return function->kind != PCI_GPU;
}

/* A GPU, a bridge, or an adapter without a device. */
static void judge_function(struct evaluation *evaluation, const struct pci_function *function)
{
	const struct snapshot *snapshot = evaluation->snapshot;
	bool fallen = function->fallen && fall_is_news(snapshot, function);
	const struct unserved *unserved;
	struct finding finding;

	if ((!function->hung_file[0] && !fallen) || pci_device(snapshot, function))
		return;
	unserved = snapshot_unserved(snapshot, function->address);
	if (unserved ? !unserved_matters(evaluation, unserved)
		     : !evaluation_relies_on(evaluation, function))
		return;
	if (is_dead(function->hung_file, function->stall, fallen)) {
		finding = finding_about_address(evaluation, &code_device_unresponsive,
						function->address);
		raise_unresponsive(evaluation, &finding, function->hung_file, function->stall,
				   fallen);
	} else {
		finding = finding_about_function(evaluation, &code_unreadable, function);
		raise_late(evaluation, &finding, function->hung_file, function->stall);
	}
}

void judge_devices(struct evaluation *evaluation)
{
	const struct snapshot *snapshot = evaluation->snapshot;

	for (size_t i = 0; i < snapshot->device_count; i++)
		judge_device(evaluation, &snapshot->devices[i]);
	for (size_t i = 0; i < snapshot->pci_count; i++)
		judge_function(evaluation, &snapshot->pci[i]);
}
