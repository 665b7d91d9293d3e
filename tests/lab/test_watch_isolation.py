"""Watches across users and namespaces, which needs root."""
from pathlib import Path

import pytest
from harness import run
from harness.jobs import LONG, Launcher, await_history, history, watches

NOBODY = 65534
OTHER = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
OWN_PIDS = ["unshare", "--pid", "--fork", "--kill-child"]


@pytest.fixture
def agent(agents, small):
    return agents(small)


@pytest.fixture
def puppets():
    with Launcher() as launch:
        yield launch


def test_a_pod_needs_only_the_watch_folder(agent, puppets, work):
    (work / "pod/watch").mkdir(parents=True)
    mount = f'mount --bind {agent.socket.parent}/watch {work}/pod/watch && exec "$0"'
    puppet = puppets(work / "pod/socket", prefix=[*OWN_PIDS, "--mount", "sh", "-c", mount])
    puppet.start("before", LONG)
    agent.restart()
    puppet.start("train", 20)
    stall = agent.await_event("watch_stalled")
    assert f"NSpid:\t{stall['pid']}\t" in Path(f"/proc/{stall['pid']}/status").read_text()
    assert [path.name for path in (agent.socket.parent / "watch").iterdir()] == ["socket"]
    puppet.kill()
    await_history(agent, ["died"], watch="before")


def test_an_agent_that_cannot_see_the_process_still_tells_life_from_death(agents, small, puppets):
    agent = agents(small, prefix=[*OWN_PIDS, "--mount-proc"])
    try:
        puppet = puppets(agent)
        puppet.start("train", 20)
        assert agent.await_event("watch_stalled")["pid"] is None
        assert history(agent) == ["stalled"]
        puppet.kill()
        await_history(agent, ["stalled", "ended", "died"])
    finally:
        agent.kill()


def test_users_are_kept_apart(agents, small, puppets):
    agent = agents(small, config={"watches": {"per_user": 2}})
    mine, theirs = puppets(agent), puppets(agent, **OTHER)
    theirs.alerts()
    mine.start("train", 20), mine.start("more", LONG)
    theirs("progress", theirs.start("train", LONG), 5)
    assert theirs("stop-id", "train") == "1"
    agent.await_event("watch_stalled", uid=0)
    assert theirs.alerts() == []
    theirs.start("own", LONG)
    assert {(w["uid"], w["watch"], w["step"]) for w in watches(agent)} == {
        (0, "train", None), (0, "more", None), (NOBODY, "own", None)}
    private = agent.socket.parent / "watch.state"
    assert "Permission denied" in run("ls", private, status=2, env={"LC_ALL": "C"}, **OTHER).stderr
