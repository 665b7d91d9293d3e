"""The programs of the first release, built from the project's own history."""
import fcntl
import functools

from harness import CACHE, PROJECT, run

COMMIT = "961c8b8"


def build_in(source):
    build = source / "build"
    if not (build / "build.ninja").exists():
        if run("git", "-C", PROJECT, "cat-file", "-e", COMMIT, status=None).returncode:
            run("git", "-C", PROJECT, "fetch", "--unshallow")
        run("git", "-C", PROJECT, "archive", "--output", source / "source.tar", COMMIT)
        run("tar", "-C", source, "-xf", source / "source.tar")
        run("meson", "setup", "-Doptimization=0", build, source, timeout=600)
    run("ninja", "-C", build, "ripstopd", "ripstop", "libripstop.so.1.0.0", timeout=1800)
    return build


@functools.cache
def first_release():
    """The folder that holds its ripstopd, ripstop and library. It is built once, and cached."""
    source = CACHE / f"release-{COMMIT}"
    source.mkdir(parents=True, exist_ok=True)
    with open(source / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # test files run side by side, and several need it
        return build_in(source)
