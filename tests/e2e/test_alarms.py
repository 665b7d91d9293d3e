"""The agent's alarms, as a webhook sees them. tests/lab has the real Alertmanager."""
import json
import socket

import pytest
from harness import eventually, free_port
from harness.web import Recorder, seed_state

SPEC = 'groups: {compute: {ports: ["mlx5_[0-1]"], rate: 400}}\n'


@pytest.fixture
def hook():
    with Recorder() as recorder:
        yield recorder


def alarms(*urls, **settings):
    return {"alarms": {"to": [{"webhook": url} for url in urls], **settings}}


def transitions(bodies):
    return [(body["status"], body.get("code"), body["subject"]) for body in bodies]


def settle(agent):
    """Waits until all that the agent has to say now has been said."""
    agent.await_sweeps(2)
    eventually(lambda: agent.metric("ripstop_alarm_notices_waiting", receiver=1) == 0)


def test_one_when_raised_one_when_cleared_and_a_new_fault_at_once(agents, node, hook):
    node.install_spec()
    agent = agents(node, config=alarms(hook.url + "/hook?key=1", labels={"cluster": "east"}))
    for count in 1, 3:
        node.inject("slow-cable", "mlx5_4")
        hook.await_taken(count)
        finding = agent.verdict()["findings"][0]
        node.repair("slow-cable", "mlx5_4")
        hook.await_taken(count + 1)
    settle(agent)
    assert transitions(hook.taken()) == [("firing", "rate_low", "mlx5_4:1"),
                                         ("resolved", "rate_low", "mlx5_4:1")] * 2
    assert hook.seen[0].path == "/hook?key=1"
    assert hook.taken()[0].items() >= {
        "version": 1, "id": "RipstopRateLow/mlx5_4:1", "severity": "critical", "node": "gpu001",
        "machine_uuid": (agent.root / "sys/class/dmi/id/product_uuid").read_text().strip(),
        "device": "mlx5_4", "netdev": "eth4", "pci": "0000:54:00.0", "serial": finding["serial"],
        "summary": f"mlx5_4:1 {finding['message']}", "action": finding["action"], "cluster": "east",
    }.items()


def test_an_alarm_gives_the_command_that_clears_it(agents, small, hook):
    agents(small, SPEC, alarms(hook.url))
    small.log("NVRM: Xid (PCI:0000:4c:00): 79, pid=0, GPU has fallen off the bus.")
    assert hook.await_taken(1)[0]["clears"].endswith("by ripstop clear gpu_xid 0000:4c:00.0")


def test_it_waits_for_for_and_then_repeats(agents, small, hook):
    small.inject("link-down", "mlx5_0")
    agent = agents(small, SPEC, alarms(hook.url, repeat="100ms", **{"for": "1h"}))
    settle(agent)
    assert not hook.seen
    agent.config["alarms"]["for"] = "100ms"
    agent.restart()
    assert [body["repeat"] for body in hook.await_taken(3)[:3]] == [False, True, True]


def test_only_alertmanager_is_reminded_between_repeats(agents, small, hook):
    small.inject("link-down", "mlx5_0")
    with Recorder() as manager:
        to = [{"webhook": hook.url}, {"alertmanager": manager.url}]
        agent = agents(small, SPEC, {"alarms": {"to": to, "refresh": "100ms"}})
        first, *reminders = [alert for [alert] in manager.await_taken(3)]
        settle(agent)
    for alert in reminders:
        assert (alert["labels"], alert["startsAt"]) == (first["labels"], first["startsAt"])
    assert transitions(hook.taken()) == [("firing", "link_down", "mlx5_0:1")]


def test_boot_grace_holds_back_only_what_goes_away(agents, small, hook):
    small.set_uptime(60)
    for adapter in "mlx5_0", "mlx5_1":
        small.inject("link-down", adapter)
    agent = agents(small, SPEC, alarms(hook.url))
    small.repair("link-down", "mlx5_0")
    agent.await_verdict("unfit", [("link_down", "mlx5_1:1")])
    settle(agent)
    assert not hook.seen and agent.metric("ripstop_boot_grace") == 1
    small.set_uptime(3600)
    hook.await_taken(1)
    settle(agent)
    assert transitions(hook.taken()) == [("firing", "link_down", "mlx5_1:1")]


def test_maintenance_holds_an_alarm_back_until_it_ends(agents, small, hook):
    agent = agents(small, SPEC, alarms(hook.url))
    agent.cli("maintenance", "--for", "2h", "--reason", "recabling")
    small.inject("link-down", "mlx5_0")
    agent.await_verdict("unfit")
    settle(agent)
    assert not hook.seen
    agent.cli("maintenance", "--end")
    assert transitions(hook.await_taken(1)) == [("firing", "link_down", "mlx5_0:1")]


def test_a_lasting_unknown_alarms(agents, small, hook):
    agent = agents(small, "match: {host: another}\n" + SPEC, alarms(hook.url, unknown_for="100ms"))
    [body] = hook.await_taken(1)
    assert body["alertname"] == "RipstopVerdictUnknown"
    assert agent.verdict()["reason"] in body["summary"]
    agent.write_spec(SPEC)
    assert hook.await_taken(2)[1]["status"] == "resolved"


def test_alarms_wait_in_order_through_a_crash_and_delay_no_other_receiver(agents, small, hook):
    port = free_port()
    agent = agents(small, SPEC, alarms(f"http://user:secret@127.0.0.1:{port}/secret", hook.url))
    small.inject("link-down", "mlx5_0")
    hook.await_taken(1)
    small.inject("slow-cable", "mlx5_1")
    hook.await_taken(2)
    small.repair("link-down", "mlx5_0")
    told = hook.await_taken(3)
    eventually(lambda: agent.metric("ripstop_alarm_notices_waiting", receiver=2) == 0)
    status = agent.cli("status", status=2).stdout
    assert "Connection refused; 3 waiting" in status
    assert "secret" not in status + agent.log
    agent.kill()
    with Recorder(port=port) as late:
        agent.start()
        late.await_taken(3)
        settle(agent)
        assert late.taken() == hook.taken() == told


def test_a_busy_receiver_is_tried_again_and_a_refusal_blocks_nothing(agents, small, hook):
    statuses = iter([503, 400])
    hook.answer = lambda request: (next(statuses, 200), {}, "no")
    small.inject("link-down", "mlx5_0")
    agent = agents(small, SPEC, alarms(hook.url))
    small.repair("link-down", "mlx5_0")
    hook.await_taken(1)
    assert [(seen.status, json.loads(seen.body)["status"]) for seen in hook.seen] == [
        (503, "firing"), (400, "firing"), (200, "resolved")]
    eventually(lambda: agent.metric("ripstop_alarm_notices_dropped_total") == 1)


def test_a_silent_receiver_stalls_neither_the_agent_nor_its_end(agents, small):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        small.inject("link-down", "mlx5_0")
        agent = agents(small, SPEC, alarms(f"http://127.0.0.1:{silent.getsockname()[1]}"))
        with silent.accept()[0]:
            small.repair("link-down", "mlx5_0")
            agent.await_verdict("fit")
            agent.stop()


def test_a_new_receiver_hears_what_is_firing_over_tls_with_a_token(agents, small, hook, pki, work):
    small.inject("link-down", "mlx5_0")
    agent = agents(small, SPEC, alarms(hook.url))
    settle(agent)
    (work / "token").write_text("letmein\n")
    with Recorder(pki.server_context(need_client=True)) as new:
        agent.config["alarms"]["to"].append({
            "webhook": new.url, "token_file": work / "token", "ca": pki.ca, **pki.client._asdict()})
        agent.restart()
        assert transitions(new.await_taken(1)) == [("firing", "link_down", "mlx5_0:1")]
        assert new.seen[0].headers["Authorization"] == "Bearer letmein"
    settle(agent)
    assert len(hook.seen) == 1


def test_a_stalled_watch_alarms_with_its_job_and_rank(agents, small, hook):
    agent = agents(small, SPEC, alarms(hook.url))
    agent.cli("run", "--period", "200ms", "--drops", 0, "--on", "output", "--", "sh", "-c",
              f"until grep -q stall {agent.log_file}; do sleep 0.05; done; echo on",
              env={"RIPSTOP_JOB": "77", "RIPSTOP_RANK": "3"})
    stalled, ended = hook.await_taken(2)[:2]
    assert stalled.items() >= {"alertname": "RipstopWatchStalled", "job": "77", "rank": "3"}.items()
    assert (ended["status"], ended["id"]) == ("resolved", stalled["id"])


def test_alarms_stored_by_a_newer_version_are_not_overwritten(agents, small, hook):
    agent = agents(small, SPEC, alarms(hook.url))
    agent.stop()
    seed_state(agent, "alarms", {"version": 2})
    for _ in range(2):
        assert "version 2" in agent.refusal()


@pytest.mark.parametrize("config, message", [
    ({"alarms": {"repaet": "1h"}}, "repeat"),
    ({"alarms": {"repeat": "0s"}}, "repeat"),
    ({"alarms": {"to": ["http://127.0.0.1:1"]}}, "either {alertmanager: URL} or {webhook: URL}"),
    ({"alarms": {"to": [{"webhook": "file:///etc/hook"}]}}, "expected a URL"),
    ({"alarms": {"to": [{"alertmanager": "localhost:9093"}]}}, "expected a URL"),
    (alarms("http://127.0.0.1:1", "http://127.0.0.1:1"), "same as number 1"),
    ({"alarms": {"labels": {"data-centre": "x"}}}, "label's name"),
    ({"push": {"every": "1m"}}, "expected url"),
])
def test_a_bad_setting_is_refused_with_its_line(agents, small, config, message):
    refusal = agents(small, config=config, start=False).refusal()
    assert message in refusal and "ripstopd.yaml:" in refusal
