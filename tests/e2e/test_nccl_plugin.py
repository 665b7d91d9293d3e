"""NCCL's profiler plugin under a program that plays NCCL, and RAS as the test's own server."""
import json
import socketserver
import subprocess
import threading

import pytest
from harness import BUILD, eventually, run
from harness.ranks import await_status, traces
from harness.simgpus import GpuJob, stretches_json

PLUGIN = BUILD / "libripstop-trace-nccl.so"


@pytest.fixture
def agent(agents, small):
    return agents(small)


@pytest.fixture
def host(agent, ranks, work):
    def start(rank=0, world=3, period=600000, **env):
        return ranks.process(agent, {
            "RIPSTOP_JOB": "42", "RANK": str(rank), "WORLD_SIZE": str(world), "HOME": str(work),
            "RIPSTOP_TRACE_PERIOD_MS": str(period), "NCCL_PROFILER_PLUGIN": str(PLUGIN), **env,
        }, program="nccl_host", stderr=subprocess.PIPE)

    return start


def joined(process, member, size=3, version=5):
    assert process("load", version, 1) == f"{version} Ripstop"
    process("init", "0xabc", member, size)
    return process


def counts(agent):
    return [(group["enqueued"], group["completed"]) for group in traces(agent)[0]["groups"]]


def complaints(process):
    lines = process.popen.communicate()[1].splitlines()
    assert process.popen.returncode == 0, lines
    return lines


def own_plugin(path, version):
    path.with_suffix(".c").write_text(f'const char *ncclProfiler_v{version}[6] = {{"Theirs"}};')
    run("cc", "-shared", "-fPIC", path.with_suffix(".c"), "-o", path)
    return path


@pytest.mark.parametrize("version", [4, 5])
def test_a_collective_completes_with_its_last_channel(agent, host, version):
    rank = joined(host(), 2, version=version)
    rank("call", "AllReduce", 1024)
    rank("end", 1)
    [group] = traces(agent)[0]["groups"]
    assert (group["id"], group["rank"], group["size"]) == ("0xabc", 2, 3)
    assert group["calls"] == [[1, "all_reduce", 1024, "ncclFloat32"]] and group["completed"] == 0
    rank("end", 1)
    assert counts(agent) == [(1, 1)]


@pytest.mark.parametrize("version", [4, 5])
def test_a_slow_gpu_is_named_however_far_its_host_is_ahead(agent, host, version):
    """The plugin gets the kernels of a simulated job, and must record what the simulation does."""
    job = GpuJob(1, "slow", data=2, culprit=1, layers=30, step=1, steps=16)
    for number in range(2):
        rank, kernels = joined(host(number, 2), number, 2, version), job.kernels[number, "data"]
        rank("stream", 1)
        for _ in kernels:
            rank("call", "AllReduce", 1)
        for kernel in kernels:
            rank("at", kernel.start_us)
            rank("end", 2, kernel.stop_us - kernel.start_us)
        [group] = traces(agent)[number]["groups"]
        assert group["stretches"] == stretches_json(kernels)["stretches"]
        assert "sharded" not in group
    cause = json.loads(agent.cli("explain", "42", "--json").stdout)["cause"]
    assert (cause["kind"], cause["rank"]) == ("rank_slow", 1)


def test_a_stretch_is_pure_only_after_a_blocking_collective_and_nothing_else(agent, host):
    rank = joined(host(), 0)
    before = [[], [], [("stream", 1)], [("stream", 0)], [], [("Send", 1), ("end", 2)],
              [("call", "Broadcast", 1)], []]
    for second, commands in enumerate(before):
        for words in *commands, ("call", "AllGather", 1), ("at", second * 10**6), ("end", 2, 1000):
            rank(*words)
    [group] = traces(agent)[0]["groups"]
    assert group["sharded"] and group["stretches"] == {
        "numbers": "2 1 1 1 1 2 1", "ms": "0" + " 1000" * 6, "us": " ".join(["999000"] * 7),
        "pure": "1101001"}


def test_a_collective_on_collnet_completes(agent, host):
    rank = joined(host(), 0)
    rank("collnet")
    rank("collnet")
    rank("end", 2)
    assert counts(agent) == [(2, 1)]


def test_more_messages_than_can_be_followed_are_all_counted(agent, host):
    rank = joined(host(), 0)
    for _ in range(2100):
        rank("Send", 1)
    rank("end", 4200)
    assert traces(agent)[0]["groups"][0]["peers"][0]["sends"] == [2100, 2100]


@pytest.mark.parametrize("size, expected", [
    (3, {1: ([1, 1], [0, 0]), 2: ([0, 0], [1, 0])}), (512, {None: ([1, 1], [1, 0])})])
@pytest.mark.parametrize("version", [4, 5])
def test_sends_and_receives(agent, host, size, expected, version):
    rank = joined(host(), 0, size, version)
    for words in ("Send", 1), ("Recv", 2), ("Send", 0), ("end", 3):
        rank(*words)
    peers = traces(agent)[0]["groups"][0]["peers"]
    assert {peer["peer"]: (peer["sends"], peer["receives"]) for peer in peers} == expected


def test_replays_of_a_graph_are_progress_and_its_capture_is_not(agent, host):
    rank = joined(host(period=300), 0)
    rank("capture")
    await_status(agent, "stalled")
    rank("replay")
    rank("end", 2)
    rank("replay")
    assert counts(agent) == [(0, 0), (2, 1)]
    eventually(lambda: (rank("replay"), agent.events("watch_resumed"))[1])


def test_running_far_ahead_completes_nothing_early(agent, host):
    rank = joined(host(), 0)
    for _ in range(3000):
        rank("call", "AllReduce", 1)
    rank("end", 2)
    assert counts(agent) == [(3000, 1)]
    rank("end", 6000)
    rank("call", "AllReduce", 1)
    rank("end", 2)
    assert counts(agent) == [(3001, 3001)]


@pytest.mark.parametrize("last", ["AllReduce", "Broadcast"])
def test_the_answer_has_the_rank_in_the_job(agent, host, last):
    job = [joined(host(rank, period=300), (rank + 1) % 3) for rank in range(3)]
    for rank in job:
        rank("call", last, 8)
        rank("end", 2)
    for rank in job[0], job[2]:
        rank("call", last, 8)
    for rank in range(3):
        await_status(agent, "stalled", rank)
    cause = json.loads(agent.cli("explain", "42", "--json").stdout)["cause"]
    assert (cause["kind"], cause["rank"]) == ("rank_stalled", 1)


def test_it_survives_unloading(agent, host):
    rank = joined(host(), 0)
    rank("finalize")
    await_status(agent, "idle")
    joined(rank, 0)("call", "Reduce", 1)
    assert counts(agent) == [(0, 0), (1, 0)] and complaints(rank) == []


@pytest.mark.parametrize("newest, oldest, word", [(3, 1, "older than 2.27"), (12, 10, "upgrade")])
def test_an_unknown_version_gets_one_line(host, newest, oldest, word):
    rank = host()
    assert rank("load", newest, oldest) == rank("load", newest, oldest) == "0 none"
    [line] = complaints(rank)
    assert line.startswith("ripstop: tracing is off: ") and word in line


def test_without_an_agent_no_event_is_asked_for(host):
    rank = host(RIPSTOP_SOCKET="/nonexistent/socket")
    rank("load", 6, 1)
    assert rank("init", 1, 0, 2) == "0" and len(complaints(rank)) == 1


@pytest.mark.parametrize("file, setting, version", [
    ("libnccl-profiler.so", None, 3), ("libnccl-profiler-mine.so", "mine", 6)])
def test_a_plugin_that_nccl_would_have_found_is_used(host, work, file, setting, version):
    own_plugin(work / file, version)
    if setting:
        (work / ".nccl.conf").write_text(f"NCCL_DEBUG=WARN\nNCCL_PROFILER_PLUGIN={setting}\n")
    rank = host(LD_LIBRARY_PATH=str(work))
    assert rank("load", 6, 1) == f"{version} Theirs" and len(complaints(rank)) == 1


def test_under_pytorch_it_leaves_the_opening_and_the_giving_up_to_that(agent, host, work):
    env = {"LD_PRELOAD": str(own_plugin(work / "libtorch_cpu.so", 0)),
           "ASAN_OPTIONS": "verify_asan_link_order=0"}
    old = host(**env)
    assert old("load", 3, 1) == "0 none" and complaints(old) == []
    rank = joined(host(**env), 0)
    assert not agent.get("/v1/evidence?job=42").get("attempts")
    rank("call", "AllReduce", 1)
    assert counts(agent) == [(1, 0)]


@pytest.mark.parametrize("own, expected", [("", str(PLUGIN)), ("inspector", "inspector")])
def test_run_keeps_the_jobs_own_plugin(agent, own, expected):
    done = agent.cli("run", "--trace", "printenv", "NCCL_PROFILER_PLUGIN",
                     env={"NCCL_PROFILER_PLUGIN": own})
    assert done.stdout == expected + "\n"
    assert done.stderr.count("one profiler plugin") == done.stderr.count("\n") == bool(own)


def test_a_program_with_address_sanitizer_runs_under_the_preload(agent, work):
    (work / "main.c").write_text("int main(void) { return 7; }")
    run("cc", "-fsanitize=address", work / "main.c", "-o", work / "main")
    assert agent.cli("run", "--trace", work / "main", status=7).stderr == ""


def report(launches, hash="0xabc"):
    return json.dumps({"communicators": [{"hash": hash, "missing_ranks": [], "ranks": [
        {"rank": i, "host": "10.0.0.9", "pid": 70 + i, "collective_counts": {"AllReduce": n}}
        for i, n in enumerate(launches)]}]})


@pytest.mark.parametrize("replies, is_firm", [
    ([report([9, 9, 8])] * 2, True),
    ([report([9, 9, 8]), report([12, 12, 11])], False),
    ([report([9, 9, 8], "0xdef")], False),
    ([report([9, 8, 8])], False),
    (["NCCL version 2.27.7 {"], False),
], ids=["firm", "moving", "another job", "two behind", "text"])
def test_ras_adds_only_what_it_says_twice_of_this_job(agent, replies, is_firm):
    left = list(replies)

    class Ras(socketserver.StreamRequestHandler):
        def handle(self):
            assert b"STATUS\n" in iter(self.rfile.readline, b"")
            self.wfile.write(f"SERVER PROTOCOL 2\nOK\nOK\n{left.pop(0)}\n".encode())

    with socketserver.TCPServer(("127.0.0.1", 0), Ras) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        done = agent.cli(
            "run", "--trace", "--period", "200ms", "--kill", "sh", "-c",
            "(printf 'load 5 1\\ninit 0xabc 0 3\\ncall AllReduce 1\\n'; sleep 600) | "
            f"{BUILD}/tests/nccl_host", status=None,
            env={"NCCL_RAS_ADDR": f"localhost:{server.server_address[1]}"})
        server.shutdown()
    assert not left and ("NCCL's RAS" in done.stderr) == is_firm, done.stderr
    assert ("Process 72 on 10.0.0.9, member 2 of communicator 0xabc, has launched 8 collectives"
            in done.stderr) == is_firm
