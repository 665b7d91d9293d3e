"""ripstop run under real Slurm, and under a kernel that is older than the build machine's."""
import ctypes
import os
import shutil
import signal
import time
from pathlib import Path

from harness import eventually
from harness.jobs import history, watches
from harness.runs import RIPSTOP, state, watchers
from harness.vm import in_guest

NOBODY = 65534
PTRACE_SEIZE, PTRACE_INTERRUPT, PTRACE_SYSCALL, PTRACE_DETACH = 0x4206, 0x4207, 24, 17
TIMER_SETTIME = "223"  # the system call with which each of the watcher's turns begins


def test_under_debians_kernel():
    in_guest("test_run.py")


def test_as_an_ordinary_users_task_in_slurm(slurm, agents, small, work):
    """slurmstepd makes the task's pipes, and kills the watcher as soon as the task has ended."""
    agent = agents(small)
    program = shutil.copy(RIPSTOP, work)

    def srun(period, text, **options):
        return slurm.run("srun", program, "run", "--period", period, "--startup", "1h", "--kill",
                         "sh", "-c", text, env={"RIPSTOP_SOCKET": str(agent.socket)}, cwd=work,
                         user=NOBODY, group=NOBODY, extra_groups=[], **options)

    done = srun("2s", f"{program} beat; for i in $(seq 20); do echo $i; sleep 0.2; done; exit 7",
                status=7)
    assert done.stdout.split() == [str(i) for i in range(1, 21)] and "ripstop" not in done.stderr
    eventually(lambda: not watches(agent))
    assert history(agent) == []

    srun("1h", "kill -KILL $$", status=137)
    eventually(lambda: history(agent) == ["died"])
    assert "sh has stalled" in srun("200ms", f"{program} beat; sleep 600", status=143).stderr
    eventually(lambda: history(agent) == ["died", "stalled", "ended"])


def test_a_freeze_in_the_middle_of_the_watchers_turn_is_not_silence(background, work):
    """ptrace holds the watcher as it reads /proc, where a freeze of the cgroup may find it."""
    def ptrace(request):
        assert ctypes.CDLL(None).ptrace(request, watcher, None, None) == 0

    def step_until(reached):
        while not reached():
            ptrace(PTRACE_SYSCALL)
            os.waitpid(watcher, 0)

    def begins_a_turn():
        return Path(f"/proc/{watcher}/syscall").read_text().split()[0] == TIMER_SETTIME

    job = background(RIPSTOP, "run", "--socket", work / "none", "--period", "2s", "--kill",
                     "sh", "-c", "kill -STOP $$; exec sleep 600", cwd=work)
    eventually(lambda: state(job.pid) == "T")
    [watcher] = watchers(work)
    ptrace(PTRACE_SEIZE)
    ptrace(PTRACE_INTERRUPT)
    os.waitpid(watcher, 0)
    step_until(lambda: f"/proc/{job.pid}/stat" in map(os.readlink,
                                                      Path(f"/proc/{watcher}/fd").iterdir()))
    os.kill(job.pid, signal.SIGCONT)
    time.sleep(4.5)  # the length of the freeze
    # The rest of that turn, and all of the first one that sees how much time has passed.
    step_until(begins_a_turn)
    step_until(lambda: not begins_a_turn())
    step_until(begins_a_turn)
    assert "has stalled" not in job.log and state(job.pid) != "Z"
    ptrace(PTRACE_DETACH)
    assert job.popen.wait(60) == -signal.SIGTERM and "has stalled" in job.log
