"""A small training job that knows nothing of Ripstop, with a trouble on one rank at one step."""
import argparse
import ctypes
import os
import signal
import sys
import threading
import time

import torch
import torch.distributed as dist

WIDTH = 64
ATTEMPT = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")


def wait_for_tokenizer():
    time.sleep(3600)


class Samples(torch.utils.data.Dataset):
    def __init__(self, stuck_at):
        self.stuck_at = stuck_at

    def __len__(self):
        return 1 << 20

    def __getitem__(self, index):
        if index == self.stuck_at:
            wait_for_tokenizer()
        return torch.ones(WIDTH)


def take_both(first, second, both_have_one):
    with first:
        both_have_one.wait()
        with second:
            pass


def deadlock():
    a, b, both_have_one = threading.Lock(), threading.Lock(), threading.Barrier(2)
    threading.Thread(target=take_both, args=(b, a, both_have_one), daemon=True).start()
    take_both(a, b, both_have_one)


def keep_the_gil():
    ctypes.PyDLL(None).sleep(3600)


def gil():
    threading.Thread(target=keep_the_gil, daemon=True).start()
    time.sleep(3600)


def stop():
    os.kill(os.getpid(), signal.SIGSTOP)


def exception():
    raise ValueError("a batch without labels")


def error_exit():
    sys.exit(3)


def other_collective():
    dist.broadcast(torch.ones(WIDTH), 0)


def checkpoint():
    """Lasts until the test creates a file."""
    while not os.path.exists("saved"):
        time.sleep(0.02)


TROUBLES = {f.__name__: f for f in (deadlock, gil, stop, exception, error_exit, other_collective,
                                    checkpoint)}


def ddp_step():
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(WIDTH, WIDTH))
    return lambda batch: model(batch).sum().backward()


def subgroups_step():
    """Pairs of neighbours reduce, as with tensor parallelism, and then the ranks across pairs."""
    rank, world = dist.get_rank(), dist.get_world_size()
    pairs = [dist.new_group([first, first + 1]) for first in range(0, world, 2)]
    across = [dist.new_group(list(range(first, world, 2))) for first in range(2)]

    def step(batch):
        dist.all_reduce(batch, group=pairs[rank // 2])
        dist.all_reduce(batch, group=across[rank % 2])

    return step


def pipeline_step():
    rank, world = dist.get_rank(), dist.get_world_size()

    def step(batch):
        if rank > 0:
            dist.recv(batch, rank - 1)
        if rank < world - 1:
            dist.send(batch, rank + 1)
        dist.all_reduce(batch)

    return step


def stages_step():
    """Two copies of a pipeline. Each stage reduces with its twin."""
    rank, world = dist.get_rank(), dist.get_world_size()
    twins = [dist.new_group([first, first + 1]) for first in range(0, world, 2)]

    def step(batch):
        if rank >= 2:
            dist.recv(batch, rank - 2)
        if rank < world - 2:
            dist.send(batch, rank + 2)
        dist.all_reduce(batch, group=twins[rank // 2])

    return step


STEPS = {"ddp": ddp_step, "subgroups": subgroups_step, "pipeline": pipeline_step,
         "stages": stages_step, "plain": lambda: dist.all_reduce}


def train(args):
    is_chosen = dist.get_rank() == args.rank and ATTEMPT == "0"
    trouble = args.trouble if is_chosen else None
    step = STEPS[args.shape]()
    loader = torch.utils.data.DataLoader(
        Samples(args.at if trouble == "loader" else -1), num_workers=int(trouble == "loader"),
        multiprocessing_context=args.workers if trouble == "loader" else None)
    seconds = args.seconds * (1.3 if trouble == "slow" else 1)
    if dist.get_rank() >= dist.get_world_size() - (2 if args.shape == "stages" else 1):
        seconds *= args.last_stage
    for number, batch in zip(range(args.steps), loader):
        time.sleep(seconds)
        for _ in range(args.layers - 1):
            dist.all_reduce(batch)
        if number == args.at and trouble in TROUBLES:
            TROUBLES[trouble]()
        if args.trouble in ("other_size", "other_collective"):
            is_odd = number == args.at and trouble == "other_size"
            dist.all_reduce(torch.ones(2 * WIDTH if is_odd else WIDTH))
        step(batch)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--trouble", choices=[*TROUBLES, "loader", "other_size", "slow", "none"])
    parser.add_argument("--rank", type=int)
    parser.add_argument("--at", type=int, default=10)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=0.005)
    parser.add_argument("--layers", type=int, default=1, help="each ends with a collective")
    parser.add_argument("--last-stage", type=float, default=1, help="its work, against the others'")
    parser.add_argument("--shape", choices=STEPS, default="plain")
    parser.add_argument("--workers", default="fork")
    args = parser.parse_args()
    if args.shape == "ddp":
        __import__("torch._dynamo")  # DDP would import it, for seconds, within the first period
    # torchrun's store outlives an attempt, and gloo may read the last attempt's addresses from it.
    store, rank, world = next(dist.rendezvous("env://"))
    dist.init_process_group("gloo", store=dist.PrefixStore(ATTEMPT, store), rank=rank,
                            world_size=world)
    try:
        train(args)
        if dist.get_rank() == 0:
            print("trained", flush=True)
    finally:
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
