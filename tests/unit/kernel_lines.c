/* The tables of kernel lines. The lines are written from the drivers' format strings. */
#include "tests/unit/judge.h"

#include <string.h>

#include "source/kmsg/line.h"

struct outcome {
	char text[128];
};

static struct outcome outcome_of(const char *text)
{
	struct outcome outcome = {""};
	struct kernel_line line;

	if (!kernel_line_classify(text, &line))
		return outcome;
	if (line.kind == LINE_FAULT)
		TEXT_FORMAT(outcome.text, "%s %s %s", severity_names[line.severity],
			    line.code->name, line.address);
	if (line.kind == LINE_RECOVERY || line.kind == LINE_GPU_WAS_RESET)
		TEXT_FORMAT(outcome.text, "recovery %s", line.address);
	return outcome;
}

static void assert_outcome(const char *text, const char *expected)
{
	struct outcome outcome = outcome_of(text);

	if (!text_equal(outcome.text, expected))
		fail_msg("'%s' gave '%s', and not '%s'", text, outcome.text, expected);
}

static void each_form_of_a_line(void **state)
{
	static const char *const rows[][2] = {
		{"mlx5_core 0000:4d:00.1: wait_func:1172:(pid 1): CREATE_MKEY(0x200) timeout. Will cause a leak of a command resource",
		 "critical kernel_error 0000:4d:00.1"},
		{"mlx5_core 0000:4d:00.0: print_health_info:431: synd 0x8: unrecoverable hardware error",
		 "critical kernel_error 0000:4d:00.0"},
		{"mlx5_core 0000:4d:00.0 eth0: TX timeout detected",
		 "warning kernel_error 0000:4d:00.0"},
		{"mlx5_core 0000:4d:00.0: Port module event[error]: module 0, High Temperature",
		 "warning kernel_error 0000:4d:00.0"},
		{"mlx5_core 0000:4d:00.0: PCIe slot advertised sufficient power (75W).", ""},
		{"mlx5_core 0000:4d:00.0: ACCESS_REG(0x805) op_mod(0x1) failed", ""},
		{"NVRM: Xid (PCI:0000:05:00): 79, pid=1, GPU has fallen off the bus.",
		 "critical gpu_xid 0000:05:00.0"},
		{"NVRM: Xid (0000:CB:00): 48, DBE", "critical gpu_xid 0000:cb:00.0"},
		{"NVRM: Xid (PCI:0000:05:00): 94, Contained", "warning gpu_xid 0000:05:00.0"},
		{"NVRM: Xid (PCI:0000:05:00 GPU-I:05): 95, Uncontained",
		 "critical gpu_xid 0000:05:00.0"},
		{"NVRM: Xid (PCI:0000:05:00): 790, new", "info gpu_xid 0000:05:00.0"},
		{"NVRM: Xid (PCI:0000:05:00): 31, pid=1, name=fallen off the bus", ""},
		{"NVRM: GPU 0000:29:00.0: GPU has fallen off the bus.",
		 "critical gpu_xid 0000:29:00.0"},
		{"NVRM: The NVIDIA GPU 0000:18:00.0 NVRM: (PCI ID: 10de:2330) installed in this system has NVRM: fallen off the bus and is not responding",
		 "critical gpu_xid 0000:18:00.0"},
		{"NVRM: GPU at 0000:01:00.0 has fallen off the bus.",
		 "critical gpu_xid 0000:01:00.0"},
		{"NVRM: GPU at PCI:0000:1a:00 has fallen off the bus",
		 "critical gpu_xid 0000:1a:00.0"},
		{"NVRM: GPU at PCI:0000:1a:00: GPU-71dcdf29-68ae", ""},
		{"NVRM: GPU[7]: segfault at 0 in 0000:4c:00.0 fallen off the bus[7f00+1000]", ""},
		{"x 0000:4d:00: A[7]: segfault in PCIe Bus Error: (Fatal)[7f00+1000]", ""},
		{"traps: 0000:4d:00: AER[7] in AER: (Fatal) received: 0000:4d:00.0[7f00+1000]", ""},
		{"a.out[7]: NVRM: Xid (PCI:0000:05:00): 79, segfault", ""},
		{"pcieport 0000:00:10.0: AER: Multiple Uncorrectable (Fatal) error message received from 0000:01:00.0",
		 "critical pcie_errors 0000:01:00.0"},
		{"mlx5_core 0000:4d:00.0: AER: PCIe Bus Error: severity=Uncorrected (Fatal), type=x",
		 "critical pcie_errors 0000:4d:00.0"},
		{"pcieport 0000:00:10.0: AER: Uncorrected (Non-Fatal) error received: 0000:01:00.0",
		 ""},
		{"mlx5_core 0000:4d", ""},
		{"", ""},
	};

	for (size_t i = 0; i < COUNT(rows); i++)
		assert_outcome(rows[i][0], rows[i][1]);
}

static void lines_of_nvidia(void **state)
{
	static const char *const rows[][2] = {
		{"NVRM: Xid (PCI:0000:4c:00): 149, NETIR_LINK_EVT Fatal XC0 i0 Link 00 (0x025001c6 0x00000000)",
		 "critical gpu_xid 0000:4c:00.0"},
		{"NVRM: Xid (PCI:0000:4c:00): 149, NETIR_LINK_EVT  Fatal   XC0 i0 Link 00 (0x025001c6 0x00000000)",
		 "critical gpu_xid 0000:4c:00.0"},
		{"NVRM: Xid (PCI:0000:4c:00): 145, RLW_RXPIPE Nonfatal XC0 i0 Link 00 (0x025001c6 0x00000000)",
		 "warning gpu_xid 0000:4c:00.0"},
		{"NVRM: Xid (PCI:0000:4c:00): 150, pid='<unknown>', name=<unknown>, MSE Degraded Fatal XC0 i0 Link 00 (0x025001c6 0x00000000)",
		 "critical gpu_xid 0000:4c:00.0"},
		{"NVRM: Xid (PCI:0000:4c:00): 144, pid=7, name=Nonfatal, SAW_MVB Fatal XC0 i0 Link 00 (0x025001c6 0x00000000)",
		 "critical gpu_xid 0000:4c:00.0"},
		{"NVRM: Xid (PCI:0000:4c:00): 154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)",
		 "critical gpu_xid 0000:4c:00.0"},
		{"NVRM: Xid (PCI:0000:4c:00): 154, pid=7, name=nvidia-smi, GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)",
		 "critical gpu_xid 0000:4c:00.0"},
		{"NVRM: Xid (PCI:0000:4c:00): 154, GPU recovery action changed from 0x0 (None) to 0x3 (Drain P2P)",
		 "warning gpu_xid 0000:4c:00.0"},
		{"NVRM: Xid (PCI:0000:4c:00): 154, GPU recovery action changed from 0x0 (None) to 0x4 (Drain and Reset)",
		 "critical gpu_xid 0000:4c:00.0"},
		{"NVRM: Xid (PCI:0000:4c:00): 154, GPU recovery action changed from 0x0 (None) to 0x9 (Unknown)",
		 "warning gpu_xid 0000:4c:00.0"},
		{"NVRM: Xid (PCI:0000:4c:00): 154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)",
		 "recovery 0000:4c:00.0"},
		{"NVRM: Xid (PCI:0000:4c:00): 64, pid=1, Row Remapper: failure",
		 "critical gpu_xid 0000:4c:00.0"},
		{"NVRM: Xid (PCI:0000:4c:00): 136, NVLink: Link training failed for link 3(0x0)",
		 "critical gpu_xid 0000:4c:00.0"},
		{"NVRM: Xid (PCI:0000:4c:00): 74, NVLink: failed to train link 1 to remote PCI:0000:07:00",
		 "critical gpu_xid 0000:4c:00.0"},
		{"NVRM: Xid (PCI:0000:4c:00): 45, pid=9, name=python3, Ch 00000001 caused by previous Xid 149",
		 "warning gpu_xid 0000:4c:00.0"},
		{"NVRM: Xid (PCI:0000:4c:00): 45, pid=9, name=python3, channel 0x00000001 caused by previous Xid 48",
		 "critical gpu_xid 0000:4c:00.0"},
		{"NVRM: Xid (PCI:0000:4c:00): 45, pid=9, name=python3, Ch 00000001 caused by previous Xid 31",
		 ""},
		{"NVRM: Xid (PCI:0000:4c:00): 45, pid=9, name=python3, Ch 00000001 caused by previous Xid 69",
		 ""},
		{"NVRM: Xid (PCI:0000:4c:00): 45, pid=9, name=python3, Ch 00000001", ""},
		{"NVRM: The NVIDIA GPU 0000:4c:00.0\\x0aNVRM: (PCI ID: 10de:2330) installed in this system has\\x0aNVRM: fallen off the bus and is not responding to commands.",
		 "critical gpu_xid 0000:4c:00.0"},
		{"NVRM: GPU 0000:4c:00.0: RmInitAdapter failed! (0x62:0x65:1859)",
		 "warning gpu_driver 0000:4c:00.0"},
		{"NVRM: GPU 0000:4c:00.0: RmInitAdapter failed! (0x22:0x64:744)", ""},
		{"NVRM: GPU 0000:4c:00.0: RmInitAdapter succeeded!", ""},
		{"NVRM: GPU2 knvlinkUpdatePostRxDetectLinkMask_IMPL: Failed to update Rx Detect Link mask!",
		 "warning gpu_driver gpus"},
		{"nvidia: probe of 0000:4c:00.0 failed with error -1",
		 "critical gpu_driver 0000:4c:00.0"},
		{"nvidia 0000:4c:00.0: probe with driver nvidia failed with error -1",
		 "critical gpu_driver 0000:4c:00.0"},
		{"nvidia: probe of 0000:4c:00.4 failed with error -1", ""},
		{"nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 20034, Fatal, Link 30 LTSSM Fault Up",
		 "critical nvswitch_error 0000:05:00.0"},
		{"nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32 egress non-posted PRIV error (First)",
		 "warning nvswitch_error 0000:05:00.0"},
		{"nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 12028, Severity 0 Engine instance 32 Sub-engine instance 00",
		 ""},
		{"nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 20034, Data {0x00000000}", ""},
		{"nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 25010, ALI Training failure. Info 0x0",
		 "critical nvswitch_error 0000:05:00.0"},
		{"nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 10005, Thermal slowdown Disengaged",
		 "info nvswitch_error 0000:05:00.0"},
		{"nvidia-nvswitch: probe of 0000:05:00.0 failed with error -5",
		 "critical nvswitch_error 0000:05:00.0"},
	};

	for (size_t i = 0; i < COUNT(rows); i++)
		assert_outcome(rows[i][0], rows[i][1]);
}

static void lines_of_linux(void **state)
{
	static const char *const rows[][2] = {
		{"mlx5_core 0000:4d:00.0: poll_health:1083:(pid 0): Fatal error 1 detected",
		 "critical kernel_error 0000:4d:00.0"},
		{"mlx5_core 0000:4d:00.0: poll_health:1083:(pid 0): Fatal error 5 detected",
		 "critical kernel_error 0000:4d:00.0"},
		{"mlx5_core 0000:4d:00.0: mlx5_health_try_recover:345:(pid 9): health recovery failed",
		 "critical kernel_error 0000:4d:00.0"},
		{"mlx5_core 0000:4d:00.0: mlx5_health_try_recover:349:(pid 9): health recovery succeeded",
		 "recovery 0000:4d:00.0"},
		{"mlx5_core 0000:4d:00.0: mlx5_health_try_recover:343:(pid 9): starting health recovery flow",
		 ""},
		{"mlx5_core 0000:4d:00.0: print_health_info:431:(pid 0): Health issue observed, firmware internal error, severity(3) ERROR:",
		 "critical kernel_error 0000:4d:00.0"},
		{"mlx5_core 0000:4d:00.0: print_health_info:431:(pid 0): Health issue observed, High temperature, severity(4) WARNING:",
		 "warning kernel_error 0000:4d:00.0"},
		{"mlx5_core 0000:4d:00.0: wait_fw_init:198:(pid 9): Firmware over 120000 MS in pre-initializing state, aborting",
		 "critical kernel_error 0000:4d:00.0"},
		{"mlx5_core 0000:4d:00.0: wait_fw_init:204:(pid 9): Waiting for FW initialization, timeout abort in 100s (0x87000000)",
		 ""},
		{"mlx5_core 0000:4d:00.0: probe_one:1770:(pid 9): mlx5_init_one failed with error code -110",
		 "critical kernel_error 0000:4d:00.0"},
		{"mlx5_core: probe of 0000:4d:00.0 failed with error -110",
		 "critical kernel_error 0000:4d:00.0"},
		{"mlx5_core 0000:4d:00.0: wait_func:1:(pid 9): cmd[0]: QUERY_Q_COUNTER(0x773) recovered after timeout",
		 ""},
		{"mlx5_core 0000:4d:00.0: mlx5_pcie_event:301:(pid 9): Detected insufficient power on the PCIe slot (27W).",
		 ""},
		{"mlx5_core 0000:4d:00.0: mlx5_pcie_event:301:(pid 9): Detected insufficient power on the PCIe slot (15W).",
		 "warning kernel_error 0000:4d:00.0"},
		{"bnxt_en 0000:4d:00.0 eth0: Detected firmware fatal condition, initiating reset",
		 "critical kernel_error 0000:4d:00.0"},
		{"bnxt_en 0000:4d:00.0 eth0: Fatal firmware reset event, data1: 0x201",
		 "critical kernel_error 0000:4d:00.0"},
		{"bnxt_en 0000:4d:00.0 eth0: Non-fatal firmware reset event, data1: 0x201",
		 "warning kernel_error 0000:4d:00.0"},
		{"bnxt_en 0000:4d:00.0 eth0: Solicited firmware reset event, data1: 0x101", ""},
		{"bnxt_en 0000:4d:00.0 (unnamed net_device) (uninitialized): Firmware not responding, status: 0x448100",
		 "critical kernel_error 0000:4d:00.0"},
		{"bnxt_en 0000:4d:00.0: QPLIB: bnxt_re_is_fw_stalled: FW STALL Detected. cmdq[0xe]=0x3 waited (102721 > 100000) msec active 1",
		 "critical kernel_error 0000:4d:00.0"},
		{"bnxt_en 0000:4d:00.0 eth0: hwrm req_type 0x28 seq id 0x1 error 0x3", ""},
		{"ice 0000:4d:00.0 irdma0: critical PE Error, GLPE_CRITERR=0x00011424",
		 "critical kernel_error 0000:4d:00.0"},
		{"ice 0000:4d:00.0: IRDMA hardware initialization FAILED init_state=4 status=-110",
		 "critical kernel_error 0000:4d:00.0"},
		{"ice 0000:4d:00.0: Rebuild failed, unload and reload driver",
		 "critical kernel_error 0000:4d:00.0"},
		{"efa 0000:4d:00.0 rdmap16s27: The device didn't send any completion for admin cmd REG_MR(7) status 0",
		 "critical kernel_error 0000:4d:00.0"},
		{"efa 0000:4d:00.0 (null): Reset indication didn't turn off",
		 "critical kernel_error 0000:4d:00.0"},
		{"mlx5_core 0000:4d:00.0 eth0: RX timeout on channel: 3, ICOSQ: 0x1a RQ: 0x1b, CQ: 0x4",
		 "warning kernel_error 0000:4d:00.0"},
		{"efa 0000:4d:00.0 efa_0: IB device registered", "recovery 0000:4d:00.0"},
		{"bnxt_en 0000:4d:00.0 eth0: Cannot re-enable PCI device",
		 "critical kernel_error 0000:4d:00.0"},
		{"i40e 0000:4d:00.0: PF reset failed, -15", "critical kernel_error 0000:4d:00.0"},
		{"i40e 0000:4d:00.0: Firmware recovery mode detected. Limiting functionality.",
		 "critical kernel_error 0000:4d:00.0"},
		{"mlx5_core 0000:4d:00.0: mlx5_pci_slot_reset:2119:(pid 9): mlx5_pci_slot_reset: wait vital failed with error code: -110",
		 "critical kernel_error 0000:4d:00.0"},
		{"mlx5_core 0000:4d:00.0: mlx5_pci_slot_reset:2108:(pid 9): mlx5_pci_slot_reset: mlx5_pci_enable_device failed with error code: -22",
		 "critical kernel_error 0000:4d:00.0"},
		{"mlx5_core 0000:4d:00.0: mlx5_function_enable:1196:(pid 9): enable hca failed",
		 "critical kernel_error 0000:4d:00.0"},
		{"mlx5_core 0000:4d:00.0: mlx5_function_open:1266:(pid 9): init hca failed",
		 "critical kernel_error 0000:4d:00.0"},
		{"mlx5_core 0000:4d:00.0: mlx5_function_enable:1179:(pid 9): Failed initializing command interface, aborting",
		 "critical kernel_error 0000:4d:00.0"},
		{"efa 0000:4d:00.0 rdmap16s27: Failed to register mr [-12]", ""},
		{"amdgpu 0000:4c:00.0: amdgpu: Fatal error during GPU init",
		 "critical gpu_driver 0000:4c:00.0"},
		{"amdgpu 0000:4c:00.0: amdgpu: GPU reset(2) failed",
		 "critical gpu_driver 0000:4c:00.0"},
		{"amdgpu 0000:4c:00.0: amdgpu: GPU reset(2) succeeded!", "recovery 0000:4c:00.0"},
		{"amdgpu 0000:4c:00.0: amdgpu: GPU reset succeeded, trying to resume", ""},
		{"amdgpu 0000:4c:00.0: amdgpu: GPU reset begin!", ""},
		{"amdgpu 0000:4c:00.0: amdgpu: ring gfx_0.0.0 timeout, signaled seq=1, emitted seq=2",
		 ""},
		{"amdgpu 0000:4c:00.0: amdgpu: 2 uncorrectable hardware errors detected in umc block",
		 "critical gpu_driver 0000:4c:00.0"},
		{"amdgpu 0000:4c:00.0: amdgpu: {3}socket: 1, die: 0, 2 new uncorrectable hardware errors detected in umc block",
		 "critical gpu_driver 0000:4c:00.0"},
		{"amdgpu 0000:4c:00.0: amdgpu: {3}socket: 1, die: 0, 0 uncorrectable hardware errors detected in total in umc block",
		 ""},
		{"amdgpu 0000:4c:00.0: amdgpu: 2 correctable hardware errors detected in umc block",
		 ""},
		{"amdgpu 0000:4c:00.0: device lost from bus!", "critical gpu_driver 0000:4c:00.0"},
		{"nvme: probe of 0000:f1:00.0 failed with error -5", ""},
		{"pcieport 0000:48:01.0: DPC: containment event, status:0x1f01 source:0x0000",
		 "critical pcie_errors 0000:48:01.0"},
		{"pcieport 0000:48:01.0: DPC: containment event, status:0x1f05, ERR_FATAL received from 0000:4d:00.0",
		 "critical pcie_errors 0000:48:01.0"},
		{"pcieport 0000:48:01.0: DPC: error containment capabilities: Int Msg #0, RPExt+",
		 ""},
		{"pcieport 0000:48:01.0: AER: device recovery successful", "recovery 0000:48:01.0"},
		{"pcieport 0000:48:01.0: pciehp: Slot(3): Link Down", ""},
		{"vfio-pci 0000:4c:00.0: not ready 65535ms after FLR; giving up",
		 "critical pcie_errors 0000:4c:00.0"},
		{"vfio-pci 0000:4c:00.0: not ready 1023ms after FLR; waiting", ""},
	};

	for (size_t i = 0; i < COUNT(rows); i++)
		assert_outcome(rows[i][0], rows[i][1]);
}

static void a_name_in_a_drivers_line_changes_nothing(void **state)
{
	static const char *const names[] = {
		"Fatal",
		"Nonfatal",
		"x, A Fatal XC0",
		"x, A Nonfatal",
		", , , , , Fatal",
		"\\x5c\\x0a\\x0a\\x0a, Fatal ",
		"): 79, ",
		"a, b to 0x0 (x)",
		"x,  to 0x1 (",
		"previous Xid 79",
		"",
		"GPU reset(1) failed",
	};
	static const char *const lines[][2] = {
		{"NVRM: Xid (PCI:0000:4c:00): 149, pid=7, name=", ", NETIR Fatal XC0 i0 Link 00"},
		{"NVRM: Xid (PCI:0000:4c:00): 149, pid=7, name=",
		 ", NETIR Nonfatal XC0 i0 Link 00"},
		{"NVRM: Xid (PCI:0000:4c:00): 154, pid=7, name=",
		 ", GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)"},
		{"NVRM: Xid (PCI:0000:4c:00): 154, pid=7, name=",
		 ", GPU recovery action changed from 0x0 (None) to 0x3 (Drain P2P)"},
		{"NVRM: Xid (PCI:0000:4c:00): 45, pid=7, name=", ", Ch 00000001"},
		{"NVRM: Xid (PCI:0000:4c:00 GPU-I:01 GPU-CI:00): 31, pid=7, name=",
		 ", Ch 00000001"},
		{"amdgpu 0000:4c:00.0: amdgpu: Process information: process ",
		 " pid 7 thread x pid 7"},
	};
	char text[256];

	for (size_t i = 0; i < COUNT(lines); i++) {
		struct outcome plain;

		TEXT_FORMAT(text, "%spython%s", lines[i][0], lines[i][1]);
		plain = outcome_of(text);
		for (size_t k = 0; k < COUNT(names); k++) {
			TEXT_FORMAT(text, "%s%s%s", lines[i][0], names[k], lines[i][1]);
			assert_outcome(text, plain.text);
		}
	}
}

/* A user names a process after the start of a real line, and a file or cgroup after the rest. */
static void a_users_own_line_is_never_known(void **state)
{
	static const char *const real[] = {
		"NVRM: Xid (PCI:0000:4c:00): 79, x",
		"NVRM: Xid (0000:4c:00): 154, changed from 0x1 (x) to 0x0 (None)",
		"NVRM: GPU 0000:4c:00.0: GPU has fallen off the bus.",
		"NVRM: GPU at PCI:0000:4c:00: GPU-71dcdf29",
		"NVRM: GPU Board Serial Number: 1",
		"NVRM: knvlinkUpdatePostRxDetectLinkMask_IMPL: Failed to update Rx Detect Link mask!",
		"mlx5_core 0000:4d:00.0: health recovery succeeded",
		"ice 0000:4d:00: HMC Error",
		"ice: probe of 0000:4d:00.0 failed with error -5",
		"x 0000:48:01.0 a: DPC: containment event",
		"nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 20034, Fatal, x",
		"{1}[Hardware Error]:   device_id: 0000:4d:00.0",
	};
	static const char *const forms[][3] = {
		{"", "[7]: segfault at 0 ip 0 sp 0 error 4 in ", "[7f00+1000]"},
		{"traps: ", "[7] general protection fault ip:0 sp:0 error:0 in ", "[7f00+1000]"},
		{"", ": page allocation failure: order:0, cpuset=", ""},
		{"", " invoked oom-killer: ", ""},
	};
	struct kernel_line line;
	char text[512];

	for (size_t i = 0; i < COUNT(real); i++)
		for (size_t k = 0; k < COUNT(forms); k++)
			for (int len = 0; len <= 15; len++) {
				TEXT_FORMAT(text, "%s%.*s%s%s%s", forms[k][0], len, real[i],
					    forms[k][1], real[i], forms[k][2]);
				if (kernel_line_classify(text, &line))
					fail_msg("'%s' is taken for the kernel's", text);
			}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_form_of_a_line),
		cmocka_unit_test(lines_of_nvidia),
		cmocka_unit_test(lines_of_linux),
		cmocka_unit_test(a_name_in_a_drivers_line_changes_nothing),
		cmocka_unit_test(a_users_own_line_is_never_known),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
