"""Taints, the condition and Events, against a real API server and scheduler.

Each agent has the chart's service account, RBAC and admission policy.
"""
import base64
import itertools
import re
import threading
from urllib.parse import urlsplit

import pytest
import yaml
from harness import BUILD, Process, eventually, run
from harness.agent import FAST, Agent
from harness.breaker_fleet import BreakerFleet
from harness.kube import of_kind
from harness.manual import last_example
from simnode import Node

TAINT = "ripstop/unfit"
SPEC = "version: 1\ngroups: {compute: {ports: [mlx5_0, mlx5_1], rate: 400}}\n"
VALUES = {"spec": yaml.safe_load(SPEC), "webhook": {"enabled": False}, "agent": {
    "taint": True, "condition": True,
    "config": {"intervals": FAST, "enforce": {"hold_down": "300ms"}}}}
SECRETS = "/var/run/secrets/kubernetes.io/serviceaccount"


@pytest.fixture(scope="module")
def chart(kube):
    objects = kube.install(VALUES)
    token = kube.token(account_of(objects), node="gpu001")
    eventually(lambda: kube.request("PATCH", "/api/v1/nodes/gpu002?dryRun=All", {
        "metadata": {"labels": {"ripstop/out-since": "1"}}}, token=token)[0] == 403, every=0.2)
    return objects


def account_of(chart):
    return of_kind(chart, "DaemonSet")[0]["spec"]["template"]["spec"]["serviceAccountName"]


@pytest.fixture
def tree(work, kube):
    kube.api("PATCH", "/api/v1/nodes/gpu001", {"spec": {"taints": None}})
    return Node.create(work / "tree", adapters=2, gpus=0, small=True)


@pytest.fixture
def start(kube, chart, agents, tree, work):
    def start(node="gpu001", kubeconfig=None, enforce=None, **keys):
        kubeconfig = kubeconfig or kube.kubeconfig_for(work / "kubeconfig", account_of(chart),
                                                       node="gpu001")
        return agents(tree, SPEC, {
            "kubernetes": {"taint": True, "condition": True, "node": node,
                           "kubeconfig": kubeconfig, **keys},
            "enforce": {"hold_down": "300ms", **(enforce or {})}})

    return start


def condition(kube):
    conditions = {item["type"]: item for item in kube.node("gpu001")["status"]["conditions"]}
    assert conditions["Ready"]["status"] == "True"
    return conditions.get("FabricUnfit", {})


def await_taint(kube, present):
    eventually(lambda: (TAINT in kube.taints("gpu001")) == present, 90, every=0.05)


def node_requests(kube):
    """How many requests about Nodes and Events the API server has answered, by its own count."""
    pattern = r'^apiserver_request_total\{.*resource="(?:nodes|events)".*"(?:GET|PATCH)".*\} (\d+)$'
    return sum(map(int, re.findall(pattern, kube.api("GET", "/metrics"), re.MULTILINE)))


class Pod(Agent):
    """The DaemonSet's container: its own command line and files, and an in-cluster account."""

    def __init__(self, kube, chart, folder, tree):
        super().__init__(folder, tree)
        pod = of_kind(chart, "DaemonSet")[0]["spec"]["template"]["spec"]
        container = pod["containers"][0]
        mounts = {"/etc/ripstop": folder, "/host": tree, "/var/lib/ripstop": self.state,
                  "/run/ripstop": self.socket.parent, "127.0.0.1:19315": self.address}
        for name, text in of_kind(chart, "ConfigMap")[0]["data"].items():
            (folder / name).write_text(text)
        self.command = [BUILD / container["command"][0], *(
            re.sub("|".join(mounts), lambda found: str(mounts[found[0]]), arg)
            for arg in container["args"])]
        self.secrets = folder / "secrets"
        self.secrets.mkdir()
        (self.secrets / "ca.crt").write_bytes(kube.ca.read_bytes())
        server = urlsplit(kube.server)
        assert container["env"][0]["valueFrom"]["fieldRef"]["fieldPath"] == "spec.nodeName"
        self.env = {container["env"][0]["name"]: "gpu001",
                    "KUBERNETES_SERVICE_HOST": server.hostname,
                    "KUBERNETES_SERVICE_PORT": str(server.port)}

    def give_token(self, token):
        (self.secrets / "next").write_text(token)
        (self.secrets / "next").rename(self.secrets / "token")

    def start(self):
        mount = f'mount -t tmpfs none /run && mkdir -p {SECRETS} && mount --bind "$0" {SECRETS}'
        self.process = Process(["unshare", "--map-root-user", "--mount", "sh", "-c",
                                mount + ' && exec "$@"', self.secrets, *self.command],
                               self.log_file, self.env)
        return self.await_ready()


class Meddler(threading.Thread):
    """Another client, which keeps adding taints of its own to gpu001 and dropping old ones."""

    def __init__(self, kube):
        super().__init__()
        self.kube, self.own, self.lost, self.done = kube, [], [], threading.Event()

    def run(self):
        for number in itertools.count():
            node = self.kube.node("gpu001")
            taints = node["spec"].get("taints", [])
            self.lost += [taint for taint in self.own if taint not in taints]
            if self.done.wait(0.002):
                return
            own = [*self.own[-3:], {"key": f"example.com/t{number}", "value": "kept",
                                    "effect": "PreferNoSchedule"}]
            status, _ = self.kube.request("PATCH", "/api/v1/nodes/gpu001", {
                "metadata": {"resourceVersion": node["metadata"]["resourceVersion"]},
                "spec": {"taints": [taint for taint in taints if taint not in self.own] + own}})
            self.own = own if status == 200 else self.own

    def __enter__(self):
        self.start()
        eventually(lambda: self.own)
        return self

    def __exit__(self, *exception):
        self.done.set()
        self.join()


def test_the_charts_agent_keeps_pods_off_an_unfit_node(kube, chart, tree, work):
    pod = Pod(kube, chart, work / "pod", tree)
    kube.add_pod("holder", "ripstop", nodeName="gpu001", serviceAccountName=account_of(chart))
    pod.give_token(kube.token(account_of(chart), pod="holder"))
    with pod, Meddler(kube) as meddler:
        eventually(lambda: condition(kube).get("status") == "False")
        tree.inject("link-down", "mlx5_0")
        await_taint(kube, True)
        kube.add_pod("pinned", nodeSelector={"kubernetes.io/hostname": "gpu001"})
        kube.add_pod("free")
        assert kube.node_of("free") == "gpu002"
        path = "/api/v1/namespaces/default/pods/pinned"
        eventually(lambda: "untolerated taint" in str(kube.api("GET", path)["status"]))
        eventually(lambda: condition(kube)["status"] == "True")
        assert condition(kube)["reason"] == "LinkDown" and "mlx5_0:1" in condition(kube)["message"]

        # The token rotates, and the old one dies with the pod that it was bound to.
        old = (pod.secrets / "token").read_text()
        pod.give_token(kube.token(account_of(chart), node="gpu001"))
        kube.delete_pod("holder", "ripstop")
        eventually(lambda: kube.request("GET", "/api/v1/nodes/gpu001", token=old)[0] == 401,
                   every=0.5)

        tree.repair("link-down", "mlx5_0")
        await_taint(kube, False)
        assert kube.node_of("pinned") == "gpu001"
        eventually(lambda: condition(kube)["status"] == "False")
    assert meddler.own and not meddler.lost
    assert "ripstop/" not in str(kube.node("gpu001")["metadata"].get("annotations"))
    assert "ripstop/out-since" not in kube.node("gpu001")["metadata"]["labels"]
    described = kube.kubectl("describe", "node", "gpu001").stdout
    assert re.search(r"Warning +NodeTakenOut .* tainted gpu001: mlx5_0:1", described), described
    assert re.search(r"Warning +FabricUnfit", described), described


def test_a_steady_node_causes_no_traffic_and_a_dry_run_no_change(kube, tree, start):
    agent = start()
    eventually(lambda: condition(kube).get("status") == "False")
    agent.await_sweeps(10)
    before = node_requests(kube)
    agent.await_sweeps(30)
    assert before > 0 and node_requests(kube) - before <= 1
    agent.stop()

    version = kube.node("gpu001")["metadata"]["resourceVersion"]
    tree.inject("link-down", "mlx5_0")
    start(enforce={"dry_run": True}).await_event("node_taken_out", dry_run=True)
    assert kube.node("gpu001")["metadata"]["resourceVersion"] == version


def test_the_condition_alone_sets_no_taint(kube, tree, start):
    tree.inject("slow-cable", "mlx5_0")
    start(taint=False)
    eventually(lambda: condition(kube).get("reason") == "RateLow")
    assert kube.taints("gpu001") == []


def test_an_agent_cannot_taint_another_node(kube, tree, start):
    tree.inject("link-down", "mlx5_0")
    assert "its own Node" in start("gpu002").await_event("scheduler_failed")["message"]
    assert kube.taints("gpu002") == []


def test_a_client_certificate_and_a_taint_removed_by_hand(kube, tree, start, work):
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
        "-nodes", "-keyout", work / "me.key", "-out", work / "me.crt", "-CA", kube.ca, "-CAkey",
        kube.dir / "server.key", "-subj", "/O=system:masters/CN=me")
    key = base64.b64encode((work / "me.key").read_bytes()).decode()
    tree.inject("link-down", "mlx5_0")
    start(enforce={"hold_down": "1h"}, kubeconfig=kube.write_kubeconfig(
        work / "by-certificate", {"client-certificate": "me.crt", "client-key-data": key}))
    await_taint(kube, True)
    kube.kubectl("taint", "node", "gpu001", f"{TAINT}-")
    await_taint(kube, True)

    tree.repair("link-down", "mlx5_0")
    eventually(lambda: condition(kube)["status"] == "False")
    kube.kubectl("taint", "node", "gpu001", f"{TAINT}-")
    eventually(lambda: "ripstop/out-since" not in kube.node("gpu001")["metadata"]["labels"])


def test_the_manuals_uninstall_takes_back_only_ripstops_own(kube, tree, start):
    kube.kubectl("taint", "node", "gpu001", "example.com/theirs:NoSchedule")
    tree.inject("link-down", "mlx5_0")
    agent = start()
    agent.await_event("node_taken_out")
    agent.stop()
    run("bash", "-c", last_example("kubernetes.md"), env=kube.env)
    assert kube.taints("gpu001") == ["example.com/theirs"] and not condition(kube)
    assert "ripstop/" not in str(kube.node("gpu001")["metadata"] | {"managedFields": None})


def test_fifty_agents_and_the_breaker(kube, chart, work):
    names = [f"c{number:02}" for number in range(1, 51)]
    for name in names:
        kube.add_node(name, {"group": "yes"})

    def settings(name):
        kubeconfig = kube.kubeconfig_for(work / f"{name}.yaml", account_of(chart), node=name)
        # Half count all 52 nodes and half the 50, which allows ten either way.
        selector = {"node_selector": "group=yes"} if name < "c26" else {}
        return {"kubernetes": {"taint": True, "node": name, "kubeconfig": kubeconfig,
                               **selector}}, {}

    def out():
        nodes = kube.api("GET", "/api/v1/nodes?labelSelector=group")["items"]
        return {node["metadata"]["name"] for node in nodes if node["spec"].get("taints")}

    with BreakerFleet(work, names, settings) as hosts:
        hosts.survives_a_bad_spec(out, allowed=10)
        hosts.survives_a_switch_reboot(out)


def fleet_of(kube, chart, work, names, **enforce):
    """Agents on new nodes, which count only each other, and a function that says who is out."""
    selector = f"group={names[0]}"
    for name in names:
        kube.add_node(name, {"group": names[0]})

    def settings(name):
        kubeconfig = kube.kubeconfig_for(work / f"{name}.yaml", account_of(chart), node=name)
        return {"kubernetes": {"taint": True, "node": name, "kubeconfig": kubeconfig,
                               "node_selector": selector},
                "enforce": {"hold_down": "300ms", **enforce}}, {}

    return (BreakerFleet(work, names, settings),
            lambda: {name for name in names if TAINT in kube.taints(name)})


def test_the_first_release_and_this_one_share_a_cluster(kube, chart, work):
    hosts, out = fleet_of(kube, chart, work, ["u1", "u2", "u3", "u4"])
    with hosts:
        hosts.survives_an_upgrade(out)


def test_what_does_not_fill_the_breaker(kube, chart, work):
    hosts, out = fleet_of(kube, chart, work, [f"m{n}" for n in range(1, 7)], max_out_broken="1%")
    with hosts:
        # One node's agent dies and its taint is removed by hand; another stops answering.
        for name in ["m1", "m2"]:
            hosts.nodes[name].inject("link-down", "mlx5_0")
            hosts.agents[name].await_event("node_taken_out")
            hosts.agents[name].stop()
        kube.kubectl("taint", "node", "m1", f"{TAINT}-")
        kube.kubectl("taint", "node", "m2", "node.kubernetes.io/unreachable:NoSchedule")
        hosts.agents["m3"].call("POST", "/v1/maintenance", {"for": "1h", "drain": True})
        hosts.nodes["m6"].inject("xid", "gpu0", 79)
        eventually(lambda: out() == {"m2", "m3", "m6"}, every=0.2)
        for name in ["m4", "m5"]:
            hosts.nodes[name].inject("link-down", "mlx5_0")
        eventually(lambda: out() == {"m2", "m3", "m4", "m5", "m6"}, every=0.2)
    for name in hosts.agents:
        kube.api("DELETE", f"/api/v1/nodes/{name}")


def test_a_maintenance_says_when_only_daemons_are_left(kube, chart, tree, start, work):
    def standing():
        return agent.status()["enforce"][0]

    kube.add_node("planned")
    kube.add_pod("trainer", nodeName="planned")
    daemons = kube.api("GET", "/apis/apps/v1/namespaces/ripstop/daemonsets")["items"][0]["metadata"]
    kube.api("POST", "/api/v1/namespaces/ripstop/pods", {
        "metadata": {"name": "daemon", "ownerReferences": [{
            "apiVersion": "apps/v1", "kind": "DaemonSet", "name": daemons["name"],
            "uid": daemons["uid"]}]},
        "spec": {"nodeName": "planned", "serviceAccountName": account_of(chart),
                 "containers": [{"name": "main", "image": "none"}]}})
    agent = start("planned", kube.kubeconfig_for(work / "own", account_of(chart), node="planned"))
    said = agent.cli("maintenance", "--for", "1h", "--drain", status=3).stdout
    assert "set agent.listPods" in said and "set agent.listPods" in str(agent.status()["notes"])
    assert TAINT in kube.taints("planned") and standing()["empty"] is None

    kube.install({**VALUES, "agent": {**VALUES["agent"], "listPods": True}})
    eventually(lambda: standing()["empty"] is False, every=0.2)
    kube.delete_pod("trainer")
    eventually(lambda: standing()["empty"], every=0.2)
    assert kube.api("GET", "/api/v1/namespaces/ripstop/pods/daemon")
    agent.cli("maintenance", "--end")
    eventually(lambda: TAINT not in kube.taints("planned"), every=0.2)


def test_it_waits_for_the_api_server_and_knows_its_taint_after_a_restart(kube, tree, start):
    agent = start()
    kube.stop_api()
    tree.inject("link-down", "mlx5_0")
    agent.await_event("scheduler_failed")
    kube.start_api()
    await_taint(kube, True)
    agent.kill()
    tree.repair("link-down", "mlx5_0")
    start()  # with none of its state
    await_taint(kube, False)
