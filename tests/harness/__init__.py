"""What the end-to-end tests, the lab tests and the benchmarks share."""
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from harness.ports import free_ports

PROJECT = Path(__file__).resolve().parents[2]
# RELEASE is for what other programs load, since they lack the sanitizers' runtime.
RELEASE = Path(os.environ.get("RIPSTOP_RELEASE", PROJECT / "build")).resolve()
BUILD = Path(os.environ.get("RIPSTOP_BUILD", PROJECT / "build/sanitize")).resolve()
LAB = PROJECT / "tools/lab"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "ripstop"


def shared(name):
    """A path in the data beside the checkout, which only CI is sure to have."""
    path = PROJECT.parent / "shared" / name
    if not path.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{path} is missing")
    return path


def tool(name):
    """The path of a program that tools/setup installs."""
    path = shutil.which(name)
    if not path:
        pytest.fail(f"{name} is not installed; run tools/setup lab")
    return path


def run(*argv, status=0, env=None, timeout=120, **options):
    """Runs a program to its end. A status of None accepts any."""
    done = subprocess.run([str(arg) for arg in argv], capture_output=True, text=True,
                          errors="replace", timeout=timeout, env={**os.environ, **(env or {})},
                          **options)
    assert "Sanitizer" not in done.stderr and "runtime error:" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, (
        f"{argv} exited with {done.returncode}, not {status}\n{done.stdout}{done.stderr}")
    return done


def ripstop(*argv, **options):
    return run(BUILD / "ripstop", *argv, **options)


def check(root, spec=None, *argv):
    """The object that `ripstop check --json` prints, checked against its exit status."""
    done = ripstop("check", "--json", "--root", root, *(["--spec", spec] if spec else []), *argv,
                   status=None)
    report = json.loads(done.stdout)
    assert done.returncode == ["fit", "degraded", "unfit", "unknown"].index(report["verdict"])
    return report


def faults(report):
    """(code, subject) of each finding that is worse than a note."""
    return [(f["code"], f["subject"]) for f in report["findings"] if f["severity"] != "info"]


def eventually(probe, timeout=60, every=0.02):
    """Returns probe()'s first true result. Until the deadline, a failure counts as false."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            result = probe()
            assert result, f"still {result!r} after {timeout} s"
            return result
        except (AssertionError, OSError):
            if time.monotonic() > deadline:
                raise
        time.sleep(every)


def script(path, body):
    """Writes a shell script by a rename, since an earlier one may be running. Returns its path."""
    draft = Path(f"{path}.new")
    draft.write_text(f"#!/bin/sh\n{body}\n")
    draft.chmod(0o755)
    return str(draft.rename(path))


def free_port():
    return free_ports(1)[0]


class Process:
    """A program in the background, whose output goes to the file `log`."""

    def __init__(self, argv, log, env=None, **options):
        self.log_file = Path(log)
        with open(log, "ab") as out:
            options = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": out, **options}
            self.popen = subprocess.Popen([str(arg) for arg in argv],
                                          env={**os.environ, **(env or {})}, **options)
        self.pid = self.popen.pid

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def stop(self):
        """Ends it with SIGTERM, fails on a sanitizer's report, and returns its exit status."""
        self.popen.terminate()
        try:
            self.popen.wait(30)
        finally:
            self.kill()
        assert "Sanitizer" not in self.log and "runtime error:" not in self.log, self.log
        return self.popen.returncode

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()
