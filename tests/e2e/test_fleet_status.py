"""ripstop fleet status and drains, without a scheduler. tests/lab has them with Slurm."""
import json
from contextlib import ExitStack

import pytest
from harness import eventually, ripstop
from harness.fleets import Fleet, Mock, fleet, fleet_json, names, rows, vacancy

SLOW = {"code": "rate_low", "severity": "critical", "subject": "mlx5_4:1"}
REASON = "ripstop: rate_low mlx5_4:1"


def old_status(unfit=True, notes=(), **entry):
    """GET /v1/status as the first release gives it."""
    return {"version": 1, "verdict": "unfit" if unfit else "fit", "findings": [SLOW] * unfit,
            "spec": {"digest": "d"}, "maintenance": None, "notes": notes,
            "enforce": [{"scheduler": "slurm", "node": "n", "out": False, "reason": None,
                         "latched": False, "blocked": False, "dry_run": False, "error": None,
                         **entry}]}


def old_agent(status, minute=0):
    def answer(request):
        event = {"scheduler": "slurm", "time": f"2026-01-01T00:{minute:02}:00.000Z"}
        earlier = {**event, "time": "2025-01-01T00:00:00.000Z"}
        return 200, {}, json.dumps({
            "/v1/status": status, "/v1/gate": {"policy": {"max_out": 50.0}},
            "/v1/events?kind=node_taken_out": {"events": [earlier, event], "more": False},
            "/v1/events?kind=node_adopted": {"events": [earlier], "more": False}}[request.path])

    agent = Mock("")
    agent.answer = answer
    return agent


def marks(agents):
    nodes = {node["node"]: node for node in fleet_json("status", "--nodes", names(agents))["nodes"]}
    return [nodes[agent.address]["marks"] for agent in agents]


@pytest.mark.parametrize("status, expected", [
    (old_status(False), {}),
    (old_status(out=True, reason=REASON), {"out": f"since 2026-01-01T00:00Z, {REASON}"}),
    (old_status(False, out=True, reason=REASON, latched=True),
     {"bouncing": "ripstop clear bouncing", "out": REASON}),
    (old_status(blocked=True), {"takes_jobs": "rate_low mlx5_4:1; the breaker"}),
    (old_status(error="no \x1b[2Jcontroller"),
     {"takes_jobs": "cannot enforce", "cannot_enforce": "slurm: no ?[2Jcontroller"}),
    (old_status(notes=["slurm: n is kept out by someone else"]), {"out_by_other": ""}),
    (old_status(acts=False), {"unenforced": "acts on no scheduler"}),
    (old_status(False, acts=True, dry_run=True, really_out=True), {"out": "before the dry run"}),
])
def test_each_mark_also_from_an_agent_of_the_first_release(status, expected):
    with old_agent(status) as agent:
        [found] = marks([agent])
        [checked] = fleet_json("check", "--nodes", agent.address, status=None)["nodes"]
    assert found.keys() == expected.keys() and checked["marks"] == found
    assert all(words in found[mark] for mark, words in expected.items())


def would_be_out(statuses):
    """The later a status comes in the list, the earlier its node went out."""
    with ExitStack() as stack:
        agents = [stack.enter_context(old_agent(status, 59 - i))
                  for i, status in enumerate(statuses)]
        found = marks(agents)
    assert all(("would_be_out" in node) != ("would_be_blocked" in node)
               for node in found if "takes_jobs" in node)
    return [i for i, node in enumerate(found) if "would_be_out" in node]


def test_a_dry_run_of_older_agents_passes_the_breaker():
    pretended = old_status(out=True, dry_run=True, reason=REASON)
    booting = old_status(out=True, dry_run=True, reason=f"{REASON} (booting)")
    assert would_be_out([booting, *[pretended] * 4, old_status(out=True, reason=REASON)]) == [
        0, 3, 4]


@pytest.mark.parametrize("allowed_broken, out, out_broken, expected", [
    (None, 0, 0, [0, 1, 4]), (None, 2, 0, [0, 1]), (None, 2, 2, [1]), (None, 3, 3, []),
    (1, 0, 0, [1, 2, 3, 4]), (2, 3, 1, [1, 4])])
def test_in_a_dry_run_broken_nodes_go_first(allowed_broken, out, out_broken, expected):
    breaker = {"nodes": 15, "allowed": 3, "allowed_broken": allowed_broken, "out": out,
               "out_broken": out_broken}
    assert would_be_out([
        old_status(out=True, dry_run=True, reason=REASON, acts=True, broken=i < 2, breaker=breaker,
                   since=f"2026-01-01T00:0{9 - i}:00.000Z") for i in range(5)]) == expected


def test_real_agents_in_maintenance_without_a_spec_or_away(work):
    hosts = Fleet(work, 5)
    hosts.agents[3].spec_file.unlink()
    with hosts, vacancy() as away:
        for node, agent in zip(hosts.nodes[:3], hosts.agents):
            agent.cli("maintenance", "--for", "1h", "--reason", "new optics")
            node.inject("link-down", "mlx5_1")
        for agent in hosts.agents[:3]:
            agent.await_verdict("unfit")
        text = fleet("status", "--nodes", f"{hosts.hostlist},{away}", status=3).stdout
        report = fleet_json("status", "--nodes", hosts.hostlist)
        checked = fleet("check", "--nodes", hosts.hostlist, status=2).stdout

    assert [line for line in text.splitlines() if line[:1].strip()] == [
        "unfit, and may still take jobs (3):", "not answering (1):", "in maintenance (3):",
        "without a spec (1):", "6 nodes: 1 with nothing to report"]
    assert [(node["maintenance"] or {}).get("reason") for node in report["nodes"]] == [
        "new optics"] * 3 + [None] * 2
    assert {mark: count for mark, count in report["counts"].items() if count} == {
        "unenforced": 3, "maintenance": 3, "no_spec": 1}
    assert [row[1:] for row in rows(checked)] == [
        ["unfit", "link_down mlx5_1:1 [maintenance]"], ["fit", "[no_spec]"], ["fit"], []]


@pytest.mark.parametrize("config, words", [
    ({}, "acts on no scheduler"),
    ({"slurm": {"drain": True, "node": "n1", "bin": "/nonexistent"}}, "/nonexistent/"),
    ({"slurm": {"drain": True, "node": "n1", "bin": "/nonexistent"}, "enforce": {"dry_run": True}},
     "dry_run is set")])
def test_a_drain_that_cannot_happen_says_why_and_fails(agents, small, work, config, words):
    (work / "token").write_text("secret\n")
    agent = agents(small, small.spec, {**config, "token_file": work / "token"})
    done = agent.cli("maintenance", "--for", "1h", "--drain", status=3)
    assert words in done.stdout and "may still take jobs" in done.stderr
    agent.restart()
    eventually(lambda: words in agent.cli("maintenance").stdout)
    [node] = fleet_json("maintenance", "--for", "1h", "--drain", "--nodes", agent.address,
                        "--token-file", work / "token", status=3)["nodes"]
    assert node["result"] == "cannot_drain" and words in node["detail"]


def test_an_agent_of_the_first_release_cannot_drain():
    with Mock({"error": "unknown key 'drain'; did you mean 'reason'?"}, 400) as agent:
        assert "too old for --drain" in fleet("maintenance", "--for", "1h", "--drain", "--nodes",
                                              agent.address, status=3).stdout
        fleet("maintenance", "--for", "1h", "--nodes", agent.address, status=3)
    assert ["drain" in seen.body for seen in agent.seen] == [True, False]


def test_a_drain_needs_a_time():
    assert "--for" in ripstop("maintenance", "--drain", status=3).stderr
    with vacancy() as away:
        assert "--for" in fleet("maintenance", "--drain", "--nodes", away, status=3).stderr
