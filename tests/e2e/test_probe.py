"""`ripstop probe` on simulated nodes. tests/guest/test_probe.py has the real traffic."""
import os
import signal

import pytest
from harness import BUILD, eventually, faults, ripstop, run
from harness.fabric import Fabric, probe, results
from simnode import Node

PORTS = [f"mlx5_{number}:1" for number in range(4)]
GROUP = "groups: {all: {ports: ['mlx5_[0-3]']}}\n"
PASSED = dict.fromkeys(PORTS, "passed")


class Rig:
    def __init__(self, work, fabric="roce", adapters=4):
        self.node = Node.create(work / "node", fabric=fabric, adapters=adapters, gpus=0)
        self.fabric = Fabric(work / "fabric", self.node)

    def set(self, *numbers, **values):
        for number in numbers:
            self.fabric.set(self.node, f"mlx5_{number}", **values)

    def log(self, number, kind):
        return {line for line in self.fabric.log(self.node, f"mlx5_{number}")
                if line.startswith(kind)}

    def probe(self, *argv, spec=None):
        if spec:
            self.node.install_spec(f"version: 1\n{spec}\n")
        report = self.fabric.probe(self.node, *argv)
        assert not self.fabric.helpers()
        return report

    def text(self, status):
        return ripstop("probe", "--root", self.node, env=self.fabric.env, status=status).stdout

    def start(self, background):
        return background(BUILD / "ripstop", "probe", "--root", self.node, env=self.fabric.env)


@pytest.fixture
def rig(work):
    return Rig(work)


def reasons(report):
    return {port["port"]: port["reason"] for port in report["ports"]}


def test_a_healthy_node_passes_in_every_pair_and_direction(rig):
    report = rig.probe()
    assert (report["verdict"], report["findings"], results(report)) == ("fit", [], PASSED)
    assert sorted((path["from"], path["to"]) for path in report["paths"]) == [
        (a, b) for a in PORTS for b in PORTS if a != b]
    for path in report["paths"]:
        # The stand-in's clock wraps meanwhile, and its responder takes 0.5 us of a 3.5 us trip.
        assert (path["loss"], path["latency_us"]) == (0, pytest.approx(1.5, abs=0.01))
        assert path["gbps"] == pytest.approx(392, rel=0.001)
    assert rig.log(0, "region") == {"region length=1650752 remote=0",
                                    "region length=1048576 remote=1"}


@pytest.mark.parametrize("fault, code, words", [
    ({"loss": 15}, "probe_failed", "%"),
    ({"mtu": 600}, "probe_failed", "small pings pass, but none of 4096 bytes"),
    ({"corrupt": 1}, "probe_failed", "not what was written"),
    ({"gbps": 200}, "probe_slow", "200"),
])
def test_a_bad_port_is_named_alone(rig, fault, code, words):
    rig.set(2, **fault)
    report = rig.probe()
    assert faults(report) == [(code, "mlx5_2:1")]
    assert words in report["findings"][0]["message"] + str(reasons(report)["mlx5_2:1"])
    assert results(report) == {**PASSED, "mlx5_2:1": code.removeprefix("probe_")}


def test_the_spec_sets_the_limits(rig):
    rig.set(1, loss=3)
    rig.set(2, gbps=330)
    report = rig.probe(spec=GROUP + "probe: {loss: 5%, bandwidth: 85%}")
    assert (report["verdict"], faults(report)) == ("unfit", [("probe_slow", "mlx5_2:1")])


def test_where_nothing_passes_no_port_is_blamed(work):
    rig = Rig(work, adapters=2)
    rig.set(1, no_arp=1)
    report = rig.probe()
    assert (report["verdict"], report["findings"]) == ("unknown", [])
    assert "probe.cross_rail: false" in report["reason"]

    report = rig.probe(spec="probe: {cross_rail: false}")
    assert (report["verdict"], report["paths"]) == ("unknown", [])
    assert set(reasons(report).values()) == {"it has no partner"}


def test_roce_uses_the_routable_v2_gid_and_the_traffic_class(work):
    rig = Rig(work, adapters=2)
    assert rig.probe(spec="probe: {traffic_class: 106}")["verdict"] == "fit"
    assert rig.log(0, "connect") == {"connect pkey=0xffff sl=0 global=1 gid=3 class=106 mtu=4096"}


def test_infiniband_uses_a_partition_that_both_ports_have(work):
    rig = Rig(work, "infiniband", adapters=2)
    rig.set(0, pkeys="0x7fff 0x8005 0x0009")
    rig.set(1, pkeys="0x7fff 0x8009 0x8006")
    assert rig.probe(spec="probe: {service_level: 3}")["verdict"] == "fit"
    assert rig.log(0, "connect") == {"connect pkey=0x9 sl=3 global=0 gid=0 class=0 mtu=4096"}

    report = rig.probe(spec="probe: {pkey: 0x8005}")
    assert reasons(report)["mlx5_1:1"] == "it is not in the spec's partition 0x0005"


@pytest.mark.parametrize("settings, reason", [
    ({"pkeys": "0x8001"}, "the two share no partition"),
    ({"sm_lid": 7}, "the two are in different subnets"),
    ({"iwarp": 1}, "its transport is neither InfiniBand nor RoCE"),
])
def test_a_port_that_cannot_meet_the_others_is_not_tested(work, settings, reason):
    rig = Rig(work, "infiniband", adapters=3)
    rig.set(2, **settings)
    report = rig.probe()
    assert (report["verdict"], report["reason"]) == ("fit", "1 of 3 ports was not tested")
    assert (results(report)["mlx5_2:1"], reasons(report)["mlx5_2:1"]) == ("not_tested", reason)
    assert not rig.log(2, "connect")


def test_a_port_that_a_job_uses_is_left_alone_unless_forced(work):
    rig = Rig(work, adapters=3)
    rig.fabric.use(rig.node, "mlx5_1", "slurm:7")
    text = rig.text(3)
    assert "mlx5_1:1 was not tested: it is in use by slurm:7" in text and "--force" in text
    assert not rig.log(1, "open")
    assert set(results(rig.probe("--force")).values()) == {"passed"}


def test_a_down_port_leaves_a_doubt_only_if_the_spec_names_it(work):
    rig = Rig(work, adapters=3)
    rig.node.inject("link-down", "mlx5_2")
    assert rig.probe()["verdict"] == "fit"
    assert rig.probe(spec="groups: {all: {ports: ['mlx5_[0-2]']}}")["verdict"] == "unknown"


@pytest.mark.parametrize("fault", [{"crash": step} for step in ("open", "connect", "ping", "write")]
                         + [{"hang": "write"}], ids=str)
def test_a_helper_that_dies_or_hangs_brings_no_finding(rig, fault):
    rig.set(1, **fault)
    report = rig.probe("--timeout", "30s")
    assert (report["verdict"], report["findings"]) == ("unknown", [])
    assert results(report) == {**PASSED, "mlx5_1:1": "not_tested"}
    assert ("died" if "crash" in fault else "did not answer") in reasons(report)["mlx5_1:1"]


def test_the_timeout_ends_a_probe_that_is_merely_slow(work):
    rig = Rig(work, adapters=8)
    rig.set(*range(8), delay=1100)  # six rounds of this outlast the time for traffic
    report = rig.probe("--timeout", "12s")
    assert (report["verdict"], report["findings"]) == ("unknown", [])
    assert len(report["paths"]) < 8 * 7
    # On a busy machine, a step's own share of the time can run out first.
    assert "--timeout" in report["reason"] or "did not answer" in str(reasons(report))


def test_a_partner_that_gets_no_cpu_is_no_cut_cable(work):
    rig = Rig(work, adapters=2)
    rig.set(1, nap=3000)
    report = rig.probe(spec="probe: {cross_rail: true}")
    assert (report["findings"], set(results(report).values())) == ([], {"not_tested"})
    assert "too busy" in reasons(report)["mlx5_0:1"]


def test_one_probe_has_a_port_at_a_time_and_its_helpers_end_with_it(rig, background):
    rig.set(0, hang="connect")
    first = rig.start(background)
    eventually(lambda: rig.log(0, "hangs"))
    report = rig.fabric.probe(rig.node)
    assert all("another probe" in reason for reason in reasons(report).values())

    assert len(rig.fabric.helpers()) == 4
    os.kill(first.pid, signal.SIGKILL)
    eventually(lambda: not rig.fabric.helpers())


def test_errors_that_are_counted_meanwhile_are_shown(work, background):
    rig = Rig(work, adapters=2)
    rig.node.add("mlx5_0", "symbol_error", 5)
    rig.set(0, delay=1500)
    running = rig.start(background)
    eventually(lambda: rig.log(0, "open"))
    rig.node.add("mlx5_0", "symbol_error", 3)
    assert running.popen.wait(60) == 0
    assert "mlx5_0:1 counted errors meanwhile: symbol_error +3\n" in running.log
    assert "mlx5_1:1  passed      1    0%   1.5 us   392 Gb/s\n" in running.log


def test_without_libibverbs_or_a_live_node_nothing_is_tested(rig):
    missing = probe("--root", rig.node, env={"RIPSTOP_VERBS_LIBRARY": "/nonexistent.so"})
    assert missing["verdict"] == "unknown" and "libibverbs is needed" in reasons(missing)[PORTS[0]]
    assert "simulated node" in reasons(probe("--root", rig.node))[PORTS[0]]
    for program in ("ripstop", "ripstopd"):
        assert "libibverbs" not in run("readelf", "-d", BUILD / program).stdout


def test_bad_input_gets_a_clear_error(rig):
    assert "from 5s to 1h, saw 1s" in ripstop("probe", "--timeout", "1s", status=3).stderr
    report = rig.probe(spec="probe: {loss: lots}")
    assert report["verdict"] == "unknown" and "lots" in report["reason"]
    assert not rig.log(0, "open")
