/* Judges one port by one group's needs: state, rate, link layer, MTU, firmware and bond. */
#include "source/rdma/rules.h"

static bool asks_rate(const struct spec_group *group)
{
	return group && group->rate_gbps > 0;
}

static bool asks_layer(const struct spec_group *group)
{
	return group && group->link_layer != LINK_UNKNOWN;
}

/* Causes are checked before their effects, so the first fault explains any others. */
const struct code *port_fault(const struct spec_group *group, const struct judged_port *judged)
{
	const struct port *port = judged->port;
	int up = port_is_up(port);

	if (asks_layer(group) && port->link_layer != LINK_UNKNOWN &&
	    port->link_layer != group->link_layer)
		return &code_link_layer_mismatch;
	/* The two states are read one after the other, so either may show a drop first. */
	if (port_link_is_lent(port) && (up != true || port_is_active(port) != true))
		return NULL;
	if (up != true)
		return up == false && !grace_of(judged).carrier_may_return ? &code_link_down : NULL;
	if (port_is_active(port) == false)
		return &code_port_inactive;
	if (asks_rate(group) && port->rate_gbps >= 0 && port->rate_gbps < group->rate_gbps)
		return &code_rate_low;
	if (roce_needs_gid(group, port) && port->roce_v2_gid == false &&
	    !grace_of(judged).gid_may_return && !port->lent)
		return &code_gid_missing;
	return NULL;
}

bool port_is_unsure(const struct spec_group *group, const struct port *port)
{
	return port_is_active(port) == UNKNOWN ||
	       (asks_rate(group) && port->rate_gbps < 0 && !port_link_is_lent(port)) ||
	       (asks_layer(group) && port->link_layer == LINK_UNKNOWN);
}

/* Lists the members that are down; false if none is known to be. */
static bool members_down(const struct port *port, char *names, size_t size)
{
	names[0] = '\0';
	for (size_t i = 0; i < port->member_count; i++)
		if (port->members[i].up == false)
			text_append(names, size, "%s%s", names[0] ? ", " : "",
				    port->members[i].netdev);
	return names[0];
}

static const char *or_unknown(const char *text)
{
	return text[0] ? text : "unknown";
}

static void describe_down(struct finding *finding, const struct port *port)
{
	bool by_state = port->phys_state_id <= 0 || !port->phys_state[0];

	TEXT_SET(finding->expected, "LinkUp");
	TEXT_SET(finding->observed, by_state ? port->state : port->phys_state);
	TEXT_FORMAT(finding->message, "is down (state %s, physical state %s)",
		    or_unknown(port->state), or_unknown(port->phys_state));
}

static void describe_inactive(struct finding *finding, const struct port *port)
{
	TEXT_SET(finding->expected, "ACTIVE");
	TEXT_SET(finding->observed, port->state);
	TEXT_FORMAT(finding->message, "has a link, but is %s and not ACTIVE", port->state);
	if (port->link_layer == LINK_ETHERNET) {
		TEXT_SET(finding->action, "Bring its netdev up; the cable is not at fault.");
		finding->repair = REPAIR_CONFIGURE;
	}
}

static void describe_slow(struct finding *finding, const struct port *port, double needed)
{
	char down[BOND_MAX_MEMBERS * (NETDEV_SIZE + 2)];

	TEXT_FORMAT(finding->expected, "%g Gb/s", needed);
	TEXT_FORMAT(finding->observed, "%g Gb/s", port->rate_gbps);
	TEXT_FORMAT(finding->message, "runs at %s", finding->observed);
	if (members_down(port, down, sizeof down))
		TEXT_APPEND(finding->message, ", with bond member %s down", down);
	TEXT_APPEND(finding->message, "; group %s needs %g", finding->group, needed);
}

static void describe_layer(struct finding *finding, const struct port *port, enum link_layer needed)
{
	TEXT_SET(finding->expected, link_layer_name(needed));
	TEXT_SET(finding->observed, link_layer_name(port->link_layer));
	TEXT_FORMAT(finding->message, "is an %s port; group %s needs %s", finding->observed,
		    finding->group, finding->expected);
}

static void describe_gid(struct finding *finding)
{
	TEXT_SET(finding->expected, "a RoCE v2 GID");
	TEXT_SET(finding->observed, "none");
	TEXT_SET(finding->message, "has no RoCE v2 GID for an address, so it can carry no job");
}

struct finding port_fault_finding(struct evaluation *evaluation, const struct spec_group *group,
				  const struct judged_port *judged, const struct code *fault)
{
	struct finding finding = port_finding(evaluation, group, judged, fault);

	if (fault == &code_link_down)
		describe_down(&finding, judged->port);
	else if (fault == &code_port_inactive)
		describe_inactive(&finding, judged->port);
	else if (fault == &code_gid_missing)
		describe_gid(&finding);
	else if (group && fault == &code_rate_low)
		describe_slow(&finding, judged->port, group->rate_gbps);
	else if (group)
		describe_layer(&finding, judged->port, group->link_layer);
	return finding;
}

void judge_port_unknowns(struct evaluation *evaluation, const struct spec_group *group,
			 const struct judged_port *judged)
{
	const struct port *port = judged->port;
	bool up = port_is_up(port) == true && !port_link_is_lent(port);

	if (port_is_active(port) == UNKNOWN) {
		evaluation_keep_open(evaluation, &code_port_inactive, port->name);
		if (group) {
			evaluation_keep_open(evaluation, &code_link_down, port->name);
			port_unreadable(evaluation, group, judged, "state");
		}
	}
	if (asks_layer(group) && port->link_layer == LINK_UNKNOWN) {
		evaluation_keep_open(evaluation, &code_link_layer_mismatch, port->name);
		port_unreadable(evaluation, group, judged, "link layer");
	}
	if (asks_rate(group) && (port->rate_gbps < 0 || !up))
		evaluation_keep_open(evaluation, &code_rate_low, port->name);
	if (asks_rate(group) && port->rate_gbps < 0 && up)
		port_unreadable(evaluation, group, judged, "rate");
	if (roce_needs_gid(group, port) && (port->roce_v2_gid == UNKNOWN || !up))
		evaluation_keep_open(evaluation, &code_gid_missing, port->name);
	if (group && group->roce.gid == true && port->link_layer == LINK_ETHERNET && up &&
	    port->roce_v2_gid == UNKNOWN)
		port_unreadable(evaluation, group, judged, "GIDs");
}

static void judge_mtu(struct evaluation *evaluation, const struct spec_group *group,
		      const struct judged_port *judged, bool running)
{
	int mtu = judged->port->mtu;
	struct finding finding;

	if (group->mtu == UNKNOWN || mtu == group->mtu)
		return;
	if (mtu == UNKNOWN || !running) {
		evaluation_keep_open(evaluation, &code_mtu_mismatch, judged->port->name);
		if (running)
			port_unreadable(evaluation, group, judged, "MTU");
		return;
	}
	finding = port_finding(evaluation, group, judged, &code_mtu_mismatch);
	TEXT_FORMAT(finding.expected, "%d", group->mtu);
	TEXT_FORMAT(finding.observed, "%d", mtu);
	TEXT_FORMAT(finding.message, "has an MTU of %d; group %s needs %d", mtu, group->name,
		    group->mtu);
	evaluation_raise(evaluation, &finding, group_max_severity(group));
}

static bool firmware_is_reported(const struct evaluation *evaluation, const struct device *device)
{
	for (size_t i = 0; i < device->port_count; i++)
		if (findings_find(&evaluation->found, &code_firmware_mismatch,
				  device->ports[i].name))
			return true;
	return false;
}

/* Returns whether it is the wrong board, in which case its firmware version does not matter. */
static bool judge_board(struct evaluation *evaluation, const struct spec_group *group,
			const struct judged_port *judged)
{
	const char *board = judged->device->board;
	struct finding finding;

	if (group->boards.count && !board[0]) {
		evaluation_keep_open(evaluation, &code_firmware_mismatch, judged->port->name);
		port_unreadable(evaluation, group, judged, "board id");
	}
	if (!board[0] || spec_globs_allow(&group->boards, board))
		return false;
	if (firmware_is_reported(evaluation, judged->device))
		return true;
	finding = port_finding(evaluation, group, judged, &code_firmware_mismatch);
	for (size_t i = 0; i < group->boards.count; i++)
		TEXT_APPEND(finding.expected, "%s%s", i ? " or " : "", group->boards.items[i]);
	TEXT_SET(finding.observed, board);
	TEXT_FORMAT(finding.message, "is the board %s; group %s needs %s", board, group->name,
		    finding.expected);
	TEXT_SET(finding.action, "Fit the right card, or add this board to the group's list.");
	finding.repair = REPAIR_REPLACE;
	evaluation_raise(evaluation, &finding, group_max_severity(group));
	return true;
}

static void judge_firmware(struct evaluation *evaluation, const struct spec_group *group,
			   const struct judged_port *judged)
{
	const char *version = judged->device->firmware;
	struct finding finding;

	if (!group->firmware.allowed.count)
		return;
	if (!version[0]) {
		evaluation_keep_open(evaluation, &code_firmware_mismatch, judged->port->name);
		port_unreadable(evaluation, group, judged, "firmware");
		return;
	}
	if (spec_versions_allow(&group->firmware, version) ||
	    firmware_is_reported(evaluation, judged->device))
		return;
	finding = port_finding(evaluation, group, judged, &code_firmware_mismatch);
	TEXT_SET(finding.expected, group->firmware.text);
	TEXT_SET(finding.observed, version);
	TEXT_FORMAT(finding.message, "has firmware %s; group %s needs %s", version, group->name,
		    group->firmware.text);
	evaluation_raise(evaluation, &finding, group_max_severity(group));
}

static void judge_bond(struct evaluation *evaluation, const struct spec_group *group,
		       const struct judged_port *judged)
{
	const struct port *port = judged->port;
	char down[BOND_MAX_MEMBERS * (NETDEV_SIZE + 2)];
	struct finding finding;

	if (!members_down(port, down, sizeof down)) {
		bool known = port->member_count > 0;

		for (size_t i = 0; i < port->member_count; i++)
			known &= port->members[i].up == true;
		if (!known)
			evaluation_keep_open(evaluation, &code_bond_degraded, port->name);
		return;
	}
	finding = port_finding(evaluation, group, judged, &code_bond_degraded);
	TEXT_FORMAT(finding.expected, "%zu members up", port->member_count);
	TEXT_FORMAT(finding.observed, "%s down", down);
	TEXT_FORMAT(finding.message, "bond %s has lost %s, of its %zu members", port->netdev, down,
		    port->member_count);
	evaluation_raise(evaluation, &finding, group_max_severity(group));
}

void judge_port_settings(struct evaluation *evaluation, const struct spec_group *group,
			 const struct judged_port *judged)
{
	const struct code *fault = port_fault(group, judged);
	bool running = !fault || fault == &code_rate_low || fault == &code_gid_missing;

	/* A slow bond's rate_low finding already names the member that is down. */
	if (running && fault != &code_rate_low)
		judge_bond(evaluation, group, judged);
	if (!group)
		return;
	if (!judge_board(evaluation, group, judged))
		judge_firmware(evaluation, group, judged);
	/* The settings of a netdev in a pod cannot be read, and the pod may change them. */
	running &= !judged->port->lent;
	judge_mtu(evaluation, group, judged, running);
	judge_qos(evaluation, group, judged, running);
}
