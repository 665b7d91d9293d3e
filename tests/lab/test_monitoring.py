"""The agent with the real Prometheus, Alertmanager, Pushgateway and node_exporter."""
import json
import re
import shutil
from collections import Counter
from datetime import datetime, timezone
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import pytest
from harness import PROJECT, RELEASE, eventually, free_port, run, tool
from harness.fleets import Fleet, slurm_with_idle_nodes
from harness.nvml import StandIn
from harness.web import Recorder, seed_state, series

DEPLOY = PROJECT / "deploy"
SPEC = 'groups: {compute: {ports: ["mlx5_[0-1]"], rate: 400}}\n'


def fetch(url):
    with urlopen(url, timeout=60) as reply:
        return reply.read().decode()


@pytest.fixture
def serve(background):
    """Starts one of the four, and returns its URL once it answers at `ready`."""
    def start(program, *argv, ready="/-/ready", port=None):
        address = f"127.0.0.1:{port or free_port()}"
        background(tool(program), f"--web.listen-address={address}", *argv)
        eventually(lambda: fetch(f"http://{address}{ready}"), every=0.1)
        return f"http://{address}"

    return start


@pytest.fixture
def alertmanager(serve, work):
    def start(config, **options):
        (work / "alertmanager.yml").write_text(config)
        return serve("prometheus-alertmanager", f"--config.file={work}/alertmanager.yml",
                     f"--storage.path={work}/alertmanager", "--cluster.listen-address=", **options)

    return start


def test_promtool_passes_the_rules_and_their_tests():
    run(tool("promtool"), "check", "config", DEPLOY / "prometheus/prometheus.yml")
    run(tool("promtool"), "check", "rules", "--lint-fatal", DEPLOY / "prometheus/rules.yml")
    run(tool("promtool"), "test", "rules", DEPLOY / "prometheus/rules.test.yml")


def test_promtool_has_only_its_known_remark_on_the_metrics(agents, node):
    node.install_spec()
    node.inject("slow-cable", "mlx5_4")
    agent = agents(node, env=StandIn.beside(node).env)
    agent.await_sweeps()
    eventually(lambda: agent.verdict()["gpus"])
    run(tool("promtool"), "check", "metrics",
        input=agent.request("GET", "/metrics/node_exporter").text)
    text = agent.request("GET", "/metrics").text
    assert ("ripstop_pcie_link_width", (("pci", "0000:54:00.0"),)) in series(text)
    # The name is public, so it stays; under any other name the whole scrape passes.
    assert run(tool("promtool"), "check", "metrics", input=text, status=3).stderr == (
        "ripstop_port_counter_total metric name should not include type 'counter'\n")
    run(tool("promtool"), "check", "metrics", input=text.replace("_counter_total", "_raw_total"))


def test_prometheus_scrapes_it_and_every_shipped_query_finds_data(agents, node, serve, work):
    node.install_spec()
    node.inject("slow-cable", "mlx5_4")
    absent = f"http://127.0.0.1:{free_port()}"
    agent = agents(node, config={"alarms": {"to": [{"webhook": absent}]},
                                 "slurm": {"drain": True, "node": "n1", "bin": work / "none"}},
                   env=StandIn.beside(node).env)
    (work / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(DEPLOY / "prometheus/rules.yml")],
        "scrape_configs": [{"job_name": "ripstop",
                            "static_configs": [{"targets": [agent.address]}]}],
    }))
    url = serve("prometheus", f"--config.file={work}/prometheus.yml",
                f"--storage.tsdb.path={work}/tsdb")

    def query(expression):
        reply = fetch(f"{url}/api/v1/query?{urlencode({'query': expression})}")
        return json.loads(reply)["data"]["result"]

    panels = [panel for path in DEPLOY.glob("grafana/*.json")
              for panel in json.loads(path.read_text())["panels"]]
    expressions = [target["expr"] for panel in panels for target in panel["targets"]]
    rules = (DEPLOY / "prometheus/rules.yml").read_text().split("name: ripstop-leases")[0]
    assert len(expressions) > 10
    for expression in expressions + re.findall(r"ripstop_\w+", rules + json.dumps(panels)):
        eventually(lambda: query(expression.replace("$instance", ".*")), every=0.2)
    [alert] = eventually(lambda: query('ALERTS{alertname="RipstopFinding"}'), every=0.2)
    assert alert["metric"].items() >= {"node": "gpu001", "code": "rate_low",
                                       "netdev": "eth4"}.items()
    assert query('ALERTS{alertname="RipstopNodeUnfit"}')


def test_alertmanager_shows_an_alarm_keeps_it_and_resolves_it(agents, small, alertmanager):
    port = free_port()
    small.inject("link-down", "mlx5_0")
    agent = agents(small, SPEC, {"alarms": {"to": [{"alertmanager": f"http://127.0.0.1:{port}/"}]}})
    eventually(lambda: agent.metric("ripstop_alarm_delivery_failures_total"))
    url = alertmanager("{global: {resolve_timeout: 1s}, route: {receiver: nobody}, "
                       "receivers: [{name: nobody}]}", port=port)

    def active():
        return json.loads(fetch(f"{url}/api/v2/alerts"))

    def seconds_until(text):
        return (datetime.fromisoformat(text) - datetime.now(timezone.utc)).total_seconds()

    [alert] = eventually(active)
    assert alert["labels"].items() >= {"alertname": "RipstopLinkDown", "node": "gpu001",
                                       "device": "mlx5_0", "severity": "critical"}.items()
    assert seconds_until(alert["endsAt"]) > 2 * 3600
    eventually(lambda: seconds_until(alert["updatedAt"]) < -2)
    assert [alert["status"]["state"] for alert in active()] == ["active"]

    agent.write_spec(SPEC.replace("400", "400, severity: warning"))
    eventually(lambda: [alert["labels"]["severity"] for alert in active()] == ["warning"])
    agent.restart()
    small.repair("link-down", "mlx5_0")
    eventually(lambda: active() == [])


class Example:
    """The shipped Alertmanager example, and the pager behind it."""

    def __init__(self, alertmanager, pager):
        text = (DEPLOY / "prometheus/alertmanager.yml").read_text()
        self.pager = pager
        self.url = alertmanager(text.replace("http://pager.example/hook", pager.url)
                                .replace("group_wait: 30s", "group_wait: 1s\n  group_interval: 1s"))

    def pages(self):
        """For each group that ever paged, how many alerts of each name its latest word has."""
        latest = {page["groupKey"]: page for page in self.pager.taken()}.values()
        return sorted((list(page["groupLabels"].values()),
                       dict(Counter(alert["labels"]["alertname"] for alert in page["alerts"])))
                      for page in latest)

    def await_pages(self, *expected):
        def same():
            assert self.pages() == list(expected)
            return True

        eventually(same, 180, every=0.2)

    def send(self, *alerts):
        body = json.dumps([{"labels": labels} for labels in alerts]).encode()
        fetch(Request(f"{self.url}/api/v2/alerts", body, {"Content-Type": "application/json"}))


@pytest.fixture
def example(alertmanager):
    with Recorder() as pager:
        yield Example(alertmanager, pager)


def stall(background, agent, job):
    background(RELEASE / "ripstop", "run", "--period", "200ms", "--drops", 0, "--on", "output",
               "--", "sleep", "600", env={"RIPSTOP_SOCKET": str(agent.socket), "RIPSTOP_JOB": job})
    agent.await_event("watch_stalled", job=job)


@pytest.mark.parametrize("switch", ["leaf7", None])
def test_a_switch_that_takes_a_port_on_20_nodes_is_one_page(example, work, background, switch):
    """The simulated node has no LLDP, so the far ends are ones that the agents remember."""
    names = [f"c{number}" for number in range(20)]
    hosts = Fleet(work, 20, config={"alarms": {"to": [{"alertmanager": example.url}]},
                                    "intervals": {"state": "500ms"}})
    with hosts:
        pass
    with slurm_with_idle_nodes(names) as slurm:
        for name, node, agent in zip(names, hosts.nodes, hosts.agents):
            agent.config["slurm"], agent.env = {"drain": True, "node": name}, slurm.env
            if switch:
                seed_state(agent, "far_ends", {"mlx5_0:1": {"switch": switch, "port": name}})
            node.inject("link-down", "mlx5_0")
        with hosts:
            for agent in hosts.agents:
                stall(background, agent, "77")
            eventually(lambda: len(slurm.drains()) == 4, 180, every=0.5)
            example.await_pages(([switch or "mlx5_0"], {
                "RipstopLinkDown": 20, "RipstopBreakerTripped": 16, "RipstopWatchStalled": 20}))


def test_stalled_watches_on_20_nodes_are_one_page(example, work, background):
    with Fleet(work, 20, config={"alarms": {"to": [{"alertmanager": example.url}]},
                                 "intervals": {"state": "500ms"}}) as hosts:
        for number, agent in enumerate(hosts.agents):
            stall(background, agent, str(number % 3))
        example.await_pages(([], {"RipstopWatchStalled": 20}))


def test_the_example_hides_only_what_a_switchs_page_explains(example):
    def alert(name, node, **labels):
        return {"alertname": f"Ripstop{name}", "node": node, "severity": "critical", **labels}

    link = {"code": "link_down", "far_switch": "leaf7"}
    example.send(
        alert("LinkDown", "a", **link), alert("WatchStalled", "a", job="77", **link),
        alert("NodeUnfit", "a"), alert("WatchStalled", "waits", job="77"),
        # An agent of the first release gives these no link's labels.
        alert("LinkDown", "old", **link), alert("BreakerTripped", "old"),
        alert("WatchStalled", "old", job="77"),
        # These have other causes.
        alert("LinkDown", "b", code="link_down", far_switch="leaf8"),
        alert("GpuXid", "a", code="gpu_xid"), alert("WatchStalled", "c", job="78"),
        alert("BreakerTripped", "d"), alert("BreakerTripped", "e"))
    example.await_pages(
        ([], {"RipstopWatchStalled": 1}), (["RipstopBreakerTripped"], {"RipstopBreakerTripped": 2}),
        (["a"], {"RipstopGpuXid": 1}),
        (["leaf7"], {"RipstopLinkDown": 2, "RipstopWatchStalled": 1}),
        (["leaf8"], {"RipstopLinkDown": 1}))


def test_the_log_and_nvml_make_one_page_for_one_fault(example, agents, node):
    gpus = StandIn.beside(node)
    agent = agents(node, node.spec, {"alarms": {"to": [{"alertmanager": example.url}]}}, gpus.env)
    node.inject("xid", "gpu0", 48)
    example.await_pages((["gpu001"], {"RipstopGpuXid": 1}))
    gpus.set(gpus.addresses[0], ecc_uncorrected=1, remap_pending=1, recovery_action=1)
    eventually(lambda: len(json.loads(fetch(f"{example.url}/api/v2/alerts"))) == 4)
    # Another GPU's fault is news, and its page shows that the first one's stayed hidden.
    gpus.set(gpus.addresses[1], remap_failed=1)
    example.await_pages((["gpu001"], {"RipstopGpuXid": 1, "RipstopGpuRemap": 1}))
    assert len(agent.faults()) == 5


def test_a_mount_that_three_nodes_lose_is_one_page_with_their_stalls(example, work, background):
    hosts = Fleet(work, 3, config={"alarms": {"to": [{"alertmanager": example.url}]}})
    for node, agent in zip(hosts.nodes, hosts.agents):
        (node / "proc/1").mkdir(exist_ok=True)
        (node / "proc/1/mountinfo").write_text("1 0 8:1 / / rw - ext4 /dev/sda1 rw\n")
        agent.write_spec("host: {mounts: {/lost: mounted, /also: mounted}}")
    with hosts:
        for agent in hosts.agents:
            agent.await_verdict("unfit")
            stall(background, agent, "77")
        example.await_pages(([], {"RipstopMountMissing": 6, "RipstopWatchStalled": 3}))


def test_a_file_server_that_is_down_trips_the_breaker_and_is_one_page(example, work):
    names = [f"c{number}" for number in range(6)]
    hosts = Fleet(work, len(names), "host: {mounts: {/scratch: {every: 1s}}}", mounts=True,
                  config={"alarms": {"to": [{"alertmanager": example.url}]},
                          "intervals": {"state": "500ms"}, "enforce": {"hold_down": "1s"}})
    with slurm_with_idle_nodes(names) as slurm:
        for name, agent in zip(names, hosts.agents):
            agent.config["slurm"], agent.env = {"drain": True, "node": name}, slurm.env
        with hosts:
            for node in hosts.nodes:
                node.inject("mount-hang")
            example.await_pages(([], {"RipstopMountUnresponsive": 6, "RipstopBreakerTripped": 4}))
            eventually(lambda: list(slurm.drains().values()) ==
                       ["ripstop: mount_unresponsive /scratch"] * 2, 180, every=0.5)
            for node in hosts.nodes:
                node.repair("mount-hang")
            eventually(lambda: not slurm.drains(), 180, every=0.5)


def test_the_pushgateway_follows_the_node(agents, node, serve):
    node.install_spec()
    url = serve("prometheus-pushgateway", "--persistence.file=")
    agents(node, config={"push": {"url": url, "every": "1h"}})
    unfit = 'ripstop_verdict{instance="gpu001",job="ripstop",verdict="unfit"}'
    eventually(lambda: f"{unfit} 0" in fetch(f"{url}/metrics"))
    assert 'push_time_seconds{instance="gpu001",job="ripstop"}' in fetch(f"{url}/metrics")
    node.inject("slow-cable", "mlx5_4")
    eventually(lambda: f"{unfit} 1" in fetch(f"{url}/metrics"))
    assert 'ripstop_finding{code="rate_low"' in fetch(f"{url}/metrics")
    node.repair("slow-cable", "mlx5_4")
    eventually(lambda: "ripstop_finding{" not in fetch(f"{url}/metrics"))


def test_a_pushgateway_that_comes_late_gets_the_next_push(agents, small, serve):
    port = free_port()
    agent = agents(small, config={"push": {"url": f"http://127.0.0.1:{port}/metrics/job/mine",
                                           "every": "200ms"}})
    eventually(lambda: "cannot push metrics" in agent.cli("status").stdout)
    url = serve("prometheus-pushgateway", "--persistence.file=", port=port)
    eventually(lambda: re.search(r'ripstop_boot_grace\{.*job="mine"', fetch(f"{url}/metrics")))
    eventually(lambda: "cannot push metrics" not in agent.cli("status").stdout)


def give_each_counter_its_own_value(port):
    """The capture has many zeros and no legacy counters, which would hide a wrong mapping."""
    legacy = [f"port_{cast}{way}_packets" for cast in ("multicast_", "unicast_")
              for way in ("rcv", "xmit")]
    legacy += [f"port_{way}_{what}_64" for way in ("rcv", "xmit") for what in ("data", "packets")]
    (port / "counters_ext").mkdir()
    files = [*(port / "counters").iterdir(), port / "counters/port_rcv_discards",
             *(port / "counters_ext" / name for name in legacy)]
    for value, file in enumerate(files, 1000):
        file.write_text(f"{value}\n")


@pytest.mark.parametrize("altered", [False, True])
def test_it_has_every_series_of_node_exporter(agents, infiniband, serve, altered):
    devices = infiniband / "sys/class/infiniband"
    if altered:
        give_each_counter_its_own_value(devices / "mlx5_0/ports/1")
        (devices / "mlx5_1/ports/1/counters/port_rcv_data").write_text("N/A (no PMA)\n")
        (devices / "mlx5_4/ports/1/rate").write_text("2.5 Gb/sec (1X SDR)\n")
        shutil.copytree(devices / "mlx5_5/ports/1", devices / "mlx5_5/ports/2")
    url = serve("prometheus-node-exporter", "--collector.disable-defaults",
                "--collector.infiniband", f"--path.sysfs={infiniband}/sys", ready="/metrics")
    theirs = {key: value for key, value in series(fetch(f"{url}/metrics")).items()
              if key[0].startswith("node_infiniband_")}
    assert len(theirs) > 200
    assert series(agents(infiniband).request("GET", "/metrics/node_exporter").text) == theirs
