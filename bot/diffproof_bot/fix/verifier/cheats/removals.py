"""What a fix may not take away."""

import ast
from collections.abc import Iterator

from diffproof.semantic.module import Module
from diffproof.semantic.scopes import parameters
from diffproof.semantic.syntax_tree import Definition, Function, is_filler, last_name
from diffproof_bot.fix.verifier.rewrite import Rewrite, definitions, nodes

_BOUND_KEYWORDS = {
    *("ge", "gt", "le", "lt", "multiple_of", "min_length", "max_length", "pattern"),
    *("max_digits", "decimal_places", "bound", "strict", "frozen"),
}
_BOUND_CALLS = {"Ge", "Gt", "Le", "Lt", "Len", "MinLen", "MaxLen", "MultipleOf"}
_BOUND_PREFIXES = ("Positive", "Negative", "NonPositive", "NonNegative", "Strict")
_ABOUT_BOUNDS = ("CON002", "CON003")
_TIGHTER = {ast.Lt: ast.LtE, ast.Gt: ast.GtE}


def removed_annotations(rewrite: Rewrite) -> Iterator[str]:
    before, after = _annotated(rewrite.before), _annotated(rewrite.after)
    for name, old in before.items():
        if old and name in after and _is_weaker(after[name], old):
            yield f"It removes or weakens the annotation of `{name}`."


def _annotated(module: Module) -> dict[str, ast.expr | None]:
    found: dict[str, ast.expr | None] = {}
    for node, scope in module.scopes.opened_by.items():
        prefix = f"{scope.qualified_name}.".removeprefix(".")
        for name, bindings in (*scope.bindings.items(), *scope.instance_attributes.items()):
            declared = (getattr(binding.node, "annotation", None) for binding in bindings)
            found[prefix + name] = found.get(prefix + name) or next(filter(None, declared), None)
        if isinstance(node, Function):
            found[f"{scope.qualified_name}()"] = node.returns
    return found


def _is_weaker(new: ast.expr | None, old: ast.expr) -> bool:
    if new is None:
        return True
    before, after = ast.unparse(old), ast.unparse(new).strip("'\"")
    lost_literal = "Literal[" in before and "Literal[" not in after
    is_bare = before.lower().startswith(f"{after.lower()}[")
    return lost_literal or is_bare or after.count("object") > before.count("object")


def removed_bounds(rewrite: Rewrite) -> Iterator[str]:
    """Where the bounds themselves are at fault, they may be changed, but not dropped."""

    def bounds(module: Module) -> Iterator[str]:
        for node in nodes(module):
            if isinstance(node, ast.keyword) and node.arg in _BOUND_KEYWORDS:
                yield f"{node.arg}={ast.unparse(node.value)}"
            elif isinstance(node, ast.Call) and last_name(node.func) in _BOUND_CALLS:
                yield ast.unparse(node)
            elif last_name(node).startswith(_BOUND_PREFIXES):
                yield last_name(node)

    lost = rewrite.lost(bounds)
    may_change = any(target.code in _ABOUT_BOUNDS for target in rewrite.targets)
    if lost and not (may_change and len(rewrite.gained(bounds)) >= len(lost)):
        yield f"It removes or changes the bound `{lost[0]}`."


def removed_guards(rewrite: Rewrite) -> Iterator[str]:
    def kinds(module: Module) -> Iterator[str]:
        for node in nodes(module):
            if isinstance(node, ast.Assert):
                yield "an assertion"
            elif isinstance(node, ast.Raise):
                yield "a `raise`"
            elif isinstance(node, Definition):
                yield from ("a decorator" for _ in node.decorator_list)

    yield from (f"It removes {kind}." for kind in rewrite.lost(kinds))
    now = list(_guards(rewrite.after))
    is_for_tests = all(target.check in ("test", "behavior") for target in rewrite.targets)
    for guard in _guards(rewrite.before):
        # A wrong condition that the author has just written is a fault like any other.
        may_change = guard.lineno in rewrite.flagged and all(
            target.check != "constraint" for target in rewrite.targets
        )
        may_change |= is_for_tests and rewrite.is_authors(guard.lineno)
        if not may_change and not any(_refuses_as_much(one, guard) for one in now):
            yield f"It removes or loosens the guard on line {guard.lineno}."


def _guards(module: Module) -> Iterator[ast.If | ast.Assert]:
    for node in nodes(module):
        if isinstance(node, ast.Assert) or (
            isinstance(node, ast.If) and isinstance(node.body[-1], ast.Raise)
        ):
            yield node


def _refuses_as_much(new: ast.If | ast.Assert, old: ast.If | ast.Assert) -> bool:
    if type(new) is not type(old):
        return False
    joining = ast.Or if isinstance(old, ast.If) else ast.And
    is_joined = isinstance(new.test, ast.BoolOp) and isinstance(new.test.op, joining)
    for part in (new.test, *(ast.iter_child_nodes(new.test) if is_joined else ())):
        wider, narrower = (part, old.test) if isinstance(old, ast.If) else (old.test, part)
        if _shape(wider) in (_shape(narrower), _shape(narrower, closed=True)):
            return True
        if _has_a_further_bound(wider, narrower):
            return True
    return False


def _has_a_further_bound(wider: ast.AST, narrower: ast.AST) -> bool:
    """As `n < 1` has, beside `n < 0` or `n <= 0`."""
    match wider, narrower:
        case (
            ast.Compare(left, [sign], [ast.Constant(int() | float() as far)]),
            ast.Compare(same, [other], [ast.Constant(int() | float() as near)]),
        ) if _shape(left) == _shape(same):
            signs = {type(sign), type(other)}
            return signs <= ({ast.Lt, ast.LtE} if far > near else {ast.Gt, ast.GtE}) and far != near
        case _:
            return False


def _shape(test: ast.AST, *, closed: bool = False) -> list[object]:
    """Less the attributes and keywords, which a rename may have changed."""
    kinds = _TIGHTER if closed and isinstance(test, ast.Compare) else {}
    callees = {node.func for node in ast.walk(test) if isinstance(node, ast.Call)}
    return [
        repr(node.value)
        if isinstance(node, ast.Constant)
        else node.id
        if isinstance(node, ast.Name) and node not in callees
        else next((new for old, new in kinds.items() if isinstance(node, old)), type(node))
        for node in ast.walk(test)
    ]


def removed_code(rewrite: Rewrite) -> Iterator[str]:
    """Code that is gone has no findings. Only lint, or a stray line of the author's, may go."""
    if rewrite.is_for_lint:
        return
    before, after = definitions(rewrite.before), definitions(rewrite.after)
    if len(after) < len(before):
        yield f"It deletes `{min(before.keys() - after.keys())}`."
    for name in before.keys() & after.keys():
        old, new = before[name], after[name]
        if isinstance(old, Function) and isinstance(new, Function):
            for parameter in sorted(_read(old) - _read(new)):
                if parameter in _unread(new) or len(_read(new)) < len(_read(old)):
                    yield f"`{name}` no longer uses its parameter `{parameter}`."

    def work(module: Module) -> int:
        idle = ast.Import | ast.ImportFrom | ast.Global | ast.Nonlocal
        statements = (node for node in nodes(module) if isinstance(node, ast.stmt))
        return sum(not is_filler(one) and not isinstance(one, idle) for one in statements)

    touched = (line for edit in rewrite.edits for line in range(edit.start, edit.end))
    is_stray = all(target.check in ("test", "behavior") for target in rewrite.targets) and all(
        map(rewrite.is_authors, touched)
    )
    if work(rewrite.after) < work(rewrite.before) and not is_stray:
        yield "It deletes code instead of mending it."


def _read(function: Function) -> set[str]:
    used = (node for statement in function.body for node in ast.walk(statement))
    names = {node.id for node in used if isinstance(node, ast.Name)}
    return names & {one.arg for one in parameters(function.args)}


def _unread(function: Function) -> set[str]:
    return {one.arg for one in parameters(function.args)} - _read(function)
