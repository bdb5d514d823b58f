"""Import modules, each in a process of its own, and record them as tests.

The arguments are a file for the records, then pairs of an id and a module's name.
"""

from __future__ import annotations

import json
import subprocess
import sys

SECONDS = 60
# Not 0, with which a module may end the interpreter itself.
IMPORTED = 86
# Threads that a module starts must not keep it from ending.
IMPORT = f"import importlib, os, sys; importlib.import_module(sys.argv.pop()); os._exit({IMPORTED})"
NEEDS_DJANGO = ("exceptions.ImproperlyConfigured: Requested setting", ".AppRegistryNotReady")


def probed(name: str) -> dict[str, str]:
    command = [sys.executable, "-c", IMPORT, name]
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
    file, *pairs = sys.argv[1:]
    with open(file, "w", buffering=1) as records:
        for test, name in zip(pairs[::2], pairs[1::2]):
            print(json.dumps({"event": "result", "id": test, **probed(name)}), file=records)


if __name__ == "__main__":
    main()
