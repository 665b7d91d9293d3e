/*
 * Some changes look like a fault for a moment, and the agent gives them time to pass.
 *
 * - To change its MTU, rings or channels, mlx5 turns the netdev's carrier off and on
 *   (mlx5e_switch_priv_channels), and the port is DOWN meanwhile. Its PHY counts no drop, and
 *   the netdev's operstate stays up, since linkwatch needs the rtnl_lock that the driver holds. A
 *   real drop changes operstate as it wakes the agent, and so is not delayed.
 * - A network manager that applies an address again removes it first, and the GID goes with it.
 * - A card's netdev is set down on its way into a pod. A bad cable never sets a netdev down.
 * - A port that comes back from a loan or a driver reload has to train and be configured again.
 *   Until it is good, but for RELOAD_TIME at most, that is only a warning.
 * - So has a port whose link drops just as its flow control changes, since mlx5 toggles the link
 *   to apply that (mlx5e_dcbnl_ieee_setpfc).
 *
 * Only a port that was seen to be good is given that time, so a fault that is already there when
 * the agent starts is reported at once, and one from before a reload stands through it.
 */
#include "judge/evaluation.h"
#include "source/rdma/codes.h"

/* Both run from the last good judgement. The first covers one reading of the default poll. */
#define CARRIER_SETTLES (2 * SECOND - SECOND / 10)
#define ADDRESS_SETTLES (4 * SECOND)
#define NETDEV_MOVES (5 * SECOND)
/* How long after a new setting was read its drop may show. */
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
	const struct baseline *before = &judged->history->flap.baselines[BY_ETHTOOL];

	return is_recent(&judged->history->carrier_deadline, port_is_up(judged->port), now,
			 CARRIER_SETTLES) &&
	       judged->port->netdev_stays_up && drops && before->known &&
	       drops->value == before->value && !judged->port->member_count;
}

static bool may_be_moving(const struct judged_port *judged, int64_t now)
{
	return is_recent(&judged->history->move_deadline, port_is_up(judged->port), now,
			 NETDEV_MOVES) &&
	       judged->port->netdev_is_closed && judged->port->link_layer == LINK_ETHERNET &&
	       judged->device->pci[0];
}

static void expect_returns(struct evaluation *evaluation)
{
	struct judge_memory *memory = evaluation->memory;

	for (size_t i = 0; memory && i < evaluation->loan_count; i++)
		for (size_t k = 0; k < memory->port_count; k++)
			if (text_equal(memory->ports[k].pci, evaluation->loans[i].device.pci))
				memory->ports[k].return_deadline = memory->clock + RELOAD_TIME;
}

/* A bond is up with its first member, and has its rate only with the last. */
static bool is_back(const struct judged_port *judged)
{
	return port_is_active(judged->port) == true && judged->port->roce_v2_gid != false &&
	       !(judged->port->member_count && port_fault(judged->group, judged) == &code_rate_low);
}

/* The flap history still holds the last judgement's setting, since flaps are judged later. */
static void expect_toggle(const struct judged_port *judged, int64_t now)
{
	struct port_history *history = judged->history;
	int before = history->flap.pfc - 1, pfc = judged->port->pfc;

	if (history->was_back && before != UNKNOWN && pfc != UNKNOWN && pfc != before)
		history->toggle_deadline = now + TOGGLE_SHOWS;
	history->was_back = is_back(judged);
	if (!history->was_back && now < history->toggle_deadline) {
		history->return_deadline = now + RELOAD_TIME;
		history->toggle_deadline = 0;
	}
}

static bool is_returning(const struct judged_port *judged, int64_t now)
{
	int64_t *deadline = &judged->history->return_deadline;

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

	for (size_t i = 0; memory && pci[0] && i < memory->open_count; i++) {
		const struct finding *open = &memory->open[i].finding;

		if (open->severity == SEVERITY_CRITICAL && text_equal(open->pci, pci) &&
		    wanted(open->code))
			evaluation_keep_open(evaluation, open->code, open->subject);
	}
}

void settle_ports(struct evaluation *evaluation)
{
	expect_returns(evaluation);
	for (size_t i = 0; i < evaluation->loan_count; i++)
		if (!unserved_is_lent(evaluation->loans[i].function))
			keep_faults(evaluation, evaluation->loans[i].device.pci,
				    is_of_port_or_link);
	FOR_EACH_JUDGED_PORT (evaluation, judged) {
		if (!judged->history || judged->dead)
			continue;
		judged->carrier_may_return = carrier_may_return(judged, evaluation->memory->clock);
		judged->carrier_may_return |= may_be_moving(judged, evaluation->memory->clock);
		expect_toggle(judged, evaluation->memory->clock);
		judged->returning = is_returning(judged, evaluation->memory->clock);
		judged->gid_may_return =
			is_recent(&judged->history->gid_deadline, judged->port->roce_v2_gid,
				  evaluation->memory->clock, ADDRESS_SETTLES);
		if (judged->returning && port_fault(judged->group, judged))
			keep_faults(evaluation, judged->device->pci, is_of_port);
	}
}
