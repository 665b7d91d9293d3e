import os
import shutil
from pathlib import Path

from harness import PROJECT, run
from harness.vm import in_guest

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
BAD_SECTOR = 4096


def build_module(folder):
    headers = CACHE / "ripstop/linux-headers/usr/src"
    common, = headers.glob("*-common")
    specific, = headers.glob("*-amd64")
    shutil.copy(PROJECT / "tests/guest/faults/faults.c", folder)
    (folder / "Kbuild").write_text("obj-m := faults.o\n")
    run("make", "-C", specific, "-f", common / "Makefile", f"M={folder}", "modules", timeout=600)


def test_the_hosts_faults_under_a_real_kernel():
    """The guest sees this machine's files, but not its /tmp."""
    folder = PROJECT / "build/host-faults"
    folder.mkdir(parents=True, exist_ok=True)
    build_module(folder)
    (folder / "blkdebug").write_text(
        f'[inject-error]\nevent = "read_aio"\nerrno = "5"\nsector = "{BAD_SECTOR}"\n')
    for name in "worn", "bad":
        run("truncate", "-s", "16M", folder / name)
    in_guest("test_host.py",
             f"-drive if=none,id=worn,format=raw,file={folder}/worn "
             "-device nvme,drive=worn,serial=WORN,smart_critical_warning=4 "
             f"-drive if=none,id=bad,format=raw,file=blkdebug:{folder}/blkdebug:{folder}/bad "
             "-device nvme,drive=bad,serial=BAD")
