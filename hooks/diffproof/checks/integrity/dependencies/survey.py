"""The imports that a change left without a declared source."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from diffproof.checks.integrity.dependencies.needs import Need, needs_of, possible_needs
from diffproof.checks.integrity.dependencies.promises import inline_metadata
from diffproof.checks.integrity.dependencies.shipping import Role
from diffproof.checks.integrity.dependencies.supply import Redeclared, Status, Supply, Verdict
from diffproof.checks.integrity.rule import Context
from diffproof.git import paths
from diffproof.project.declared import Declaration, Purpose
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.side import Side
from diffproof.tables import dig

_PACKAGING_FILES = {"pyproject.toml", "setup.py", "setup.cfg", "MANIFEST.in", ".gitignore"}


@dataclass(frozen=True)
class Problem:
    path: str
    need: Need
    verdict: Verdict
    is_shipped: bool
    dropped: Declaration | None = None
    """The base's declaration, through which the module came there."""
    is_a_repeat: bool = False
    """Other files of the base have the same problem."""


class Survey:
    """Shared by the rules on dependencies and packaging."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.head = Supply(context.job, context.head)
        self.base = Supply(context.job, context.changes.base) if context.changes else None
        self._doubts_in_base = cache(self._doubts)

    @staticmethod
    def of(context: Context) -> "Survey":
        if context.changes is None:
            return Survey(context)
        return context.changes.once(_survey, context, key=id(context))

    @cached_property
    def settings(self) -> list[str]:
        """The changed files that may declare dependencies, or say what a wheel holds."""
        return sorted(
            path
            for path in self.context.changed
            if paths.name(path) in _PACKAGING_FILES
            or path.endswith((".txt", ".in"))
            or (paths.lists_dependencies(path) and not path.endswith(".lock"))
        )

    @cached_property
    def edited(self) -> list[str]:
        """The files in scope whose imports are not the base's."""
        context, changes = self.context, self.context.changes
        files = context.files(context.head)
        if changes is None or context.is_exhaustive:
            return files
        return [
            path for path in files if _imports(changes.base, path) != _imports(context.head, path)
        ]

    @cached_property
    def has_other_wheels(self) -> bool:
        """Whether a file that both sides have entered or left a wheel."""
        if not self.base:
            return False
        head, base = self.head, self.base
        folders = {folder for path in self.settings for folder in paths.ancestors(path)}
        for path in self.context.changed:
            is_in_both = path in head.side.snapshot and path in base.side.snapshot
            if paths.name(path) == "__init__.py" and not is_in_both:
                folders.update(paths.ancestors(path))
        kept = head.side.snapshot.python_files & base.side.snapshot.python_files if folders else ()
        for folder in folders.intersection(head.side.layout.projects):
            new, old = (
                each.shipping.wheel(each.side.layout.project_of(f"{folder}/"))
                for each in (head, base)
            )
            after, before = (wheel.modules if wheel else {} for wheel in (new, old))
            if any(path in kept for path, _ in after.items() ^ before.items()):
                return True
        return False

    @cached_property
    def problems(self) -> list[Problem]:
        self.head.since = self._redeclared()
        found: list[Problem] = []
        is_everywhere = self.head.since.lost or self._has_other_python or self.has_other_wheels
        files = self.context.head.layout.sources if is_everywhere else self._near_the_change()
        for path in files:
            self.context.job.runner.checkpoint()
            for need, verdict in self._faults(self.head, path):
                if verdict.status.is_a_problem:
                    found += filter(None, [self._if_new(path, need, verdict)])
                elif verdict.status is Status.UNKNOWN and self.context.job.touched(path):
                    self.context.unresolved.add(need.top)
        return found

    @cached_property
    def _folders(self) -> list[str]:
        """Those whose declarations may have changed."""
        sides = [self.head, self.base] if self.base and self.settings else []
        above = {folder for path in self.settings for folder in paths.ancestors(path)}
        return sorted({f for each in sides for f in above & each.promises.declaring_folders})

    def _redeclared(self) -> Redeclared:
        base, lost, gained = self.base or self.head, set[str](), set[str]()
        for folder in self._folders:
            old, new = (set(s.promises.in_folder(folder).declarations) for s in (base, self.head))
            lost.update(each.name for each in old - new)
            gained |= {each.name for each in new} - {each.name for each in old}
        projects = filter(None, map(base.side.layout.projects.get, self._folders))
        stated = {
            p.folder for p in projects if dig(p.manifest.pyproject, "project", "dependencies")
        }
        return Redeclared(lost, gained, stated)

    @property
    def _has_other_python(self) -> bool:
        base = self.base
        return base is not None and any(
            base.promises.in_folder(folder).oldest_python
            != self.head.promises.in_folder(folder).oldest_python
            for folder in self._folders
        )

    def _near_the_change(self) -> list[str]:
        """A new import of our own code may also make an extra's module load with its package."""
        side, shipping, found = self.context.head, self.head.shipping, set(self.edited)
        shipped = [path for path in self.edited if shipping.role(path) is Role.SHIPPED]
        for promise in {self.head.promises.of(path) for path in shipped if self._loads_more(path)}:
            declarations = promise.declared.declarations
            for name in {each.name for each in declarations if each.purpose is Purpose.EXTRA}:
                tops = self.head.provision(promise).modules_of(name)
                found.update(m.path for top in tops for m in side.search.modules_with(top))
        return sorted(found)

    def _loads_more(self, path: str) -> bool:
        if not (self.base and self.head.shipping.name_in_wheel(path)):
            return False
        new, old = (
            {
                file
                for need in each.side.index.module(path).fact(needs_of).required
                for file in (each.shipping.loaded_by(path, need) if need.is_eager else ())
            }
            for each in (self.head, self.base)
        )
        return not new <= old

    @staticmethod
    def _faults(supply: Supply, path: str, top: str = "") -> Iterator[tuple[Need, Verdict]]:
        """The worst for each package that is not fine. Most files need not be parsed for that."""
        module = supply.side.index.module(path)
        guessed = (need for need in module.fact(possible_needs) if top in ("", need.top))
        if all(supply.first_verdict(path, need).status is Status.FINE for need in guessed):
            return
        seen: set[tuple[str, str]] = set()
        for need in sorted(module.fact(needs_of).required, key=lambda need: not need.is_eager):
            verdict = supply.verdict(path, need) if top in ("", need.top) else None
            key = need.top, verdict.holder if verdict else ""
            if verdict and verdict.status is not Status.FINE and key not in seen:
                seen.add(key)
                yield need, verdict

    def _doubts(self, top: str) -> list[tuple[str, Need, Verdict]]:
        """The base's imports of a package that are not known to be fine."""
        base = self.base
        users = (module.path for module in base.side.search.modules_with(top)) if base else ()
        return [(p, *fault) for p in users if base for fault in self._faults(base, p, top)]

    def _if_new(self, path: str, need: Need, verdict: Verdict) -> Problem | None:
        is_shipped = self.head.shipping.role(path) is Role.SHIPPED
        base, changes = self.base, self.context.changes
        if base is None or changes is None:
            return Problem(path, need, verdict, is_shipped)
        old_path = changes.diff.old_path(path)
        if old_path and (dropped := self._dropped(base, old_path, need, verdict)):
            return Problem(path, need, verdict, is_shipped, dropped)
        kin = [
            (other, old)
            for other, old, was in self._doubts_in_base(need.top)
            if _is_the_same(was, verdict) and self._is_as_exposed(base, other, path, changes)
        ]
        if kin and verdict.status is Status.INDIRECT:
            return None
        holders = [other for other, old in kin if old.is_eager or not need.is_eager]
        if old_path in holders or any(self._gave_up(other, need.top) for other in holders):
            return None
        return Problem(path, need, verdict, is_shipped, is_a_repeat=bool(holders))

    def _dropped(self, base: Supply, path: str, need: Need, now: Verdict) -> Declaration | None:
        same = (
            n for n in base.side.index.module(path).fact(needs_of).required if n.top == need.top
        )
        for old in same:
            was = base.first_verdict(path, old)
            worked = was.status in (Status.FINE, Status.EXTRA) or (
                was.status is Status.INDIRECT and now.status is not Status.INDIRECT
            )
            if worked and was.declaration and was.status is not now.status:
                declared = self.head.promises.of(self._new_path(path)).declared.declarations
                name, purpose = was.declaration.name, was.declaration.purpose
                kept = (d for d in declared if d.name == name and d.purpose <= purpose)
                if not any(was.declaration.extras <= each.extras for each in kept):
                    return was.declaration
        return None

    def _new_path(self, path: str) -> str:
        return (self.context.changes and self.context.changes.diff.new_path(path)) or path

    def _is_as_exposed(self, base: Supply, old_path: str, path: str, changes: Changes) -> bool:
        """Whether a problem of that file of the base is as bad as one of this file."""
        head, moved = self.head, self._new_path(old_path)
        if (
            base.shipping.role(old_path) is not Role.SHIPPED
            and head.shipping.role(path) is Role.SHIPPED
        ):
            return False
        if moved != path and (base.promises.of(old_path).script or head.promises.of(path).script):
            return False
        return changes.head.layout.project_of(moved) is changes.head.layout.project_of(path)

    def _gave_up(self, old_path: str, top: str) -> bool:
        """Whether the import left that file, and so has only moved."""
        needs = self.context.head.index.module(self._new_path(old_path)).fact(needs_of).required
        return all(need.top != top for need in needs)


def _survey(_: Changes, context: Context) -> Survey:
    return Survey(context)


def _imports(side: Side, path: str) -> Iterable[object]:
    if path not in side.snapshot.python_files:
        return ()
    module = side.index.module(path)
    return set(module.fact(needs_of).required), module.fact(inline_metadata)


def _is_the_same(old: Verdict, new: Verdict) -> bool:
    """Two distributions may share a namespace."""
    return not (old.holder and new.holder) or old.holder == new.holder
