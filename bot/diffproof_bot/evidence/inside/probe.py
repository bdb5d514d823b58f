"""Import modules, each in a process of its own, and record them as tests.

The arguments are a file for the records, then for each module its id, its name, and the folder
above its outermost package. A program in that folder would import from there.
"""

from __future__ import annotations

import json
import subprocess
import sys

SECONDS = 60
# Not 0, with which a module may end the interpreter itself.
IMPORTED = 86
# Threads that a module starts must not keep it from ending.
IMPORT = (
    "import importlib, os, sys; sys.path.append(sys.argv.pop());"
    f"importlib.import_module(sys.argv.pop()); os._exit({IMPORTED})"
)
NEEDS_DJANGO = ("exceptions.ImproperlyConfigured: Requested setting", ".AppRegistryNotReady")


def probed(name: str, folder: str) -> dict[str, str]:
    command = [sys.executable, "-c", IMPORT, name, folder]
    try:
        done = subprocess.run(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=SECONDS
        )
    except subprocess.TimeoutExpired:
        return {"outcome": "failed", "output": f"The import did not end within {SECONDS} s"}
    if done.returncode == IMPORTED:
        return {"outcome": "passed"}
    output = done.stderr.decode(errors="replace")[-16_000:]
    if any(words in output for words in NEEDS_DJANGO):
        return {"outcome": "skipped"}
    return {"outcome": "failed", "output": output or f"It exits, with status {done.returncode}"}


def main() -> None:
    file, *modules = sys.argv[1:]
    with open(file, "w", buffering=1) as records:
        for test, name, folder in zip(modules[::3], modules[1::3], modules[2::3]):
            print(json.dumps({"event": "result", "id": test, **probed(name, folder)}), file=records)


if __name__ == "__main__":
    main()
