"""Which calls of sys.exit the PyTorch producer records before the shutdown, in each Python."""
import pytest
from harness import CACHE, RELEASE, run
from harness.training import NEWEST, OLDER

# A rank with neither PyTorch nor the library. test_torch_ranks.py has both.
PRODUCER = """import os, ripstop_torch
class Library:
    def ripstop_torch_exit(self, text, is_uncaught):
        if is_uncaught:
            print("recorded", text.decode().splitlines()[0])
rank = ripstop_torch.Rank(None)
rank.pid, rank.library = os.getpid(), Library()
rank.wrap_exits()
rank.hook_ends()
"""
START = """import atexit, contextlib, os, sys, threading
if os.environ["PRODUCER"]:
    import producer
class Local:
    def __del__(self):
        print("dropped")
def fail(status=3):
    local = Local()
    sys.exit(status)
"""
UNCAUGHT = {
    "fail()": "3",
    "fail('no data')": "no data",
    "exit(4)": "4",
    "try: fail()\nfinally: pass": "3",
    "try: fail()\nexcept KeyError: pass": "3",
    "try: fail()\nexcept BaseException as error: raise": "3",
    "with contextlib.nullcontext(): [fail() for _ in 'x']": "3",
    "with contextlib.contextmanager(lambda: (yield))(): fail()": "3",
    "try: sys.exit(2)\nexcept SystemExit: pass\nfail()": "3",
    "import signal\nsignal.signal(10, lambda *_: fail())\nsignal.raise_signal(10)": "3",
}
# Some objects may end first: the job keeps the exception, or it holds an earlier one.
LATER = [
    "try: fail()\nexcept SystemExit: sys.exit(1)",
    "try: fail()\nexcept SystemExit as error: kept = error; raise",
    "import asyncio\nasync def main(): fail()\nasyncio.run(main())",
]
HARMLESS = [
    "fail(0)", "fail(None)", "fail(256)",
    "try: fail()\nexcept SystemExit: print('caught')",
    "try: fail()\nexcept SystemExit as error: kept = error",
    "try: fail()\nexcept SystemExit: raise SystemExit",
    "try: fail()\nexcept SystemExit: sys.exit(0)\nfinally: pass",
    "with contextlib.suppress(SystemExit): fail()",
    "def main():\n  try: fail()\n  except SystemExit as error: return error\nkept = main()",
    "for f in fail, lambda: kept.clear():\n  try: f()\n  except SystemExit as e: kept = [e]",
    "threading.Thread(target=fail).start()",
    "sys.unraisablehook = lambda _: None\natexit.register(fail)",
]


@pytest.fixture(params=[CACHE / "pythons/3.10", OLDER, CACHE / "pythons/3.12", NEWEST,
                        CACHE / "pythons/3.14"], ids=lambda path: path.name)
def run_traced(request, work):
    """Returns a program's lines of output. All but ours must be as they are untraced."""
    (work / "ripstop_torch.py").symlink_to(RELEASE / "ripstop_torch.py")
    (work / "producer.py").write_text(PRODUCER)

    def run_both(text, *how):
        (work / "job.py").write_text(START + text)
        plain, traced = (run(request.param / "bin/python", "-B", *(how or ["job.py"]), cwd=work,
                             env={"PRODUCER": producer}, status=None) for producer in ("", "1"))
        lines = traced.stdout.splitlines()
        assert (traced.returncode, traced.stderr) == (plain.returncode, plain.stderr), text
        assert [line for line in lines if "recorded" not in line] == plain.stdout.splitlines(), text
        return lines

    return run_both


def test_an_uncaught_exit_is_recorded_before_the_jobs_objects_end(run_traced):
    for text, status in UNCAUGHT.items():
        assert run_traced(text)[0] == f"recorded SystemExit: {status}", text
    assert run_traced("fail()", "-m", "job") == ["recorded SystemExit: 3", "dropped"]


def test_other_uncaught_exits_are_recorded_by_the_time_of_the_exit_handlers(run_traced):
    for text in LATER:
        assert run_traced(text).count("recorded SystemExit: 3") == 1, text


def test_an_exit_that_is_caught_or_no_error_is_not_recorded(run_traced):
    for text in HARMLESS:
        assert not any("recorded" in line for line in run_traced(text)), text
