"""ripstop fleet events, offenders and clear. tests/lab has the first release and a real trace."""
import json
import time
from contextlib import ExitStack
from datetime import datetime

import pytest
from harness import eventually
from harness.agent import SLOW, preload
from harness.fleets import SPEC, Mock, fleet, fleet_json, names, rows, vacancy
from harness.journals import event, fault, stamp, write_journal
from harness.slurm_stand_in import Slurm
from simnode import Node

HOUR, DAY = 3600, 86400
NOW = int(time.time())
PORT, SLOT = "mlx5_0:1", "0000:19:00.0"


@pytest.fixture
def with_past(agents, small):
    """with_past(events, skew) starts an agent whose clock is, and was, that many seconds off."""
    def start(events, skew=0):
        agent = agents(small, None, {"intervals": SLOW},
                       preload("skew", SKEW_SECONDS=skew) if skew else None, start=False)
        write_journal(agent.state, [{**each, "time": each["time"] + skew} for each in events])
        return agent.start()

    return start


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def window(since, until):
    return "--since", stamp(since), "--until", stamp(until)


def link(start, end, serial="CARD", port=PORT, switch=None, number="1", **fields):
    far_end = switch and {"switch": switch, "id": switch, "port": number}
    return fault(start, end, "link_down", port, serial=serial, pci=SLOT, device=port[:-2],
                 far_end=far_end, **fields)


def xid(start, end, serial="GPU", code="gpu_xid", **fields):
    return fault(start, end, code, "0000:18:00.0", serial=serial, pci="0000:18:00.0", **fields)


def offenders(hosts, *argv):
    return fleet_json("offenders", "--nodes", names(hosts), *argv)


def summary(found, *keys):
    return [tuple(row[key] for key in keys) for row in found]


def test_events_are_merged_through_pages_and_wrong_clocks(with_past):
    start, skews = NOW - 20 * DAY, (0, 2 * HOUR, -DAY)
    hosts = [with_past([event(start + 60 * step + 20 * i, "oom_kill", step=step, node="slurm's")
                        for step in range(2500)], skew) for i, skew in enumerate(skews)]
    argv = "events", "--nodes", names(hosts), *window(start + 590, start + 60 * 2400 - 10)
    found = fleet_json(*argv)
    assert summary(found["events"], "step", "node") == [
        (step, host.address) for step in range(10, 2400) for host in hosts]
    for i, each in enumerate(found["events"][:3]):
        assert seconds(each["time"]) == pytest.approx(start + 600 + 20 * i, abs=5)
        assert seconds(each.get("node_time", each["time"])) == start + 600 + 20 * i + skews[i]
        assert each["scheduler_node"] == "slurm's"
    assert not any(node["starts_late"] for node in found["nodes"])
    assert "the clock is off, and its times are corrected (2)" in fleet(*argv).stdout


def test_events_that_stay_text_are_the_same_as_those_that_are_parsed(with_past):
    """A filter by kind has each event parsed. Slurm's name for the node has that one parsed."""
    start = NOW - 20 * DAY
    past = [event(start + 1000.007 * step, "oom_kill", message=f'"}},{{ é\\ {step}',
                  far_end={"id": 9, "time": "x", "node": [1.5, None]},
                  **({"node": "slurm's"} if step % 7 == 0 else {})) for step in range(1200)]
    argv = ("events", "--nodes", names([with_past(past), with_past(past)]),
            *window(start + 1, start + 1100 * 1000))
    found = fleet_json(*argv)["events"]
    assert len(found) == 2 * 1099 and found == fleet_json(*argv, "--kind", "oom_kill")["events"]
    assert sum("scheduler_node" in each for each in found) == 2 * 157


def test_the_text_folds_a_burst_and_says_what_is_missing(with_past):
    start = NOW - 5 * DAY
    hosts = [with_past([event(start - (DAY if i else 60), "node_rebooted"),
                        *link(start + i, start + 10 + i, message=f"is down on {i}"),
                        *link(start + 20 + i, start + HOUR * (i + 1), message="is down")])
             for i in range(3)]
    with vacancy() as nobody:
        argv = ("events", "--nodes", f"{names(hosts)},{nobody}",
                *window(start - HOUR, start + DAY))
        text, found = fleet(*argv, status=3).stdout, fleet_json(*argv, status=3)
    lines = [row[2:] for row in rows(text)]
    down = f"critical link_down {PORT}"
    assert lines[:7] == [
        ["node_rebooted", "node rebooted"],
        ["finding_raised",
         f"{down} is down on 0 [3 nodes within 3s; the words are those of {hosts[0].address}]"],
        ["finding_cleared", f"{down} [3 nodes within 3s]"],
        ["finding_raised", f"{down} is down [3 nodes within 3s]"],
        *[["finding_cleared", down]] * 3]
    assert f"did not answer (1):\n  {nobody}  cannot connect" in text
    assert f"later than asked (1):\n  {hosts[0].address}  from {stamp(start - 60)[:16]}Z" in text
    assert len(found["events"]) == 13
    assert [node["node"] for node in found["nodes"] if not node["answered"]] == [nobody]


def test_drains_for_different_faults_are_not_folded(with_past):
    hosts = [with_past([event(NOW - 60, "node_taken_out", message=f"drained gpu{i}: {why}")])
             for i, why in enumerate(["mlx5_0:1 is down"] * 3 + ["Xid 79"])]
    text = fleet("events", "--kind", "node_taken_out", "--nodes", names(hosts)).stdout
    assert "is down [3 nodes within" in text and "drained gpu3: Xid 79\n" in text


def test_filters(with_past):
    host = with_past([*link(NOW - 900, NOW - 800, "A&B =1"), *xid(NOW - 700, NOW - 600),
                      event(NOW - 500, "watch_died", job="7")])
    for argv, kinds in ((("--code", "gpu_xid"), ["finding_raised", "finding_cleared"]),
                        (("--subject", "A&B =1", "--kind", "finding_raised"), ["finding_raised"]),
                        (("--job", "7"), ["watch_died"]), (("--code", "rate_low"), [])):
        found = fleet_json("events", "--nodes", host.address, *argv)
        assert [each["kind"] for each in found["events"]] == kinds


@pytest.mark.parametrize("argv, words", [
    (("events", "--code", "link_dwon"), "did you mean 'link_down'"),
    (("events", "--since", "1h", "--until", "2h"), "is not after"),
    (("events", "--since", "tomorrow"), "is in the future"),
    (("events", "--job", ""), "expected a job's id"),
    (("clear", "xid"), "did you mean 'gpu_xid'"),
    (("offenders", "--since", "soon"), "--since"),
    (("offenders", "--since", "2999-01-01"), "--since"),
    (("offenders", "--top", "0"), "--top"),
    (("clear", "link_flop", "--dry-run"), "did you mean 'link_flap'"),
    (("clear", "link_flap", ""), "leave it out"),
])
def test_a_wrong_call_asks_nobody(argv, words):
    with Mock({}) as mock:
        assert words in fleet(*argv, "--nodes", mock.address, status=3).stderr
        assert not mock.seen


@pytest.mark.parametrize("page, words", [
    ({"events": None}, "is that a Ripstop agent"),
    ({"events": [7]}, "an event lacks"),
    ({"events": [], "more": True}, "gives none"),
    ({"events": [{"id": 1, "time": stamp(NOW), "kind": "\x1b[2J"}], "more": True},
     "only its earlier events came"),
])
@pytest.mark.parametrize("separators", [None, (",", ":")])
def test_a_wrong_page_ends_that_node(page, words, separators):
    with Mock(json.dumps({"time": stamp(time.time()), **page}, separators=separators)) as mock:
        text = fleet("events", "--nodes", mock.address, status=3).stdout
        assert words in text and "\x1b" not in text
        assert "holds no outages" in fleet("offenders", "--nodes", mock.address, status=3).stdout


def test_a_serial_is_followed_and_an_outage_counts_once(with_past):
    day = NOW - 20 * DAY
    first = with_past([*xid(day, day + HOUR), *xid(day + 60, day + 2 * HOUR, code="gpu_ecc"),
                       *link(day, day + HOUR, "CARD1", cable="CABLE"),
                       *fault(day, day + HOUR, "reported", "fan", serial="N/A")])
    day += DAY
    second = with_past([*xid(day, day + 3 * HOUR), *link(day, day + HOUR, "CARD2", cable="CABLE"),
                        *fault(day, day + 2 * HOUR, "reported", "fan", serial="N/A")], HOUR)
    found = offenders([first, second])["offenders"]
    assert summary(found, "node", "part", "serial", "count", "hours_out", "codes") == [
        (second.address, "gpu", "GPU", 2, 5, ["gpu_xid", "gpu_ecc"]),
        (second.address, "cable", "CABLE", 2, 2, ["link_down"]),
        (second.address, None, None, 1, 2, ["reported"]),
        (first.address, None, None, 1, 1, ["reported"])]
    assert seconds(found[0]["last"]) == pytest.approx(day, abs=5)
    text = fleet("offenders", "--nodes", names([first, second]), "--top", 1).stdout
    assert rows(text)[1][:5] == ["2", "5.0", second.address, "0000:18:00.0", "gpu GPU"]
    assert rows(text)[1][-1] == first.address and "and 3 more" in text


def test_a_place_that_fails_with_different_parts(with_past):
    events = []
    for i in range(3):
        day = NOW - (i + 1) * DAY
        events += xid(day, day + HOUR, f"GPU{i}")
        events += link(day, day + HOUR, switch="leaf1", number="7", cable=f"CABLE{i % 2}")
        events += link(day + 2 * HOUR, day + 3 * HOUR, port="mlx5_1:1", switch="leaf2", cable="C")
    host = with_past(events)
    found = offenders([host])
    assert summary(found["places"], "place", "name", "count") == [
        ("slot", "0000:18:00.0", 3), ("switch_port", "leaf1 port 7", 3)]
    assert sum(row["count"] for row in found["offenders"]) == 9
    assert "switch leaf1 port 7" in fleet("offenders", "--nodes", host.address).stdout


def test_what_does_not_count_against_a_node(with_past):
    def past(i):
        def at(day):
            return NOW - day * DAY + 5 * i, NOW - day * DAY + HOUR

        return [*link(*at(9), f"CARD{i}", switch="leaf1", port=f"mlx5_{i}:1"),
                *link(*at(8), f"CARD{i}"),
                *link(*at(7), f"CARD{i}", during="boot"),
                event(at(6)[0] - 60, "maintenance_started", until=stamp(at(6)[1])),
                *xid(*at(6), f"GPU{i}"),
                *fault(*at(5), "mount_missing", "/scratch"),
                # These count: three switches, two nodes, and what no switch can cause.
                *link(*at(4), f"CARD{i}", switch=f"leaf{i}"),
                *(link(*at(3), f"CARD{i}", switch="leaf1") if i else ()),
                *xid(*at(2), f"GPU{i}")]

    hosts = [with_past(past(i), skew) for i, skew in enumerate((0, 600, -600))]
    found = offenders(hosts)
    assert found["excused"] == {"switch": 6, "boot": 3, "maintenance": 3, "mount": 3}
    assert dict(summary(found["offenders"], "serial", "count")) == {
        "CARD0": 1, "CARD1": 2, "CARD2": 2, "GPU0": 1, "GPU1": 1, "GPU2": 1}
    # The window cuts through the first burst.
    assert offenders(hosts, *window(NOW - 10 * DAY, NOW - 9 * DAY + 2))["offenders"] == []


def test_gpus_that_fail_together_are_one_outage_of_their_node(with_past):
    def brake(start, gpus):
        return [each for gpu in gpus for each in fault(
            start + gpu, start + HOUR, "gpu_throttled", f"0000:1{gpu}:00.0", serial=f"G{gpu}",
            pci=f"0000:1{gpu}:00.0")]

    host = with_past([*brake(NOW - 4 * DAY, range(8)), *brake(NOW - 3 * DAY, range(8)),
                      *brake(NOW - 2 * DAY, range(3)), *brake(NOW - DAY, range(2))])
    found = offenders([host])
    assert summary(found["offenders"], "part", "subject", "serial", "count") == [
        ("node", "GPUs", None, 3),
        ("gpu", "0000:10:00.0", "G0", 1), ("gpu", "0000:11:00.0", "G1", 1)]
    assert found["offenders"][0]["hours_out"] == 3 and not found["places"]
    assert not host.faults()


def test_hours_are_those_inside_the_window(with_past):
    start = NOW - 40 * DAY
    host = with_past([*xid(start, start + 4 * HOUR), *xid(start + 6 * HOUR, start + 9 * HOUR)])
    for since, until, expected in ((1, 8, [(2, 5)]), (1, 2, [(1, 1)]), (4, 5, []),
                                   (-1, 99, [(2, 7)])):
        found = offenders([host], *window(start + since * HOUR, start + until * HOUR))
        assert summary(found["offenders"], "count", "hours_out") == expected
        assert found["nodes"][0]["starts_late"] == (since < 0)
    assert offenders([host])["offenders"] == []


def test_an_open_outage_lasts_until_now(agents, small):
    small.inject("link-down", "mlx5_0")
    agent = agents(small, small.spec, start=False)
    write_journal(agent.state, link(NOW - 3 * HOUR, None))
    agent.start().await_verdict("unfit")
    row, = offenders([agent], "--since", "2h")["offenders"]
    assert (row["open"], row["count"]) == (True, 1)
    assert row["hours_out"] == pytest.approx(2, abs=0.05)


def test_one_clear_gets_a_rack_back(agents, work):
    nodes, slurms, hosts = [], [], []
    for i in range(3):
        (work / f"bin{i}").mkdir()
        nodes.append(Node.create(work / f"node{i}", adapters=2, gpus=0))
        slurms.append(Slurm(work / f"bin{i}"))
        config = {**slurms[i].config(drain=True), "token_file": work / "token"}
        (work / "token").touch(0o600)
        (work / "token").write_text("a-token-that-is-long-enough")
        hosts.append(agents(nodes[i], SPEC, config))
    for node, host in zip(nodes[:2], hosts):
        node.inject("kernel-log", "mlx5_0")
        host.await_verdict("unfit")
    nodes[1].inject("slow-cable", "mlx5_1")
    hosts[1].await_event("finding_raised", code="rate_low")
    eventually(lambda: all(host.status()["enforce"][0]["out"] for host in hosts[:2]))

    def clear(*argv, status=0):
        found = fleet_json("clear", *argv, "--nodes", names(hosts), "--token-file", work / "token",
                           status=status)["nodes"]
        return [next(each for each in found if each["node"] == host.address) for host in hosts]

    found = clear("kernel_error", "mlx5_0", "--dry-run")
    assert summary(found, "result", "out") == [
        ("would_clear", True), ("would_clear", True), ("not_open", False)]
    assert found[0]["detail"].startswith("no other fault makes it unfit; still out of slurm")
    assert found[1]["detail"].startswith("would stay unfit: rate_low mlx5_1:1")
    assert {each["result"] for each in clear("kernel_error", "mlx5_1", status=1)} == {"not_open"}
    refused = fleet("clear", "kernel_error", "--nodes", names(hosts), status=3)
    assert "--token-file" in refused.stdout
    assert not any(host.events("clear_requested") for host in hosts)

    found = clear("kernel_error")
    assert summary(found, "result", "verdict") == [
        ("cleared", "fit"), ("cleared", "unfit"), ("not_open", "fit")]
    assert found[1]["out"] and found[1]["detail"].startswith("unfit: rate_low mlx5_1:1; still out")
    assert found[1]["detail"].endswith("waits for its faults to end")
    eventually(lambda: not slurms[0].reason())
    for flags in ((), ("--dry-run",)):
        assert clear("rate_low", "mlx5_1", *flags, status=1)[1]["result"] == "still_open"


def test_a_clear_that_may_not_last_is_a_failure():
    status = {"verdict": "fit", "findings": [], "cleared": 1, "stored": False}
    with ExitStack() as stack:
        unstored, mute = (stack.enter_context(Mock(body)) for body in (status, {"cleared": 1}))
        for mock, words in ((unstored, "not stored yet"), (mute, "then gave no status")):
            assert words in fleet("clear", "link_flap", "--nodes", mock.address, status=3).stdout
        assert json.loads(mute.seen[0].body) == {"code": "link_flap"}
