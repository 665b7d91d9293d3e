/* Writes the `groups` of a learnt spec. */
#include "source/rdma/learn.h"

#include "base/text.h"
#include "source/rdma/codes.h"
#include "spec/values.h"

static void write_setting(const struct survey *survey, const struct port_group *group,
			  enum port_setting setting, const char *comment)
{
	struct learnt_value value = learn_setting(survey, group, setting);

	if (value.text[0])
		learn_write(survey->learner, "groups", "  %s: %s%s", setting_key(setting),
			    value.text, comment);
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

static void add_settings(struct pairs *pairs, const struct survey *survey,
			 const struct port_group *group, enum port_setting first,
			 enum port_setting last)
{
	for (enum port_setting setting = first; setting <= last; setting++) {
		struct learnt_value value = learn_setting(survey, group, setting);

		add_pair(pairs, setting_key(setting), value.text);
	}
}

static void write_pairs(const struct survey *survey, const char *key, const struct pairs *pairs)
{
	if (pairs->text[0])
		learn_write(survey->learner, "groups", "  %s: {%s}", key, pairs->text);
}

static bool has_no_gid(const struct port_group *group)
{
	for (size_t i = 0; i < group->count; i++)
		if (group->members[i].port->roce_v2_gid != false)
			return false;
	return true;
}

/* A port without an address cannot carry a job, so `gid: false` is never learnt for compute. */
static const char *learn_gid(const struct survey *survey, const struct port_group *group)
{
	bool known = true;

	if (group != survey->groups && has_no_gid(group))
		return "false";
	for (size_t i = 0; i < group->count; i++) {
		const struct port *port = group->members[i].port;

		if (port->link_layer != LINK_ETHERNET || port->roce_v2_gid == UNKNOWN)
			known = false;
		else if (!port->roce_v2_gid &&
			 !findings_find(survey->learner->findings, &code_gid_missing, port->name))
			learn_warn(survey->learner,
				   "%s has no RoCE v2 GID; give its netdev an address, or set "
				   "'gid: false' in group %s",
				   port->name, group->name);
	}
	return known ? "true" : "";
}

static void write_roce(const struct survey *survey, const struct port_group *group)
{
	struct pairs roce = {""};

	add_pair(&roce, "gid", learn_gid(survey, group));
	add_settings(&roce, survey, group, SETTING_PFC, SETTING_ECN);
	write_pairs(survey, "roce", &roce);
}

static void write_card(const struct survey *survey, const struct port_group *group)
{
	const char *board = group->members->device->board;
	struct pairs pcie = {""};

	write_setting(survey, group, SETTING_FIRMWARE, "  # put >= before it to allow newer");
	/* Only a comment, because similar machines often have the same card from several makers. */
	if (board[0])
		learn_write(survey->learner, "groups", "  # board: %s", board);
	add_settings(&pcie, survey, group, SETTING_SPEED, SETTING_ATS);
	write_pairs(survey, "pcie", &pcie);
}

/* For every group except the compute fabric. */
static void write_lower_severity(struct learner *learner, const struct port_group *group)
{
	learn_write(learner, "groups",
		    "  severity: warning  # remove this if jobs cannot do without");
	if (group->members->gpu)
		learn_warn(learner,
			   "%s serves a GPU but is unlike the ports of compute; remove 'severity' "
			   "from group %s if jobs need it",
			   group->members->port->name, group->name);
}

static void write_group(const struct survey *survey, const struct port_group *group)
{
	struct learner *learner = survey->learner;
	enum link_layer layer = group->members->port->link_layer;

	learn_write(learner, "groups", "%s:", group->name);
	if (group != survey->groups)
		write_lower_severity(learner, group);
	write_ports(survey, group);
	if (layer != LINK_UNKNOWN)
		learn_write(learner, "groups", "  link_layer: %s", spec_link_layer_word(layer));
	if (group->rate_gbps > 0 && group->rate_gbps <= SPEC_MOST_GBPS)
		learn_write(learner, "groups", "  rate: %g  # Gb/s, at least", group->rate_gbps);
	write_setting(survey, group, SETTING_MTU, "");
	/* The physical card behind a VM's front-end adapter differs from host to host. */
	if (!address_varies(survey, group))
		write_card(survey, group);
	write_roce(survey, group);
}

void rdma_learn(struct learner *learner)
{
	struct survey survey = {learner, learner->snapshot};
	struct buf down = {0};

	survey_run(&survey);
	for (size_t i = 0; !learner->failed && i < survey.group_count; i++)
		write_group(&survey, &survey.groups[i]);
	strlist_join(&survey.down, ", ", &down);
	if (survey.down.count)
		learn_write(learner, NULL, "# Down, and so taken as uncabled: %s", buf_text(&down));
	learner->failed |= down.failed;
	buf_free(&down);
	survey_free(&survey);
}
