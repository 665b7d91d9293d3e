"""What else Slurm and the operator do to a node that Ripstop holds, on a real Slurm."""
import shutil
import socket
import time

import pytest
from harness import eventually
from harness.damage import DAMAGE, back_up
from harness.slurm import Slurm, both_versions, newer_version
from simnode import Node

DOWN = "ripstop: link_down mlx5_0:1"
EPILOG = "#!/bin/sh\n[ ! -e @DIR@/fail-epilog ]\n"
POWER_SAVING = "SuspendProgram=/bin/true\nResumeProgram=/bin/true\nSuspendTime=3600\n"
CONF = POWER_SAVING + """Epilog=@DIR@/epilog
RebootProgram=/bin/true
ResumeTimeout=3600
SuspendExcNodes=n[1-2],c[1-4],spare
SlurmdTimeout=0
PartitionName=extra Nodes=c[1-4]
PartitionName=cloud Nodes=asleep
"""


@pytest.fixture(scope="module")
def cluster(slurm_version):
    # The other nodes have no slurmd: their port is held here, and refuses connections.
    with socket.socket() as nowhere:
        nowhere.bind(("127.0.0.1", 0))
        address = f"NodeAddr=127.0.0.1 Port={nowhere.getsockname()[1]}"
        nodes = "".join(f"NodeName={name} {address}\n"
                        for name in ["c1", "c2", "c3", "c4", "spare", "asleep State=CLOUD"])
        with Slurm(nodes + CONF, {"epilog": EPILOG}, slurm_version) as lab:
            yield lab


@pytest.fixture
def slurm(cluster):
    (cluster.dir / "fail-epilog").unlink(missing_ok=True)
    cluster.reset()
    return cluster


@pytest.fixture
def tree(work):
    return Node.create(work / "tree", adapters=2, gpus=1)


@pytest.fixture
def start(slurm, agents, tree):
    def start(node="n1", **enforce):
        return agents(tree, tree.spec, {"slurm": {"drain": True, "node": node},
                                        "enforce": {"hold_down": "300ms", **enforce}}, slurm.env)

    return start


def await_standing(agent, **expected):
    def reached():
        [standing] = agent.status()["enforce"]
        assert {key: standing[key] for key in expected} == expected
        return standing

    return eventually(reached, 90, every=0.1)


def await_drains(slurm, **expected):
    eventually(lambda: slurm.drains() == expected, 90, every=0.1)


def running_job(slurm):
    job = slurm.submit("sleep 600", "--nodelist=n1")
    slurm.wait(job, "RUNNING", 180)
    return job


def end(slurm, job):
    slurm.run("scancel", job)
    slurm.wait(job, "CANCELLED")


@both_versions
def test_a_node_stays_out_for_a_reboot_that_was_asked_for(slurm, tree, start):
    running_job(slurm)
    agent = start()
    tree.inject("link-down", "mlx5_0")
    await_drains(slurm, n1=DOWN)
    slurm.run("scontrol", "reboot", "ASAP", "n1")
    try:
        tree.repair("link-down", "mlx5_0")
        eventually(lambda: "reboot" in str(agent.status()["notes"]) or not slurm.drains())
        agent.await_sweeps(10)
        assert slurm.drains() == {"n1": DOWN}
    finally:
        slurm.run("scontrol", "cancel_reboot", "n1")
    await_drains(slurm)


@both_versions
def test_a_maintenance_outlasts_two_reboots(slurm_version, agents, tree):
    with Slurm("RebootProgram=/bin/true\nReturnToService=2\n", version=slurm_version) as slurm:
        agent = agents(tree, tree.spec, {"slurm": {"drain": True, "node": "n1"},
                                         "enforce": {"hold_down": "0s"}}, slurm.env)
        agent.call("POST", "/v1/maintenance", {"for": "1h", "drain": True})
        await_drains(slurm, n1="ripstop: maintenance")
        for _ in range(2):
            agent.stop()
            # Slurm times boots in whole seconds, and would take the last one for the next.
            later = time.time() + 3
            eventually(lambda: time.time() > later)
            slurm.run("scontrol", "reboot", "n1")
            await_drains(slurm, n1="ripstop: maintenance : reboot issued")
            slurm.reboot("n1")
            agent.start()
            await_drains(slurm, n1="ripstop: maintenance")
        agent.cli("maintenance", "--end")
        await_drains(slurm)


@both_versions
def test_a_node_stays_out_for_a_power_down_that_was_asked_for(slurm_version, agents, tree):
    # Slurm cannot call a power-down off, so this takes a cluster of its own.
    with Slurm(POWER_SAVING, version=slurm_version) as slurm:
        running_job(slurm)
        slurm.drain("n1", DOWN)
        slurm.run("scontrol", "update", "NodeName=n1", "State=POWER_DOWN_ASAP")
        agent = agents(tree, tree.spec, {"slurm": {"drain": True, "node": "n1"},
                                         "enforce": {"hold_down": "0s"}}, slurm.env)
        eventually(lambda: "power-down" in str(agent.status()["notes"]) or not slurm.drains())
        assert slurm.drains() == {"n1": DOWN}


@both_versions
def test_a_node_whose_epilog_failed_under_our_drain_stays_out(slurm, tree, start):
    job = running_job(slurm)
    agent = start()
    tree.inject("link-down", "mlx5_0")
    await_drains(slurm, n1=DOWN)
    (slurm.dir / "fail-epilog").touch()
    end(slurm, job)
    assert slurm.drains() == {"n1": DOWN}
    tree.repair("link-down", "mlx5_0")
    eventually(lambda: slurm.drains() != {"n1": DOWN}, every=0.1)
    assert slurm.drains() == {"n1": "Epilog error"}
    agent.await_event("node_left_alone")

    # The old failure does not keep it out after the next fault.
    slurm.resume("n1")
    tree.inject("link-down", "mlx5_0")
    await_drains(slurm, n1=DOWN)
    tree.repair("link-down", "mlx5_0")
    await_drains(slurm)


@newer_version
@pytest.mark.parametrize("returned_by", ["ripstop", "administrator"])
def test_a_later_drain_of_slurms_does_not_pass_for_ours(slurm, tree, start, returned_by):
    job = running_job(slurm)
    agent = start(hold_down="300ms" if returned_by == "ripstop" else "1h")
    tree.inject("link-down", "mlx5_0")
    await_drains(slurm, n1=DOWN)
    await_standing(agent, out=True)
    tree.repair("link-down", "mlx5_0")
    if returned_by == "administrator":
        agent.await_verdict("fit")
        slurm.resume("n1")
    await_standing(agent, out=False)
    (slurm.dir / "fail-epilog").touch()
    end(slurm, job)
    assert not slurm.drains()["n1"].startswith("ripstop:")


@both_versions
def test_a_node_that_powers_up_for_a_job_is_not_drained(slurm, tree, start):
    job = slurm.submit("true", "--partition=cloud")
    eventually(lambda: "POWERING_UP" in slurm.out("scontrol", "show", "node", "asleep",
                                                  status=None), every=0.3)
    tree.set_uptime(30)
    tree.inject("port-inactive", "mlx5_0")
    agent = start("asleep")
    eventually(lambda: "powers up" in str(agent.status()["notes"]) or slurm.drains())
    assert (slurm.job(job, "State"), slurm.drains()) == ("CONFIGURING", {})

    agent.stop()
    agent.config["slurm"]["port_wait"] = "1s"
    said = agent.start().cli("gate", "--config", agent.config_file,
                             env={**slurm.env, "SLURM_JOB_ID": job}).stderr
    assert "a drain would kill the job" in said
    assert agent.events("node_used_unfit", job=job)
    assert (slurm.job(job, "State"), slurm.drains()) == ("CONFIGURING", {})
    slurm.run("scontrol", "update", "NodeName=asleep", "State=DOWN", "Reason=the test is over")


@both_versions
def test_only_nodes_that_we_hold_fill_the_breaker(slurm, tree, start):
    slurm.drain("c[1-4]", DOWN)
    slurm.resume("c1")
    slurm.run("scontrol", "update", "NodeName=c2", "State=DOWN", f"Reason={DOWN}")
    slurm.drain("c3", f"{DOWN} (booting) : Not responding")
    tree.inject("link-down", "mlx5_0")
    agent = start()
    assert eventually(lambda: agent.events("node_taken_out") or agent.events("breaker_tripped"))
    assert slurm.drains()["n1"] == DOWN
    slurm.run("scontrol", "update", "NodeName=c2", "State=RESUME", status=None)


@both_versions
def test_the_breaker_also_holds_for_a_node_outside_its_partitions(slurm, agents, tree):
    slurm.drain("c[1-2]", DOWN)
    tree.inject("link-down", "mlx5_0")
    agent = agents(tree, tree.spec, {"slurm": {"drain": True, "node": "c3", "partitions": ["lab"]}},
                   slurm.env)
    eventually(lambda: agent.events("node_taken_out") or agent.events("breaker_tripped"))
    assert slurm.drains() == {"c1": DOWN, "c2": DOWN}


@both_versions
def test_a_read_asks_for_one_node_unless_it_is_in_no_partition(slurm, tree, start):
    def downloads():
        return [line.split(")")[1].split()[0] for line in slurm.out("sdiag").splitlines()
                if line.split()[:1] == ["REQUEST_NODE_INFO"]]

    before = downloads()
    agent = start()
    agent.call("POST", "/v1/maintenance", {"for": "1h", "drain": True})
    agent.await_event("node_empty")
    assert downloads() == before
    agent.stop()

    tree.inject("link-down", "mlx5_0")
    start("spare").await_event("node_taken_out")
    assert DOWN in slurm.out("scontrol", "show", "node", "spare")


@both_versions
def test_a_maintenance_drains_past_a_full_breaker_and_says_when_it_is_empty(slurm, start):
    job = running_job(slurm)
    slurm.drain("c[1-2]", DOWN)
    agent = start()
    agent.call("POST", "/v1/maintenance", {"for": "1h", "reason": "rack 7", "drain": True})
    await_standing(agent, out=True, maintenance=True, counted=False, empty=False)
    assert slurm.drains()["n1"] == "ripstop: maintenance: rack 7"
    end(slurm, job)
    await_standing(agent, empty=True)
    agent.cli("maintenance", "--end")
    await_drains(slurm, c1=DOWN, c2=DOWN)


@both_versions
def test_a_stale_count_of_cpus_does_not_hide_that_a_node_is_down(slurm, tree, start):
    running_job(slurm)
    assert slurm.out("sinfo", "-h", "-n", "n1,n2", "-t", "mixed", "-o", "%N") == "n1"
    slurm.run("scontrol", "update", "NodeName=n1", "State=DOWN", "Reason=fan")
    try:
        tree.set_uptime(30)
        tree.inject("link-down", "mlx5_0")
        await_standing(start(), other="fan")
    finally:
        slurm.run("scontrol", "update", "NodeName=n1", "State=RESUME")


def lose_journal(agent):
    agent.stop()
    for path in agent.state.glob("journal.db*"):
        path.unlink()


def test_after_a_lost_journal_a_node_waits_for_clear_or_a_reboot(slurm, tree, start):
    agent = start()
    for cure in ["clear", "reboot"]:
        tree.inject("xid", "gpu0", 79)
        reason = await_standing(agent, out=True, broken=True)["reason"]
        assert reason.startswith("ripstop: gpu_xid 0000:13:00.0 (Xid 79)")
        lose_journal(agent)
        (tree / "dev/kmsg").write_text("")  # as when later lines have overwritten it
        agent.start().await_event("node_held")
        agent.restart().await_sweeps(10)
        assert slurm.drains() == {"n1": reason}
        if cure == "clear":
            assert "n1 is still out" in agent.cli("clear", "link_flap", status=1).stdout
            assert "and returns now" in agent.cli("clear", "gpu_xid").stdout
        else:
            lose_journal(agent)
            tree.inject("reboot")
            agent.start()
        await_drains(slurm)


@pytest.mark.parametrize("how", DAMAGE)
def test_no_damage_to_the_journal_returns_a_node(slurm, tree, start, how):
    agent = start()
    back_up(agent.state)
    agent.cli("report", "disk", "--severity", "critical", "--message", "broken")
    reason = await_standing(agent, out=True)["reason"]
    agent.stop()
    DAMAGE[how](agent.state)
    agent.start().await_event("node_held")
    assert "journal_damaged" in agent.cli("status", status=1).stdout
    agent.stop()
    tree.inject("reboot")  # which does not repair a disk
    agent.start().await_sweeps(10)
    assert slurm.drains() == {"n1": reason}
    agent.cli("clear", "journal_damaged")
    await_drains(slurm)


@pytest.mark.parametrize("fault", [("xid", "gpu0", 79), ("link-down", "mlx5_0")],
                         ids=lambda fault: fault[0])
def test_a_diskless_node_returns_after_a_reboot(slurm, tree, start, fault):
    agent = start()
    tree.inject(*fault)
    await_standing(agent, out=True)
    agent.stop()
    shutil.rmtree(agent.state)
    if fault[0] == "link-down":
        tree.repair(*fault)
    tree.inject("reboot")
    agent.start()
    await_drains(slurm)
    assert not agent.events("journal_damaged")


def test_clear_lifts_the_latch_by_the_device_and_says_what_is_left(slurm, tree, start):
    agent = start(bounce={"count": 1}, hold_down="1h")
    tree.inject("flap", "mlx5_1", 5)
    await_standing(agent, latched=True)
    said = agent.cli("clear", "link_flap", "mlx5_1").stdout
    assert "n1 is still out" in said and "waits for the hold-down time" in said
    agent.await_event("node_unlatched")


def test_a_dry_run_shows_the_breaker_and_the_drains_that_stand(slurm, tree, start):
    tree.inject("link-down", "mlx5_0")
    agent = start()
    await_drains(slurm, n1=DOWN)
    agent.stop()
    tree.repair("link-down", "mlx5_0")
    agent.config["enforce"]["dry_run"] = True
    agent.start().await_event("node_left_out")
    assert f"n1 is really out ({DOWN})" in agent.cli("status").stdout
    assert agent.metric("ripstop_enforce_out") == 1

    slurm.resume("n1")
    slurm.drain("c1", DOWN)
    tree.inject("slow-cable", "mlx5_0")
    breaker = await_standing(agent, out=True, really_out=False, counted=True)["breaker"]
    assert (breaker["allowed"], breaker["out"]) == (2, 1) and breaker["nodes"] >= 6
