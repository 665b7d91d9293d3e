"""The page of `ripstop fleet probe`, in a real browser."""
import json

import pytest
from harness.browser import EVIL, Browser
from harness.fake_agents import FakeAgents
from harness.fleet_probes import SimulatedAgents, fleet_probe, rack_of
from harness.fleets import Mock, vacancy

PAPER_WIDTH = 700  # in pixels: A4, upright, within its margins


@pytest.fixture(scope="module")
def browser():
    with Browser() as started:
        yield started


def test_the_map_of_real_agents(browser, work):
    with rack_of(work, 5) as hosts, vacancy() as away:
        hosts.fabric.set(hosts.nodes[1], "mlx5_1", loss=100)
        hosts.fabric.use(hosts.nodes[4], "mlx5_0", "slurm:7")
        hosts.probe("--nodes", away, "--html", work / "page.html")
    at = [agent.address for agent in hosts.agents]
    browser.show(work / "page.html")

    def cells(node):
        return browser.texts(f".probed tbody tr:nth-child({names.index(node) + 1}) td")

    names = browser.texts(".probed tbody th")
    assert browser.texts("#headline") == ["✕ unfit1 of 10 ports did badly"]
    assert cells(at[1]) == ["✕ unfit", "✓ 392 Gb/s0% loss", "✕ failed100% loss"]
    assert cells(at[4])[:2] == ["? unknown", "? not tested"]
    assert "Connection refused" in cells(away)[1]
    assert f"{at[4]}mlx5_0:1it is in use by slurm:7" in browser.texts("#untested tr")
    browser.filter("failed")
    assert browser.texts(".probed tr:not([hidden]) th.name") == [at[1]]


def test_it_prints_every_node_and_rail_even_when_filtered(browser, work):
    faults = {(node, 2): (0.3, 390) for node in range(32, 64)} | {(150, 9): (0, 200)}
    with FakeAgents(160, SimulatedAgents(10, faults), with_request=True) as fakes:
        fleet_probe("--nodes", ",".join(fakes.addresses), "--html", work / "page.html")
    browser.show(work / "page.html")
    assert "leaf1-2: 32 of its 32" in browser.texts("#switches")[0]
    browser.filter("slow")
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": PAPER_WIDTH, "height": 1000, "deviceScaleFactor": 1, "mobile": False})
    try:
        whole = browser.execute_script(f"""return [...document.querySelectorAll("td.rail")].filter(
            cell => cell.offsetHeight && cell.scrollWidth <= cell.clientWidth &&
                    cell.getBoundingClientRect().right <= {PAPER_WIDTH}).length""")
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    assert whole == 160 * 10


def test_what_agents_say_stays_text(browser, work):
    port = {"port": EVIL, "rail": EVIL, "skipped": EVIL, "far_end": {"switch": EVIL}}
    with Mock({"ports": [port, {"port": "x", "skipped": "y"}]}) as odd, \
            Mock(json.dumps({"error": EVIL}), 500) as failing:
        fleet_probe("--nodes", f"{odd.address},{failing.address}", "--html", work / "page.html")
    browser.show(work / "page.html")
    assert browser.title == "Ripstop probe: Not everything was tested" and not browser.all("img")
    assert sum("<img src=x" in row for row in browser.texts("#untested tr")) == 2


def test_a_phone_scrolls_the_rails_and_keeps_the_names(browser, work):
    with FakeAgents(8, SimulatedAgents(8, {(3, 2): (0.3, 390)}), with_request=True) as fakes:
        fleet_probe("--nodes", ",".join(fakes.addresses), "--html", work / "page.html")
    browser.show(work / "page.html", 390, 800)
    last = browser.all("td.rail")[7]
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", last)
    assert browser.in_view(last) and browser.in_view(browser.all(".probed tbody th")[0])
    assert last.size["width"] > 60 and browser.all("#findings .name")[0].size["height"] < 25
