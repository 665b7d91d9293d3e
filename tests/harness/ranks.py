"""Traced ranks that a test plays, without PyTorch, NCCL or MPI."""
import os
import subprocess
from contextlib import ExitStack

import pytest
from harness import BUILD, eventually
from harness.jobs import LAUNCHER_VARIABLES, LONG

TORCH, NCCL, MPI = 1, 2, 3


class Rank:
    """tests/programs/traced_rank.c: rank("complete", 0, 7) makes that call, and gives the reply."""

    def __init__(self, socket, env, program="traced_rank", **options):
        inherited = {k: v for k, v in os.environ.items() if k not in LAUNCHER_VARIABLES}
        # By descriptor, since another user may not have access to the checkout.
        with open(BUILD / "tests" / program, "rb") as file:
            self.popen = subprocess.Popen(
                [f"/proc/self/fd/{file.fileno()}"], text=True, stdin=subprocess.PIPE,
                stdout=subprocess.PIPE, pass_fds=[file.fileno()],
                env={**inherited, "RIPSTOP_SOCKET": str(socket), "RIPSTOP_TRACE": "1", **env},
                **options)
        self.pid = self.popen.pid

    def tell(self, *words):
        print(*words, file=self.popen.stdin, flush=True)

    def __call__(self, *words):
        self.tell(*words)
        answer = self.popen.stdout.readline()
        assert answer, f"the rank ended with {self.popen.wait()}"
        return answer.strip()

    def group(self, name, rank, members, source=TORCH):
        """Returns the group's number, for the calls that follow."""
        return int(self("group", source, name, rank, len(members), *members))

    def exit(self, status=0, how="exit"):
        self.tell(how, status)
        self.popen.communicate()
        assert self.popen.returncode == status

    def kill(self, signal=9):
        if self.popen.returncode is None:
            self.popen.send_signal(signal)
            self.popen.communicate()


class Ranks(ExitStack):
    """Starts ranks, which are killed when this is closed."""

    def process(self, agent, env, **options):
        """A process that has not opened the tracer yet."""
        rank = Rank(getattr(agent, "socket", agent), env, **options)
        self.callback(rank.kill)
        return rank

    def __call__(self, agent, rank=0, world=1, job="42", period=LONG, env=None, **options):
        """A traced rank whose group 0 is the whole world."""
        process = self.process(agent, {"RIPSTOP_JOB": job, "RIPSTOP_TRACE_PERIOD_MS": str(period),
                                       **(env or {})}, **options)
        assert process("open", rank, world) == "1"
        process("group", TORCH, "0", rank, world, *(range(world) if world <= 1024 else ()))
        return process


@pytest.fixture
def ranks():
    with Ranks() as start:
        yield start


def evidence(agent, job="42", **options):
    return agent.get(f"/v1/evidence?job={job}", **options)


def traces(agent, job="42"):
    """The traces of the job's newest attempt, by rank."""
    return {trace["rank"]: trace for trace in evidence(agent, job)["attempts"][-1]["ranks"]}


def await_status(agent, status, rank=0, job="42"):
    """Returns the rank's trace."""
    def reached():
        trace = traces(agent, job)[rank]
        assert trace["status"] == status
        return trace

    return eventually(reached)
