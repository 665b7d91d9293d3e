"""libripstop and the agent's watches, with real processes."""
import errno
import json
import os
import random
import signal
import socket
import struct
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import pytest
from harness import PROJECT, RELEASE, eventually, run, tool
from harness.jobs import (DIED, JOB, LONG, NODE, PROCESS, RESUMED, STALLED, Launcher,
                          await_history, history, watches)
from harness.nodes import HEALTHY_SPEC

MAGIC, ATTACH, START, LOOK = 0x52535731, 1, 2, 3


@pytest.fixture
def agent(agents, small):
    return agents(small)


@pytest.fixture
def puppets():
    with Launcher() as launch:
        yield launch


def seconds(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def connect(agent):
    link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    link.settimeout(60)
    link.connect(str(agent.socket.parent / "watch/socket"))
    return link


def request(op, session=0, slot=0):
    return struct.pack("=IIQIiq128s", MAGIC, op, session, slot, 0, -1, b"raw")


def exchange(agent, message):
    """The errno of the reply, its session, and its descriptors."""
    def once():
        with connect(agent) as link:
            link.send(message)
            reply, fds, _, _ = socket.recv_fds(link, 64, 2)
        assert reply
        return (*struct.unpack("=IiQ", reply)[1:], fds)

    return eventually(once)


def test_a_stall_is_reported_once_and_never_early_and_rearms(agent, puppets):
    puppet = puppets(agent, rank=5)
    train = puppet.start("train", 100, 2)
    eventually(lambda: history(agent))
    before = time.time()
    puppet("progress", train, 1204)
    await_history(agent, ["stalled", "resumed", "stalled"])
    stall = agent.events("watch_stalled")[-1]
    assert seconds(stall["time"]) - before >= 0.299
    assert seconds(stall["last_beat"]) >= before - 0.05
    assert [stall[key] for key in ("watch", "job", "rank", "pid", "uid", "step", "state")] == [
        "train", "42", 5, puppet.pid, os.getuid(), 1204, "S"]
    assert stall["wchan"] == Path(f"/proc/{puppet.pid}/wchan").read_text()
    agent.await_sweeps()
    assert len(history(agent)) == 3
    assert agent.verdict()["verdict"] == "fit"


def test_watches_show_in_the_command_the_metrics_and_the_alarms(agent, puppets):
    puppet = puppets(agent)
    puppet("progress", puppet.start("calm", LONG), 7)
    hung = puppet.start("hung\x1b[2J", 20)
    stall = agent.await_event("watch_stalled")
    listed = json.loads(agent.cli("watches", "--json").stdout)["watches"]
    assert [(w["watch"], w["status"], w["step"]) for w in listed] == [
        ("calm", "running", 7), ("hung?[2J", "stalled", None)]
    assert agent.cli("watches").stdout.splitlines()[2].split()[4:6] == ["hung?[2J", "stalled"]
    assert agent.cli("watches", "--job", "other").stdout == "no watches\n"
    assert agent.metric("ripstop_watches", status="stalled") == 1
    assert agent.metric("ripstop_watch_events_total", kind="watch_stalled") == 1
    assert "1 watch has stalled" in agent.cli("status").stdout
    puppet("stop", hung)
    end = agent.await_event("watch_ended")["alarm"]
    assert (stall["alarm"]["firing"], end["firing"]) == (True, False)
    assert (end["name"], end["subject"]) == ("RipstopWatchStalled", stall["alarm"]["subject"])


def test_an_allowance_covers_one_step(agent, puppets):
    puppet = puppets(agent)
    train = puppet.start("train", 50)
    await_history(agent, ["stalled"], watch="train")
    puppet("allow", train, LONG)
    puppet.start("clock", 400)
    agent.await_event("watch_stalled", watch="clock")
    assert history(agent, watch="train") == ["stalled", "resumed"]
    puppet("beat", train)
    await_history(agent, ["stalled", "resumed", "stalled"], watch="train")


def test_beats_from_a_signal_handler_keep_a_watch_running(agent, puppets):
    puppet = puppets(agent)
    puppet("feed", puppet.start("fed", 1000), 5)
    puppet.start("clock", 1500)
    agent.await_event("watch_stalled", watch="clock")
    assert history(agent, watch="fed") == []


def test_only_watches_that_were_not_stopped_die(agent, puppets):
    puppet = puppets(agent)
    numbers = [puppet.start(name, LONG) for name in ("a", "b", "b", "c")]
    puppet("stop", numbers[0])
    assert [puppet("stop-id", name) for name in ("b", "b", "nothing")] == ["2", "0", "0"]
    assert [w["watch"] for w in watches(agent)] == ["c"]
    tidy = puppets(agent)
    tidy.start("d", LONG), tidy.start("e", LONG)
    assert tidy("stop-all") == "2"
    tidy.kill(), puppet.kill()
    assert agent.await_event("watch_died")["watch"] == "c"
    assert (history(agent), watches(agent)) == (["died"], [])
    eventually(lambda: not list((agent.socket.parent / "watch.state").iterdir()))


def test_a_stopped_handle_does_not_touch_the_next_watch_in_its_slot(agent, puppets):
    puppet = puppets(agent)
    old = puppet.start("old", LONG)
    puppet("stop", old)
    puppet.start("new", LONG)
    puppet("progress", old, 9), puppet("stop", old)
    assert [(w["watch"], w["step"]) for w in watches(agent)] == [("new", None)]


def test_the_child_of_a_fork_has_only_its_own_watches(agent, puppets):
    puppet = puppets(agent)
    parents = puppet.start("parent", LONG)
    child = int(puppet("fork"))
    puppet("progress", parents, 9), puppet("stop", parents)
    assert puppet("stop-all") == "0"
    puppet.start("child", LONG)
    assert int(puppet("exit")) == puppet.pid
    assert agent.await_event("watch_died")["pid"] == child
    assert [(w["watch"], w["step"]) for w in watches(agent)] == [("parent", None)]


def test_a_child_that_lives_on_does_not_hide_a_death(agent, puppets):
    puppet = puppets(agent)
    puppet.start("parent", LONG)
    puppet("fork")
    puppet.popen.kill()
    assert agent.await_event("watch_died")["pid"] == puppet.pid


def test_threads_and_forks_at_once(agent, puppets):
    puppet = puppets(agent)
    assert puppet("storm") == "0"
    eventually(lambda: [w["watch"] for w in watches(agent)] == ["kept"] * 8)
    assert history(agent) == []


def test_a_program_that_closes_every_descriptor_has_not_died(agent, puppets):
    puppet = puppets(agent)
    first = puppet.start("first", LONG)
    puppet("close-all")
    puppet.start("second", LONG)
    agent.restart()
    puppet("progress", first, 3)
    assert {w["watch"]: w["step"] for w in watches(agent)} == {"first": 3, "second": None}
    assert (puppet("stop-all"), history(agent)) == ("2", [])


def test_a_stopped_process_is_suspended_and_gets_a_new_window(agent, puppets):
    puppet = puppets(agent)
    train = puppet.start("train", 400)
    os.kill(puppet.pid, signal.SIGSTOP)
    assert agent.await_event("watch_suspended")["state"] == "T"
    assert watches(agent)[0]["status"] == "suspended"
    continued = time.time()
    os.kill(puppet.pid, signal.SIGCONT)
    assert seconds(agent.await_event("watch_stalled")["time"]) - continued >= 0.399
    puppet("allow", train, LONG)
    await_history(agent, ["suspended", "stalled", "resumed"])


@pytest.mark.parametrize("reach, hearers", [(PROCESS, 1), (JOB, 2), (NODE, 3)])
def test_alerts_reach_as_far_as_their_range(agent, puppets, reach, hearers):
    listeners = [puppets(agent, "42", 3), puppets(agent, "42", 4), puppets(agent, "43", 0)]
    assert [listener.alerts() for listener in listeners] == [[], [], []]
    listeners[0].start("train", 20, 0, reach)
    agent.await_event("watch_stalled")
    assert [listener.alerts() for listener in listeners] == [
        [(STALLED, "train", 3, i == 0)] if i < hearers else [] for i in range(3)]


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_watches_and_alerts_outlive_the_agent(agent, puppets, end):
    hung, quitter, victim = (puppets(agent, rank=rank) for rank in range(3))
    hung.alerts()
    stalled = hung.start("stalled", 20)
    later = hung.start("later", LONG)
    quitter.start("quits", LONG), victim.start("dies", LONG)
    await_history(agent, ["stalled"])
    getattr(agent, end)()
    quitter("stop-all"), quitter.kill(), victim.kill()
    hung("progress", later, 11)
    agent.start()
    await_history(agent, ["stalled", "died"])
    assert agent.events("watch_died")[0]["unseen"]
    assert [(w["watch"], w["status"], w["step"]) for w in watches(agent)] == [
        ("stalled", "stalled", None), ("later", "running", 11)]
    hung("allow", stalled, LONG)
    assert [alert[:2] for alert in hung.await_alerts(3)] == [
        (STALLED, "stalled"), (DIED, "dies"), (RESUMED, "stalled")]


def test_a_reused_pid_does_not_keep_a_dead_watch_alive(agent, puppets):
    victim = puppets(agent)
    victim.start("train", LONG)
    agent.stop()
    victim.kill()
    (record,) = (agent.socket.parent / "watch.state").glob("*.json")
    record.write_text(json.dumps({**json.loads(record.read_text()), "pid": os.getpid()}))
    await_history(agent.start(), ["died"])


@pytest.mark.parametrize("change, kept", [({"boot": "earlier"}, False), ({"version": 2}, True)])
def test_files_of_another_boot_are_dropped_and_of_a_newer_agent_kept(agent, puppets, change, kept):
    puppet = puppets(agent)
    puppet.start("train", LONG)
    agent.stop()
    (record,) = (agent.socket.parent / "watch.state").glob("*.json")
    record.write_text(json.dumps({**json.loads(record.read_text()), **change}))
    assert (watches(agent.start()), history(agent), record.exists()) == ([], [], kept)
    assert ("a newer ripstopd wrote it" in agent.log) == kept
    puppet.start("again", LONG)
    assert [w["watch"] for w in watches(agent)] == ["again"]


@pytest.mark.parametrize("trouble", ["absent", "killed", "stopped"])
def test_no_call_waits_for_the_agent(agent, puppets, trouble):
    old, new = puppets(agent), puppets(agent)
    train = old.start("train", LONG)
    {"absent": agent.stop, "killed": agent.kill,
     "stopped": lambda: os.kill(agent.pid, signal.SIGSTOP)}[trouble]()
    calls = [(new, "start", "x", 1), (new, "beat", 0), (new, "stop", 0), (new, "alerts"),
             (old, "progress", train, 1), (old, "start", "y", LONG), (old, "alerts"),
             (old, "stop-id", "y")]
    for puppet, *call in calls:
        # A busy machine can slow any one try; waiting for the agent would slow them all.
        eventually(lambda: puppet(*call) is not None and puppet.took <= 100)
    assert new.try_start("x", 1)[1] == {"absent": "ENOENT", "killed": "ECONNREFUSED",
                                        "stopped": "ok"}[trouble]
    new("stop-all")
    os.kill(agent.pid, signal.SIGCONT) if trouble == "stopped" else agent.start()
    assert [(w["watch"], w["step"]) for w in watches(agent)] == [("train", 1)]
    assert history(agent) == []


@pytest.mark.parametrize("end", ["continued", "replaced"])
def test_starts_that_meet_a_slow_agent_end_in_working_watches(agent, puppets, end):
    ranks = [puppets(agent, rank=rank) for rank in range(8)]
    os.kill(agent.pid, signal.SIGSTOP)
    for rank, puppet in enumerate(ranks):
        assert [puppet.try_start(name, LONG) for name in ("brief", "train")] == [
            (0, "ok"), (1, "ok")]
        puppet("stop", 0), puppet("progress", 1, 100 + rank)
    assert ranks[0].try_start("hung", 20)[1] == "ok"
    assert ranks[0].alerts() == []
    if end == "replaced":
        agent.kill()
        assert ranks[1].try_start("none", LONG)[1] == "ECONNREFUSED"
    os.kill(agent.pid, signal.SIGCONT) if end == "continued" else agent.start()
    assert ranks[0].await_alerts(1) == [(STALLED, "hung", 0, True)]
    eventually(lambda: not any(puppet.is_waiting() for puppet in ranks))
    ranks[1]("progress", 1, 7), ranks[2]("stop", 1), ranks[3].kill()
    await_history(agent, ["stalled", "died"])
    assert {w["rank"]: w["step"] for w in watches(agent) if w["watch"] != "hung"} == {
        0: 100, 1: 7, 4: 104, 5: 105, 6: 106, 7: 107}


def test_a_program_may_close_every_descriptor_while_the_agent_is_slow(agent, puppets):
    puppet = puppets(agent)
    os.kill(agent.pid, signal.SIGSTOP)
    assert puppet.try_start("train", LONG)[1] == "ok"
    puppet("close-all")
    os.kill(agent.pid, signal.SIGCONT)
    eventually(lambda: [w["watch"] for w in watches(agent)] == ["train"])


def test_a_refusal_that_comes_late_is_given_to_the_next_start(agents, small, puppets):
    agent = agents(small, config={"watches": {"processes_per_user": 0}})
    puppet = puppets(agent)
    os.kill(agent.pid, signal.SIGSTOP)
    number, outcome = puppet.try_start("train", 20)
    os.kill(agent.pid, signal.SIGCONT)
    assert (outcome, puppet.outcome("next", 20)[1]) == ("ok", "EDQUOT")
    puppet("beat", number), puppet("stop", number)
    assert watches(agent) == []


def test_a_watch_whose_start_was_never_heard_of_is_found(agent):
    _, _, (file, pipe) = exchange(agent, request(ATTACH))
    stopped, running = (struct.pack("=IIqQIII128s92x", life, 0, 0, 0, 1, 0, 0, b"quiet")
                        for life in (4, 2))
    os.pwrite(file, stopped + running, 0)
    agent.await_event("watch_stalled", watch="quiet")
    os.close(file), os.close(pipe)


def test_a_process_that_floods_the_socket_is_put_off_alone(agent, puppets):
    _, session, (file, pipe) = exchange(agent, request(ATTACH))
    os.pwrite(file, struct.pack("=IIqQIII", 2, 0, 0, 0, 2**32 - 1, 99, 0), 1023 * 256)
    assert exchange(agent, request(START, session, 1023))[0] == 0
    assert any(exchange(agent, request(LOOK, session))[0] == errno.EBUSY for _ in range(100_000))
    puppets(agent).start("hung", 20)
    await_history(agent, ["stalled"])
    eventually(lambda: exchange(agent, request(LOOK, session))[0] == 0)
    os.close(file), os.close(pipe)


def test_one_process_cannot_take_all_of_its_users_places(agent, puppets):
    replies = [exchange(agent, request(ATTACH)) for _ in range(33)]
    for fd in [fd for reply in replies for fd in reply[2]]:
        os.close(fd)
    assert [reply[0] for reply in replies] == [0] * 32 + [errno.EDQUOT]
    assert puppets(agent).outcome("train", LONG)[1] == "ok"


def test_wrong_calls_are_refused(agent, puppets):
    puppet = puppets(agent)
    for call in [("a", 0), ("a" * 128, 1), ("a", 1, 0, 3)]:
        assert puppet.try_start(*call)[1] == "EINVAL"
    puppet.start("a" * 127, 2**32 - 1, 2**32 - 1)
    assert watches(agent)[0]["status"] == "running"


@pytest.mark.parametrize("env, job, rank", [
    ({"SLURM_JOB_ID": "7", "SLURM_PROCID": "3"}, "7", 3),
    ({"SLURM_JOB_ID": "7", "SLURM_PROCID": "0", "PMIX_NAMESPACE": "n", "PMIX_RANK": "4"}, "7", 4),
    ({"SLURM_JOB_ID": "7", "PMIX_RANK": "0", "TORCHELASTIC_RUN_ID": "t", "RANK": "9"}, "7", 9),
    ({"TORCHELASTIC_RUN_ID": "t", "RANK": "2", "RIPSTOP_RANK": "junk"}, "t", 2),
    ({"TORCHELASTIC_RUN_ID": "none"}, None, None),
])
def test_job_and_rank_come_from_the_launcher(agent, puppets, env, job, rank):
    puppet = puppets(agent, env=env)
    puppet.start("train", LONG)
    assert [(w["job"], w["rank"]) for w in watches(agent)] == [(job or f"pid-{puppet.pid}", rank)]


def test_a_user_past_the_limits_is_refused(agents, small, puppets):
    agent = agents(small, config={"watches": {"per_user": 3, "processes_per_user": 2}})
    first, second, third = (puppets(agent) for _ in range(3))
    first.start("a", LONG), first.start("b", LONG)
    last = second.start("c", LONG)
    assert second.outcome("d", LONG)[1] == "EDQUOT"
    second("stop", last)
    assert third.outcome("e", LONG)[1] == "EDQUOT"
    first.start("f", LONG)
    assert agent.metric("ripstop_watch_refusals_total") >= 2


def test_a_misspelt_limit_is_refused(agents, small):
    assert "per_user" in agents(small, config={"watches": {"per_usr": 3}}, start=False).refusal()


def test_junk_on_the_socket_harms_no_one(agent, puppets):
    puppet, rng = puppets(agent), random.Random(1)
    puppet.start("calm", LONG)
    for message in [b"GET /v1/verdict HTTP/1.1\r\n\r\n", b"DELETE /v1/spec HTTP/1.1\r\n\r\n", b"x",
                    bytes(100_000), request(99), request(START, 1, 2**32 - 1), request(LOOK, 2),
                    *(rng.randbytes(160) for _ in range(20))]:
        error, _, fds = exchange(agent, message)
        assert error and not fds
    with ExitStack() as idle:
        for _ in range(100):
            idle.enter_context(connect(agent))
        puppet.start("hung", 20)
        await_history(agent, ["stalled"])


def test_a_client_that_ruins_its_file_harms_no_one(agent, puppets):
    puppet, rng = puppets(agent), random.Random(2)
    puppet.start("calm", LONG)
    _, session, (file, pipe) = exchange(agent, request(ATTACH))
    size = os.fstat(file).st_size
    for length in (0, 100, 1 << 40, size):
        os.pwrite(file, rng.randbytes(4096), 0)
        os.pwrite(file, struct.pack("=IIqQIII", 2, 0, rng.getrandbits(63), 0, 1, 0, 0), 0)
        assert exchange(agent, request(START, session, 0))[0] == 0
        for slot in range(1, 16):
            exchange(agent, request(START, session, slot))
        os.ftruncate(file, length)
        assert exchange(agent, request(LOOK, session))[0] == 0
        assert os.fstat(file).st_size == size
        watches(agent)
    os.close(file), os.close(pipe)
    agent.restart()
    assert [w["status"] for w in watches(agent) if w["job"] == "42"] == ["running"]
    assert history(agent, job="42") == []


def test_the_library_needs_only_libc_and_versions_its_symbols():
    library = RELEASE / "libripstop.so"
    dynamic = [line.split() for line in run(tool("objdump"), "-p", library).stdout.splitlines()]
    assert [row[1] for row in dynamic if row[:1] in (["NEEDED"], ["SONAME"])] == [
        "libc.so.6", "libripstop.so.1"]
    symbols = run(tool("nm"), "-D", "--defined-only", library).stdout.split()[2::3]
    assert len(symbols) == 12
    assert all(name == "RIPSTOP_1.0" or name.endswith("@@RIPSTOP_1.0") for name in symbols)


def test_a_storm_of_stalls_loses_no_alert_and_no_event(agent, puppets):
    puppet = puppets(agent)
    puppet.alerts()
    for number in range(1024):
        puppet.start(number, 1000)
    assert puppet.outcome("more", 1000)[1] == "EDQUOT"
    eventually(lambda: len(agent.events("watch_stalled")) == 1024, every=0.5)
    assert sorted(int(alert[1]) for alert in puppet.alerts()) == list(range(1024))


def test_explain_names_a_port_for_its_own_job_alone(agents, node, puppets, work):
    agent = agents(node, HEALTHY_SPEC)
    job = "a b&c=<i>"
    ranks = [puppets(agent, job, rank) for rank in range(3)]
    for rank, puppet in enumerate(ranks):
        puppet("progress", puppet.start("train", LONG), 7 if rank == 1 else 8)
    node.inject("link-down", "mlx5_4")
    agent.await_event("finding_raised", code="link_down")
    assert json.loads(agent.cli("explain", job, "--json").stdout)["cause"]["kind"] == "none"
    ranks[1].kill()
    agent.await_event("watch_died")
    found = json.loads(agent.cli("explain", job, "--json", "--html", work / "page").stdout)
    assert (found["cause"]["subject"], found["first_stalled"]["rank"]) == ("mlx5_4:1", 1)
    assert [event["kind"] for event in found["timeline"]] == ["finding_raised", "watch_died"]
    assert "Rank 1 died at step 7" in (work / "page").read_text()
    assert agent.cli("explain", job, "--html", "-").stdout.startswith("<!DOCTYPE html>")
    os.mkfifo(work / "pipe")
    assert "not a plain file" in agent.cli("explain", job, "--html", work / "pipe", status=3).stderr
    assert "Nothing is known of job a:" in agent.cli("explain", "a").stdout
    assert "name the job" in agent.cli("explain", "", status=3).stderr


def test_pkg_config_describes_the_library(work):
    flags = run("pkg-config", "--define-variable", f"includedir={PROJECT}/include",
                "--define-variable", f"libdir={RELEASE}", "--cflags", "--libs",
                RELEASE / "src/lib/ripstop.pc").stdout.split()
    (work / "job.c").write_text("#include <ripstop.h>\n"
                                "int main(void) { return ripstop_watch_start(0, 1, 0) != 0; }\n")
    run("cc", "-std=c99", "-pedantic", "-Werror", work / "job.c", "-o", work / "job", *flags)
    run(work / "job", env={"LD_LIBRARY_PATH": str(RELEASE)})


def test_metrics_show_whatever_a_process_has_been_told(agent, puppets):
    def counts():
        return [agent.metric("ripstop_watch_processes"),
                *(agent.metric("ripstop_watches", status=s) for s in ("running", "stalled"))]

    for count in range(1, 21):
        assert exchange(agent, b"x")[0] == errno.EPROTO
        assert agent.metric("ripstop_watch_refusals_total") == count
    puppet = puppets(agent)
    puppet.alerts()
    puppet.start("calm", LONG), puppet.start("hung", 20)
    puppet.await_alerts(1)
    assert counts() == [1, 1, 1]
    agent.restart()
    assert sum(counts()) == 3
    puppet.kill()
    eventually(lambda: counts() == [0, 0, 0])
