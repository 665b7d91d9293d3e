#include "spec/learn.h"

#include "base/text.h"
#include "model/topology.h"
#include "source/rdma/codes.h"
#include "spec/internal.h"
#include "spec/survey.h"

/* In ASCII, since YAML ends a line at more characters than the newline. */
static void write_comment(struct buf *out, const char *label, const char *text)
{
	buf_printf(out, "# %s", label);
	for (; *text; text++)
		buf_add(out, *text >= ' ' && *text <= '~' ? text : "?", 1);
	buf_putc(out, '\n');
}

static void write_trait(struct survey *survey, const struct cohort *group, enum trait trait,
			const char *comment, struct buf *out)
{
	struct trait_value value = trait_vote(survey, group, trait);

	if (value.text[0])
		buf_printf(out, "    %s: %s%s\n", trait_key(trait), value.text, comment);
}

/* It is only offered, since like machines often have the same card from several makers. */
static void write_board(const struct cohort *group, struct buf *out)
{
	const char *board = group->members->device->board;

	if (!board[0])
		return;
	buf_puts(out, "    ");
	write_comment(out, "board: ", board);
}

/* A map on one line, which is written only if it gets a key. */
struct pairs {
	char text[256];
};

static void add_pair(struct pairs *pairs, const char *key, const char *value)
{
	if (value[0])
		TEXT_APPEND(pairs->text, "%s%s: %s", pairs->text[0] ? ", " : "", key, value);
}

static void add_traits(struct pairs *pairs, struct survey *survey, const struct cohort *cohort,
		       enum trait first, enum trait last)
{
	for (enum trait trait = first; trait <= last; trait++) {
		struct trait_value value = trait_vote(survey, cohort, trait);

		add_pair(pairs, trait_key(trait), value.text);
	}
}

static void write_pairs(const struct pairs *pairs, const char *key, struct buf *out)
{
	if (pairs->text[0])
		buf_printf(out, "%s: {%s}\n", key, pairs->text);
}

static bool has_no_gid(const struct cohort *group)
{
	for (size_t i = 0; i < group->count; i++)
		if (group->members[i].port->roce_v2_gid != false)
			return false;
	return true;
}

/* A port without an address carries no job, so that is never learnt of the compute fabric. */
static const char *learn_gid(struct survey *survey, const struct cohort *group,
			     const struct findings *findings)
{
	bool known = true;

	if (group != survey->groups && has_no_gid(group))
		return "false";
	for (size_t i = 0; i < group->count; i++) {
		const struct port *port = group->members[i].port;

		if (port->link_layer != LINK_ETHERNET || port->roce_v2_gid == UNKNOWN)
			known = false;
		else if (!port->roce_v2_gid &&
			 !findings_find(findings, &code_gid_missing, port->name))
			survey_warn(survey,
				    "%s has no RoCE v2 GID; give its netdev an address, or set "
				    "'gid: false' in group %s",
				    port->name, group->name);
	}
	return known ? "true" : "";
}

static void write_group(struct survey *survey, const struct cohort *group,
			const struct findings *findings, struct buf *out)
{
	enum link_layer layer = group->members->port->link_layer;
	struct pairs pcie = {""}, roce = {""};

	buf_printf(out, "  %s:\n", group->name);
	if (group != survey->groups)
		buf_puts(out, "    severity: warning  # remove this if jobs cannot do without\n");
	if (group != survey->groups && group->members->gpu)
		survey_warn(survey,
			    "%s serves a GPU but is unlike the ports of compute; remove 'severity' "
			    "from group %s if jobs need it",
			    group->members->port->name, group->name);
	write_ports(survey, group, out);
	if (layer != LINK_UNKNOWN)
		buf_printf(out, "    link_layer: %s\n", link_layer_word(layer));
	if (group->rate_gbps > 0 && group->rate_gbps <= MOST_GBPS)
		buf_printf(out, "    rate: %g  # Gb/s, at least\n", group->rate_gbps);
	write_trait(survey, group, TRAIT_MTU, "", out);
	/* Which card stands behind a VM's front end differs from host to host. */
	if (!address_varies(survey, group)) {
		write_trait(survey, group, TRAIT_FIRMWARE, "  # put >= before it to allow newer",
			    out);
		write_board(group, out);
		add_traits(&pcie, survey, group, TRAIT_SPEED, TRAIT_ATS);
	}
	write_pairs(&pcie, "    pcie", out);
	add_pair(&roce, "gid", learn_gid(survey, group, findings));
	add_traits(&roce, survey, group, TRAIT_PFC, TRAIT_ECN);
	write_pairs(&roce, "    roce", out);
}

static void write_groups(struct survey *survey, const struct findings *findings, struct buf *out)
{
	struct buf down = {0};

	buf_puts(out, survey->group_count ? "groups:\n" : "");
	for (size_t i = 0; i < survey->group_count; i++)
		write_group(survey, &survey->groups[i], findings, out);
	strlist_join(&survey->down, ", ", &down);
	if (survey->down.count)
		write_comment(out, "Down, and so taken as uncabled: ", buf_text(&down));
	survey->failed |= down.failed;
	buf_free(&down);
}

static int either(int a, int b)
{
	return a == 1 || b == 1 ? 1 : a == UNKNOWN || b == UNKNOWN ? UNKNOWN : 0;
}

/* Whether a bridge between `function` and `top` redirects: yes, no or UNKNOWN. */
static int redirects(const struct snapshot *snapshot, const struct pci_function *function,
		     const struct pci_function *top)
{
	int answer = 0;

	while ((function = pci_parent(snapshot, function)) && function != top)
		answer = either(answer, function->acs_redirect);
	return answer;
}

/* Where every pair is redirected, as under an IOMMU, that is taken to be meant. */
static void write_acs(struct survey *survey, struct buf *out)
{
	const struct snapshot *snapshot = survey->snapshot;
	bool any_direct = false, known = true;

	for (size_t i = 0; i < survey->gpus.count; i++) {
		const struct pci_function *gpu = survey->gpus.members[i].function;
		const struct device *device = gpu_adapter(snapshot, gpu);
		const struct pci_function *card =
			device ? snapshot_pci(snapshot, device->pci) : NULL;
		const struct pci_function *top =
			card ? pci_common_bridge(snapshot, gpu, card) : NULL;
		int answer;

		if (!top)
			continue;
		answer = either(redirects(snapshot, gpu, top), redirects(snapshot, card, top));
		if (answer == 1)
			survey_warn(survey,
				    "ACS redirects the traffic between GPU %s and %s, which slows "
				    "GPUDirect RDMA",
				    gpu->address, device->name);
		any_direct |= answer == 0;
		known &= answer != UNKNOWN;
	}
	if (known && any_direct)
		buf_puts(out, "acs: false  # no redirect between a GPU and its adapter\n");
}

/* No speed: an idle GPU slows its own link. */
static void write_gpus(struct survey *survey, struct buf *out)
{
	struct pairs pcie = {""};

	if (!survey->gpus.count)
		return;
	buf_printf(out, "gpus:\n  count: %zu\n", survey->gpus.count);
	add_traits(&pcie, survey, &survey->gpus, TRAIT_WIDTH, TRAIT_WIDTH);
	write_pairs(&pcie, "  pcie", out);
	write_acs(survey, out);
}

static void write_modules(const struct snapshot *snapshot, struct buf *out)
{
	const char *heading = "modules:\n";

	for (size_t i = 0; i < snapshot->module_count; i++) {
		const struct module *module = &snapshot->modules[i];

		if (module->loaded != 1)
			continue;
		buf_printf(out, "%s  %s: ", heading, module->name);
		if (spec_is_exact_version(module->version))
			buf_printf(out, "\">=%s\"\n", module->version);
		else
			buf_puts(out, "loaded\n");
		heading = "";
	}
}

static void warn_of_findings(struct survey *survey, const struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];

		if (finding->severity > SEVERITY_INFO || finding->code == &code_port_lent)
			survey_warn(survey, "%s %s (%s)", finding->subject, finding->message,
				    finding->code->name);
	}
	if (survey->snapshot->needs_root)
		survey_warn(survey, "MaxReadReq, ATS and ACS need root to be read; learn as root "
				    "to have them in the spec");
}

static void write_heading(const struct survey *survey, struct buf *out)
{
	const struct snapshot *snapshot = survey->snapshot;

	write_comment(out, "Learnt from ", snapshot->hostname[0] ? snapshot->hostname : "a node");
	buf_puts(out, "# Read it, then save it as " SPEC_FILE "; see ripstop-spec(5).\n");
	for (size_t i = 0; i < survey->warnings->count; i++)
		write_comment(out, "WARNING: ", survey->warnings->items[i]);
	buf_puts(out, "version: 1\n");
	if (snapshot->product[0]) {
		buf_puts(out, "# match: {product: ");
		write_text(snapshot->product, out);
		buf_puts(out, "}  # for a fleet with several kinds of node\n");
	}
}

int spec_learn(const struct snapshot *snapshot, const struct findings *findings, struct buf *out,
	       struct strlist *warnings, struct error *err)
{
	struct survey survey = {.snapshot = snapshot, .warnings = warnings};
	struct buf body = {0};

	if (snapshot->unreadable[0])
		return error_set(err, "nothing can be learnt: %s", snapshot->unreadable);
	warn_of_findings(&survey, findings);
	survey_run(&survey);
	/* The body comes first, since writing it turns up warnings for the heading. */
	if (!survey.failed) {
		write_groups(&survey, findings, &body);
		write_gpus(&survey, &body);
		write_modules(snapshot, &body);
		write_heading(&survey, out);
		buf_puts(out, buf_text(&body));
	}
	survey.failed |= body.failed || out->failed;
	buf_free(&body);
	survey_free(&survey);
	return survey.failed ? error_no_memory(err) : 0;
}
