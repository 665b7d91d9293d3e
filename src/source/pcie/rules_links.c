/*
 * Judges the speed and width of PCIe links. For each port and GPU, the path to its root port is
 * walked, and each link on it records what is needed. Each link that falls short is then reported
 * once.
 *
 * A link must reach both what its two ends can do and what the spec asks. The spec gives one value
 * for a whole path, so that value can only describe the weakest hop, and stronger hops must still
 * reach their own maximum. Only a value below the weakest hop's maximum means that less is enough.
 */
#include <stdlib.h>
#include <string.h>

#include "source/pcie/rules.h"
#include "source/pcie/spec.h"

enum measure { SPEED, WIDTH, MEASURES };

static const struct code *const codes[MEASURES] = {&code_pcie_speed, &code_pcie_width};

struct shortfall {
	double needed; /* 0 if it falls short of nothing */
	const struct spec_group *group;
	bool by_spec; /* rather than by what both ends can do */
	enum severity severity;
};

struct link {
	const struct pci_function *end; /* the first function below it */
	double seen[MEASURES]; /* the lowest that any function below it shows; 0 if unknown */
	double best[MEASURES];
	bool grouped; /* a port of a group uses it */
	bool unsure[MEASURES], unreadable[MEASURES];
	enum severity max_severity;
	struct shortfall shortfalls[MEASURES];
};

/* What uses a link: a port or, if `judged` is NULL, a GPU. */
struct user {
	struct judged_port *judged;
	const struct spec_group *group;
	const struct spec_pcie *needs; /* NULL without a spec for it */
};

static void lower(double *value, double reading)
{
	if (reading > 0 && (*value <= 0 || reading < *value))
		*value = reading;
}

/*
 * The link above a function, or NULL. It is stored at the index of its upstream end, which the
 * functions of a card share. If a virtual machine hides that end, the function's own index is used.
 */
static struct link *link_above(const struct snapshot *snapshot, struct link *links,
			       const struct pci_function *function)
{
	if (!function || !function->link_end || pci_is_emulated(function))
		return NULL;
	return &links[function->parent == UNKNOWN ? function - snapshot->pci : function->parent];
}

static void survey(const struct snapshot *snapshot, struct link *links)
{
	for (size_t i = 0; i < snapshot->pci_count; i++) {
		const struct pci_function *function = &snapshot->pci[i];
		struct link *link = link_above(snapshot, links, function);

		if (!link)
			continue;
		if (!link->end)
			link->end = function;
		if (function->fallen)
			continue;
		lower(&link->seen[SPEED], function->speed);
		lower(&link->seen[WIDTH], function->width);
		lower(&link->best[SPEED], pci_best_speed(snapshot, function));
		lower(&link->best[WIDTH], pci_best_width(snapshot, function));
	}
}

static enum severity max_severity_of(const struct evaluation *evaluation, const struct user *user)
{
	return user->judged ? group_max_severity(user->group) : gpu_max_severity(evaluation);
}

static void fall_short(struct evaluation *evaluation, struct link *link, enum measure measure,
		       const struct user *user, struct shortfall shortfall)
{
	struct finding usual = finding_about(codes[measure], "");
	struct shortfall *worst = &link->shortfalls[measure];
	enum severity max_severity = max_severity_of(evaluation, user);

	shortfall.severity = evaluation_severity(evaluation, &usual);
	if (user->group)
		max_severity = port_max_severity(evaluation, user->judged, shortfall.severity);
	if (shortfall.severity > max_severity)
		shortfall.severity = max_severity;
	if (worst->needed == 0 || shortfall.severity > worst->severity ||
	    (shortfall.severity == worst->severity && shortfall.by_spec && !worst->by_spec))
		*worst = shortfall;
}

static double asked_by(const struct spec_pcie *needs, enum measure measure)
{
	return !needs ? 0 : measure == SPEED ? needs->speed : needs->width;
}

/* The weakest hop on the paths of a group's ports, or of the GPUs if it is NULL; 0 if unknown. */
static double weakest_hop(const struct evaluation *evaluation, const struct spec_group *group,
			  enum measure measure)
{
	const struct snapshot *snapshot = evaluation->snapshot;
	double least = 0;

	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (group && judged->group == group)
			lower(&least, pci_path_limit(snapshot, judged->function, measure == WIDTH));
	for (size_t i = 0; !group && i < snapshot->pci_count; i++)
		if (snapshot->pci[i].kind == PCI_GPU)
			lower(&least,
			      pci_path_limit(snapshot, &snapshot->pci[i], measure == WIDTH));
	return least;
}

static bool accepts_less(const struct evaluation *evaluation, const struct user *user,
			 enum measure measure)
{
	double asked = asked_by(user->needs, measure);

	return asked > 0 && asked < weakest_hop(evaluation, user->group, measure);
}

static void demand(struct evaluation *evaluation, struct link *link, enum measure measure,
		   const struct user *user)
{
	double asked = asked_by(user->needs, measure);
	double seen = link->seen[measure], best = link->best[measure];

	if (asked <= 0 && pci_upstream_is_hidden(evaluation->snapshot, link->end))
		return;
	if (seen <= 0 || (asked <= 0 && best <= 0)) {
		link->unsure[measure] = true;
		link->unreadable[measure] |= asked > 0;
	} else if (seen < asked) {
		fall_short(evaluation, link, measure, user,
			   (struct shortfall){asked, user->group, true});
	} else if (seen < best && !accepts_less(evaluation, user, measure)) {
		fall_short(evaluation, link, measure, user,
			   (struct shortfall){best, user->group, false});
	}
}

/* Returns whether there was any link on the way. */
static bool walk_up(struct evaluation *evaluation, struct link *links,
		    const struct pci_function *from, const struct user *user)
{
	bool any = false;

	for (; from; from = pci_parent(evaluation->snapshot, from)) {
		struct link *link = link_above(evaluation->snapshot, links, from);

		if (!link)
			continue;
		link->grouped |= user->group != NULL;
		if (max_severity_of(evaluation, user) > link->max_severity)
			link->max_severity = max_severity_of(evaluation, user);
		if (user->judged || !pci_link_saves_power(evaluation->snapshot, from))
			demand(evaluation, link, SPEED, user);
		/* An idle GPU narrows its link, so a fault seen while it was busy stays open. */
		if (!user->judged && pci_link_has_idle_width(evaluation->snapshot, from))
			link->unsure[WIDTH] = true;
		else
			demand(evaluation, link, WIDTH, user);
		any = true;
	}
	return any;
}

static bool asks(const struct spec_pcie *needs)
{
	return needs && (needs->speed > 0 || needs->width > 0);
}

static void walk_grouped(struct evaluation *evaluation, struct link *links,
			 struct judged_port *judged)
{
	struct user user = {judged, judged->group, &judged->group->pcie};

	if (walk_up(evaluation, links, judged->function, &user) || !asks(user.needs) ||
	    judged->dead)
		return;
	port_unreadable(evaluation, judged->group, judged, "PCIe link");
	for (enum measure measure = 0; measure < MEASURES; measure++)
		evaluation_keep_open(evaluation, codes[measure], judged->device->pci);
}

static void walk_ungrouped(struct evaluation *evaluation, struct link *links,
			   struct judged_port *judged)
{
	const struct link *own = link_above(evaluation->snapshot, links, judged->function);

	/* If a grouped port shares the link, the card's uncabled port makes no demands of it. */
	if (own && own->grouped && port_is_up(judged->port) == false)
		return;
	walk_up(evaluation, links, judged->function, &(struct user){.judged = judged});
}

static void walk_gpu(struct evaluation *evaluation, struct link *links,
		     const struct pci_function *gpu)
{
	struct user user = {.needs = evaluation->spec ? &pcie_spec(evaluation->spec)->gpu : NULL};
	struct finding finding;

	if (walk_up(evaluation, links, gpu, &user) || !asks(user.needs) || gpu->fallen)
		return;
	finding = finding_about_function(evaluation, &code_unreadable, gpu);
	evaluation_unreadable(evaluation, &finding, "PCIe link", false,
			      gpu_max_severity(evaluation));
}

static void name_link(const struct link *link, char subject[PCI_SIZE])
{
	const char *address = link->end->address;

	if (link->end->parent == UNKNOWN)
		text_copy(subject, PCI_SIZE, address);
	else
		text_format(subject, PCI_SIZE, "%.*s.0", (int)strcspn(address, "."), address);
}

static struct finding about_link(struct evaluation *evaluation, const struct code *code,
				 const struct link *link)
{
	struct finding finding = finding_about_function(evaluation, code, link->end);

	name_link(link, finding.subject);
	TEXT_SET(finding.pci, finding.subject);
	if (link->end->parent != UNKNOWN)
		finding_add_behind(evaluation, &finding,
				   pci_parent(evaluation->snapshot, link->end));
	return finding;
}

static void describe(struct finding *finding, const struct link *link,
		     const struct shortfall *worst, const struct snapshot *snapshot)
{
	const struct pci_function *upstream = pci_parent(snapshot, link->end);

	for (enum measure measure = 0; measure < MEASURES; measure++) {
		const char *format = measure == SPEED ? "%s%g GT/s" : "%sx%g";
		const char *between = finding->expected[0] ? " " : "";

		if (link->shortfalls[measure].needed == 0)
			continue;
		TEXT_APPEND(finding->expected, format, between, link->shortfalls[measure].needed);
		TEXT_APPEND(finding->observed, format, between, link->seen[measure]);
	}
	TEXT_FORMAT(finding->message, "its PCIe link to %s runs at %s; ",
		    upstream ? upstream->address : "the host", finding->observed);
	if (!worst->by_spec)
		TEXT_APPEND(finding->message, "both ends can do %s", finding->expected);
	else if (worst->group)
		TEXT_APPEND(finding->message, "group %s needs %s", worst->group->name,
			    finding->expected);
	else
		TEXT_APPEND(finding->message, "GPUs need %s", finding->expected);
	if (worst->group)
		TEXT_SET(finding->group, worst->group->name);
	if (link->end->kind == PCI_BRIDGE && !pci_link_saves_power(snapshot, link->end))
		TEXT_SET(finding->action,
			 "Reseat the PCIe switch's board, riser or cable, and "
			 "power-cycle the node; the cards behind it are not at fault.");
}

static void raise_link(struct evaluation *evaluation, const struct link *link)
{
	const struct shortfall *speed = &link->shortfalls[SPEED], *width = &link->shortfalls[WIDTH];
	bool narrow =
		width->needed > 0 && (speed->needed == 0 || width->severity >= speed->severity);
	const struct shortfall *worst = narrow ? width : speed;
	struct finding finding = about_link(evaluation, codes[narrow ? WIDTH : SPEED], link);

	describe(&finding, link, worst, evaluation->snapshot);
	evaluation_raise(evaluation, &finding, worst->severity);
}

static void keep_link_open(struct evaluation *evaluation, const struct link *link,
			   enum measure measure)
{
	char subject[PCI_SIZE];
	struct finding finding;

	name_link(link, subject);
	evaluation_keep_open(evaluation, codes[measure], subject);
	if (!link->unreadable[measure] || link->end->fallen || link->end->hung_file[0])
		return;
	finding = about_link(evaluation, &code_unreadable, link);
	evaluation_unreadable(evaluation, &finding, measure == SPEED ? "link speed" : "link width",
			      false, link->max_severity);
}

static void conclude(struct evaluation *evaluation, const struct link *link)
{
	if (link->shortfalls[SPEED].needed > 0 || link->shortfalls[WIDTH].needed > 0)
		raise_link(evaluation, link);
	for (enum measure measure = 0; measure < MEASURES; measure++)
		if (link->unsure[measure])
			keep_link_open(evaluation, link, measure);
}

void judge_pcie_links(struct evaluation *evaluation)
{
	const struct snapshot *snapshot = evaluation->snapshot;
	struct link *links = calloc(snapshot->pci_count + 1, sizeof *links);

	if (!links) {
		evaluation->failed = true;
		return;
	}
	survey(snapshot, links);
	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (port_demands(judged))
			walk_grouped(evaluation, links, judged);
	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (!port_demands(judged))
			walk_ungrouped(evaluation, links, judged);
	for (size_t i = 0; i < snapshot->pci_count; i++)
		if (snapshot->pci[i].kind == PCI_GPU)
			walk_gpu(evaluation, links, &snapshot->pci[i]);
	for (size_t i = 0; i < snapshot->pci_count; i++)
		if (links[i].end)
			conclude(evaluation, &links[i]);
	free(links);
}
