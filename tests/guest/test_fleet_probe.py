"""`ripstop fleet probe` with real traffic, between three agents with two soft-RoCE ports each."""
from pathlib import Path

from harness import eventually
from harness.fabric import is_helper
from harness.fleet_probes import Relay, blamed, fleet_probe, outcomes
from harness.fleets import names
from harness.soft_roce import Switch

# The guest is emulated, so the agents poll less often than in other tests.
CALM = {"state": "5s", "counters": "5s"}


def await_nothing_left(switch):
    eventually(lambda: not switch.queue_pairs()
               and not any(is_helper(path.name) for path in Path("/proc").glob("[0-9]*")))


def test_a_lossy_port_is_named_and_a_killed_partner_is_nobodys_fault(agents, work):
    switch = Switch(6)
    (work / "token").write_text("secret\n")
    rack = [agents("/", switch.spec(2 * i, 2 * i + 1),
                   {"intervals": CALM, "token_file": work / "token"}) for i in range(3)]
    *others, victim = rack

    def probe(nodes):
        report = fleet_probe("--nodes", nodes, "--token-file", work / "token", timeout=600)
        print(*report["nodes"], *report["paths"], sep="\n")
        await_nothing_left(switch)
        return report

    def lost_or_broken(faults):
        """A busy host can make a sound port slow, which is only a warning."""
        return [fault for fault in faults if "probe_slow" not in fault]

    with switch.loss(3, 15):
        report = probe(names(rack))
    assert lost_or_broken(blamed(report)) == [(rack[1].address, "probe_failed", "roce3:1")]
    assert lost_or_broken(rack[1].faults()) == [("probe_failed", "roce3:1")]

    with Relay(victim, lambda route, body: victim.kill() if route == "run" else None) as relay:
        report = probe(f"{names(others)},{relay.address}")
    assert report["verdict"] == "unknown" and not lost_or_broken(blamed(report))
    assert outcomes(report)[relay.address] == ["not_tested"] * 2
    assert all(port["passes"] for node in report["nodes"] if node["node"] != relay.address
               for port in node["ports"])
    assert not lost_or_broken([fault for agent in others for fault in agent.faults()])
