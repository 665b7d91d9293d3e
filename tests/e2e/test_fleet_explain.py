"""ripstop fleet explain: one job on several real agents, whose clocks disagree."""
from contextlib import ExitStack

import pytest
from harness import RELEASE
from harness.agent import preload
from harness.fleets import Fleet, fleet, fleet_json, vacancy
from harness.jobs import LONG, Puppet

JOB = "train <b>&7"
SKEWS = [0, -7, 90, 4]  # uncorrected, the fault on the third would come after every report


@pytest.fixture
def hosts(work):
    hosts = Fleet(work, 4)
    for agent, seconds in zip(hosts.agents, SKEWS):
        agent.env = {"LD_PRELOAD": str(RELEASE / "tests/skew.so"), "SKEW_SECONDS": str(seconds)}
    with hosts, ExitStack() as stack:
        hosts.ranks = [Puppet(agent.socket, {"RIPSTOP_JOB": JOB, "RIPSTOP_RANK": str(rank)})
                       for rank, agent in enumerate(hosts.agents)]
        for rank in hosts.ranks:
            stack.callback(rank.kill)
        yield hosts


def stall(hosts, order):
    """The ranks beat for the last time in that order, each once the one before is reported."""
    for index in order:
        hosts.ranks[index].start("step", 200)
        hosts.agents[index].await_event("watch_stalled")


def test_the_one_port_that_went_down_explains_the_job(hosts, work):
    hosts.nodes[2].inject("link-down", "mlx5_1")
    hosts.agents[2].await_verdict("unfit")
    stall(hosts, [2, 0, 3, 1])
    report = fleet_json("explain", JOB, "--nodes", hosts.hostlist, "--html", work / "page.html")

    cause, at = report["cause"], [agent.address for agent in hosts.agents]
    assert [cause[key] for key in ("kind", "node", "hostname", "subject")] == [
        "link_down", at[2], "gpu003", "mlx5_1:1"]
    assert (report["first_stalled"]["node"], report["first_stalled"]["rank"]) == (at[2], 2)
    assert [event["node"] for event in report["timeline"] if event["kind"] == "watch_stalled"] == [
        at[2], at[0], at[3], at[1]]
    for node, seconds in zip(report["nodes"], SKEWS, strict=True):
        assert abs(node["clock_offset_ms"] - 1000 * seconds) <= node["clock_error_ms"]
    assert "mlx5_1:1" in fleet("explain", JOB, "--nodes", hosts.hostlist).stdout.splitlines()[0]
    assert "<b>" not in (work / "page.html").read_text()


def test_the_stated_error_holds_the_true_offset_when_the_asker_is_held_up(hosts):
    stall(hosts, [0])
    report = fleet_json("explain", JOB, "--nodes", hosts.hostlist,
                        env={**preload("skew"), "SKEW_PAUSE_MS": "100"})
    for node, seconds in zip(report["nodes"], SKEWS, strict=True):
        assert abs(node["clock_offset_ms"] - 1000 * seconds) <= node["clock_error_ms"]


def test_without_a_fault_the_first_to_stop_is_named_and_a_silent_node_too(hosts):
    stall(hosts, [3, 1])
    hosts.ranks[0].start("step", LONG)
    with vacancy() as away:
        report = fleet_json("explain", JOB, "--nodes", hosts.hostlist, "--nodes", away)
        assert "gave no evidence" in fleet("explain", JOB, "--nodes", away, status=3).stdout
    assert (report["cause"]["kind"], report["cause"]["rank"]) == ("rank_stalled", 3)
    assert [node["node"] for node in report["unreachable"]] == [away]
