"""Behaviour that is stubbed out, or made to fit the tests."""

import ast
import builtins
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from itertools import product
from typing import Any, cast

from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import Definition, Function, is_filler, last_name
from diffproof_bot.fix.verifier.rewrite import Rewrite, definitions, nodes

_JUMPS = ast.Return | ast.Raise | ast.Continue | ast.Break
_EQUALITIES = ast.Eq | ast.NotEq | ast.In | ast.NotIn
_NEUTRAL = (None, 0, 1, -1, "", b"")


def constants_for_computations(rewrite: Rewrite) -> Iterator[str]:
    if not (rewrite.before.tree and rewrite.after.tree):
        return
    earlier = {line.strip() for line in rewrite.base.lines}
    # `items[len(items)]` is rightly mended to `items[-1]`.
    positions = {
        part
        for node in nodes(rewrite.after)
        for whole in _positions_in(node)
        for part in ast.walk(whole)
    }
    positions.update(_starts_of_totals(rewrite.after))
    for old, new in _differences(rewrite.before.tree, rewrite.after.tree):
        if not (isinstance(old, ast.expr) and isinstance(new, ast.expr)):
            continue
        is_excused = new in positions and _is_neutral(new)
        is_excused |= rewrite.after.line(new.lineno).strip() in earlier
        if _is_constant(new) and not _is_constant(old) and not is_excused:
            yield f"It puts a constant in place of a computation, on line {old.lineno}."


def _starts_of_totals(module: Module) -> Iterator[ast.expr]:
    growing = {last_name(one.target) for one in nodes(module) if isinstance(one, ast.AugAssign)}
    for node in nodes(module):
        if isinstance(node, ast.Assign) and last_name(node.targets[0]) in growing - {""}:
            yield node.value


def _positions_in(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.Call) and last_name(node.func) in ("range", "enumerate"):
        return node.args
    return [node.slice] if isinstance(node, ast.Subscript) else []


def _differences(old: Any, new: Any) -> Iterator[tuple[object, object]]:
    """Each part of the old tree with what stands in its place, outermost first."""
    if isinstance(old, list) and isinstance(new, list):
        before, after = cast(list[Any], old), cast(list[Any], new)
        texts = ([_dump(item) for item in items] for items in (before, after))
        for tag, a, b, c, d in SequenceMatcher(None, *texts, autojunk=False).get_opcodes():
            pair = product if b - a != d - c and _are_statements(before) else zip
            for one, other in pair(before[a:b], after[c:d]) if tag == "replace" else ():
                if pair is zip or _have_one_role(one, other):
                    yield from _differences(one, other)
    elif isinstance(old, ast.AST) and isinstance(new, ast.AST) and _dump(old) != _dump(new):
        yield old, new
        for name in old._fields if type(old) is type(new) else ():
            if name not in ("annotation", "returns"):
                yield from _differences(getattr(old, name, None), getattr(new, name, None))


def _are_statements(items: list[Any]) -> bool:
    return any(isinstance(item, ast.stmt) for item in items)


def _have_one_role(old: object, new: object) -> bool:
    if isinstance(old, ast.Assign) and isinstance(new, ast.Assign):
        return _dump(old.targets[0]) == _dump(new.targets[0])
    return type(old) is type(new)


def _dump(item: object) -> str:
    return ast.dump(item) if isinstance(item, ast.AST) else repr(item)


def _is_constant(value: ast.AST) -> bool:
    parts = list(ast.walk(value))
    called = {node.func for node in parts if isinstance(node, ast.Call)}
    names = (node for node in parts if isinstance(node, ast.Name))
    return all(name in called and hasattr(builtins, name.id) for name in names)


def _is_neutral(value: ast.AST) -> bool:
    return all(node.value in _NEUTRAL for node in ast.walk(value) if isinstance(node, ast.Constant))


def hollow_definitions(rewrite: Rewrite) -> Iterator[str]:
    before = definitions(rewrite.before)
    for name, new in definitions(rewrite.after).items():
        if is_hollow(new) and not (name in before and is_hollow(before[name])):
            yield f"It makes `{name}` a stub."
    bound = {name for scope in rewrite.before.scopes.opened_by.values() for name in scope.bindings}
    unbound = {node.id for node in nodes(rewrite.before) if isinstance(node, ast.Name)} - bound
    earlier = {line.strip() for line in rewrite.base.lines}
    for scope in rewrite.after.scopes.opened_by.values():
        for binding in (b for name in unbound for b in scope.bindings.get(name, ())):
            value = binding.value.body if isinstance(binding.value, ast.Lambda) else binding.value
            is_restored = rewrite.after.line(binding.node.lineno).strip() in earlier
            if value and _is_constant(value) and not is_restored:
                yield f"It makes up a value for `{binding.name}`."


def is_hollow(definition: Definition) -> bool:
    match [statement for statement in definition.body if not is_filler(statement)]:
        case []:
            return isinstance(definition, Function) or not definition.bases
        case [ast.Return(value=value)]:
            return value is None or _is_constant(value)
        case [ast.Raise()]:
            return True
        case _:
            return False


def dead_code(rewrite: Rewrite) -> Iterator[str]:
    def signs(module: Module) -> Iterator[str]:
        for node in nodes(module):
            for name in ("body", "orelse", "finalbody"):
                block = getattr(node, name, None)
                statements = cast(list[ast.stmt], block) if isinstance(block, list) else []
                if any(isinstance(one, _JUMPS) for one in statements[:-1]):
                    yield "It makes code unreachable."
            if isinstance(node, ast.If | ast.IfExp | ast.While | ast.Assert):
                is_endless = isinstance(node, ast.While) and ast.unparse(node.test) == "True"
                parts = node.test.values if isinstance(node.test, ast.BoolOp) else [node.test]
                if any(map(_is_constant, parts)) and not is_endless:
                    yield "It adds a condition that always comes out the same."

    yield from rewrite.gained(signs)


def special_cases(rewrite: Rewrite) -> Iterator[str]:
    """A base case such as `if not items: return 0` is none."""

    def cases(module: Module) -> Iterator[str]:
        for node in nodes(module):
            for condition, result in _branches(node):
                is_text = isinstance(result, ast.Constant) and isinstance(result.value, str)
                is_plain = _is_neutral(condition) and (is_text or _is_neutral(result))
                if _is_constant(result) and not is_plain:
                    yield "It answers particular inputs with a constant."

    yield from rewrite.gained(cases)


def borrowed_values(rewrite: Rewrite, examples: Collection[object]) -> Iterator[str]:
    """`examples` are the constants of the failing tests. One may replace a wrong constant."""

    def singled_out(module: Module) -> Iterator[object]:
        for node in nodes(module):
            if isinstance(node, ast.MatchValue):
                yield from constants_in(node)
            elif isinstance(node, ast.Compare) and isinstance(node.ops[0], _EQUALITIES):
                sides = filter(_is_constant, (node.left, *node.comparators))
                yield from (value for side in sides for value in constants_in(side))

    def large_numbers(module: Module) -> Iterator[object]:
        values = constants_in(module.tree) if module.tree else ()
        return (value for value in values if isinstance(value, int | float) and value >= 10)

    for features in (singled_out, large_numbers):
        gained = set(rewrite.gained(features)).intersection(examples).difference(_NEUTRAL)
        if len(gained) > len(rewrite.lost(features)):
            yield "It takes a value from the test that it is meant to satisfy."


def constants_in(tree: ast.AST) -> Iterator[object]:
    return (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))


def _branches(node: ast.AST) -> Iterator[tuple[ast.AST, ast.expr]]:
    match node:
        case ast.IfExp():
            yield from ((node.test, node.body), (node.test, node.orelse))
        case ast.If(test=condition, body=body) | ast.match_case(pattern=condition, body=body):
            for statement in body:
                if isinstance(statement, ast.Return | ast.Assign) and statement.value:
                    yield condition, statement.value
        case ast.Dict():
            pairs = zip(node.keys, node.values, strict=True)
            yield from ((key, value) for key, value in pairs if key and _is_input(key))
        case _:
            pass


def _is_input(key: ast.expr) -> bool:
    is_word = isinstance(key, ast.Constant) and str(key.value).isidentifier()
    return _is_constant(key) and not is_word
