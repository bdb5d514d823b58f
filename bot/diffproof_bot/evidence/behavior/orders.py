"""What the scripts in the sandbox are told about the targets."""

import ast
import copy
import re
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache

from diffproof.git import paths
from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.changes.kinds import DocstringChanged
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Function
from diffproof_bot.evidence.behavior.hints import hints_for
from diffproof_bot.evidence.behavior.plan import Plan, lines_of
from diffproof_bot.evidence.behavior.targets import Target
from diffproof_bot.evidence.behavior.versions import is_function
from diffproof_bot.evidence.bench import Bench


class Orders:
    def __init__(self, changes: Changes, targets: Mapping[str, Target]) -> None:
        self._changes = changes
        self._targets = targets
        self._shared = cache(self._for_both_sides)

    def for_another_head(self, changes: Changes) -> "Orders":
        """The same functions and hints, where the base was changed in another way."""
        twin = copy.copy(self)
        twin._changes = changes
        twin._targets = {
            key: Target(target.old, new, (new,))
            for key, target in self._targets.items()
            if (new := changes.counterpart(target.old.path, target.old.qualified_name))
        }
        return twin

    def for_side(self, bench: Bench, plan: Plan, *, is_head: bool) -> dict[str, object]:
        side = self._changes.head if is_head else self._changes.base
        targets: dict[str, object] = {}
        watched: set[tuple[str, int]] = set()
        for key, target in self._targets.items():
            defined = target.new if is_head else target.old
            own = _for_one_side(defined, side, bench.root)
            targets[key] = own | self._shared(key) | {"allowances": plan.allowances.get(key, {})}
            watched = watched.union(*map(lines_of, [defined, *target.changed * is_head]))
        every = {
            *self._changes.base.snapshot.python_files,
            *self._changes.head.snapshot.python_files,
        }
        return {
            "root": bench.root,
            "out": bench.out,
            "targets": targets,
            "watched": sorted(watched),
            "changed": self._changed_code(is_head=is_head),
            "test_files": sorted(filter(paths.is_test, every)),
            "most_spare": plan.most_spare,
            "calls_in_a_test": plan.calls_in_a_test,
        }

    def _changed_code(self, *, is_head: bool) -> list[tuple[str, int]]:
        """The lines of one side's functions that the other lacks, or has otherwise."""
        edits = (c for c in self._changes.by_name() if not isinstance(c, DocstringChanged))
        found = filter(None, (change.new if is_head else change.old for change in edits))
        functions = (d for d in found if is_function(d) and not paths.is_test(d.path))
        return sorted(set[tuple[str, int]]().union(*map(lines_of, functions)))

    def _for_both_sides(self, key: str) -> dict[str, object]:
        target = self._targets[key]
        old, new = _function(target.old), _function(target.new)
        defaults, later = _defaults(old), _defaults(new)
        by_position = [parameter.arg for parameter in (*old.args.posonlyargs, *old.args.args)]
        is_reordered = (
            by_position
            != [p.arg for p in (*new.args.posonlyargs, *new.args.args)][: len(by_position)]
        )
        order = [(name, _literal(defaults.get(name))) for name in by_position]
        required = [p for p in (*old.args.args, *old.args.kwonlyargs) if p.arg not in defaults]
        code = " ".join(map(_source_of, (target.old, *target.changed)))
        return {
            **asdict(hints_for(self._changes, target)),
            "optional": [name for name in defaults if name in later or not target.is_private],
            "old_order": order if is_reordered and not target.is_private else [],
            "words": list(dict.fromkeys(re.findall(r"(?<=\.)[a-zA-Z]\w*", code))),
            "is_annotated": all(p.annotation or p.arg in ("self", "cls") for p in required),
        }


def _source_of(defined: Defined) -> str:
    return "\n".join(defined.module.line(number) for _, number in sorted(lines_of(defined)))


def _for_one_side(defined: Defined, side: Side, root: str) -> dict[str, object]:
    return {
        "file": f"{root}/{defined.path}",
        "module": side.import_path.module_name(defined.path),
        "name": defined.qualified_name,
        "lines": [node.lineno for node in defined.nodes if isinstance(node, Function)],
    }


def _function(defined: Defined) -> Function:
    """The last of its definitions, which follows the overloads."""
    return [node for node in defined.nodes if isinstance(node, Function)][-1]


def _defaults(function: Function) -> dict[str, ast.expr]:
    given = function.args
    last = zip(reversed(given.args), reversed(given.defaults), strict=False)
    pairs = [*reversed(list(last)), *zip(given.kwonlyargs, given.kw_defaults, strict=True)]
    return {parameter.arg: default for parameter, default in pairs if default}


def _literal(node: ast.expr | None) -> str:
    return ast.unparse(node) if isinstance(node, ast.Constant) else ""
