"""The lint of the code's structure, on a copy of the code with one mistake put in."""
import re
import shutil
import sys

import pytest

from harness import PROJECT, run


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(PROJECT / "src", tmp_path / "src")
    (tmp_path / "docs").mkdir()
    shutil.copy(PROJECT / "docs/developing.md", tmp_path / "docs")
    return tmp_path


def lint_with(copy, additions):
    for name, text in additions.items():
        path = copy / "src" / name
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as file:
            file.write(text)
    return run(sys.executable, PROJECT / "tools/check_structure.py", copy, status=1).stdout


def function(name, body):
    return f"\nint {name}(void)\n{{\n\treturn {body};\n}}\n"


def test_one_source_may_not_include_another(copy):
    said = lint_with(copy, {"source/kmod/rules.c": '#include "source/rdma/codes.h"\n'})
    assert said == "src/source/kmod/rules.c: src/source/kmod may not include source/rdma/codes.h\n"


def test_an_engine_may_not_include_a_source(copy):
    said = lint_with(copy, {"judge/judge.c": '#include "source/kmod/codes.h"\n'})
    assert "src/judge may not include source/kmod/codes.h" in said


def test_a_new_folder_needs_a_row(copy):
    assert "no row for src/extra" in lint_with(copy, {"extra/extra.c": ""})


def test_a_cycle_of_calls_is_found_whichever_header_declares_them(copy):
    said = lint_with(copy, {"agent/a.c": function("first", "second()"),
                            "agent/b.c": function("second", "third()"),
                            "agent/c.c": function("third", "first()")})
    assert set(re.findall(r"agent/\w+", said)) == {"agent/a", "agent/b", "agent/c"}


def test_a_cycle_of_headers_is_found(copy):
    said = lint_with(copy, {"agent/a.h": '#include "agent/b.h"\n',
                            "agent/b.h": '#include "agent/a.h"\n'})
    assert "a cycle: " in said and "agent/a.h uses agent/b.h" in said


@pytest.mark.parametrize("call, end", [('fopen("x", "r")', "fopen"),
                                       ("clock_mono()", "clock_gettime"),
                                       ("folder_fd(NULL)", "")])
def test_a_rule_may_not_read(copy, call, end):
    said = lint_with(copy, {"source/kmod/rules.c": function("peek", call)})
    assert said.startswith("src/source/kmod/rules.c must be pure, but peek calls " +
                           call.split("(")[0])
    assert said.endswith(end + "\n")


def test_only_the_table_and_one_other_folder_know_of_kernel_modules():
    knowing = {str(path.relative_to(PROJECT / "src")) for path in PROJECT.glob("src/**/*.[ch]")
               if path.parent.name != "kmod" and
               re.search(r'source/kmod|\bkmod\b|SOURCE_KMOD|code_module_|"modules"',
                         re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL))}
    assert knowing == {"source/table.h", "nhc/checks.c"}


@pytest.mark.parametrize("text, compiles", [
    ('CODE_DEFINE(extra, WARNING, RESET, 1, 0, "Act.", NULL)', True),
    ('CODE_DEFINE(extra, RESET, 1, 0, "Act.", NULL)', False),
    ("const struct code *without_a_row = &code_extra;", False),
])
def test_a_code_needs_a_whole_row(text, compiles):
    done = run("cc", "-fsyntax-only", "-I", PROJECT / "src", "-xc", "-", status=None,
               input=f'#include "model/code.h"\n{text}\n')
    assert (done.returncode == 0) == compiles, done.stderr
