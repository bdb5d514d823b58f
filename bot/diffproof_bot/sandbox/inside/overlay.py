"""Make a writable virtualenv out of links to packages that are mounted read-only.

The one argument is a JSON file, written by `environments/runtime.py`.
"""

from __future__ import annotations

import json
import os
import sys
import venv
from pathlib import Path

# A step may name a module for every Python under it to import as it starts.
STARTUP = "import os; [__import__(m) for m in os.environ.get('DIFFPROOF_STARTUP', '').split()]\n"


def link_entries(source: Path, target: Path, hidden: set[Path], opened: set[Path]) -> None:
    """`opened` are the folders that hold something hidden, and so cannot be linked whole."""
    for entry in source.iterdir():
        link = target / entry.name
        if entry in hidden or entry.name == "__pycache__" or link.is_symlink():
            continue
        if entry in opened:
            link.mkdir(exist_ok=True)
            link_entries(entry, link, hidden, opened)
        elif not link.exists():
            link.symlink_to(entry)


def copy_scripts(source: Path, target: Path) -> None:
    """A script names the Python that it was installed for, which would not see these packages."""
    for script in source.iterdir():
        copy = target / script.name
        if os.path.lexists(copy) or not script.is_file() or not os.access(script, os.R_OK):
            continue
        with script.open("rb") as file:
            first = file.readline(1000)
            is_wrapped = first == b"#!/bin/sh\n" and file.peek().startswith(b"'''exec'")
            if is_wrapped or (first.startswith(b"#!") and b"python" in first):
                copy.write_bytes(b"#!" + os.fsencode(target / "python") + b"\n" + file.read())
                copy.chmod(0o755)
            else:
                copy.symlink_to(script)


def main() -> None:
    order = json.loads(Path(sys.argv[1]).read_bytes())
    prefix = Path(order["prefix"])
    venv.create(prefix, symlinks=True)
    site = next(prefix.glob("lib/*/site-packages"))
    hidden = set(map(Path, order["hidden"]))
    opened = {above for path in hidden for above in path.parents}
    for source in order["sites"]:
        link_entries(Path(source), site, hidden, opened)
    if order["scripts"]:
        copy_scripts(Path(order["scripts"]), prefix / "bin")
    searched = "".join(f"{folder}\n" for folder in order["searched"])
    (site / "_diffproof.pth").write_bytes(os.fsencode(searched + STARTUP))


if __name__ == "__main__":
    main()
