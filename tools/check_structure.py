"""Checks the C code under src/ against the structure that docs/developing.md describes.

It refuses an include that the table of folders does not allow, a cycle of modules, and I/O in a
pure file. It reads the text and needs no build, which works because clang-format puts a function's
braces in the first column.
"""
import re
import sys
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Iterator

# The engines reach the sources through these, so what they name is not a dependency.
TABLES = {"source/schemas", "source/sources"}
# The HTTP server is one module in four files, which share http/private.h.
PARTS = {f"http/{name}": "http/server" for name in ("connection", "listener", "request")}
# The libc functions that use a file, a socket, a process, the environment or a clock.
IO_CALLS = set("""
    access adjtimex clock_gettime connect dlopen execv execve execvp faccessat fdopendir fopen fork
    fprintf fputs fread fstat fstatat fwrite getenv gethostname getline gettimeofday glob ioctl
    lstat mmap nanosleep open openat opendir poll popen posix_spawn pread printf puts read readdir
    readlink readlinkat realpath recv scandir send sleep socket stat statfs statvfs syscall sysconf
    sysinfo system time uname usleep write
""".split())

COMMENT_OR_TEXT = re.compile(r"""/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL)
FUNCTION = re.compile(r"^(?=\w)([^;{}=#()]*?)\b(\w+)\([^;{}]*\)\n\{$(.*?)^\}", re.M | re.DOTALL)
CALL = re.compile(r"(?<![\w.>])(\w+)\(")


@dataclass
class Folder:
    uses: set[str]
    pure: bool


@dataclass
class File:
    name: str  # under src/
    includes: list[str]
    words: set[str]
    calls: dict[str, set[str]]  # by each function that it defines
    exports: set[str]

    @property
    def module(self) -> str:
        return PARTS.get(self.name[:-2], self.name[:-2])


def read_folders(page: Path) -> dict[str, Folder]:
    folders: dict[str, Folder] = {}
    for name, job, uses in re.findall(r"^\| `src/([\w/*]+)` \|(.*)\|(.*)\|$", page.read_text(),
                                      re.MULTILINE):
        allowed = set(folders) if "any above" in uses else set(re.findall(r"`([\w/*]+)`", uses))
        if "libc only" not in uses:
            allowed |= {"base", "model"} & set(folders)
        folders[name] = Folder(allowed, job.strip().startswith("pure"))
    return folders


def read_file(path: Path, src: Path) -> File:
    text = path.read_text()
    code = COMMENT_OR_TEXT.sub("", text)
    functions = FUNCTION.findall(code)
    return File(str(path.relative_to(src)), re.findall(r'^#\s*include "(.*/.*)"', text, re.M),
                set(re.findall(r"(?<![\w.>])\w+", code)),
                {name: set(CALL.findall(body)) for _, name, body in functions},
                {name for head, name, _ in functions if "static" not in head} - {"main"})


def folder_of(name: str, folders: dict[str, Folder]) -> tuple[str, str]:
    """The file's row of the table, and its own folder, which differ for a row that ends in *."""
    for parent in Path(name).parents:
        for row in (str(parent), f"{parent.parent}/*"):
            if row in folders:
                return row, str(parent)
    return "", str(Path(name).parent)


def wrong_includes(files: list[File], folders: dict[str, Folder]) -> Iterator[str]:
    for file in files:
        row, own = folder_of(file.name, folders)
        if not row:
            yield f"src/{file.name}: the table of folders has no row for src/{own}"
            continue
        for header in file.includes:
            other_row, other = folder_of(header, folders)
            if other != own and not {other_row, other} & folders[row].uses:
                yield f"src/{file.name}: src/{own} may not include {header}"


def resolve(name: str, caller: File, exporters: dict[str, list[File]]) -> list[File]:
    """Where a function is defined. Two programs may each have one of that name."""
    if name in caller.calls:
        return [caller]
    found = exporters.get(name, [])
    return [f for f in found if Path(f.name).parent == Path(caller.name).parent] or found


def cycles(files: list[File], exporters: dict[str, list[File]]) -> Iterator[str]:
    """A module depends on those whose functions it names, whichever header declares them."""
    uses = {file.module: set[str]() for file in files}
    for file in files:
        if file.name.endswith(".c") and file.module not in TABLES:
            uses[file.module] |= {other.module for word in file.words
                                  for other in resolve(word, file, exporters)} - {file.module}
    headers = {file.name: set(file.includes) for file in files}
    for graph in (uses, headers):
        while True:
            try:
                TopologicalSorter(graph).prepare()
                break
            except CycleError as error:
                cycle = error.args[1][::-1]
                yield "a cycle: " + " uses ".join(cycle)
                graph[cycle[0]].remove(cycle[1])


def path_to_io(name: str, caller: File, exporters: dict[str, list[File]],
               seen: set[tuple[str, str]]) -> list[str]:
    homes = resolve(name, caller, exporters)
    if not homes:
        return [name] if name in IO_CALLS else []
    for home in homes:
        if (home.name, name) not in seen:
            seen.add((home.name, name))
            for callee in sorted(home.calls[name]):
                if path := path_to_io(callee, home, exporters, seen):
                    return [name, *path]
    return []


def reads_in_rules(files: list[File], folders: dict[str, Folder],
                   exporters: dict[str, list[File]]) -> Iterator[str]:
    """In a pure folder, only the files named read* may reach I/O, by any chain of calls."""
    for file in files:
        row, _ = folder_of(file.name, folders)
        if row and folders[row].pure and not Path(file.name).name.startswith("read"):
            for name in file.calls:
                if path := path_to_io(name, file, exporters, set()):
                    yield f"src/{file.name} must be pure, but " + " calls ".join(path)
                    break


def main(project: Path) -> int:
    src = project / "src"
    folders = read_folders(project / "docs/developing.md")
    files = [read_file(path, src) for path in sorted(src.rglob("*.[ch]"))]
    exporters: dict[str, list[File]] = {}
    for file in files:
        for name in file.exports:
            exporters.setdefault(name, []).append(file)
    wrong = [*wrong_includes(files, folders), *cycles(files, exporters),
             *reads_in_rules(files, folders, exporters)]
    for line in wrong:
        print(line)
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1]))
