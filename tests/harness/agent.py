"""Real agents, each with its own folder, socket and port."""
import http.client
import json
import re
import socket
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import BUILD, Process, eventually, faults, free_port, run
from simnode import Node

FAST = {"state": "50ms", "counters": "100ms", "pcie": "100ms", "config": "200ms"}
# For a test that must show that something other than a poll woke the agent.
SLOW = {"state": "1h", "counters": "1h", "pcie": "1h", "config": "1h"}


def preload(shim, **env):
    """The environment that loads tests/shims/SHIM.c into a program."""
    return {"LD_PRELOAD": str(BUILD / f"tests/{shim}.so"),
            "ASAN_OPTIONS": "verify_asan_link_order=0", **{k: str(v) for k, v in env.items()}}


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path, timeout=60):
        super().__init__("localhost", timeout=timeout)
        self.path = str(path)

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self.path)


class Agent:
    """
    `ripstopd` on the tree `root`, with its files in `folder`. `spec` is the text of its spec file
    and `config` its config file, which may both be changed before a restart. `prefix` goes before
    its command line, and `args` after it.
    """

    def __init__(self, folder, root, spec=None, config=None, env=None, *, port=None, build=BUILD,
                 prefix=(), args=()):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.root = Path(root)
        self.config = {"version": 1, "intervals": FAST, **(config or {})}
        self.env = env or {}
        self.build, self.prefix, self.args = build, prefix, args
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"{'https' if 'tls' in self.config else 'http'}://{self.address}"
        self.socket = self.folder / "run/socket"
        self.state = self.folder / "state"
        self.spec_file = self.folder / "spec.yaml"
        self.config_file = self.folder / "ripstopd.yaml"
        self.log_file = self.folder / "log"
        self.process = None
        if spec is not None:
            self.write_spec(spec)

    def write_spec(self, text):
        draft = self.folder / "draft"
        draft.write_text(text)
        draft.rename(self.spec_file)

    def argv(self):
        """Writes the config file, and returns the command line."""
        self.config_file.write_text(json.dumps(self.config, indent=1, default=str))
        spec = ["--spec", self.spec_file] if self.spec_file.exists() else []
        return [*self.prefix, self.build / "ripstopd", "--config", self.config_file, "--root",
                self.root, "--state-dir", self.state, "--socket", self.socket, "--listen",
                self.address, *spec, *self.args]

    def start(self, wait=True, **options):
        self.process = Process(self.argv(), self.log_file, self.env, **options)
        return self.await_ready() if wait else self

    def await_ready(self):
        def answers():
            if self.process.popen.poll() is not None:
                raise RuntimeError(f"ripstopd ended with {self.process.popen.poll()}:\n{self.log}")
            return self.request("GET", "/healthz").status == 200

        eventually(answers)
        return self

    def refusal(self):
        """Its message, when it must refuse to start."""
        return run(*self.argv(), env=self.env, status=3).stderr

    def stop(self):
        """Ends it with SIGTERM, which must be a clean end."""
        process, self.process = self.process, None
        if process:
            assert process.stop() == 0, self.log

    def kill(self):
        process, self.process = self.process, None
        process.kill()

    def restart(self):
        self.stop()
        return self.start()

    @property
    def pid(self):
        return self.process.pid

    @property
    def log(self):
        """Of all its runs."""
        return self.log_file.read_text(errors="replace")

    def request(self, method, path, body=None, *, headers=None, tcp=False, tls=None):
        """Over its socket, unless `tcp` is set or `tls` is an SSLContext."""
        if tls:
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=60,
                                                     context=tls)
        elif tcp:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        else:
            connection = UnixConnection(self.socket)
        if isinstance(body, (dict, list)):
            body = json.dumps(body)
        try:
            connection.request(method, path, body.encode() if isinstance(body, str) else body,
                               headers or {})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())
        finally:
            connection.close()

    def call(self, method, path, body=None, **options):
        """The JSON of a request that must succeed."""
        reply = self.request(method, path, body, **options)
        assert reply.status == 200, f"{method} {path}: {reply.status} {reply.text}"
        return reply.json

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def push(self, spec):
        return self.call("PUT", "/v1/spec", spec)

    def cli(self, *argv, env=None, **options):
        """Runs `ripstop` against this agent."""
        return run(self.build / "ripstop", *argv,
                   env={"RIPSTOP_SOCKET": str(self.socket), **(env or {})}, **options)

    def verdict(self):
        """The whole object of GET /v1/verdict."""
        return self.get("/v1/verdict")

    def status(self):
        return self.get("/v1/status")

    def faults(self):
        return faults(self.verdict())

    def events(self, kind=None, **fields):
        """The events of that kind and with those fields, or all but the starts and stops."""
        return [event for event in self.journal()
                if (event["kind"] == kind if kind else not event["kind"].startswith("agent_")) and
                all(event.get(key) == value for key, value in fields.items())]

    def journal(self):
        """Every event."""
        events = []
        while True:
            page = self.get(f"/v1/events?after={events[-1]['id'] if events else 0}")
            events += page["events"]
            if not page["more"]:
                return events

    def metric(self, name, **labels):
        """The value of the one series that has these labels; None if there is none."""
        text = self.request("GET", "/metrics").text
        values = [float(value)
                  for found, value in re.findall(rf"^{name}(\{{.*\}})? (\S+)$", text, re.MULTILINE)
                  if all(re.search(f'[{{,]{key}="{re.escape(str(wanted))}"', found)
                         for key, wanted in labels.items())]
        assert len(values) <= 1, f"{len(values)} series match {name}{labels}"
        return values[0] if values else None

    def await_verdict(self, verdict, expected=None, timeout=60):
        """Waits for that verdict and, if given, exactly those (code, subject) faults."""
        def reached():
            report = self.verdict()
            assert report["verdict"] == verdict, report["findings"] or report.get("reason")
            assert expected is None or sorted(faults(report)) == sorted(expected)
            return report

        return eventually(reached, timeout)

    def await_event(self, kind, timeout=60, **fields):
        """Waits for such an event, and returns the last one."""
        return eventually(lambda: self.events(kind, **fields), timeout)[-1]

    def await_sweeps(self, count=3, part="counters"):
        """Waits until that many more readings are judged: to show that nothing follows."""
        goal = self.status()["sweeps"][part] + count
        eventually(lambda: self.status()["sweeps"][part] >= goal)

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()


@pytest.fixture
def agents(work):
    """agents(root, spec, config, env) starts an agent that is stopped when the test ends."""
    made = []

    def make(*arguments, start=True, **options):
        made.append(Agent(work / f"agent{len(made)}", *arguments, **options))
        return made[-1].start() if start else made[-1]

    yield make
    for agent in made:
        if agent.process:
            agent.process.popen.terminate()
    for agent in made:
        agent.stop()


@pytest.fixture
def small(work):
    """A simulated node that is quick to make and to read: two adapters, and no PCI devices."""
    return Node.create(work / "small", adapters=2, gpus=0, small=True)
