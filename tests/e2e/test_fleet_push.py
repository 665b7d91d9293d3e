"""ripstop fleet push and maintenance, against real agents."""
import itertools
import json
import os
import pty

import pytest
from harness import BUILD, RELEASE, eventually, run
from harness.fleets import SPEC, Fleet, Mock, fleet, fleet_json, names, rows, vacancy

MTU = "groups: {compute: {mtu: 9000}}\n"
TOO_FAST = "groups: {compute: {rate: 800}}\n"
EARLIER = "# by hand\nflap: {count: 5}\n"


@pytest.fixture
def hosts(work, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(work / "state"))
    (work / "token").write_text("secret\n")
    with Fleet(work, 4, config={"token_file": work / "token"}) as started:
        started.flags = ["--nodes", started.hostlist, "--token-file", work / "token"]
        started.record = work / "state/ripstop/pushes.json"
        yield started


def push(hosts, text, *argv, status=0):
    """Each node's result. A text of None names no file."""
    report = fleet_json("push", *(["-"] if text else []), *hosts.flags, *argv, input=text or "",
                        status=status)
    return [node["result"] for node in report["nodes"]]


def pushed(hosts):
    replies = [agent.request("GET", "/v1/spec?layer=pushed") for agent in hosts.agents]
    return [reply.text if reply.status == 200 else None for reply in replies]


def test_a_spec_that_would_fail_every_node_reaches_none(hosts, work):
    (work / "spec.yaml").write_text(TOO_FAST)
    done = fleet("push", work / "spec.yaml", *hosts.flags, status=2)
    assert rows(done.stdout)[0] == [hosts.hostlist, "at_risk",
                                    "would turn unfit: rate_low mlx5_0:1, rate_low mlx5_1:1"]
    assert "4 nodes would stop being healthy. No node was changed." in done.stderr
    assert [agent.events("spec_changed") for agent in hosts.agents] == [[]] * 4
    assert pushed(hosts) == [None] * 4 and not hosts.record.exists()

    assert push(hosts, TOO_FAST, "--force", "--batch", 1) == ["harmed"] * 4
    assert push(hosts, None, "--rollback") == ["restored"] * 4
    fleet("check", *hosts.flags)


def test_push_and_diff_write_pages_and_a_short_group_names_its_port(hosts, work):
    (work / "spec.yaml").write_text(TOO_FAST)
    fleet("push", "--spec", work / "spec.yaml", *hosts.flags, "--html", work / "page", status=2)
    assert "stopped: 4 nodes would stop being healthy" in (work / "page").read_text()
    assert push(hosts, "groups: {compute: {count: 2}}\n") == ["pushed"] * 4
    hosts.nodes[2].inject("firmware", "mlx5_0"), hosts.nodes[2].inject("link-down", "mlx5_1")
    hosts.agents[2].await_verdict("unfit"), hosts.agents[2].await_sweeps(part="config")
    assert "port_count compute (mlx5_1)" in fleet("check", *hosts.flags, status=2).stdout
    page = fleet("diff", *hosts.flags, "--html", "-", status=1).stdout
    assert page.startswith("<!DOCTYPE html>") and "28.39.1002" in page


def test_one_node_at_risk_stops_all_but_one_that_is_unfit_already_does_not(hosts):
    hosts.nodes[3].inject("firmware", "mlx5_0")
    strict = "groups: {compute: {firmware: '>=28.41'}}\nseverity: {firmware_mismatch: critical}\n"
    hosts.agents[3].await_sweeps(part="config")
    assert push(hosts, strict, status=2) == ["ready"] * 3 + ["at_risk"]
    assert pushed(hosts) == [None] * 4
    hosts.nodes[3].inject("link-down", "mlx5_1")
    hosts.agents[3].await_verdict("unfit")
    assert push(hosts, strict) == ["pushed"] * 4


def test_what_is_no_spec_or_only_a_trial_changes_nothing(hosts):
    assert push(hosts, "grups: {}\n", status=2) == ["refused"] * 4
    assert push(hosts, MTU, "--dry-run") == ["ready"] * 4
    for text, message in [("", "is empty"), ("a: [\n", "-:"), ("a: 1\0", "NUL")]:
        assert message in fleet("push", "-", *hosts.flags, input=text, status=3).stderr
    assert "nothing to roll back" in fleet("push", "--rollback", *hosts.flags, status=3).stderr
    refused = fleet("push", "-", "--nodes", hosts.hostlist, input=MTU, status=3)
    assert "--token-file: HTTP status 401" in refused.stdout
    assert pushed(hosts) == [None] * 4


def test_an_interrupted_push_is_run_again_and_rolled_back_as_one(hosts, work, background):
    hosts.agents[0].push(EARLIER)
    (work / "spec.yaml").write_text(MTU)
    first = background(BUILD / "ripstop", "fleet", "push", work / "spec.yaml", *hosts.flags,
                       "--batch", 2, "--pause", "1h", "--timeout", "90s")
    eventually(lambda: "sent to 2 of 4 nodes" in first.log)
    first.kill()
    assert pushed(hosts) == [MTU, MTU, None, None]
    assert push(hosts, MTU) == ["unchanged"] * 2 + ["pushed"] * 2
    assert push(hosts, None, "--rollback") == ["restored"] * 4
    assert pushed(hosts) == [EARLIER, None, None, None]
    assert push(hosts, None, "--rollback") == ["unchanged"] * 4


def test_a_rollback_undoes_only_its_own_push(hosts):
    push(hosts, MTU)
    push(hosts, EARLIER, "--exclude", names(hosts.agents[1:]))
    assert push(hosts, MTU, "--rollback", status=3) == ["conflict"] + ["restored"] * 3
    assert push(hosts, None, "--rollback") == ["restored"] + ["unchanged"] * 3
    assert pushed(hosts) == [MTU, None, None, None]


WHOLE = "groups: {fast: {ports: ['mlx5_[0-1]'], mtu: 9000}}\nseverity: {mtu_mismatch: critical}\n"
PARTIAL = "severity: {firmware_mismatch: info}\n"


@pytest.fixture
def guarded(hosts):
    """The fleet after a push by which its last node is unfit."""
    push(hosts, WHOLE)
    hosts.nodes[3].inject("mtu", "mlx5_0")
    hosts.agents[3].await_verdict("unfit")
    return hosts


def test_a_partial_file_says_what_it_ends_and_can_be_rolled_back(guarded):
    done = fleet("push", "-", *guarded.flags, "--json", input=PARTIAL)
    assert done.stderr.startswith(
        f"no longer judged on {guarded.hostlist}: groups.fast\n"
        f"1 unfit node would pass, and return to service: {guarded.agents[3].address}\n")
    report = json.loads(done.stdout)
    assert [(lost["keys"], lost["certain"]) for lost in report["no_longer_judged"]] == [
        (["groups.fast"], True)]
    assert report["returning"] == [guarded.agents[3].address]

    guarded.nodes[2].inject("mtu", "mlx5_0")  # which nothing judges now
    guarded.agents[2].await_sweeps(part="config")
    assert push(guarded, None, "--rollback") == ["restored"] * 4
    assert fleet_json("check", *guarded.flags, status=2)["counts"]["unfit"] == 2


def test_at_a_terminal_it_asks_first(guarded, work):
    def typing(answer, *argv, status=0):
        ours, theirs = pty.openpty()
        with open(ours, "wb", buffering=0) as keyboard, open(theirs) as terminal:
            keyboard.write(answer)
            return fleet("push", *argv, *guarded.flags, stdin=terminal, status=status).stderr

    (work / "partial").write_text(PARTIAL)
    (work / "more").write_text(f"{WHOLE}flap: {{count: 5}}\n")
    for answer in b"n\n", b"\n", b"\x04":
        assert "[y/N]" in typing(answer, work / "partial", status=2)
        assert pushed(guarded) == [WHOLE] * 4
    assert "[y/N]" in typing(b"Yes\n", work / "partial") and pushed(guarded) == [PARTIAL] * 4
    for argv in ["--rollback"], [work / "more"], [work / "partial", "--yes"]:
        assert "[y/N]" not in typing(b"", *argv)
    assert pushed(guarded) == [PARTIAL] * 4


@pytest.mark.parametrize("text, lost", [
    ("groups: {compute: {rate: null}}", ["groups.compute.rate"]),
    ("groups: {compute: {ports: [mlx5_0]}}", ["mlx5_1:1"]), ("ignore: [mlx5_0]", ["mlx5_0:1"]),
    ("groups: null", ["groups.compute"]), (EARLIER, [])])
def test_an_agent_names_what_it_would_no_longer_judge(agents, small, text, lost):
    assert agents(small, SPEC).call("PUT", "/v1/spec?dry_run=1", text)["no_longer_judged"] == lost


def test_for_an_older_agent_the_pushed_texts_are_compared(work):
    with Mock("") as older:
        older.answer = lambda request: (200, {}, WHOLE if "layer" in request.path else json.dumps(
            {"verdict": "fit", "current_verdict": "unfit", "findings": []}))
        said = fleet("push", "-", "--dry-run", "--nodes", older.address,
                     "--record", work / "record", input=PARTIAL).stderr
    assert "unless their files ask for it: groups.fast\n1 unfit node would pass" in said


def test_a_rollback_finds_old_faults_again_but_stops_for_new_ones(guarded):
    assert push(guarded, WHOLE.replace("critical", "info")) == ["pushed"] * 4
    guarded.nodes[0].inject("mtu", "mlx5_0")
    guarded.agents[0].await_sweeps(part="config")
    assert push(guarded, None, "--rollback", status=2) == ["at_risk"] + ["ready"] * 3

    record = json.loads(guarded.record.read_text())
    del record["pushes"][-1]["sound"]  # as the first release wrote it
    guarded.record.write_text(json.dumps(record))
    assert push(guarded, None, "--rollback") == ["restored"] * 4


def test_a_batch_that_is_harmed_after_all_stops_the_rest(hosts):
    verdict = {"verdict": "fit", "current_verdict": "fit", "findings": []}

    def answer(request):
        if "layer" in request.path:
            return 404, {}, ""
        return 200, {}, json.dumps({**verdict, "verdict": "unfit"} if "verdict" in request.path
                                   else verdict)

    with Mock("") as canary:
        canary.answer = answer
        # Its name sorts before the others'.
        results = push(hosts, MTU, "--nodes", "127.0.0.1", "--port", canary.server_port,
                       "--batch", 1, "--pause", "1ms", status=2)
    assert results == ["harmed"] + ["ready"] * 4 and pushed(hosts) == [None] * 4


def test_a_node_that_is_away_is_reported_and_the_rest_go_on(hosts):
    with vacancy() as away:
        assert sorted(push(hosts, MTU, "--nodes", away, status=3)) == ["failed"] + ["pushed"] * 4


@pytest.mark.parametrize("text, message", [
    ('{"version": 2}', "has version 2"), ("{", "cannot use"),
    ('{"version": 1, "pushes": [{"spec": "a", "earlier": [], "nodes": {"n": 0}}]}',
     "not a record")])
def test_no_push_without_a_record_to_undo_it(hosts, work, text, message):
    (work / "record").write_text(text)
    done = fleet("push", "-", *hosts.flags, "--record", work / "record", input=MTU, status=3)
    assert message in done.stderr and (work / "record").read_text() == text
    assert pushed(hosts) == [None] * 4


def test_maintenance_on_many_nodes(hosts):
    fleet("maintenance", "--for", "2h", "--reason", "new optics", *hosts.flags,
          "--exclude", hosts.agents[3].address)
    assert [(agent.status()["maintenance"] or {}).get("reason") for agent in hosts.agents] == [
        "new optics"] * 3 + [None]
    assert fleet_json("maintenance", *hosts.flags)["counts"] == {
        "failed": 0, "in_maintenance": 3, "in_service": 1}
    assert rows(fleet("maintenance", "--end", *hosts.flags).stdout)[0] == [
        hosts.hostlist, "in_service"]
    assert [agent.status()["maintenance"] for agent in hosts.agents] == [None] * 4
    assert "--for" in fleet("maintenance", "--for", "soon", *hosts.flags, status=3).stderr


@pytest.mark.parametrize("argv", [["check", "--json", "--html", "page"], ["diff"],
                                  ["push", "spec"]])
def test_a_lack_of_memory_never_passes_for_good_news(hosts, work, argv):
    """
    A sample of the allocations; FAIL_STEP=1 in the environment tries them all. They count from
    the first request, since OpenSSL's own start does not survive each failure.
    """
    def fails(at):
        for flag in "fired", "started":
            (work / flag).unlink(missing_ok=True)
        done = run(RELEASE / "ripstop-fleet", *argv, *flags, cwd=work, status=None, env={
            "LD_PRELOAD": str(RELEASE / "tests/failing.so"), "FAIL_KIND": "alloc",
            "FAIL_AT": str(at), "FAIL_REPORT": "fired", "FAIL_WHILE": "started"})
        assert done.returncode in (1, 2, 3), f"allocation {at}: {done}"
        return (work / "fired").exists()

    def answer(request):
        (work / "started").touch()
        return 200, {}, json.dumps({"verdict": "fit", "findings": [], "ports": []})

    (work / "spec").write_text(TOO_FAST)
    hosts.agents[0].push(SPEC.replace("400", "400, mtu: 1500"))
    with Mock("") as first:
        first.answer = answer
        flags = [*hosts.flags, "--exclude", names(hosts.agents[2:]), "--nodes", "127.0.0.1",
                 "--port", first.server_port, "--parallel", 1, "--timeout", "90s"]
        step = int(os.environ.get("FAIL_STEP", 53))
        assert next(at for at in itertools.count(1, step) if not fails(at)) > 100
    assert pushed(hosts)[1] is None
