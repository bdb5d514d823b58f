"""A repository's Alembic revisions, as one history for each set of folders that belong together."""

import re
from collections import defaultdict
from functools import cached_property

from diffproof.checks.integrity.schema.alembic_script import is_revision, read_revision
from diffproof.checks.integrity.schema.history import (
    Dangling,
    History,
    is_in_tests,
    nearness,
)
from diffproof.checks.integrity.schema.script import Script
from diffproof.git import paths
from diffproof.process import Runner
from diffproof.semantic.import_graph import spread
from diffproof.semantic.search import Search
from diffproof.semantic.side import Side

_VERSION_LOCATIONS = re.compile(r"(?m)^[ \t]*version_locations\s*=(.*(?:\n[ \t]+\S.*)*)")
_IN_A_PACKAGE = re.compile(r"(?<![\w/)%])[A-Za-z_][\w.]*:\w")


class Revisions:
    def __init__(self, side: Side, code: Search, runner: Runner) -> None:
        self._side = side
        self._code = code
        self._runner = runner
        self.paths = [
            module.path
            for module in code.modules_with("down_revision")
            if module.fact(is_revision) and not is_in_tests(module)
        ]

    def environment_of(self, path: str) -> str:
        """The `env.py` above a revision, or "" if there is none."""
        found = (paths.join(folder, "env.py") for folder in paths.ancestors(path))
        return next(filter(self._side.snapshot.__contains__, found), "")

    @cached_property
    def histories(self) -> list[History]:
        whole, joined = History("", self._scripts), defaultdict[str, set[str]](set)
        for path, script in self._scripts.items():
            self._runner.checkpoint()
            for link in script.links:
                if not (found := self.find(link.name, path)):
                    whole.dangling.append(Dangling(path, link, self._is_all_here(path)))
                    continue
                whole.needs[path].add(found)
                if link.kind == "down_revision":
                    whole.parents[path].add(found)
                    joined[paths.parent(path)].add(paths.parent(found))
                    joined[paths.parent(found)].add(paths.parent(path))
        histories: dict[str, History] = {}
        for path, script in self._scripts.items():
            if (folder := paths.parent(path)) not in histories:
                histories |= dict.fromkeys(spread(joined.__getitem__, [folder]), History("", {}))
            history = histories[folder]
            history.scripts[path] = script
            history.parents[path], history.needs[path] = whole.parents[path], whole.needs[path]
            history.is_whole &= script.has_all_links
        for dangling in whole.dangling:
            history = histories[paths.parent(dangling.path)]
            history.dangling.append(dangling)
            history.is_whole &= dangling.link.kind != "down_revision"
        return list(dict.fromkeys(histories.values()))

    @cached_property
    def _scripts(self) -> dict[str, Script]:
        found: dict[str, Script] = {}
        for path in self.paths:
            self._runner.checkpoint()
            found[path] = self._side.stored_fact(path, "revision", read_revision, Script.restored)
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for path, script in self._scripts.items():
            for name in (script.name, *script.branch_labels):
                found[name].append(path)
        return found

    def find(self, name: str, seen_from: str) -> str | None:
        """Two services may number their revisions alike, so each keeps to its own."""
        visible = (
            path for path in self._by_name[name] if self._are_loaded_together(path, seen_from)
        )
        folder = paths.parent(seen_from)
        return max(
            visible,
            key=lambda path: (paths.parent(path) == folder, nearness(path, seen_from)),
            default=None,
        )

    def _are_loaded_together(self, one: str, other: str) -> bool:
        if paths.parent(one) == paths.parent(other):
            return True
        environments = {self.environment_of(one), self.environment_of(other)} - {""}
        return len(environments) < 2 or self._is_set_by_code or bool(self._version_locations)

    def _is_all_here(self, path: str) -> bool:
        """Whether every revision that this one may follow is in the repository, and was read."""
        if any(self._are_loaded_together(path, unread) for unread in self._by_name[""]):
            return False
        if self._is_set_by_code or any(map(_IN_A_PACKAGE.search, self._version_locations)):
            return False
        # A plugin's revisions have no root of their own, nor an `env.py`.
        return bool(self.environment_of(path)) or paths.parent(path) in self._folders_with_a_root

    @cached_property
    def _folders_with_a_root(self) -> set[str]:
        return {paths.parent(path) for path, script in self._scripts.items() if not script.links}

    @property
    def _is_set_by_code(self) -> bool:
        return bool(self._code.modules_with("version_locations"))

    @cached_property
    def _version_locations(self) -> list[str]:
        snapshot = self._side.snapshot
        texts = (snapshot.text(path) for path in snapshot.settings_files)
        return [value for text in texts for value in _VERSION_LOCATIONS.findall(text)]
