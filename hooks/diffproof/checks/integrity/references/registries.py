"""Names that a framework looks up in a registry of its own: tasks and models."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from diffproof.checks.integrity.references.literals import text_of
from diffproof.checks.integrity.references.model import Lack, Reference, Resolution, Step
from diffproof.checks.integrity.schema.django_apps import DJANGOS_OWN, configured_labels
from diffproof.git import paths
from diffproof.semantic.index import Symbol
from diffproof.semantic.module import Module
from diffproof.semantic.scopes import Binding
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Function, last_name

_APP_LABEL = re.compile(r"""(?m)^\s*app_label\b[^=\n]*=\s*["'](\w+)["']""")
_TASK_WORDS = ("task", "shared_task", "periodic_task", "Task", "register_task")
_NAMED = re.compile(r"\bname\s*=")


class Tasks:
    """Celery names a task by its `name=`, or else by its own module and its function."""

    def __init__(self, side: Side) -> None:
        self._side = side

    def resolve(self, reference: Reference, as_code: Resolution) -> Resolution:
        """`as_code` is what the name stands for as a dotted path."""
        count = len(reference.parts)
        if named := self._named.get(reference.text):
            return Resolution((named,) * count)
        if self._side.search.modules_with("gen_task_name"):
            return Resolution()
        if len(as_code.steps) == count and not as_code.steps[-1].qualified_name:
            return Resolution()
        if not any(map(self._side.search.modules_with, ("celery", "shared_task"))):
            return as_code  # Other queues import a task by its path.
        doubt = "unless_lost" if None in self._named else "none"
        if len(as_code.steps) < count:
            if not as_code.steps:
                return Resolution((), Lack("no task has that name", "unless_lost"))
            if as_code.lack and doubt != "none":
                return Resolution(as_code.steps, Lack(as_code.lack.reason, doubt))
            return as_code
        path, name = as_code.steps[-1]
        bindings = self._side.index.scopes(path).module.bindings.get(name, [])
        is_here = count > 1 and as_code.steps[-2].path == path
        reasons = [self._objection(path, binding, is_here=is_here) for binding in bindings]
        if reasons and all(reasons):
            return Resolution(as_code.steps[:-1], Lack(reasons[0], doubt))
        return as_code

    def _objection(self, path: str, binding: Binding, *, is_here: bool) -> str:
        """Why a definition is not the task that has its dotted path for a name."""
        if binding.imported or not is_here:
            return (
                f"`{binding.name}` is only imported there, and a task is named after its own module"
            )
        if isinstance(node := binding.node, Function):
            explicit = (name for name, step in self._named.items() if step == (path, node.name))
            if name := next(filter(None, explicit), None):
                return f"the task `{node.name}` in {path} is registered as `{name}`"
            words = re.findall(rf"\b{node.name}\b", self._side.index.module(path).text)
            if not node.decorator_list and len(words) == 1:
                return f"`{node.name}` in {path} is not a task"
        return ""

    @cached_property
    def _named(self) -> dict[str | None, Step]:
        """Under None, one whose name cannot be read."""
        found: dict[str | None, Step] = {}
        for module in {m.path: m for word in _TASK_WORDS for m in self._with(word)}.values():
            for value, owner in _names_given(module):
                found[self._text(module, value)] = Step(module.path, owner)
        return found

    def _with(self, word: str) -> Iterator[Module]:
        return (m for m in self._side.search.modules_with(word) if _NAMED.search(m.text))

    def _text(self, module: Module, value: ast.expr) -> str | None:
        match self._side.index.resolve(module.path, value):
            case [Symbol(path, Binding(value=ast.expr() as constant))]:
                return text_of(self._side.index.module(path), constant)
            case _:
                return text_of(module, value)


def _names_given(module: Module) -> Iterator[tuple[ast.expr, str]]:
    """Each with the function or class that gets it."""
    owners: dict[ast.AST, str] = {}
    for node in module.scopes.around:
        if isinstance(node, Function):
            owners |= dict.fromkeys(node.decorator_list, node.name)
        elif isinstance(node, ast.Call) and last_name(node.func).endswith("task"):
            if last_name(node.func) not in ("send_task", "create_task", "add_periodic_task"):
                names = (each.value for each in node.keywords if each.arg == "name")
                yield from ((name, owners.get(node, "")) for name in names)
        elif isinstance(node, ast.ClassDef) and any("Task" in last_name(b) for b in node.bases):
            names = module.scopes.opened_by[node].bindings.get("name", [])
            yield from ((name.value, node.name) for name in names if name.value)


class Models:
    """Django finds a model by its app's label and its class's name, in any case."""

    def __init__(self, side: Side) -> None:
        self._side = side

    def resolve(self, reference: Reference, importer: str) -> Resolution:
        *labels, name = reference.names
        if len(labels) > 1:
            return Resolution()
        if labels:
            folders = self._apps.get(labels[0], [])
        else:
            every = {folder for folders in self._apps.values() for folder in folders}
            folders = [folder for folder in paths.ancestors(importer) if folder in every][:1]
        guests = self._side.search.modules_with(labels[0]) if labels else []
        guests = [m for m in guests if "app_label" in m.text and labels[0] in m.fact(_meta_labels)]
        if not (folders or guests):
            environment = self._side.layout.project_of(importer).environment
            if not labels or self._side.import_path.is_installed(labels[0], environment):
                return Resolution()
            return Resolution((), Lack(f"no app has the label `{labels[0]}`", "unless_lost"))
        app = tuple(Step(folders[0] if folders else guests[0].path) for _ in labels)
        modules = [*(module for folder in folders for module in self._modules[folder]), *guests]
        for module in modules:
            if found := module.fact(_classes).get(name.lower()):
                return Resolution((*app, Step(module.path, found)))
        if any(_may_make(module, name) for module in modules):
            return Resolution(app)
        if not labels and self._may_be_of_an_heir(importer, name):
            return Resolution()
        # Other packages have apps too, and some make models of their own.
        is_sure = labels and labels[0] not in DJANGOS_OWN and not name.startswith("Historical")
        doubt = "none" if is_sure else "unless_lost"
        where = f"the app `{labels[0]}`" if labels else f"the app in {folders[0]}/"
        return Resolution(app, Lack(f"{where} has no model `{name}`", doubt))

    def _may_be_of_an_heir(self, importer: str, name: str) -> bool:
        """In an abstract model, a bare name is looked up in the app of each model below it."""
        text = self._side.index.module(importer).text
        return re.search(r"\babstract\s*=\s*True", text) is not None and bool(
            self.named(name).steps
        )

    def named(self, name: str) -> Resolution:
        """A class of that name anywhere, as SQLAlchemy finds it."""
        defines = re.compile(rf"(?m)^[ \t]*(class[ \t]+{name}\b|{name}\s*=)|\bimport .*\b{name}\b")
        for module in self._side.search.modules_with(name):
            if found := defines.search(module.text):
                return Resolution((Step(module.path, name),) if found[1] else ())
        return Resolution((), Lack(f"no class is called `{name}`", "unless_lost"))

    @cached_property
    def _modules(self) -> dict[str, list[Module]]:
        """By the folder of their app."""
        found = {folder: list[Module]() for folders in self._apps.values() for folder in folders}
        for path in self._side.layout.sources:
            if "/migrations/" not in path:
                for folder in filter(found.__contains__, paths.ancestors(path)):
                    found[folder].append(self._side.index.module(path))
        return found

    @cached_property
    def _apps(self) -> dict[str, list[str]]:
        """The folders by label."""
        homes = {
            paths.parent(stem)
            for stem in map(paths.stem, self._side.layout.sources)
            if paths.name(stem) in ("models", "apps")
        }
        found: dict[str, list[str]] = {}
        for folder in sorted(filter(None, homes)):
            files = (paths.join(folder, name) for name in ("apps.py", "__init__.py"))
            labels = [
                each for file in files for each in self._side.index.module(file).fact(app_labels)
            ]
            for label in labels or [paths.name(folder)]:
                found.setdefault(label, []).append(folder)
        return found


def _classes(module: Module) -> dict[str, str]:
    """By their names in lower case."""
    return {name.lower(): name for name in re.findall(r"(?m)^[ \t]*class[ \t]+(\w+)", module.text)}


def _may_make(module: Module, name: str) -> bool:
    """By a factory, or as a fork of another package's app does, by importing all of its models."""
    if "models" not in module.path:
        return False
    pattern = rf"(?m)^{name}\s*=\s*[\w.]+\(|^from \w[\w.]*\.models import \*|\btype\(\s*\S+,"
    return re.search(pattern, module.text) is not None


def app_labels(module: Module) -> list[str]:
    return [label for _, label in module.fact(configured_labels)] if "label" in module.text else []


def _meta_labels(module: Module) -> list[str]:
    return _APP_LABEL.findall(module.text)
