/* What RoCE needs beyond a link: a GID, and the fabric's flow control and ECN. */
#include "source/rdma/rules.h"

/*
 * Outside a group, an Ethernet port may have no address on purpose. The kernel removes the GIDs of
 * a bond's backup member (drivers/infiniband/core/roce_gid_mgmt.c).
 */
bool roce_needs_gid(const struct spec_group *group, const struct port *port)
{
	return group && group->roce.gid != false && port->link_layer == LINK_ETHERNET &&
	       !port->is_bond_backup;
}

static void describe_priorities(char *text, size_t size, const char *what, int priorities)
{
	const char *between = " on priority ";

	text_append(text, size, "%s%s%s", text[0] ? " and " : "", what, priorities ? "" : " off");
	for (int priority = 0; priority < PRIORITIES; priority++)
		if (priorities >> priority & 1) {
			text_append(text, size, "%s%d", between, priority);
			between = ",";
		}
}

void judge_qos(struct evaluation *evaluation, const struct spec_group *group,
	       const struct judged_port *judged, bool running)
{
	const struct {
		const char *name;
		int needed, seen;
	} settings[] = {
		{"PFC", group->roce.pfc, judged->port->pfc},
		{"ECN", group->roce.ecn, judged->port->ecn},
	};
	char expected[128] = "", observed[128] = "";
	struct finding finding;

	for (size_t i = 0; i < COUNT(settings); i++) {
		if (settings[i].needed == UNKNOWN || settings[i].needed == settings[i].seen ||
		    judged->port->link_layer == LINK_INFINIBAND)
			continue;
		if (running && settings[i].seen != UNKNOWN) {
			describe_priorities(expected, sizeof expected, settings[i].name,
					    settings[i].needed);
			describe_priorities(observed, sizeof observed, settings[i].name,
					    settings[i].seen);
			continue;
		}
		evaluation_keep_open(evaluation, &code_qos_mismatch, judged->port->name);
		if (running)
			port_unreadable(evaluation, group, judged, settings[i].name);
	}
	if (!expected[0])
		return;
	finding = port_finding(evaluation, group, judged, &code_qos_mismatch);
	TEXT_SET(finding.expected, expected);
	TEXT_SET(finding.observed, observed);
	TEXT_FORMAT(finding.message, "has %s; group %s needs %s", observed, group->name, expected);
	evaluation_raise(evaluation, &finding, group_max_severity(group));
}
