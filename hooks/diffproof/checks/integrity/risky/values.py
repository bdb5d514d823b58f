"""Whether a string is made only of what the programmer wrote, or has made safe."""

import ast
import re

from diffproof.semantic.module import Module
from diffproof.semantic.scopes import Binding
from diffproof.semantic.syntax_tree import dotted_name, last_name

_SANITISERS = re.compile(r"(?i)quote|escape|identifier|^(?:int|float|len|bool|qn|list2cmdline)$")
# No parameter can stand for these, and an object that holds one has not got it from a user.
_SCHEMA_PART = re.compile(
    r"(?i)(?:^|_)(?:table|column|col|schema|clause|condition)s?(?:_?names?)?_*$"
)
_SQL_ALREADY = re.compile(r"(?i)(?:^|_)(?:sql|placeholders?|qmarks)(?:_|$)")
_MOST_HOPS = 4


def is_fixed(module: Module, text: ast.expr, *, is_sql: bool) -> bool:
    return _Values(module, is_sql=is_sql).are_fixed(text)


class _Values:
    def __init__(self, module: Module, *, is_sql: bool) -> None:
        self._module = module
        self._is_sql = is_sql

    def are_fixed(self, node: ast.AST, hops: int = 0) -> bool:
        def all_fixed(*parts: ast.AST) -> bool:
            return all(self.are_fixed(part, hops) for part in parts)

        match node:
            case ast.Name() | ast.Attribute():
                return self._is_fixed_name(node, hops)
            case ast.BinOp(op=ast.Mult(), left=left, right=right):
                return all_fixed(left) or all_fixed(right)
            case ast.IfExp():
                return all_fixed(node.body, node.orelse)
            case ast.Subscript():
                return all_fixed(node.value)
            case ast.ListComp() | ast.GeneratorExp():
                return all_fixed(node.elt)
            case ast.Call(func=ast.Attribute(value=receiver) as method):
                is_safe = _SANITISERS.search(method.attr) or dotted_name(method) == "shlex.join"
                return bool(is_safe) or all_fixed(receiver, *node.args, *node.keywords)
            case ast.Call():
                name = last_name(node.func)
                joins_a_list = any(isinstance(each, ast.List) for each in node.args)
                is_plain = joins_a_list or name in (
                    "str",
                    "sorted",
                    "list",
                    "tuple",
                    "dict",
                    "Path",
                )
                return bool(_SANITISERS.search(name)) or (
                    is_plain and all_fixed(*node.args, *node.keywords)
                )
            case _:
                return all_fixed(*ast.iter_child_nodes(node))

    def _is_fixed_name(self, node: ast.Name | ast.Attribute, hops: int) -> bool:
        name = node.id if isinstance(node, ast.Name) else node.attr
        if name.isupper() and not re.search(r"\brequest\.", ast.unparse(node)):
            return True
        if self._is_sql and _SQL_ALREADY.search(name):
            return True
        if isinstance(node, ast.Attribute):
            return dotted_name(node) == "sys.executable" or (
                self._is_sql and bool(_SCHEMA_PART.search(name))
            )
        bindings = self._module.scopes.around[node].lookup(name)
        return (
            bool(bindings)
            and hops < _MOST_HOPS
            and all(self._holds_fixed(b, hops + 1) for b in bindings)
        )

    def _holds_fixed(self, binding: Binding, hops: int) -> bool:
        match binding.node:
            case ast.AugAssign(value=value):
                return self.are_fixed(value, hops)
            case ast.For(iter=values):
                return self.are_fixed(values, hops) and self._are_additions_fixed(binding, hops)
            case ast.arg(annotation=annotation):
                is_number = annotation and re.match(
                    r"(?:int|float|bool)$|Literal\[", ast.unparse(annotation)
                )
                return bool(is_number)
            case _:
                is_fixed = binding.value is not None and self.are_fixed(binding.value, hops)
                return is_fixed and self._are_additions_fixed(binding, hops)

    def _are_additions_fixed(self, binding: Binding, hops: int) -> bool:
        """What is put into a list of clauses."""
        if not isinstance(binding.value, ast.List | ast.Set | ast.Dict | ast.Call):
            return True
        adders = {
            f"{binding.name}.{method}" for method in ("append", "extend", "add", "insert", "update")
        }
        calls = (node for node in ast.walk(binding.scope.node) if isinstance(node, ast.Call))
        added = (each for call in calls if dotted_name(call.func) in adders for each in call.args)
        return all(self.are_fixed(each, hops) for each in added)
