/*
 * Functions that are on the bus but have no RDMA device here, for a harmless reason.
 *
 * A port that is lent to a pod or a guest is not missing. It counts as good in each group that it
 * would be in, and gets the note `port_lent`. A card that is changing its driver is not missing yet
 * either. It counts as unsure, and is a warning for at most RELOAD_TIME.
 */
#include <string.h>
#include <sys/param.h>

#include "base/units.h"
#include "source/rdma/rules.h"

static int count_matches(const struct spec_group *group, const struct device *device, bool globs)
{
	int whole = 0, ports = 0;

	for (size_t i = 0; i < group->ports.count; i++) {
		const struct spec_selector *selector = &group->ports.items[i];

		if (selector->is_glob == globs && spec_selector_matches(selector, device, NULL)) {
			whole = 1;
			ports += selector->port != UNKNOWN;
		}
	}
	return MAX(whole, ports);
}

static const struct spec_group *group_naming(const struct spec *spec, const struct device *device)
{
	for (size_t i = 0; spec && i < spec->group_count; i++)
		if (count_matches(&spec->groups[i], device, false))
			return &spec->groups[i];
	return NULL;
}

bool detached_include(const struct evaluation *evaluation, const struct spec_selector *selector)
{
	for (size_t i = 0; i < detached_of(evaluation)->count; i++)
		if (spec_selector_matches(selector, &detached_of(evaluation)->items[i].device,
					  NULL))
			return true;
	return false;
}

/* If several names fit, the least important group's is taken, so a wrong guess hides no fault. */
static void guess_name(struct evaluation *evaluation, struct detached *detached)
{
	const struct spec_group *chosen = NULL;
	const char *name = "";

	for (size_t i = 0; evaluation->spec && i < evaluation->spec->group_count; i++) {
		const struct spec_group *group = &evaluation->spec->groups[i];

		for (size_t k = 0; k < group->ports.count; k++) {
			const struct spec_selector *selector = &group->ports.items[k];

			if ((!chosen || group->severity < chosen->severity) &&
			    !detached_include(evaluation, selector) &&
			    name_may_belong_to(evaluation, selector, detached->device.pci)) {
				chosen = group;
				name = selector->name;
			}
		}
	}
	TEXT_SET(detached->device.name, name);
}

static void consider(struct evaluation *evaluation, const struct unserved *function)
{
	const struct pci_function *listed = snapshot_pci(evaluation->snapshot, function->pci);
	struct device device;
	struct detached *detached;

	if ((!unserved_is_lent(function) && function->state != UNSERVED_CHANGING) ||
	    (listed && listed->fallen))
		return;
	unserved_as_device(evaluation, function, &device);
	if (spec_ignores(evaluation->spec, &device) ||
	    !(group_naming(evaluation->spec, &device) ||
	      (function->does_rdma && device_counts(evaluation->snapshot, &device))))
		return;
	if ((detached = ARRAY_PUSH(detached_of(evaluation)->items, detached_of(evaluation)->count)))
		*detached = (struct detached){function, device};
	else
		evaluation->failed = true;
}

void detached_find(struct evaluation *evaluation)
{
	for (size_t i = 0; i < evaluation->snapshot->unserved_count; i++)
		consider(evaluation, &evaluation->snapshot->unserved[i]);
	for (size_t i = 0; i < detached_of(evaluation)->count; i++) {
		struct detached *detached = &detached_of(evaluation)->items[i];

		if (!detached->device.name[0] && !group_naming(evaluation->spec, &detached->device))
			guess_name(evaluation, detached);
	}
}

/*
 * Whether functions of the same model are good ports of the group; UNKNOWN if there are none.
 * `number` is "" for any function, or such as ".1".
 */
static int model_is_good(const struct evaluation *evaluation, const struct spec_group *group,
			 const struct unserved *function, const char *number)
{
	int answer = UNKNOWN;

	FOR_EACH_JUDGED_PORT (evaluation, judged) {
		if (!judged->function || judged->function->vendor != function->vendor ||
		    judged->function->id != function->id || !text_ends(judged->device->pci, number))
			continue;
		if (spec_group_has(evaluation->spec, group, evaluation->snapshot, judged->device,
				   judged->port) &&
		    !port_fault(group, judged))
			return true;
		answer = false;
	}
	return answer;
}

static bool has_name_glob(const struct spec_group *group)
{
	for (size_t i = 0; i < group->ports.count; i++)
		if (group->ports.items[i].is_glob && !group->ports.items[i].is_pci)
			return true;
	return false;
}

/*
 * Its rate and cable cannot be read, so a card that is only selected is compared with cards of the
 * same model.
 */
static int ports_in_group(const struct evaluation *evaluation, const struct spec_group *group,
			  const struct detached *detached)
{
	int named = count_matches(group, &detached->device, false), like;
	const char *pci = detached->function->pci;

	if (named || !device_counts(evaluation->snapshot, &detached->device))
		return named;
	if (group->ports.count && !count_matches(group, &detached->device, true) &&
	    (detached->device.name[0] || !has_name_glob(group)))
		return 0;
	/* Where the other cards' second ports have no cable, this card's has none either. */
	if ((like = model_is_good(evaluation, group, detached->function,
				  pci + strcspn(pci, "."))) != UNKNOWN ||
	    (like = model_is_good(evaluation, group, detached->function, "")) != UNKNOWN)
		return like;
	return group->link_layer == LINK_UNKNOWN ||
	       group->link_layer == detached->function->link_layer;
}

void detached_count(const struct evaluation *evaluation, const struct spec_group *group, int *good,
		    int *unsure)
{
	for (size_t i = 0; i < detached_of(evaluation)->count; i++)
		*(unserved_is_lent(detached_of(evaluation)->items[i].function) ? good : unsure) +=
			ports_in_group(evaluation, group, &detached_of(evaluation)->items[i]);
}

static const struct spec_group *group_of(const struct evaluation *evaluation,
					 const struct detached *detached)
{
	const struct spec_group *group = group_naming(evaluation->spec, &detached->device);

	for (size_t i = 0; !group && evaluation->spec && i < evaluation->spec->group_count; i++)
		if (ports_in_group(evaluation, &evaluation->spec->groups[i], detached))
			group = &evaluation->spec->groups[i];
	return group;
}

static void describe_lent(struct finding *finding, const char *where)
{
	TEXT_SET(finding->expected, "on the host, or lent");
	TEXT_FORMAT(finding->message, "is lent to %s: %s", where, finding->observed);
}

static void raise_detached(struct evaluation *evaluation, const struct detached *detached)
{
	const struct unserved *function = detached->function;
	const struct spec_group *group = group_of(evaluation, detached);
	bool lent = unserved_is_lent(function);
	struct finding finding = finding_about_address(
		evaluation, lent ? &code_port_lent : &code_adapter_unusable, function->pci);

	if (function->name[0])
		TEXT_SET(finding.device, function->name);
	TEXT_SET(finding.group, group ? group->name : "");
	if (function->state == UNSERVED_IN_GUEST) {
		TEXT_FORMAT(finding.observed, "it is bound to %s", function->driver);
		describe_lent(&finding, "a guest");
	} else if (lent) {
		TEXT_SET(finding.observed, "its RDMA device is in another network namespace");
		describe_lent(&finding, "a pod");
	} else {
		TEXT_SET(finding.expected, "an RDMA device");
		TEXT_SET(finding.observed, "none");
		TEXT_SET(finding.message,
			 "has just lost its RDMA device, as in a driver reload or a handover");
		TEXT_FORMAT(finding.action,
			    "Wait: it counts as missing if it is not back within %s.",
			    units_format_duration(RELOAD_TIME).text);
		finding.repair = REPAIR_CONFIGURE;
	}
	if (lent || group)
		evaluation_raise(evaluation, &finding, lent ? SEVERITY_CRITICAL : SEVERITY_WARNING);
}

void judge_detached(struct evaluation *evaluation)
{
	for (size_t i = 0; i < detached_of(evaluation)->count; i++)
		raise_detached(evaluation, &detached_of(evaluation)->items[i]);
	FOR_EACH_JUDGED_PORT (evaluation, judged) {
		struct finding finding;

		if (!judged->port->lent)
			continue;
		finding = finding_about_port(evaluation, &code_port_lent, judged);
		if (judged->device->pci[0])
			TEXT_SET(finding.subject, judged->device->pci);
		TEXT_FORMAT(finding.observed, "the netdev of %s is in another network namespace",
			    judged->port->name);
		describe_lent(&finding, "a pod");
		evaluation_raise(evaluation, &finding, SEVERITY_CRITICAL);
	}
}
