/* Harmless events in which the host cannot see a card: it is lent, or reads wait for a lock. */
#include "source/rdma/codes.h"
#include "tests/campaign/campaign.h"

/* Between two drivers the card has none, which is a true warning. */
static void change_driver(struct campaign *campaign, struct unserved *card)
{
	card->state = UNSERVED_CHANGING;
	card->since = campaign->rig->now.mono;
	campaign->warned = &code_adapter_unusable;
	play(campaign, draw(campaign, 10) * SECOND, SECOND);
	campaign->warned = NULL;
}

void lend_card(struct campaign *campaign)
{
	struct rig *rig = campaign->rig;
	const struct device *device = &rig->node.devices[campaign->device];
	struct unserved card = {.link_layer = LINK_ETHERNET, .does_rdma = true};

	TEXT_SET(card.pci, device->pci);
	TEXT_SET(card.name, device->name);
	rig->snapshot.unserved = &card;
	rig->snapshot.unserved_count = 1;
	rig->device_gone[campaign->device] = true;
	change_driver(campaign, &card);
	card.state = draw(campaign, 2) ? UNSERVED_IN_GUEST : UNSERVED_IN_POD;
	play(campaign, MINUTE + draw(campaign, HOUR), MINUTE);
	change_driver(campaign, &card);
	rig->snapshot.unserved = NULL;
	rig->snapshot.unserved_count = 0;
	rig->device_gone[campaign->device] = false;
	rig_reload(rig, campaign->device);
}

/* The pod decides on the link and the address, and the host cannot read the netdev's settings. */
void lend_netdev(struct campaign *campaign)
{
	struct port *port = &campaign->rig->node.ports[campaign->device];
	const struct port *healthy = &campaign->healthy->node.ports[campaign->device];

	port->lent = true;
	port->mtu = port->pfc = port->ecn = UNKNOWN;
	port->roce_v2_gid = false;
	for (int i = 0; i < 8; i++) {
		rig_link(campaign->rig, campaign->device, i % 2);
		play(campaign, SECOND + draw(campaign, MINUTE), 10 * SECOND);
	}
	port->lent = false;
	port->mtu = healthy->mtu;
	port->pfc = healthy->pfc;
	port->ecn = healthy->ecn;
	port->roce_v2_gid = true;
}

static void wait_for_lock(struct rig *rig, bool waits)
{
	for (int i = 0; i < RIG_DEVICES; i++) {
		TEXT_SET(rig->node.devices[i].hung_file, waits ? "ethtool" : "");
		rig->node.devices[i].stall = waits ? READ_LOCKED_OUT : READ_HUNG;
	}
}

void hold_rtnl_lock(struct campaign *campaign)
{
	campaign->warned = &code_unreadable;
	wait_for_lock(campaign->rig, true);
	play(campaign, 5 * SECOND + draw(campaign, MINUTE), 10 * SECOND);
	wait_for_lock(campaign->rig, false);
}
