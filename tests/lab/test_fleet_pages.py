"""The reports' pages, in a real browser."""
import json
import re
import time

import pytest
from harness.browser import EVIL, SHOWN, Browser
from harness.fake_agents import FakeAgents
from harness.fleets import Fleet, Mock, fleet, names, scratch, vacancy
from harness.journals import stamp
from harness.simjob import JOB, Job, encode
from harness.nvml import StandIn
from harness.troubled_fleet import BAD_GPU, DAY, HEALTHY, POOL, RELEASED, TroubledFleet, name
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys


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
    assert browser.texts("#rails th")[2:4] == ["GPUs", "Other"]
    assert browser.texts("#nodes td")[1:3] == ["✕ 1", "✓"]
    assert uuid in browser.texts("#detail")[0] and "Repairreplace" in browser.texts("#detail")[0]


def test_a_card_gives_the_command_that_clears_it(browser, agents, small, work):
    agent = agents(small, small.spec)
    small.log("NVRM: Xid (PCI:0000:4c:00): 79, pid=0, GPU has fallen off the bus.")
    agent.await_verdict("unfit")
    fleet("check", "--nodes", agent.address, "--html", work / "page.html", status=2)
    browser.show(work / "page.html")
    assert "by ripstop clear gpu_xid 0000:4c:00.0" in browser.texts("#detail")[0]


def test_the_map_of_real_agents(browser, work):
    hosts = Fleet(work, 3)
    hosts.nodes[1].inject("slow-cable", "mlx5_1")
    at = [agent.address for agent in hosts.agents]
    with hosts, vacancy() as away:
        fleet("check", "--nodes", f"{hosts.hostlist},{away}", "--html", work / "page.html",
              status=2)
    browser.show(work / "page.html")

    assert browser.texts("#rails th")[2:] == ["Other", "mlx5_0:1", "mlx5_1:1"]
    assert browser.nodes() == [at[1], away, at[0], at[2]]
    assert browser.texts("#nodes td")[:8] == ["✕ unfit", "✓", "✓ 400", "✕ 200",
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
    assert browser.nodes() == [at[0], at[2]]
    browser.all("#verdicts button")[-1].click()
    for text, shown in [("RATE_LOW mlx5_1", [at[1]]), ("gpu003", [at[2]]), ("nothing", [])]:
        browser.filter(text)
        assert browser.nodes() == shown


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
    assert browser.nodes()[-1] == plain.address
    browser.filter("cannot enforce")
    assert browser.nodes() == [failing.address]
    assert "slurm: no controller" in browser.all("#detail")[0].text


def test_4096_nodes_stay_responsive(browser, work):
    now = time.time()

    def answer(index):
        findings = [{"code": "rate_low", "severity": "critical", "subject": f"mlx5_{index % 8}:1"}]
        outages = [{"subject": "mlx5_0", "serial": f"S{index}", "codes": ["pcie_width"],
                    "start": stamp(start), "end": stamp(start + 600)}
                   for start in (now - DAY - index * 60, now - 9 * DAY - index * 60)]
        return json.dumps({
            "time": stamp(time.time()), "starts": stamp(now - 90 * DAY), "outages": outages,
            "node": f"gpu{index:04}", "verdict": "fit" if index % 5 else "unfit",
            "findings": [] if index % 5 else findings,
            "ports": [{"device": f"mlx5_{i}", "port": 1, "state": "ACTIVE", "rate_gbps": 400}
                      for i in range(8)]}).encode()

    with FakeAgents(4096, answer) as fakes:
        fleet("check", "--nodes-file", "-", "--html", work / "page.html", status=2,
              input="\n".join(fakes.addresses))
    browser.show(work / "page.html")
    assert browser.texts("#shown") == ["4,096 of 4,096 nodes"]
    assert "8,192 outages on 4,096 nodes" in browser.texts("#window")[0]
    assert len(browser.texts("*")) < 5000

    # The page's own processor time, which a busy machine does not stretch.
    def spent():
        metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    browser.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
    before = spent()
    browser.filter("gpu4094")
    assert browser.nodes() == [fakes.addresses[4094]]
    assert (spent() - before) / len("gpu4094") < 0.5
    browser.filter("gpu")
    browser.all("#nodes-more")[0].click()
    assert len(browser.nodes()) == 256
    assert browser.switch_to.active_element.text == browser.nodes()[128]
    assert browser.all("#groups button")[0].text.endswith("… 103 nodes in all")
    browser.all("#groups tr")[0].click()
    assert browser.texts("#shown") == ["103 of 4,096 nodes"]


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


def test_markup_in_a_history_stays_text(browser, work):
    now = time.time()
    outages = [{**dict.fromkeys(["subject", "slot", "part", "cable"], EVIL), "link": True,
                "serial": EVIL + serial, "codes": [EVIL, {"a": 1}], "excused": excused,
                "far_end": {"switch": EVIL, "port": EVIL}, "start": stamp(now - days * DAY)}
               for days, serial, excused in [(1, "", None), (2, "", None), (3, "b", None),
                                             (4, "", EVIL)]]
    with Mock({"verdict": "fit", "findings": [], "time": stamp(now), "outages": outages,
               "ports": [{"device": "a", "serial": EVIL}], "gpus": [{"uuid": EVIL}]}) as agent:
        fleet("check", "--nodes", agent.address, "--html", work / "page.html")
    browser.show(work / "page.html")
    for part in "#outages", "#offenders", "#places", "#detail details":
        assert SHOWN in browser.texts(part)[0], part
    assert not browser.all("img") and browser.title.startswith("Ripstop")


def test_no_history_is_not_shown_as_no_outages(browser, work):
    with Mock({"verdict": "fit", "findings": []}) as agent, vacancy() as away:
        fleet("check", "--nodes", f"{agent.address},{away}", "--html", work / "page.html", status=3)
        fleet("check", "--nodes", away, "--html", work / "nobody.html", status=3)
    browser.show(work / "page.html")
    assert "nothing is known" in browser.texts("#window")[0]
    assert "no history" in browser.texts("#gaps p")[0] and browser.texts("#gaps b") == ["2 nodes"]
    browser.show(work / "nobody.html")
    assert browser.texts("#window") == ["The past could not be read: no node answered"]


@pytest.mark.parametrize("argv, message", [
    (["--since", "2h"], "add --html"), (["--html", "-", "--since", "soon"], "--since"),
    (["--html", "-", "--since", "1h", "--until", "2h"], "until")])
def test_a_bad_window_is_refused(argv, message):
    with vacancy() as away:
        assert message in fleet("check", "--nodes", away, *argv, status=3).stderr


@pytest.fixture(scope="module")
def troubled():
    """The agents run only until the pages are written."""
    with scratch() as folder:
        with TroubledFleet(folder) as hosts:
            hosts.lose_rail()
            hosts.month = hosts.page("month.html")
            hosts.earlier = hosts.page("earlier.html", "--since", stamp(hosts.now - 22 * DAY),
                                       "--until", stamp(hosts.now - 20 * DAY))
            hosts.healthy = hosts.agents[HEALTHY - 1].verdict()
        yield hosts


def test_only_lost_links_get_the_switchs_advice(browser, troubled):
    browser.show(troubled.month)
    browser.paste(name(1))
    advice = dict(zip(browser.texts("#detail .card h3"), browser.texts("#detail .card .action")))
    assert "and its power" in advice["✕ critical link_down mlx5_2:1"]
    narrow_link, = (text for title, text in advice.items() if "pcie_width" in title)
    assert "Check the switch" not in narrow_link


def test_paper_gets_every_group_rail_and_finding(browser, troubled):
    browser.show(troubled.month)
    browser.execute_script("""addEventListener("beforeprint", () =>
        window.printed = document.querySelectorAll("#groups tr").length)""")
    browser.execute_cdp_cmd("Page.printToPDF", {})
    assert browser.execute_script("return printed") == 16 and len(browser.all("#groups tr")) == 12

    browser.show(troubled.month, width=700, media="print")
    assert len(browser.all("#groups tr")) == 16 and len(browser.all("#details .node")) == 18
    assert browser.texts("#rails th")[-1] == "mlx5_7:1" and not browser.too_wide("th, td, .scroll")


def test_paper_has_room_for_48_rails(browser, work):
    ports = [{"device": f"mlx5_{i}", "port": 1, "state": "ACTIVE", "rate_gbps": 400}
             for i in range(48)]
    with Mock({"verdict": "fit", "findings": [], "ports": ports}) as agent:
        fleet("check", "--nodes", agent.address, "--html", work / "page.html")
    browser.show(work / "page.html", width=700, media="print")
    assert len(browser.all("#nodes .rail")) == 49 and not browser.too_wide("th, td, .scroll")


@pytest.mark.parametrize("since, until, label", [
    ("2026-04-29T05:00:00Z", "2026-05-29T05:00:00Z", "May 28"),
    ("2026-05-19T19:00:00Z", "2026-06-18T19:00:00Z", "May 21")])
def test_a_date_at_either_end_of_the_timeline_is_whole(browser, work, since, until, label):
    outage = {"subject": "mlx5_0", "codes": ["pcie_width"], "start": since, "end": until}
    with Mock({"verdict": "fit", "findings": [], "time": stamp(time.time()),
               "outages": [outage]}) as agent:
        fleet("check", "--nodes", agent.address, "--html", work / "page.html", "--since", since,
              "--until", until)
    for width, media in (700, "print"), (390, ""):
        browser.show(work / "page.html", width, media=media)
        assert label in browser.texts("#axis span")
        axis = browser.all("#axis")[0].rect
        for box in (each.rect for each in browser.all("#axis span") if each.is_displayed()):
            assert 0 <= box["x"] - axis["x"] <= axis["width"] - box["width"]


def test_the_filter_takes_verdicts_host_lists_and_serials(browser, troubled):
    browser.show(troubled.month)
    copied = browser.all("#switches .name")[0].text
    port, gpu = troubled.healthy["ports"][5], troubled.healthy["gpus"][1]
    assert copied == f"{POOL}gpu[001-004]"
    for text, numbers in [
            ("unfit", range(1, 14)), ("fit", range(19, 25)), (copied, range(1, 5)),
            ("gpu[003-005,024],gpu013", [3, 4, 5, 13, 24]), ("gpu002 gpu024", [2, 24]),
            ("gpu[001-024] degraded mlx5_4", [15]), ("gpu[1-99999999999]", []), ("gpu[", []),
            ("MT2331X00417", [19, 20]), (gpu["uuid"], [HEALTHY]),
            (port["cable"]["serial"], [HEALTHY]), (port["serial"], [HEALTHY])]:
        browser.paste(text)
        assert sorted(browser.nodes()) == [name(number) for number in numbers], text
    assert "mlx5_5:1" in browser.all("#detail .card")[0].text


def test_a_row_of_what_is_wrong_opens_its_node(browser, troubled):
    for width in 1280, 390:
        browser.show(troubled.month, width, 800)
        for text, number, count in (name(7), 7, 24), ("gpu[002-004]", 2, 3):
            browser.row("#groups", text).find_elements(By.TAG_NAME, "td")[0].click()
            heading = browser.all("#detail h3")[0]
            assert name(number) in heading.text and browser.in_view(heading), width
            assert browser.switch_to.active_element.text == name(number)
            assert len(browser.nodes()) == count
        browser.all("#map .filtered button")[0].click()
        assert len(browser.nodes()) == 24


def test_a_gpus_fault_is_in_view_beside_a_long_name(browser, troubled):
    browser.show(troubled.month, 1280, 800)
    row = browser.row("#nodes", name(BAD_GPU))
    browser.execute_script("arguments[0].scrollIntoView({block: 'center', inline: 'start'})", row)
    words, cell = (row.find_element(By.CSS_SELECTOR, each) for each in (".fault", "td.bad"))
    assert "gpu_remap" in words.text and browser.in_view(words) and browser.in_view(cell)
    browser.execute_script("document.querySelector('#split .scroll').scrollLeft = 9999")
    assert browser.in_view(words)


def test_a_phone_shows_whole_names_beside_their_faults(browser, troubled):
    browser.show(troubled.month, 390, 800)
    assert not browser.too_wide("html, .scroll, td, th")
    assert browser.execute_script("""return [...document.querySelectorAll(".whole, #nodes button")]
        .filter(e => e.offsetHeight > 25).map(e => e.textContent)""") == []
    row = browser.row("#nodes", name(BAD_GPU))
    row.click()
    for part in *row.find_elements(By.CSS_SELECTOR, "button, .fault"), browser.all("#detail h3")[1]:
        assert browser.in_view(part), part.text
    row.click()
    assert not browser.all("#detail")[0].is_displayed()


def test_the_focus_stays_in_view(browser, troubled):
    browser.show(troubled.month, 1280, 500)
    browser.all("#nodes button")[-1].click()
    for expected in reversed(browser.nodes()[:-1]):
        focused = browser.press(Keys.SHIFT, Keys.TAB)
        assert focused.text == expected and browser.in_view(focused)
    browser.all("#groups-more")[0].send_keys(Keys.ENTER)
    focused = browser.switch_to.active_element
    assert focused == browser.all("#groups button")[12] and browser.in_view(focused)
    assert browser.press(Keys.ENTER).text in browser.all("#detail h3")[0].text


def test_the_timeline_places_outages_and_says_what_it_lacks(browser, troubled):
    browser.show(troubled.month)
    assert browser.texts("#lanes tr:first-child td")[:2] == [name(19), "3 outages, 53 h"]
    lane = browser.all("#lanes .lane")[0].rect
    days = [30 * value / lane["width"] for bar in browser.all("#lanes tr:first-child .bar")
            for value in (bar.rect["x"] - lane["x"], bar.rect["width"])]
    assert days == pytest.approx([4, 20 / 24, 9, 30 / 24, 22, 3 / 24], abs=0.2)
    browser.all("#outages-more")[0].click()
    assert (f"{POOL}gpu[017-020]link_down mlx5_5:1 not counted: a switch failed3 h"
            in browser.row("#outages", "gpu[017-020]").get_attribute("textContent"))

    released, late = browser.texts("#gaps p")
    assert "first release" in released and name(RELEASED) in released
    assert "starts later" in late and name(22) in late
    browser.row("#lanes", name(RELEASED)).click()
    assert "rate_low mlx5_6:1" in browser.all("#detail")[0].text
    browser.all("#zooms button")[1].click()
    last_week = browser.texts("#lanes button")
    assert name(21) in last_week and name(19) not in last_week

    browser.show(troubled.earlier)
    assert browser.texts("#lanes td:not(.wide)") == [name(19), "1 outage, 24 h"]


def test_the_offenders_follow_a_card_and_name_a_slot(browser, troubled):
    browser.show(troubled.month)
    count, where, part, _ = browser.texts("#offenders td")
    assert count == "3 outages, 60 h" and "MT2331X00417" in part
    assert where.startswith(name(20)) and f"also in {name(19)}" in where
    assert "slot 0000:3d:00.0with cards MT2402X01188, MT2402X01190" in browser.texts("#places")[0]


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
