"""`ripstop fleet probe` with real traffic, between three agents that own soft-RoCE ports."""
import json
from pathlib import Path

from harness import eventually, run
from harness.agent import SLOW
from harness.fabric import is_helper
from harness.fleet_probes import Relay, blamed, fleet_probe, outcomes
from harness.fleets import names
from harness.soft_roce import Switch

PORTS_EACH = 2


def await_nothing_left(switch):
    eventually(lambda: not switch.queue_pairs()
               and not any(is_helper(path.name) for path in Path("/proc").glob("[0-9]*")))


def test_a_lossy_port_is_named_and_a_killed_partner_is_nobodys_fault(agents, work):
    switch = Switch(3 * PORTS_EACH)
    # Else all helpers at once read libibverbs and its providers from the host, which is slow.
    run("ibv_devinfo", "-d", "roce0")
    (work / "token").write_text("secret\n")
    rack = [agents("/", switch.spec(*range(PORTS_EACH * i, PORTS_EACH * (i + 1))),
                   {"intervals": SLOW, "token_file": work / "token"}) for i in range(3)]
    *others, victim = rack
    lossy = switch.ports[PORTS_EACH]

    def probe(nodes):
        """On a busy host, the emulated guest may not start six helpers in time."""
        for _ in range(3):
            report = fleet_probe("--nodes", nodes, "--token-file", work / "token", timeout=600)
            print(*report["nodes"], *report["paths"], sep="\n")
            await_nothing_left(switch)
            if report["rounds"]:
                break
        return report

    def lost_or_broken(faults):
        """A busy host can make a sound port slow, which is only a warning."""
        return [fault for fault in faults if "probe_slow" not in fault]

    with switch.loss(PORTS_EACH, 15):
        report = probe(names(rack))
    assert lost_or_broken(blamed(report)) == [(rack[1].address, "probe_failed", lossy)]
    assert lost_or_broken(rack[1].faults()) == [("probe_failed", lossy)]

    def kill_while_paired(route, body):
        if route == "run" and json.loads(body)["ports"]:
            victim.kill()

    with Relay(victim, kill_while_paired) as relay:
        report = probe(f"{names(others)},{relay.address}")
    assert report["verdict"] == "unknown" and not lost_or_broken(blamed(report))
    assert outcomes(report)[relay.address] == ["not_tested"] * PORTS_EACH
    assert all(port["passes"] for node in report["nodes"] if node["node"] != relay.address
               for port in node["ports"])
    assert not lost_or_broken([fault for agent in others for fault in agent.faults()])
