/* What happens to a healthy node, and must leave no finding behind. */
#include "tests/campaign/campaign.h"

static void set_links(struct campaign *campaign, bool up)
{
	for (int i = 0; i <= RIG_STORAGE; i++)
		rig_link(campaign->rig, i, up);
}

void reboot_node(struct campaign *campaign)
{
	int64_t downtime = MINUTE + draw(campaign, 20 * MINUTE);

	campaign->in_transit = true;
	set_links(campaign, false);
	play(campaign, draw(campaign, 2) * SECOND, SECOND);
	rig_reboot(campaign->rig, downtime);
	campaign->elapsed += downtime;
	/* Links count errors while they train, before the agent is there. */
	rig_count(campaign->rig, campaign->device, "symbol_error", (uint64_t)draw(campaign, 3000));
	play(campaign, draw(campaign, 10) * SECOND, SECOND);
	set_links(campaign, true);
	campaign->in_transit = false;
	play(campaign, SECOND, SECOND);
}

static void toggle_in_boot_scripts(struct campaign *campaign)
{
	reboot_node(campaign);
	for (int64_t left = 3 + draw(campaign, 3); left; left--) {
		play(campaign, draw(campaign, 60) * SECOND, 10 * SECOND);
		drop_link(campaign, draw(campaign, 5) * SECOND);
	}
}

static void reload_driver(struct campaign *campaign)
{
	struct rig *rig = campaign->rig;

	for (int64_t left = 1 + draw(campaign, 4); left; left--) {
		campaign->in_transit = true;
		rig_link(rig, campaign->device, false);
		play(campaign, draw(campaign, 3) * SECOND, SECOND);
		rig->device_gone[campaign->device] = true;
		play(campaign, draw(campaign, 5) * SECOND, SECOND);
		rig->device_gone[campaign->device] = false;
		rig_reload(rig, campaign->device);
		play(campaign, draw(campaign, 3) * SECOND, SECOND);
		rig_link(rig, campaign->device, true);
		campaign->in_transit = false;
		play(campaign, 30 * SECOND, 10 * SECOND);
	}
}

static void reboot_switch(struct campaign *campaign)
{
	for (int64_t left = 1 + draw(campaign, 2); left; left--) {
		campaign->in_transit = true;
		set_links(campaign, false);
		rig_count(campaign->rig, campaign->device, "symbol_error",
			  (uint64_t)draw(campaign, 3000));
		play(campaign, 90 * SECOND, 10 * SECOND);
		rig_count(campaign->rig, campaign->device, "rx_crc_errors_phy",
			  (uint64_t)draw(campaign, 3000));
		set_links(campaign, true);
		campaign->in_transit = false;
		play(campaign, MINUTE, 10 * SECOND);
	}
}

static void recable_in_maintenance(struct campaign *campaign)
{
	campaign->rig->maintenance = true;
	for (int i = 0; i < 5; i++) {
		drop_link(campaign, draw(campaign, 3) * SECOND);
		rig_count(campaign->rig, campaign->device, "symbol_error", 300);
		rig_log(campaign->rig, "mlx5_core %s: Port module event[error]: module 0",
			rail_pci(campaign, "4:00.0")->address);
		play(campaign, 3 * SECOND, SECOND);
	}
	campaign->rig->maintenance = false;
	play(campaign, 20 * SECOND, SECOND);
}

/* A change of MTU, rings or channels drops the carrier briefly, and a poll may see that. */
static void tune_netdev(struct campaign *campaign)
{
	struct port *port = &campaign->rig->node.ports[campaign->device];

	for (int i = 0; i < 4; i++) {
		play(campaign, SECOND, SECOND);
		port->carrier_downs++;
		if (draw(campaign, 2))
			rig_carrier_off(campaign->rig, campaign->device);
		play(campaign, SECOND, SECOND);
		rig_link(campaign->rig, campaign->device, true);
	}
}

/* mlx5 toggles the physical link for each change. The spec sets no PFC for the storage port. */
static void set_flow_control(struct campaign *campaign)
{
	campaign->device = RIG_STORAGE;
	for (int i = 0; i < 4; i++) {
		campaign->rig->node.ports[RIG_STORAGE].pfc ^= 1 << draw(campaign, PRIORITIES);
		drop_link(campaign, (1 + draw(campaign, 4)) * SECOND);
		play(campaign, (1 + draw(campaign, 20)) * SECOND, SECOND);
	}
}

static void apply_address_again(struct campaign *campaign)
{
	struct port *port = &campaign->rig->node.ports[campaign->device];

	play(campaign, SECOND, SECOND);
	port->roce_v2_gid = false;
	play(campaign, (1 + draw(campaign, 3)) * SECOND, SECOND);
	port->roce_v2_gid = true;
}

/* The storage port acts as an InfiniBand one, whose IPoIB carrier drops while its link stays up. */
static void hand_over_subnet_manager(struct campaign *campaign)
{
	struct port *port = &campaign->rig->node.ports[RIG_STORAGE];
	struct counter *phy = rig_counter(campaign->rig, RIG_STORAGE, "link_down_events_phy");

	port->link_layer = LINK_INFINIBAND;
	phy->known = false;
	for (int i = 0; i < 5; i++) {
		play(campaign, 20 * SECOND, 10 * SECOND);
		port->carrier_downs++;
	}
	play(campaign, 20 * SECOND, 10 * SECOND);
	port->link_layer = LINK_ETHERNET;
	phy->known = true;
}

static void reset_counters(struct campaign *campaign)
{
	for (int i = 0; i < RIG_COUNTERS; i++)
		campaign->rig->node.counters[campaign->device][i].value = 0;
}

static void err_just_below_a_limit(struct campaign *campaign)
{
	campaign->drip = "port_rcv_errors";
	campaign->drip_per_second = 8;
	play(campaign, 30 * SECOND, SECOND);
	campaign->drip = NULL;
}

static void lose_a_counter_for_a_while(struct campaign *campaign)
{
	struct counter *counter =
		&campaign->rig->node.counters[campaign->device][draw(campaign, RIG_COUNTERS)];

	counter->known = false;
	play(campaign, 30 * MINUTE, MINUTE);
	counter->known = true;
}

static void restart_agent(struct campaign *campaign)
{
	rig_restart(campaign->rig);
}

static void step_clock(struct campaign *campaign)
{
	campaign->rig->now.wall += draw(campaign, 2 * DAY) - DAY;
}

static void idle_gpu(struct campaign *campaign)
{
	struct pci_function *gpu = rail_pci(campaign, "3:00.0");

	gpu->speed = gpu->speed < gpu->max_speed ? gpu->max_speed : 2.5;
}

static void churn_virtual_function(struct campaign *campaign)
{
	struct rig *rig = campaign->rig;

	rig->device_gone[RIG_VIRTUAL] = !rig->device_gone[RIG_VIRTUAL];
	rig_reload(rig, RIG_VIRTUAL);
	rig_link(rig, RIG_VIRTUAL, draw(campaign, 2));
	rig_log(rig,
		"mlx5_core %s: DESTROY_QP(0x501) timeout. Will cause a leak of a command resource",
		rig->node.devices[RIG_VIRTUAL].pci);
}

static void log_noise(struct campaign *campaign)
{
	rig_log(campaign->rig, "NVRM: Xid (PCI:%.10s): %d, pid=4242, name=python",
		rail_pci(campaign, "3:00.0")->address, draw(campaign, 2) ? 13 : 31);
	rig_log(campaign->rig, "mlx5_core %s: PCIe slot advertised sufficient power (75W).",
		rail_pci(campaign, "4:00.0")->address);
}

/* That day is not counted among the node-days, since nothing is judged in it. */
static void stop_agent_for_a_day(struct campaign *campaign)
{
	campaign->rig->now.mono += DAY;
	campaign->rig->now.wall += DAY;
	rig_restart(campaign->rig);
}

static void find_old_lines(struct campaign *campaign)
{
	struct rig *rig = campaign->rig;
	const char *gpu = rail_pci(campaign, "3:00.0")->address;
	static const char *const lines[] = {
		"119, pid=1, Timeout after 6s of waiting for RPC response from GPU0 GSP!",
		"154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)",
		"154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)",
	};

	for (size_t i = 0; i < COUNT(lines); i++)
		rig_log(campaign->rig, "NVRM: Xid (PCI:%.10s): %s", gpu, lines[i]);
	rig_log(campaign->rig, "mlx5_core %s: Port module event[error]: module 0",
		rail_pci(campaign, "4:00.0")->address);
	for (size_t i = rig->record_count - COUNT(lines) - 1; i < rig->record_count; i++) {
		rig->records[i].dated = true;
		rig->records[i].uptime = rig->now.mono;
	}
	stop_agent_for_a_day(campaign);
}

const struct harmless harmless_events[] = {
	{"reboot", reboot_node},
	{"boot scripts", toggle_in_boot_scripts},
	{"driver reloads", reload_driver},
	{"switch reboots", reboot_switch},
	{"recabling in maintenance", recable_in_maintenance},
	{"netdev tuned", tune_netdev},
	{"flow control set", set_flow_control},
	{"address applied again", apply_address_again},
	{"subnet manager's handover", hand_over_subnet_manager},
	{"card lent", lend_card},
	{"netdev lent", lend_netdev},
	{"rtnl_lock held", hold_rtnl_lock},
	{"day-old lines", find_old_lines},
	{"counter reset", reset_counters},
	{"errors below a limit", err_just_below_a_limit},
	{"unreadable counter", lose_a_counter_for_a_while},
	{"agent killed", restart_agent, true},
	{"clock step", step_clock, true},
	{"idle GPU", idle_gpu, true},
	{"virtual function", churn_virtual_function, true},
	{"application's Xid", log_noise, true},
	{0},
};
