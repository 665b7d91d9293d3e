"""`ripstop fleet probe`, a rack of real agents for it, and thousands of simulated ones."""
import json
from contextlib import contextmanager

from harness import BUILD
from harness.fabric import VERDICTS, Fabric
from harness.fleets import Fleet, fleet
from harness.web import Recorder


def fleet_probe(*argv, **options):
    """The object that it prints, checked against its exit status."""
    done = fleet("probe", "--json", *argv, status=None, **options)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert done.returncode == VERDICTS.index(report["verdict"])
    return report


def blamed(report):
    return [(finding["node"], finding["code"], finding["subject"])
            for finding in report["findings"]]


def outcomes(report):
    return {node["node"]: [port["result"] for port in node["ports"]] for node in report["nodes"]}


@contextmanager
def rack_of(work, count, **layout):
    """A running Fleet, with its `fabric`, the flags for its `token`, and `probe(*flags)`."""
    (work / "token").write_text("secret\n")
    config = {"token_file": work / "token", "intervals": {"state": "1s", "counters": "1s"}}
    hosts = Fleet(work, count, "version: 1\ngroups: {compute: {ports: ['mlx5_*']}}\n", config,
                  BUILD, **layout)
    hosts.fabric = Fabric(work / "fabric", *hosts.nodes)
    hosts.token = ["--token-file", work / "token"]
    hosts.probe = lambda *argv, **options: fleet_probe("--nodes", hosts.hostlist, *hosts.token,
                                                       *argv, **options)
    for agent in hosts.agents:
        agent.env = hosts.fabric.env
    with hosts:
        yield hosts


class Relay(Recorder):
    """Passes requests on to an agent, unless `intercept(route, body)` returns an answer."""

    def __init__(self, agent, intercept=lambda route, body: None):
        super().__init__()
        self.agent, self.intercept = agent, intercept
        self.address = f"127.0.0.1:{self.server_port}"

    def answer(self, request):
        if (own := self.intercept(request.path.split("/")[-1], request.body)) is not None:
            return 200, {}, json.dumps(own)
        reply = self.agent.request(request.command, request.path, request.body or None)
        return reply.status, {}, reply.text

    def routes(self):
        return [seen.path.split("/")[-1] for seen in self.seen]


class SimulatedAgents:
    """
    Answers for FakeAgents(..., with_request=True), as agents with `rails` ports each. `faults` has
    a (loss, gbps) for the ports that are not sound, by (node, rail).
    """

    def __init__(self, rails, faults):
        self.rails, self.faults = rails, faults
        self.partners = {}

    def opened(self, node, rail):
        endpoint = {"link_layer": "Ethernet", "gid": f"2001:db8::{node:x}:{rail:x}", "mtu": 4096,
                    "roce_v2": True, "needs_grh": True, "address": "0x" + "0" * 16, "lid": 0,
                    "sm_lid": 0, "ping_qp": 2, "qkey": 1, "psn": node, "rkey": rail, "pkeys": [],
                    "writers": [3], "targets": [4]}
        return {"port": f"mlx5_{rail}:1", "rail": f"mlx5_{rail}:1", "fabric": "RoCE compute",
                "far_end": {"id": f"leaf{node // 32}-{rail}"}, "rate_gbps": 400, "max_loss": 0.01,
                "skipped": None, "endpoint": endpoint}

    def stepped(self, node, item):
        own = node, int(item["port"][len("mlx5_"):-2])
        if "partner" in item:
            self.partners[own] = item["partner"]["psn"], item["partner"]["rkey"]
        losses, speeds = zip(*(self.faults.get(end, (0, 390)) for end in (own, self.partners[own])))
        return {"port": item["port"], "problem": None, "skipped": None,
                "path": {"end": "measured", "loss": max(losses), "gbps": min(speeds)}}

    def __call__(self, node, path, body):
        route = path.split("/")[-1]
        if route == "open":
            answer = {"ports": [self.opened(node, rail) for rail in range(self.rails)]}
        elif route in ("connect", "run", "check"):
            answer = {"ports": [self.stepped(node, item) for item in json.loads(body)["ports"]]}
        else:
            answer = {"verdict": "fit"}
        return json.dumps(answer).encode()
