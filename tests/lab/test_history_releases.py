"""This release and the first share a journal, and each one's client asks the other's agent."""
import json

from harness import BUILD, run
from harness.first_release import first_release


def fail_once(agent, node):
    node.inject("slow-cable", "mlx5_1")
    agent.await_verdict("unfit")
    node.repair("slow-cable", "mlx5_1")
    agent.await_event("finding_cleared", code="rate_low",
                      since=agent.events("finding_raised", code="rate_low")[-1]["since"])


def test_outages_are_counted_through_a_rollback(agents, small):
    old = first_release()
    agent = agents(small, small.spec, build=old)
    fail_once(agent, small)
    found = run(BUILD / "ripstop", "events", "--json", "--code", "rate_low", "--subject", "mlx5_1",
                "--until", "now", "--socket", agent.socket)
    assert len(json.loads(found.stdout)["events"]) == 2
    assert not run(BUILD / "ripstop", "events", "--code", "link_down", "--socket",
                   agent.socket).stdout

    for agent.build in (BUILD, old):
        fail_once(agent.restart(), small)
    agent.build = BUILD
    agent.restart().await_verdict("degraded", [("repeat_offender", "mlx5_1:1")])
    assert len(agent.get("/v1/history")["outages"]) == 3
    listed = run(old / "ripstop", "events", "--socket", agent.socket).stdout
    assert "agent_started" in listed and "repeat_offender" in listed
    assert "repeat_offender" in run(old / "ripstop", "status", "--json", "--socket", agent.socket,
                                    status=1).stdout

    agent.build = old
    agent.restart().await_verdict("fit")
    assert not agent.events("journal_damaged")
