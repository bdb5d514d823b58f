"""How two definitions differ. Layout and comments make no difference."""

import ast
from collections import Counter
from collections.abc import Iterator
from typing import Any, cast

from diffproof.semantic.changes.definitions import CODE, Defined, aliases_by_name
from diffproof.semantic.changes.kinds import (
    Added,
    Alteration,
    BasesChanged,
    BodyChanged,
    DefinitionChange,
    DocstringChanged,
    Removed,
    SignatureChanged,
)
from diffproof.semantic.syntax_tree import Definition, Function, last_name, own_values

_ASPECTS = (SignatureChanged, BasesChanged, BodyChanged, DocstringChanged)


def by_name(old: Defined | None, new: Defined | None) -> Iterator[DefinitionChange]:
    """The changes to a definition and to all inside it, where only equal names are paired."""
    if old and new:
        if is_untouched(old, new):
            return
        yield from alterations(old, new)
    elif old and old.nodes:
        yield Removed(old)
    elif new and new.nodes:
        yield Added(new)
    before, after = (side.members if side else {} for side in (old, new))
    for name in before | after:
        yield from by_name(before.get(name), after.get(name))


def is_untouched(old: Defined, new: Defined) -> bool:
    return _as_written(old) == _as_written(new) and _equal(_guards(old), _guards(new))


def alterations(old: Defined, new: Defined) -> Iterator[Alteration]:
    """The changes to a definition itself, without those to its members."""
    before, after = _aspects(old), _aspects(new)
    if old.kind == new.kind == "code" and old.owner and new.owner:
        counts = Counter(old.owner.order), Counter(new.owner.order)
        for aspects, order in ((before, old.owner.order), (after, new.owner.order)):
            aspects[BodyChanged].append([n for n in order if counts[0][n] == counts[1][n]])
    yield from (kind(old, new) for kind in _ASPECTS if not _equal(before[kind], after[kind]))


def _as_written(defined: Defined) -> object:
    """Equal text spares a look at the nodes. Code and modules are more than their statements."""
    if defined.name in ("", CODE) or not all(hasattr(node, "lineno") for node in defined.nodes):
        return defined
    found: list[object] = []
    for node in cast(list[ast.stmt], defined.nodes):
        first = node.decorator_list[:1] if isinstance(node, Definition) else []
        lines = defined.module.lines[(first or [node])[0].lineno - 1 : node.end_lineno]
        found.append((lines, node.col_offset, node.end_col_offset))
    return found


def _guards(defined: Defined) -> list[list[object]]:
    return [[[type(n), own_values(n), block] for n, block in each] for each in defined.guards]


def _aspects(defined: Defined) -> dict[type[Alteration], list[object]]:
    """For each kind of change, the parts of the statements that it is about."""
    found: dict[type[Alteration], list[object]] = {kind: [] for kind in _ASPECTS}
    signature, bases, body, docstring = found.values()
    signature.append(defined.kind)
    for node, guards in zip(defined.nodes, _guards(defined), strict=True):
        if isinstance(node, ast.Module | Definition):
            text = ast.get_docstring(node, clean=False)
            docstring += [text] * (text is not None)
            body.append(node.body[text is not None :] if isinstance(node, Function) else None)
            names = ("decorator_list", "type_params", "args", "returns")
            signature.append([type(node), guards, *map(vars(node).get, names)])
            bases += [[node.bases, node.keywords]] if isinstance(node, ast.ClassDef) else []
        elif isinstance(node, ast.Import | ast.ImportFrom):
            aliases = defined.module.derived(aliases_by_name, node)[defined.name]
            body.append([guards, vars(node).get("module"), vars(node).get("level"), aliases])
        elif isinstance(node, ast.AnnAssign | ast.Assign):
            signature += [node.annotation] if isinstance(node, ast.AnnAssign) else []
            targets = [node.target] if isinstance(node, ast.AnnAssign) else node.targets
            # A name of its own is left out, so that a rename is no change of value.
            is_own = defined.kind != "code" and list(map(last_name, targets)) == [defined.name]
            body.append([guards, type(targets[0]) if is_own else targets, node.value])
        else:
            body.append([guards, type(node), own_values(node)])
    return found


def _equal(old: object, new: object) -> bool:
    """Of nodes and lists of them, without recursion, since expressions can be very deep."""
    pending: list[tuple[Any, Any]] = [(old, new)]
    for before, after in pending:
        is_list = before.__class__ is list
        if type(before) is not type(after) or (is_list and len(before) != len(after)):
            return False
        if is_list:
            pending += zip(before, after, strict=True)
        elif isinstance(before, ast.AST):
            pending += [(getattr(before, n, None), getattr(after, n, None)) for n in before._fields]
        elif before != after:
            return False
    return True
