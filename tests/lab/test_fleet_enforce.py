"""ripstop fleet status, and maintenance --drain, against a real slurmctld."""
import signal

import pytest
from harness import BUILD, eventually
from harness.fleets import Fleet, fleet, fleet_json, rows, slurm_with_idle_nodes

NAMES = ["n1", "n2", *(f"c{number}" for number in range(1, 5))]


@pytest.fixture(scope="module")
def cluster():
    with slurm_with_idle_nodes(NAMES[2:]) as lab:
        yield lab


@pytest.fixture
def slurm(cluster):
    cluster.reset()
    return cluster


def enforcing(work, slurm, **enforce):
    work.mkdir(exist_ok=True)
    (work / "token").write_text("secret\n")
    hosts = Fleet(work, len(NAMES), config={"token_file": work / "token",
                                            "enforce": {"hold_down": "300ms", **enforce}})
    hosts.flags = ["--nodes", hosts.hostlist, "--token-file", work / "token"]
    for name, agent in zip(NAMES, hosts.agents):
        agent.config["slurm"], agent.env = {"drain": True, "node": name}, slurm.env
    return hosts


def marked(hosts, mark):
    nodes = fleet_json("status", *hosts.flags)["nodes"]
    return [name for name, node in zip(NAMES, nodes) if mark in node["marks"]]


def test_a_dry_run_foretells_who_is_out_after_the_breaker(work, slurm):
    def inject_faults(hosts):
        for index, event in (3, "node_taken_out"), (2, "node_taken_out"), (1, None):
            hosts.nodes[index].inject("slow-cable", "mlx5_1")
            hosts.agents[index].await_verdict("unfit")
            if event:
                hosts.agents[index].await_event(event)

    with enforcing(work / "dry", slurm, dry_run=True) as hosts:
        inject_faults(hosts)
        eventually(lambda: marked(hosts, "would_be_blocked") == ["n2"], every=0.2)
        assert marked(hosts, "would_be_out") == ["c1", "c2"] and slurm.drains() == {}
        assert marked(hosts, "takes_jobs") == ["n2", "c1", "c2"] and not marked(hosts, "out")

    with enforcing(work / "real", slurm) as hosts:
        inject_faults(hosts)
        hosts.agents[1].await_event("breaker_tripped")
        assert marked(hosts, "out") == sorted(slurm.drains()) == ["c1", "c2"]
        nodes = fleet_json("status", *hosts.flags)["nodes"]
        assert "the breaker" in nodes[1]["marks"]["takes_jobs"]
        assert nodes[3]["since"] <= nodes[2]["since"] and "rate_low mlx5_1:1" in nodes[2]["reason"]
        assert [row[2] for row in rows(fleet("check", *hosts.flags, status=2).stdout)[:2]] == [
            "rate_low mlx5_1:1 [takes_jobs]", "rate_low mlx5_1:1 [out]"]


def test_a_drain_waits_until_the_nodes_are_empty(work, slurm, background):
    job = slurm.submit(f"until [ -e {work}/done ]; do sleep 0.1; done", "-w", "n1")
    slurm.wait(job, "RUNNING")
    with enforcing(work, slurm) as hosts:
        order = ["maintenance", "--for", "1h", "--reason", "new optics", "--drain"]
        many = background(BUILD / "ripstop", "fleet", *order, *hosts.flags, "--timeout", "90s")
        eventually(lambda: f"5 of 6 nodes are empty; waiting for {hosts.agents[0].address}\n"
                   in many.log)
        one = background(BUILD / "ripstop", *order, "--socket", hosts.agents[0].socket)
        eventually(lambda: "jobs still run" in one.log)
        assert "and empty" not in hosts.agents[0].cli(*order, "--no-wait").stdout
        eventually(lambda: "jobs still run" in hosts.agents[0].cli("maintenance").stdout, every=0.2)
        assert sorted(slurm.drains()) == sorted(NAMES) and marked(hosts, "out") == NAMES
        assert many.popen.poll() is None and one.popen.poll() is None

        (work / "done").touch()
        assert many.popen.wait(120) == 0 and many.log.endswith("6 nodes: 6 empty\n")
        assert one.popen.wait(120) == 0 and one.log.endswith("out of service, and empty\n")
        slurm.wait(job)
        fleet("maintenance", "--end", *hosts.flags)
        eventually(lambda: not slurm.drains(), every=0.2)


def test_a_second_drain_does_not_answer_from_before_a_return_by_hand(work, slurm, agents, small):
    agent = agents(small, small.spec, {"slurm": {"drain": True, "node": "n1"}}, slurm.env)
    order = ["maintenance", "--for", "1h", "--drain"]
    assert "and empty" in agent.cli(*order).stdout
    assert "and empty" not in agent.cli(*order, "--no-wait").stdout
    agent.cli(*order)

    def start_job():
        slurm.run("scontrol", "update", "NodeName=n1", "State=UNDRAIN", status=None)
        return slurm.job(job, "State") == "RUNNING"

    job = slurm.submit("sleep 600", "-w", "n1")
    agent.process.popen.send_signal(signal.SIGSTOP)  # or it may drain again before the job starts
    try:
        eventually(start_job, 120, every=2)
    finally:
        agent.process.popen.send_signal(signal.SIGCONT)
    assert "and empty" not in agent.cli(*order, "--no-wait").stdout
    eventually(lambda: "jobs still run" in agent.cli("maintenance").stdout, 90, every=0.2)


def test_a_node_with_a_suspended_job_is_not_empty(slurm, agents, small):
    jobs = [slurm.submit("sleep 600", "-w", nodes) for nodes in ("n[1-2]", "n2")]
    for job in jobs:
        slurm.wait(job, "RUNNING")
        slurm.run("scontrol", "suspend", job)
    agent = agents(small, small.spec, {"slurm": {"drain": True, "node": "n1"}}, slurm.env)
    agent.cli("maintenance", "--for", "1h", "--drain", "--no-wait")
    eventually(lambda: "jobs still run" in agent.cli("maintenance").stdout, 90, every=0.2)
    assert not agent.events("node_empty")
    slurm.run("scancel", jobs[0])
    eventually(lambda: agent.events("node_empty"), 90, every=0.2)
    slurm.run("scancel", jobs[1])


def test_a_maintenance_that_ends_first_does_not_pass_for_an_empty_node(work, slurm):
    slurm.wait(slurm.submit("sleep 600", "-w", "n1"), "RUNNING")
    with enforcing(work, slurm) as hosts:
        order = ["maintenance", "--for", "1s", "--drain"]
        assert "before the node was empty" in hosts.agents[0].cli(*order, status=3).stderr
        node = fleet_json(*order, *hosts.flags, status=3)["nodes"][0]
        assert node["result"] == "failed" and "before the node was empty" in node["detail"]
