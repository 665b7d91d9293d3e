"""Real PyTorch jobs under torchrun and Slurm, each with a trouble on a rank drawn at random."""
import json
import random

import pytest
from harness import BUILD, RELEASE, eventually, free_port, run
from harness.training import (ENV, NEWEST, OLDER, TROUBLES, explain, is_named, program, traced,
                              train)
from simnode import Node

FLEET = "For the whole job: ripstop fleet explain "


@pytest.fixture
def agent(agents, small):
    return agents(small)


def torchrun(agent, work, job, world, *flags, period="5s", version=NEWEST, status=1):
    """Runs the job to its end. Returns its standard error, and the explanation afterwards."""
    done = run(*traced(agent, "--period", period, "--kill", "--grace", "1s"),
               program(version, "torchrun"), "--nproc-per-node", world, "--master-addr",
               "127.0.0.1", "--master-port", free_port(), *flags, *job,
               env=ENV, cwd=work, status=status, timeout=600)
    assert FLEET in done.stderr and "tracing is off" not in done.stderr, done.stderr
    return done.stderr, explain(agent, done.stderr.split(FLEET)[1].split()[0])


def assert_named(log, explanation, trouble, rank):
    assert is_named(explanation, trouble, rank), json.dumps(explanation, indent=1)
    assert f"warning: Rank {rank} " in log and log.count(FLEET) == 1, log


@pytest.mark.parametrize("trouble, shape, world", [
    ("loader", "ddp", 2), ("deadlock", "subgroups", 4), ("gil", "plain", 2), ("stop", "plain", 2),
])
def test_a_stall_is_in_the_jobs_log_before_the_kill(agent, work, trouble, shape, world):
    rank = random.randrange(world)
    log, explanation = torchrun(agent, work, train(trouble, rank, "--shape", shape), world,
                                status=None)
    assert_named(log, explanation, trouble, rank)
    assert TROUBLES[trouble][1] in log.split("warning: signalling")[0]


@pytest.mark.parametrize("trouble, world", [
    ("exception", 2), ("other_collective", 3), ("other_size", 3), ("slow", 3),
])
def test_a_job_that_ends(agent, work, trouble, world):
    rank = random.randrange(world)
    log, explanation = torchrun(agent, work, train(trouble, rank), world, status=None,
                                period="5s" if trouble.startswith("other") else "10m")
    assert_named(log, explanation, trouble, rank)


def test_an_elastic_restart_is_kept_apart(agent, work):
    rank = random.randrange(2)
    log, explanation = torchrun(agent, work, train("exception", rank), 2, "--max-restarts", 1,
                                period="10m", status=0)
    assert f"warning: Rank {rank} " in log and log.count(FLEET) == 1, log
    assert explanation["cause"]["kind"] == "none"


def test_an_older_pytorch(agent, work):
    rank = random.randrange(3)
    log, explanation = torchrun(agent, work, train("other_size", rank), 3, version=OLDER,
                                status=None)
    assert_named(log, explanation, "other_size", rank)


def test_two_nodes_under_slurm(slurm, agents, work):
    nodes = {name: agents(Node.create(work / f"tree-{name}", adapters=2, gpus=0, small=True,
                                      hostname=name)) for name in ("n1", "n2")}
    rank = random.randrange(4)
    for name, agent in nodes.items():
        (work / name).symlink_to(agent.socket.parent)
    job = slurm.submit(
        f"srun sh -c 'exec {RELEASE}/ripstop run --trace --period 5s "
        f"--socket {work}/$SLURMD_NODENAME/socket -- {program(NEWEST, 'torchrun')} --nnodes 2 "
        f"--node-rank $SLURM_NODEID --nproc-per-node 2 --master-addr 127.0.0.1 "
        f"--master-port {free_port()} {' '.join(train('deadlock', rank))}'", "-N2", env=ENV)
    try:
        eventually(lambda: slurm.output(job).count(f"{FLEET}{job}\n") >= 2, 600, every=0.2)
        done = run(BUILD / "ripstop-fleet", "explain", job, "--json", "--nodes",
                   ",".join(agent.address for agent in nodes.values()), status=None)
        assert json.loads(done.stdout)["cause"]["rank"] == rank, done.stdout
        # The other node's ranks only wait, and its log must not blame one of them.
        named = [line for line in slurm.output(job).splitlines() if "warning: Rank" in line]
        assert named and all(f"Rank {rank} " in line for line in named), named
        assert "take_both" in slurm.output(job)
    finally:
        slurm.reset()
