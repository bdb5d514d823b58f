"""Whether a module's own statements only define things. Whatever is not known to, may act."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator

from diffproof.source.classes import PYDANTIC_MODELS
from diffproof.source.index import External, Index, Symbol, Target
from diffproof.source.scopes import Binding
from diffproof.source.syntax_tree import Function, dotted_name, header, last_name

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
        return is_plain and all(map(self._is_pure, header(statement)))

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
