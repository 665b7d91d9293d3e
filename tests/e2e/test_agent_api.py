"""The agent as a program: its config, its sockets, who may write, and its command line."""
import json
import os
import signal
import socket

import pytest
from harness import BUILD, eventually, ripstop
from harness.agent import SLOW, Agent

WRITES = [("PUT", "/v1/spec"), ("DELETE", "/v1/spec"), ("POST", "/v1/update-config"),
          ("POST", "/v1/findings/clear"), ("POST", "/v1/maintenance"),
          ("DELETE", "/v1/maintenance")]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def statuses(agent, **options):
    return {agent.request(method, path, "boot_grace: 1m", **options).status
            for method, path in WRITES}


@pytest.mark.parametrize("config, message", [
    ({"interval": {}}, "unknown key 'interval'; did you mean 'intervals'?"),
    ({"intervals": {"stat": "1s"}}, "did you mean 'state'?"),
    ({"intervals": {"state": "0s"}}, "expected at least 10ms"),
    ({"version": 2}, "version"),
    ({"tls": {"cert": "a.crt"}}, "expected both 'cert' and 'key'"),
    ({"tls": {"cert": "/dev/null", "key": "/dev/null"}}, "/dev/null"),
    ({"token_file": "/dev/null"}, "expected one line with a token"),
    ({"spec_url": "file:///etc/ripstop/spec.yaml"}, "spec_url"),
    ({"journal": {"max_size": "1K"}}, "expected at least 64K"),
])
def test_a_bad_config_is_refused(agents, small, config, message):
    assert message in agents(small, config=config, start=False).refusal()


def test_the_config_file_can_stand_for_every_flag(background, small, work):
    agent = Agent(work / "agent", small, small.spec)
    agent.config_file.write_text(f"root: {small}\nspec: {agent.spec_file}\nlisten: none\n"
                                 f"state_dir: {agent.state}\nsocket: {agent.socket}\n")
    background(BUILD / "ripstopd", "--config", agent.config_file)
    assert eventually(agent.status)["spec"]["sources"] == [str(agent.spec_file)]
    assert (agent.state / "journal.db").exists()


def test_a_second_agent_takes_nothing_from_the_first(agents, small):
    first, second = agents(small), agents(small, start=False)
    for second.args, message in [(("--state-dir", first.state), "another agent"),
                                 (("--socket", first.socket), str(first.socket)),
                                 (("--listen", first.address), first.address)]:
        assert message in second.refusal()
    assert first.get("/v1/verdict")["verdict"] == first.get("/v1/verdict", tcp=True)["verdict"]
    first.stop()
    assert not first.socket.exists()


def test_a_start_beside_an_agent_without_the_lock_leaves_its_journal_alone(agents, small):
    """The first release keeps a journal that all can read, and does not hold agent.lock."""
    agent = agents(small)
    agent.stop()
    journal = agent.state / "journal.db"
    journal.chmod(0o644)
    before = journal.stat()
    with socket.socket(socket.AF_UNIX) as older:
        older.bind(str(agent.socket))
        older.listen()
        assert f"another agent answers on {agent.socket}" in agent.refusal()
    assert journal.stat() == before


def test_tcp_is_read_only_by_default(agents, small):
    agent = agents(small)
    assert statuses(agent, tcp=True) == statuses(agent, tcp=True, headers=bearer("")) == {403}
    assert agent.request("GET", "/metrics", tcp=True).status == 200
    assert agent.events() == []


def test_the_token_gives_the_right_until_it_is_replaced(agents, small, work):
    token = work / "token"
    token.write_text("first\n")
    agent = agents(small, config={"token_file": token})
    for headers in ({}, bearer("firs"), bearer("first1"), {"Authorization": "first"}):
        assert statuses(agent, tcp=True, headers=headers) == {401}
    assert agent.events() == []
    agent.call("PUT", "/v1/spec", "boot_grace: 1m", tcp=True, headers=bearer("first"))
    token.write_text("second")
    assert statuses(agent, tcp=True, headers=bearer("first")) == {401}
    agent.call("DELETE", "/v1/spec", tcp=True, headers=bearer("second"))
    token.write_text("")
    assert statuses(agent, tcp=True, headers=bearer("second")) == {403}
    assert "first" not in agent.log and "second" not in agent.log


def test_a_trusted_certificate_gives_the_right(agents, small, pki):
    agent = agents(small, config={"tls": {"cert": pki.server.cert, "key": pki.server.key,
                                          "client_ca": pki.ca}})
    assert agent.get("/v1/verdict", tls=pki.context())["verdict"] == "fit"
    assert statuses(agent, tls=pki.context()) == {403}
    agent.call("PUT", "/v1/spec", "boot_grace: 1m", tls=pki.context(pki.client))


def test_malformed_requests_get_400_and_a_cause(agents, small):
    agent = agents(small)
    for method, path, body, cause in [
        ("GET", "/v1/events?after=-1", None, "after"),
        ("GET", "/v1/events?after=99999999999999999999", None, "after"),
        ("GET", "/v1/events?limit=0", None, "limit"),
        ("GET", "/v1/events?since=yesterday", None, "since"),
        ("GET", "/v1/spec?layer=base", None, "layer"),
        ("GET", "/v1/spec?format=xml", None, "format"),
        ("POST", "/v1/findings/clear", "{", ""),
        ("POST", "/v1/findings/clear", [], "object"),
        ("POST", "/v1/findings/clear", {}, "'code' is missing"),
        ("POST", "/v1/findings/clear", {"code": "link_flap", "subjct": "a"}, "'subject'"),
        ("POST", "/v1/findings/clear", {"code": "link_flap", "subject": 1}, "string"),
        ("POST", "/v1/maintenance", {"for": "0s"}, "more than 0"),
        ("POST", "/v1/maintenance", {"for": "31d"}, "at most 30d"),
        ("POST", "/v1/maintenance", {"for": "1h", "reason": "x" * 256}, "at most 255"),
    ]:
        reply = agent.request(method, path, body)
        assert reply.status == 400 and cause in reply.json["error"], (path, body, reply.text)
    assert agent.events() == []


def test_events_are_paged_and_selected(agents, small):
    agent = agents(small, small.spec)
    agent.push("groups: {compute: {rate: 800}}")
    events = agent.events()
    assert [e["kind"] for e in events] == ["spec_changed", "finding_raised", "finding_raised"]
    page = agent.get(f"/v1/events?after={events[0]['id']}&limit=1")
    assert (page["node"], page["events"], page["more"]) == ("gpu001", events[1:2], True)
    assert agent.get("/v1/events?since=2999-01-01T00:00:00Z")["events"] == []

    assert json.loads(agent.cli("events", "--json", "--since", "1h").stdout) == {
        "events": agent.journal()}
    assert json.loads(agent.cli("events", "--json", "--job", "7").stdout) == {"events": []}
    lines = agent.cli("events", "--kind", "finding_raised").stdout.splitlines()
    assert len(lines) == 2 and "critical rate_low mlx5_1:1 runs at 400 Gb/s" in lines[1]


def test_following_goes_on_after_a_restart(agents, small, background):
    agent = agents(small, small.spec)
    agent.push("boot_grace: 1m")
    follower = background(BUILD / "ripstop", "events", "--follow", "--json", "--socket",
                          agent.socket)
    eventually(lambda: "spec_changed" in follower.log)
    agent.stop()
    eventually(lambda: "waiting for it" in follower.log)
    small.inject("link-down", "mlx5_0")
    agent.start()
    eventually(lambda: agent.journal() == [
        json.loads(line) for line in follower.log.splitlines(True) if line.endswith("}\n")])


def test_status_exits_with_the_verdict(agents, small):
    agent = agents(small, small.spec)
    assert agent.cli("status").stdout.startswith("gpu001: fit\n")
    small.inject("mtu", "mlx5_0")
    report = agent.await_verdict("degraded")
    assert "mlx5_0:1" in agent.cli("status", status=1).stdout
    printed = json.loads(agent.cli("status", "--json", status=1).stdout)
    assert all(printed[key] == report[key] for key in report if key != "time")
    agent.stop()
    for command in (["status"], ["events", "--follow"], ["clear", "link_flap"], ["maintenance"]):
        assert str(agent.socket) in agent.cli(*command, status=3).stderr
    assert "--end" in ripstop("maintenance", "--for", "1h", "--end", status=3).stderr


@pytest.mark.parametrize("abstract", [False, True])
def test_systemd_hears_of_readiness_and_life(agents, small, work, abstract):
    name = f"@{work}" if abstract else str(work / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name.replace("@", "\0"))
        systemd.settimeout(60)
        agent = agents(small, env={"NOTIFY_SOCKET": name, "WATCHDOG_USEC": "300000"}, start=False)
        agent.start(wait=False)
        messages = iter(lambda: systemd.recv(256).decode(), None)
        assert "STATUS=The node is fit" in messages and "READY=1" in messages
        assert agent.verdict()["verdict"] == "fit"
        assert "WATCHDOG=1" in messages and "WATCHDOG=1" in messages
        agent.stop()
        assert "STOPPING=1" in messages


def test_sighup_reads_the_node_again(agents, small):
    agent = agents(small, small.spec, {"intervals": SLOW})
    small.inject("link-down", "mlx5_0")
    os.kill(agent.pid, signal.SIGHUP)
    agent.await_verdict("unfit")
