"""The base's tests that a change edited, if only through a fixture, a helper or some data."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from enum import IntEnum

from diffproof.git import paths
from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.changes.kinds import Added, DefinitionChange, DocstringChanged, Removed
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.import_graph import ImportGraph
from diffproof_bot.evidence.tests.sources import name_of

# What a test runner uses although no test names it.
_IMPLICIT = re.compile(r"(?i)<code>|set_?up|tear_?down|pytest|__|load_tests|collect_ignore")


class Edit(IntEnum):
    """How near an edit is to a test."""

    OWN = 0
    IN_ITS_FILE = 1
    """Or in something that its file names."""
    FURTHER = 2


def edited_tests(changes: Changes, graph: ImportGraph, tests: Collection[str]) -> dict[str, Edit]:
    """Of these tests of the base, which have no parameters. It errs on the side of too many."""
    names = {name_of(test): test for test in tests}
    files = {path for path, _ in names}
    by_test: dict[str, Edit] = {}
    by_file: dict[str, Edit] = {}
    for path in sorted(filter(paths.is_test, changes.diff.changed)):
        changes.runner.checkpoint()
        if path.endswith(".py"):
            shared: set[str] = set()
            for defined in _altered(changes, path):
                if test := _test_around(defined, names):
                    by_test[test] = Edit.OWN
                    # Other classes may inherit it.
                    shared |= (
                        {defined.owner.name}
                        if defined.kind == "method" and defined.owner
                        else set()
                    )
                else:
                    shared.add(_outermost(defined).name)
            users = _users(graph, path, files) if shared else set[str]()
        else:
            shared, users = {paths.stem(paths.name(path))}, _neighbours(path, files)
        for user in users:
            text = changes.base.snapshot.text(user) if user in changes.base.snapshot else ""
            is_near = user == path or any(name in text for name in shared)
            edit = Edit.IN_ITS_FILE if is_near else Edit.FURTHER
            by_file[user] = min(edit, by_file.get(user, edit))
    return {test: by_file[path] for (path, _), test in names.items() if path in by_file} | by_test


def only_grew(changes: Changes, path: str) -> bool:
    """Whether a test file still has each of its tests as it was."""
    return path in changes.head.snapshot and not any(_altered(changes, path))


def _altered(changes: Changes, path: str) -> Iterator[Defined]:
    """What changed in a file, as far as that can alter one of the base's tests."""
    found: Iterable[DefinitionChange] = changes.in_file(path)
    if path not in changes.head.snapshot and (new_path := changes.diff.new_path(path)):
        found = (c for c in changes if c.old and c.old.path == path and c.old.kind != "module")
        found = [*found, *(c for c in changes if not c.old and c.new and c.new.path == new_path)]
    text = changes.base.snapshot.text(path) if path in changes.base.snapshot else ""
    for change in found:
        match change:
            case DocstringChanged():
                pass
            # An imported class or function may itself be a test.
            case Removed(old) if old.kind == "import" and not _may_be_a_test(old):
                pass
            case Added(new) if not _acts_unasked(new, text):
                pass
            case _:
                yield from filter(None, [change.old or change.new])


def _may_be_a_test(imported: Defined) -> bool:
    return "test" in imported.name.lower() and imported.name not in ("pytest", "unittest")


def _acts_unasked(new: Defined, old_text: str) -> bool:
    """Whether a new definition bears on tests that are as they were."""
    if not (old_text or paths.name(new.path) == "conftest.py"):
        return False
    owner = new.owner
    if owner and owner.owner and owner.name not in old_text:
        return False
    decorators: list[ast.AST] = [d for n in new.nodes for d in vars(n).get("decorator_list", ())]
    return bool(
        _IMPLICIT.match(new.name)
        or new.kind == "attribute"
        or any("autouse" in ast.unparse(decorator) for decorator in decorators)
        or re.search(rf"\b{re.escape(new.name)}\b", old_text)
    )


def _test_around(defined: Defined | None, names: dict[tuple[str, str], str]) -> str | None:
    if defined is None:
        return None
    return names.get((defined.path, defined.qualified_name)) or _test_around(defined.owner, names)


def _outermost(defined: Defined) -> Defined:
    return _outermost(defined.owner) if defined.owner and defined.owner.owner else defined


def _users(graph: ImportGraph, path: str, files: Collection[str]) -> set[str]:
    """The test files that load a module, by imports or as a conftest."""
    loading = {path} | graph.importers([path] if path in graph.files else [])
    folders = [paths.parent(file) for file in loading if paths.name(file) == "conftest.py"]
    return {f for f in files if f in loading or any(paths.is_within(f, d) for d in folders)}


def _neighbours(path: str, files: Collection[str]) -> set[str]:
    """The test files in and below the nearest folder around some data that has any."""
    for folder in paths.ancestors(path):
        if found := {file for file in files if paths.is_within(file, folder)}:
            return found
    return set()
