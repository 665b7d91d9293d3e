"""Agents on simulated nodes whose ports carry a probe's traffic."""
from harness.fabric import Fabric
from simnode import Node


class Rack:
    """Makes nodes on one fabric, and an agent for each."""

    def __init__(self, work, agents):
        self.work, self.agents = work, agents
        self.fabric = Fabric(work / "fabric")
        self.count = 0

    def node(self, adapters=4, **options):
        self.count += 1
        node = Node.create(self.work / f"node{self.count}", adapters=adapters, gpus=0,
                           **{"small": True, **options})
        self.fabric.add(node)
        return node

    def agent(self, node, config=None, spec="", **options):
        """`spec` is added to the node's own."""
        return self.agents(node, node.spec + spec, config, self.fabric.env, **options)

    def opened(self, node, device="mlx5_0"):
        """How many probes have opened the port."""
        return sum(line.startswith("open") for line in self.fabric.log(node, device))

    def hangs(self, node, device):
        return any(line.startswith("hangs") for line in self.fabric.log(node, device))
