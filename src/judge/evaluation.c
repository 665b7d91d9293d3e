/* Which ports are judged, and how bad a finding may be. */
#include "judge/evaluation.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static void add_judged_port(struct evaluation *evaluation, const struct device *device,
			    const struct port *port)
{
	struct judged_port *judged = &evaluation->ports[evaluation->port_count++];
	const struct pci_function *function = snapshot_pci(evaluation->snapshot, device->pci);

	judged->device = device;
	judged->port = port;
	judged->function = function;
	judged->group = spec_group_of(evaluation->spec, evaluation->snapshot, device, port);
	judged->named = judged->group && spec_group_names(judged->group, device, port);
	judged->dead = device->hung_file[0] || (function && function->fallen);
}

int evaluation_open(struct evaluation *evaluation, const struct judge_input *input,
		    struct judge_memory *memory)
{
	const struct snapshot *snapshot = input->snapshot;
	const struct spec *spec = input->spec_error ? NULL : input->spec;
	size_t ports = 0;

	for (size_t i = 0; i < snapshot->device_count; i++)
		ports += snapshot->devices[i].port_count;
	*evaluation = (struct evaluation){
		.snapshot = snapshot,
		.spec = spec,
		.spec_unknown = input->spec_error,
		.memory = memory,
		.maintenance = input->maintenance,
		.ports = calloc(ports + 1, sizeof(struct judged_port)),
		.spares = calloc((spec ? spec->group_count : 0) + 1, sizeof(int)),
		.adapters = calloc(snapshot->pci_count + 1, sizeof(struct device *)),
	};
	if (!evaluation->ports || !evaluation->spares || !evaluation->adapters)
		return -1;
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		for (size_t k = 0; k < device->port_count; k++)
			if (spec_covers(spec, snapshot, device, &device->ports[k]))
				add_judged_port(evaluation, device, &device->ports[k]);
	}
	return 0;
}

void evaluation_close(struct evaluation *evaluation)
{
	free(evaluation->ports);
	free(evaluation->loans);
	free(evaluation->spares);
	free(evaluation->adapters);
	findings_free(&evaluation->found);
}

bool evaluation_relies_on(const struct evaluation *evaluation, const struct pci_function *function)
{
	const struct snapshot *snapshot = evaluation->snapshot;

	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (pci_is_behind(snapshot, judged->function, function))
			return true;
	for (size_t i = 0; i < snapshot->pci_count; i++)
		if (snapshot->pci[i].kind == PCI_GPU &&
		    pci_is_behind(snapshot, &snapshot->pci[i], function))
			return true;
	return false;
}

enum severity evaluation_severity(const struct evaluation *evaluation,
				  const struct finding *finding)
{
	int chosen = spec_severity(evaluation->spec, finding->code);

	return chosen == UNKNOWN ? finding->severity : (enum severity)chosen;
}

static void keep(struct evaluation *evaluation, const struct finding *finding,
		 enum severity severity)
{
	struct finding *kept = findings_find(&evaluation->found, finding->code, finding->subject);

	if (kept && kept->severity >= severity)
		return;
	if (kept)
		*kept = *finding;
	else
		kept = findings_add(&evaluation->found, finding);
	if (kept)
		kept->severity = severity;
	else
		evaluation->failed = true;
}

void evaluation_raise(struct evaluation *evaluation, const struct finding *finding,
		      enum severity max_severity)
{
	enum severity severity = evaluation_severity(evaluation, finding);

	keep(evaluation, finding, MIN(severity, max_severity));
}

void evaluation_raise_on(struct evaluation *evaluation, const struct finding *finding,
			 struct judged_port *judged)
{
	evaluation_raise(
		evaluation, finding,
		port_max_severity(evaluation, judged, evaluation_severity(evaluation, finding)));
}

bool evaluation_keep_open(struct evaluation *evaluation, const struct code *code,
			  const char *subject)
{
	const struct open_finding *open = memory_find(evaluation->memory, code, subject);

	if (!open || open->released)
		return false;
	keep(evaluation, &open->finding, open->finding.severity);
	return true;
}

void evaluation_unreadable(struct evaluation *evaluation, struct finding *finding,
			   const char *value, bool takes_root, enum severity max_severity)
{
	struct finding *listed =
		findings_find(&evaluation->found, &code_unreadable, finding->subject);
	struct finding *target = listed ? listed : finding;

	if (!strstr(target->expected, value))
		TEXT_APPEND(target->expected, "%s%s", target->expected[0] ? ", " : "", value);
	TEXT_SET(target->observed, "unknown");
	TEXT_FORMAT(target->message, "the spec asks about its %s, which cannot be read",
		    target->expected);
	if (takes_root && evaluation->snapshot->needs_root) {
		TEXT_APPEND(target->message, " without root");
		TEXT_SET(target->action, "Run as root: others cannot read PCI capabilities.");
	}
	if (!listed)
		evaluation_raise(evaluation, finding, max_severity);
}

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
	spares = &evaluation->spares[judged->group - evaluation->spec->groups];
	if (!judged->replaced && *spares > 0) {
		judged->replaced = true;
		--*spares;
	}
	return judged->replaced ? SEVERITY_WARNING : SEVERITY_CRITICAL;
}

const struct spec_group *port_demands(const struct judged_port *judged)
{
	return judged->named || port_is_up(judged->port) != false ? judged->group : NULL;
}
