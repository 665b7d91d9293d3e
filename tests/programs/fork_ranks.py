"""
A launcher that imports PyTorch once, and forks the ranks of one job after another.

Each line of input is a job, as JSON: "argv", "world", "log" and "env". It prints the ranks' pids,
and when all have ended their exit codes. Like torchrun, it gives each rank a session, looks at them
every 0.1 s, and sends the others SIGTERM when one has failed.
"""
import json
import os
import runpy
import signal
import sys
import time

import torch.distributed  # noqa: F401

if "--ddp" in sys.argv:
    import torch._dynamo  # noqa: F401


def become_rank(job, rank):
    os.setsid()
    log = os.open(f"{job['log']}.{rank}", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.environ.update(job["env"], RANK=str(rank), LOCAL_RANK=str(rank),
                      WORLD_SIZE=str(job["world"]))
    sys.argv = job["argv"]
    runpy.run_path(sys.argv[0], run_name="__main__")
    sys.exit()


def supervise(pids):
    codes, has_signalled = {}, False
    while len(codes) < len(pids):
        time.sleep(0.1)
        for pid in set(pids) - set(codes):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                codes[pid] = os.waitstatus_to_exitcode(status)
        if any(codes.values()) and not has_signalled:
            has_signalled = True
            for pid in set(pids) - set(codes):
                os.killpg(pid, signal.SIGTERM)
    return [codes[pid] for pid in pids]


for line in sys.stdin:
    job, pids = json.loads(line), []
    for rank in range(job["world"]):
        pids.append(os.fork() or become_rank(job, rank))
    print(json.dumps(pids), flush=True)
    print(json.dumps(supervise(pids)), flush=True)
