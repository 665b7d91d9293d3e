"""A GPU's fault against a real slurmctld and two slurmd."""
from harness import BUILD, eventually
from simnode import Node


def test_a_failed_remap_drains_the_node_and_a_new_card_brings_it_back(slurm, agents, work):
    node = Node.create(work / "node", adapters=2, gpus=2, nvml=True)
    config = {"slurm": {"drain": True, "node": "n1"}, "enforce": {"hold_down": "300ms"}}
    # A spec of the first release, which asks nothing of NVML.
    agent = agents(node, "gpus: {count: 2}\n", config, {**slurm.env, **node.nvml_env(BUILD)})
    eventually(lambda: agent.verdict()["gpus"])
    node.inject("remap-failed", "gpu1")
    node.inject("xid", "gpu1", 64)
    both = [("gpu_remap", "0000:23:00.0"), ("gpu_xid", "0000:23:00.0")]
    agent.await_verdict("unfit", both)
    eventually(lambda: all(words in slurm.drains().get("n1", "")
                           for words in ("0000:23:00.0", "broken")), 90, every=0.1)

    node.inject("gpu-reset", "gpu1")
    agent.await_sweeps()
    agent.await_verdict("unfit", both)

    node.inject("gpu-replaced", "gpu1")
    eventually(lambda: slurm.drains() == {}, 90, every=0.1)
    slurm.wait(slurm.submit("true", "--nodelist=n1"))
