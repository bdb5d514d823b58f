"""What a test asserts, and whether its new version gave up the assertion that the old one fails."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from diffproof.semantic.syntax_tree import Function, header, header_lines, is_filler, last_name
from diffproof_bot.evidence.tests.records import Place
from diffproof_bot.evidence.tests.sources import Source

_DEEPEST_HELPER = 3
_ASSERTING = re.compile(r"_?(assert|check|expect|verify|fail|raises|warns|deprecated_call)")
_PREDICATE = re.compile(r"(is|has|can)_|(starts|ends)with|(full)?match|search|all|exists")
_BROAD = ("Exception", "BaseException")
_OPERATORS: dict[str, type[ast.cmpop]] = {
    "assertEqual": ast.Eq,
    "assertNotEqual": ast.NotEq,
    "assertIs": ast.Is,
    "assertIsNot": ast.IsNot,
    "assertIn": ast.In,
    "assertNotIn": ast.NotIn,
    "assertGreater": ast.Gt,
    "assertGreaterEqual": ast.GtE,
    "assertLess": ast.Lt,
    "assertLessEqual": ast.LtE,
}
_WEAK_METHODS = ("assertIsNotNone", "assertIsInstance", "assert_called")


class Strength(IntEnum):
    NONE = 0
    """No assertion, or one that cannot fail."""
    WEAK = 1
    """Nearly any value will do, as for `is not None`."""
    PARTIAL = 2
    EXACT = 3


@dataclass(frozen=True)
class Step:
    """A statement of a test, or of a helper that it calls."""

    text: str
    strength: Strength
    subjects: frozenset[str]
    """What it looks at: attributes, keys and functions, or else variables."""
    trail: tuple[tuple[str, range], ...]
    """The lines of the calls that lead to it, and its own."""
    escapes: frozenset[str]
    """The conditions, earlier returns and handlers by which a test can pass without it."""
    is_dead: bool
    """It never runs, or its failure is swallowed."""


@dataclass(frozen=True)
class _Context:
    source: Source
    calls: str = ""
    trail: tuple[tuple[str, range], ...] = ()
    escapes: frozenset[str] = frozenset()
    is_dead: bool = False

    def under(self, escape: str, *, is_dead: bool = False) -> "_Context":
        return replace(self, escapes=self.escapes | {escape}, is_dead=self.is_dead or is_dead)


def steps_of(source: Source) -> list[Step]:
    return list(_steps(source.node.body, _Context(source)))


def assertions_in(steps: Iterable[Step]) -> list[Step]:
    return [step for step in steps if step.strength and not step.is_dead]


def failing_step(steps: Sequence[Step], frames: Collection[Place]) -> Step | None:
    reached = (
        step
        for step in steps
        if all(any((path, n) in frames for n in lines) for path, lines in step.trail)
    )
    return max(reached, key=lambda step: (len(step.trail), step.strength), default=None)


def weakening(old: Sequence[Step], new: Sequence[Step], failing: Step | None) -> str:
    """How the new version avoids the old one's failure. Empty if it only expects something else."""
    before, after = assertions_in(old), assertions_in(new)
    if before and not after:
        return "no longer asserts anything"
    if failing is None:
        return ""
    lost, gained = _without(before, after), _without(after, before)
    same = [step for step in new if step.text == failing.text]
    if same and all(step.is_dead for step in same) and not failing.is_dead:
        return "now passes over the statement that fails"
    if same and not gained and all(step.escapes - failing.escapes for step in same):
        return "now passes over the statement that fails"
    if not failing.strength:
        is_dropped = lost and not gained and not same
        return "lost the part that fails" if is_dropped else ""
    if failing.text not in {step.text for step in lost}:
        return ""
    related = [step for step in gained if step.subjects & failing.subjects]
    replacements = related or (gained if len(gained) >= len(lost) else [])
    if not replacements:
        return "lost the assertion that fails"
    is_weaker = max(step.strength for step in replacements) <= failing.strength - 2
    return "has a much weaker assertion in place of the one that fails" if is_weaker else ""


def _without(steps: Iterable[Step], others: Iterable[Step]) -> list[Step]:
    counts = Counter(step.text for step in others)
    left: list[Step] = []
    for step in steps:
        counts[step.text] -= 1
        left += [step] * (counts[step.text] < 0)
    return left


def _steps(block: Iterable[ast.stmt], context: _Context) -> Iterator[Step]:
    for statement in block:
        if not is_filler(statement):
            yield from _own_steps(statement, context)
            for inner, within in _blocks(statement, context):
                yield from _steps(inner, within)
        if isinstance(statement, ast.Return | ast.Continue):
            context = context.under("return", is_dead=True)
        elif isinstance(statement, ast.If | ast.Try) and _may_leave(statement):
            is_sure = isinstance(statement, ast.If) and _truth(statement.test) is True
            context = context.under(f"return in {_text(statement)}", is_dead=is_sure)


def _own_steps(statement: ast.stmt, context: _Context) -> Iterator[Step]:
    lines, parts = header_lines(statement), list(header(statement))
    strength = _strength(statement)
    if isinstance(statement, ast.With | ast.AsyncWith) and strength:
        # What it expects to be raised, it expects of its body.
        lines, parts = range(lines.start, (statement.end_lineno or 0) + 1), [*ast.walk(statement)]
    text, trail = context.calls + _text(statement), (*context.trail, (context.source.path, lines))
    inner: list[Step] = []
    for call in (part for part in header(statement) if isinstance(part, ast.Call)):
        if len(trail) <= _DEEPEST_HELPER and (helper := context.source.helper(call.func)):
            within = replace(context, source=helper, calls=f"{text} > ", trail=trail)
            inner += _steps(helper.node.body, within)
    if any(step.strength for step in inner) and not isinstance(statement, ast.Assert | ast.With):
        strength = Strength.NONE  # The helper's own assertions speak for it.
    yield Step(text, strength, _subjects(parts), trail, context.escapes, context.is_dead)
    yield from inner


def _text(statement: ast.stmt) -> str:
    match statement:
        case ast.Assert(test):
            return ast.unparse(test)
        case ast.With() | ast.AsyncWith() if _strength(statement):
            return ast.unparse(statement)
        case _:
            return ast.unparse(statement).partition(":\n")[0]


def _blocks(statement: ast.stmt, context: _Context) -> Iterator[tuple[list[ast.stmt], _Context]]:
    match statement:
        case ast.If(test, body, orelse):
            condition, truth = ast.unparse(test), _truth(test)
            yield body, context.under(condition, is_dead=truth is False)
            yield orelse, context.under(f"not {condition}", is_dead=truth is True)
        case ast.Try(body, handlers, orelse, finalbody):
            within = context
            for handler in filter(_swallows, handlers):
                within = _catching(within, [handler.type or ast.Name("BaseException")])
            yield body, within
            yield from ((handler.body, context) for handler in handlers)
            yield orelse, context if within is context else context.under("else")
            yield finalbody, context
        case ast.With(items, body) | ast.AsyncWith(items, body):
            for item in items:
                match item.context_expr:
                    case ast.Call(function, kinds) if last_name(function) == "suppress":
                        context = _catching(context, kinds)
                    case _:
                        pass
            yield body, context
        case ast.Match(cases=cases):
            yield from ((case.body, context) for case in cases)
        case _:
            yield vars(statement).get("body", []), context
            yield vars(statement).get("orelse", []), context


def _catching(context: _Context, kinds: Iterable[ast.expr]) -> _Context:
    names = {last_name(part) for kind in kinds for part in ast.walk(kind)}
    is_total = not names.isdisjoint(["AssertionError", *_BROAD])
    return context.under(f"except {sorted(names)}", is_dead=is_total)


def _swallows(handler: ast.ExceptHandler) -> bool:
    below = (node for node in ast.walk(handler) if isinstance(node, ast.stmt))
    return not any(map(_strength, below))


def _may_leave(node: ast.AST) -> bool:
    inner = (child for child in ast.iter_child_nodes(node) if not isinstance(child, Function))
    return isinstance(node, ast.Return | ast.Continue) or any(map(_may_leave, inner))


def _truth(test: ast.expr) -> bool | None:
    return bool(test.value) if isinstance(test, ast.Constant) else None


def _subjects(parts: Iterable[ast.AST]) -> frozenset[str]:
    members: set[str] = set()
    variables: set[str] = set()
    for part in parts:
        match part:
            case ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(str(name))):
                members.add(name)
            case ast.Call(ast.Name(name)):
                members.add(name)
            case ast.Name(name):
                variables.add(name)
            case _:
                pass
    members = {name for name in members if not _ASSERTING.match(name)} - {"len", "str", "list"}
    return frozenset(members or variables - {"self", "pytest"})


def _strength(statement: ast.stmt) -> Strength:
    match statement:
        case ast.Assert(test):
            return _strength_of_condition(test)
        case ast.Raise(ast.Call(kind) | (ast.Name() as kind)):
            return Strength.PARTIAL if last_name(kind) == "AssertionError" else Strength.NONE
        case ast.Raise(None):
            return Strength.WEAK
        case ast.With(items) | ast.AsyncWith(items):
            return max(_strength_of_call(item.context_expr) for item in items)
        case ast.Expr(ast.Await(call)) | ast.Expr(call) | ast.Assign(value=call):
            return _strength_of_call(call)
        case _:
            return Strength.NONE


def _strength_of_call(call: ast.expr) -> Strength:
    if not isinstance(call, ast.Call):
        return Strength.NONE
    name = call.func.attr if isinstance(call.func, ast.Attribute) else last_name(call.func)
    if not _ASSERTING.match(name):
        return Strength.NONE
    match call.args:
        case [left, right, *_] if name in _OPERATORS:
            return _strength_of_condition(ast.Compare(left, [_OPERATORS[name]()], [right]))
        case [test, *_] if name == "assertTrue":
            return _strength_of_condition(test)
        case [test, *_] if name in ("assertFalse", "assertIsNone"):
            return _strength_of_condition(ast.UnaryOp(ast.Not(), test))
        case [kind, *_] if last_name(kind) in _BROAD:
            return Strength.WEAK
        case _:
            return Strength.WEAK if name in _WEAK_METHODS else Strength.EXACT


def _strength_of_condition(test: ast.expr) -> Strength:
    if not any(isinstance(part, ast.Name) for part in ast.walk(test)):
        # `assert False` marks a place that must not be reached.
        return Strength.PARTIAL if _truth(test) is False else Strength.NONE
    match test:
        case ast.BoolOp(ast.And(), values):
            return max(map(_strength_of_condition, values))
        case ast.BoolOp(_, values):
            return min(Strength.WEAK, *map(_strength_of_condition, values))
        case ast.Compare(left, [operator, *_], [right, *_]):
            return _strength_of_comparison(left, operator, right)
        case ast.UnaryOp(ast.Not()):
            return Strength.PARTIAL
        case ast.Tuple([_, *_]):
            return Strength.NONE
        case ast.Call(ast.Attribute(attr=name) | ast.Name(name)) if _PREDICATE.match(name):
            return Strength.PARTIAL
        case _:
            return Strength.WEAK


def _strength_of_comparison(left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Strength:
    if isinstance(left, ast.Name) and ast.dump(left) == ast.dump(right):
        return Strength.NONE
    match operator, right:
        case ast.Eq() | ast.Is(), ast.Constant(None | True | False):
            return Strength.PARTIAL
        case ast.Eq() | ast.Is(), _:
            return Strength.EXACT
        case ast.NotEq() | ast.IsNot(), _:
            return Strength.WEAK
        case (ast.In(), ast.Tuple() | ast.List() | ast.Set()) | (_, ast.Constant(0)):
            return Strength.WEAK
        case _:
            return Strength.PARTIAL
