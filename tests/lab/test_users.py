"""No ordinary user can blind the agent, or take from another user. These need root."""
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PROJECT, RELEASE, eventually, run
from harness.agent import UnixConnection, preload
from harness.flood import BYSTANDER, FLOODER, WORST, as_user, flood
from harness.jobs import Launcher
from harness.web import Recorder

DOWN = [("link_down", "mlx5_1:1")]


@pytest.fixture
def puppets():
    with Launcher() as launch:
        yield launch


@pytest.fixture
def ripstop_as(work):
    """Runs a copy of the command, since another user may not be let into the checkout."""
    program = shutil.copy(RELEASE / "ripstop", work)
    return lambda uid, *argv, **options: run(program, *argv, cwd="/", **as_user(uid), **options)


def losses(agent):
    return agent.get("/v1/events?kind=events_lost")["events"]


def test_the_worst_of_one_user_costs_no_history_and_hides_no_fault(agents, small, puppets,
                                                                   ripstop_as):
    agent = agents(small, small.spec, {"journal": {"max_size": "1M"}})
    agent.cli("report", "disk", "--severity", "critical", "--message", "broken")
    puppets(agent, "theirs", **as_user(BYSTANDER)).start("train", 20)
    agent.await_event("watch_stalled", uid=BYSTANDER)
    history = agent.journal()
    with flood(agent, *WORST):
        eventually(lambda: losses(agent), every=0.2)
        small.inject("link-down", "mlx5_1")
        agent.await_verdict("unfit", DOWN + [("reported", "disk")])
        theirs = json.loads(ripstop_as(BYSTANDER, "explain", "theirs", "--json", "--socket",
                                       agent.socket).stdout)
        assert (theirs["cause"]["kind"], theirs["truncated"]) in [("rank_stalled", False),
                                                                  ("link_down", False)]
        assert agent.get(f"/v1/events?limit={len(history)}")["events"] == history
        assert {loss["uid"] for loss in losses(agent)} == {FLOODER}
        assert agent.get("/v1/evidence?job=flood")["truncated"]
        assert agent.status()["storage"]["ok"]
    # While a commit is under way, the file also holds the events that it is about to drop.
    eventually(lambda: (agent.state / "journal.db").stat().st_size <= 1 << 20)
    assert "finding_raised: critical link_down" in agent.log and agent.log.count("\n") < 200


def test_many_explains_at_once_are_all_answered(agents, small, ripstop_as):
    agent = agents(small, small.spec, {"watches": {"per_user": 1024}}, build=RELEASE)
    with flood(agent, "watches"), ThreadPoolExecutor(16) as pool:
        eventually(lambda: agent.status()["storage"]["last_id"] > 10_000, every=0.2)
        answers = pool.map(lambda _: ripstop_as(FLOODER, "explain", "flood", "--socket",
                                                agent.socket).stdout, range(16))
        assert all("watch_stalled" in answer for answer in answers)


def test_reads_past_the_cpu_budget_are_told_to_come_back(agents, small):
    agent = agents(small, small.spec, {"watches": {"per_user": 1024}}, build=RELEASE)
    with flood(agent, "watches"):
        eventually(lambda: agent.status()["storage"]["last_id"] > 10_000, every=0.2)
        links = [UnixConnection(agent.socket) for _ in range(100)]
        for link in links:
            link.request("GET", "/v1/evidence?job=flood")
        refusal = links[-1].getresponse()
        assert (refusal.status, refusal.headers["Retry-After"]) == (429, "1")
        assert agent.verdict()["verdict"] == "fit"
        for link in links:
            link.close()


def test_a_flood_of_connections_closes_only_its_own(agents, small):
    agent = agents(small, small.spec)
    idle = UnixConnection(agent.socket)
    idle.connect()
    with flood(agent, "connections"):
        agent.await_sweeps()
        idle.request("GET", "/healthz")
        assert idle.getresponse().status == 200
    idle.close()


def test_a_flood_of_alarms_keeps_no_other_out(agents, small, puppets, work):
    with Recorder() as hook:
        agent = agents(small, small.spec, {"alarms": {"to": [{"webhook": hook.url}]}}, start=False)
        agent.env = preload("full", FULL_WHILE=work / "full", FULL_FOLDER=agent.state)
        agent.start()
        flooder = puppets(agent, "flood", **as_user(FLOODER))
        for number in range(300):
            flooder.start(number, 20)
        eventually(lambda: len(agent.events("watch_stalled")) == 300, every=0.2)
        puppets(agent, "theirs", **as_user(BYSTANDER)).start("train", 20)
        eventually(lambda: any(body.get("job") == "theirs" for body in hook.taken()))
        (work / "full").touch()
        small.inject("link-down", "mlx5_1")
        eventually(lambda: {"RipstopCannotStore", "RipstopLinkDown"} <= {
            body["alertname"] for body in hook.taken()})
        (work / "full").unlink()


def test_what_a_user_held_before_an_upgrade_blocks_nothing(agents, small, ripstop_as):
    agent = agents(small, small.spec, {"journal": {"max_age": "3650d"}}, start=False)
    shutil.copytree(PROJECT / "tests/data/v1/agent", agent.state)
    agent.state.chmod(0o755)
    for file in agent.state.iterdir():
        file.chmod(0o644)
    with flood(agent, "read_transaction", "folder_lock"):
        assert agent.start().faults() == [("link_flap", "mlx5_1:1")]
        agent.push("groups: {compute: {rate: 800}}")
        assert agent.status()["storage"]["ok"]
        assert [e["id"] for e in agent.restart().journal()[:3]] == [1, 2, 3]
        assert not agent.events("journal_damaged")
    assert_private(agent)
    check = ripstop_as(FLOODER, "check", "--root", small, "--spec", agent.spec_file, "--state-dir",
                       agent.state, status=2)
    assert "rate_low" in check.stdout


def assert_private(agent):
    for name in "journal.db", "journal.db-journal", "agent.lock":
        refusal = run("cat", agent.state / name, status=1, env={"LC_ALL": "C"}, **as_user(FLOODER))
        assert "Permission denied" in refusal.stderr


def test_a_new_journal_and_its_lock_are_private(agents, small):
    agent = agents(small, small.spec, start=False).start(umask=0)
    assert_private(agent)
    second = agents(small, start=False, args=["--state-dir", agent.state])
    assert "another agent" in second.refusal()
