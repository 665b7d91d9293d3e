import os

from harness import PROJECT, RELEASE, run


def test_the_image_can_load_libibverbs_and_each_provider(work):
    run(PROJECT / "tools/image-root", RELEASE, work)
    enter = ["chroot", work] if os.geteuid() == 0 else ["unshare", "-r", f"--root={work}"]
    drivers = [path.read_text().split()[1] for path in work.glob("etc/libibverbs.d/*.driver")]
    assert {"mlx5", "bnxt_re", "irdma"} <= set(drivers)
    providers = [f"/{next(work.glob(f'usr/lib/*/libibverbs/lib{name}-*.so')).relative_to(work)}"
                 for name in drivers]
    done = run(*enter, "/usr/bin/ripstop", "--version",
               env={"LD_PRELOAD": " ".join(["libibverbs.so.1", *providers])})
    assert not done.stderr
