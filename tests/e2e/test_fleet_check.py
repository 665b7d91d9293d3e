"""ripstop fleet check and diff: real agents, and ones that misbehave."""
import json
import os
import pty
import subprocess
import threading
import time
from contextlib import ExitStack
from datetime import datetime, timedelta, timezone

import pytest
from harness import BUILD, eventually, faults, ripstop
from harness.agent import SLOW
from harness.fleets import (FaultyServer, Fleet, Mock, SPEC, babble, drip, fleet, fleet_json, flood,
                            hang, names, rows, scratch, vacancy)
from harness.web import Recorder
from simnode import Node

FIT = {"version": 1, "node": "mock", "verdict": "fit", "findings": []}


def differences(report):
    return sorted((d["what"], d["subjects"], d["value"], d["usual"], d["nodes"])
                  for kind in report["kinds"] for d in kind["differences"])


@pytest.fixture
def hosts():
    with scratch() as folder:
        yield Fleet(folder, 256, config={"intervals": SLOW})


def test_the_planted_faults_among_256_agents(hosts):
    for index, *fault in [(16, "slow-cable", "mlx5_1"), (232, "slow-cable", "mlx5_1"),
                          (99, "link-down", "mlx5_0"), (140, "firmware", "mlx5_0")]:
        hosts.nodes[index].inject(*fault)
    at = [agent.address for agent in hosts.agents]
    with hosts:
        text = fleet("check", "--nodes", hosts.hostlist, status=2).stdout
        report = fleet_json("check", "--nodes", hosts.hostlist, status=2)
        diff = fleet_json("diff", "--nodes", hosts.hostlist, status=1)

    slow = f"127.0.0.1:[{hosts.agents[16].port},{hosts.agents[232].port}]"
    assert rows(text)[:2] == [[slow, "unfit", "rate_low mlx5_1:1"],
                              [at[99], "unfit", "link_down mlx5_0:1"]]
    assert [row[1:] for row in rows(text)[2:]] == [["fit"], []]
    assert text.endswith("256 nodes: 3 unfit, 253 fit\n")
    assert (report["verdict"], report["switches"]) == ("unfit", [])
    assert [(n["node"], n["hostname"]) for n in report["nodes"]] == [
        (address, f"gpu{i + 1:03}") for i, address in enumerate(at)]
    assert {n["node"]: (n["verdict"], faults(n)) for n in report["nodes"]
            if n["verdict"] != "fit" or n["findings"]} == {
        at[16]: ("unfit", [("rate_low", "mlx5_1:1")]),
        at[99]: ("unfit", [("link_down", "mlx5_0:1")]),
        at[232]: ("unfit", [("rate_low", "mlx5_1:1")])}
    assert differences(diff) == [("firmware", ["mlx5_0"], "28.39.1002", "28.41.1000", [at[140]])]
    assert diff["unreachable"] == []


@pytest.mark.parametrize("verdicts, worst, status", [
    (["fit"], "fit", 0), (["fit", "degraded"], "degraded", 1),
    (["degraded", "unknown", "fit"], "unknown", 3), (["unknown", "unfit", "degraded"], "unfit", 2)])
def test_the_worst_verdict_comes_first_and_is_the_status(verdicts, worst, status):
    with ExitStack() as stack:
        mocks = [stack.enter_context(Mock({**FIT, "verdict": verdict})) for verdict in verdicts]
        assert rows(fleet("check", "--nodes", names(mocks), status=status).stdout)[0][1] == worst


def test_a_rail_that_many_lose_at_once_points_at_its_switch(work):
    with Fleet(work, 5) as hosts:
        for node, agent in zip(hosts.nodes[:4], hosts.agents):
            node.inject("link-down", "mlx5_1")
        for agent in hosts.agents[:4]:
            agent.await_verdict("unfit")
        text = fleet("check", "--nodes", hosts.hostlist, status=2).stdout
        suspect, = fleet_json("check", "--nodes", hosts.hostlist, status=2)["switches"]
    assert text.startswith("switch suspected: 4 nodes lost mlx5_1:1 within ")
    assert (suspect["rails"], suspect["nodes"]) == (["mlx5_1:1"],
                                                    names(hosts.agents[:4]).split(","))


def loss(rail="mlx5_0:1", ago=5, skew=0, switch=None, **fields):
    now = datetime.now(timezone.utc) + timedelta(seconds=skew)
    finding = {"code": "link_down", "severity": "critical", "subject": rail,
               "since": (now - timedelta(seconds=ago)).isoformat(), "far_end": {"switch": switch}}
    return {**FIT, "verdict": "unfit", "time": now.isoformat(), "findings": [finding], **fields}


@pytest.mark.parametrize("losses, switches", [
    ([{}, {}], []),
    ([{}, {"ago": 600}, {"ago": 1200}], []),
    ([{}, {"rail": "mlx5_1:1"}, {"rail": "mlx5_2:1"}], []),
    ([{"switch": "a"}, {"switch": "b"}, {"switch": "c"}], []),
    ([{"boot_grace": True}] * 3, []),
    ([{"ago": 900}, {}, {"skew": 3600}, {"skew": -600}], [None]),
    ([{"rail": f"mlx5_{i}:1", "switch": "leaf-3"} for i in range(3)], ["leaf-3"])])
def test_what_counts_as_one_switch(losses, switches):
    with ExitStack() as stack:
        mocks = [stack.enter_context(Mock(loss(**each))) for each in losses]
        report = fleet_json("check", "--nodes", names(mocks), status=2)
    assert [(s["switch"], len(s["nodes"])) for s in report["switches"]] == [
        (switch, 3) for switch in switches]


def test_diff_compares_only_like_hardware(work, agents):
    nodes = [Node.create(work / f"n{i}", adapters=2, gpus=2, hostname=f"n{i}") for i in range(6)]
    for node in nodes[4:]:
        (node / "sys/class/dmi/id/product_name").write_text("Another\n")
        node.inject("mtu", "mlx5_0", 4200)
    for fault in [("mtu", "mlx5_0"), ("mtu", "mlx5_1"), ("read-request", "mlx5_1"),
                  ("module-version", "mlx5_core", "5.8"), ("pcie-width", "mlx5_0")]:
        nodes[0].inject(*fault)
    nodes[1].inject("pcie-speed", "gpu0", 2.5)  # as an idle GPU does
    nodes[1].inject("slow-cable", "mlx5_0")
    nodes[2].add("mlx5_1", "symbol_error", 5000)
    nodes[3].add("mlx5_1", "symbol_error", 7)
    nodes[5].inject("firmware", "mlx5_0")
    hosts = [agents(node, SPEC if node is nodes[3] else None, start=False).start(wait=False)
             for node in nodes]
    at = [agent.await_ready().address for agent in hosts]
    found = differences(fleet_json("diff", "--nodes", names(hosts), status=1))

    assert [(what, subjects, value, where) for what, subjects, value, _, where in found] == [
        ("firmware", ["mlx5_0"], "28.39.1002", [at[5]]),
        ("firmware", ["mlx5_0"], "28.41.1000", [at[4]]),
        ("module", ["mlx5_core"], "5.8", [at[0]]),
        ("mtu", ["mlx5_0:1", "mlx5_1:1"], "1500", [at[0]]),
        ("pcie_read_request", ["mlx5_1"], "512", [at[0]]), ("pcie_width", ["mlx5_0"], "8", [at[0]]),
        ("spec", [], hosts[3].status()["spec"]["digest"], [at[3]]),
        ("symbol_error", ["mlx5_1:1"], "5000 in all", [at[2]])]
    assert [usual for what, _, _, usual, _ in found if what in ("firmware", "mtu")] == [
        None, None, "9000"]
    text = fleet("diff", "--links", "--nodes", names(hosts[:5]), status=1).stdout
    assert ["rate", "mlx5_0:1", "200", "400 (3)", at[1]] in rows(text)
    assert f"{at[4]} has no peer" in text


@pytest.mark.parametrize("rates, odd", [([0, 0, 0.1, 40], ["40/s"]), ([20, 30, 25, 90], []),
                                        ([None, None, 5, 5], [])])
def test_an_error_rate_far_from_its_peers(rates, odd):
    with ExitStack() as stack:
        mocks = [stack.enter_context(Mock({"ports": [{
            "device": "mlx5_0", "port": 1,
            "counters": {"symbol_error": 900, "port_rcv_data": 2**64 - 1},
            "rates": {"symbol_error": rate}}]})) for rate in rates]
        report = fleet_json("diff", "--nodes", names(mocks), status=len(odd))
    assert [value for _, _, value, _, _ in differences(report)] == odd


@pytest.mark.parametrize("command", [["check"], ["diff"], ["explain", "7"], ["maintenance"]])
def test_a_bad_agent_costs_only_its_own_row(agents, small, command):
    good = agents(small)
    with ExitStack() as stack:
        bad = {stack.enter_context(server).address: why for server, why in [
            (FaultyServer(flood), "over the limit"), (FaultyServer(babble), "not HTTP"),
            (Mock("<html>"), "not a JSON object"),
            (Mock(json.dumps(FIT)[:-1]), "not a JSON object"),
            (Mock('{"findings":' + "[" * 9000 + "]" * 9000 + "}"), "answer"),
            (Mock({"verdict": "fit"}), "answer"), (Mock({**FIT, "findings": [7]}), "answer"),
            (Mock({**FIT, "version": 2}), "upgrade it"), (Mock(FIT, 500), "HTTP status 500")]}
        bad[stack.enter_context(vacancy())] = "Connection refused"
        report = fleet_json(*command, "--nodes", ",".join([good.address, *bad]),
                            status=0 if command[0] == "explain" else 3)
    if command == ["diff"]:
        assert [kind["hostlist"] for kind in report["kinds"]] == [good.address]
        assert sum(group["count"] for group in report["unreachable"]) == len(bad)
        return
    reasons = {n["node"]: n.get("reason") or n.get("detail") or n.get("error")
               for n in report.get("unreachable", report["nodes"])}
    assert not reasons.pop(good.address, None)
    assert {node: why for node, why in bad.items() if why not in reasons[node]} == {}
    if command == ["check"]:
        assert report["counts"] == {"unfit": 0, "unknown": len(bad), "degraded": 0, "fit": 1}


def test_one_that_hangs_or_drips_is_unknown_at_the_deadline():
    def attempt():  # on a busy machine, the good one may miss so short a deadline too
        text = fleet("check", "--nodes", names([hung, slow, good]), "--timeout", "1s",
                     status=3).stdout
        return [row[1:] for row in rows(text)] == [["unknown", "timed out after 1s"], ["fit"], []]

    with FaultyServer(hang) as hung, FaultyServer(drip) as slow, Mock(FIT) as good:
        eventually(attempt)


def test_no_more_are_asked_at_once_than_allowed():
    lock, busy, most = threading.Lock(), [], []

    def answer(request):
        with lock:
            busy.append(1)
            most.append(len(busy))
        eventually(lambda: max(most) >= 3)
        time.sleep(0.05)
        busy.pop()
        return 200, {}, json.dumps(FIT)

    with ExitStack() as stack:
        mocks = [stack.enter_context(Mock("")) for _ in range(9)]
        for mock in mocks:
            mock.answer = answer
        fleet("check", "--nodes", names(mocks), "--parallel", 3)
    assert max(most) == 3


def test_the_token_does_not_follow_a_redirect(work):
    (work / "token").write_text("secret\n")
    with Recorder() as elsewhere, Mock("", 307, {"Location": elsewhere.url}) as agent:
        done = fleet("check", "--nodes", agent.address, "--token-file", work / "token", status=3)
    assert "a redirect, which is never followed" in done.stdout
    assert [seen.headers["Authorization"] for seen in agent.seen] == ["Bearer secret"]
    assert elsewhere.seen == []


def test_tls_with_a_token_or_a_certificate(work, agents, small, pki):
    (work / "token").write_text("secret\n")
    tls = {"cert": pki.server.cert, "key": pki.server.key, "client_ca": pki.ca}
    agent = agents(small, config={"tls": tls, "token_file": work / "token"})
    node = ["--nodes", agent.address]
    assert "certificate" in fleet("check", *node, "--tls", status=3).stdout
    fleet("check", *node, "--ca", pki.ca)
    write = ["maintenance", "--end", *node, "--ca", pki.ca]
    assert "HTTP status 401: a write needs" in fleet(*write, status=3).stdout
    fleet(*write, "--token-file", work / "token")
    fleet(*write, "--cert", pki.client.cert, "--key", pki.client.key)


def test_escapes_from_an_agent_stay_text():
    evil = "\x1b[2J\x9b\r\nfit"
    body = {**FIT, "verdict": "unfit", "product": evil, "ports": [],
            "maintenance": {"reason": evil},
            "findings": [{"code": evil, "severity": "critical", "subject": evil}]}
    with Mock(body) as agent, Mock({"error": evil}, 500) as failing:
        for command in ["check"], ["diff"], ["maintenance"], ["explain", evil]:
            text = fleet(*command, "--nodes", names([agent, failing]), status=None).stdout
            assert "?[2J" in text and not any(bad in text for bad in ["\x1b", "\x9b", "\nfit"])


def test_choosing_nodes(work):
    with Mock(FIT) as a, Mock(FIT) as b, Mock(FIT) as c:
        (work / "nodes").write_text(
            f"\ufeff# rack 1\r\n{a.address} {b.address}  # two\r\n\r\n{a.address}")
        report = fleet_json("check", "--nodes-file", work / "nodes", "--nodes-file", "-",
                            "--exclude", b.address, "--port", c.server_port, input="127.0.0.1\n")
        assert [len(mock.seen) for mock in (a, b, c)] == [1, 0, 1]
    assert [node["node"] for node in report["nodes"]] == ["127.0.0.1", a.address]


@pytest.mark.parametrize("line", [
    "{} slots=8", "{}\tslots = 8 max_slots=8  # a", "{} max-slots=4", "\ufeff{}\u00a0",
    "{} cpu=2"])
def test_a_node_list_may_be_an_mpi_host_file(line):
    with Mock(FIT) as a, Mock(FIT) as b:
        text = f"{line.format(a.address)}\n{line.format(b.address)}\n"
        report = fleet_json("check", "--nodes-file", "-", input=text)
    assert {node["node"] for node in report["nodes"]} == {a.address, b.address}


@pytest.mark.parametrize("argv, message", [
    ([], "choose nodes with"), (["--nodes", ""], "holds no node"),
    (["--nodes", "n[1-999999999]x[1-999999999].invalid"], "past the limit of 65536"),
    (["--nodes", "n[2-1]"], "expected rising ranges"),
    (["--nodes", "a.invalid@b.invalid/"], "expected HOST"),
    (["--nodes", "n.invalid:65536"], "expected HOST"),
    (["--nodes-file", "bad"], "bad:3: expected HOST"), (["--nodes-file", "absent"], "absent"),
    (["--selector", ""], "--selector is empty"), (["--job", "x;y"], "id of a Slurm job"),
    (["--nodes", "n.invalid", "--parallel", "0"], "expected 1 to 4096"),
    (["--nodes", "n.invalid", "--ca", "absent"], "cannot read absent"),
    (["--nodes", "n.invalid", "--token-file", "token"], "unencrypted; add --tls")])
def test_a_wrong_call_is_refused_before_any_request(work, argv, message):
    (work / "token").write_text("secret\n")
    (work / "bad").write_text("a.invalid\r\n\r\n<b>\r\n")
    done = ripstop("fleet", "check", *argv, cwd=work, status=3)
    assert message in done.stderr and done.stdout == ""


def test_progress_is_shown_only_on_a_terminal():
    ours, theirs = pty.openpty()
    with Mock(FIT) as a, Mock(FIT) as b, open(ours, "rb", buffering=0) as terminal:
        subprocess.run([BUILD / "ripstop", "fleet", "check", "--nodes", names([a, b])],
                       stdout=subprocess.DEVNULL, stderr=theirs, check=True)
        os.close(theirs)
        assert b"checking: 1 of 2 nodes" in terminal.read(4096)
        assert fleet("check", "--nodes", names([a, b])).stderr == ""
