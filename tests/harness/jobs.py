"""Processes that use libripstop, and real MPI and PMIx jobs."""
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

from harness import BUILD, PROJECT, RELEASE, eventually, run, tool

LAUNCHER_VARIABLES = ("RIPSTOP_JOB", "RIPSTOP_RANK", "SLURM_JOB_ID", "SLURM_PROCID", "RANK",
                      "PMIX_NAMESPACE", "PMIX_RANK", "PMI_RANK", "TORCHELASTIC_RUN_ID")
JOB, PROCESS, NODE = range(3)
STALLED, RESUMED, DIED, SUSPENDED = range(1, 5)
LONG = 600_000  # a period that no test reaches


class Puppet:
    """tests/programs/puppet.c: puppet("beat", 0) makes that call, and returns its answer."""

    def __init__(self, socket, env=None, prefix=(), **options):
        inherited = {k: v for k, v in os.environ.items() if k not in LAUNCHER_VARIABLES}
        # By descriptor, since another user may not have access to the checkout.
        with open(BUILD / "tests/puppet", "rb") as program:
            self.popen = subprocess.Popen(
                [*map(str, prefix), f"/proc/self/fd/{program.fileno()}"], text=True,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, pass_fds=[program.fileno()],
                env={**inherited, "RIPSTOP_SOCKET": str(socket), **(env or {})}, **options)
        self.pid = self.popen.pid
        self.took = 0.0  # the last call, in milliseconds

    def tell(self, *words):
        print(*words, file=self.popen.stdin, flush=True)

    def __call__(self, *words):
        self.tell(*words)
        answer, took = self.popen.stdout.readline().split("|")
        self.took = float(took)
        return answer

    def try_start(self, name, period, drops=0, reach=JOB):
        """The watch's number, and "ok" or the name of the errno."""
        number, outcome = self("start", name, period, drops, reach).split()
        return int(number), outcome

    def outcome(self, *arguments):
        """Like try_start, but waits for a slow agent's real answer."""
        def answered():
            assert not self.is_waiting()
            number, outcome = self.try_start(*arguments)
            if outcome == "ok" and self.took >= 50:
                self("stop", number)
                return None
            return number, outcome

        return eventually(answered)

    def is_waiting(self):
        """Whether the library's thread still waits for the agent."""
        return any("ripstop" in name.read_text()
                   for name in Path(f"/proc/{self.pid}/task").glob("*/comm"))

    def start(self, *arguments):
        """Returns once the agent can see the watch."""
        number, outcome = self.try_start(*arguments)
        assert outcome == "ok"
        eventually(lambda: not self.is_waiting())
        return number

    def alerts(self):
        """(kind, id, rank, own) of those that wait. The first call asks for them."""
        def answered():
            words = self("alerts").split()
            return words[0] == "ok" and words

        fields = [word.split(":") for word in eventually(answered)[1:]]
        return [(int(kind), name, int(rank), own == "1") for kind, name, rank, own in fields]

    def await_alerts(self, count):
        found = []
        eventually(lambda: found.extend(self.alerts()) or len(found) >= count)
        return found

    def kill(self):
        if self.popen.returncode is None:
            self.popen.kill()
            self.popen.communicate()


class Launcher(ExitStack):
    """launch(agent, job, rank) starts a puppet, which is killed when the launcher is closed."""

    def __call__(self, agent, job="42", rank=0, env=None, **options):
        names = {"RIPSTOP_JOB": job, "RIPSTOP_RANK": str(rank)} if env is None else env
        puppet = Puppet(getattr(agent, "socket", agent), names, **options)
        self.callback(puppet.kill)
        return puppet


def watches(agent):
    return agent.get("/v1/watches")["watches"]


def history(agent, **fields):
    """The kinds of the watches' events, without "watch_". Pending ones are recorded first."""
    agent.get("/v1/evidence?job=any")
    return [event["kind"].removeprefix("watch_") for event in agent.events(**fields)
            if event["kind"].startswith("watch_")]


def await_history(agent, expected, **fields):
    eventually(lambda: len(history(agent, **fields)) >= len(expected))
    assert history(agent, **fields) == expected


def compile_against_library(source, output, compiler="cc"):
    run(tool(compiler), "-O2", "-D_GNU_SOURCE", PROJECT / source, "-o", output,
        f"-I{PROJECT}/include", f"-L{RELEASE}", f"-Wl,-rpath,{RELEASE}", "-lripstop")
    return output


def mpirun(folder, ranks, *options):
    """The start of a command line for Open MPI, held to shared memory and loopback."""
    settings = {"btl": "self,vader", "pml": "ob1", "oob_tcp_if_include": "lo",
                "mpi_yield_when_idle": 1, "orte_tmpdir_base": folder,
                "btl_vader_backing_directory": folder, "btl_vader_single_copy_mechanism": "none"}
    return [tool("mpirun"), "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
            *(word for item in settings.items() for word in ("--mca", *item)),
            "-n", ranks, *options]
