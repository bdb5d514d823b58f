"""All of `diffproof infer` but the inference, for which fixed proposals stand in."""

import ast
import sys
import textwrap
from pathlib import Path

import pytest

from diffproof.assist.infer.annotator import Annotator
from diffproof.assist.infer.proposal import Generic, Named, OneOf, Proposal
from diffproof.assist.infer.run import infer
from diffproof.assist.infer.trial import Trials
from diffproof.assist.survey import survey
from diffproof.cli.infer import run_infer
from diffproof.errors import DiffproofError
from diffproof.gate.options import Options
from diffproof.process import Runner
from diffproof.source.patch import unified_diff, write_patch
from diffproof.source.saved import SourceFile
from tests.made_up_keys import GITHUB, PASSWORD

INT, STR, NONE = Named("int"), Named("str"), Named("None")
PATH = Named("Path", "pathlib")
ITEM = Named("Item", path="shop/item.py")
SHOP = {"shop/__init__.py": "", "shop/item.py": "class Item:\n    class Tag: ...\n"}


def list_of(hint):
    return Named("list", arguments=(hint,))


def optional(hint):
    return OneOf((NONE, hint))


def proposing(hints):
    """Keys are `function.parameter`, or `function` for the return, and apply in every file."""

    def propose(side, files, runner):
        return [
            Proposal(path, node.lineno, key.partition(".")[2] or None, hint)
            for path in files
            for node in ast.walk(side.index.module(path).tree)
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            for key, hint in hints.items()
            if key.partition(".")[0] == node.name
        ]

    return propose


def unverified_patch(folder, hints, path):
    with survey(folder.root, Options(), Runner()) as (_, job):
        annotator = Annotator(
            job.head, {path: SourceFile.on_disk(folder.root, job.head.index.module(path))}
        )
        return annotator.patch(annotator.candidates(proposing(hints)(job.head, [path], None)))


def annotated(folder, text, hints, path="app.py", files=None):
    """The file's new text, which must still import."""
    folder.write({**(files or {}), path: text})
    write_patch(unverified_patch(folder, hints, path))
    module = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    done = folder.shell(sys.executable, "-Bc", f"import {module}")
    assert done.code == 0, done.err
    return (folder.root / path).read_text()


def dedent(text):
    return textwrap.dedent(text).lstrip("\n")


def test_signatures_keep_their_layout(folder):
    before = """
        def f(a, b=1, /, c = "):", *rest, d=(  # ):
            2), **more  # (why):
        ) : pass
        async def g(): pass
    """
    hints = {"f.a": INT, "f.b": INT, "f.c": STR, "f.rest": INT, "f.d": INT, "f.more": STR}
    assert annotated(folder, before, hints | {"f": NONE, "g": NONE}) == dedent("""
        def f(a: int, b: int = 1, /, c: str = "):", *rest: int, d: int = (  # ):
            2), **more: str  # (why):
        ) -> None : pass
        async def g() -> None: pass
    """)


@pytest.mark.parametrize(
    ("head", "newline", "encoding"),
    [
        ("\ufeff# é", "\r\n", "utf-8"),
        ("# coding: latin-1", "\n", "latin-1"),
        ("#!/usr/bin/env python", "\r", "utf-8"),
    ],
)
def test_other_bytes_stay_and_git_applies_the_diff(repo, head, newline, encoding):
    def saved(text):
        return f"{head}\n{text}".replace("\n", newline).encode(encoding)

    name = 'odd "é" name.py'
    file = repo.root / name
    before = saved('import os\n\x0c\ndef f(a="é", b=None):\n\treturn os.sep')
    after = saved(
        "import os\nfrom pathlib import Path\n\x0c\n"
        'def f(a="é", b: Path | None = None):\n\treturn os.sep'
    )
    file.write_bytes(before)
    file.chmod(0o751)
    patch = unverified_patch(repo, {"f.b": optional(PATH)}, name)
    write_patch(patch)
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (after, 0o751)

    file.write_bytes(before)
    (repo.root.parent / "types.diff").write_bytes(unified_diff(patch))
    repo.git("apply", "../types.diff")
    assert file.read_bytes() == after


def test_a_file_that_changed_meanwhile_stops_all_writing(folder):
    folder.write({"a.py": "def f(x): ...\n", "b.py": "def f(x): ...\n"})
    patch = unverified_patch(folder, {"f.x": INT}, "a.py")
    patch |= unverified_patch(folder, {"f.x": INT}, "b.py")
    folder.write({"b.py": "def f(y): ...\n"})
    with pytest.raises(DiffproofError, match=r"b\.py changed"):
        write_patch(patch)
    texts = {file.name: file.read_text() for file in folder.root.iterdir()}
    assert texts == {"a.py": "def f(x): ...\n", "b.py": "def f(y): ...\n"}


def test_names_that_the_file_has_are_reused(folder):
    before = """
        import collections.abc
        import pathlib as pl
        from threading import Lock
        from typing import Mapping
        from shop import Item as Thing

        def f(a, b, c, d, e): ...
    """
    hints = {
        "f.a": PATH,
        "f.b": Named("Mapping", "collections.abc", arguments=(STR, ITEM)),
        "f.c": Named("Sized", "collections.abc"),
        "f.d": Named("Item.Tag", path="shop/item.py"),
        "f.e": optional(Named("Lock", "threading")),
    }
    files = SHOP | {"shop/__init__.py": "from .item import Item\n"}
    assert annotated(folder, before, hints, files=files) == dedent(before).replace(
        "a, b, c, d, e",
        "a: pl.Path, b: Mapping[str, Thing], c: collections.abc.Sized, d: Thing.Tag, "
        'e: "Lock | None"',
    )


def test_new_imports_make_no_cycle(folder):
    before = '''
        """The cart."""
        import os
        from typing import Any

        from . import tax


        class Cart:
            def add(self, item, log): ...
    '''
    files = SHOP | {"shop/tax.py": "", "shop/item.py": "from .cart import Cart\nclass Item: ...\n"}
    hints = {"add.item": list_of(ITEM), "add.log": PATH, "add": Named("Cart", path="shop/cart.py")}
    assert annotated(folder, before, hints, "shop/cart.py", files) == dedent('''
        """The cart."""
        import os
        from pathlib import Path
        from typing import TYPE_CHECKING, Any

        from . import tax

        if TYPE_CHECKING:
            from .item import Item


        class Cart:
            def add(self, item: "list[Item]", log: Path) -> "Cart": ...
    ''')


def test_postponed_annotations_need_no_quotes_and_an_old_guard_is_used(folder):
    before = """
        from __future__ import annotations

        import typing as t

        if t.TYPE_CHECKING:
            import socket

        def f(item): ...
    """
    files = SHOP | {"pyproject.toml": '[project]\nname = "shop"\nrequires-python = ">=3.8"\n'}
    expected = dedent(before).replace("socket\n", "socket\n    from shop.item import Item\n")
    assert annotated(folder, before, {"f.item": optional(list_of(ITEM))}, files=files) == (
        expected.replace("(item)", "(item: list[Item] | None)")
    )


@pytest.mark.parametrize(
    ("before", "top"),
    [
        ("# Licence\n\n# On f.\n@staticmethod\n", "# Licence\n\n{}\n\n# On f.\n@staticmethod\n"),
        ("#!/usr/bin/env python\n", "#!/usr/bin/env python\n\n{}\n\n"),
        ('"""Doc."""; x = (\n1)\n', '"""Doc."""; x = (\n1)\n\n{}\n\n'),
        ("import shop\n", "{}\nimport shop\n"),
        ("from __future__ import division\n\n", "from __future__ import division\n\n{}\n\n"),
    ],
)
def test_the_first_import_finds_its_place(folder, before, top):
    text = annotated(folder, before + "def f(x): ...\n", {"f.x": PATH}, files=SHOP)
    assert text == top.format("from pathlib import Path\n") + "def f(x: Path): ...\n"


@pytest.mark.parametrize(
    ("oldest", "expected"),
    [
        ("3.8", "a: Optional[List[int]], b: Union[int, str], c: Tuple[int, ...]"),
        ("3.9", "a: Optional[list[int]], b: Union[int, str], c: tuple[int, ...]"),
        ("3.10", "a: list[int] | None, b: int | str, c: tuple[int, ...]"),
    ],
)
def test_the_oldest_python_can_evaluate_them(folder, oldest, expected):
    files = {"pyproject.toml": f'[project]\nname = "app"\nrequires-python = ">={oldest}"\n'}
    row = Named("tuple", arguments=(INT,), variadic=True)
    hints = {"f.a": optional(list_of(INT)), "f.b": OneOf((INT, STR)), "f.c": row}
    assert expected in annotated(folder, "def f(a, b, c): ...\n", hints, files=files)


def test_classes_that_only_the_stubs_have_are_never_evaluated(folder):
    hints = {
        "f.a": Named("chain", "itertools", arguments=(INT,)),
        "f.b": Named("dict_keys", "_collections_abc"),
        "f.c": Named("function"),
    }
    text = annotated(folder, "from itertools import chain\ndef f(a, b, c): ...\n", hints)
    assert 'def f(a: "chain[int]", b: "dict_keys", c)' in text


def test_shadowed_names_are_avoided(folder):
    before = """
        class Path: ...
        class Store:
            def list(self): ...
            def find(self, where, item, own):
                Item = 1
            def Path(self): ...
    """
    own = Named("Path", path="app.py")
    hints = {"find": list_of(INT), "find.where": PATH, "find.item": ITEM, "find.own": own}
    text = annotated(folder, before, hints, files=SHOP)
    assert 'where: pathlib.Path, item: "Item_", own) -> builtins.list[int]:' in text
    assert "    from shop.item import Item as Item_\n" in text


def test_a_new_name_does_not_leak_through_a_star_import(folder):
    files = {"user.py": "from zipfile import Path\nfrom app import *\n"}
    assert "x: pathlib.Path" in annotated(folder, "def f(x): ...\n", {"f.x": PATH}, files=files)


def test_type_variables_are_the_functions_own(folder):
    before = """
        from typing import Generic, TypeVar

        T = TypeVar("T")

        def outer(a):
            def inner(b): ...

        class Box(Generic[T]):
            def pick(self, c): ...
    """
    keys = ("outer.a", "outer", "inner.b", "inner", "pick.c", "pick")
    assert annotated(folder, before, dict.fromkeys(keys, Generic(0))) == dedent("""
        from typing import Generic, TypeVar

        U = TypeVar("U")

        T = TypeVar("T")

        def outer(a: T) -> T:
            def inner(b: U) -> U: ...

        class Box(Generic[T]):
            def pick(self, c: U) -> U: ...
    """)


def test_functions_whose_annotations_may_be_read_are_left_alone(folder):
    source = """
        import functools, inspect, typer
        from fastapi import Depends, FastAPI
        from unknown import checked
        app = FastAPI()

        def logged(function):
            @functools.wraps(function)
            def wrapper(*args):
                print(args)
                return function(*args)
            return wrapper
        def injected(function):
            return inspect.signature(function)

        @functools.singledispatch
        def a(x): ...
        @a.register
        def b(x): ...
        @app.get("/")
        def c(x): ...
        @injected
        def d(x): ...
        def e(x): ...
        typer.run(e)
        class Query:
            def __init__(self, x): ...
        Depends(Query)
        @checked
        class Checked:
            def f(self, x): ...
        def g(x):
            # type: (int) -> None
            ...

        @logged
        def y(x): ...
        @functools.lru_cache(1)
        def z(x): ...
    """
    folder.write({"app.py": source})
    hints = {f"{name}.x": INT for name in [*"abcdefgyz", "__init__"]}
    [content] = unverified_patch(folder, hints, "app.py").values()
    expected = dedent(source).replace("y(x)", "y(x: int)").replace("z(x)", "z(x: int)")
    assert content.decode() == expected


@pytest.fixture
def runs(monkeypatch):
    """How many new findings each of the checker's runs had."""
    counts, run = [], Trials.run

    def counted(self, patch):
        side, errors = run(self, patch)
        counts.append(len(errors))
        return side, errors

    monkeypatch.setattr(Trials, "run", counted)
    return counts


def test_only_what_adds_an_error_is_left_out(repo, each_checker, runs, monkeypatch, capsys):
    library = """
        def shout(text, times):
            return text.upper() * times

        def find(key):
            return {"a": "b"}[key]

        def half(n):
            return n / 2

        def first(items):
            return items[0]

        class Meter:
            def __init__(self, unit, scale):
                self.unit, self.scale = unit, scale

            def label(self):
                return self.unit.title(), old_error
    """
    caller = "from lib import *\nshout('a', 2)\nfound = find('a')\nfound.upper()\nMeter('m', 1.5)\n"
    repo.write({"lib.py": library, "caller.py": caller})
    wrong = {"find": optional(STR), "half": INT, "__init__.unit": INT, "__init__.scale": INT}
    right = {
        "shout.text": STR,
        "shout.times": INT,
        "find.key": STR,
        "half.n": INT,
        "__init__": NONE,
    }
    generic = {"first.items": list_of(Generic(0)), "first": Generic(0)}
    monkeypatch.chdir(repo.root)
    propose = proposing(wrong | right | generic)
    run_infer(Options(paths=[Path("lib.py")]), Runner(), propose, write=False)
    diff, summary = capsys.readouterr()
    assert summary == f"7 annotations proposed in 1 file; 4 left out because of {each_checker}.\n"
    assert [line[1:].strip() for line in diff.splitlines() if line[0] == "+" and "def" in line] == [
        "def shout(text: str, times: int):",
        "def find(key: str):",
        "def half(n: int):",
        "def first(items: list[T]) -> T:",
        "def __init__(self, unit, scale) -> None:",
    ]
    assert (repo.root / "lib.py").read_text() == dedent(library)
    assert len(runs) <= 3


def test_an_error_that_names_no_suspect_is_bisected(repo, runs, monkeypatch, capsys):
    library = (
        "class Box:\n    def __len__(self): return 0\n    def __getitem__(self, i): return i\n"
    )
    repo.commit(
        {
            "diffproof.toml": "[type_checking]\nenabled = false\n",
            "lib.py": library,
            "caller.py": "from lib import Box\nBox()[0].real\n",
        }
    )
    monkeypatch.chdir(repo.root)
    propose = proposing({"__len__": INT, "__getitem__": STR})
    run_infer(Options(paths=[Path("lib.py")]), Runner(), propose, write=True)
    assert capsys.readouterr() == (
        "",
        "1 annotation written in 1 file; 1 left out because of ty.\n",
    )
    assert (repo.root / "lib.py").read_text() == library.replace("(self):", "(self) -> int:")
    assert len(runs) <= 3


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("missing.py", "is not a path in"),
        ("notes.txt", "holds no Python source"),
        ("broken.py", "cannot be parsed"),
        ("vendor", "settings leave out"),
    ],
)
def test_paths_that_cannot_be_annotated_are_refused(folder, path, message):
    settings = {"pyrightconfig.json": '{"exclude": ["vendor"]}'}
    folder.write({"notes.txt": "", "broken.py": "def (", "vendor/a.py": "", **settings})
    with pytest.raises(DiffproofError, match=message):
        infer(folder.root, Options(paths=[folder.root / path]), Runner(), proposing({}))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_diff_shows_no_secret_and_still_applies(repo, line_end):
    library = f"""\
        TOKEN = "{GITHUB}"
        def first(x):
            return x * 2
        PASSWORD = "swordfish"
        def second(x):
            return x * 3


        def third(x):
            print("{PASSWORD}")
        def last(x): return x * 4
        print(first(1), second(1), third(1), last(1))"""
    source = textwrap.dedent(library).replace("\n", line_end).encode()
    repo.commit({"lib.py": source, ".env": f"API_KEY={PASSWORD}\n"})
    run = repo.run("infer", "lib.py")
    assert not any(secret in run.out + run.err for secret in (GITHUB, PASSWORD, "swordfish"))
    assert "left to `--write`" in run.err
    (repo.root.parent / "types.diff").write_bytes(run.out.encode())
    repo.git("apply", "../types.diff")
    annotated = (repo.root / "lib.py").read_text()
    assert all(f"def {name}(x: int)" in annotated for name in ("first", "second", "last"))
    repo.run("infer", "lib.py", "--write")
    assert "def third(x: int)" in (repo.root / "lib.py").read_text()
