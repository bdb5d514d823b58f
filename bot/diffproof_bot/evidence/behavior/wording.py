"""A difference in words, and as a test."""

import re
from collections.abc import Callable
from typing import Any

from diffproof.finding import Difference
from diffproof_bot.evidence.behavior.comparison import (
    ERROR,
    OUTCOME,
    PRINTED,
    RESULT,
    Comparison,
    Row,
    root_of,
)
from diffproof_bot.evidence.behavior.plan import MADE_UP
from diffproof_bot.evidence.behavior.records import Observation, Text
from diffproof_bot.evidence.behavior.targets import Target

_LONGEST, _LONGEST_ARGUMENT = 100, 70
_HIDDEN = "***"
_DIGEST = re.compile(r"(?<=\.\.\.)#\w{12}$")


class Wording:
    """Of one difference. Every value is masked before it is cut short."""

    def __init__(
        self, each: Comparison, origin: Observation, target: Target, masked: Callable[[str], str]
    ) -> None:
        self._each = each
        self._target = target
        self._masked = masked
        # A variation of a secret, or what is made of one, is not recognised by itself.
        rows = (item for seen in (origin, each.base) for item in seen.given.items())
        self._secret_roots = {
            root_of(p) for p, row in rows if row[-1:] in "'\"" and masked(row) != row
        }
        self._holds_a_secret = bool(self._secret_roots)

    def difference(self, test: str) -> Difference:
        each = self._each
        before, after = self._clauses(each.rows[0])
        call = call_of(each.base, self._target, self._argument)
        is_safe = not self._holds_a_secret and self._masked(test) == test
        name = self._target.old.qualified_name
        return Difference(name, self._masked(call), before, after, test if is_safe else "")

    def _argument(self, text: Text) -> str:
        slot = next(slot for slot, _, given in self._each.base.arguments if given is text)
        shown = _HIDDEN if f"${slot}" in self._secret_roots else self._masked(text.text)
        made = re.match(r"<?([A-Z]\w*)[(>]", text.text)
        if made and (len(shown) > _LONGEST_ARGUMENT or shown == _HIDDEN):
            return f"<{self._masked(made[1])}>"
        return _cut(shown, _LONGEST_ARGUMENT)

    def provenance(self) -> str:
        """Where the input comes from."""
        seen = self._each.base
        if seen.test == MADE_UP:
            return "No test calls it, so the arguments come from its annotations or its callers."
        edits = [self._edit(*step) for step in seen.steps]
        who = self._masked(seen.test) or "importing the tests"
        return f"The call comes from {who}{', with ' * bool(edits)}{' and '.join(edits)}."

    def _edit(self, operation: str, path: list[Any], text: Any) -> str:
        if operation == "by_position":
            return "its keywords passed by position"
        steps = "".join(f".{s[1]}" if s[0] == "field" else f"[{s[1]}]" for s in path[1:])
        place = f"${path[0]}{steps}"
        name, row = self._name(place), self._each.base.given.get(place, "")
        row = "" if root_of(place) in self._secret_roots else row
        if operation != "set":
            return f"{name} {'left out' if operation == 'drop' else 'from another call'}"
        return (
            f"{name} set to `{_cut(self._masked(_plainly(row)), _LONGEST)}`"
            if row
            else f"{name} changed"
        )

    def _clauses(self, row: Row) -> tuple[str, str]:
        base, head = self._each.base, self._each.head
        if row.path == OUTCOME:
            return self._outcome(base, "returned", "raised"), self._outcome(
                head, "returns", "raises"
            )
        if base.error and root_of(row.path) == ERROR:
            kind, name = self._masked(base.error.kind), row.path.partition(".")[2]
            return (
                f"raised `{kind}` with the `{name}` `{row.before}`",
                f"raises it with `{row.after}`",
            )
        if row.path == PRINTED:
            old, new = self._around_the_difference(row.before, row.after)
            return f"printed `{old}`", f"prints `{new}`"
        root = root_of(row.path)
        wholes = [_whole(seen, root) for seen in (base, head)]
        is_steady = not any(root_of(path) == root for path in self._each.noise)
        if is_steady and wholes[0] != wholes[1] and max(map(len, wholes)) <= _LONGEST:
            row = Row(root, *wholes)
        else:
            row = next((r for r in self._each.rows if not r.path.endswith("#")), row)
        old, new = self._around_the_difference(row.before, row.after)
        yields = base.result.get(RESULT, "").startswith("iterator of ")
        if row.path.endswith("#"):
            return f"gave certain values in {self._name(row.path[:-1])}", "gives others"
        if row.path == RESULT and yields and head.result.get(RESULT, "").startswith("iterator of "):
            old, new = (re.sub(r"^iter\((.*)\)$", r"\1", text) for text in (old, new))
            return f"yielded `{old}`", f"yields `{new}`"
        if row.path == RESULT:
            return f"returned `{old}`", f"returns `{new}`"
        if root_of(row.path) == RESULT:
            return f"gave `{old}` as {self._name(row.path)}", f"gives `{new}`"
        return f"left {self._name(row.path)} as `{old}`", f"leaves it as `{new}`"

    def _outcome(self, seen: Observation, returned: str, raised: str) -> str:
        if seen.lost:
            return "does not end"
        if seen.error:
            text = seen.error.text.strip().removeprefix(f"{seen.error.module}.")
            said = self._masked(seen.error.kind) if self._holds_a_secret else self._shown(text)
            return f"{raised} `{said}`"
        return f"{returned} `{self._shown(_whole(seen, RESULT))}`"

    def _name(self, path: str) -> str:
        names = {f"${slot}": name for slot, name, _ in self._each.base.arguments}
        root = root_of(path)
        return f"`{_cut(self._masked(names.get(root, root) + path[len(root) :]), _LONGEST)}`"

    def _around_the_difference(self, before: str, after: str) -> tuple[str, str]:
        old, new = (self._shown(_plainly(row), None) for row in (before, after))
        common = next(
            (at for at, pair in enumerate(zip(old, new, strict=False)) if len({*pair}) > 1),
            min(len(old), len(new)),
        )
        start = common - _LONGEST // 4 if common > _LONGEST * 3 // 4 else 0
        old, new = (_cut("..." * bool(start) + text[start:], _LONGEST) for text in (old, new))
        return old, new

    def _shown(self, text: str, longest: int | None = _LONGEST) -> str:
        if self._holds_a_secret and not re.fullmatch(r"None|True|False|<\w+>|\d{1,3}", text):
            return _HIDDEN
        shown = " ".join(self._masked(_DIGEST.sub("", text)).splitlines())
        return _cut(shown, longest) if longest else shown


def _plainly(row: str) -> str:
    """A row of the table, in which a container has its size, and an object its bases."""
    row = re.sub(r"^dict of \d+: ?(.*)", lambda keys: f"<dict with the keys [{keys[1]}]>", row)
    row = {"list of 0": "[]", "tuple of 0": "()", "<dict with the keys []>": "{}"}.get(row, row)
    row = re.sub(r"^(list|tuple|deque|set|iterator) of (\d+)$", r"<\1 of length \2>", row)
    return re.sub(r"^<\??(\w*)[\w|]*>$", r"<\1>", row)


def _cut(text: str, longest: int) -> str:
    return f"{text[:longest]}..." if len(text) > longest else text


def _whole(seen: Observation, root: str) -> str:
    text = _after(seen, root)
    shown = text.text if text else ""
    is_iterator = root == RESULT and seen.result.get(RESULT, "").startswith("iterator of ")
    return f"iter({shown})" if is_iterator else shown


def _after(seen: Observation, root: str) -> Text | None:
    given = (text for slot, _, text in seen.arguments if f"${slot}" == root)
    return seen.after.get(root) or next(given, None)


def call_of(seen: Observation, target: Target, shown: Callable[[Text], str]) -> str:
    """As a caller would write it."""
    words = [
        shown(text) if isinstance(slot, int) else f"{slot}={shown(text)}"
        for slot, _, text in sorted(seen.arguments, key=lambda each: isinstance(each[0], str))
    ]
    old, name = target.old, target.old.qualified_name
    decorators = " ".join(
        old.module.line(d.lineno) for n in old.nodes for d in getattr(n, "decorator_list", ())
    )
    if old.kind == "method" and "staticmethod" not in decorators and words:
        receiver, *words = words
        if old.name in ("__init__", "__new__"):
            name = name.rpartition(".")[0]
        elif "property" in decorators and len(words) < 2:
            return " = ".join([f"{receiver}.{old.name}", *words])
        else:
            name = f"{receiver}.{old.name}"
    return f"{name}({', '.join(words)})"


def reproducer(each: Comparison, target: Target, module: str) -> str:
    """A test that should pass on the base alone, or "" if the input cannot be written down."""
    base, row, old = each.base, each.rows[0], target.old
    is_new = old.name == "__init__"
    texts = [text for slot, _, text in base.arguments if not (is_new and slot == 0)]
    is_moved = (target.new.path, target.new.name) != (old.path, old.name)
    if is_moved or each.head.hangs or any(text.imports is None for text in texts):
        return ""
    imports = {line for text in texts for line in text.imports or ()}
    imports.add(f"from {module} import {old.qualified_name.partition('.')[0]}")
    root = root_of(row.path)
    subject = next((text for slot, _, text in base.arguments if f"${slot}" == root), None)
    subject = None if is_new and root == "$0" else subject
    call = call_of(base, target, lambda text: "value" if text is subject else text.text)
    if base.result.get(RESULT, "").startswith("iterator of "):
        call = f"list({call})"
    elif any(type(node).__name__ == "AsyncFunctionDef" for node in old.nodes):
        call = f"asyncio.run({call})"
        imports.add("import asyncio")
    body = [f"value = {subject.text}", call] if subject else [f"value = {call}"]
    if base.error:
        imports.add("import pytest")
        if base.error.module != "builtins":
            imports.add(f"from {base.error.module} import {base.error.kind}")
        body = [f"with pytest.raises({base.error.kind}):", f"    {call}"]
        if root == ERROR:
            body[0] = body[0].replace("):", ") as raised:")
            body.append(f"assert raised.value{row.path[len(root) :]} == {row.before}")
    elif (
        (whole := _after(base, root if subject else RESULT))
        and whole.is_plain
        and not (is_new or each.noise)
    ):
        imports.update(whole.imports or ())
        check = f"{'is' if whole.text in ('None', 'True', 'False') else '=='} {whole.text}"
        body = [*body, f"assert value {check}"] if subject else [f"assert {call} {check}"]
    elif row.path == OUTCOME:
        body = [call]
    else:
        body.append(f"assert value{row.path[len(root) :]} == {row.before}")
    name = f"test_{old.name.strip('_')}_behaves_as_before"
    heading = "\n".join(sorted(imports, key=lambda line: (line.startswith("from"), line)))
    return f"{heading}\n\n\ndef {name}():\n" + "".join(f"    {line}\n" for line in body)
