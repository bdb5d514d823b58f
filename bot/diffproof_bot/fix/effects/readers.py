"""Who may read a name that its own module imports and never uses."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from diffproof.git import paths
from diffproof.project.configuration import configuration_files, read_configuration
from diffproof.semantic.imports import imports_of
from diffproof.semantic.index import External, Index, Symbol, Target
from diffproof.semantic.module import Module
from diffproof.semantic.resolver import Location
from diffproof.semantic.scopes import parameters
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Function, last_name
from diffproof_bot.fix.effects.statements import is_standard

# What a package's users, a framework or a server look up, as `path:name`.
_READ_FROM_OUTSIDE = re.compile(
    r"(.*/)?(__init__|fabfile|locustfile|dodo|(\w+\.)?conf)\.py:\w+|.*\.pyi:\w+"
    r"|.*(settings|config).*:[A-Z][A-Z\d_]*"
    r"|.*:(__\w+__|app|application|app_name|urlpatterns|(lambda_)?handler\d*|Command|Migration)"
)
_COLLECTED_NAME = re.compile(r"(?i)test|pytest|set_?up|tear_?down|load_tests")
_LOOKS_AT_ITSELF = re.compile(r"\b((globals|locals|vars|dir)\(\)|eval\(|exec\(|modules\[__name__)")
_LOADERS = ("import_module", "__import__", "exec_module", "run_module", "run_path")


class Readers:
    def __init__(self, side: Side) -> None:
        self._side = side

    def of_name(self, module: Module, name: str, targets: list[Target]) -> Iterator[str]:
        """Of a name at the top of a module. `targets` is what it stands for."""
        stem = self._side.import_path.module_name(module.path).rpartition(".")[2]
        reference = re.compile(rf"(?<!\w){re.escape(stem)}[.:]{name}(?!\w)")
        is_foreign = not all(isinstance(t, External) and is_standard(t.name) for t in targets)
        for other in self._side.search.modules_with(name):
            if other is not module and (
                reference.search(other.text)
                or self._takes(other, module.path, name)
                or (is_foreign and _may_look_up(other, name))
            ):
                yield f"{other.path} may read `{name}` from it"
        if not is_foreign:
            return
        if _READ_FROM_OUTSIDE.fullmatch(f"{module.path}:{name}"):
            yield f"`{name}` may be read from outside the repository"
        if paths.is_test(module.path) or module.path in self._pytest_plugins:
            yield from _readers_among_tests(module, name, targets)
        for other in self._side.search.modules_with(stem):
            if self._takes(other, module.path, "*"):
                yield f"{other.path} imports all its names"
        for path, text in self._configuration.items():
            if reference.search(text):
                yield f"{path} refers to `{name}` in it"

    def _takes(self, other: Module, path: str, name: str) -> bool:
        """By an import, as an attribute, or as in `patch.object(module, "name")`."""
        index = self._side.index
        for found in imports_of(other):
            if isinstance(found.statement, ast.ImportFrom) and found.alias.name in (name, "*"):
                source = index.finder.find(other.path, found.imported)
                is_bound = found.alias.name == "*" and name in other.scopes.module.bindings
                if source and source.file == path and not is_bound:
                    return True
        for node in other.scopes.around if name != "*" else ():
            match node:
                case ast.Attribute(owner, read) | ast.Call(args=[owner, ast.Constant(read), *_]):
                    owners = index.resolve(other.path, owner) if read == name else []
                    if any(isinstance(o, Location) and o.file == path for o in owners):
                        return True
                case _:
                    pass
        return False

    @cached_property
    def _pytest_plugins(self) -> set[str]:
        return {module.path for module in self._side.search.modules_with("pytest")}

    @cached_property
    def _configuration(self) -> dict[str, str]:
        files = self._side.snapshot.tree
        return read_configuration(files, configuration_files(files))


def looks_at_its_names(module: Module) -> bool:
    return bool(_LOOKS_AT_ITSELF.search(module.text))


def readers_within(module: Module, name: str) -> Iterator[str]:
    """Uses that a linter does not see."""
    if looks_at_its_names(module):
        yield "the file looks up its own names as it runs"
    if re.search(rf"(?m)(^\s*(>>>|\.\.\.) |# type: ).*(?<![\w.]){name}\b", module.text):
        yield f"a doctest or a type comment uses `{name}`"


def with_installed(targets: list[Target], library: Index) -> list[Target]:
    """Third parties' names as their definitions, or as None where those cannot be found."""
    found: list[Target] = []
    for target in targets:
        if isinstance(target, External) and not is_standard(target.name) and "." in target.name:
            found += library.lookup("", target.name)
        else:
            found.append(target)
    return found


def _may_look_up(other: Module, name: str) -> bool:
    """As a loader of plugins does, in modules that it imports by a computed name."""
    is_loader = any(word in other.text for word in _LOADERS)
    return is_loader and bool(re.search(rf"[.\"']{name}\b", other.text))


def _readers_among_tests(module: Module, name: str, targets: list[Target]) -> Iterator[str]:
    functions = (node for node in module.scopes.opened_by if isinstance(node, Function))
    is_requested = any(p.arg == name for node in functions for p in parameters(node.args))
    if is_requested or any(map(_may_be_fixture, targets)):
        yield f"`{name}` may be a fixture, which pytest finds by its import"
    is_defined = not all(isinstance(target, External | Location) for target in targets)
    if (is_defined and _COLLECTED_NAME.match(name)) or any(map(_holds_tests, targets)):
        yield f"the test runner may collect `{name}`"


def _may_be_fixture(target: Target) -> bool:
    if not isinstance(target, Symbol):
        return target is None
    node, value = target.binding.node, target.binding.value
    is_made = isinstance(value, ast.Call) and not target.binding.name.isupper()
    return is_made or (isinstance(node, Function) and bool(node.decorator_list))


def _holds_tests(target: Target) -> bool:
    if not (isinstance(target, Symbol) and isinstance(node := target.binding.node, ast.ClassDef)):
        return False
    return paths.is_test(target.path) or any("Test" in last_name(base) for base in node.bases)
