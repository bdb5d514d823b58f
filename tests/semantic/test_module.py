import ast

import pytest

from diffproof.semantic.module import Module

NEWER = [
    "type Pair[T] = tuple[T, marker]",
    "def first[T: int = bool](items): return marker",
    "class Box[\n    T,\n    **P,\n](marker): ...",
    'x = f"é {row["é"]!r:>{width}} {marker}"',
    'x = ("a"\n  f"{f"{marker}"}"\n  "b")',
    'x = t"hello {marker}"',
    "try: ...\nexcept KeyError, marker: ...",
    "lazy import json\nprint(marker)",
]


@pytest.mark.parametrize("source", NEWER)
def test_newer_syntax_is_read_with_every_position_kept(source):
    module = Module("a.py", source + "\n")
    [marker] = [n for n in ast.walk(module.tree) if isinstance(n, ast.Name) and n.id == "marker"]
    line, column = module.start(marker)
    assert module.line(line)[column - 1 :].startswith("marker")


@pytest.mark.parametrize("source", ["def (", "x = " + "(" * 5000, "\0", "print 'two'"])
def test_broken_source_has_no_tree(source):
    assert Module("a.py", source).tree is None
