"""Many real agents on loopback, agents that misbehave, and `ripstop fleet` itself."""
import json
import shutil
import socket
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from harness import RELEASE, ripstop
from harness.agent import Agent
from harness.ports import free_ports
from harness.slurm import Slurm
from harness.web import Recorder
from simnode import Node

SPEC = "version: 1\ngroups: {compute: {ports: ['mlx5_[0-1]'], rate: 400}}\n"


def fleet(*argv, **options):
    """The timeout allows for a busy machine. A later --timeout overrides it."""
    return ripstop("fleet", argv[0], "--timeout", "90s", *argv[1:], **options)


def fleet_json(*argv, **options):
    return json.loads(fleet(*argv, "--json", **options).stdout)


def names(agents):
    return ",".join(agent.address for agent in agents)


def rows(text):
    """The lines of a result, each as its columns."""
    return [[cell.strip() for cell in line.split("  ") if cell.strip()]
            for line in text.splitlines() if line]


@contextmanager
def scratch():
    """A folder for hundreds of nodes: in memory if there is room, as a disk takes far longer."""
    memory = Path("/dev/shm")
    roomy = memory.is_dir() and shutil.disk_usage(memory).free > 2 << 30
    with tempfile.TemporaryDirectory(prefix="rs-", dir=memory if roomy else None) as folder:
        yield Path(folder)


class Fleet:
    """`count` agents, each on a simulated node of its own. `with` starts and stops them."""

    def __init__(self, folder, count, spec=SPEC, config=None, build=RELEASE, **layout):
        layout = {"adapters": 2, "gpus": 0, "small": True, **layout}
        ports = free_ports(count)
        self.hostlist = f"127.0.0.1:[{ports[0]}-{ports[-1]}]"
        self.nodes = [Node.create(Path(folder) / f"node{i}", hostname=f"gpu{i + 1:03}", **layout)
                      for i in range(count)]
        self.agents = [Agent(Path(folder) / f"agent{i}", node, spec, config, port=port, build=build)
                       for i, (node, port) in enumerate(zip(self.nodes, ports))]

    def __enter__(self):
        with ExitStack() as stack:
            stack.push(self.__exit__)
            for agent in self.agents:
                agent.start(wait=False)
            for agent in self.agents:
                agent.await_ready()
            stack.pop_all()
        return self

    def __exit__(self, *exception):
        for agent in self.agents:
            if agent.process:
                agent.process.popen.terminate()
        for agent in self.agents:
            agent.stop()


class Mock(Recorder):
    """Gives one answer to every request: JSON, or a text as it is."""

    def __init__(self, body, status=200, headers=None):
        super().__init__()
        self.address = f"127.0.0.1:{self.server_port}"
        self.reply = status, headers or {}, body if isinstance(body, str) else json.dumps(body)

    def answer(self, request):
        return self.reply


class FaultyServer:
    """Reads each request, and then calls `misbehave` with its socket."""

    def __init__(self, misbehave):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.serve, args=(misbehave,), daemon=True).start()

    def serve(self, misbehave):
        with suppress(OSError):
            while True:
                with self.listener.accept()[0] as peer, suppress(OSError):
                    peer.recv(1 << 16)
                    misbehave(peer)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


def hang(peer):
    peer.recv(1)


def drip(peer):
    peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
    while True:
        peer.sendall(b" ")
        time.sleep(0.05)


def flood(peer):
    peer.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    for _ in range(1024):
        peer.sendall(b"[" * (1 << 20))


def babble(peer):
    peer.sendall(b"\x1b[2J\x00\xff not HTTP\n" * 50)


@contextmanager
def vacancy():
    """The address of a port that is ours, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@contextmanager
def slurm_with_idle_nodes(names):
    """A real Slurm that also has nodes of these names, without a slurmd."""
    with vacancy() as nowhere:
        conf = "".join(f"NodeName={name} NodeAddr={nowhere.replace(':', ' Port=')}\n"
                       for name in names)
        with Slurm(f"{conf}PartitionName=idle Nodes={','.join(names)}\nSlurmdTimeout=0\n") as lab:
            yield lab
