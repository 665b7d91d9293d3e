"""`ripstop check` beside a C program that only opens and reads the same files."""
import json
import re
import subprocess
import tempfile
from pathlib import Path

from figures import figure, real_tree
from simnode import Node

BUILD = Path(__file__).resolve().parents[1] / "build"


def output(*argv: object) -> str:
    return subprocess.run([str(arg) for arg in argv], check=True, text=True,
                          capture_output=True).stdout


def milliseconds(work: Path, *commands: list[object]) -> list[float]:
    """Median times. The commands take turns, so that a busy moment affects all equally."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(10):
        output("hyperfine", "-N", "--warmup=3", "--runs=20", "--export-json", work / "times",
               *(" ".join(map(str, command)) for command in commands))
        for own, result in zip(times, json.loads((work / "times").read_text())["results"]):
            own += result["times"]
    return [1000 * sorted(own)[len(own) // 2] for own in times]


def check_command(root: Path, work: Path) -> list[object]:
    spec = work / f"{root.name}.yaml"
    spec.write_text(output(BUILD / "ripstop", "spec", "learn", "--root", root))
    return [BUILD / "ripstop", "check", "--root", root, "--spec", spec]


def beside_the_baseline(work: Path) -> None:
    root = real_tree("h100-roce", work)
    command = check_command(root, work)
    output("strace", "-ffy", "-e", "trace=read,pread64", "-o", work / "trace", *command)
    files = sorted({path for trace in work.glob("trace.*")
                    for path in re.findall(rf"\(\d+<({root}/[^>]+)>", trace.read_text())})
    (work / "files").write_text("".join(f"{path}\n" for path in files))
    check, floor = milliseconds(work, command, [BUILD / "tests/read_files", work / "files"])
    figure("check, with the learnt spec", check, "ms")
    figure(f"opening and reading its {len(files)} files", floor, "ms")
    figure("ratio", check / floor, "times", at_most=2)
    output("/usr/bin/time", "-f%M", "-o", work / "memory", *command)
    figure("peak resident memory", int((work / "memory").read_text()) / 1024, "MiB", at_most=4)


def growth(work: Path) -> None:
    sizes = (8, 32, 64, 128)
    nodes = [Node.create(work / f"n{size}", adapters=size) for size in sizes]
    times = milliseconds(work, *(check_command(Path(node), work) for node in nodes))
    for size, time in zip(sizes, times):
        figure(f"check, {size} simulated adapters", time, "ms")
    figure("time for each adapter, at 128 against 32", times[3] / 4 / times[1], "times",
           at_most=1.2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        beside_the_baseline(Path(folder))
        growth(Path(folder))
