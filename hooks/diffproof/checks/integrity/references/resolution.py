"""What a reference stands for on one side, part by part."""

import builtins
import re
from collections.abc import Iterable
from functools import cache, cached_property

from packaging.utils import canonicalize_name

from diffproof.checks.integrity.references.attributes import (
    Attributes,
    Holder,
    Instance,
    Lookup,
    step_of,
)
from diffproof.checks.integrity.references.model import (
    CALL,
    Evidence,
    Lack,
    Reference,
    Resolution,
    Step,
)
from diffproof.checks.integrity.references.registries import Models, Tasks
from diffproof.git import paths
from diffproof.project.generated import Generated
from diffproof.project.manifest import is_package
from diffproof.semantic.classes import Class
from diffproof.semantic.resolver import Location
from diffproof.semantic.scopes import Imported
from diffproof.semantic.side import Side

_ADDS_MODULES = re.compile(r"\bmodules(\[[^\n]*\]\s*=|\.(setdefault|update))|__path__|meta_path")
_MOST_PARTS = 30


class Resolver:
    def __init__(self, side: Side) -> None:
        self._side = side
        self._attributes = Attributes(side)
        self._tasks = Tasks(side)
        self._models = Models(side)
        self._generated = Generated(side.snapshot)
        self._is_made = cache(self._may_be_made)
        self._elsewhere = cache(self._namesakes)
        self._known: dict[object, Resolution] = {}

    def resolve(self, reference: Reference, importer: str | None = None) -> Resolution:
        """`importer` is the path that the reference's file has on this side, if it is another."""
        path = importer or reference.path
        key = path, reference.text, reference.names, reference.level, reference.usage
        if key not in self._known:
            self._known[key] = self._resolve(reference, path)
        return self._known[key]

    def _resolve(self, reference: Reference, importer: str) -> Resolution:
        match reference.usage.kind:
            case _ if len(reference.parts) > _MOST_PARTS:
                return Resolution()
            case "model":
                return self._models.resolve(reference, importer)
            case "class":
                is_bare = len(reference.parts) == 1
                return self._models.named(reference.text) if is_bare else Resolution()
            case "task":
                return self._tasks.resolve(reference, self._as_code(reference, importer))
            case _:
                return self._as_code(reference, importer)

    def _as_code(self, reference: Reference, importer: str) -> Resolution:
        if reference.level is None:
            return self._walk(reference, Location(importer), ())
        finder = self._side.finder
        if reference.level:
            return self._walk(reference, finder.find(importer, Imported("", reference.level)), ())
        name = reference.names[0]
        found = finder.find(importer, Imported(name))
        if found and found.file:
            return self._walk(reference, found, (step_of(found),))
        project = self._side.layout.project_of(importer)
        if not found and (
            self._side.import_path.is_installed(name, project.environment)
            or canonicalize_name(name)
            in project.manifest.dependencies.names - {project.manifest.name}
        ):
            return Resolution()
        # A namespace has parts in other projects, and a server may be started in any folder.
        starts = [*filter(None, [found]), *self._elsewhere(name)]
        if not starts:
            lack = Lack(f"there is no module `{name}`", "unless_lost")
            return Resolution(
                (), None if self._is_made(project.manifest.source_roots, name) else lack
            )
        best = _best(self._walk(reference, each, (step_of(each),)) for each in starts)
        if found:
            return best
        if best.lack:
            return Resolution(best.steps, Lack(best.lack.reason, "unless_lost"))
        # One word may well be the name of a file somewhere, by chance.
        is_telling = len(best.steps) > 1 or reference.usage.evidence == Evidence.CERTAIN
        has_file = any(step.path in self._side.snapshot for step in best.steps)
        return best if is_telling and has_file else Resolution()

    def _walk(self, reference: Reference, holder: Holder, steps: tuple[Step, ...]) -> Resolution:
        if len(steps) == len(reference.parts):
            return Resolution(steps)
        found = self._next(reference, holder, steps)
        if isinstance(found, Lack):
            return Resolution(steps, found)
        ways = {holder: step for step, holder in reversed(found)}
        walked = [self._walk(reference, holder, (*steps, step)) for holder, step in ways.items()]
        return _best(walked) if walked else Resolution(steps)

    def _next(self, reference: Reference, holder: Holder, steps: tuple[Step, ...]) -> Lookup:
        name = reference.parts[len(steps)].name
        if name == CALL:
            return [(steps[-1], Instance(holder))] if isinstance(holder, Class) else []
        if not isinstance(holder, Location):
            return self._attributes.of(holder, name)
        if len(steps) < reference.modules:
            child = self._side.index.submodule(holder, name)
            lack = Lack(
                f"there is no module `{'.'.join(reference.names[: len(steps) + 1])}`",
                "none" if holder.file else "unless_lost",
            )
            found: Lookup = [(step_of(child), child)] if child else lack
        else:
            found = self._attributes.of(holder, name)
        if not isinstance(found, Lack):
            return found
        is_last = len(steps) == len(reference.parts) - 1
        if reference.usage.kind == "mock" and is_last and hasattr(builtins, name):
            return []
        texts = (
            self._side.index.module(step.path).text for step in steps if step.path.endswith(".py")
        )
        may_be_added = bool(holder.folders) and any(map(_ADDS_MODULES.search, texts))
        return [] if may_be_added or self._is_made(holder.folders, name) else found

    def _may_be_made(self, folders: tuple[str, ...], name: str) -> bool:
        """Whether it is a module that we cannot read: generated, compiled, linked or elsewhere."""
        snapshot = self._side.snapshot
        stems = (paths.join(folder, name) for folder in folders)
        return any(stem in snapshot or self._generated.explains(f"{stem}.py") for stem in stems)

    def _namesakes(self, name: str) -> list[Location]:
        snapshot, names_in = self._side.snapshot, self._side.import_path.names_in
        folders = (folder for folder in sorted(snapshot.folders) if name in names_in(folder))
        roots = (f for f in folders if not is_package(snapshot, f) or self._may_be_on_path(f))
        children = (self._side.finder.child(Location(None, (root,)), name) for root in roots)
        return list(filter(None, children))

    def _may_be_on_path(self, folder: str) -> bool:
        quoted = re.compile(rf"""["'/]{re.escape(paths.name(folder))}/?["']""")
        return any(map(quoted.search, self._extending_the_path))

    @cached_property
    def _extending_the_path(self) -> list[str]:
        texts = (module.text for module in self._side.search.modules_with("sys"))
        return [text for text in texts if "sys.path" in text]


def _best(resolutions: Iterable[Resolution]) -> Resolution:
    """A name is missing only if it is so in every reading."""
    lacking: list[Resolution] = []
    for each in resolutions:
        if each.lack is None:
            return each
        lacking.append(each)
    return max(lacking, key=lambda each: len(each.steps))
