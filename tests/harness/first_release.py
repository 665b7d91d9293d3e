"""The programs of the first release, built from the project's own history."""
import functools

from harness import CACHE, PROJECT, run

COMMIT = "961c8b8"


@functools.cache
def first_release():
    """The folder that holds its ripstopd, ripstop and library. It is built once, and cached."""
    source = CACHE / f"release-{COMMIT}"
    build = source / "build"
    if not (build / "build.ninja").exists():
        source.mkdir(parents=True, exist_ok=True)
        if run("git", "-C", PROJECT, "cat-file", "-e", COMMIT, status=None).returncode:
            run("git", "-C", PROJECT, "fetch", "--unshallow")
        run("git", "-C", PROJECT, "archive", "--output", source / "source.tar", COMMIT)
        run("tar", "-C", source, "-xf", source / "source.tar")
        run("meson", "setup", "-Doptimization=0", build, source, timeout=600)
    run("ninja", "-C", build, "ripstopd", "ripstop", "libripstop.so.1.0.0", timeout=1800)
    return build
