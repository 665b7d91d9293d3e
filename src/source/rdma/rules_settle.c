/*
 * Some changes look like a fault for a moment, so the agent gives them time to pass.
 *
 * - To change its MTU, rings or channels, mlx5 turns the netdev's carrier off and on
 *   (mlx5e_switch_priv_channels), and the port is DOWN meanwhile. Its PHY counts no drop, and
 *   the netdev's operstate stays up, since linkwatch needs the rtnl_lock that the driver holds. A
 *   real drop changes operstate before it wakes the agent, and so is reported without delay.
 * - A network manager that reapplies an address removes it first, which also removes the GID.
 * - A card's netdev is set down on its way into a pod. A bad cable never sets a netdev down.
 * - A port that returns from a pod, a guest or a driver reload must train and be configured again.
 *   Until it is good, but for at most RELOAD_TIME, its fault is only a warning.
 * - The same holds for a port whose link drops just as its flow control changes, since mlx5 toggles
 *   the link to apply that setting (mlx5e_dcbnl_ieee_setpfc).
 *
 * Only a port that was seen to be good gets this time. A fault that is already there when the agent
 * starts is reported at once, and a fault from before a reload stays open during the reload.
 */
#include "source/rdma/rules.h"

/* These run from the last good judgement. The first spans one reading at the default interval. */
#define CARRIER_SETTLES (2 * SECOND - SECOND / 10)
#define ADDRESS_SETTLES (4 * SECOND)
#define NETDEV_MOVES (5 * SECOND)
/* A new setting's drop may show up to this long after the setting was read. */
#define TOGGLE_SHOWS (2 * SECOND)

/* `good` is yes, no or UNKNOWN. Returns whether it is no, and was yes within `limit`. */
static bool is_recent(int64_t *deadline, int good, int64_t now, int64_t limit)
{
	if (good != false)
		*deadline = good == true ? now + limit : 0;
	return good == false && now < *deadline;
}

const struct counter *phy_drops(const struct judged_port *judged)
{
	const struct counter *drops = port_counter(judged->port, "link_down_events_phy");

	return drops && drops->known && judged->device->role == ROLE_PHYSICAL ? drops : NULL;
}

static bool carrier_may_return(const struct judged_port *judged, int64_t now)
{
	const struct counter *drops = phy_drops(judged);
	const struct baseline *before = &state_of(judged)->flap.baselines[BY_ETHTOOL];

	return is_recent(&state_of(judged)->settling.carrier_deadline, port_is_up(judged->port),
			 now, CARRIER_SETTLES) &&
	       judged->port->netdev_stays_up && drops && before->known &&
	       drops->value == before->value && !judged->port->member_count;
}

static bool may_be_moving(const struct judged_port *judged, int64_t now)
{
	return is_recent(&state_of(judged)->settling.move_deadline, port_is_up(judged->port), now,
			 NETDEV_MOVES) &&
	       judged->port->netdev_is_closed && judged->port->link_layer == LINK_ETHERNET &&
	       judged->device->pci[0];
}

static void expect_return(struct evaluation *evaluation, const char *pci)
{
	const struct histories *histories = histories_of(evaluation->memory);

	for (size_t i = 0; i < histories->port_count; i++) {
		struct port_state *state = histories->ports[i].states[SOURCE_RDMA];

		if (text_equal(histories->ports[i].pci, pci))
			state->settling.return_deadline = evaluation->memory->clock + RELOAD_TIME;
	}
}

/* A bond is up once its first member is, but reaches its full rate only with the last. */
static bool is_back(const struct judged_port *judged)
{
	return port_is_active(judged->port) == true && judged->port->roce_v2_gid != false &&
	       !(judged->port->member_count && port_fault(judged->group, judged) == &code_rate_low);
}

/* The flap history still holds the last judgement's setting, since flaps are judged later. */
static void expect_toggle(const struct judged_port *judged, int64_t now)
{
	struct settling *settling = &state_of(judged)->settling;
	int before = state_of(judged)->flap.pfc - 1, pfc = judged->port->pfc;

	if (settling->was_back && before != UNKNOWN && pfc != UNKNOWN && pfc != before)
		settling->toggle_deadline = now + TOGGLE_SHOWS;
	settling->was_back = is_back(judged);
	if (!settling->was_back && now < settling->toggle_deadline) {
		settling->return_deadline = now + RELOAD_TIME;
		settling->toggle_deadline = 0;
	}
}

static bool is_returning(const struct judged_port *judged, int64_t now)
{
	int64_t *deadline = &state_of(judged)->settling.return_deadline;

	if (port_link_is_lent(judged->port))
		*deadline = now + RELOAD_TIME;
	else if (is_back(judged))
		*deadline = 0;
	return now < *deadline && !port_link_is_lent(judged->port);
}

static bool is_of_port(const struct code *code)
{
	return code->flags & CODE_OF_PORT;
}

static bool is_of_port_or_link(const struct code *code)
{
	return code->flags & (CODE_OF_PORT | CODE_OF_PCIE) || code == &code_counter_rate ||
	       code == &code_link_flap;
}

/* Keeps open the function's critical findings whose codes are `wanted`. */
static void keep_faults(struct evaluation *evaluation, const char *pci,
			bool (*wanted)(const struct code *code))
{
	const struct judge_memory *memory = evaluation->memory;

	for (size_t i = 0; pci[0] && i < memory->open_count; i++) {
		const struct finding *open = &memory->open[i].finding;

		if (open->severity == SEVERITY_CRITICAL && text_equal(open->pci, pci) &&
		    wanted(open->code))
			evaluation_keep_open(evaluation, open->code, open->subject);
	}
}

static void settle_port(struct evaluation *evaluation, const struct judged_port *judged)
{
	struct port_state *state = state_of(judged);
	struct grace *grace = &state->grace;
	int64_t now = evaluation->memory->clock;

	*grace = (struct grace){.carrier_may_return = carrier_may_return(judged, now)};
	grace->carrier_may_return |= may_be_moving(judged, now);
	expect_toggle(judged, now);
	grace->returning = is_returning(judged, now);
	grace->gid_may_return = is_recent(&state->settling.gid_deadline, judged->port->roce_v2_gid,
					  now, ADDRESS_SETTLES);
	if (grace->returning && port_fault(judged->group, judged))
		keep_faults(evaluation, judged->device->pci, is_of_port);
}

void settle_ports(struct evaluation *evaluation)
{
	const struct detached_list *list = detached_of(evaluation);

	for (size_t i = 0; i < list->count; i++) {
		expect_return(evaluation, list->items[i].device.pci);
		if (!unserved_is_lent(list->items[i].function))
			keep_faults(evaluation, list->items[i].device.pci, is_of_port_or_link);
	}
	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (judged->history && !judged->dead)
			settle_port(evaluation, judged);
}
