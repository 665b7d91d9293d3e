"""`ripstop probe` with real traffic, between four soft-RoCE ports on a bridge."""
import os
import signal
from pathlib import Path

import pytest
from harness import BUILD, eventually, fabric, faults, run, tool
from harness.fabric import is_helper, results
from harness.soft_roce import Switch, address, changed, sh


@pytest.fixture(scope="module")
def switch():
    return Switch(4)


def probe(*argv):
    report = fabric.probe(*argv, timeout=180)
    print(report["reason"], *report["ports"], *report["paths"], sep="\n")
    return report


def helpers():
    return [int(path.name) for path in Path("/proc").glob("[0-9]*") if is_helper(path.name)]


@pytest.fixture(autouse=True)
def nothing_is_left(switch):
    yield
    eventually(lambda: not helpers() and not switch.queue_pairs())


def paths_of(report, port):
    return [path for path in report["paths"] if port in (path["from"], path["to"])]


def test_healthy_ports_pass(switch):
    for _ in range(2):
        report = probe()
        assert (report["verdict"], report["findings"]) == ("fit", [])
        assert results(report) == dict.fromkeys(switch.ports, "passed")
        assert all(path["loss"] == 0 and path["latency_us"] > 0 and path["gbps"] > 0
                   for path in report["paths"])


def test_loss_behind_one_port_names_it_alone(switch):
    with switch.loss(2, 15):
        report = probe()
    assert (report["verdict"], faults(report)) == ("unfit", [("probe_failed", "roce2:1")])
    losses = [path["loss"] for path in paths_of(report, "roce2:1")]
    assert 0.1 < sum(losses) / len(losses) < 0.2


def test_a_port_that_answers_pings_and_takes_no_writes_is_named_alone(switch):
    with switch.drop(f"ip daddr {address(0)} @th,64,8 7"):  # the opcode RDMA WRITE Middle
        report = probe()
    assert faults(report) == [("probe_failed", "roce0:1")]
    assert {(path["result"], path["loss"]) for path in report["paths"]
            if path["to"] == "roce0:1"} == {("broken", 0)}
    assert report["ports"][1]["errors"]["completer_retry_err"] > 0


def test_a_small_mtu_at_the_switch_names_that_port_alone(switch):
    with switch.mtu(1, 600):
        report = probe()
    assert faults(report) == [("probe_failed", "roce1:1")]
    assert all("1024 bytes" in path["reason"] and "MTU" in path["reason"]
               for path in paths_of(report, "roce1:1"))


def test_a_tight_cap_names_that_port_alone(switch):
    with switch.cap(3, 2):
        report = probe()
    assert faults(report) == [("probe_slow", "roce3:1")]
    assert report["ports"][3]["gbps"] < 0.0025


def test_a_block_between_one_pair_blames_neither(switch):
    with switch.block(0, 3):
        report = probe()
    assert report["verdict"] == "degraded"
    assert results(report) == {"roce0:1": "failed_unclear", "roce1:1": "passed",
                               "roce2:1": "passed", "roce3:1": "failed_unclear"}


def two_ports(switch, work):
    (work / "spec.yaml").write_text(switch.spec(0, 1))
    return "--spec", work / "spec.yaml"


def test_a_host_that_drops_its_own_arp_blames_no_port(switch, work):
    setting = "/proc/sys/net/ipv4/conf/all/accept_local"
    with changed(f"echo 0 >{setting}; ip neighbour flush all", f"echo 1 >{setting}"):
        report = probe(*two_ports(switch, work))
    sh("ip neighbour flush all")
    assert (report["verdict"], report["findings"]) == ("unknown", [])


def test_a_port_with_a_job_is_refused_unless_forced(switch, work, background):
    job = background(tool("ibv_ud_pingpong"), "-d", "roce1", "-g", "1", "-s", "512")
    eventually(switch.queue_pairs)
    report = probe(*two_ports(switch, work))
    assert (report["verdict"], report["paths"]) == ("unknown", [])
    assert report["ports"][1]["reason"] == f"it is in use by pid:{job.pid}"
    assert probe("--force", *two_ports(switch, work))["verdict"] == "fit"

    run("ibv_ud_pingpong", "-d", "roce0", "-g", "1", "-s", "512", "-n", "1000", "127.0.0.1")
    assert job.popen.wait(60) == 0, job.log


def start(switch, background):
    running = background(BUILD / "ripstop", "probe", "--json")
    eventually(lambda: sum(qp["state"] in ("RTR", "RTS")
                           for qp in switch.queue_pairs()) == 12)
    return running


def test_a_probe_that_is_killed_leaves_nothing(switch, background):
    running = start(switch, background)
    assert len(helpers()) == 4
    running.kill()


def test_a_job_that_arrives_stops_the_probe(switch, background):
    running = start(switch, background)
    os.kill(running.pid, signal.SIGSTOP)  # or it may end before the job has started
    try:
        job = background(tool("ibv_rc_pingpong"), "-d", "roce1", "-g", "1")
        eventually(lambda: any(qp.get("pid") == job.pid for qp in switch.queue_pairs()))
    finally:
        os.kill(running.pid, signal.SIGCONT)
    assert running.popen.wait(120) == 3, running.log
    assert f"pid:{job.pid} has begun to use roce1" in running.log
    job.kill()


def test_a_port_without_an_address_is_told_to_get_one(switch, work):
    line = f"ip address %s {address(1)}/24 dev port1"
    with changed(line % "delete", line % "add"):
        report = probe(*two_ports(switch, work))
    assert report["verdict"] == "unknown"
    assert "only a link-local address" in report["ports"][1]["reason"]


def test_a_partner_that_dies_leaves_no_finding(switch, background):
    running = start(switch, background)
    os.kill(max(helpers()), signal.SIGKILL)
    assert running.popen.wait(120) == 3, running.log
    assert '"findings":[]' in running.log and running.log.count('"result":"passed"') == 3


def test_too_little_locked_memory_is_explained(switch, work):
    done = run("prlimit", "--memlock=65536:65536", "setpriv", "--bounding-set=-ipc_lock",
               BUILD / "ripstop", "probe", *two_ports(switch, work), status=3)
    assert "locked memory is limited to 64 KiB" in done.stdout
