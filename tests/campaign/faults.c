/* The faults, each with the one finding that it must give. */
#include "source/kmod/codes.h"
#include "source/kmsg/codes.h"
#include "source/pcie/codes.h"
#include "source/rdma/codes.h"
#include "tests/campaign/campaign.h"

static struct port *about_port(struct campaign *campaign)
{
	struct port *port = &campaign->rig->node.ports[campaign->device];

	TEXT_SET(campaign->subject, port->name);
	return port;
}

static struct pci_function *about_pci(struct campaign *campaign, const char *part)
{
	struct pci_function *function = rail_pci(campaign, part);

	TEXT_SET(campaign->subject, function->address);
	return function;
}

static void pull_cable(struct campaign *campaign)
{
	struct port *port = about_port(campaign);

	rig_link(campaign->rig, campaign->device, false);
	port->rate_gbps = 40;
	port->roce_v2_gid = false;
}

static void stay_in_init(struct campaign *campaign)
{
	about_port(campaign)->state_id = 2;
}

static void halve_rate(struct campaign *campaign)
{
	about_port(campaign)->rate_gbps = 200;
}

static void lose_address(struct campaign *campaign)
{
	about_port(campaign)->roce_v2_gid = false;
}

static void reset_mtu(struct campaign *campaign)
{
	about_port(campaign)->mtu = 1500;
}

static void lose_pfc(struct campaign *campaign)
{
	about_port(campaign)->pfc = 0;
}

static void overheat_module(struct campaign *campaign)
{
	about_port(campaign)->cable = (struct cable){true, .celsius = {true, 81, true, 0, 70}};
}

static void lose_adapter(struct campaign *campaign)
{
	about_port(campaign);
	rig_remove(campaign->rig, rail_pci(campaign, "4:00.0")->address);
}

static void hang_adapter(struct campaign *campaign)
{
	about_port(campaign);
	TEXT_SET(campaign->rig->node.devices[campaign->device].hung_file, "counters/symbol_error");
}

static void slow_link(struct campaign *campaign)
{
	about_pci(campaign, draw(campaign, 2) ? "4:00.0" : "1:00.0")->speed = 16;
}

static void narrow_link(struct campaign *campaign)
{
	static const char *const ends[] = {"1:00.0", "3:00.0", "4:00.0"};

	about_pci(campaign, ends[draw(campaign, COUNT(ends))])->width = 8;
}

static void enable_acs(struct campaign *campaign)
{
	about_pci(campaign, draw(campaign, 2) ? "2:01.0" : "2:02.0")->acs_redirect = true;
}

static void drop_gpu(struct campaign *campaign)
{
	struct pci_function *gpu = about_pci(campaign, "3:00.0");

	if (draw(campaign, 2)) {
		gpu->fallen = true;
		gpu->width = UNKNOWN;
	} else {
		rig_remove(campaign->rig, gpu->address);
		TEXT_SET(campaign->subject, "gpus");
	}
}

static void unload_module(struct campaign *campaign)
{
	campaign->rig->modules[1].loaded = false;
	TEXT_SET(campaign->subject, campaign->rig->modules[1].name);
}

static void flap(struct campaign *campaign)
{
	about_port(campaign);
	for (int drops = 0; drops < 3; drops++) {
		play(campaign, drops ? 20 * SECOND + draw(campaign, 4 * MINUTE) : 0, 10 * SECOND);
		if (!draw(campaign, 4))
			rig_restart(campaign->rig);
		drop_link(campaign, draw(campaign, 3) * SECOND);
	}
}

/* Like a native InfiniBand port, it has no netdev to count its drops. */
static void flap_without_netdev(struct campaign *campaign)
{
	about_port(campaign)->carrier_downs = UNKNOWN;
	rig_counter(campaign->rig, campaign->device, "link_down_events_phy")->known = false;
	flap(campaign);
}

static void burst_of_errors(struct campaign *campaign)
{
	about_port(campaign);
	rig_count(campaign->rig, campaign->device, "symbol_error",
		  121 + (uint64_t)draw(campaign, 2000));
}

static void trickle_of_errors(struct campaign *campaign)
{
	about_port(campaign);
	campaign->drip = "symbol_error";
	campaign->drip_per_second = (double)(150 + draw(campaign, 300)) / 3600;
}

static void pause_for_long(struct campaign *campaign)
{
	about_port(campaign);
	campaign->drip = "rx_prio3_pause_duration";
	campaign->drip_per_second = 900000;
}

static void fatal_aer(struct campaign *campaign)
{
	struct pci_function *adapter = about_pci(campaign, "4:00.0");
	int64_t shown = 1 + draw(campaign, 3);

	adapter->aer[AER_FATAL] += shown & 1;
	if (shown & 2)
		rig_log(campaign->rig, "pcieport %s: AER: Uncorrected (Fatal) error received: %s",
			rail_pci(campaign, "0:01.0")->address, adapter->address);
}

static void storm_of_aer(struct campaign *campaign)
{
	about_pci(campaign, "1:00.0")->aer[AER_CORRECTABLE] += 200 + draw(campaign, 5000);
}

static void crash_firmware(struct campaign *campaign)
{
	rig_log(campaign->rig, "mlx5_core %s: poll_health:826:(pid 0): device's health compromised",
		about_pci(campaign, "4:00.0")->address);
}

static void hardware_xid(struct campaign *campaign)
{
	static const int numbers[] = {48, 74, 79, 95, 119};

	rig_log(campaign->rig, "NVRM: Xid (PCI:%.10s): %d, pid=1",
		about_pci(campaign, "3:00.0")->address, numbers[draw(campaign, COUNT(numbers))]);
}

#define WARNING SEVERITY_WARNING
#define CRITICAL SEVERITY_CRITICAL
/* The agent's default intervals, and a sweep to spare. */
#define STATE SECOND
#define COUNTERS (11 * SECOND)
#define PCIE (61 * SECOND)

const struct fault faults[] = {
	{"cable pulled", pull_cable, &code_link_down, CRITICAL, STATE, BY_ITSELF, STATE},
	{"port stuck in INIT", stay_in_init, &code_port_inactive, CRITICAL, STATE, BY_ITSELF,
	 STATE},
	{"rate halved", halve_rate, &code_rate_low, CRITICAL, STATE, BY_ITSELF, STATE},
	{"address lost", lose_address, &code_gid_missing, CRITICAL, 4 * STATE, BY_ITSELF, STATE},
	{"MTU reset", reset_mtu, &code_mtu_mismatch, WARNING, STATE, BY_ITSELF, STATE},
	{"flow control lost", lose_pfc, &code_qos_mismatch, WARNING, STATE, BY_ITSELF, STATE},
	{"module too hot", overheat_module, &code_cable_threshold, WARNING, STATE, BY_ITSELF,
	 STATE},
	{"adapter gone", lose_adapter, &code_port_missing, CRITICAL, STATE, BY_NEW_CARD},
	{"adapter hung", hang_adapter, &code_device_unresponsive, CRITICAL, STATE, BY_REBOOT},
	{"PCIe link slow", slow_link, &code_pcie_speed, CRITICAL, PCIE, BY_ITSELF, PCIE},
	{"PCIe link narrow", narrow_link, &code_pcie_width, CRITICAL, PCIE, BY_REBOOT},
	{"ACS turned on", enable_acs, &code_pcie_acs, WARNING, PCIE, BY_ITSELF, PCIE},
	{"GPU off the bus", drop_gpu, &code_gpu_missing, CRITICAL, PCIE, BY_REBOOT},
	{"module unloaded", unload_module, &code_module_missing, CRITICAL, STATE, BY_ITSELF, STATE},
	{"link flaps", flap, &code_link_flap, CRITICAL, COUNTERS, BY_ITSELF, 31 * MINUTE},
	{"link flaps, no netdev", flap_without_netdev, &code_link_flap, CRITICAL, COUNTERS,
	 BY_ITSELF, 31 * MINUTE},
	{"symbol errors, burst", burst_of_errors, &code_counter_rate, CRITICAL, COUNTERS,
	 BY_NEW_CARD},
	{"symbol errors, trickle", trickle_of_errors, &code_counter_rate, CRITICAL, HOUR, BY_CLEAR},
	{"paused by the switch", pause_for_long, &code_counter_rate, WARNING, MINUTE, BY_ITSELF,
	 7 * MINUTE},
	{"fatal PCIe error", fatal_aer, &code_pcie_errors, CRITICAL, PCIE, BY_REBOOT},
	{"corrected PCIe errors", storm_of_aer, &code_pcie_errors, WARNING, PCIE, BY_ITSELF,
	 8 * MINUTE},
	{"firmware crash", crash_firmware, &code_kernel_error, CRITICAL, STATE, BY_REBOOT},
	{"hardware Xid", hardware_xid, &code_gpu_xid, CRITICAL, STATE, BY_CLEAR},
	{0},
};
