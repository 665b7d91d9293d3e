from harness.first_release import first_release
from harness.fleet_probes import fleet_probe


def test_an_agent_of_the_first_release_is_not_tested(agents, small, work):
    (work / "token").write_text("secret\n")
    agent = agents(small, config={"token_file": work / "token"}, build=first_release())
    report = fleet_probe("--nodes", agent.address, "--token-file", work / "token")
    assert report["verdict"] == "unknown" and "upgrade it" in report["nodes"][0]["reason"]
