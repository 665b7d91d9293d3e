"""The webhook, as the chart runs it, beside one that does nothing."""
import base64
import copy
import http.client
import json
import re
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from figures import cpu_seconds, figure, memory_mib
from harness import BUILD, Process, eventually, free_port, run, tool
from harness.admit import env_of, pod, review
from harness.chart import find, start_webhook
from harness.kube import Kube
from harness.tls import Authority

PODS = "/api/v1/namespaces/default/pods"
ROUNDS = 600
POLICY = {"env": [{"when": {"gpu": True},
                   "set": {"NCCL_DEBUG": "WARN", "NCCL_IB_HCA": "=${ports.compute}"}}]}


def sample(webhook: str) -> Any:
    """A GPU pod for one of the webhooks. No scheduler places it, since that would add noise."""
    return pod(labels={"via": webhook}, schedulerName="none")


def route(kube: Kube, objects: Any, name: str, client: Any) -> None:
    """Installs the chart's webhook configuration as `name`, for the pods with that label."""
    config = copy.deepcopy(find(objects, "MutatingWebhookConfiguration", "ripstop-admit"))
    config["metadata"]["name"] = name
    config["webhooks"][0]["objectSelector"]["matchLabels"] = {"via": name}
    config["webhooks"][0]["clientConfig"].update(client)
    config["webhooks"][0]["failurePolicy"] = "Fail"  # a skipped webhook must be an error
    kube.apply([config])


def creation_times(kube: Kube, pods: list[Any]) -> list[float]:
    """The median milliseconds to create each pod. They take turns on one connection."""
    connection = http.client.HTTPSConnection(kube.server.removeprefix("https://"), context=kube.tls)
    headers = {"Authorization": f"Bearer {kube.admin_token}", "Content-Type": "application/json"}
    bodies = [json.dumps(item).encode() for item in pods]
    times: list[list[float]] = [[] for _ in pods]
    for turn in range(ROUNDS):
        for i in [(turn + step) % len(pods) for step in range(len(pods))]:
            start = time.perf_counter()
            connection.request("POST", PODS, bodies[i], headers)
            reply = connection.getresponse()
            text = reply.read()
            times[i].append(time.perf_counter() - start)
            assert reply.status == 201, text
    return [statistics.median(taken) * 1000 for taken in times]


def measure_creation(kube: Kube) -> None:
    pods = [sample(name) for name in ("ripstop-admit", "nothing", "canned")]

    def variables(subject: Any) -> Any:
        return env_of(kube.api("POST", PODS, subject)["spec"]["containers"][0])

    eventually(lambda: len(variables(pods[0])) == 3 and variables(pods[0]) == variables(pods[2]),
               every=0.2)
    ours, nothing, canned = creation_times(kube, pods)
    figure("pod creation, with a webhook that does nothing", nothing, "ms")
    figure("pod creation, with one that hands back a fixed patch", canned, "ms")
    figure("pod creation, with ripstop-admit making that patch", ours, "ms")
    figure("  slower than with the one that does nothing, by", (ours / nothing - 1) * 100, "%",
           at_most=5)
    figure("  slower than with the fixed patch, by", (ours / canned - 1) * 100, "%")


def measure_reviews(what: str, server: Process, port: int, script: Path) -> None:
    before = cpu_seconds(server.pid)
    report = run(tool("wrk"), "-t1", "-c8", "-d3s", "-s", script,
                 f"https://127.0.0.1:{port}/mutate").stdout
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    count, rate = re.findall(r"(\d+) requests in.*Requests/sec: +(\S+)", report, re.DOTALL)[0]
    figure(f"reviews over kept-alive TLS, {what}", float(rate), "/s")
    figure("  processor time for each", (cpu_seconds(server.pid) - before) / int(count) * 1e6, "us")


def write_script(kube: Kube, path: Path) -> Path:
    """For wrk: a review of a pod as full as the API server makes it."""
    subject = kube.api("POST", PODS + "?dryRun=All", sample("none"))
    body = json.dumps(review(subject), separators=(",", ":"))
    path.write_text(f'wrk.method = "POST"\nwrk.body = [==[{body}]==]\n')
    return path


def main() -> None:
    port, other = free_port(), free_port()
    with tempfile.TemporaryDirectory() as folder, Kube() as kube:
        work, pki = Path(folder), Authority(folder)
        objects = kube.install({
            "libCudaLogLevel": 0, "policy": POLICY, "agent": {"enabled": False},
            "spec": {"groups": {"compute": {"ports": ["mlx5_[0-7]"]}}},
            "webhook": {"port": port, "url": f"https://127.0.0.1:{port}/mutate"}})
        route(kube, objects, "ripstop-admit", {})
        for name, path in ("nothing", "mutate"), ("canned", "canned"):
            route(kube, objects, name, {"url": f"https://127.0.0.1:{other}/{path}",
                                        "caBundle": base64.b64encode(pki.ca.read_bytes()).decode()})
        with start_webhook(kube, objects, work) as ours, Process(
                [BUILD / "tests/admit_nothing", f"127.0.0.1:{other}", *pki.server,
                 ours.wait().answer(review(pod()))[1]["patch"]], work / "nothing.log") as nothing:
            measure_creation(kube)
            script = write_script(kube, work / "review.lua")
            measure_reviews("a webhook that does nothing", nothing, other, script)
            measure_reviews("ripstop-admit", ours, port, script)
            figure("ripstop-admit's resident memory after that", memory_mib(ours.pid, "Rss"), "MiB",
                   at_most=16)
            figure("  of which is its own", memory_mib(ours.pid, "Anonymous"), "MiB")


if __name__ == "__main__":
    main()
