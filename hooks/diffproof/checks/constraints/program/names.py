"""What a name stands for, where the source leaves no doubt."""

import ast
import builtins
import math
import operator

from diffproof.checks.constraints.program.reads import RecordingIndex
from diffproof.semantic.index import External, Symbol, Target
from diffproof.semantic.scopes import Binding, Scope
from diffproof.semantic.syntax_tree import Function, dotted_name, last_name

Literal = None | bool | int | float | str | bytes
_LARGEST = 10**30
LONGEST = 1_000

METHOD_NAMES: dict[type[ast.operator], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitOr: "or",
    ast.BitAnd: "and",
    ast.BitXor: "xor",
    ast.MatMult: "matmul",
}
_FUNCTIONS = ("min", "max", "abs", "int", "float", "round")
_SAME_AS = {"typing_extensions": "typing", "pydantic.v1": "pydantic", "pydantic.types": "pydantic"}


class Names:
    def __init__(self, index: RecordingIndex) -> None:
        self.index = index
        self.reads = index.reads
        self._under_way: set[Binding] = set()

    def target(self, path: str, scope: Scope, name: str) -> Target:
        return self.reads.remembered(
            (scope, name), lambda: only(self.index.resolve_in(path, scope, name))
        )

    def of(self, path: str, scope: Scope, node: ast.expr) -> Target:
        name = dotted_name(node)
        return self.target(path, scope, name) if name else None

    def external(self, path: str, scope: Scope, node: ast.expr) -> str:
        """The full name of something from outside the repository, or ""."""
        target = self.of(path, scope, node)
        return target.name if isinstance(target, External) else ""

    def calls_only_outside(self, path: str, scope: Scope, node: ast.AST) -> bool:
        """Only then is a variable's value worked out, since no code of ours has a hand in it."""
        calls = (part for part in ast.walk(node) if isinstance(part, ast.Call))
        return all(self.external(path, scope, call.func) for call in calls)

    def number(self, path: str, scope: Scope, node: ast.expr) -> int | float | None:
        """The value of arithmetic on literals and on names that are assigned once."""
        match node:
            case ast.Constant(int() | float() as value):
                return value if is_modest(value) else None
            case ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
                value = self.number(path, scope, operand)
                return -value if value and isinstance(node.op, ast.USub) else value
            case ast.BinOp(left, op, right):
                a, b = (self.number(path, scope, side) for side in (left, right))
                return None if a is None or b is None else folded(op, a, b)
            case ast.Call(func, [_, *_] as parts, []) if name := self.external(path, scope, func):
                name = name.removeprefix("builtins.")
                numbers = [self.number(path, scope, part) for part in parts]
                known = [one for one in numbers if one is not None]
                is_plain = len(known) == len(parts) and (len(parts) > 1) == (name in ("min", "max"))
                return getattr(builtins, name)(*known) if is_plain and name in _FUNCTIONS else None
            case _:
                match self.of(path, scope, self._without_value(path, scope, node)):
                    case Symbol(home, binding) if binding not in self._under_way:
                        return self.reads.remembered(binding, lambda: self._assigned(home, binding))
                    case _:
                        return None

    def _assigned(self, path: str, binding: Binding) -> int | float | None:
        value = assigned_value(binding) if is_static(binding) else None
        self._under_way.add(binding)
        try:
            return self.number(path, binding.scope, value) if value else None
        finally:
            self._under_way.remove(binding)

    def _without_value(self, path: str, scope: Scope, node: ast.expr) -> ast.expr:
        """`Level.HIGH` for `Level.HIGH.value`."""
        if isinstance(node, ast.Attribute) and node.attr == "value":
            member = self.of(path, scope, node.value)
            if isinstance(member, Symbol) and isinstance(member.binding.scope.node, ast.ClassDef):
                return node.value
        return node


def assigned_value(binding: Binding) -> ast.expr | None:
    """Also in `ROWS, COLUMNS = 2, 7`."""
    match binding.node:
        case ast.Assign([ast.Tuple(names)], ast.Tuple(values)) if len(names) == len(values):
            if not any(isinstance(one, ast.Starred) for one in (*names, *values)):
                by_name = {
                    dotted_name(one): value for one, value in zip(names, values, strict=True)
                }
                return by_name.get(binding.name)
        case _:
            pass
    return binding.value


def only(targets: list[Target]) -> Target:
    """The one target, leaving aside bare annotations and overloads."""
    real = [one for one in targets if not (isinstance(one, Symbol) and is_stub(one.binding))]
    if len(real) != 1:
        return None
    match real[0]:
        case External(name):
            for alias, module in _SAME_AS.items():
                name = module + name.removeprefix(alias) if name.startswith(f"{alias}.") else name
            return External(name)
        case Symbol(path) if path.endswith(".pyi"):
            return None
        case target:
            return target


def is_stub(binding: Binding) -> bool:
    node = binding.node
    if isinstance(node, Function):
        return any(last_name(decorator) == "overload" for decorator in node.decorator_list)
    return isinstance(node, ast.AnnAssign) and node.value is None


def is_static(binding: Binding) -> bool:
    """Whether it is bound when its module is imported, rather than by some call."""
    scope: Scope | None = binding.scope
    while scope and isinstance(scope.node, ast.ClassDef):
        scope = scope.parent
    return scope is not None and scope.parent is None


def is_modest(number: object) -> bool:
    return isinstance(number, int | float) and abs(number) < _LARGEST and math.isfinite(number)


def folded(op: ast.operator, left: int | float, right: int | float) -> int | float | None:
    if isinstance(op, ast.Pow | ast.LShift) and abs(right) > 100:
        return None
    try:
        result = getattr(operator, f"__{METHOD_NAMES[type(op)]}__")(left, right)
    except (ArithmeticError, TypeError, ValueError):
        return None
    return result if is_modest(result) else None
