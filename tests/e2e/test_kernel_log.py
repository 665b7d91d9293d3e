"""The kernel's log, through the real programs on a real server's tree."""
import os
import shutil

import pytest
from harness import check, ripstop
from harness.trees import function

GPU, ADAPTER = "0000:4c:00.0", "0000:4d:00.0"
SPEC = "groups: {compute: {ports: mlx5_4}}\ngpus: {count: 8}\n"
XID = "NVRM: Xid (PCI:0000:4c:00): "
NEEDS_RESET = XID + "154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)"
WAS_RESET = XID + "154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)"
UUID = "GPU-71dcdf29-68ae-4b5d-8c11-0123456789ab"
DAY = 86400


def log(root, *lines, age=0):
    """Appends records that are `age` seconds old, on a node that has been up for ten days."""
    (root / "dev").mkdir(exist_ok=True)
    (root / "proc/uptime").write_text(f"{10 * DAY}.00 0.00\n")
    with open(root / "dev/kmsg", "a") as kmsg:
        for line in lines:
            kmsg.write(f"4,{kmsg.tell()},{(10 * DAY - age) * 10**6},-;{line}\n")


def test_a_new_agent_goes_by_the_records_time_and_maintenance_hides_no_xid(agents, roce):
    log(roce, f"NVRM: GPU at PCI:0000:4c:00: {UUID}", XID + "119, Timeout", WAS_RESET,
        XID + "63, Row Remapper", age=DAY)
    agent = agents(roce, SPEC)
    assert agent.verdict()["verdict"] == "fit"
    agent.call("POST", "/v1/maintenance", {"for": "1h", "reason": "cabling"})
    log(roce, XID + "48, pid=7, name=python, An uncorrectable double bit error")
    event = agent.await_event("finding_raised", code="gpu_xid")
    expected = {"severity": "critical", "xid": 48, "uuid": UUID, "repair": "reset", "broken": True}
    assert {key: event[key] for key in expected} == expected
    assert agent.restart().verdict()["verdict"] == "unfit"


def test_a_record_that_arrives_is_new_whatever_its_clock_says(agents, roce):
    log(roce, "a line of the boot", age=DAY)
    agent = agents(roce, SPEC)
    log(roce, XID + "63, Row Remapper", age=DAY)
    agent.await_verdict("degraded", [("gpu_xid", GPU)])


def test_check_warns_of_the_log_and_a_capture_keeps_the_lines_that_matter(roce, work):
    log(roce, "audit: a secret", XID + "79, GPU has fallen off the bus.",
        f"mlx5_core {ADAPTER} eth0: TX timeout detected", age=DAY)
    ripstop("capture", "--root", roce, work / "capture")
    assert "secret" not in (work / "capture/dev/kmsg").read_text()
    for root in roce, work / "capture":
        report = check(root)
        finding, = [f for f in report["findings"] if f["severity"] != "info"]
        assert (report["verdict"], finding["subject"], finding["xid"]) == ("degraded", GPU, 79)
        assert "ripstop status" in finding["action"]


def test_check_takes_no_record_from_a_fifo(roce):
    (roce / "dev").mkdir(exist_ok=True)
    os.mkfifo(roce / "dev/kmsg")
    record = f"4,1,1,-;{XID}79, x\n".encode()
    with open(roce / "dev/kmsg", "r+b", buffering=0) as fifo:
        fifo.write(record)
        assert check(roce)["verdict"] == "fit"
        assert fifo.read(1000) == record


def bridge_above(root, address):
    return function(root, address).parent.name


def test_each_fault_on_a_real_tree_with_its_learnt_spec(agents, roce):
    spec = ripstop("spec", "learn", "--root", roce).stdout + "repeat: {count: off}\n"
    sxid = "nvidia-nvswitch0: SXid (PCI:0000:05:00.0): "
    link = "XC0 i0 Link 00 (0x025001c6 0x00000000)"
    contained = "pcieport {}: DPC: containment event, status:0x1f01 source:0x0000"
    rows = [
        ([XID + f"149, NETIR_LINK_EVT Fatal {link}"], "unfit", "gpu_xid"),
        ([XID + f"149, NETIR_LINK_EVT Nonfatal {link}"], "degraded", "gpu_xid"),
        ([NEEDS_RESET], "unfit", "gpu_xid"),
        ([XID + "64, Row Remapper: failed to record a remapping"], "unfit", "gpu_xid"),
        ([XID + "45, pid=7, name=python, Ch 00000008 caused by previous Xid 149"],
         "degraded", "gpu_xid"),
        ([f"NVRM: GPU {GPU}: RmInitAdapter failed! (0x62:0x65:1859)"] * 3, "unfit", "gpu_driver"),
        ([sxid + "20034, Fatal, Link 30 LTSSM Fault Up"], "unfit", "nvswitch_error"),
        ([sxid + "12028, Non-fatal, Link 32 egress non-posted PRIV error (First)"],
         "degraded", "nvswitch_error"),
        ([f"mlx5_core {ADAPTER}: poll_health:1083:(pid 0): Fatal error 1 detected"],
         "unfit", "kernel_error"),
        ([contained.format(bridge_above(roce, GPU))], "unfit", "pcie_errors"),
        ([contained.format(bridge_above(roce, ADAPTER))], "unfit", "pcie_errors"),
    ]
    log(roce)
    agent = agents(roce, spec)
    for lines, verdict, code in rows:
        agent.await_verdict("fit")
        log(roce, *lines)
        agent.await_verdict(verdict)
        assert [fault[0] for fault in agent.faults()] == [code], lines
        agent.cli("clear", code)
    log(roce, NEEDS_RESET)
    agent.await_verdict("unfit")
    log(roce, WAS_RESET)
    agent.await_verdict("fit")


def test_containment_stays_critical_once_the_gpu_has_left_the_bus(agents, roce):
    bridge = bridge_above(roce, GPU)
    log(roce, f"pcieport {bridge}: DPC: containment event, status:0x1f01 source:0x0000")
    agent = agents(roce, "groups: {compute: {ports: mlx5_4}}\n")
    agent.await_verdict("unfit")
    agent.stop()
    shutil.rmtree(function(roce, GPU))
    (roce / "sys/bus/pci/devices" / GPU).unlink()
    agent.start().await_verdict("unfit", [("pcie_errors", bridge)])


@pytest.mark.parametrize("compute, other, severity", [
    ("'1a:00.0'", "ports: '4e:00.0'", "warning"), ("mlx5_0", "ports: '4e:00.0'", "warning"),
    ("'1a:00.0'", "link_layer: ethernet", "warning"),
    ("mlx5_0", "link_layer: ethernet", "critical"), ("'4e:00.0'", "ports: mlx5_1", "critical"),
    ("'1a:00.0'", "ports: '1b:00.0'", "critical")])
def test_a_card_that_died_before_the_start_is_held_to_its_groups_severity(agents, roce, compute,
                                                                          other, severity):
    log(roce, "mlx5_core 0000:4e:00.0: poll_health:1:(pid 0): Fatal error 1 detected")
    agent = agents(roce, f"groups: {{a: {{ports: {compute}}}, b: {{{other}, severity: warning}}}}")
    assert [finding["severity"] for finding in agent.verdict()["findings"]
            if finding["code"] == "kernel_error"] == [severity]
