"""What is installed beside the programs: manual pages, completions and docs."""
import re

import pytest
from harness import BUILD, PROJECT, RELEASE, run

PROGRAMS = ("ripstop", "ripstopd", "ripstop-admit", "ripstop-fleet", "ripstop-lease")


def test_install_honours_destdir_and_leaves_no_page_out(work):
    run("meson", "install", "--no-rebuild", "-C", RELEASE, "--destdir", work)
    installed = {path.name for path in work.rglob("*")}
    assert {*PROGRAMS, "ripstop-gate", "ripstop.h", "ripstop.pc", "libripstop.so.1",
            "libripstop-pmix.so", "spank_ripstop.so", "ripstopd.service",
            *(page.name for page in PROJECT.glob("man/*.[1-8]"))} <= installed


def packaged_by_debian():
    return [line.split()[0].removeprefix("usr/")
            for path in PROJECT.glob("packaging/debian/*.install")
            for line in path.read_text().splitlines()]


def packaged_by_rpm():
    folders = {"_bindir": "bin", "_datadir": "share", "_includedir": "include", "_libdir": "lib/*",
               "_mandir": "share/man", "_unitdir": "lib/systemd/system"}
    spec = (PROJECT / "packaging/ripstop.spec").read_text()
    lines = re.findall(r"^%\{(\w+)\}(/\S+)$", spec, re.MULTILINE)
    return [folders[macro] + rest for macro, rest in lines if macro in folders]


@pytest.mark.parametrize("packaged", [packaged_by_debian, packaged_by_rpm])
def test_the_packages_list_every_installed_file(work, packaged):
    run("meson", "install", "--no-rebuild", "-C", RELEASE, "--destdir", work)
    [prefix] = [path.parents[1] for path in work.rglob("bin/ripstopd")]
    listed = {path for pattern in packaged() for path in prefix.glob(pattern)}
    assert [path for path in work.rglob("*")
            if not path.is_dir() and not listed & {path, *path.parents}] == []


@pytest.mark.parametrize("program", PROGRAMS)
def test_version(program):
    assert re.fullmatch(r"ripstop\S* \d+\.\d+\.\d+\n", run(BUILD / program, "--version").stdout)


def options_under(*command):
    """Every (command, option) that --help leads to."""
    text = run(RELEASE / command[0], *command[1:], "--help").stdout
    yield from ((command, option) for option in re.findall(r"^  (--[\w-]+)", text, re.MULTILINE))
    for word in re.findall(r"^  ([a-z][a-z-]*) ", text, re.MULTILINE) if len(command) < 3 else ():
        yield from options_under(*command, word)


def test_every_option_is_in_a_manual_page():
    pages = "".join(page.read_text() for page in PROJECT.glob("man/*.[18]")).replace("\\-", "-")
    options = [found for program in PROGRAMS[:3] for found in options_under(program)]
    assert len(options) > 100
    assert [found for found in options if not re.search(rf"{found[1]}\b", pages)] == []


def test_every_link_in_the_docs_leads_somewhere():
    pages = [*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")]
    targets = [page.parent / target for page in pages
               for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())]
    assert [target for target in targets if not target.exists()] == []
    assert {page for page in pages if page.name != "README.md"} <= {t.resolve() for t in targets}


@pytest.mark.parametrize("typed, offered", [
    ("ch", ["check"]), ("check --j", ["--json"]), ("spec le", ["learn"]),
    ("spec push --dr", ["--drop", "--dry-run"]), ("check --spec ch", [])])
def test_bash_completion(typed, offered):
    script = """source deploy/completions/ripstop.bash
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _ripstop "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    done = run("bash", "-c", script, "bash", RELEASE / "ripstop", *typed.split(), cwd=PROJECT)
    assert sorted(done.stdout.split()) == offered
