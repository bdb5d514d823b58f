"""Matching a call's arguments with a function's parameters."""

import ast

from diffproof.checks.constraints.flow import inputs, mappings, sequences, statics
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Constant,
    Entry,
    Function,
    Mapping,
    Rest,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.solver.guards import ALWAYS
from diffproof.semantic.scopes import defaults


def default_of(walk: Walk, function: Function, name: str, node: ast.expr) -> Value:
    if function.defaults is not None:
        value = function.defaults[name]
    elif isinstance(node, ast.Constant) and node.value is not ...:
        value = Constant(node.value) if not isinstance(node.value, complex) else Unknown()
    else:
        scope = walk.program.scope_of(function.path, function.node)
        value = statics.expression(walk, function.path, scope.parent or scope, node)
    if not isinstance(value, Constant):
        walk.escape(value)  # Earlier calls have had it too.
        return value
    return walk.constant_from(value.value, function.path, node, is_default=True)


def bind(walk: Walk, function: Function, arguments: Arguments) -> dict[str, Value] | None:
    spec = function.node.args
    names = [one.arg for one in (*spec.posonlyargs, *spec.args)]
    by_keyword = [one.arg for one in (*spec.args, *spec.kwonlyargs)]
    bound = dict(zip(names, arguments.positional, strict=False))
    extra = arguments.positional[len(names) :]
    if extra and not spec.vararg:
        count = len(arguments.positional)
        words = f"takes {len(names)} positional argument{'s' * (len(names) != 1)}, not {count}"
        return _misfit(walk, function, function, words)
    if spec.vararg:
        bound[spec.vararg.arg] = rest = sequences.of_values(walk, tuple, extra)
        if arguments.more is not None and len(arguments.positional) >= len(names):
            rest.items += arguments.more
        elif arguments.vague:
            rest.items.append((ALWAYS, inputs.unknown_run(walk)))
    others: Mapping | None = None
    if spec.kwarg:
        bound[spec.kwarg.arg] = others = mappings.empty(walk)
        others.entries += [Rest(ALWAYS, Unknown())] if arguments.vague else []
    for name, value in arguments.named.items():
        if name in by_keyword and name in bound:
            return _misfit(walk, function, value, f"gets two values for `{name}`")
        if name in by_keyword:
            bound[name] = value
        elif others:
            others.entries.append(Entry(ALWAYS, Constant(name), value))
        else:
            return _misfit(walk, function, value, f"has no parameter `{name}`")
    missing = [name for name in dict.fromkeys((*names, *by_keyword)) if name not in bound]
    given = defaults(spec) if missing else {}
    for name in missing:
        if arguments.vague:
            bound[name] = Unknown()
        elif name not in given:
            return _misfit(walk, function, function, f"is given no `{name}`")
        else:
            bound[name] = default_of(walk, function, name, given[name])
    return bound


def _misfit(walk: Walk, function: Function, culprit: Value, words: str) -> None:
    culprit = walk.single(culprit) or function
    walk.reject(culprit if culprit.origin else function, f"`{function.name}()` {words}")
