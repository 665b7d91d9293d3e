"""Real PyTorch jobs under ripstop run --trace, and what explain should say of their troubles."""
import itertools
import json
import os
import signal
import subprocess
from contextlib import suppress

import pytest
from harness import CACHE, PROJECT, RELEASE, eventually, free_port

NEWEST, OLDER = CACHE / "pytorch-2.14", CACHE / "pytorch-2.8"
TRAIN = PROJECT / "tests/programs/train.py"
ENV = {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo", "MASTER_ADDR": "127.0.0.1"}

# For each trouble of train.py: the cause's kind, and a word that the explanation must have.
TROUBLES = {
    "loader": ("rank_stalled", "wait_for_tokenizer"),
    "deadlock": ("rank_stalled", "take_both"),
    "gil": ("rank_stalled", "keep_the_gil"),
    "stop": ("rank_stalled", "in stop"),
    "exception": ("rank_failed", "ValueError: a batch without labels"),
    "error_exit": ("rank_failed", "error_exit"),
    "other_collective": ("collective_mismatch", "broadcast"),
    "other_size": ("collective_mismatch", "128"),
    "slow": ("rank_slow", "%"),
}


def program(version, name):
    if not (version / ".fetched").exists():
        pytest.fail(f"{version} is missing; run tools/setup lab")
    return version / "bin" / name


def traced(agent, *flags):
    """The start of a command line. The release build's libraries need no sanitizer's runtime."""
    return [RELEASE / "ripstop", "run", "--trace", "--socket", agent.socket, *flags, "--"]


def train(trouble, rank, *flags):
    pace = ["--steps", 100, "--seconds", 0.05] if trouble == "slow" else []
    return [str(word) for word in (TRAIN, "--trouble", trouble, "--rank", rank, *pace, *flags)]


def explain(agent, job):
    return json.loads(agent.cli("explain", "--json", job).stdout)


def is_named(explanation, trouble, rank):
    kind, word = TROUBLES[trouble]
    cause = explanation["cause"]
    return (cause["kind"], cause["rank"]) == (kind, rank) and word in json.dumps(explanation)


class ForkedJob:
    def __init__(self, launcher, name):
        self.launcher, self.name = launcher, name
        self.pids = json.loads(launcher.popen.stdout.readline())
        self.codes = None

    def wait(self):
        """The ranks' exit codes."""
        self.codes = self.codes or json.loads(self.launcher.popen.stdout.readline())
        return self.codes

    def log(self, rank):
        return (self.launcher.folder / f"{self.name}.{rank}").read_text()

    def ranks(self):
        """As the agent's evidence has them, but without the group for init_process_group."""
        attempts = self.launcher.agent.get(f"/v1/evidence?job={self.name}").get("attempts", [])
        ranks = [rank for attempt in attempts for rank in attempt["ranks"]]
        for rank in ranks:
            rank["groups"] = [group for group in rank["groups"] if group["id"] != "init"]
        return sorted(ranks, key=lambda rank: rank["rank"])

    def await_stall_or_end(self):
        def is_over():
            states = [rank["status"] for rank in self.ranks()]
            return len(states) == len(self.pids) and not {"running", "idle"} & set(states)

        eventually(is_over, 180, every=0.1)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for pid in [] if self.codes else self.pids:
            with suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
        self.wait()


class ForkingLauncher:
    """Runs jobs one at a time through tests/programs/fork_ranks.py, for one import of PyTorch."""

    def __init__(self, agent, folder, version=NEWEST, ddp=False):
        self.agent, self.folder, self.numbers = agent, folder, itertools.count()
        argv = [*traced(agent), program(version, "python"),
                PROJECT / "tests/programs/fork_ranks.py", *(["--ddp"] if ddp else [])]
        with open(folder / "launcher.log", "w") as log:
            self.popen = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                          stderr=log, text=True, cwd=folder,
                                          env={**os.environ, **ENV})

    def start(self, argv, world=4, period=2, env=None):
        name = f"job-{self.popen.pid}-{next(self.numbers)}"
        env = {"RIPSTOP_JOB": name, "RIPSTOP_TRACE_PERIOD_MS": str(int(period * 1000)),
               "MASTER_PORT": str(free_port()), **(env or {})}
        job = {"argv": [str(word) for word in argv], "world": world, "env": env,
               "log": str(self.folder / name)}
        print(json.dumps(job), file=self.popen.stdin, flush=True)
        return ForkedJob(self, name)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.popen.communicate(timeout=60)
