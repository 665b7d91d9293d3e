"""Unchanged jobs of Open MPI and MPICH under `ripstop run --trace`."""
import json
import random
import sys

import pytest
from harness import CACHE, PROJECT, RELEASE, eventually, run
from harness.jobs import mpirun
from harness.ranks import traces
from harness.training import explain, program, traced

SOURCE = PROJECT / "tests/programs/mpi_collectives.c"
MPICH = CACHE / "mpich-4.3"
ENV = {"RIPSTOP_JOB": "42", "MPICH_CC": "cc", "UCX_TLS": "self,posix", "FI_PROVIDER": "shm"}


class Mpi:
    def __init__(self, name, folder):
        self.name, self.folder = name, folder
        self.job = self.compile("job")

    def compile(self, name, *flags, source=SOURCE):
        compiler = program(MPICH, "mpicc") if self.name == "mpich" else "mpicc"
        run(compiler, source, "-o", self.folder / name, *flags, env=ENV)
        return self.folder / name

    def launcher(self, ranks):
        if self.name == "mpich":
            return [program(MPICH, "mpiexec"), "-launcher", "fork", "-hosts", "127.0.0.1",
                    "-localhost", "127.0.0.1", "-n", ranks]
        return mpirun(self.folder, ranks)


@pytest.fixture(scope="module", params=["openmpi", "mpich"])
def mpi(request, tmp_path_factory):
    return Mpi(request.param, tmp_path_factory.mktemp("mpi"))


@pytest.fixture
def agent(agents, small):
    return agents(small)


@pytest.mark.parametrize("shape, trouble, kind, word", [
    ("plain", "stall", "rank_stalled", "all_reduce 21"),
    ("groups", "stall", "rank_stalled", ""),
    ("messages", "stall", "rank_stalled", ""),
    ("plain", "other_collective", "collective_mismatch", "barrier"),
    ("plain", "other_size", "collective_mismatch", "262"),
    ("plain", "exit", "rank_failed", "status 3"),
    ("plain", "abort", "rank_failed", "MPI_Abort with error code 7"),
])
def test_trouble_on_a_random_rank(mpi, agent, shape, trouble, kind, word):
    world = 4 if shape == "groups" else 3
    rank = random.randrange(world)
    done = run(*traced(agent, "--period", "2s", "--kill", "--grace", "1s"), *mpi.launcher(world),
               mpi.job, shape, trouble, rank, env=ENV, status=None, timeout=300)
    explanation = explain(agent, "42")
    cause, shown = explanation["cause"], json.dumps(explanation)
    assert (cause["kind"], cause["rank"]) == (kind, rank) and word in shown, (done.stderr, shown)
    assert f"warning: Rank {rank} " in done.stderr


def test_a_healthy_job_and_the_identities_of_its_communicators(mpi, agent):
    done = run(*traced(agent), *mpi.launcher(4), mpi.job, "groups", "none", 0, env=ENV, timeout=300)
    assert "ripstop" not in done.stderr
    eventually(lambda: all(trace["status"] == "ended" for trace in traces(agent).values()))
    members = {}
    for rank, trace in traces(agent).items():
        for group in trace["groups"]:
            assert group["enqueued"] == group["completed"] and group["closed"]
            members.setdefault(group["id"], {})[group["rank"]] = rank
    assert sorted([ranks[i] for i in range(len(ranks))] for ranks in members.values()) == \
        [[0, 1, 2, 3]] * 3 + [[2, 0]] * 3 + [[3, 1]] * 3
    assert explain(agent, "42")["cause"]["kind"] == "none"


def test_a_rank_without_room_gives_no_id_to_another_communicator(mpi, agent):
    job = mpi.compile("crowded", source=SOURCE.with_name("mpi_crowded.c"))
    run(*traced(agent), *mpi.launcher(3), job, env=ENV, timeout=300)
    eventually(lambda: all(trace["status"] == "ended" for trace in traces(agent).values()))
    first, second = ({group["id"]: group["enqueued"] for group in traces(agent)[rank]["groups"]
                      if group["size"] == 2} for rank in (0, 1))
    assert [(first[key], second[key]) for key in first.keys() & second.keys()] == [(3, 3)]


def test_mpi_that_python_loads_privately(mpi, agent):
    script = ("import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).main("
              "4, (ctypes.c_char_p * 5)(b'job', b'plain', b'none', b'0')))")
    run(*traced(agent), *mpi.launcher(2), sys.executable, "-c", script,
        mpi.compile("job.so", "-shared", "-fPIC"), env=ENV, timeout=300)
    assert [trace["groups"][0]["completed"] for trace in traces(agent).values()] == [25, 25]


def test_a_program_with_fortran_in_it_is_not_traced(mpi, agent):
    library = "-lmpifort" if mpi.name == "mpich" else "-lmpi_mpifh"
    job = mpi.compile("mixed", "-Wl,--no-as-needed", library)
    done = run(*traced(agent), *mpi.launcher(2), job, "plain", "none", 0, env=ENV, timeout=300)
    assert done.stderr.count("tracing is off: the program has MPI's Fortran library") == 2
    assert not agent.get("/v1/evidence?job=42").get("attempts")


def test_another_mpi_gets_one_line_and_runs(agent, work):
    (work / "stub.c").write_text("int MPI_Init(void) { return 0; }\n"
                                 "int MPI_Barrier(int comm) { return comm; }")
    (work / "main.c").write_text("int MPI_Init(void), MPI_Barrier(int comm);\n"
                                 "int main(void) { MPI_Init(); return MPI_Barrier(9); }")
    run("cc", "-shared", "-fPIC", work / "stub.c", "-o", work / "libstub.so")
    run("cc", work / "main.c", work / "libstub.so", "-o", work / "main")
    [line] = run(*traced(agent), work / "main", status=9).stderr.splitlines()
    assert "tracing is off: this MPI has the ABI of neither" in line


def test_the_preload_brings_no_other_library(agent):
    maps = run(*traced(agent), "cat", "/proc/self/maps").stdout.split()
    assert {word for word in maps if "libripstop" in word} == {f"{RELEASE}/libripstop-trace-mpi.so"}
