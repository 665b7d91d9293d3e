/*
 * Judges each group of the spec as a whole. Every port of a group is in one of these states:
 *
 * - good: it meets the group's needs, or it is lent to a pod or a guest;
 * - unsure: it may be good. A value cannot be read, its device does not answer, its card is
 *   changing its driver, or it is still settling (see rules_settle.c);
 * - bad: it has a fault, or the group names it and it is missing;
 * - idle: it is down, and the group only selects it by a glob or a link layer. It is probably not
 *   cabled, so it gets no finding of its own.
 *
 * In a group without `count`, each bad port is a finding, up to the group's severity. In a group
 * with `count`:
 *
 * - If the good and unsure ports together are too few, the group is one `port_count` finding, which
 *   lists the bad and idle ports.
 * - If there are enough good ports, each bad port is only a warning. The good ports beyond `count`
 *   are spares, which later rules use to turn a critical finding into a warning.
 * - Otherwise the unsure ports decide. An open `port_count` stays open, but none is raised, and
 *   without one each bad port is a warning.
 *
 * Groups may overlap. A port counts in each of its groups, but gets findings of its own only from
 * its first group and from those that name it. For a port that is in no group, this file checks
 * only for an inactive port or a degraded bond.
 */
#include <string.h>
#include <sys/param.h>

#include "render/style.h"
#include "source/rdma/rules.h"

struct tally {
	const struct spec_group *group;
	int good, unsure;
	struct findings faults; /* of the bad ports that get a finding of their own */
	struct findings quiet;	/* of the others, which only port_count lists */
};

static void add(struct evaluation *evaluation, struct findings *list, const struct finding *finding)
{
	if (!findings_add(list, finding))
		evaluation->failed = true;
}

static bool is_counted(const struct spec_group *group)
{
	return group->count != UNKNOWN;
}

static void tally_port(struct evaluation *evaluation, struct tally *tally,
		       const struct judged_port *judged)
{
	const struct spec_group *group = tally->group;
	bool own = judged->group == group;
	bool named = own ? judged->named : spec_group_names(group, judged->device, judged->port);
	bool idle = !named && port_is_up(judged->port) == false &&
		    !grace_of(judged).carrier_may_return && !port_link_is_lent(judged->port);
	bool reports = (own || named) && !idle;
	const struct code *fault = idle ? &code_link_down : port_fault(group, judged);

	if (reports)
		judge_port_settings(evaluation, group, judged);
	if (!fault) {
		if (reports || is_counted(group))
			judge_port_unknowns(evaluation, group, judged);
		++*(port_is_unsure(group, judged->port) ? &tally->unsure : &tally->good);
	} else if (grace_of(judged).returning) {
		struct finding finding = port_fault_finding(evaluation, group, judged, fault);

		tally->unsure++;
		TEXT_APPEND(finding.message, "; it is just back from a pod, a guest, a driver "
					     "reload or a change of flow control");
		if (reports || is_counted(group))
			evaluation_raise(evaluation, &finding,
					 MIN(group->severity, SEVERITY_WARNING));
	} else if (reports || is_counted(group)) {
		struct finding finding = port_fault_finding(evaluation, group, judged, fault);

		add(evaluation, reports ? &tally->faults : &tally->quiet, &finding);
	} else if (own) {
		/* An idle port's open findings stay open: unplugging its cable repairs nothing. */
		judge_port_unknowns(evaluation, group, judged);
	}
}

/* A group may be short only because a port's link layer, or a device's ports, cannot be read. */
static void tally_possible_members(struct evaluation *evaluation, struct tally *tally)
{
	const struct snapshot *snapshot = evaluation->snapshot;
	const struct spec_group *group = tally->group;
	bool has_members = tally->good || tally->unsure;

	FOR_EACH_JUDGED_PORT (evaluation, judged) {
		if (!has_members || group->ports.count || group->link_layer == LINK_UNKNOWN ||
		    judged->port->link_layer != LINK_UNKNOWN || port_is_up(judged->port) == false)
			continue;
		tally->unsure++;
		if (!judged->dead)
			port_unreadable(evaluation, group, judged, "link layer");
	}
	for (size_t i = 0; i < snapshot->device_count; i++)
		tally->unsure +=
			snapshot->devices[i].hung_file[0] && !snapshot->devices[i].port_count;
}

static bool is_present(const struct snapshot *snapshot, const struct spec_selector *selector)
{
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		if (!spec_selector_matches(selector, device, NULL))
			continue;
		if (device->hung_file[0])
			return true;
		for (size_t k = 0; k < device->port_count; k++)
			if (spec_selector_matches(selector, device, &device->ports[k]))
				return true;
	}
	return false;
}

/* A device whose PCI address is unknown, and which may therefore be the selector's; or NULL. */
static const struct device *device_without_address(const struct snapshot *snapshot,
						   const struct spec_selector *selector)
{
	for (size_t i = 0; selector->is_pci && i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		if (!device->pci[0] &&
		    (device->hung_file[0] || (snapshot_pci(snapshot, selector->name) &&
					      !snapshot_unserved(snapshot, selector->name))))
			return device;
	}
	return NULL;
}

/* On RoCE nodes people often write a netdev's name by mistake. Then no card is at fault. */
static void explain_netdev(struct evaluation *evaluation, const char *name, struct finding *finding)
{
	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (text_equal(judged->port->netdev, name))
			TEXT_FORMAT(finding->action,
				    "%s is a netdev: write its RDMA port, %s, in the spec.", name,
				    judged->port->name);
}

static struct finding about_missing(struct evaluation *evaluation, const struct spec_group *group,
				    const struct spec_selector *selector)
{
	struct finding finding;

	if (selector->is_pci) {
		finding = finding_about_address(evaluation, &code_port_missing, selector->name);
	} else {
		finding = finding_about(&code_port_missing, "");
		TEXT_FORMAT(finding.subject, "%s:%d", selector->name,
			    selector->port == UNKNOWN ? 1 : selector->port);
		TEXT_SET(finding.device, selector->name);
		WORDS_ADD(finding.affects, selector->name);
		finding_recall(evaluation, &finding, selector->name, selector->port);
	}
	TEXT_SET(finding.group, group->name);
	TEXT_SET(finding.expected, "present");
	TEXT_SET(finding.observed, "absent");
	TEXT_FORMAT(finding.message, "is missing; group %s needs %s", group->name,
		    selector->is_pci ? "an RDMA port at this address" : "it");
	adapters_explain(evaluation, selector, &finding);
	explain_netdev(evaluation, selector->name, &finding);
	return finding;
}

static void tally_absent(struct evaluation *evaluation, struct tally *tally,
			 const struct spec_selector *selector)
{
	const struct device *maybe = device_without_address(evaluation->snapshot, selector);
	struct finding finding = about_missing(evaluation, tally->group, selector);

	if (!maybe) {
		if (!findings_find(&tally->faults, &code_port_missing, finding.subject))
			add(evaluation, &tally->faults, &finding);
		return;
	}
	tally->unsure++;
	evaluation_keep_open(evaluation, &code_port_missing, finding.subject);
	if (maybe->hung_file[0])
		return;
	finding = finding_about_device(evaluation, &code_unreadable, maybe);
	evaluation_unreadable(evaluation, &finding, "PCI address", false, tally->group->severity);
}

static void tally_group(struct evaluation *evaluation, struct tally *tally)
{
	const struct spec_group *group = tally->group;

	FOR_EACH_JUDGED_PORT (evaluation, judged) {
		if (judged->group != group &&
		    (!judged->group ||
		     !spec_group_has(evaluation->spec, group, evaluation->snapshot, judged->device,
				     judged->port)))
			continue;
		if (judged->dead)
			tally->unsure++;
		else
			tally_port(evaluation, tally, judged);
	}
	for (size_t i = 0; i < group->ports.count; i++) {
		const struct spec_selector *selector = &group->ports.items[i];

		if (!selector->is_glob && !is_present(evaluation->snapshot, selector) &&
		    !spec_ignores_selector(evaluation->spec, selector) &&
		    !detached_include(evaluation, selector))
			tally_absent(evaluation, tally, selector);
	}
	detached_count(evaluation, group, &tally->good, &tally->unsure);
	if (tally->good < group->count)
		tally_possible_members(evaluation, tally);
}

/* What the message says of each port, beside its fault. */
enum detail { DETAIL_NONE, DETAIL_SERIAL, DETAIL_FAR_END };

static struct phrase detail_of(const struct finding *fault, enum detail detail)
{
	struct phrase far_end = far_end_phrase(&fault->far_end), phrase = {""};

	if (detail >= DETAIL_SERIAL && fault->serial[0])
		TEXT_FORMAT(phrase.text, " (adapter serial %s", fault->serial);
	if (detail >= DETAIL_FAR_END && far_end.text[0])
		TEXT_APPEND(phrase.text, "%scabled to %s", phrase.text[0] ? ", " : " (",
			    far_end.text);
	if (phrase.text[0])
		TEXT_APPEND(phrase.text, ")");
	return phrase;
}

/* Returns whether all of it fitted. */
static bool list_faults(struct finding *finding, const struct findings *faults, enum detail detail)
{
	bool fits = true;

	for (size_t i = 0; i < faults->count; i++) {
		const struct finding *fault = &faults->items[i];
		/*
		 * Each message ends with what the group needs. Leave that out, since it is said
		 * once.
		 */
		int len = (int)strcspn(fault->message, ";");

		fits &= TEXT_APPEND(finding->message, "; %s %.*s%s", fault->subject, len,
				    fault->message, detail_of(fault, detail).text);
		finding_add_words(finding->affects, sizeof finding->affects, fault->affects);
		finding_add_words(finding->jobs, sizeof finding->jobs, fault->jobs);
	}
	return fits;
}

/* Details give way, so that a long list still names every port. */
static void list_all_faults(struct finding *finding, const struct tally *tally, enum detail most)
{
	size_t start = strlen(finding->message);

	for (int detail = (int)most; detail >= DETAIL_NONE; detail--) {
		bool fits;

		finding->message[start] = '\0';
		fits = list_faults(finding, &tally->faults, (enum detail)detail);
		if (list_faults(finding, &tally->quiet, (enum detail)detail) && fits)
			return;
	}
}

static void raise_count(struct evaluation *evaluation, const struct tally *tally)
{
	const struct spec_group *group = tally->group;
	struct finding finding = finding_about(&code_port_count, group->name);
	size_t bad = tally->faults.count + tally->quiet.count;

	/* If a single port is at fault, use its address, far end and repair. */
	if (bad == 1) {
		finding = tally->faults.count ? tally->faults.items[0] : tally->quiet.items[0];
		finding.code = &code_port_count;
		TEXT_SET(finding.subject, group->name);
	} else if (!bad) {
		TEXT_SET(finding.action,
			 "Look for the missing adapters in the kernel log, or lower "
			 "the group's count.");
	}
	TEXT_SET(finding.group, group->name);
	TEXT_FORMAT(finding.expected, "%d good port%s", group->count, group->count == 1 ? "" : "s");
	TEXT_FORMAT(finding.observed, "%d good port%s", tally->good, tally->good == 1 ? "" : "s");
	TEXT_FORMAT(finding.message, "has %s and needs %d", finding.observed, group->count);
	if (group->rate_gbps > 0)
		TEXT_APPEND(finding.message, " at %g Gb/s", group->rate_gbps);
	list_all_faults(&finding, tally, bad > 1 ? DETAIL_FAR_END : DETAIL_NONE);
	if ((size_t)(tally->good + tally->unsure) + bad < (size_t)group->count)
		TEXT_APPEND(finding.message, "; no more ports are present");
	evaluation_raise(evaluation, &finding, group->severity);
}

static void count_spares(struct evaluation *evaluation, const struct tally *tally)
{
	const struct spec_group *group = tally->group;

	evaluation->node->spares[group - evaluation->spec->groups] = tally->good - group->count;
	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (judged->group == group && port_fault(group, judged))
			judged->replaced = true;
}

static void conclude(struct evaluation *evaluation, const struct tally *tally)
{
	const struct spec_group *group = tally->group;
	enum severity max_severity = group->severity;

	if (is_counted(group)) {
		if (tally->good + tally->unsure < group->count) {
			raise_count(evaluation, tally);
			return;
		}
		if (tally->good >= group->count)
			count_spares(evaluation, tally);
		else if (evaluation_keep_open(evaluation, &code_port_count, group->name))
			return;
		max_severity = MIN(max_severity, SEVERITY_WARNING);
	}
	for (size_t i = 0; i < tally->faults.count; i++)
		evaluation_raise(evaluation, &tally->faults.items[i], max_severity);
}

static void judge_ungrouped(struct evaluation *evaluation, struct judged_port *judged)
{
	const struct code *fault = port_fault(NULL, judged);

	if (fault == &code_port_inactive) {
		struct finding finding = port_fault_finding(evaluation, NULL, judged, fault);

		evaluation_raise_on(evaluation, &finding, judged);
	} else if (!fault) {
		judge_port_unknowns(evaluation, NULL, judged);
	}
	judge_port_settings(evaluation, NULL, judged);
}

void judge_groups(struct evaluation *evaluation)
{
	for (size_t i = 0; evaluation->spec && i < evaluation->spec->group_count; i++) {
		struct tally tally = {.group = &evaluation->spec->groups[i]};

		tally_group(evaluation, &tally);
		conclude(evaluation, &tally);
		findings_free(&tally.faults);
		findings_free(&tally.quiet);
	}
	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (!judged->group && !judged->dead)
			judge_ungrouped(evaluation, judged);
}
