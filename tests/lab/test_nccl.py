"""The real libnccl loads the plugin and answers as RAS. CUDA is a stand-in, and no kernel runs."""
import os
import re
import signal
import subprocess
from contextlib import ExitStack

import pytest
from harness import CACHE, PROJECT, eventually, free_port, run
from harness.ranks import await_status, traces
from harness.training import explain, traced

LIBRARY = CACHE / "nccl-2.32/lib/libnccl.so.2"
TOPOLOGY = """<system version="1">
<cpu numaid="0" affinity="1" arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="85">
<pci busid="0000:01:00.0" class="0x030200" vendor="0x10de" device="0x20b0" subsystem_vendor="0x10de"
 subsystem_device="0x134f" link_speed="16.0 GT/s PCIe" link_width="16">
<gpu dev="0" sm="80" gdr="0"/></pci></cpu></system>
""".replace("\n ", " ")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    assert LIBRARY.exists(), f"{LIBRARY} is missing; run tools/setup lab"
    folder = tmp_path_factory.mktemp("nccl")
    run("cc", "-D_GNU_SOURCE", PROJECT / "tests/programs/nccl_job.c", "-o", folder / "job", "-ldl")
    run("cc", "-shared", "-fPIC", PROJECT / "tests/shims/nvml_for_nccl.c", "-o",
        folder / "libnvidia-ml.so.1")
    symbols = re.findall(r"^(\w+) t (cuda[A-Z]\w+)$", run("nm", "-p", LIBRARY).stdout, re.M)
    (folder / "symbols").write_text("".join(f"{at} {name}\n" for at, name in symbols))
    (folder / "topology.xml").write_text(TOPOLOGY)
    return folder


@pytest.fixture
def agent(agents, small):
    return agents(small)


@pytest.fixture
def start(built, agent, work):
    """Starts three ranks, those in `watched` each under a `run` of its own, as on three nodes."""
    env = {
        **os.environ, "RIPSTOP_JOB": "42", "WORLD_SIZE": "3", "LD_LIBRARY_PATH": str(built),
        "NCCL_COMM_ID": f"127.0.0.1:{free_port()}",
        "NCCL_TOPO_FILE": str(built / "topology.xml"), "NCCL_SOCKET_IFNAME": "lo",
        "NCCL_IB_DISABLE": "1", "NCCL_CUMEM_ENABLE": "0", "NCCL_CUMEM_HOST_ENABLE": "0",
        "NCCL_DEBUG": "WARN", "NCCL_DEBUG_FILE": "/dev/stderr",
    }

    def start_rank(rank, prefix):
        process = stack.enter_context(subprocess.Popen(
            [*map(str, prefix), built / "job", LIBRARY, built / "symbols", str(rank), "3"],
            env={**env, "RANK": str((rank + 1) % 3), "NCCL_HOSTID": f"host{rank}",
                 "NCCL_RAS_ADDR": f"127.0.0.1:{free_port()}"}, text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True,
            stderr=stack.enter_context(open(work / f"log{rank}", "a"))))
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        yield lambda watched: [
            start_rank(rank, traced(agent, "--period", "2s") if rank in watched else [])
            for rank in range(3)]


def tell(processes, *commands):
    for process, command in zip(processes, commands * len(processes)):
        print(command, file=process.stdin, flush=True)
    assert [process.stdout.readline() for process in processes] == ["0\n"] * len(processes)


def groups(agent):
    return [trace["groups"][0] for _, trace in sorted(traces(agent).items())]


def test_calls_messages_their_ends_and_a_stall(start, agent):
    job = start(watched=range(3))
    for command in "finish", "broadcast 16", "all_reduce 65536", "all_reduce 65536":
        tell(job, command)
    tell(job[:2], "send 1", "receive 0")
    eventually(lambda: [group["completed"] for group in groups(agent)] == [3, 3, 3])
    eventually(lambda: groups(agent)[1]["peers"][0]["sends"] == [1, 1])
    eventually(lambda: groups(agent)[2]["peers"][0]["receives"] == [1, 1])
    assert [group["rank"] for group in groups(agent)] == [2, 0, 1]
    assert len({group["id"] for group in groups(agent)}) == 1
    assert groups(agent)[0]["calls"] == [[1, "broadcast", 16, "ncclFloat32"],
                                         [2, "all_reduce", 65536, "ncclFloat32"],
                                         [3, "all_reduce", 65536, "ncclFloat32"]]
    assert groups(agent)[0]["stretches"] == {"numbers": "3", "ms": "0", "us": "999750", "pure": "1"}
    tell(job, "hold")
    tell(job[:2], "all_reduce 65536")
    for rank in range(3):
        await_status(agent, "stalled", rank)
    cause = explain(agent, "42")["cause"]
    assert (cause["kind"], cause["rank"]) == ("rank_stalled", 0)


@pytest.mark.parametrize("is_stopped, fact", [
    (False, r"has launched \d+ collectives, and the others"), (True, "does not respond")])
def test_ras_tells_of_a_rank_on_another_node(start, work, is_stopped, fact):
    job = start(watched=[0])

    def is_running():
        """On a busy machine, setting up takes longer than the period."""
        tell(job, "all_reduce 8")
        log = (work / "log0").read_text()
        return log.rfind("For the whole job") <= log.rfind("have resumed")

    eventually(is_running, every=0.5)
    tell(job[:2], "all_reduce 8")
    if is_stopped:
        job[2].send_signal(signal.SIGSTOP)

    def is_in_the_log():
        assert re.search(rf"Process {job[2].pid} on \S+, member 2 of communicator \w+, {fact}",
                         (work / "log0").read_text())
        return True

    eventually(is_in_the_log)
