"""embed.py OUTPUT.c FRAME.html BODY.html STYLE.css... SCRIPT.js...: compiles one page into C.

The page's content security policy names its style and its script by their hashes, so a browser
runs nothing else, whatever the data holds.
"""
import base64
import hashlib
import re
import sys
from pathlib import Path


def source_hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def literal(text: str) -> str:
    def escape(line: str) -> str:
        return "".join(chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else
                       f"\\{byte:03o}" for byte in line.encode())

    return "\n".join(f'\t"{escape(line)}"' for line in text.splitlines(keepends=True))


def main(output: Path, *inputs: Path) -> None:
    frame, body = (path.read_text(encoding="utf-8") for path in inputs[:2])
    style, script = ("\n".join(path.read_text(encoding="utf-8") for path in inputs
                               if path.suffix == suffix) for suffix in (".css", ".js"))
    fields = {"BODY": body, "STYLE": style, "SCRIPT": script,
              "STYLE_HASH": source_hash(style), "SCRIPT_HASH": source_hash(script)}
    parts = [re.sub(r"@([A-Z_]+)@", lambda mark: fields[str(mark[1])], part)
             for part in re.split("@PLAIN@|@DATA@", frame)]
    output.write_text(f'#include "render/html/page.h"\n\nconst struct page {output.stem} = {{\n' +
                      ",\n".join(map(literal, parts)) + "\n};\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
