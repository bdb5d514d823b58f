"""What modules and classes hold once they are imported."""

import ast
from collections.abc import Callable, Hashable
from typing import Literal

from diffproof.checks.constraints.flow import inputs
from diffproof.checks.constraints.flow.sources import AMBIENT
from diffproof.checks.constraints.flow.state import Catcher
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Choice,
    ClassObject,
    Collection,
    Constant,
    Environment,
    Function,
    Instance,
    Lazy,
    Mapping,
    ModuleObject,
    Number,
    Outside,
    Rest,
    Symbolic,
    Truth,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.program import registries, shapes
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.program.names import assigned_value, is_static, only
from diffproof.checks.constraints.solver.guards import ALWAYS
from diffproof.semantic import syntax_tree
from diffproof.semantic.index import External, Symbol, Target
from diffproof.semantic.resolver import Location
from diffproof.semantic.scopes import Binding, Scope

Role = Literal["method", "static", "class", "property", "cached", "data", "descriptor"]

ROLES: dict[str, Role] = {
    "builtins.staticmethod": "static",
    "builtins.classmethod": "class",
    "builtins.property": "property",
    "functools.cached_property": "cached",
}
CACHING = ("functools.cache", "functools.lru_cache")
INERT = ("typing.final", "typing.override", "abc.abstractmethod", "functools.wraps", *CACHING)
_MANAGERS = ("contextlib.contextmanager", "contextlib.asynccontextmanager")
_LARGEST_EXPRESSION = 120


def named(walk: Walk, target: Target, name: Hashable) -> Value:
    """What a global name stands for. An alias of a class's member is not that member as written."""
    scope = target.binding.scope if isinstance(target, Symbol) else walk.environment.scope
    is_alias = isinstance(scope.node, ast.ClassDef) and scope is not walk.environment.scope
    return value_of(walk, None if is_alias else target, name)


def value_of(walk: Walk, target: Target, name: Hashable) -> Value:
    match target:
        case External():
            return Outside(target.name)
        case Location():
            return ModuleObject(target)
        case Symbol(path, binding):
            if target not in walk.memory.globals:
                # For a definition that mentions itself.
                walk.memory.globals[target] = Unknown(AMBIENT)
                walk.memory.globals[target] = _defined(walk, path, binding)
            value = walk.memory.globals[target]
            if isinstance(value, Constant) and (origin := value.origin):
                return walk.constant_from(value.value, origin.path, origin.node)
            return value
        case None:
            return walk.memory.globals.setdefault((name, walk.memory.epoch), Unknown(AMBIENT))


def member(walk: Walk, owner: Class, name: str) -> tuple[Role, Value]:
    bindings = owner.bindings(name)
    node = bindings[0].node
    if isinstance(node, syntax_tree.Function):
        names = decorator_names(walk, owner.path, owner.scope, node)
        stated: list[Role] = [ROLES[one] for one in names if one in ROLES]
        role = stated[0] if stated else "method"
        if len(bindings) == 1 or role == "property":
            value = value_of(walk, Symbol(owner.path, bindings[0]), name)
            return (role if isinstance(value, Function) else "descriptor"), value
    if len(bindings) > 1:
        return "descriptor", Unknown()
    value = value_of(walk, only(walk.program.index.follow(Symbol(owner.path, bindings[0]))), name)
    if isinstance(value, Function):
        return ("descriptor" if getattr(value.node, "decorator_list", ()) else "method"), value
    is_plain = isinstance(bindings[0].value, ast.Constant)
    is_opaque = isinstance(value, Unknown | Instance) and not is_plain
    return ("descriptor" if is_opaque else "data"), value


def decorator_names(walk: Walk, path: str, scope: Scope, node: syntax_tree.Function) -> list[str]:
    """Full names for those from outside the repository, and "" for the others."""
    called = (one.func if isinstance(one, ast.Call) else one for one in node.decorator_list)
    return [walk.program.names.external(path, scope, one) for one in called]


def decorated(walk: Walk, function: Function, node: syntax_tree.Function) -> Value:
    names = decorator_names(walk, function.path, walk.environment.scope, node)
    value: Value = function
    for decorator, name in reversed(list(zip(node.decorator_list, names, strict=True))):
        function.cached |= name in CACHING
        if name in _MANAGERS and value is function:
            function.manages_context = True
        elif name not in ROLES and name not in INERT:
            callee = walk.evaluate(decorator)
            walk.node = decorator
            value = walk.single(walk.call(callee, Arguments([value]))) or Unknown()
    return value


def at_import(walk: Walk, path: str, scope: Scope, action: Callable[[], Value]) -> Value:
    """Run code as the module would: on every path, and with nothing to report."""
    exceptions, written = walk.exceptions, len(walk.memory.written)
    saved = walk.path, walk.environment, walk.node, exceptions.catchers, exceptions.crashed
    walk.path, walk.environment = ALWAYS, Environment(path, scope, None)
    exceptions.catchers = [Catcher([])]
    with walk.quietly():
        value = action()
    del walk.memory.written[written:]
    walk.path, walk.environment, walk.node, exceptions.catchers, exceptions.crashed = saved
    if isinstance(value, Choice | Truth | Lazy | Number | Unknown):
        walk.escape(value)
        return Unknown(AMBIENT)
    if isinstance(value, Symbolic):
        value.source = AMBIENT
    if isinstance(value, Collection | Mapping | Instance):
        value.born = 0
    return value


def expression(walk: Walk, path: str, scope: Scope, node: ast.expr) -> Value:
    if shapes.size(node) > _LARGEST_EXPRESSION:
        return Unknown(AMBIENT)
    if walk.program.names.calls_only_outside(path, scope, node):
        return at_import(walk, path, scope, lambda: walk.evaluate(node))
    made = walk.program.names.of(path, scope, node.func) if isinstance(node, ast.Call) else None
    if (cls := walk.program.classes.named_by(made)) and cls.is_readable:
        instance = Instance(cls, AMBIENT)
        instance.shared = True
        return instance
    return Unknown(AMBIENT)


def _defined(walk: Walk, path: str, binding: Binding) -> Value:
    node = binding.node
    if isinstance(node, ast.ClassDef):
        return ClassObject(walk.program.classes.at(path, node))
    if isinstance(node, syntax_tree.Function):
        function = Function(path, node)
        if not node.decorator_list:
            return function
        return at_import(walk, path, binding.scope, lambda: decorated(walk, function, node))
    assigned = assigned_value(binding)
    if assigned is None or not is_static(binding):
        return Unknown()
    is_set = walk.program.survey.is_set_from_outside(binding.name)
    if is_set or "globals()" in walk.program.index.module(path).text:
        return Unknown(AMBIENT)
    value = expression(walk, path, binding.scope, assigned)
    if isinstance(value, Constant) and value.value is None:
        return Unknown(AMBIENT)  # A placeholder, which something is bound to replace.
    if isinstance(value, Collection | Mapping) and not _is_table(walk, path, binding, value):
        _fill_registry(walk, Symbol(path, binding), value)
    elif isinstance(value, Collection | Mapping):
        _release_parts(walk, value)
    return value


def _fill_registry(walk: Walk, symbol: Symbol, container: Collection | Mapping) -> None:
    """Run the decorators that fill it, if that is all that happens to it."""
    is_empty = not (container.items if isinstance(container, Collection) else container.entries)
    is_global = symbol.binding.scope.parent is None
    functions = (
        registries.registered(walk.program, symbol.path, symbol.binding.name)
        if is_empty and is_global
        else []
    )
    if not functions:
        walk.escape(container)
        return
    walk.memory.globals[symbol] = container
    if isinstance(container, Mapping):  # It may be called as a plain function too.
        container.entries.append(Rest(ALWAYS, Unknown(AMBIENT)))
    for function in functions:
        value_of(walk, function, function.binding.name)
    if isinstance(container, Collection):
        container.ordered = False
        container.items.append((ALWAYS, inputs.unknown_run(walk, AMBIENT)))


def _is_table(walk: Walk, path: str, binding: Binding, value: Collection | Mapping) -> bool:
    if value.cls in (tuple, frozenset):
        return True
    is_filled = value.items if isinstance(value, Collection) else value.entries
    is_read = bool(is_filled) and not walk.program.is_handed_out(path, binding)
    return is_read and not walk.program.survey.is_changed_elsewhere(binding.name)


def _release_parts(walk: Walk, table: Collection | Mapping) -> None:
    """Whoever reads an inner container may change it."""
    if isinstance(table, Collection):
        parts = [item for _, item in table.items]
    else:
        parts = [entry.value for entry in table.entries]
    walk.escape(*(part for part in parts if isinstance(part, Collection | Mapping)))
