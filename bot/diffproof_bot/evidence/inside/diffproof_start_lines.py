"""Notes which of the watched lines each test runs. `tests/lines.py` reads the notes.

Each watched line has a slot in a file that is mapped into memory. Before each statement on such a
line stands a probe, which writes a rising number into the slot. That costs no call of Python code,
leaves `sys.settrace` to coverage.py, and lets threads and child processes write to the same slots,
however they end.
"""

from __future__ import annotations

import ast
import atexit
import builtins
import contextlib
import itertools
import json
import mmap
import os
import re
import sys
from typing import Any

import diffproof_rewriting
import diffproof_running

NAME = "__diffproof_lines__"
SHARED_WITH_CHILDREN = "DIFFPROOF_LINES"
SLOT_SIZE = 8
NOT_ZERO = re.compile(b"[^\0]")
BLOCKS = ("body", "orelse", "finalbody")
CLAUSES = ("handlers", "cases")
HERE = os.path.dirname(__file__)


class Watcher:
    def __init__(self, order: dict[str, Any]) -> None:
        self.out: str = order["out"]
        self.slots: dict[str, dict[int, int]] = {}
        for slot, (path, line) in enumerate(order["places"]):
            self.slots.setdefault(f"{order['root']}/{path}", {})[line] = slot
        self.size = SLOT_SIZE * len(order["places"])
        self.tick = itertools.count(1).__next__
        self.between_tests = self.mapped(os.environ.get(SHARED_WITH_CHILDREN, f"{self.out}/lines"))
        self.in_test: memoryview = self.between_tests
        self.ran = self.between_tests
        self.test, self.owner, self.notes = "", 0, -1
        # Bound now, since tests replace such functions.
        self.write, self.dumps, self.getpid = os.write, json.dumps, os.getpid

    def mapped(self, path: str) -> memoryview:
        file = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            os.ftruncate(file, self.size)
            return memoryview(mmap.mmap(file, self.size)).cast("Q")
        finally:
            os.close(file)

    def on_test(self, test: str) -> None:
        if self.test and self.owner == self.getpid():
            content = self.in_test.tobytes()
            hit = {found.start() // SLOT_SIZE for found in NOT_ZERO.finditer(content)}
            if slots := sorted(hit, key=lambda slot: (self.in_test[slot], slot)):
                self.write(self.notes, self.dumps([self.test, slots]).encode() + b"\n")
            for slot in slots:
                self.in_test[slot] = 0
        if test and self.owner != self.getpid():  # Each worker has slots of its own.
            self.owner = self.getpid()
            os.environ[SHARED_WITH_CHILDREN] = path = f"{HERE}/lines-{self.owner}"
            self.in_test = self.mapped(path)
            self.notes = os.open(f"{self.out}/lines-{self.owner}", os.O_WRONLY | os.O_CREAT)
        self.test, self.ran = test, self.in_test if test else self.between_tests

    def note_unwatched(self, file: str) -> None:
        """If it is a watched file or a copy of one, line 0 says that it ran without probes."""
        for path, slots in self.slots.items():
            with contextlib.suppress(OSError):
                if path.endswith(f"/{file.rpartition('/')[2]}") and read(path) == read(file):
                    self.mapped(f"{self.out}/lines")[slots[0]] = 1

    def note_unwatched_modules(self) -> None:
        """Such as those that the `setup` command has installed, or an unknown loader has loaded."""
        names = tuple({f"/{path.rpartition('/')[2]}" for path in self.slots})
        for module in list(sys.modules.values()):
            members: dict[str, Any] = vars(module) if type(module) is type(sys) else {}
            if str(members.get("__file__")).endswith(names) and NAME not in members:
                self.note_unwatched(members["__file__"])

    def add_probes(self, tree: ast.Module, path: str) -> None:
        slots = self.slots[path]
        pending: list[ast.AST] = [tree]
        while pending:
            parts = vars(node := pending.pop())
            pending += [child for name in (*BLOCKS, *CLAUSES) for child in parts.get(name, ())]
            for name in filter(parts.get, BLOCKS):
                parts[name] = with_probes(node, parts[name], slots)


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def with_probes(owner: ast.AST, block: list[ast.stmt], slots: dict[int, int]) -> list[ast.stmt]:
    """A docstring and the imports from `__future__` must stay first."""
    start = int(is_constant(block[0]))
    while start < len(block) and getattr(block[start], "module", "") == "__future__":
        start += 1
    probed, beside = block[:start], block[min(start, len(block) - 1)]
    if isinstance(owner, ast.Module):
        # Python takes our name out of `builtins` before it calls the last `__del__`.
        probed += placed(f"{NAME} = {NAME}", beside)
    elif not isinstance(owner, ast.stmt):  # An `except` or a `case`.
        probed += probe(owner, slots, beside)
    for statement in block[:start]:
        probed += probe(statement, slots, beside)
    for statement in block[start:]:
        probed += [*probe(statement, slots, statement), statement]
    return probed


def is_constant(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def probe(node: ast.AST, slots: dict[int, int], beside: ast.stmt) -> list[ast.stmt]:
    if is_constant(node) or isinstance(node, (ast.Global, ast.Nonlocal)):
        return []
    targets = [f"{NAME}.ran[{slots[line]}] = " for line in header_lines(node) if line in slots]
    return placed(f"{''.join(targets)}{NAME}.tick()", beside) if targets else []


def header_lines(node: ast.AST) -> range:
    """The lines of a statement or clause, without the blocks that it holds."""
    if not any(name in node._fields for name in (*BLOCKS, *CLAUSES)):
        return range(vars(node).get("lineno", 1), (vars(node).get("end_lineno") or 0) + 1)
    lines: list[int] = [vars(node).get("lineno", 0)]
    for child in ast.iter_child_nodes(node):
        if not (isinstance(child, ast.stmt) or isinstance(vars(child).get("body"), list)):
            parts = map(vars, ast.walk(child))
            lines += [part.get(end, 0) for part in parts for end in ("lineno", "end_lineno")]
    lines = list(filter(None, lines))
    return range(min(lines, default=1), max(lines, default=0) + 1)


def placed(source: str, beside: ast.stmt) -> list[ast.stmt]:
    """On the line where a statement starts, so that a tracer sees no other lines than before."""
    first = [*vars(beside).get("decorator_list", ()), beside][0]
    line = vars(first).get("lineno", 1)
    statements = ast.parse(source).body
    for node in ast.walk(statements[0]):
        if "lineno" in node._attributes:
            vars(node).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    return statements


def reach_every_child() -> None:
    """A test may start Python without the variable that has it load the extensions."""
    for folder in sys.path:
        path = f"{folder}/_diffproof_lines.pth"
        if os.path.exists(f"{folder}/_diffproof.pth") and not os.path.exists(path):
            with contextlib.suppress(OSError), open(path, "w") as file:
                file.write(f"import {__name__}\n")


def start() -> None:
    with open(f"{HERE}/lines.json", "rb") as file:
        watcher = Watcher(json.load(file))
    setattr(builtins, NAME, watcher)
    diffproof_rewriting.rewrite(watcher.slots, watcher.add_probes)
    diffproof_running.listeners.append(watcher.on_test)
    for script in getattr(sys, "argv", [])[:1]:
        watcher.note_unwatched(script)
    reach_every_child()
    atexit.register(watcher.note_unwatched_modules)


start()
