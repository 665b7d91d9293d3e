"""The journal explains itself, and the record of outages outlasts it."""
import re
import shutil
import time

import pytest
from harness import BUILD, PROJECT, eventually
from harness.agent import FAST
from harness.journals import event, fault, write_journal
from simnode import Node

DAY = 86400
XID = "NVRM: Xid (PCI:{}): 79, pid=0, GPU has fallen off the bus."


@pytest.fixture
def node(work):
    return Node.create(work / "node", adapters=2, gpus=2, nvml=True)


@pytest.fixture
def agent(agents, node):
    return agents(node, node.spec, env=node.nvml_env(BUILD))


def outages(agent, *keys):
    return [tuple(outage[key] for key in keys) for outage in agent.get("/v1/history")["outages"]]


def codes(agent):
    return {code for code, _ in agent.faults()}


def fail_once(agent, node, name="slow-cable", adapter="mlx5_1"):
    node.inject(name, adapter)
    agent.await_verdict("unfit")
    node.repair(name, adapter)
    eventually(lambda: agent.verdict()["verdict"] != "unfit")


def why(agent, code):
    return agent.await_event("finding_cleared", code=code)["why"]


def test_starts_stops_and_reboots_are_recorded(agents, small):
    agent = agents(small, small.spec)
    agent.restart().kill()
    small.inject("reboot")
    agent.start()
    assert [(e["kind"], e.get("after_crash")) for e in agent.journal()] == [
        ("agent_started", False), ("agent_stopped", None), ("agent_started", False),
        ("node_rebooted", None), ("agent_started", True)]
    assert len(agent.restart().events("node_rebooted")) == 1


def test_parts_that_are_swapped_while_the_node_is_off(agent, node):
    gpu = node.layout.gpus[0].address
    eventually(lambda: len(agent.get("/v1/history")["parts"]) >= 4)
    old = {part["subject"]: part["serial"] for part in agent.get("/v1/history")["parts"]}
    node.log(XID.format(gpu[:-2]))
    agent.await_verdict("unfit")
    agent.stop()
    node.inject("gpu-replaced", gpu, "NEWGPU")
    node.inject("card-replaced", "mlx5_1", "NEWCARD")
    node.inject("reboot")
    agent.start().await_event("part_replaced", part="gpu")
    assert {(e["subject"], e["previous_serial"], e["serial"])
            for e in agent.events("part_replaced")} == {
        (gpu, old[gpu], "NEWGPU"), ("mlx5_1", old["mlx5_1"], "NEWCARD")}
    assert len(agent.restart().events("part_replaced")) == 2

    history = agent.get("/v1/history")
    [removed] = [part for part in history["parts"] if part["serial"] == old[gpu]]
    assert removed["removed"] and "H100" in removed["model"] and removed["firmware"]
    [outage] = history["outages"]
    assert (outage["part"], outage["serial"], outage["slot"]) == ("gpu", old[gpu], gpu)
    assert "fallen off the bus" in outage["findings"][0]["observed"]
    assert [repair["kind"] for repair in outage["repairs"]] == ["node_rebooted", "part_replaced"]


def test_a_cable_is_followed_by_its_serial(agents, work):
    node = Node.create(work / "cabled", adapters=2, gpus=0, cables=True)
    agent = agents(node, node.spec, {"intervals": {**FAST, "cables": "100ms"}})
    old = node.cable_serial("mlx5_1")
    eventually(lambda: old in [part["serial"] for part in agent.get("/v1/history")["parts"]])
    node.inject("link-down", "mlx5_1")
    agent.await_event("finding_raised", code="link_down", cable=old)
    node.inject("cable-replaced", "mlx5_1", "NEWCABLE")
    node.repair("link-down", "mlx5_1")
    agent.await_event("part_replaced", part="cable", previous_serial=old, serial="NEWCABLE")
    agent.await_verdict("fit")
    [(cable, far_end, repairs)] = outages(agent, "cable", "far_end", "repairs")
    assert (cable, [repair["kind"] for repair in repairs]) == (old, ["part_replaced"])
    assert outages(agent, "why") == [("new_part",)]
    assert "after a part was replaced" in agent.cli("ticket", old).stdout
    assert far_end["switch"] and "link_down" in agent.cli("events", "--subject", old).stdout


@pytest.mark.parametrize("while_off", [False, True])
def test_a_fault_before_the_new_cable_is_read_is_the_new_cables(agents, work, while_off):
    node = Node.create(work / "cabled", adapters=2, gpus=0, cables=True)
    agent = agents(node, node.spec)
    old = node.cable_serial("mlx5_1")
    eventually(lambda: old in [part["serial"] for part in agent.get("/v1/history")["parts"]])
    if while_off:
        agent.stop()
    else:
        node.inject("link-down", "mlx5_1")
        agent.await_verdict("unfit")
    node.inject("cable-replaced", "mlx5_1", "NEWCABLE")
    if not while_off:
        node.repair("link-down", "mlx5_1")
        agent.await_verdict("fit")
    node.inject("slow-cable", "mlx5_1")
    if while_off:
        agent.start()
    agent.await_event("part_replaced", serial="NEWCABLE")
    agent.await_verdict("unfit", [("rate_low", "mlx5_1:1")])
    assert outages(agent, "cable", "codes") == [(old, ["link_down"])] * (not while_off) + [
        ("NEWCABLE", ["rate_low"])]
    assert "rate_low" in agent.cli("ticket", "NEWCABLE").stdout
    assert "rate_low" not in agent.cli("ticket", old).stdout


def test_a_swapped_gpu_keeps_the_values_that_decide_its_return(agent, node):
    node.inject("gpu-sram", "gpu0")
    old = agent.await_event("finding_raised", code="gpu_ecc")["serial"]
    node.inject("gpu-replaced", "gpu0")
    agent.await_event("part_replaced", previous_serial=old)
    assert re.search("SRAM errors over limit +yes", agent.cli("ticket", old).stdout)


def test_a_fault_that_still_shows_stays_open_by_any_of_its_names(agent, node):
    node.inject("slow-cable", "mlx5_1")
    agent.await_verdict("unfit")
    for name in "mlx5_1:1", "mlx5_1", node.adapter("mlx5_1").pci:
        assert "stays open" in agent.cli("clear", "rate_low", name, status=1).stderr


def test_a_counter_that_takes_an_outage_up_again_leaves_the_repeat_offender(agent, node):
    for _ in range(3):
        fail_once(agent, node)
    agent.await_verdict("degraded", [("repeat_offender", "mlx5_1:1")])
    node.inject("flap", "mlx5_1")
    agent.await_event("finding_raised", code="link_flap")
    agent.await_sweeps()
    assert not agent.events("finding_cleared", code="repeat_offender")


def test_a_cleared_finding_says_why(agent, node):
    fail_once(agent, node)
    assert why(agent, "rate_low") == "reading"

    node.inject("link-layer", "mlx5_1")
    agent.await_verdict("unfit")
    agent.push("ignore: [mlx5_1]")
    assert why(agent, "link_layer_mismatch") == "spec"

    node.log(XID.format(node.layout.gpus[0].address[:-2]))
    agent.await_event("finding_raised", code="gpu_xid")
    agent.cli("clear", "gpu_xid")
    assert "on a request by uid" in agent.cli("events", "--code", "gpu_xid").stdout

    agent.cli("report", "disk", "--severity", "warning", "--message", "m", "--ttl", "100ms")
    assert why(agent, "reported") == "expired"

    node.inject("link-down", "mlx5_0")
    agent.await_event("finding_raised", code="link_down")
    node.inject("vanish", "mlx5_0")
    assert why(agent, "link_down") == "superseded"

    node.log(XID.format(node.layout.gpus[1].address[:-2]))
    eventually(lambda: "gpu_xid" in codes(agent))
    agent.stop()
    node.inject("reboot")
    assert why(agent.start(), "gpu_xid") == "reboot"


def test_a_repeat_offender_until_its_card_is_replaced(agent, node):
    for _ in range(2):
        fail_once(agent, node)
    agent.restart().await_verdict("fit")
    fail_once(agent, node)
    [finding] = agent.await_verdict("degraded", [("repeat_offender", "mlx5_1:1")])["findings"]
    assert "3 times in 30d (rate_low)" in finding["message"]
    node.inject("card-replaced", "mlx5_1")
    agent.await_verdict("fit")
    assert why(agent, "repeat_offender") == "new_part"
    fail_once(agent, node)
    assert agent.faults() == [] and outages(agent, "codes").count((["rate_low"],)) == 4


def test_the_spec_and_a_clear_govern_the_count(agents, small):
    agent = agents(small, small.spec + "repeat: {count: 2}\n")
    for _ in range(2):
        fail_once(agent, small)
    agent.await_verdict("degraded", [("repeat_offender", "mlx5_1:1")])
    agent.push("repeat: {count: off}")
    assert (agent.faults(), why(agent, "repeat_offender")) == ([], "spec")
    agent.push("repeat: {within: 2w}")
    agent.cli("clear", "repeat_offender", "mlx5_1:1")
    fail_once(agent.restart(), small)
    assert agent.faults() == []
    for bad in ("{count: 1}", "{within: 30}", "{within: 3M}", "{cuont: 3}"):
        assert agent.request("PUT", "/v1/spec", f"repeat: {bad}").status == 400, bad


def test_what_does_not_count(agents, small):
    agent = agents(small, small.spec + "repeat: {count: 2}\nflap: {count: 20}\n")
    for _ in range(2):
        for count, adapter in enumerate(("mlx5_0", "mlx5_1"), 1):
            small.inject("link-down", adapter)
            eventually(lambda: len(agent.faults()) == count)
        for adapter in ("mlx5_0", "mlx5_1"):
            small.repair("link-down", adapter)
        agent.await_verdict("fit")
    agent.cli("maintenance", "--for", "1h")
    fail_once(agent, small)
    agent.cli("maintenance", "--end")
    agent.push("groups: {compute: {rate: 800}}")
    agent.push("groups: {compute: {rate: 400}}")
    agent.stop()
    small.inject("reboot")
    fail_once(agent.start(), small)
    assert [excuse for excuse, in outages(agent, "excused")] == [
        *["together"] * 4, "maintenance", "spec", "spec", "boot"]
    assert not agent.events(code="repeat_offender")


def test_a_year_of_an_old_journal_outlasts_its_events(agents, small):
    now = time.time()
    agent = agents(small, small.spec, {"journal": {"max_age": "1d"}}, start=False)
    starts = [now - days * DAY for days in (350, 200, 20, 10, 5)]
    write_journal(agent.state, [
        *(each for start in starts for each in fault(start, start + 60, "link_down", "mlx5_1:1")),
        event(starts[1] - 5, "maintenance_started", until="2999-01-01T00:00:00Z"),
        event(starts[1] + 100, "maintenance_ended"),
        *fault(now - 2 * DAY, None, "link_down", "mlx5_0:1")])
    agent.start().await_verdict("degraded", [("repeat_offender", "mlx5_1:1")])
    assert not agent.events(code="link_down")
    found = outages(agent, "subject", "excused", "end")
    assert [excused for _, excused, _ in found] == [None, "maintenance", None, None, None, None]
    assert all(end for *_, end in found)
    assert outages(agent.restart(), "subject", "excused", "end") == found
    brief = agent.get(f"/v1/history?brief=1&since={found[4][2]}")
    assert len(brief["outages"]) == 2 and "parts" not in brief


def test_a_quiet_nodes_journal_starts_with_its_last_expired_event(agents, small):
    now = time.time()
    agent = agents(small, small.spec, {"journal": {"max_age": "10d"}}, start=False)
    write_journal(agent.state, [event(now - days * DAY, "spec_changed") for days in (40, 30, 1)])
    agent.start().restart()
    assert len(agent.events("spec_changed")) == 1
    assert not agent.cli("events", "--since", "7d").stderr
    assert not agent.cli("events", "--since", "29d").stderr
    assert "the journal starts at" in agent.cli("events", "--since", "31d").stderr


def test_a_journal_of_format_1_gives_its_outage(agents, small):
    agent = agents(small, start=False)
    shutil.copytree(PROJECT / "tests/data/v1/agent", agent.state)
    assert outages(agent.start(), "subject", "codes", "start")[0] == (
        "mlx5_1:1", ["link_flap"], "2026-12-25T11:15:58.720Z")
