"""The fleet's history with agents of the first release, and with a year of real faults."""
import time
from collections import Counter
from datetime import datetime

import pytest
from harness import BUILD, PROJECT, eventually
from harness.agent import SLOW, preload
from harness.fault_trace import forecast, outages_by, read_faults, read_trace
from harness.first_release import first_release
from harness.fleets import Fleet, fleet, fleet_json, names, scratch
from harness.journals import event, fault, stamp, write_journal
from simnode import Node

HOUR, DAY = 3600, 86400
NOW = int(time.time())
DAY_0 = NOW - 350 * DAY
FINDINGS = {"GPU": ("gpu_xid", "0000:18:00.0"), "NIC": ("kernel_error", "mlx5_1"),
            "Parameter Plane Cable": ("link_down", "mlx5_0:1")}


def test_the_first_release_gives_the_same_events_and_offenders(agents, small):
    start = NOW - 20 * DAY
    past = [event(start + 60 * i, "oom_kill") for i in range(2500)]
    for day, (code, subject) in enumerate([*FINDINGS.values()] * 2):
        past += fault(start + day * DAY, start + day * DAY + HOUR, code, subject)
    hosts = [agents(small, None, {"intervals": SLOW}, preload("skew", SKEW_SECONDS=skew),
                    build=build, start=False)
             for build, skew in ((BUILD, 0), (first_release(), 0), (first_release(), DAY))]
    for host, skew in zip(hosts, (0, 0, DAY)):
        write_journal(host.state, [{**each, "time": each["time"] + skew} for each in past])
        host.start()

    for argv, count in ((("--kind", "oom_kill"), 2500), (("--code", "link_down"), 4),
                        (("--subject", "mlx5_1", "--until", stamp(start + 2 * DAY)), 2),
                        (("--since", stamp(start + 30), "--until", stamp(start + 630)), 10)):
        found = fleet_json("events", "--nodes", names(hosts), *argv)
        assert Counter(each["node"] for each in found["events"]) == {
            host.address: count for host in hosts}
    for node in found["nodes"]:
        assert datetime.fromisoformat(node["starts"]).timestamp() == pytest.approx(start, abs=5)
        assert node["first_release"] == (node["node"] != hosts[0].address)

    found = fleet_json("offenders", "--nodes", names(hosts))
    assert sorted((row["node"], row["subject"], row["count"], row["hours_out"])
                  for row in found["offenders"]) == sorted(
        (host.address, subject, 2, 2) for host in hosts for subject in ("0000:18:00.0", "mlx5_1"))
    assert found["excused"] == {"switch": 6}
    assert "agents of the first release (2)" in fleet("offenders", "--nodes", names(hosts)).stdout


def test_a_live_fault_of_the_first_release_is_counted_and_cleared(agents, work):
    node = Node.create(work / "node", adapters=2, gpus=0)
    (work / "token").touch(0o600)
    (work / "token").write_text("a-token-that-is-long-enough")
    old = agents(node, node.spec, {"token_file": work / "token"}, build=first_release())
    node.inject("kernel-log", "mlx5_0")
    old.await_event("finding_raised", code="kernel_error")
    chosen = "--nodes", old.address, "--token-file", work / "token"
    row, = fleet_json("offenders", *chosen)["offenders"]
    assert (row["serial"], row["open"]) == (node.adapter("mlx5_0").serial, True)
    for flags, result in ((["--dry-run"], "would_clear"), ([], "cleared")):
        assert fleet_json("clear", "kernel_error", *flags, *chosen)["counts"][result] == 1
    eventually(lambda: not fleet_json("offenders", *chosen)["offenders"][0]["open"])


def finding_of(part):
    return FINDINGS.get(part, ("reported", part.lower().replace(" ", "_")))


@pytest.fixture(scope="module")
def replay():
    """An agent for each server that failed, and the trace's name for each address."""
    faults = read_faults()
    servers = sorted({each.node for each in faults})
    with scratch() as folder:
        hosts = Fleet(folder, len(servers), None,
                      {"intervals": SLOW, "journal": {"max_age": "400d"}})
        for server, agent in zip(servers, hosts.agents):
            write_journal(agent.state, [
                entry for each in faults if each.node == server
                for entry in fault(DAY_0 + each.start * DAY, DAY_0 + each.end * DAY,
                                   *finding_of(each.part), serial=f"{server} {each.part}")])
        with hosts:
            yield hosts.hostlist, {agent.address: server
                                   for server, agent in zip(servers, hosts.agents)}


def days(since, until):
    return "--since", stamp(DAY_0 + since * DAY), "--until", stamp(DAY_0 + until * DAY)


@pytest.mark.parametrize("since, until", [(0, 349), (125, 126), (100, 190)])
def test_the_events_of_the_trace(replay, since, until):
    hostlist, servers = replay
    kinds = {"fault_start": "finding_raised", "fault_end": "finding_cleared"}
    expected = [(stamp(DAY_0 + each["event_time"] * DAY), each["node_id"],
                 kinds[each["event_type"]], *finding_of(each["fault_type"]["Class"]))
                for each in read_trace() if since <= each["event_time"] <= until]
    for flags, code in (((), None), (("--code", "gpu_xid"), "gpu_xid")):
        events = fleet_json("events", "--nodes", hostlist, *days(since, until), *flags)["events"]
        found = [(each["time"], servers[each["node"]], each["kind"], each["code"], each["subject"])
                 for each in events]
        assert sorted(found) == sorted(each for each in expected if code in (None, each[3]))
        assert found == sorted(found, key=lambda each: each[0])
    assert expected


def test_a_burst_of_the_trace_is_one_line(replay):
    struck = Counter(each.part for each in read_faults() if 125.75 < each.start < 125.751)
    text = fleet("events", "--nodes", replay[0], *days(125.75, 125.751),
                 "--kind", "finding_raised").stdout
    assert f"[{max(struck.values())} nodes within" in text


@pytest.mark.parametrize("since, until", [(0, 349), (120, 150), (300, 330)])
def test_the_offenders_of_the_trace(replay, since, until):
    hostlist, servers = replay
    expected = {}
    for (server, part), spans in outages_by(lambda each: (each.node, each.part),
                                            read_faults()).items():
        if inside := [min(end, until) - max(start, since)
                      for start, end in spans if end > since and start <= until]:
            expected[server, f"{server} {part}"] = (len(inside),
                                                    pytest.approx(24 * sum(inside), abs=0.002))
    found = fleet_json("offenders", "--nodes", hostlist, *days(since, until))["offenders"]
    assert {(servers[row["node"]], row["serial"]): (row["count"], row["hours_out"])
            for row in found} == expected
    assert found == sorted(found, key=lambda row: (-row["count"], -row["hours_out"]))


def test_the_manual_says_how_well_each_rule_foretells():
    faults = read_faults()
    hardware = [each for each in faults if each.hardware]
    lines = []
    for count, within in ((2, 14), (2, 30), (2, 90), (3, 14), (3, 30), (3, 90), (4, 30)):
        every, some = forecast(faults, count, within), forecast(hardware, count, within)
        lines.append(f"| {count} in {within} days | {every.rate:.1f} | "
                     f"{every.rate / every.rate_of_all:.0f} | {every.foretold} | "
                     f"{every.share_of_time:.2%} | {some.rate / some.rate_of_all:.0f} | "
                     f"{some.foretold} |")
    lines.append(f"| All nodes | {every.rate_of_all:.2f} | 1 | {every.outages} | 100% | 1 | "
                 f"{some.outages} |")
    table = "\n".join(lines)
    print(table)
    assert table in (PROJECT / "docs/fleet.md").read_text()
