"""Time from an edit to its diagnostic, for `diffproof lsp` and for the type checker's own server.

  python -m benchmarks.editor CLONE PACKAGE

CLONE has a `.venv`, and must get the checker that --tool names. Each edit is new to both servers,
and is undone before the next. An edit of a body brings a type error into the open file. One of a
signature breaks a caller in another file. That file is always open for the checker's own server,
which checks no other, and is asked about it right after the edit.
"""

import argparse
import ast
import itertools
import os
import random
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.figures import markdown_table, percentile
from diffproof.checks.types.ty import defaults

_client: Any = import_module("tests.editor.client")  # By name, since the tests have no types.
_PULLING: Any = {"textDocument": {"diagnostic": {"dynamicRegistration": True}}}
_TY_OPTIONS = {"configuration": defaults.OPTIONS, "logLevel": "error"}  # The rules that we give it.
_ROUNDS = 3
_NUMBERS = itertools.count()
_SERVERS = {
    "ours": (),
    "ty": (sys.executable, "-m", "ty", "server"),
    "pyright": (sys.executable, "-m", "pyright.langserver", "--stdio"),
}


@dataclass(frozen=True)
class Target:
    path: str
    text: str
    function: ast.FunctionDef
    caller: str

    def edited(self, kind: str, word: str) -> str:
        lines, last = self.text.split("\n"), self.function.body[-1]
        if kind == "body":
            lines.insert(last.lineno - 1, f"{' ' * last.col_offset}''.{word}()")
        else:
            at = self.function.lineno - 1
            lines[at] = lines[at].replace("(", f"({word}_first, {word}, ", 1)
        return "\n".join(lines)


def _targets(root: Path, package: str) -> Iterator[Target]:
    """Plain functions that another module of the package imports, and calls with one argument."""
    texts = {
        file.relative_to(root).as_posix(): file.read_text(encoding="utf-8")
        for file in sorted((root / package).rglob("*.py"))
    }
    for path, text in texts.items():
        module = path.removesuffix(".py").replace("/", ".")
        for node in ast.parse(text).body:
            if isinstance(node, ast.FunctionDef) and node.args.args and not node.decorator_list:
                uses = rf"(?s)\nfrom {module} import [^\n]*\b{node.name}\b.* {node.name}\(\w+\)\n"
                callers = (name for name, other in texts.items() if re.search(uses, other))
                if caller := next(callers, None):
                    yield Target(path, text, node, caller)


def _seconds(client: Any, root: Path, target: Target, kind: str, *, server: str) -> Iterator[float]:
    watched = target.path if kind == "body" else target.caller
    opened = [target.path, *([target.caller] if kind == "signature" else [])]

    def until(is_there: Callable[[str], bool]) -> None:
        if server != "ours":
            document = {"uri": client.uri(watched)}
            assert is_there(str(client.ask("textDocument/diagnostic", textDocument=document)))
        else:
            client.wait_for(lambda: is_there(str(client.diagnostics.get(client.uri(watched)))))

    def rest() -> None:
        if server == "ours":
            client.settled()
        time.sleep(1)

    for path in opened:
        client.open(path, (root / path).read_text(encoding="utf-8"))
    for _ in range(_ROUNDS):
        rest()
        word, started = f"word_{next(_NUMBERS)}_", time.perf_counter()
        client.type(target.path, target.edited(kind, word))
        until(lambda said, word=word: word in said)
        yield time.perf_counter() - started
        client.type(target.path, target.text)
        until(lambda said, word=word: word not in said)
    for path in opened:
        client.notify("textDocument/didClose", textDocument={"uri": client.uri(path)})


def _measure(root: Path, targets: list[Target], server: str, *kinds: str) -> dict[str, list[float]]:
    with TemporaryDirectory() as cache:
        os.environ |= {"DIFFPROOF_CACHE_DIR": cache, "VIRTUAL_ENV": str(root / ".venv")}
        os.environ["PYRIGHT_PYTHON_IGNORE_WARNINGS"] = "1"  # Or it looks online for a newer one.
        with _client.serving(*_SERVERS[server]) as client:
            options = _TY_OPTIONS if server == "ty" else {}
            client.initialize(root, capabilities=_PULLING, **options)
            settings = {"python": {"pythonPath": str(root / ".venv/bin/python")}}
            client.notify("workspace/didChangeConfiguration", settings=settings)
            first, *others = targets
            list(_seconds(client, root, first, "body", server=server))  # It starts the server.
            seconds = {
                kind: [n for t in others for n in _seconds(client, root, t, kind, server=server)]
                for kind in kinds
            }
            client.write({"id": "last", "method": "shutdown"})
            client.answer("last")
            client.write({"method": "exit"})
            return seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clone", type=Path)
    parser.add_argument("package")
    parser.add_argument("--functions", type=int, default=10)
    parser.add_argument("--tool", choices=["ty", "pyright"], default="ty")
    options = parser.parse_args()
    root = options.clone.resolve()
    targets = random.Random(0).sample(list(_targets(root, options.package)), options.functions + 1)
    mine, theirs = (_measure(root, targets, s, "body", "signature") for s in ("ours", options.tool))
    mine |= _measure(root, targets, "ours", "closed")
    rows: list[list[str]] = []
    for kind, title, against in (
        ("body", "A body", "body"),
        ("signature", "A signature, with the caller open", "signature"),
        ("closed", "A signature, with the caller closed", "signature"),
    ):
        for rank, name in ((50, "median"), (90, "90th percentile")):
            ours, own = percentile(mine[kind], rank), percentile(theirs[against], rank)
            cells = [f"{1000 * ours:.0f} ms", f"{1000 * own:.0f} ms", f"{ours / own:.1f}x"]
            rows.append([f"{title}, {name}", *cells])
    print(markdown_table(["Edit", "Ours", f"The server of {options.tool}", "Ratio"], rows))


if __name__ == "__main__":
    main()
