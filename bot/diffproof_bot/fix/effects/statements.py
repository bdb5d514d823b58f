"""Whether a module's own statements only define things. Whatever is not known to, may act."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator

from diffproof.semantic.classes import PYDANTIC_MODELS
from diffproof.semantic.index import External, Index, Symbol, Target
from diffproof.semantic.resolver import Location
from diffproof.semantic.scopes import Binding
from diffproof.semantic.syntax_tree import Function, dotted_name, header, last_name

# Calls and decorators that only make a value.
_PURE = re.compile(
    r"builtins\.(bool|bytes|chr|classmethod|dict|float|frozenset|getattr|hasattr|int|isinstance"
    r"|len|list|max|min|object|ord|property|range|set|slice|sorted|staticmethod|str|tuple|zip)"
    r"|(typing|typing_extensions|dataclasses|enum|operator|string|struct|fractions|math)\.\w+"
    r"|abc\.abstract\w+|collections\.\w+|contextlib\.(async)?contextmanager"
    r"|contextvars\.ContextVar|datetime\.\w+|decimal\.Decimal|logging\.getLogger"
    r"|functools\.(cache|cached_property|lru_cache|partial|singledispatch|total_ordering|wraps)"
    r"|os\.(getenv|environ\.get|path\.\w+)|pathlib\.\w*Path|re\.(compile|escape)"
    r"|threading\.(R?Lock|local)|types\.(MappingProxyType|SimpleNamespace)"
    r"|pytest\.(fixture|param|mark\.\w+)"
    r"|pydantic\.(Field|ConfigDict|computed_field|(field|model)_(validator|serializer))"
)
# Of a literal, or of what a pure call made.
_PURE_METHODS = {
    *("absolute", "encode", "format", "join", "joinpath", "lower", "resolve", "split", "strip"),
    *("upper", "with_name"),
}
_PROPERTY_PARTS = ("getter", "setter", "deleter")
_LITERALS = ast.Constant | ast.List | ast.Tuple | ast.Set | ast.Dict
_IDLE = ast.Pass | ast.Import | ast.ImportFrom | ast.Global
_MOST_ANCESTORS = 50
_MOST_VARIABLES = 100
# They only hold or name a value. Any other expression may call a special method of its operands.
_PASSIVE = ast.Name | ast.Constant | ast.Tuple | ast.List | ast.Lambda
# Reading from what these make changes it.
_CHANGED_BY_READING = ("defaultdict", "zip")
_PLAIN_PACKAGES = ("annotated_types.", "pydantic.", "pytest.", "typing_extensions.")
_MODULE_ATTRIBUTES = ("__doc__", "__file__", "__name__", "__package__")


def is_standard(name: str) -> bool:
    return name.partition(".")[0] in sys.stdlib_module_names


class Statements:
    """Those of one module. What its imports load is a question of its own."""

    def __init__(self, index: Index, path: str, *, lists_subclasses: bool) -> None:
        """`lists_subclasses`: some code finds classes by `__subclasses__()`."""
        self._index = index
        self._path = path
        self._lists_subclasses = lists_subclasses

    def first_effect(self, block: Iterable[ast.stmt]) -> ast.stmt | None:
        return next((found for found in run_on_load(block) if not self._is_inert(found)), None)

    def _is_inert(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.Expr(value):
                return isinstance(value, ast.Constant)
            case ast.FunctionDef(name="__getattr__") if statement.col_offset == 0:
                return False  # It may load anything, for any name.
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                is_plain = all(map(self._is_pure_decorator, statement.decorator_list))
            case ast.ClassDef():
                is_plain = all(map(self._is_pure_decorator, statement.decorator_list))
                is_plain = is_plain and self._has_plain_bases(self._path, statement, [])
            case ast.AugAssign(target):  # `+=` changes a list in place.
                is_plain = self._is_own(target)
            case ast.Assign() | ast.AnnAssign() | ast.If() | ast.Try() | ast.Delete():
                is_plain = True
            case _:
                return isinstance(statement, _IDLE) or type(statement).__name__ == "TypeAlias"
        if not (is_plain and all(map(self._is_pure, header(statement)))):
            return False
        return all(self._is_plain(self._path, node, set()) for node in _operands(statement))

    def _is_plain(self, path: str, node: ast.AST, met: set[Symbol]) -> bool:
        """Whether it is made of builtin values and types, so that its use runs no other code."""
        match node:
            case ast.Name(name) if name in _MODULE_ATTRIBUTES:
                return True
            case ast.Name() | ast.Attribute():
                targets = self._index.resolve(path, node)
                if isinstance(node, ast.Attribute) and None in targets:
                    return self._is_plain(path, node.value, met)
                return all(self._is_plain_target(target, met) for target in targets)
            case ast.Call(callee):
                if not self._of(path)._is_pure(node) or last_name(callee) in _CHANGED_BY_READING:
                    return False
            case ast.Dict([]) | ast.List([]) | ast.GeneratorExp() if path != self._path:
                return False  # It is filled with anything, or used up.
            case _:
                pass
        return all(self._is_plain(path, child, met) for child in ast.iter_child_nodes(node))

    def _is_plain_target(self, target: Target, met: set[Symbol]) -> bool:
        match target:
            case External(name):
                return is_standard(name) or f"{name}.".startswith(_PLAIN_PACKAGES)
            case Symbol(path, Binding(node=ast.ClassDef() as node)):
                is_hooked = "__class_getitem__" in self._index.scopes(path).opened_by[node].bindings
                return not is_hooked and self._has_plain_bases(path, node, [])
            case Symbol(path, Binding(node=ast.FunctionDef() | ast.AsyncFunctionDef() as node)):
                return all(map(self._of(path)._is_pure_decorator, node.decorator_list))
            case Symbol(path, binding) if target not in met:
                met.add(target)
                if isinstance(binding.scope.node, ast.expr):  # Of a comprehension or a lambda.
                    return True
                value = getattr(binding.node, "value", None)
                return len(met) < _MOST_VARIABLES and bool(
                    value and self._is_plain(path, value, met)
                )
            case _:
                return isinstance(target, Location | Symbol)

    def _of(self, path: str) -> "Statements":
        return Statements(self._index, path, lists_subclasses=self._lists_subclasses)

    def _is_pure(self, node: ast.AST) -> bool:
        match node:
            case ast.Call(ast.Attribute(ast.Constant() | ast.Call(), method)):
                return method in _PURE_METHODS
            case ast.Call(callee):
                has_callback = any(keyword.arg == "key" for keyword in node.keywords)
                return not has_callback and self._is_pure_callable(callee)
            case ast.Attribute(owner) | ast.Subscript(owner):
                return isinstance(node.ctx, ast.Load) or self._is_own(owner)
            case _:
                return not isinstance(node, ast.Await | ast.Yield | ast.YieldFrom)

    def _is_pure_callable(self, callee: ast.expr) -> bool:
        targets = self._index.resolve(self._path, callee)
        return all(isinstance(t, External) and _PURE.fullmatch(t.name) for t in targets)

    def _is_pure_decorator(self, decorator: ast.expr) -> bool:
        if isinstance(decorator, ast.Attribute) and decorator.attr in _PROPERTY_PARTS:
            return self._is_own(decorator.value)
        is_called = isinstance(decorator, ast.Call)
        return self._is_pure_callable(decorator.func if is_called else decorator)

    def _is_own(self, node: ast.expr) -> bool:
        """Whether it names an object that this module made, and so no other can see yet."""
        scope = self._index.scopes(self._path).around.get(node)
        bindings = scope.lookup(node.id) if scope and isinstance(node, ast.Name) else []
        made = [binding for binding in bindings if not isinstance(binding.node, ast.AugAssign)]
        return bool(made) and all(
            isinstance(binding.value, _LITERALS) or isinstance(binding.node, Function)
            for binding in made
        )

    def _has_plain_bases(self, path: str, node: ast.ClassDef, met: list[ast.ClassDef]) -> bool:
        """A metaclass or `__init_subclass__` is how models, plugins and commands register."""
        met.append(node)
        metaclasses = [keyword.value for keyword in node.keywords if keyword.arg == "metaclass"]
        if len(met) > _MOST_ANCESTORS or any(last_name(m) != "ABCMeta" for m in metaclasses):
            return False
        bases = (base.value if isinstance(base, ast.Subscript) else base for base in node.bases)
        targets = (target for base in bases for target in self._index.resolve(path, base))
        return all(self._is_plain_base(target, met) for target in targets)

    def _is_plain_base(self, target: Target, met: list[ast.ClassDef]) -> bool:
        match target:
            case External(name):
                is_typing = name.startswith("typing_extensions.")
                return is_standard(name) or is_typing or name in PYDANTIC_MODELS
            case Symbol(path, Binding(node=ast.ClassDef() as node)):
                members = self._index.scopes(path).opened_by[node].bindings
                is_watched = self._lists_subclasses and path != self._path
                is_hooked = any(name.endswith("_init_subclass__") for name in members)
                return not (is_watched or is_hooked) and self._has_plain_bases(path, node, met)
            case _:
                return False


def _operands(statement: ast.stmt) -> Iterator[ast.AST]:
    """The values whose special methods it may call. An annotation is taken to hold only types."""
    match statement:
        case ast.If(value) | ast.AugAssign(value=value):
            yield value
        case ast.Assign(targets, value) if any(
            isinstance(t, ast.Tuple | ast.List) for t in targets
        ):
            yield value
        case ast.ClassDef(body=body):  # It calls `__set_name__`.
            assignments = (
                s for s in run_on_load(body) if isinstance(s, ast.Assign | ast.AnnAssign)
            )
            yield from (assignment.value for assignment in assignments if assignment.value)
        case _:
            pass
    nodes = list(header(statement))
    hints = (getattr(node, field, None) for node in nodes for field in ("annotation", "returns"))
    types = {part for hint in hints if hint for part in ast.walk(hint)}
    for node in nodes:
        if isinstance(node, ast.Dict):
            yield from (key or value for key, value in zip(node.keys, node.values, strict=True))
        elif isinstance(node, ast.expr) and not isinstance(node, _PASSIVE) and node not in types:
            yield from ast.iter_child_nodes(node)


def run_on_load(block: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements, nested ones too, that may run when their module is imported."""
    pending = list(block)[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        if isinstance(statement, ast.If) and _is_false_on_load(statement.test):
            pending += statement.orelse[::-1]
        elif not isinstance(statement, Function):
            pending += list(_nested_in(statement))[::-1]


def _nested_in(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        elif isinstance(child, ast.excepthandler | ast.match_case):
            yield from _nested_in(child)


def _is_false_on_load(test: ast.expr) -> bool:
    match test:
        case ast.Compare(left, [ast.Eq()], [ast.Constant("__main__")]):
            return dotted_name(left) == "__name__"
        case _:
            return last_name(test) == "TYPE_CHECKING"
