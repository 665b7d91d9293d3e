"""A probe's finding keeps a node out after a rollback, and after the next upgrade."""
from harness import BUILD
from harness.first_release import first_release
from simnode import Node


def test_the_first_release_keeps_the_node_out(agents, work):
    node = Node.create(work / "node", adapters=2, gpus=0)
    agent = agents(node, "groups: {compute: {ports: [mlx5_0, mlx5_1]}}\n")
    agent.call("POST", "/v1/probe/conclude", {"ports": [{"port": "mlx5_1:1", "result": "failed"}]})
    agent.build = first_release()
    report = agent.restart().await_verdict("unfit")
    assert "probe_failed" in report["findings"][0]["message"]
    agent.build = BUILD
    agent.restart().await_verdict("unfit")
