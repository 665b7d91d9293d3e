"""Agents that probe with real traffic, between soft-RoCE ports on a bridge."""
import os
import signal
from pathlib import Path

import pytest
from harness import eventually
from harness.fabric import is_helper
from harness.slurm_stand_in import Slurm
from harness.soft_roce import Switch, sh

# The guest is emulated, so the agents poll less often than in other tests.
CALM = {"intervals": {"state": "1s", "counters": "2s"}}
PATIENCE = 300


@pytest.fixture(scope="module")
def switch():
    return Switch(4)


def wait(condition):
    """Asks seldom, since the probe needs the guest's processors."""
    return eventually(condition, PATIENCE, every=1)


def helpers():
    return [int(path.name) for path in Path("/proc").glob("[0-9]*") if is_helper(path.name)]


def await_nothing_left(switch):
    wait(lambda: not helpers() and not switch.queue_pairs())


def returning(slurm, **more):
    return {**CALM, **slurm.config(drain=True),
            "enforce": {"hold_down": "0s", "return_probe": True}, **more}


def waits_for(agent):
    return agent.status()["enforce"][0]["waits_for"] or ""


def test_a_node_with_one_port_proves_it_with_a_peer(switch, agents, work):
    slurm = Slurm(work)
    (work / "token").write_text("secret\n")
    token = {"token_file": work / "token"}
    peer = agents("/", switch.spec(1), {**CALM, **token})
    agent = agents("/", switch.spec(0), returning(slurm, probe={"peers": peer.address}, **token))
    with switch.loss(0, 15):
        sh("ip link set switch0 down")
        wait(slurm.reason)
        sh("ip link set switch0 up")
        wait(lambda: "roce0:1 lost" in waits_for(agent))
        assert slurm.reason() and peer.faults() == []

        # A partner that dies in the middle of a probe is no evidence against the link.
        wait(lambda: peer.metric("ripstop_probe_running") and switch.queue_pairs())
        peer.kill()
    wait(lambda: "roce0:1 was not tested" in waits_for(agent))
    assert agent.verdict()["verdict"] != "unfit"
    peer.start()
    wait(lambda: not slurm.reason())
    assert agent.faults() == peer.faults() == []
    await_nothing_left(switch)


def test_a_node_stays_out_while_the_loss_lasts_and_returns_by_itself(switch, agents, work):
    slurm = Slurm(work)
    agent = agents("/", switch.spec(0, 1, 2), returning(slurm))
    with switch.loss(2, 15):
        agent.cli("probe", "--spec", agent.spec_file, status=2, timeout=PATIENCE)
        wait(lambda: "in the last, roce2:1 lost" in waits_for(agent))
        assert slurm.reason() == "ripstop: probe_failed roce2:1"
        assert not agent.events("node_put_back")
    wait(lambda: not slurm.reason())
    assert agent.events("return_check_passed") and agent.faults() == []
    await_nothing_left(switch)


def test_a_probe_stops_for_a_real_queue_pair(switch, agents, background):
    agent = agents("/", switch.spec(2, 3), {"intervals": {"counters": "1h"}})
    agent.call("POST", "/v1/probe/open", {"session": "s", "idle": "5m"})
    assert switch.queue_pairs()
    job = background("ibv_ud_pingpong", "-d", "roce3", "-g", "1")
    assert "has begun to use roce3" in wait(lambda: agent.events("probe_stopped"))[0]["message"]
    wait(lambda: not helpers())
    assert agent.faults() == [] and job.popen.poll() is None


def test_a_killed_agent_or_helper_leaves_nothing(switch, agents):
    def kill_a_helper():
        """If its probe ends first, a helper of the next one is killed."""
        if len({qp["ifname"] for qp in switch.queue_pairs()}) == 4 and (running := helpers()):
            os.kill(running[0], signal.SIGKILL)
        return any("not_tested" in event["results"].values()
                   for event in agent.events("probe_finished"))

    await_nothing_left(switch)
    agent = agents("/", switch.spec(), {**CALM, "probe": {"every": "1s"}})
    wait(kill_a_helper)
    wait(switch.queue_pairs)
    agent.kill()
    await_nothing_left(switch)
    del agent.config["probe"]
    assert not agent.start().events("finding_raised", code="probe_failed")
