"""The advice that `ripstop probe` gives for a port that it could not test."""
import shutil

from harness.fabric import Fabric, probe
from simnode import Node


def reasons(report):
    return {port["reason"] for port in report["ports"]}


def test_a_capture_is_not_told_to_force(work):
    node = Node.create(work / "node", adapters=2, gpus=0)
    shutil.rmtree(node / "ripstop/infiniband", ignore_errors=True)  # who holds queue pairs
    assert reasons(probe("--root", node)) == {"it is in a capture or a simulated node"}


def test_a_short_timeout_is_not_blamed_on_the_kernel_alone(work):
    node = Node.create(work / "node", adapters=1, gpus=0)
    fabric = Fabric(work / "fabric", node)
    fabric.set(node, "mlx5_0", hang="open")
    (reason,) = reasons(fabric.probe(node, "--timeout", "10s"))
    assert "give the probe more time" in reason
