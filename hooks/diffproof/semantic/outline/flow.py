"""What may keep a type checker from reaching a statement. It sees nothing that it does not reach.

Any call may be one that never returns, and any condition may be decided by the types. So the rule
names the few statements that surely run to their end, and counts all others.
"""

import ast
from collections.abc import Container, Iterator

from diffproof.semantic.outline.drafts import Drafts
from diffproof.semantic.syntax_tree import Function, dotted_name, header, own_children

_RETURNING_BUILTINS = frozenset(
    {"print", "len", "isinstance", "repr", "range", "object", "super"}
    | {"bool", "int", "float", "str", "bytes", "list", "tuple", "dict", "set", "frozenset"}
)
_JUMPS = ast.Return | ast.Raise | ast.Assert | ast.Break | ast.Continue | ast.While
_LEAVES = ast.Name | ast.Constant
_CALLS = ast.Call | ast.Await | ast.Yield | ast.YieldFrom


def executed(node: ast.AST) -> Iterator[ast.AST]:
    """A statement and those in it, less the bodies of functions."""
    pending = [node]
    while pending:
        yield (current := pending.pop())
        if not isinstance(current, Function):
            for name in ("finalbody", "orelse", "handlers", "cases", "body"):
                pending += reversed(getattr(current, name, ()))


def jumps(node: ast.AST) -> bool:
    """Whether it may end the flow by its syntax alone."""
    return isinstance(node, _JUMPS)


def calls(node: ast.AST, rebound: Container[str]) -> bool:
    """Whether its header may end the flow, or narrow a name, through the type of a callee."""
    if isinstance(node, ast.With | ast.AsyncWith):
        return True
    pending = own_children(node)
    while pending:
        if isinstance(inner := pending.pop(), _CALLS):
            name = dotted_name(inner.func) if isinstance(inner, ast.Call) else None
            if name not in _RETURNING_BUILTINS or name in rebound:
                return True
        if not isinstance(inner, _LEAVES):
            pending += ast.iter_child_nodes(inner)
    return False


def yields(function: Function) -> bool:
    own = (inner for top in function.body for node in executed(top) for inner in header(node))
    found = [node for node in own if isinstance(node, ast.Yield | ast.YieldFrom | ast.Lambda)]
    in_lambdas = {n for node in found if isinstance(node, ast.Lambda) for n in ast.walk(node.body)}
    return any(not isinstance(node, ast.Lambda) and node not in in_lambdas for node in found)


class Chain:
    """Statements that may end the flow, each as a part that leads to the one before."""

    def __init__(self, drafts: Drafts, prefix: str) -> None:
        self._drafts = drafts
        self._prefix = prefix
        self._length = 0
        self.last = ""
        """The name of its last part, if it has one."""

    def extend(self, line: int, *pieces: object, values: str, types: str = "") -> None:
        self._length += 1
        name = f"{self._prefix}{self._length}"
        self._drafts.add_reach(name, line, *pieces, values=values, types=types, after=[self.last])
        self.last = name
