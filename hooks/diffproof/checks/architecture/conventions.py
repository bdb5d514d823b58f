"""Holding classes to a convention. Whenever a base cannot be resolved, nothing is said."""

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property, partial

from diffproof.checks.architecture.contracts.names import covers
from diffproof.checks.architecture.rule import Context, Rule, finding_at
from diffproof.config import Convention
from diffproof.finding import Finding
from diffproof.git import paths
from diffproof.semantic.classes import PYDANTIC_MODELS, Ancestry, Class, members
from diffproof.semantic.index import External
from diffproof.semantic.scopes import Binding
from diffproof.semantic.syntax_tree import Function, is_filler, last_name

_NO_MEMBERS = {"ABC", "Generic", "NamedTuple", "Protocol", "TypedDict", "object"}
_MAKES_FIELDS = {"dataclass", "define", "frozen", "mutable", "s"}
_ADDS_NOTHING = {*_MAKES_FIELDS, "final", "runtime_checkable", "total_ordering"}
_KEEPS_SYNC = {"abstractmethod", "classmethod", "final", "override", "staticmethod"}
_AWAITABLE = {"Awaitable", "Coroutine", "Future", "Task", "AsyncIterator", "AsyncGenerator"}


def breaches(
    context: Context, convention: Convention, selects: Callable[[Class], bool] | None = None
) -> Iterator[Finding]:
    """`selects` replaces the convention's own choice of classes."""
    judge = _Judge(context, convention, selects)
    for subject in context.classes:
        if judge.selects(subject) and (lineage := context.hierarchy.ancestry(subject)).complete:
            yield from judge.inherits(subject)
            yield from judge.defines(subject, lineage)
            yield from judge.is_async(subject, lineage)


def rule_for(
    convention: Convention, documentation: str | None, selects: Callable[[Context, Class], bool]
) -> Rule:
    """A rule of ours that is a convention for the classes that it selects."""

    def find(context: Context) -> Iterator[Finding]:
        return breaches(context, convention, partial(selects, context))

    return Rule(convention.code, documentation, find)


def descends_from(context: Context, subject: Class, names: Iterable[str]) -> bool:
    """A bare name means any class so called; a dotted one, that very class. It may be `subject`."""
    lineage = context.hierarchy.ancestry(subject)
    bare = {each.node.name for each in lineage.classes} | _bare(lineage.external)
    return any(
        name in lineage.external
        or not set(context.hierarchy.named(name, subject.path)).isdisjoint(lineage.classes)
        if "." in name
        else name in bare
        for name in names
    )


def governs_a_module(context: Context, convention: Convention) -> bool:
    return any(_governs(context, convention, path) for path in context.governed)


def _governs(context: Context, convention: Convention, path: str) -> bool:
    module = context.side.import_path.module_name(path)
    return any(covers(pattern, module) for pattern in convention.modules)


def is_test_class(subject: Class) -> bool:
    return subject.node.name.startswith("Test") and paths.is_test(subject.path)


class _Judge:
    def __init__(
        self, context: Context, convention: Convention, selects: Callable[[Class], bool] | None
    ) -> None:
        self._context = context
        self._convention = convention
        self.selects = selects or self._matches

    def inherits(self, subject: Class) -> Iterator[Finding]:
        required = self._convention.must_inherit
        if not required or _is_protocol(subject) or descends_from(self._context, subject, required):
            return
        if subject not in self._above_required:
            names = " or ".join(f"`{name}`" for name in required)
            yield self._finding(subject, "inherit", f"`{subject.node.name}` must inherit {names}")

    def defines(self, subject: Class, lineage: Ancestry) -> Iterator[Finding]:
        if not self._convention.must_define or _may_have_hidden_members(lineage):
            return
        missing = [name for name in self._convention.must_define if not _has(lineage, name)]
        if missing and self._is_concrete(subject):
            names = ", ".join(f"`{name}`" for name in missing)
            message = f"`{subject.node.name}` must define {names}"
            # One for each member, so that an old gap hides no new one. They are shown as one.
            yield from (self._finding(subject, f"define {name}", message) for name in missing)

    def is_async(self, subject: Class, lineage: Ancestry) -> Iterator[Finding]:
        for name in self._convention.must_be_async:
            owner = next((each for each in lineage.classes if name in each.scope.bindings), None)
            method = owner.scope.bindings[name][-1].node if owner else None
            if owner is None or not isinstance(method, ast.FunctionDef) or _may_be_awaited(method):
                continue
            message = f"`{subject.node.name}.{name}` must be async"
            if owner == subject:
                yield self._finding(subject, "async", message, method)
            elif owner.index is subject.index and not any(
                self.selects(above) and owner in self._context.hierarchy.ancestry(above).classes
                for above in lineage.classes[1:]
                if above.index is subject.index
            ):
                message += f", but comes from `{owner.node.name}`"
                yield self._finding(subject, "async", message)

    def _matches(self, subject: Class) -> bool:
        convention = self._convention
        if is_test_class(subject):
            return False
        if not any(fnmatchcase(subject.node.name, pattern) for pattern in convention.classes):
            return False
        has_departed = subject.path in self._context.departed
        is_covered = not convention.modules or _governs(self._context, convention, subject.path)
        if not (is_covered or (has_departed and self._names_no_module)):
            return False
        bases = convention.subclasses_of
        is_the_base = subject.node.name in _bare(bases)
        return not bases or (descends_from(self._context, subject, bases) and not is_the_base)

    def _is_concrete(self, subject: Class) -> bool:
        node = subject.node
        declared = {last_name(base) for base in (*node.bases, *(k.value for k in node.keywords))}
        methods = [statement for statement in node.body if isinstance(statement, Function)]
        return not (
            node.name.lstrip("_").startswith(("Base", "Abstract"))
            or declared & {"ABC", "ABCMeta"}
            or _is_protocol(subject)
            or any(map(_is_abstract, methods))
            or subject in self._bases
        )

    @cached_property
    def _names_no_module(self) -> bool:
        """True on the base when a change renamed the module, and the convention along with it."""
        return not governs_a_module(self._context, self._convention)

    @cached_property
    def _bases(self) -> set[Class]:
        """Classes that others build on, and that may leave members to them."""
        return self._above(c for c in self._context.classes if not paths.is_test(c.path))

    @cached_property
    def _above_required(self) -> set[Class]:
        """What the required base itself inherits could never inherit it."""
        names = _bare(self._convention.must_inherit)
        return self._above(c for c in self._context.classes if c.node.name in names)

    def _above(self, classes: Iterable[Class]) -> set[Class]:
        return {base for c in classes for base in self._context.hierarchy.ancestry(c).classes[1:]}

    def _finding(
        self, subject: Class, origin: str, message: str, node: ast.stmt | None = None
    ) -> Finding:
        reason = f"\n  {self._convention.reason}" if self._convention.reason else ""
        module = subject.index.module(subject.path)
        finding = finding_at(module, node or subject.node, self._convention.code, message + reason)
        return replace(finding, origin=origin)


def _bare(names: Iterable[str]) -> set[str]:
    return {name.rpartition(".")[2] for name in names}


def _is_protocol(subject: Class) -> bool:
    targets = (target for base in subject.node.bases for target in subject.resolve(base))
    return any(isinstance(t, External) and t.name.endswith(".Protocol") for t in targets)


def _decorators(node: Function | ast.ClassDef) -> set[str]:
    return {last_name(d.func if isinstance(d, ast.Call) else d) for d in node.decorator_list}


def _is_abstract(method: Function) -> bool:
    return any(name.startswith("abstract") for name in _decorators(method))


def _may_have_hidden_members(lineage: Ancestry) -> bool:
    read = {each.node.name for each in lineage.classes}
    unread = _bare(lineage.external - set(PYDANTIC_MODELS)) - read - _NO_MEMBERS
    return bool(unread) or any(
        "__getattr__" in each.scope.bindings or _decorators(each.node) - _ADDS_NOTHING
        for each in lineage.classes
    )


def _has(lineage: Ancestry, name: str) -> bool:
    has_fields = not lineage.external.isdisjoint(PYDANTIC_MODELS) or any(
        _decorators(each.node) & _MAKES_FIELDS for each in lineage.classes
    )

    def provides(owner: Class, binding: Binding) -> bool:
        """An inherited declaration only promises the member."""
        if isinstance(binding.node, Function):
            is_stub = is_filler(binding.node.body[-1]) and _is_protocol(owner)
            return not (is_stub or _is_abstract(binding.node))
        is_declaration = isinstance(binding.node, ast.AnnAssign) and binding.node.value is None
        return not is_declaration or has_fields or owner == lineage.classes[0]

    return any(
        provides(owner, binding)
        for owner in lineage.classes
        for binding in members(owner.scope).get(name, [])
    )


def _may_be_awaited(method: ast.FunctionDef) -> bool:
    returns = method.returns.value if isinstance(method.returns, ast.Subscript) else method.returns
    return bool(_decorators(method) - _KEEPS_SYNC) or bool(
        returns and last_name(returns) in _AWAITABLE
    )
