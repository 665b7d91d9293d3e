"""Files under a root, changed so that a reader never sees half of one."""
import os
import shutil
from pathlib import Path


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root

    def exists(self, path: str) -> bool:
        return os.path.lexists(self.root / path)

    def read(self, path: str) -> str:
        return (self.root / path).read_text().strip()

    def read_bytes(self, path: str) -> bytes:
        return (self.root / path).read_bytes()

    def fill(self, folder: str, files: dict[str, object]) -> None:
        """Writes a folder that nobody reads yet; quicker than write()."""
        os.makedirs(f"{self.root}/{folder}", exist_ok=True)
        for name, value in files.items():
            with open(f"{self.root}/{folder}/{name}", "wb", buffering=0) as file:
                file.write(content(value))

    def write(self, path: str, value: object) -> None:
        # Staged outside sys, where a reader would take it for another counter.
        staged = self.root / f".staged-{os.urandom(8).hex()}"
        staged.write_bytes(content(value))
        try:
            staged.replace(self.root / path)
        finally:
            staged.unlink(missing_ok=True)

    def link(self, path: str, target: str) -> None:
        link = self.root / path
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.is_symlink():
            link.symlink_to(os.path.relpath(self.root / target, link.parent))

    def hide(self, path: str) -> None:
        """Removes a file, link or folder atomically, and keeps it for restore()."""
        if self.exists(path):
            (self.root / ".hidden").mkdir(exist_ok=True)
            (self.root / path).rename(self.root / hidden(path))

    def restore(self, path: str) -> None:
        if self.exists(hidden(path)):
            (self.root / hidden(path)).rename(self.root / path)

    def renew(self, folder: str) -> None:
        """Gives a folder a new inode, as the kernel does when it makes a device anew."""
        self.hide(folder)
        shutil.copytree(self.root / hidden(folder), self.root / folder, symlinks=True)
        shutil.rmtree(self.root / hidden(folder))


def hidden(path: str) -> str:
    return ".hidden/" + path.replace("/", "_")


def content(value: object) -> bytes:
    return value if isinstance(value, bytes) else f"{value}\n".encode()
