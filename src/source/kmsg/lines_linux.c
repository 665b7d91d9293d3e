/*
 * The messages of Linux's own drivers, as in 6.1 and 6.12. A pattern may start with '*' only if its
 * driver never prints a name that a user can choose. Otherwise a user could forge a fault.
 */
#include <string.h>

#include "source/kmsg/codes.h"
#include "source/kmsg/line_parse.h"

#define DIED "its firmware stopped working"
#define NO_ANSWER "its firmware did not answer a command"
#define NO_START "its driver could not start it"
#define NO_RESET "did not come back from a reset"
#define RDMA_STALL "its firmware did not answer an RDMA command"
#define TX_STALL "had a transmit queue that stalled"
#define UNCORRECTABLE "had an uncorrectable hardware error"
#define FATAL_PCIE "had a fatal PCIe error"

/*
 * From health.c, fw_reset.c, cmd.c, main.c, events.c, en_main.c and en/reporter_rx.c in
 * drivers/net/ethernet/mellanox/mlx5/core. Fatal errors 1 to 4 mean that the card is unreachable or
 * disabled, which also happens during a reset. With error 5, the firmware itself asks for a reset.
 */
static const struct message_rule mlx5_messages[] = {
	{"*Fatal error [1-4] detected*", CRITICAL(REBOOT), DIED, LINE_OF_RESET},
	{"*Fatal error * detected*", CRITICAL(REBOOT), "its firmware had a fatal error"},
	{"*PCI slot is unavailable*", CRITICAL(REBOOT), DIED, LINE_OF_RESET},
	{"*device's health compromised*", CRITICAL(REBOOT), "its firmware failed a health check",
	 LINE_OF_RESET},
	{"*timeout. Will cause a leak of a command resource*", CRITICAL(REBOOT), NO_ANSWER,
	 LINE_OF_RESET},
	{"*unrecoverable hardware error*", CRITICAL(REBOOT), "had an unrecoverable hardware error"},
	{"*Health issue observed*severity([0-3])*", CRITICAL(REBOOT),
	 "its firmware reported an error"},
	{"*Health issue observed*severity(4)*", WARNING(RESET), "its firmware gave a warning"},
	{"*Health issue observed*", INFO(RESET), "its firmware gave a notice"},
	{"*health recovery failed*", CRITICAL(REBOOT), NO_RESET},
	{"*flow aborted, PCI reads still not working*", CRITICAL(REBOOT), NO_RESET},
	{"*Driver is in error state. Unloading*", CRITICAL(REBOOT), "was given up by its driver"},
	{"*PCI link not ready*", CRITICAL(REBOOT), NO_RESET},
	{"*Firmware is not responsive*", CRITICAL(REBOOT), NO_RESET},
	{"*Done, err = *, device Failed*", CRITICAL(REBOOT), NO_RESET},
	{"*wait vital failed with error code*", CRITICAL(REBOOT), NO_RESET},
	{"*mlx5_pci_enable_device failed with error code*", CRITICAL(REBOOT), NO_RESET},
	/* After a reload or a firmware reset, only these three show that the start failed. */
	{"*Failed initializing command interface*", CRITICAL(REBOOT), NO_START, LINE_OF_PROBE},
	{"*enable hca failed*", CRITICAL(REBOOT), NO_START, LINE_OF_PROBE},
	{"*init hca failed*", CRITICAL(REBOOT), NO_START, LINE_OF_PROBE},
	{"*Firmware over * state, aborting*", CRITICAL(REBOOT), NO_START, LINE_OF_PROBE},
	{"*mlx5_*_one failed with error code*", CRITICAL(REBOOT), NO_START, LINE_OF_PROBE},
	{"*mlx5_pci_init failed with error code*", CRITICAL(REBOOT), NO_START, LINE_OF_PROBE},
	{"*Port module event\\[error]*", WARNING(RESEAT), "has a fault in a cable's module",
	 LINE_OF_RESET},
	{"*High temperature on sensors*", WARNING(RESEAT), "is too hot"},
	/* Some healthy cards log this figure at every boot. */
	{"*Detected insufficient power on the PCIe slot (27W)*", LINE_HARMLESS},
	{"*Detected insufficient power on the PCIe slot*", WARNING(RESEAT),
	 "gets too little power from its slot"},
	{"*TX timeout detected*", WARNING(RESET), TX_STALL, LINE_OF_RESET},
	{"*RX timeout on channel*", WARNING(RESET), "had a receive queue that stalled",
	 LINE_OF_RESET},
	{"*Sync FW Update Reset Ack. Device reset is expected*", LINE_RESET_NOTICE},
	{"*Sync Reset now. Device is going to reset*", LINE_RESET_NOTICE},
	{"*Sync Reset Unload. Function is forced down*", LINE_RESET_NOTICE},
	{"*health recovery succeeded*", LINE_RECOVERY},
	{"*Done, err = 0, device recovered*", LINE_RECOVERY},
	/* A new probe begins. If that fails too, the driver logs the failure again. */
	{"firmware version: *", LINE_RECOVERY, .flags = LINE_OF_PROBE},
	{0},
};

/*
 * From bnxt.c and bnxt_hwrm.c in drivers/net/ethernet/broadcom/bnxt, and qplib_rcfw.c and main.c in
 * drivers/infiniband/hw/bnxt_re. The driver does not log the end of a reset, so "link is up" counts
 * as the recovery: only working firmware can report that. It does not clear a stalled queue of RDMA
 * commands, because bnxt_re stops using that queue after one stall.
 */
static const struct message_rule bnxt_messages[] = {
	{"Fatal firmware reset event*", CRITICAL(REBOOT), DIED},
	{"Detected firmware fatal condition*", CRITICAL(REBOOT), DIED},
	{"Firmware not responding*", CRITICAL(REBOOT), DIED},
	{"*FW STALL Detected*", CRITICAL(REBOOT), RDMA_STALL, LINE_OF_RESET | LINE_NO_RECOVERY},
	{"*cmdq\\[*timedout*", CRITICAL(REBOOT), RDMA_STALL, LINE_OF_RESET | LINE_NO_RECOVERY},
	{"Firmware reset aborted*", CRITICAL(REBOOT), NO_RESET},
	{"Failed to reinitialize after aborted firmware reset*", CRITICAL(REBOOT), NO_RESET},
	{"bnxt_open() failed during FW reset*", CRITICAL(REBOOT), NO_RESET},
	{"Cannot re-enable PCI device*", CRITICAL(REBOOT), NO_RESET},
	{"Firmware init phase ? failed*", CRITICAL(REBOOT), NO_START, LINE_OF_PROBE},
	{"Failed to initialize RCFW*", CRITICAL(REBOOT), NO_START, LINE_OF_PROBE},
	{"Abandoning msg *due to firmware status*", WARNING(RESET), NO_ANSWER, LINE_OF_RESET},
	{"Error (timeout: *", WARNING(RESET), NO_ANSWER, LINE_OF_RESET},
	{"Non-fatal firmware reset event*", WARNING(RESET), "its firmware asked for a reset"},
	{"TX timeout detected*", WARNING(RESET), TX_STALL, LINE_OF_RESET},
	{"Solicited firmware reset event*", LINE_RESET_NOTICE},
	{"NIC Link is Up*", LINE_RECOVERY},
	{0},
};

/*
 * From main.c and hw.c in drivers/infiniband/hw/irdma, which logs under the name of the card's
 * Ethernet driver, and ice_main.c, ice_ptp.c and i40e_main.c in drivers/net/ethernet/intel. Only
 * the PTP clock logs that a reset has ended.
 */
static const struct message_rule irdma_messages[] = {
	{"critical PE Error*", CRITICAL(REBOOT), "its RDMA engine had a critical error"},
	{"HMC Error*", CRITICAL(REBOOT), "its RDMA engine lost its context memory"},
	{"IRDMA hardware initialization FAILED*", CRITICAL(REBOOT), NO_START, LINE_OF_PROBE},
	{"HW runtime init FAIL*", CRITICAL(REBOOT), NO_START, LINE_OF_PROBE},
	{"Rebuild failed, unload and reload driver*", CRITICAL(REBOOT), NO_RESET},
	{"reset [0-9]* failed*", CRITICAL(REBOOT), NO_RESET},
	{"PF reset failed, *", CRITICAL(REBOOT), NO_RESET},
	{"Firmware recovery mode detected*", CRITICAL(REBOOT), DIED},
	{"PE Push Error*", WARNING(RESET), "its RDMA engine had an error"},
	{"Requesting a reset*", WARNING(RESET), "its RDMA driver asked for a reset"},
	{"PTP reset successful*", LINE_RECOVERY},
	{0},
};

/*
 * From efa_com.c and efa_main.c in drivers/infiniband/hw/efa. After a timeout the driver sends no
 * more commands until it is loaded again.
 */
static const struct message_rule efa_messages[] = {
	{"The device didn't send any completion for admin cmd*", CRITICAL(REBOOT), NO_ANSWER},
	{"The device sent a completion but the driver didn't receive*", CRITICAL(REBOOT),
	 NO_ANSWER},
	{"Wait for completion (polling) timeout*", CRITICAL(REBOOT), NO_ANSWER},
	{"Admin queue is closed*", CRITICAL(REBOOT), NO_ANSWER, LINE_OF_RESET},
	{"Device isn't ready*", CRITICAL(REBOOT), NO_START, LINE_OF_PROBE},
	{"Reset indication didn't turn o*", CRITICAL(REBOOT), NO_RESET, LINE_OF_PROBE},
	{"Reading register timed out*", WARNING(RESET), NO_ANSWER, LINE_OF_RESET},
	{"IB device registered*", LINE_RECOVERY},
	{0},
};

/*
 * From amdgpu_device.c, amdgpu_kms.c, amdgpu_job.c, amdgpu_ras.c and amdgpu_ras_eeprom.c in
 * drivers/gpu/drm/amd/amdgpu, and from pm/swsmu beside it. A job that hangs causes a ring timeout
 * and a reset, so only a reset that fails is a fault.
 */
static const struct message_rule amdgpu_messages[] = {
	{"Fatal error during GPU init*", CRITICAL(REBOOT), NO_START, LINE_OF_PROBE},
	{"device lost from bus*", CRITICAL(REBOOT), "has fallen off the bus"},
	{"GPU reset(*) failed*", CRITICAL(REBOOT), NO_RESET},
	{"GPU reset end with ret = [-1-9]*", CRITICAL(REBOOT), NO_RESET},
	{"ASIC reset failed with error*", CRITICAL(REBOOT), NO_RESET},
	{"GPU Recovery Failed*", CRITICAL(REBOOT), NO_RESET},
	{"socket: * in total in *", LINE_HARMLESS},
	{"socket: * uncorrectable hardware errors detected*", CRITICAL(RESET), UNCORRECTABLE},
	{"[1-9]* uncorrectable hardware errors detected*", CRITICAL(RESET), UNCORRECTABLE},
	{"uncorrectable hardware error(*) detected*", CRITICAL(RESET), UNCORRECTABLE},
	{"Saved bad pages * reaches threshold*", CRITICAL(REPLACE), "has too many bad pages"},
	{"RAS records:* GPU will not be initialized*", CRITICAL(REPLACE), "has too many bad pages"},
	{"RAS records:* exceed*", WARNING(REPLACE), "has many bad pages"},
	{"ERROR: GPU over temperature range*", CRITICAL(RESEAT), "is too hot"},
	{"ERROR: GPU HW Critical Temperature Fault*", CRITICAL(RESEAT), "is too hot"},
	{"SMU: I'm not done with your previous command*", WARNING(RESET), NO_ANSWER, LINE_OF_RESET},
	{"GPU reset(*) succeeded*", LINE_RECOVERY},
	{0},
};

/*
 * From aer.c, dpc.c and err.c in drivers/pci/pcie, pci.c and hotplug/pciehp_ctrl.c. These can
 * appear under any driver's name. "Device recovery failed" is not listed, because it also follows a
 * harmless error if the driver has no error handler. Nor is a slot's "Link Down", which a planned
 * removal also causes.
 */
static const struct message_rule pcie_messages[] = {
	{"PCIe Bus Error: severity=Uncorrect* (Fatal)*", CRITICAL(RESEAT), FATAL_PCIE},
	{"Uncorrect* (Fatal) error*received*", CRITICAL(RESEAT), FATAL_PCIE},
	{"DPC: containment event*software trigger*", CRITICAL(RESEAT),
	 "cut its link off at software's request", LINE_CUT_OFF | LINE_OF_RESET},
	{"DPC: containment event*", CRITICAL(RESEAT), "cut its link off to contain a PCIe error",
	 LINE_CUT_OFF},
	{"subordinate device reset failed*", CRITICAL(REBOOT), "could not reset its link",
	 LINE_CUT_OFF | LINE_SECONDARY},
	{"not ready *ms after *; giving up*", CRITICAL(REBOOT), NO_RESET, LINE_CUT_OFF},
	{"Unable to change power state from * to D0, device inaccessible*", CRITICAL(REBOOT),
	 "did not wake up", LINE_CUT_OFF | LINE_OF_RESET},
	{"pciehp: Slot(*): Power fault*", WARNING(RESEAT), "had a power fault in its slot"},
	{"device recovery successful*", LINE_RECOVERY},
	{0},
};

static const struct driver {
	const char *name;
	const struct code *code;
	const struct message_rule *messages;
	int flags;
} drivers[] = {
	{"mlx5_core", &code_kernel_error, mlx5_messages},
	{"bnxt_en", &code_kernel_error, bnxt_messages, LINE_ANY_NIC},
	{"ice", &code_kernel_error, irdma_messages, LINE_ANY_NIC},
	{"i40e", &code_kernel_error, irdma_messages, LINE_ANY_NIC},
	{"efa", &code_kernel_error, efa_messages},
	{"amdgpu", &code_gpu_driver, amdgpu_messages},
	{"nvidia", &code_gpu_driver},
	{"nvidia-nvswitch", &code_nvswitch_error},
};

static const struct driver *driver_named(const char *name)
{
	for (size_t i = 0; i < COUNT(drivers); i++)
		if (text_equal(drivers[i].name, name))
			return &drivers[i];
	return NULL;
}

bool classify_failed_probe(const char *name, struct kernel_line *line)
{
	const struct driver *driver = driver_named(name);

	/* A GPU is function 0. Its driver refuses the virtual functions, which are for guests. */
	if (!driver || (driver->code == &code_gpu_driver && !text_ends(line->address, ".0")))
		return false;
	line->code = driver->code;
	line->severity = SEVERITY_CRITICAL;
	line->repair = REPAIR_REBOOT;
	line->flags = driver->flags | LINE_OF_PROBE;
	TEXT_SET(line->meaning, NO_START);
	return true;
}

/* A root port names the source: "error received: ADDRESS", or "error message received from". */
static bool classify_pcie(const char *message, struct kernel_line *line)
{
	const char *source;

	message = skip_optional(skip_optional(message, "AER: "), "Multiple ");
	if (!match_message(pcie_messages, message, &code_pcie_errors, line))
		return false;
	source = skip_through(skip(message, "Uncorrect"), " received");
	return !source ||
	       read_address(skip_optional(skip_optional(source, ": "), " from "), line->address);
}

bool classify_driver_message(const char *name, const char *message, struct kernel_line *line)
{
	const struct driver *driver = driver_named(name);
	const char *own = skip_optional(message, "amdgpu: ");

	/* amdgpu numbers the lines of one error, as in "{12}". */
	if (own[0] == '{')
		own = skip_through(own, "}");
	if (!driver || !driver->messages ||
	    !match_message(driver->messages, own, driver->code, line))
		return classify_pcie(message, line);
	line->flags |= driver->flags;
	return true;
}

/*
 * Where firmware handles PCIe errors, the kernel prints its report (drivers/acpi/apei/ghes.c):
 *   {1}[Hardware Error]:  Error 0, type: fatal
 *   {1}[Hardware Error]:   device_id: 0000:4d:00.0
 * A report without the leading number is from the previous boot.
 */
bool classify_ghes(const char *text, struct kernel_line *line)
{
	int number;

	text = skip(read_number(skip(text, "{"), &number), "}[Hardware Error]: ");
	if (!text)
		return false;
	text += strspn(text, " ");
	line->code = &code_pcie_errors;
	line->repair = REPAIR_RESEAT;
	if (read_address(skip(text, "device_id: "), line->address)) {
		line->kind = LINE_GHES_DEVICE;
		line->severity = SEVERITY_CRITICAL;
		return TEXT_SET(line->meaning, FATAL_PCIE);
	}
	text = skip(read_number(skip(text, "Error "), &number), ", type: ");
	line->kind = LINE_GHES_SECTION;
	line->severity = skip(text, "fatal") ? SEVERITY_CRITICAL : SEVERITY_INFO;
	return text;
}
