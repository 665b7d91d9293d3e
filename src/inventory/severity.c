#include "inventory/severity.h"

#include <sys/param.h>

#include "inventory/history.h"
#include "inventory/subjects.h"

enum severity group_max_severity(const struct spec_group *group)
{
	return group ? group->severity : SEVERITY_WARNING;
}

enum severity gpu_max_severity(const struct evaluation *evaluation)
{
	return evaluation->spec && evaluation->spec->gpus.set ? SEVERITY_CRITICAL
							      : SEVERITY_WARNING;
}

enum severity port_max_severity(struct evaluation *evaluation, struct judged_port *judged,
				enum severity severity)
{
	enum severity max_severity = group_max_severity(judged->group);
	int *spares;

	if (severity < SEVERITY_CRITICAL || max_severity < SEVERITY_CRITICAL)
		return max_severity;
	/* Spares cannot be counted without the list of devices, and the group may have one. */
	if (evaluation->snapshot->unreadable[0] && judged->group->count != UNKNOWN)
		return SEVERITY_WARNING;
	spares = &evaluation->node->spares[judged->group - evaluation->spec->groups];
	if (!judged->replaced && *spares > 0) {
		judged->replaced = true;
		--*spares;
	}
	return judged->replaced ? SEVERITY_WARNING : SEVERITY_CRITICAL;
}

void evaluation_raise_on(struct evaluation *evaluation, const struct finding *finding,
			 struct judged_port *judged)
{
	evaluation_raise(
		evaluation, finding,
		port_max_severity(evaluation, judged, evaluation_severity(evaluation, finding)));
}

void port_unreadable(struct evaluation *evaluation, const struct spec_group *group,
		     const struct judged_port *judged, const char *value)
{
	struct finding finding = port_finding(evaluation, group, judged, &code_unreadable);

	evaluation_unreadable(evaluation, &finding, value, false, group_max_severity(group));
}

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
 * Of a card that died before the agent started, only the address is known. It gets the worst
 * severity among the groups that it could be in, as it would from an agent that saw it die.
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

/* A card dies as a whole, so the worst group among all of its ports sets the severity. */
void raise_dead_device(struct evaluation *evaluation, struct finding *finding)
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

/*
 * A fatal error can remove the very devices that make it matter, so those count too. The exception
 * is a group that still meets its count, because a spare has covered for the port.
 */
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

	/*
	 * A card's functions share one link and each counts its errors, so they share one finding.
	 */
	for (size_t i = 0; i < evaluation->found.count; i++) {
		const struct finding *other = &evaluation->found.items[i];

		if (other->code == &code_pcie_errors && same_card(other->subject, finding->subject))
			TEXT_SET(finding->subject, other->subject);
	}
	evaluation_raise(evaluation, finding, max_severity);
}
