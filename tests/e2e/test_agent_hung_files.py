"""A file of the agent's own that hangs delays only the work that needs that file."""
import fcntl
import os
import shutil
import signal
import ssl
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import eventually, script
from harness.agent import preload

FAST_PORTS, SLOW_PORTS = "groups: {compute: {rate: 800}}\n", "groups: {compute: {rate: 100}}\n"
TOO_SLOW = [("rate_low", "mlx5_0:1"), ("rate_low", "mlx5_1:1")]


def hang(path):
    """Makes access to the file hang until the returned mark is removed."""
    mark = Path(f"{path}.hang")
    mark.touch()
    return mark


def is_noted(agent, files):
    return any(f"access to {files}" in note for note in agent.status()["notes"])


def count_threads(agent):
    return len(os.listdir(f"/proc/{agent.pid}/task"))


def assert_still_judges(agent, node):
    assert agent.request("GET", "/healthz").status == 200
    node.inject("link-down", "mlx5_0")
    eventually(lambda: ("link_down", "mlx5_0:1") in agent.faults())


def test_a_hung_spec_keeps_the_last_good_one_and_fails_pushes(agents, small):
    agent = agents(small, small.spec, env=preload("hang"))
    digest, threads = agent.status()["spec"]["digest"], count_threads(agent)
    mark = hang(agent.spec_file)
    for _ in range(20):
        os.kill(agent.pid, signal.SIGHUP)
        reply = agent.request("PUT", "/v1/spec", FAST_PORTS)
        assert reply.status == 503 and "nothing was changed" in reply.text
    assert is_noted(agent, "the spec's files") and agent.status()["spec"]["digest"] == digest
    assert count_threads(agent) < threads + 10
    assert_still_judges(agent, small)

    agent.write_spec(small.spec + "\nboot_grace: 7m\n")
    mark.unlink()
    eventually(lambda: agent.status()["spec"]["digest"] != digest)
    assert not is_noted(agent, "the spec's files") and not agent.status()["spec"]["pushed"]
    agent.push(FAST_PORTS)


def test_a_start_with_a_hung_drop_in_uses_the_last_good_spec_or_is_unknown(agents, small):
    agent = agents(small, small.spec, env=preload("hang"), start=False)
    (agent.folder / "spec.d").mkdir()
    drop_in = agent.folder / "spec.d/rate.yaml"
    drop_in.write_text(FAST_PORTS)
    mark = hang(drop_in)
    report = agent.start().verdict()
    assert report["verdict"] == "unknown" and "hangs" in report["reason"]
    mark.unlink()
    agent.await_verdict("unfit", TOO_SLOW)

    hang(drop_in)
    assert agent.restart().faults() == TOO_SLOW and is_noted(agent, "the spec's files")


def start_with_slow_disk(agents, node, flag):
    agent = agents(node, node.spec, start=False)
    agent.env = preload("slow_sync", SLOW_WHILE=flag, SLOW_FOLDER=agent.state / "pushed.yaml")
    flag.touch()
    return agent.start()


def test_pushes_wait_for_the_disk_and_keep_their_order(agents, small, work):
    agent = start_with_slow_disk(agents, small, work / "slow")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(agent.push, FAST_PORTS)
        eventually((work / "slow").read_text)
        second = pool.submit(agent.push, SLOW_PORTS)
        assert agent.faults() == [] and not first.done() and not second.done()
        (work / "slow").unlink()
    assert (first.result()["verdict"], second.result()["verdict"]) == ("unfit", "fit")
    assert [event["digest"] for event in agent.events("spec_changed")] == [
        first.result()["digest"], second.result()["digest"]]
    assert (agent.state / "pushed.yaml").read_text() == SLOW_PORTS


def test_a_push_whose_sync_hangs_says_that_it_may_still_take_effect(agents, small, work):
    agent = start_with_slow_disk(agents, small, work / "slow")
    reply = agent.request("PUT", "/v1/spec", FAST_PORTS)
    assert reply.status == 503 and "may still take effect" in reply.text
    assert_still_judges(agent, small)
    assert not agent.status()["spec"]["pushed"]
    (work / "slow").unlink()
    eventually(lambda: agent.status()["spec"]["pushed"])


def test_a_hung_token_file_keeps_the_last_token(agents, small, work):
    token = work / "token"
    token.write_text("first")
    agent = agents(small, small.spec, {"token_file": token}, preload("hang"))

    def write_with(secret):
        return agent.request("DELETE", "/v1/maintenance", tcp=True,
                             headers={"Authorization": f"Bearer {secret}"}).status

    mark = hang(token)
    token.write_text("second")
    assert (write_with("first"), write_with("second")) == (200, 401)
    assert is_noted(agent, "the token file")
    assert_still_judges(agent, small)
    mark.unlink()
    eventually(lambda: not is_noted(agent, "the token file"))
    assert (write_with("first"), write_with("second")) == (401, 200)


def test_hung_tls_files_keep_the_last_certificate(agents, small, pki, work):
    cert, key = shutil.copy(pki.server.cert, work), shutil.copy(pki.server.key, work)
    agent = agents(small, small.spec, {"tls": {"cert": cert, "key": key}}, preload("hang"))

    def serves(issued):
        shown = ssl.get_server_certificate(("127.0.0.1", agent.port), timeout=60)
        return shown.strip() in Path(issued.cert).read_text()

    mark = hang(cert)
    eventually(lambda: is_noted(agent, "the TLS files"))
    renewed = pki.issue("renewed")
    shutil.copy(renewed.cert, cert)
    shutil.copy(renewed.key, key)
    assert serves(pki.server)
    assert_still_judges(agent, small)
    mark.unlink()
    eventually(lambda: serves(renewed))


def test_a_reload_of_a_hung_config_file_ends_when_the_file_answers(agents, small):
    agent = agents(small, small.spec, {"read_timeout": "6s"}, preload("hang"))
    agent.config_file.write_text(agent.config_file.read_text().replace('"6s"', '"7s"'))
    mark = hang(agent.config_file)
    os.kill(agent.pid, signal.SIGHUP)
    eventually(lambda: is_noted(agent, "the config file"))
    assert_still_judges(agent, small)
    mark.unlink()
    eventually(lambda: agent.status()["config"]["changed"] == ["read_timeout"])


def test_the_agent_stops_while_all_its_files_hang(agents, small, pki, work):
    (work / "token").write_text("secret")
    cert = shutil.copy(pki.server.cert, work)
    agent = agents(small, small.spec, {"tls": {"cert": cert, "key": pki.server.key},
                                       "token_file": work / "token"}, preload("hang"))
    for path in agent.spec_file, agent.config_file, cert, work / "token":
        hang(path)
    os.kill(agent.pid, signal.SIGHUP)
    agent.call("DELETE", "/v1/maintenance", tls=pki.context(),
               headers={"Authorization": "Bearer secret"})
    eventually(lambda: sum("access to" in note for note in agent.status()["notes"]) == 4)
    agent.stop()


def test_a_check_program_that_cannot_be_started_delays_neither_verdict_nor_stop(agents, small,
                                                                                work):
    hang(script(work / "on-a-share", "exit 0"))
    agent = agents(small, small.spec, {"checks": [{"name": "share", "command": ["on-a-share"]}]},
                   preload("hang", PATH=f"{work}:{os.environ['PATH']}"))
    assert_still_judges(agent, small)
    agent.stop()
    assert "stopping without it" in agent.log and not agent.socket.exists()
    agent.config["checks"] = []
    assert len(agent.start().events("finding_raised")) == 1


def test_a_log_that_nobody_reads_loses_lines_and_says_so(agents, small):
    reader, writer = os.pipe()
    size = fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)
    os.write(writer, b"\n" * size)
    agent = agents(small, small.spec, start=False).start(stderr=writer)
    os.close(writer)
    assert_still_judges(agent, small)
    with open(reader, "rb") as log:
        log.read(size)
        agent.cli("maintenance", "--for", "1h")
        agent.stop()
        text = log.read().decode()
    assert "lines were dropped" in text and "maintenance_started" in text
