"""24 real agents with long names, many faults and a past, for the page of `fleet check`."""
import os
import time

from harness import RELEASE, eventually, free_port, script
from harness.agent import Agent
from harness.first_release import first_release
from harness.fleets import Fleet, fleet
from harness.journals import event, fault, write_journal
from simnode import Node

HOUR, DAY = 3600, 86400
POOL = "hall-b-training-h100-pool-a-"
SLOW = {"intervals": dict.fromkeys(["state", "counters", "pcie", "config"], "2s")}
LOST_RAIL = range(1, 5)  # the first of them has a narrow PCIe link on that adapter, too
BAD_GPU, RELEASED, HEALTHY = 13, 23, 24
# With the three kinds of node above, these make 16 groups of faults.
OTHER_FAULTS = {**{5 + rail: ("slow-cable", f"mlx5_{rail}") for rail in range(8)},
                **{14 + rail: ("mtu", f"mlx5_{rail + 3}") for rail in range(5)}}


def name(number):
    return f"{POOL}gpu{number:03}"


def past_of(number, now):
    """A card that fails in two nodes, a slot that fails with two cards, and a switch's outage."""
    def outage(days, hours, code, subject, **fields):
        return fault(now - days * DAY, now - days * DAY + hours * HOUR, code, subject, **fields)

    def card(days, hours, serial):
        return outage(days, hours, "pcie_width", "mlx5_3", device="mlx5_3", pci="0000:3d:00.0",
                      serial=serial)

    events = [event(now - (10 if number == 22 else 60) * DAY, "agent_started")]
    if number == 19:
        events += card(26, 20, "MT2331X00417") + card(21, 30, "MT2331X00417")
    if number == 20:
        events += card(12, 10, "MT2331X00417")
    if number == 21:
        events += card(17, 6, "MT2402X01188") + card(4, 9, "MT2402X01190")
    if number == RELEASED:
        events += outage(2, 5, "rate_low", "mlx5_6:1", device="mlx5_6")
    if 17 <= number <= 20:
        events += outage(8, 3, "link_down", "mlx5_5:1", device="mlx5_5")
    return events


class TroubledFleet(Fleet):
    """Each agent has a loopback address of its own, and a stand-in for sinfo gives their names."""

    def __init__(self, folder):
        self.folder, self.port, self.now = folder, free_port(), time.time()
        self.nodes, self.agents = [], []
        for number in range(1, 25):
            has_nvml = number in (BAD_GPU, HEALTHY)
            node = Node.create(folder / f"node{number}", hostname=f"gpu{number:03}", cables=True,
                               gpus=2, nvml=has_nvml)
            agent = Agent(folder / f"agent{number}", node, node.spec, SLOW, port=self.port,
                          env=node.nvml_env(RELEASE) if has_nvml else None,
                          build=first_release() if number == RELEASED else RELEASE)
            agent.address = f"127.78.0.{number}:{self.port}"
            write_journal(agent.state, past_of(number, self.now))
            self.nodes.append(node)
            self.agents.append(agent)
        for number, (kind, target) in OTHER_FAULTS.items():
            self.nodes[number - 1].inject(kind, target)
        self.nodes[0].inject("pcie-width", "mlx5_2")
        self.nodes[BAD_GPU - 1].inject("remap-failed", self.nodes[0].layout.gpus[1].address)
        script(folder / "sinfo",
               "\n".join(f"echo {name(number)} 127.78.0.{number}" for number in range(1, 25)))

    def lose_rail(self):
        """Returns when the agents have found every fault."""
        eventually(self.agents[0].faults)
        for number in *LOST_RAIL, HEALTHY:
            eventually(lambda: self.agents[number - 1].verdict()["ports"][2]["far_end"]["switch"])
        for number in LOST_RAIL:
            self.nodes[number - 1].inject("link-down", "mlx5_2")
        for number in LOST_RAIL:
            eventually(lambda: ("link_down", "mlx5_2:1") in self.agents[number - 1].faults())
        for number in BAD_GPU, *OTHER_FAULTS:
            eventually(self.agents[number - 1].faults)
        eventually(lambda: self.agents[HEALTHY - 1].verdict()["ports"][5]["cable"]["serial"])
        eventually(lambda: self.agents[HEALTHY - 1].verdict()["gpus"][0]["serial"])

    def page(self, file, *argv):
        fleet("check", "--partition", "gpu", "--port", self.port, "--html", self.folder / file,
              *argv, status=2, env={"PATH": f"{self.folder}:{os.environ['PATH']}"})
        return self.folder / file
