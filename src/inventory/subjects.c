#include "inventory/subjects.h"

#include <string.h>

#include "inventory/history.h"

/* A job that a fault killed may be gone by the time the fault is seen, so it is named this long. */
#define JOBS_LINGER MINUTE

void finding_add_words(char *words, size_t size, const char *more)
{
	char word[128];

	for (size_t len; (len = strcspn(more, " ")); more += len + (more[len] == ' '))
		if (TEXT_FORMAT(word, "%.*s", (int)len, more))
			words_add(words, size, word);
}

static void add_jobs(struct finding *finding, const char *jobs)
{
	finding_add_words(finding->jobs, sizeof finding->jobs, jobs);
}

static void add_past_jobs(struct finding *finding, const struct port_history *history)
{
	if (history && history->seen_at - history->jobs_at <= JOBS_LINGER)
		add_jobs(finding, history->jobs);
}

void finding_add_device(struct evaluation *evaluation, struct finding *finding,
			const struct device *device)
{
	const struct snapshot *snapshot = evaluation->snapshot;

	WORDS_ADD(finding->affects, device->name);
	add_jobs(finding, device->jobs);
	for (size_t i = 0; i < snapshot->pci_count; i++)
		if (snapshot->pci[i].kind == PCI_GPU &&
		    evaluation_adapter(evaluation, &snapshot->pci[i]) == device)
			WORDS_ADD(finding->affects, snapshot->pci[i].address);
}

void finding_add_behind(struct evaluation *evaluation, struct finding *finding,
			const struct pci_function *top)
{
	const struct snapshot *snapshot = evaluation->snapshot;

	FOR_EACH_JUDGED_PORT (evaluation, judged) {
		if (!pci_is_behind(snapshot, judged->function, top))
			continue;
		WORDS_ADD(finding->affects, judged->device->name);
		add_jobs(finding, judged->device->jobs);
		if (judged->group && !finding->group[0])
			TEXT_SET(finding->group, judged->group->name);
	}
	for (size_t i = 0; i < snapshot->pci_count; i++)
		if (snapshot->pci[i].kind == PCI_GPU &&
		    pci_is_behind(snapshot, &snapshot->pci[i], top))
			WORDS_ADD(finding->affects, snapshot->pci[i].address);
}

static void name_device(struct evaluation *evaluation, struct finding *finding,
			const struct device *device)
{
	TEXT_SET(finding->device, device->name);
	TEXT_SET(finding->pci, device->pci);
	TEXT_SET(finding->serial, device->serial);
	finding_add_device(evaluation, finding, device);
}

static void name_port(struct evaluation *evaluation, struct finding *finding,
		      const struct judged_port *judged)
{
	name_device(evaluation, finding, judged->device);
	TEXT_SET(finding->netdev, judged->port->netdev);
	TEXT_SET(finding->group, judged->group ? judged->group->name : "");
	finding->far_end = judged->port->far_end;
	if (!judged->history)
		return;
	finding->far_end = judged->history->far_end;
	if (!finding->jobs[0])
		add_past_jobs(finding, judged->history);
}

struct finding finding_about_port(struct evaluation *evaluation, const struct code *code,
				  const struct judged_port *judged)
{
	struct finding finding = finding_about(code, judged->port->name);

	name_port(evaluation, &finding, judged);
	return finding;
}

struct finding finding_about_device(struct evaluation *evaluation, const struct code *code,
				    const struct device *device)
{
	struct finding finding = finding_about(code, "");

	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (judged->device == device)
			return finding_about_port(evaluation, code, judged);
	TEXT_FORMAT(finding.subject, "%s:1", device->name);
	name_device(evaluation, &finding, device);
	return finding;
}

struct finding finding_about_function(struct evaluation *evaluation, const struct code *code,
				      const struct pci_function *function)
{
	const struct device *device = pci_device(evaluation->snapshot, function);
	struct finding finding =
		device ? finding_about_device(evaluation, code, device) : finding_about(code, "");

	TEXT_SET(finding.subject, function->address);
	TEXT_SET(finding.pci, function->address);
	finding_add_behind(evaluation, &finding, function);
	return finding;
}

struct finding finding_about_address(struct evaluation *evaluation, const struct code *code,
				     const char *address)
{
	const struct pci_function *function = snapshot_pci(evaluation->snapshot, address);
	struct finding finding = function ? finding_about_function(evaluation, code, function)
					  : finding_about(code, address);

	TEXT_SET(finding.pci, address);
	if (!finding.device[0])
		finding_recall(evaluation, &finding, address, UNKNOWN);
	return finding;
}

void finding_recall(struct evaluation *evaluation, struct finding *finding, const char *name,
		    int port)
{
	const struct port_history *last = history_of_absent(evaluation->memory, name, port);

	if (!last)
		return;
	TEXT_SET(finding->device, last->device);
	TEXT_SET(finding->pci, last->pci);
	TEXT_SET(finding->serial, last->serial);
	TEXT_SET(finding->netdev, last->netdev);
	if (spec_group(evaluation->spec, last->group))
		TEXT_SET(finding->group, last->group);
	finding->far_end = last->far_end;
	WORDS_ADD(finding->affects, last->device);
	add_past_jobs(finding, last);
}

struct finding port_finding(struct evaluation *evaluation, const struct spec_group *group,
			    const struct judged_port *judged, const struct code *code)
{
	struct finding finding = finding_about_port(evaluation, code, judged);

	if (group)
		TEXT_SET(finding.group, group->name);
	return finding;
}
