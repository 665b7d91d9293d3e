"""Drains, the gate and stalled jobs, against a real slurmctld and two slurmd."""
import json
import os
import socket

import pytest
from harness import BUILD, RELEASE, Process, eventually, run, script
from harness.breaker_fleet import BreakerFleet
from harness.manual import last_example
from harness.slurm import Slurm, both_versions
from simnode import Node

DOWN = "ripstop: link_down mlx5_0:1"
JOB = "SLURM_JOB_ID=7"  # which makes the gate a prolog
EXTRA = [f"c{number:02}" for number in range(1, 51)]
# Each node's gate is off until a test gives it a config file.
GATE = f"""#!/bin/sh
config=@DIR@/gate-$SLURMD_NODENAME.yaml
[ ! -e $config ] || exec {BUILD}/ripstop gate --config $config 2>>@DIR@/gate.log
"""
# Starts a watch under the name it is given, and never beats.
HANG = f"""#!/usr/bin/python3 -S
import ctypes, signal, sys, time
signal.signal(signal.SIGUSR1, lambda *_: print("got USR1", flush=True))
library = ctypes.CDLL("{RELEASE}/libripstop.so")
assert library.ripstop_watch_start(sys.argv[1].encode(), 200, 0)
time.sleep(600)
"""


@pytest.fixture(scope="module")
def cluster(slurm_version):
    # The extra nodes have no slurmd: their port is held here, and refuses connections.
    with socket.socket() as nowhere:
        nowhere.bind(("127.0.0.1", 0))
        port = nowhere.getsockname()[1]
        conf = "".join(f"NodeName={name} NodeAddr=127.0.0.1 Port={port}\n" for name in EXTRA)
        conf += ("PartitionName=extra Nodes=c[01-50]\nSlurmdTimeout=0\nProlog=@DIR@/gate\n"
                 "SchedulerParameters=batch_sched_delay=0,sched_interval=1,nohold_on_prolog_fail\n"
                 "HealthCheckProgram=@DIR@/gate\nHealthCheckInterval=3600\nMessageTimeout=5\n")
        with Slurm(conf, {"gate": GATE, "hang": HANG}, slurm_version) as lab:
            yield lab


@pytest.fixture
def slurm(cluster):
    for config in cluster.dir.glob("gate-*.yaml"):
        config.unlink()
    cluster.reset()
    return cluster


@pytest.fixture
def tree(work):
    return Node.create(work / "tree", adapters=2, gpus=0, small=True)


@pytest.fixture
def start(slurm, agents, tree):
    def start(node="n1", enforce=None, spec=tree.spec, **keys):
        config = {"slurm": {"drain": True, "node": node, **keys},
                  "enforce": {"hold_down": "300ms", **(enforce or {})}}
        return agents(tree, spec, config, slurm.env)

    return start


def await_drains(slurm, **expected):
    def same():
        assert slurm.drains() == expected
        return True

    eventually(same, 90, every=0.1)


def await_idle(slurm):
    """A node that has just been resumed gets no job until it has answered a ping."""
    eventually(lambda: slurm.out("sinfo", "-h", "-p", "lab", "-o", "%t") == "idle", 120, every=0.2)


def node_of_next_job(slurm):
    job = slurm.submit("true")
    slurm.wait(job)
    return slurm.job(job, "NodeList")


@both_versions
def test_a_dead_port_drains_the_node_and_its_repair_resumes_it(slurm, tree, start):
    agent = start()
    await_idle(slurm)
    assert node_of_next_job(slurm) == "n1"
    tree.inject("link-down", "mlx5_0")
    await_drains(slurm, n1=DOWN)
    assert node_of_next_job(slurm) == "n2"
    assert agent.await_event("node_taken_out")["reason"] == DOWN
    assert agent.metric("ripstop_enforce_out", scheduler="slurm") == 1
    assert f"n1 is out ({DOWN})" in agent.cli("status", status=2).stdout

    tree.inject("slow-cable", "mlx5_1")
    tree.repair("link-down", "mlx5_0")
    await_drains(slurm, n1="ripstop: rate_low mlx5_1:1")
    tree.repair("slow-cable", "mlx5_1")
    await_drains(slurm)
    agent.await_event("node_put_back")
    slurm.wait(slurm.submit("true", "--nodelist=n1"))


@both_versions
@pytest.mark.parametrize("first", ["administrator", "ripstop"])
def test_an_administrators_drain_survives(slurm, tree, start, first):
    agent = start()
    if first == "ripstop":
        tree.inject("link-down", "mlx5_0")
        agent.await_event("node_taken_out")
    slurm.drain("n1", "ripstop is wrong about this one")
    tree.inject("link-down", "mlx5_0")
    agent.await_event("node_left_alone")
    tree.repair("link-down", "mlx5_0")
    agent.await_verdict("fit")
    agent.await_sweeps(10)
    assert slurm.drains() == {"n1": "ripstop is wrong about this one"}

    tree.inject("link-down", "mlx5_0")
    agent.await_verdict("unfit")
    slurm.resume("n1")
    await_drains(slurm, n1=DOWN)


def test_it_waits_for_the_controller_and_knows_its_drain_after_a_restart(slurm, tree, start):
    agent = start()
    slurm.stop_controller()
    tree.inject("link-down", "mlx5_0")
    agent.await_event("scheduler_failed")
    slurm.start_controller()
    await_drains(slurm, n1=DOWN)
    agent.kill()
    tree.repair("link-down", "mlx5_0")
    successor = start()  # with none of its state
    await_drains(slurm)
    successor.await_event("node_put_back")


def test_nothing_happens_in_a_dry_run_or_without_a_spec(slurm, tree, start, agents, work):
    whole = Node.create(work / "whole", adapters=1, gpus=1)
    dry = start(enforce={"dry_run": True})
    blind = agents(whole, None, {"slurm": {"drain": True, "node": "n2"}}, slurm.env)
    tree.inject("link-down", "mlx5_0")
    whole.inject("kernel-log", "mlx5_0")
    blind.await_verdict("unfit")
    assert dry.await_event("node_taken_out", dry_run=True)["message"].startswith("dry run: ")
    blind.await_sweeps(5)
    assert slurm.drains() == {}


def test_unknown_and_maintenance_return_no_node(slurm, tree, start):
    agent = start()
    agent.cli("maintenance", "--for", "1h", "--reason", "recabling")
    tree.inject("link-down", "mlx5_0")
    await_drains(slurm, n1=DOWN)
    tree.repair("link-down", "mlx5_0")
    agent.await_verdict("fit")
    agent.await_sweeps(8)
    agent.stop()
    agent.write_spec("version: 1\nmatch: {host: another}\n")
    agent.start().cli("maintenance", "--end")
    agent.await_verdict("unknown")
    agent.await_sweeps(8)
    assert slurm.drains() == {"n1": DOWN}
    agent.write_spec(tree.spec)
    await_drains(slurm)


@both_versions
def test_an_old_drain_keeps_its_place_when_its_reason_changes(slurm, tree, start):
    since = " (out since 2020-01-01T00:00:00.000Z)"
    slurm.run("scontrol", "update", "NodeName=n1", "State=DRAIN", f"Reason=ripstop: old{since}")
    rivals = {name: "ripstop: a bad spec" for name in EXTRA[:2]}
    for name, reason in rivals.items():
        slurm.run("scontrol", "update", f"NodeName={name}", "State=DRAIN", f"Reason={reason}")
    tree.inject("link-down", "mlx5_0")
    agent = start(enforce={"max_out": "1%"})
    await_drains(slurm, n1=DOWN + since, **rivals)
    agent.await_sweeps(10)
    assert len(agent.events("node_reworded")) == 1 and not agent.events("node_stepped_back")


def test_the_return_check_must_pass(slurm, tree, start, work):
    agent = start(enforce={"return_check": ["test", "-e", work / "burned in"]})
    tree.inject("link-down", "mlx5_0")
    await_drains(slurm, n1=DOWN)
    tree.repair("link-down", "mlx5_0")
    agent.await_event("return_check_failed")
    assert slurm.drains() == {"n1": DOWN}
    (work / "burned in").touch()
    await_drains(slurm)
    assert agent.events("return_check_passed")


def test_a_bouncing_node_stays_out_until_it_is_cleared(slurm, tree, start):
    agent = start()
    for reason in ["", "", " (bouncing)"]:
        await_drains(slurm)
        tree.inject("slow-cable", "mlx5_0")
        await_drains(slurm, n1="ripstop: rate_low mlx5_0:1" + reason)
        tree.repair("slow-cable", "mlx5_0")
    assert agent.await_event("node_latched")["alarm"]["firing"]
    agent.restart().await_sweeps(8)
    assert "n1" in slurm.drains()
    agent.cli("clear", "bouncing")
    await_drains(slurm)


def test_a_critical_report_drains_until_it_is_cleared_or_expires(slurm, start):
    agent = start()
    agent.cli("report", "dcgm", "--severity", "critical", "--message", "ECC errors")
    await_drains(slurm, n1="ripstop: reported dcgm")
    agent.cli("report", "dcgm", "--ok")
    await_drains(slurm)

    agent.cli("report", "nccl", "--severity", "critical", "--message", "slow", "--ttl", "3s")
    agent.await_event("node_put_back", reason="ripstop: reported nccl")
    assert slurm.drains() == {}


def test_a_report_that_was_lost_with_the_journal_waits_for_its_check(slurm, agents, tree, work):
    slurm.drain("n1", "ripstop: reported disks")
    script(work / "check", f"test -e {work}/well")
    agent = agents(tree, tree.spec, {
        "slurm": {"drain": True, "node": "n1"}, "enforce": {"hold_down": "0s"},
        "checks": [{"name": "disks", "command": [work / "check"], "every": "1s"}]}, slurm.env)
    agent.await_event("node_held")
    agent.await_sweeps(10)
    assert slurm.drains() == {"n1": "ripstop: reported disks"}
    (work / "well").touch()
    await_drains(slurm)


def test_a_devices_name_reaches_scontrol_as_one_argument(slurm, tree, start):
    name = "x;touch${IFS}owned`id` State=DOWN"
    devices = tree / "sys/class/infiniband"
    (devices / "mlx5_1").rename(devices / name)
    start(spec='version: 1\ngroups: {compute: {ports: ["x*"], rate: 800}}\n')
    await_drains(slurm, n1=f"ripstop: rate_low {name}:1")


@both_versions
def test_the_manuals_uninstall_takes_back_only_ripstops_own(slurm):
    slurm.drain("n1", DOWN)
    slurm.drain("n2", "not ripstop: a fan")
    slurm.run("bash", "-c", last_example("slurm.md"), status=None)
    assert slurm.drains() == {"n2": "not ripstop: a fan"}


def test_fifty_agents_and_the_breaker(slurm, work):
    def settings(name):
        return {"slurm": {"drain": True, "node": name, "partitions": ["extra"]}}, slurm.env

    with BreakerFleet(work, EXTRA, settings) as hosts:
        hosts.survives_a_bad_spec(lambda: set(slurm.drains()), allowed=10)
        hosts.survives_a_switch_reboot(lambda: set(slurm.drains()))


@both_versions
def test_the_first_release_and_this_one_share_a_cluster(slurm, work):
    def settings(name):
        return {"slurm": {"drain": True, "node": name},
                "enforce": {"hold_down": "300ms", "max_out": "1%"}}, slurm.env

    # The first release would count the reasons that 24.11 has kept from earlier tests.
    slurm.run("scontrol", "update", "NodeName=n[1-2],c[01-50]", "Reason=none")
    with BreakerFleet(work, EXTRA[:4], settings) as hosts:
        hosts.survives_an_upgrade(lambda: set(slurm.drains()))


@pytest.fixture
def gate(slurm, tree, work):
    """Configures n1's gate, and returns a function that runs it as bare as Slurm does."""
    def configure(enforce=None, socket=work / "no-agent", **keys):
        tree.install_spec()
        config = slurm.write("gate-n1.yaml", json.dumps({
            "root": tree, "state_dir": work / "gate", "socket": socket,
            "slurm": {"conf": slurm.env["SLURM_CONF"], **keys},
            "enforce": {"hold_down": "0s", **(enforce or {})}}, default=str))
        bare = ["env", "-i", f"PATH={slurm.env.get('PATH', '')}", "SLURMD_NODENAME=n1"]
        return lambda status, *env: run(*bare, *env, BUILD / "ripstop", "gate", "--config", config,
                                        status=status).stderr

    return configure


@both_versions
def test_the_prolog_sends_the_job_elsewhere_and_the_health_check_resumes(slurm, tree, gate):
    await_idle(slurm)
    health_check = gate(enforce={"hold_down": "1s"})
    tree.inject("link-down", "mlx5_0")
    job = slurm.submit("true")
    eventually(lambda: slurm.job(job, "RestartCnt") == "1", every=0.2)
    eventually(lambda: slurm.job(job, "State") == "PENDING", every=0.2)
    slurm.hasten(job)  # else it rests for 2 min
    slurm.wait(job)
    assert slurm.job(job, "NodeList") == "n2"
    assert slurm.drains() == {"n1": DOWN}

    tree.repair("link-down", "mlx5_0")
    health_check(0)
    assert slurm.drains() == {"n1": DOWN}
    eventually(lambda: "resumed n1" in health_check(0), every=0.3)
    assert slurm.drains() == {}


def test_slurms_own_health_check_drains_and_resumes_without_an_agent(tree, work):
    tree.install_spec()
    config = json.dumps({"root": str(tree), "socket": str(work / "no-agent"),
                         "slurm": {"conf": "@DIR@/slurm.conf"}, "enforce": {"hold_down": "1s"}})
    with Slurm("HealthCheckProgram=@DIR@/gate\nHealthCheckInterval=1\n",
               {"gate": GATE, "gate-n1.yaml": config}) as lab:
        tree.inject("link-down", "mlx5_0")
        await_drains(lab, n1=DOWN)
        tree.repair("link-down", "mlx5_0")
        await_drains(lab)


def test_the_gate_fails_only_when_it_has_drained(slurm, tree, gate):
    tree.inject("mtu", "mlx5_0")
    assert "degraded" in gate()(0)
    tree.inject("link-down", "mlx5_0")
    said = gate(enforce={"dry_run": True})(0, JOB)
    assert "dry run: drained n1" in said and "this is a dry run" in said
    assert "slurm.drain is false" in gate(drain=False)(0, JOB)
    assert slurm.drains() == {}

    slurm.drain("n1", "fan")
    assert "someone else keeps it out (fan)" in gate()(0, JOB)
    assert slurm.drains() == {"n1": "fan"}
    slurm.resume("n1")

    slurm.drain("c[01-10]", DOWN)
    assert "may keep only 10 of 52 nodes out" in gate()(0)
    said = gate()(0, JOB)
    assert "job 7 starts on n1 although it is unfit" in said and "allows no more nodes out" in said
    slurm.resume("c01")
    gate()(2)
    assert slurm.drains()["n1"] == DOWN


def test_a_prolog_waits_a_while_for_the_ports_of_a_booting_node(slurm, tree, gate):
    tree.set_uptime(30)
    tree.inject("port-inactive", "mlx5_0")
    gate(port_wait="10m")
    log = tree / "prolog.log"
    prolog = Process([BUILD / "ripstop", "gate", "--config", slurm.dir / "gate-n1.yaml"], log,
                     {"SLURMD_NODENAME": "n1", "SLURM_JOB_ID": "7"})
    try:
        eventually(lambda: "n1 is unfit" in log.read_text())
        tree.repair("port-inactive", "mlx5_0")
        assert prolog.popen.wait(60) == 0 and slurm.drains() == {}
    finally:
        prolog.stop()

    tree.inject("port-inactive", "mlx5_0")
    gate(port_wait="1s")(2, JOB)
    assert slurm.drains() == {"n1": "ripstop: port_inactive mlx5_0:1 (booting)"}


def test_the_gate_asks_the_agent_which_remembers(slurm, tree, gate, agents):
    agent = agents(tree, tree.spec, {"enforce": {"hold_down": "0s"}})
    health_check = gate(socket=agent.socket)
    tree.inject("flap", "mlx5_0", 5)
    agent.await_verdict("unfit")
    health_check(2)
    assert agent.events("node_taken_out", by="gate")

    agent.stop()
    health_check(0)
    assert slurm.drains() == {"n1": "ripstop: link_flap mlx5_0:1"}
    agent.start().cli("clear", "link_flap")
    health_check(0)
    assert slurm.drains() == {}


def hang_on_both_nodes(slurm, agents, *flags, watch="step"):
    """A job with one rank on each node, which hangs at once."""
    sockets = " ".join(str(agent.socket) for agent in agents)
    rank = slurm.write("rank", f'#!/bin/bash\nsockets=({sockets})\n'
                       'RIPSTOP_SOCKET=${sockets[SLURM_NODEID]} exec @DIR@/hang "$WATCH"\n')
    return slurm.submit(f"trap '' USR1; srun {rank}", "--nodes=2", *flags, env={"WATCH": watch})


def actions(agents, job):
    return [event["action"] for agent in agents for event in agent.events("job_action", job=job)]


@both_versions
def test_a_hung_job_is_requeued_once_a_run_up_to_the_cap(slurm, start):
    both = [start(node, on_stall="requeue", max_requeues=1) for node in ("n1", "n2")]
    job = hang_on_both_nodes(slurm, both)
    eventually(lambda: slurm.job(job, "RestartCnt") == "1", every=0.2)
    slurm.wait(job, "PENDING")
    slurm.hasten(job)
    eventually(lambda: sorted(actions(both, job)) == ["note", "requeue"], 150, every=0.2)
    assert (slurm.job(job, "State"), slurm.job(job, "RestartCnt")) == ("RUNNING", "1")


def test_two_nodes_signal_a_job_once(slurm, start):
    both = [start(node, on_stall="signal") for node in ("n1", "n2")]
    job = hang_on_both_nodes(slurm, both)
    for agent in both:
        agent.await_event("watch_stalled", job=job)
    eventually(lambda: slurm.output(job).count("got USR1") >= 2)
    both[1].await_sweeps(30)
    assert actions(both, job) == ["signal"]
    assert slurm.output(job).count("got USR1") == 2


@both_versions
def test_a_note_keeps_the_jobs_words_as_text(slurm, start):
    both = [start(node) for node in ("n1", "n2")]
    job = hang_on_both_nodes(slurm, both, "--hold", watch="$(touch owned); Priority=0")
    slurm.run("scontrol", "update", f"JobId={job}", "AdminComment=the site's own")
    slurm.run("scontrol", "release", job)
    eventually(lambda: actions(both, job) == ["note"])
    comment = slurm.job(job, "admin_comment")
    assert comment.startswith("the site's own [ripstop: run=0")
    assert "watch $(touch owned); Priority=0 of rank" in comment
    assert slurm.job(job, "State") == "RUNNING"


def test_only_the_owners_watch_cancels_a_job_and_only_that_task(slurm, start, background):
    assert os.getuid() == 0, "submitting a job as another user needs root"
    agent = start(on_stall="cancel")
    theirs = slurm.submit("sleep 600", "--nodelist=n1", "--uid=nobody", "--output=/dev/null")
    ours = slurm.submit("sleep 600", "--nodelist=n1", "--array=1-2")  # its id is that of task 2
    slurm.wait(theirs, "RUNNING")
    slurm.wait(f"{ours}_2", "RUNNING")
    for job in (theirs, ours):
        background(slurm.dir / "hang", "step",
                   env={"RIPSTOP_SOCKET": str(agent.socket), "RIPSTOP_JOB": job})
    assert "uid 0" in agent.await_event("job_action_refused", job=theirs)["message"]
    slurm.wait(f"{ours}_2", "CANCELLED")
    assert slurm.job(f"{ours}_1", "State") == "RUNNING"
    assert (slurm.job(theirs, "State"), slurm.job(theirs, "admin_comment")) == ("RUNNING", "(null)")
