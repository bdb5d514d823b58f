"""How diffproof's own CPU time grows with the number of findings. The tools' time is left out.

  python -m benchmarks.findings [--size 1250] [SHAPE ...]

Each shape is a generated change, checked at the size and at four times that. Linear gives 4.
"""

import argparse
import contextlib
import gc
import io
import json
import os
import random
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.figures import markdown_table
from benchmarks.scratch import commit_all, git
from diffproof.cli.main import main as diffproof

Files = dict[str, str]
Source = Callable[[int], str | Files]


@dataclass(frozen=True)
class Shape:
    before: Source
    after: Source
    new: float = 0
    """The share of the findings that must be reported."""
    check: str = "lint"

    def commit_and_edit(self, root: Path, size: int) -> None:
        before, after = (_files(source(size)) for source in (self.before, self.after))
        for name, text in before.items():
            (root / name).write_text(text)
        commit_all(root)
        for name in before:
            (root / name).unlink()
        for name, text in after.items():
            (root / name).write_text(text)


def _files(source: str | Files) -> Files:
    return {"m.py": source} if isinstance(source, str) else source


def _numbers(size: int, *, shuffled: bool) -> Iterable[int]:
    return random.Random(0).sample(range(size), size) if shuffled else range(size)


def _each(item: str, around: str = "@", *, shuffled: bool = False) -> Callable[[int], str]:
    """The items take the place of `@`, and each one's number that of `#`."""
    return lambda size: around.replace(
        "@", "".join(item.replace("#", str(n)) for n in _numbers(size, shuffled=shuffled))
    )


def _each_file(name: str, text: str) -> Source:
    return lambda size: {name.replace("#", str(n)): text.replace("#", str(n)) for n in range(size)}


def _beside(name: str, text: str, source: Callable[[int], str]) -> Source:
    return lambda size: {name: text, "m.py": source(size)}


def _joined(*sources: Callable[[int], str]) -> Callable[[int], str]:
    return lambda size: "".join(source(size) for source in sources)


_FUNCTIONS = _each("def f#():\n    return nope\n\n\n")
_DOCSTRINGS = 'lint.select = ["D103"]'
_IN_FUNCTION = "def f(a):\n@"
_VARIABLES = _each("a# = 0\nb# = 0\n")
_OTHER_LINES = _each("print(#)\nprint(-#)\n")
_CALLS = _each("    f(#),\n", "from lib import f\n\nX = [\n@]\n")
_USERS = _each("    def m#(self) -> int:\n        return self.a\n", "class K:\n    a: TYPE\n@")

SHAPES = {
    "functions-renamed-and-edited": Shape(_FUNCTIONS, _each("def g#():\n    return [nope]\n\n\n")),
    "functions-renamed": Shape(_FUNCTIONS, _each("def g#():\n    return nope\n\n\n")),
    "functions-edited": Shape(_FUNCTIONS, _each("def f#():\n    return [nope]\n\n\n")),
    "functions-reordered": Shape(
        _each("def f#():\n    return nope#\n"),
        _each("def f#():\n    return nope#\n", shuffled=True),
    ),
    "functions-moved-and-edited": Shape(
        _beside("other.py", "", _FUNCTIONS),
        lambda n: {"m.py": "", "other.py": _each("def f#():\n    print(nope)\n", shuffled=True)(n)},
    ),
    "functions-copied": Shape(
        _FUNCTIONS, _joined(_each("def g#():\n    return nope\n"), _FUNCTIONS), new=1
    ),
    "functions-redeclared": Shape(
        _beside("ruff.toml", _DOCSTRINGS, _each("def f#(a):\n    print(a)\n    return #\n")),
        _beside(
            "ruff.toml",
            _DOCSTRINGS,
            _each("def g#(a, b):\n    print(a)\n    return #\n", shuffled=True),
        ),
    ),
    "functions-replaced": Shape(
        _beside("ruff.toml", _DOCSTRINGS, _each("def f#(a):\n    return #\n")),
        _beside("ruff.toml", _DOCSTRINGS, _each("def g#(a, b):\n    print(#)\n")),
        new=1,
    ),
    "names-renamed": Shape(
        _each("def f#(a#):\n    return nope(a#)\n"),
        _each("def g#(b#):\n    return nope(b#)\n", shuffled=True),
    ),
    "names-swapped": Shape(
        _joined(_VARIABLES, _each("print(a# is 'x')\n"), _OTHER_LINES),
        _joined(_VARIABLES, _OTHER_LINES, _each("print(b# is 'x')\n")),
        new=1,
    ),
    "mended-and-made-again": Shape(
        _each("    print(lenn(a), #)\n", _IN_FUNCTION),
        _joined(
            _each("    print(len(a), #)\n", _IN_FUNCTION),
            _each("def g#(a):\n    print(lenn(a), #)\n"),
        ),
        new=1,
    ),
    "statements-edited": Shape(
        _each("    print(nope, #)\n", _IN_FUNCTION), _each("    yield [#, nope]\n", _IN_FUNCTION)
    ),
    "statements-extracted": Shape(
        _each("    print(nope, #)\n", _IN_FUNCTION),
        _joined(_each("    g#()\n", _IN_FUNCTION), _each("def g#():\n    return nope\n")),
    ),
    "statement-new": Shape(lambda _: "", _each("    nope#,\n", "X = [\n@]\n"), new=1),
    "statement-edited": Shape(
        _each("    nope,\n", "X = [\n@]\n"), _each("    (#, nope),\n", "X = [\n@]\n")
    ),
    "statement-moved": Shape(
        _each("    nope#,\n", "def f(a):\n  return [a,\n@]\n"),
        lambda n: {"m.py": "", "other.py": _each("nope#, ", "def g(b):\n  return [b, @]\n")(n)},
    ),
    "names-replaced": Shape(
        _each("    gone#,\n", "X = [\n@]\n"), _each("    nope#,\n", "X = [\n@]\n"), new=1
    ),
    "line-new": Shape(lambda _: "", _each("nope#, ", "X = ['é', @]\n"), new=1),
    "line-edited": Shape(_each("nope; "), _each("nope, ", "X = ['é', @]\n")),
    "files-renamed": Shape(
        _each_file("a#.py", "def f#():\n    return nope\nX = #\n"),
        _each_file("b#.py", "def f#():\n    return [nope]\nX = #\n"),
    ),
    "identical-files-renamed": Shape(
        _each_file("a#.py", "print(nope)\n"), _each_file("b#.py", "print(nope)\n")
    ),
    "import-removed": Shape(
        _each("    os.a#,\n", "import os\nX = [\n@]\n"), _each("    os.a#,\n", "X = [\n@]\n"), new=1
    ),
    "definitions-removed": Shape(
        _joined(_each("a# = 0\n"), _each("    a#,\n", "X = [\n@]\n")),
        _each("    a#,\n", "X = [\n@]\n"),
        new=1,
    ),
    "callee-changed": Shape(
        _beside("lib.py", "def f(a: int): ...\n", _CALLS),
        _beside("lib.py", "def f(a: str): ...\n", _CALLS),
        new=1,
        check="type",
    ),
    "attribute-changed": Shape(
        lambda size: _USERS(size).replace("TYPE", "int"),
        lambda size: _USERS(size).replace("TYPE", "str"),
        new=1,
        check="type",
    ),
}


def measure(shape: Shape, size: int) -> float:
    with TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()) as out:
        root = Path(folder, "repository")
        root.mkdir()
        git(root, "init", "--quiet")
        shape.commit_and_edit(root, size)
        os.environ.update(DIFFPROOF_CACHE_DIR=f"{folder}/cache", DIFFPROOF_DAEMON="0")
        gc.collect()  # Or this run would pay for the garbage of the last.
        started = time.process_time()
        with contextlib.chdir(root):
            diffproof(["check", "--format=json", f"--only={shape.check}"])
        seconds = time.process_time() - started
    if (found := len(json.loads(out.getvalue())["findings"])) != shape.new * size:
        print(f"{found} findings, not {shape.new * size}", file=sys.stderr)
    return seconds


def main() -> None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("shapes", metavar="SHAPE", nargs="*", default=list(SHAPES))
    parser.add_argument("--size", type=int, default=1250)
    arguments = parser.parse_args()
    rows: list[list[str]] = []
    for name in arguments.shapes:
        measure(SHAPES[name], 1)  # So that no import is counted.
        small, large = (measure(SHAPES[name], arguments.size * times) for times in (1, 4))
        rows.append([name, f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}"])
        print(*rows[-1], file=sys.stderr)
    sizes = [f"{arguments.size * times} findings, s" for times in (1, 4)]
    print(markdown_table(["Shape", *sizes, "Ratio"], rows))


if __name__ == "__main__":
    main()
