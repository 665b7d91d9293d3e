"""A tour of Ripstop on simulated nodes: a single check, the agent, and a small fleet."""
import contextlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from simnode import Node

BUILD = Path(__file__).resolve().parents[1] / "build"
REPORT = BUILD / "fleet.html"
FLEET_SIZE = 12


def say(text: str) -> None:
    bold = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    print(f"\n\033[1m# {text}\033[0m" if bold else f"\n# {text}", flush=True)


def environment(name: str) -> dict[str, str]:
    """The GPUs of a simulated node answer through a stand-in for NVML."""
    return {**os.environ, **(Node(name).nvml_env(BUILD) if name else {})}


def ripstop(command: str, expect: tuple[int, ...] = (0,), save: str = "", on: str = "") -> None:
    """Shows a command and runs it. An unexpected exit status ends the demo."""
    print(f"$ ripstop {command}{f' | tee {save}' if save else ''}", flush=True)
    done = subprocess.run([BUILD / "ripstop", *shlex.split(command)], text=True,
                          env=environment(on), stdout=subprocess.PIPE if save else None)
    if save:
        Path(save).write_text(done.stdout)
        print(done.stdout, end="")
    if done.returncode not in expect:
        sys.exit(f"demo: expected the exit status {expect[0]}, saw {done.returncode}")


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"demo: gave up waiting for {what}")
        time.sleep(0.05)


def await_status(name: str, status: int) -> None:
    command = [str(BUILD / "ripstop"), "status", "--socket", f"{name}.sock"]
    wait_for(lambda: subprocess.run(command, capture_output=True).returncode == status,
             f"the verdict of {name}")


@contextlib.contextmanager
def agent(name: str, address: str = "127.0.0.1:0") -> Iterator[str]:
    """Runs ripstopd on the node of that name, and gives the port that it listens on."""
    log = Path(f"{name}.log")
    Path(f"{name}.run").mkdir()
    Path(f"{name}.sock").symlink_to(f"{name}.run/socket")
    Path("ripstopd.yaml").write_text("intervals: {state: 200ms, counters: 500ms, pcie: 500ms}\n")
    with log.open("w") as out, subprocess.Popen(
            [BUILD / "ripstopd", "--config", "ripstopd.yaml", "--root", name, "--spec", "spec.yaml",
             "--state-dir", f"{name}.run", "--socket", f"{name}.run/socket", "--listen", address],
            stderr=out, env=environment(name)) as process:
        try:
            wait_for(lambda: "serving" in log.read_text() or process.poll() is not None, name)
            port = re.search(r"port (\d+)", log.read_text())
            if not port:
                sys.exit(f"demo: the agent did not start:\n{log.read_text()}")
            yield port[1]
        finally:
            process.terminate()


def single_check() -> None:
    node = Node.create("gpu001", nvml=True, mounts=True)
    say("gpu001 is a simulated node with 8 GPUs. It is healthy, so we learn its spec.")
    ripstop("spec learn --root gpu001", save="spec.yaml", on="gpu001")
    say("Now a cable goes bad, a PCIe link loses half of its lanes, and a GPU loses an NVLink.")
    node.inject("slow-cable", "mlx5_4")
    node.inject("pcie-width", "mlx5_6")
    node.inject("nvlink-down", "gpu1")
    say("A scratch mount hangs, too, and the node has come up without one of its DIMMs.")
    node.inject("mount-hang")
    node.inject("dimm-lost")
    ripstop("check --root gpu001 --spec spec.yaml", (2,), on="gpu001")
    say("The same command, on the machine that runs this demo.")
    ripstop("check", (0, 1, 2, 3))


def the_agent() -> None:
    node = Node.create("gpu002", hostname="gpu002", nvml=True, mounts=True)
    with agent("gpu002"):
        say("The agent watches gpu002, where a GPU's memory wears out.")
        node.inject("remap-failed", "gpu5")
        await_status("gpu002", 2)
        ripstop("status --socket gpu002.sock", (2,))
        say("All that its vendor asks for.")
        ripstop("ticket gpu5 --socket gpu002.sock")
        say("A new card ends that finding by itself.")
        node.inject("gpu-replaced", "gpu5")
        await_status("gpu002", 0)
        say("Now a link flaps, too fast for one check to see.")
        node.inject("flap", "mlx5_2")
        await_status("gpu002", 2)
        ripstop("status --socket gpu002.sock", (2,))
        say("The technician changes the cable, and clears the finding.")
        ripstop("clear link_flap mlx5_2:1 --socket gpu002.sock")
        ripstop("events --socket gpu002.sock")


def the_fleet() -> None:
    names = [f"gpu{number:03}" for number in range(11, 11 + FLEET_SIZE)]
    nodes = [Node.create(name, hostname=name, nvml=True, mounts=True) for name in names]
    nodes[2].inject("slow-cable", "mlx5_4")
    nodes[9].inject("slow-cable", "mlx5_4")
    nodes[4].inject("mtu", "mlx5_1")
    nodes[7].inject("firmware", "mlx5_0", "28.43.1014")
    nodes[5].inject("gpu-hot", "gpu6")
    nodes[10].inject("power-brake", "gpu2")
    with contextlib.ExitStack() as stack:
        ports = [stack.enter_context(agent(name)) for name in names]
        Path("nodes").write_text("".join(f"127.0.0.1:{port}\n" for port in ports))
        say(f"A fleet of {FLEET_SIZE} agents on loopback. Which nodes are odd, and which are bad?")
        ripstop("fleet diff --nodes-file nodes", (0, 1))
        ripstop(f"fleet check --nodes-file nodes --html {shlex.quote(str(REPORT))}", (2,))
    say(f"Open {REPORT} in a browser for the report.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="ripstop-") as folder:
        os.chdir(folder)
        single_check()
        the_agent()
        the_fleet()
