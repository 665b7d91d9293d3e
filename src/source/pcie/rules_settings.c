/* Judges settings in PCI configuration space: MaxReadReq, ATS and ACS. */
#include "source/pcie/rules.h"
#include "source/pcie/spec.h"

/* The part of the spec that asks for a setting. */
struct asker {
	const struct spec_group *group; /* NULL for the GPUs */
	enum severity max_severity;
};

struct setting {
	const struct code *code;
	const char *name;
	int needed, seen;
};

static void setting_unreadable(struct evaluation *evaluation, const struct pci_function *function,
			       const struct code *code, const char *name,
			       enum severity max_severity)
{
	struct finding finding;

	evaluation_keep_open(evaluation, code, function->address);
	if (function->fallen || function->hung_file[0])
		return;
	finding = finding_about_function(evaluation, &code_unreadable, function);
	evaluation_unreadable(evaluation, &finding, name, true, max_severity);
}

static void format_setting(char *text, size_t size, const struct code *code, int value)
{
	if (code == &code_pcie_ats)
		text_copy(text, size, value ? "on" : "off");
	else
		text_format(text, size, "%d bytes", value);
}

static void judge_setting(struct evaluation *evaluation, const struct pci_function *function,
			  struct asker asker, struct setting setting)
{
	struct finding finding;

	if (setting.needed == UNKNOWN || setting.needed == setting.seen)
		return;
	if (setting.seen == UNKNOWN || function->fallen) {
		setting_unreadable(evaluation, function, setting.code, setting.name,
				   asker.max_severity);
		return;
	}
	finding = finding_about_function(evaluation, setting.code, function);
	format_setting(finding.expected, sizeof finding.expected, setting.code, setting.needed);
	format_setting(finding.observed, sizeof finding.observed, setting.code, setting.seen);
	TEXT_FORMAT(finding.message, "its %s is %s; ", setting.name, finding.observed);
	if (asker.group)
		TEXT_APPEND(finding.message, "group %s needs %s", asker.group->name,
			    finding.expected);
	else
		TEXT_APPEND(finding.message, "GPUs need %s", finding.expected);
	evaluation_raise(evaluation, &finding, asker.max_severity);
}

static void judge_function(struct evaluation *evaluation, const struct pci_function *function,
			   struct asker asker, const struct spec_pcie *needs)
{
	judge_setting(evaluation, function, asker,
		      (struct setting){&code_pcie_read_request, "MaxReadReq",
				       needs->max_read_request, function->max_read_request});
	judge_setting(evaluation, function, asker,
		      (struct setting){&code_pcie_ats, "ATS", needs->ats, function->ats});
}

static void judge_adapter(struct evaluation *evaluation, const struct judged_port *judged)
{
	const struct spec_group *group = port_demands(judged);

	if (!group)
		return;
	if (judged->function)
		judge_function(evaluation, judged->function, (struct asker){group, group->severity},
			       &group->pcie);
	else if (!judged->dead &&
		 (group->pcie.max_read_request != UNKNOWN || group->pcie.ats != UNKNOWN))
		port_unreadable(evaluation, group, judged, "PCIe settings");
}

static void judge_bridge(struct evaluation *evaluation, const struct pci_function *bridge,
			 const struct pci_function *gpu, const struct device *adapter)
{
	struct finding finding;

	if (bridge->acs_redirect == false)
		return;
	if (bridge->acs_redirect == UNKNOWN || bridge->fallen) {
		setting_unreadable(evaluation, bridge, &code_pcie_acs, "ACS", SEVERITY_CRITICAL);
		return;
	}
	finding = finding_about_function(evaluation, &code_pcie_acs, bridge);
	finding_add_device(evaluation, &finding, adapter);
	TEXT_SET(finding.expected, "no redirect");
	TEXT_SET(finding.observed, "redirect");
	TEXT_FORMAT(finding.message,
		    "has ACS on, which sends the traffic between GPU %s and %s through the CPU",
		    gpu->address, adapter->name);
	evaluation_raise(evaluation, &finding, SEVERITY_CRITICAL);
}

/* Traffic between two root ports goes through the CPU whatever ACS says. */
static void judge_acs(struct evaluation *evaluation, const struct pci_function *gpu)
{
	const struct snapshot *snapshot = evaluation->snapshot;
	const struct device *adapter = evaluation_adapter(evaluation, gpu);
	const struct pci_function *ends[] = {gpu,
					     adapter ? snapshot_pci(snapshot, adapter->pci) : NULL};
	const struct pci_function *top = ends[1] ? pci_common_bridge(snapshot, gpu, ends[1]) : NULL;

	for (size_t i = 0; top && i < COUNT(ends); i++)
		for (const struct pci_function *bridge = pci_parent(snapshot, ends[i]);
		     bridge != top; bridge = pci_parent(snapshot, bridge))
			judge_bridge(evaluation, bridge, gpu, adapter);
}

/* Pairing GPUs with adapters is costly, and needed only if a bridge below a root port redirects. */
static bool may_redirect(const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->pci_count; i++)
		if (snapshot->pci[i].kind == PCI_BRIDGE && snapshot->pci[i].parent != UNKNOWN &&
		    snapshot->pci[i].acs_redirect != false)
			return true;
	return false;
}

void judge_pcie_settings(struct evaluation *evaluation)
{
	const struct snapshot *snapshot = evaluation->snapshot;
	bool acs;

	if (!evaluation->spec)
		return;
	acs = pcie_spec(evaluation->spec)->acs == false && may_redirect(snapshot);
	FOR_EACH_JUDGED_PORT (evaluation, judged)
		judge_adapter(evaluation, judged);
	for (size_t i = 0; i < snapshot->pci_count; i++) {
		if (snapshot->pci[i].kind != PCI_GPU)
			continue;
		judge_function(evaluation, &snapshot->pci[i],
			       (struct asker){NULL, SEVERITY_CRITICAL},
			       &pcie_spec(evaluation->spec)->gpu);
		if (acs)
			judge_acs(evaluation, &snapshot->pci[i]);
	}
}
