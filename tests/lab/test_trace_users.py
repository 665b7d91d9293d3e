"""Traces with several users, and beside the first release. These need root."""
import json
import os
import signal
import subprocess
import sys

import pytest
from harness import PROJECT, eventually, run
from harness.first_release import first_release
from harness.flood import BYSTANDER, FLOODER, as_user
from harness.jobs import history, watches
from harness.ranks import await_status, evidence, traces
from harness.web import Recorder

SECRET = "s3cret"
GET = """
import socket, sys
link = socket.socket(socket.AF_UNIX)
link.connect(sys.argv[1])
link.sendall(f"GET {sys.argv[2]} HTTP/1.1\\r\\nHost: x\\r\\nConnection: close\\r\\n\\r\\n".encode())
print(link.makefile().read().split("\\n\\n", 1)[1])
"""


def get_as(uid, agent, path):
    return run(sys.executable, "-c", GET, agent.socket, path, cwd="/", **as_user(uid)).stdout


def tell_secrets(rank):
    rank("stacks", f"1 rank {SECRET}-thread| {SECRET}.py:1 in f")
    rank("exception", f"KeyError: {SECRET}| {SECRET}.py:2 in g")


def test_stacks_and_exceptions_reach_only_their_user_and_those_who_may_write(agents, small, work,
                                                                             ranks):
    (work / "token").write_text("word")
    with Recorder() as webhook:
        agent = agents(small, small.spec, {"token_file": work / "token",
                                           "alarms": {"to": [{"webhook": webhook.url}]}})
        stalled, killed = (ranks(agent, rank, 2, period=50, env={"RIPSTOP_TRACE_LAUNCH": "w"},
                                 **as_user(BYSTANDER)) for rank in range(2))
        tell_secrets(stalled)
        tell_secrets(killed)
        os.kill(killed.pid, signal.SIGKILL)
        eventually(lambda: all(name in str(webhook.taken()) for name in ("Stalled", "Died")))
        assert SECRET not in str(webhook.taken())
    # Claiming the same job's name earns nothing.
    ranks(agent, 0, 2, **as_user(FLOODER))("stacks", "2 rank MainThread| own.py:1 in f")
    query = "/v1/evidence?job=42"
    routes = [route.split()[1] for route in agent.get("/")["routes"] if route.startswith("GET")]
    for path in [*routes, query, "/v1/evidence?launch=w"]:
        assert SECRET not in get_as(FLOODER, agent, path), path
        for token in (None, "wrong"):
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            assert SECRET not in agent.request("GET", path, tcp=True, headers=headers).text, path
    seen = json.loads(get_as(FLOODER, agent, query))
    assert seen["frames"] == ["own.py:1 in f"]
    for trace in seen["attempts"][0]["ranks"]:
        assert trace["withheld"] and list(trace["exception"]) == ["time"] and trace["groups"]
    own = [f"{SECRET}.py:1 in f", f"{SECRET}.py:2 in g"]
    assert json.loads(get_as(BYSTANDER, agent, query))["frames"] == own
    for options in ({}, {"tcp": True, "headers": {"Authorization": "Bearer word"}}):
        assert sorted(evidence(agent, **options)["frames"]) == ["own.py:1 in f", *own]
    assert SECRET not in agent.log
    assert not run("grep", "-rl", SECRET, agent.state, status=None).stdout
    assert not run("grep", "-rl", SECRET, agent.folder, status=None, **as_user(FLOODER)).stdout


def test_one_user_cannot_crowd_out_the_ranks_of_another(agents, small, ranks):
    agent = agents(small)
    ranks(agent, **as_user(BYSTANDER))("steps", 0, 3)
    for _ in range(5):
        ranks(agent, **as_user(FLOODER)).exit()
    users = [attempt["uid"] for attempt in evidence(agent)["attempts"]]
    assert users == [BYSTANDER, *[FLOODER] * 4]
    for number in range(140):
        rank = ranks(agent, number, 140, **as_user(FLOODER))
        rank("stacks", f"1 rank MainThread| {number}{'x' * 40_000}")
        rank.exit()
    reply = agent.request("GET", "/v1/evidence?job=42")
    assert reply.json["truncated"] and len(reply.text) < 4.1 * 2**20
    assert reply.json["attempts"][0]["ranks"][0]["groups"][0]["enqueued"] == 3


def test_an_agent_that_cannot_see_the_ranks_still_keeps_their_traces(agents, small, ranks):
    agent = agents(small, prefix=["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"])
    exits, killed = ranks(agent, 0, 2), ranks(agent, 1, 2)
    killed("steps", 0, 4)
    exits.exit(1)
    assert await_status(agent, "ended", 0)["end"]["exit_status"] == 1
    killed.kill(signal.SIGTERM)
    trace = await_status(agent, "ended", 1)
    assert trace["pid"] is None and trace["groups"][0]["enqueued"] == 4
    assert [trace["end"][key] for key in ("exit_status", "signal", "by_launcher")] == [None, None,
                                                                                       True]
    agent.kill()


@pytest.fixture(scope="module")
def released():
    return first_release()


def test_a_program_linked_with_the_released_library_still_works(agents, small, work, released):
    agent = agents(small)
    run("cc", "-D_GNU_SOURCE", PROJECT / "tests/programs/puppet.c", "-o", work / "puppet",
        f"-I{released}/../include", f"-I{PROJECT}/src", released / "libripstop.so.1.0.0",
        f"-Wl,-rpath,{released}", "-pthread")
    with subprocess.Popen([work / "puppet"], stdin=subprocess.PIPE, text=True,
                          env={"RIPSTOP_SOCKET": str(agent.socket)}) as puppet:
        print("start train 50 0 0", file=puppet.stdin, flush=True)
        assert "report_only" not in agent.await_event("watch_stalled")
        print("allow 0 600000", file=puppet.stdin, flush=True)
        agent.await_event("watch_resumed")
        puppet.kill()
    agent.await_event("watch_died")


def test_the_first_release_neither_gives_nor_acts_on_traces_and_loses_none(agents, small, ranks,
                                                                           released):
    agent = agents(small)
    rank = ranks(agent, env={"RIPSTOP_TRACE_REPORT_ONLY": "1"})
    today, agent.build = agent.build, released
    agent.restart()
    assert not watches(agent)
    refused = ranks.process(agent, {}, stderr=subprocess.PIPE)
    assert refused("open", 0, 1) == "0"
    assert "of another version" in refused.popen.communicate()[1]
    rank("steps", 0, 2)
    agent.build = today
    agent.restart()
    assert watches(agent)[0]["report_only"] and not history(agent)
    assert traces(agent)[0]["groups"][0]["enqueued"] == 2
