"""A job that arrives while a probe runs, on a simulated node."""
import pytest
from harness import BUILD, eventually
from harness.agent import SLOW
from harness.fabric import Fabric
from harness.probes import Rack
from simnode import Node


@pytest.fixture
def node(work):
    return Node.create(work / "node", fabric="roce", adapters=3, gpus=0)


@pytest.fixture
def fabric(work, node):
    return Fabric(work / "fabric", node)


def start(background, fabric, node, *argv):
    running = background(BUILD / "ripstop", "probe", "--root", node, *argv, env=fabric.env)
    eventually(lambda: fabric.log(node, "mlx5_1"))
    return running


def test_a_job_that_arrives_stops_the_probe(fabric, node, background):
    fabric.set(node, "mlx5_1", hang="write")
    running = start(background, fabric, node)
    fabric.use(node, "mlx5_2", "slurm:7")
    assert running.popen.wait(60) == 3
    assert "the probe was stopped, since slurm:7 has begun to use mlx5_2" in running.log
    assert not fabric.helpers()


@pytest.mark.parametrize("argv, spec", [(["--force"], ""), ([], "ignore: [mlx5_2]")])
def test_unless_it_is_forced_or_the_device_is_ignored(fabric, node, background, argv, spec):
    node.install_spec(f"version: 1\n{spec}\n")
    fabric.set(node, "mlx5_1", delay=700)
    running = start(background, fabric, node, *argv)
    fabric.use(node, "mlx5_2", "slurm:7")
    assert running.popen.wait(60) == 0, running.log


def test_an_agent_looks_for_jobs_without_reading_counters(work, agents):
    rack = Rack(work, agents)
    node = rack.node(2)
    rack.fabric.set(node, "mlx5_1", delay=1500)
    agent = rack.agent(node, {"intervals": SLOW, "probe": {"every": "1s"}})
    eventually(lambda: rack.opened(node))
    before = agent.metric("ripstop_sweeps_total", part="counters")
    agent.await_event("probe_finished")
    assert agent.metric("ripstop_sweeps_total", part="counters") - before <= 2
