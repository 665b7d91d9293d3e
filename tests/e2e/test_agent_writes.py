"""A write is never done when a dry run was meant, and never passes for stored when it is not."""
import json

from harness.agent import preload
from harness.fleets import fleet

GPUD = {"method": "updateConfig", "update_config": {
    "accelerator-nvidia-infiniband": json.dumps({"at_least_ports": 9, "at_least_rate": 100})}}
BODIES = {
    "PUT /v1/spec": "boot_grace: 2m",
    "POST /v1/update-config": GPUD,
    "POST /v1/findings/clear": {"code": "reported"},
    "POST /v1/maintenance": {"for": "2h"},
    "POST /v1/reports": {"name": "disk", "ok": True},
    "POST /v1/gate": {"events": [{"kind": "node_taken_out", "message": "drained"}]},
}
HAVE_DRY_RUN = {"PUT /v1/spec", "DELETE /v1/spec", "POST /v1/update-config"}
QUERIES = ["dry-run=1", "dryrun=1", "dryRun=All", "DRY_RUN=true", "dry.run", "dry+run=yes",
           "dry_rum=1", "dry_run[]=1", "dry_run%3D1", "a=1&amp;dry_run=1", "a=1;dry_run=1",
           "dry_run=0&dry_run=1", "mode=dry-run", "dry=1", "noop=1", "validate_only=true"]
HEADERS = [{"X-Dry-Run": "1"}, {"dry_run": "true"}, {"Prefer": "dry-run"}]


def test_a_dry_run_in_any_spelling_changes_nothing(agents, small):
    agent = agents(small, small.spec)
    agent.push("boot_grace: 1m")
    agent.cli("report", "disk", "--severity", "warning", "--message", "full")
    agent.cli("maintenance", "--for", "1h")
    before = agent.events()
    writes = [route for route in agent.get("/")["routes"] if not route.startswith("GET")]
    assert set(writes) > set(BODIES) | HAVE_DRY_RUN
    for route in writes:
        method, path = route.split()
        body = BODIES.get(route, {})
        replies = [agent.request(method, f"{path}?{query}", body) for query in QUERIES]
        replies += [agent.request(method, path, body, headers=headers) for headers in HEADERS]
        if isinstance(body, dict):
            replies += [agent.request(method, path, {**body, key: True})
                        for key in ("dry_run", "dryRun")]
        if method == "DELETE":
            replies.append(agent.request(method, path, "dry_run=1"))
        for reply in replies:
            assert reply.status == 400 and "dry run" in reply.json["error"], (route, reply.text)
        proper = agent.request(method, f"{path}?dry_run=1", body)
        assert proper.status == (200 if route in HAVE_DRY_RUN else 400), (route, proper.text)
    assert agent.events() == before


def test_a_write_that_declines_a_dry_run_is_done(agents, small):
    agent = agents(small, small.spec)
    assert agent.call("POST", "/v1/maintenance?dry_run=false&from=cron", {
        "for": "1h", "reason": "dry run of the fire drill"})["maintenance"]


def test_a_change_that_is_not_stored_says_so_and_fails(agents, small, work):
    (work / "token").write_text("secret")
    agent = agents(small, small.spec, {"token_file": work / "token"}, start=False)
    agent.env = preload("full", FULL_WHILE=work / "full", FULL_FOLDER=agent.state)
    agent.start()
    (work / "full").touch()
    report = ("report", "disk", "--severity", "critical", "--message", "broken")
    for command in [report, ("report", "disk", "--ok"), report, ("clear", "reported"),
                    ("maintenance", "--for", "1h"), ("maintenance", "--end"), report]:
        assert "not stored" in agent.cli(*command, status=3).stderr, command
    assert agent.faults() == [("reported", "disk"), ("repeat_offender", "disk")]
    assert "not stored" in fleet("maintenance", "--for", "1h", "--nodes", agent.address,
                                 "--token-file", work / "token", status=3).stdout

    (work / "full").unlink()
    agent.await_event("storage_restored")
    agent.cli(*report)
    agent.kill()
    assert agent.start().faults() == [("reported", "disk"), ("repeat_offender", "disk")]
