"""ripstop ticket, for the parts of a simulated node with a real agent."""
import json
import shutil
import time

import pytest
from harness import BUILD, PROJECT, eventually, ripstop
from harness.agent import FAST
from harness.journals import event, fault, write_journal
from simnode import Node

DAY = 86400


@pytest.fixture
def node(work):
    return Node.create(work / "node", adapters=2, gpus=2, nvml=True, cables=True)


@pytest.fixture
def agent(agents, node):
    agent = agents(node, node.spec, {"intervals": {**FAST, "cables": "100ms"}},
                   env=node.nvml_env(BUILD))
    eventually(lambda: len(agent.get("/v1/history")["parts"]) == 6)
    return agent


def parts(agent, *argv):
    return json.loads(agent.cli("ticket", "--json", *argv).stdout)["parts"]


def stored(folder, *argv):
    return json.loads(ripstop("ticket", "--json", "--state-dir", folder, *argv).stdout)


def summary(found):
    return [(part["part"], part["serial"], [finding["code"] for finding in part["findings"]])
            for part in found]


def lines(text):
    return {" ".join(line.split()) for line in text.splitlines()}


def test_a_gpu_by_every_name_and_after_its_swap(agent, node):
    assert "No part has an open or recent finding" in agent.cli("ticket").stdout
    gpu = agent.verdict()["gpus"][1]
    node.inject("gpu-ecc", "gpu1", 2)
    agent.await_event("finding_raised", code="gpu_ecc")
    node.inject("xid", "gpu1", 79)
    agent.await_event("finding_raised", code="gpu_xid")
    agent.cli("clear", "gpu_xid", status=None)
    agent.await_event("finding_cleared", code="gpu_xid")
    old = ("gpu", gpu["serial"], ["gpu_ecc", "gpu_xid"])
    for name in ("1", "gpu1", gpu["uuid"], gpu["uuid"][4:], "0000:23:00.0", "23:00.0",
                 "00000000:23:00.0", "PCI:0000:23:00", gpu["serial"].lower()):
        assert summary(parts(agent, name)) == [old], name
    assert summary(parts(agent)) == [old]
    assert summary(parts(agent, "0"))[0][2] == []
    told = {f"Machine serial SIMM{node.layout.host_id:08X}", "Product Ripstop Simulated 8-GPU",
            "BIOS unknown", f"GPU serial {gpu['serial']}", f"GPU UUID {gpu['uuid']}", "Index 1",
            "Driver 580.105.08", "VBIOS 96.00.74.00.01", "ECC uncorrected 2",
            "kernel: NVRM: Xid (PCI:0000:23:00): 79, pid=4242, name=python3"}
    assert told | {"still open", "In the machine yes"} <= lines(agent.cli("ticket", "1").stdout)

    node.inject("gpu-replaced", "gpu1", "NEWGPU")
    agent.await_event("finding_cleared", code="gpu_ecc")
    assert summary(parts(agent, "gpu1")) == [old, ("gpu", "NEWGPU", [])]
    agent.stop()
    (part,) = stored(agent.state, gpu["serial"])["parts"]
    assert [repair["kind"] for repair in part["repairs"]] == ["clear_requested", "part_replaced"]
    assert part["removed"] and not any(finding["open"] for finding in part["findings"])
    assert told <= lines(ripstop("ticket", gpu["serial"], "--state-dir", agent.state).stdout)


def test_a_cable_and_its_adapter_after_both_were_swapped(agent, node):
    cable, card = node.cable_serial("mlx5_1"), node.adapter("mlx5_1").serial
    node.inject("dim-light", "mlx5_1", 0.05)
    agent.await_event("finding_raised", code="cable_threshold")
    node.inject("slow-cable", "mlx5_1")
    agent.await_event("finding_raised", code="rate_low")
    codes = ["cable_threshold", "rate_low"]
    assert summary(parts(agent)) == summary(parts(agent, "eth1")) == [("cable", cable, codes)]
    told = {"Maker SIMOPTICS", "Part number SIM-400G-DR4", f"Cable serial {cable}",
            f"Adapter serial {card}", "Light received lane 1: 0.05 mW (-13.01 dBm)",
            "lane 2: 1.2 mW (0.79 dBm)", "Firmware 28.41.1000"}
    text = agent.cli("ticket", "mlx5_1:1").stdout
    assert "PCIe link 32 GT/s, width 16; it can do 32 GT/s, width 16" in lines(text)
    assert told <= lines(text) and "switch leaf1-rail1, port Ethernet1" in text

    node.inject("cable-replaced", "mlx5_1", "NEWCABLE")
    agent.await_event("part_replaced", part="cable")
    node.inject("card-replaced", "mlx5_1", "NEWCARD")
    agent.await_event("part_replaced", part="adapter")
    assert told <= lines(agent.cli("ticket", cable).stdout)
    ((kind, _, found),) = summary(parts(agent, card))
    assert (kind, found[:2]) == ("adapter", codes)
    assert [(part["serial"], part["seen"]) for part in parts(agent, "mlx5_1")] == [
        (card, False), ("NEWCARD", True)]
    (new,) = parts(agent, "NEWCABLE")
    assert "cable_threshold" not in summary([new])[0][2]
    assert (new["previous_serial"], new["connected"][0]["serial"]) == (cable, "NEWCARD")
    assert summary(parts(agent, "mlx5_0:1")) == [("cable", node.cable_serial("mlx5_0"), [])]


def test_a_gpu_that_is_gone_keeps_its_names(agent, node):
    serial = agent.verdict()["gpus"][0]["serial"]
    node.inject("gpu-vanish", "gpu0")
    agent.await_event("finding_raised", code="gpu_missing")
    eventually(lambda: [(p["serial"], p["seen"]) for p in parts(agent)] == [(serial, False)])


def test_each_port_of_a_short_group_and_no_other(agents, work):
    node = Node.create(work / "node", adapters=3, gpus=0)
    for name in ("mlx5_0", "mlx5_2"):
        node.inject("link-down", name)
    agent = agents(node, 'version: 1\ngroups: {compute: {ports: ["mlx5_*"], count: 3}}')
    agent.await_event("finding_raised", code="port_count")
    for subject in ((), ("compute",)):
        assert [part["subject"] for part in parts(agent, *subject)] == ["mlx5_0:1", "mlx5_2:1"]
    assert {"Cable serial unknown", "Far end unknown", "Link Ethernet, DOWN/Polling",
            "Link errors link_downed 1"} <= lines(agent.cli("ticket", "mlx5_0:1").stdout)


def test_a_disk_and_a_dimm(agents, small):
    small.tree.fill("sys/block/nvme0n1", {"dev": "259:0", "device": "", "removable": 0})
    small.tree.fill("sys/class/nvme/nvme0", {"transport": "pcie", "state": "live", "serial": "S1",
                                             "model": "Fast 8T", "nvme0n1": ""})
    small.tree.fill("sys/devices/system/edac/mc/mc0", {"ce_noinfo_count": 0, "ue_noinfo_count": 0})
    small.tree.fill("sys/devices/system/edac/mc/mc0/dimm0",
                    {"dimm_label": "DIMM A1", "dimm_ce_count": 3, "dimm_ue_count": 0})
    agent = agents(small)
    agent.await_sweeps(2, "pcie")
    line = "critical medium error, dev nvme0n1, sector 8 op 0x0:(READ) flags 0x0 phys_seg 1"
    small.log(line)
    agent.await_event("finding_raised", code="disk_errors")
    for name in ("nvme0", "/dev/nvme0n1", "S1"):
        assert {"Model Fast 8T", "Disk serial S1", f"kernel: {line}"} <= lines(
            agent.cli("ticket", name).stdout)
    assert {"DIMM serial unknown", "Errors corrected 3"} <= lines(
        agent.cli("ticket", "DIMM A1").stdout)


def past_faults(now):
    names = {"device": "mlx5_0", "pci": "0000:14:00.0", "jobs": ["slurm:SECRET"]}
    return [*fault(now - 30 * DAY, now - 29 * DAY, "link_down", "mlx5_0:1", serial="OLD", **names),
            event(now - 29.5 * DAY, "node_rebooted"),
            event(now - 29.5 * DAY, "watch_died", job="7", message="SECRET", **names),
            event(now - 20 * DAY, "node_rebooted")]


def test_since_and_what_stays_out(work):
    write_journal(work / "state", past_faults(time.time()))
    assert stored(work / "state")["parts"] == []
    assert [part["subject"] for part in stored(work / "state", "--since", "40d")["parts"]] == [
        "mlx5_0:1"]
    ticket = stored(work / "state", "OLD")
    assert summary(ticket["parts"]) == [("adapter", "OLD", ["link_down"])]
    assert len(ticket["parts"][0]["repairs"]) == 1 and "SECRET" not in json.dumps(ticket)
    assert summary(stored(work / "state", "OLD", "--since", "7d")["parts"]) == [
        ("adapter", "OLD", [])]


def test_a_fault_that_began_before_since_is_whole(work):
    now = time.time()
    part = {"device": "mlx5_0", "serial": "OLD"}
    write_journal(work, [
        *fault(now - 9000, now - 8000, "link_down", "mlx5_0:1", **part),
        *fault(now - 7000, now - 100, "link_down", "mlx5_0:1", **part),
        *fault(now - 6000, now - 200, "pcie_errors", "mlx5_0", severity="warning", **part)])
    whole, late = (stored(work, "OLD", *flags)["parts"][0]["findings"]
                   for flags in ([], ["--since", "1h"]))
    assert [(each["code"], each["since"], each["end"]) for each in late] == [
        (each["code"], each["since"], each["end"]) for each in whole[1:]]
    assert len(late) == 2


def test_a_fault_outlasts_its_events(agents, node):
    agent = agents(node, node.spec, {"journal": {"max_age": "7d"}}, start=False,
                   env=node.nvml_env(BUILD))
    write_journal(agent.state, past_faults(time.time()))
    agent.start()
    assert not agent.events(code="link_down")
    (part,) = parts(agent, "OLD")
    assert summary([part]) == [("adapter", "OLD", ["link_down"])]
    assert part["findings"][0]["end"] and part["repairs"][0]["kind"] == "node_rebooted"
    assert [found for *_, found in summary(parts(agent, node.adapter("mlx5_0").serial))] == [[]]


def test_the_first_releases_journal(work):
    shutil.copytree(PROJECT / "tests/data/v1/agent", work / "state")
    found = stored(work / "state")["parts"]
    assert summary(found) == [("cable", None, ["link_flap"])] and found[0]["findings"][0]["open"]


def test_mistakes(agents, small, work):
    agent = agents(small)
    assert "did you mean 'mlx5_1:1'" in agent.cli("ticket", "mlx5-1:1", status=3).stderr
    for subject in ("", "9", "x" * 5000, "\x1b[2J:"):
        said = agent.cli("ticket", subject, status=3)
        assert "expected a port" in said.stderr and "\x1b" not in said.stderr and not said.stdout
    assert "--since" in agent.cli("ticket", "--since", "soon", status=3).stderr
    assert "--state-dir" in ripstop("ticket", status=3).stderr
    assert "journal.db" in ripstop("ticket", "--state-dir", work, status=3).stderr
