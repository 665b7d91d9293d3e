"""The reports' pages, in a real browser."""
import json
import re

import pytest
from harness.browser import EVIL, SHOWN, Browser
from harness.fake_agents import FakeAgents
from harness.fleets import Fleet, Mock, fleet, names, vacancy
from harness.simjob import JOB, Job, encode
from harness.nvml import StandIn


@pytest.fixture(scope="module")
def browser():
    with Browser() as started:
        yield started


def contrast(browser, selector):
    """WCAG's ratio between an element's text and its background."""
    def luminance(name):
        colour = browser.all(selector)[0].value_of_css_property(name)
        parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
        return sum(weight * (part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4)
                   for weight, part in zip([0.2126, 0.7152, 0.0722], parts)) + 0.05

    return luminance("background-color") / luminance("color")


def test_the_page_of_a_diff(browser, work):
    with vacancy() as away:
        text = fleet("diff", "--nodes", away, "--html", work / "page.html", status=3).stdout
    browser.show(work / "page.html")
    assert away in text and browser.texts("main pre") == [text]


def test_a_gpus_fault_has_its_own_column(browser, agents, node, work):
    gpus = StandIn.beside(node)
    gpus.set(gpus.addresses[2], remap_failed=1)
    agent = agents(node, node.spec, env=gpus.env)
    uuid = agent.await_verdict("unfit")["gpus"][2]["uuid"]
    fleet("check", "--nodes", agent.address, "--html", work / "page.html", status=2)
    browser.show(work / "page.html")
    assert browser.texts("#rails th")[-2:] == ["GPUs", "Other"]
    assert browser.texts("#nodes td")[-2:] == ["✕ 1", "✓"]
    assert uuid in browser.texts("#detail")[0] and "Repairreplace" in browser.texts("#detail")[0]


def test_the_map_of_real_agents(browser, work):
    hosts = Fleet(work, 3)
    hosts.nodes[1].inject("slow-cable", "mlx5_1")
    at = [agent.address for agent in hosts.agents]
    with hosts, vacancy() as away:
        fleet("check", "--nodes", f"{hosts.hostlist},{away}", "--html", work / "page.html",
              status=2)
    browser.show(work / "page.html")

    assert browser.texts("#rails th")[2:] == ["mlx5_0:1", "mlx5_1:1", "Other"]
    assert browser.texts("#nodes th") == [at[1], away, at[0], at[2]]
    assert browser.texts("#nodes td")[:8] == ["✕ unfit", "✓ 400", "✕ 200", "✓",
                                              "? unknown", "?", "?", "?"]
    assert "needs 400" in browser.all("#detail")[0].text
    browser.all("#nodes th button")[1].click()
    assert "Connection refused" in browser.all("#detail")[0].text
    for scheme, is_light in ("light", True), ("dark", False):
        browser.scheme(scheme)
        for selector in "body", "td.bad", "td.good", "td.unknown":
            ratio = contrast(browser, selector)
            assert (ratio if is_light else 1 / ratio) >= 4.5, (scheme, selector)

    browser.all("#verdicts button")[-1].click()
    assert browser.texts("#nodes th") == [at[0], at[2]]
    browser.all("#verdicts button")[-1].click()
    for text, shown in [("RATE_LOW mlx5_1", [at[1]]), ("gpu003", [at[2]]), ("nothing", [])]:
        browser.filter(text)
        assert browser.texts("#nodes th") == shown


def test_the_map_marks_who_is_out_or_unguarded(browser, work):
    fit = {"verdict": "fit", "findings": [], "spec": {"digest": "d"}}
    entry = {"scheduler": "slurm", "acts": True, "since": "2026-01-01T00:00:00Z"}
    with Mock({**fit, "enforce": [{**entry, "out": True, "reason": EVIL}]}) as out, \
            Mock({**fit, "maintenance": {"until": "2026-01-01T02:00:00Z"}}) as planned, \
            Mock({**fit, "enforce": [{**entry, "error": "no controller"}]}) as failing, \
            Mock(fit) as plain:
        fleet("check", "--nodes", names([out, planned, failing, plain]),
              "--html", work / "page.html")
    browser.show(work / "page.html")
    assert browser.texts("h1") == ["✓ fit2 of 4 nodes need attention"] and not browser.all("img")
    assert browser.texts("#marks .badge") == ["✕ cannot enforce", "▲ out", "· maintenance"]
    assert browser.texts("#nodes th")[-1] == plain.address
    browser.filter("cannot enforce")
    assert browser.texts("#nodes th") == [failing.address]
    assert "slurm: no controller" in browser.all("#detail")[0].text


def test_4096_nodes_stay_responsive(browser, work):
    def answer(index):
        findings = [{"code": "rate_low", "severity": "critical", "subject": f"mlx5_{index % 8}:1"}]
        return json.dumps({
            "node": f"gpu{index:04}", "verdict": "fit" if index % 5 else "unfit",
            "findings": [] if index % 5 else findings,
            "ports": [{"device": f"mlx5_{i}", "port": 1, "state": "ACTIVE", "rate_gbps": 400}
                      for i in range(8)]}).encode()

    with FakeAgents(4096, answer) as fakes:
        fleet("check", "--nodes-file", "-", "--html", work / "page.html", status=2,
              input="\n".join(fakes.addresses))
    browser.show(work / "page.html")
    assert browser.texts("#shown") == ["4,096 of 4,096 nodes"]
    assert len(browser.texts("*")) < 3000

    # The page's own processor time, which a busy machine does not stretch.
    def spent():
        metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    browser.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
    before = spent()
    browser.filter("gpu4094")
    assert browser.texts("#nodes th") == [fakes.addresses[4094]]
    assert (spent() - before) / len("gpu4094") < 0.5
    browser.filter("gpu")
    browser.all("#nodes-more")[0].click()
    assert len(browser.texts("#nodes th")) == 256


def test_markup_in_a_check_stays_text(browser, work):
    finding = dict.fromkeys(["code", "subject", "message", "action", "serial"], EVIL)
    with Mock({"node": EVIL, "verdict": "unfit", "findings": [{**finding, "severity": EVIL}],
               "ports": [{"device": "<i>", "state": EVIL}]}) as agent:
        fleet("check", "--nodes", agent.address, "--html", work / "page.html", status=2)
    browser.show(work / "page.html")
    assert SHOWN in browser.texts("#detail dd") and "<i>:1" in browser.texts("#rails th")
    assert not browser.all("img, i") and browser.title.startswith("Ripstop")

    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    browser.get((work / "page.html").as_uri())
    plain, images = browser.all("#plain")[0].text, browser.all("img")
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
    assert "unfit  </script>" in plain and not images


def test_the_timeline_of_a_job(browser, work):
    def stalled(rank, second):
        return {"kind": "watch_stalled", "time": f"2026-01-01T00:00:{second + 30}Z", "job": EVIL,
                "rank": rank, "pid": 100 + rank, "watch": EVIL, "step": 7, "message": EVIL,
                "last_beat": f"2026-01-01T00:00:{second}Z", "period_ms": 30000}

    fault = {"kind": "finding_raised", "time": "2026-01-01T00:00:10Z", "code": "link_down",
             "severity": "critical", "subject": "mlx5_4:1", "group": "compute",
             "message": "is down"}
    with Mock({"node": EVIL, "now": "2026-01-01T00:01:00Z", "watches": [],
               "events": [fault, stalled(5, 11), stalled(6, 20)]}) as agent:
        fleet("explain", EVIL, "--nodes", agent.address, "--html", work / "page.html")
    browser.show(work / "page.html")

    assert browser.texts("h1") == [f"Job {SHOWN}"] and not browser.all("img")
    assert browser.texts("#lanes .badge") == ["✕ cause", "✕ stalled first", "▲ stalled"]
    marks = [mark.location["x"] for mark in browser.all("#lanes .mark")]
    assert marks[0] < marks[1] < marks[3] < marks[2] < marks[4]
    browser.filter("mlx5_4")
    assert len(browser.all("#lanes tr")) == len(browser.all("#events tr")) == 1


def test_a_traced_jobs_stacks_are_text_and_the_odd_one_is_first(browser, work):
    job = Job(1, "hang", culprit=2)
    evidence = job.evidence(0)
    evidence["frames"][0] = "<img src=x>.py:1 in load"
    with FakeAgents(1, lambda node: job.answer(node, encode(evidence))) as fakes:
        fleet("explain", JOB, "--nodes", fakes.addresses[0], "--html", work / "page.html")
    browser.show(work / "page.html")

    assert browser.texts("#stacks td")[:2] == ["1", "2"]
    assert browser.texts("#stacks summary")[0] == "<img src=x>.py:1 in load"
    assert browser.texts("#cause li")[0] == "<img src=x>.py:1 in load" and not browser.all("img")
