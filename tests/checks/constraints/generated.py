"""Random programs whose inputs are few enough to try them all."""

import itertools
import random

HEADER = """\
from typing import Annotated
from annotated_types import Interval, MaxLen
Small = Annotated[int, Interval(ge=-1, le=2)]
TABLE = (4, 5, 6)
class Box:
    def __init__(self, item):
        self.item = item
    def put(self, item):
        self.item = item
    def take(self):
        item, self.item = self.item, None
        return item
def _checked(n):
    if n > 3:
        raise ValueError
    return n
"""
ENTRY = "def entry(a: Small, b: Small, flag: bool, xs: Annotated[list[Small], MaxLen(3)]):"
_SMALL = range(-1, 3)
INPUTS = [
    (a, b, flag, list(xs))
    for a, b, flag in itertools.product(_SMALL, _SMALL, (False, True))
    for size in range(4)
    for xs in itertools.product(_SMALL, repeat=size)
]


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.helpers = 0

    def pick(self, *options):
        return self.random.choice(options)

    def number(self, depth=0):
        plain = self.pick("a", "b", "n", "n", "0", "1", "2", "len(xs)", "len(ys)")
        if depth > 1 or self.random.random() < 0.55:
            return plain
        x, y = self.number(depth + 1), self.number(depth + 1)
        return self.pick(
            *(f"({x} {op} {y})" for op in "++--*"),
            f"({x} // {self.pick(y, '2', '-2')})",
            f"({x} % {self.pick(y, '3', '-3')})",
            f"min({x}, {y})",
            f"max({x}, {y})",
            f"abs({x})",
            f"({x} if {self.test(2)} else {y})",
        )

    def value(self):
        helper = f"_helper{self.random.randrange(self.helpers)}" if self.helpers else None
        return self.pick(
            *("None", "'text'", "''", "[]", "v", "w", "v or w", "box.item", "box.take()"),
            *(self.number(), self.number(), f"d.get({self.key()})", f"d.get({self.key()}, 1)"),
            f"(v if {self.test(1)} else {self.pick('None', '1', 'w')})",
            f"{helper}(a, b, flag, xs, {self.pick('v', 'w', 'None')}, ys, box, d)"
            if helper
            else "1",
            "next((y for y in ys if y), None)",
        )

    def key(self):
        return self.pick("'k'", "'j'", "a", "0")

    def test(self, depth=0):
        if depth < 1 and self.random.random() < 0.3:
            return f"({self.test(1)} {self.pick('and', 'or')} {self.test(1)})"
        name = self.pick("v", "w", "box.item")
        compared = f"{self.number(1)} {self.pick('<', '<=', '==', '!=', '>')} {self.number(1)}"
        return self.pick("", "", "not ") + self.pick(
            *(compared, compared, compared, "flag", "xs", "ys", "n", name, f"{name} is None"),
            f"isinstance({name}, {self.pick('int', 'str', 'list')})",
            f"{self.key()} in d",
        )

    def risk(self):
        name = self.pick("v", "w", "box.item")
        test, use = self.pick(
            (f"isinstance({name}, int)", f"{name} + 1"),
            (f"{name} is not None", f"{name} * 2"),
            (f"isinstance({name}, str)", f"{name}.upper()"),
            ("n", "a / n"),
            ("0 <= n < 3", "TABLE[n]"),
            ("ys", "ys[0]"),
            ("-len(xs) <= a < len(xs)", "xs[a]"),
            ("n <= 3", "_checked(n)"),
            ("'k' in d", "d['k']"),
            ("all(isinstance(y, int) for y in ys)", "sum(ys)"),
        )
        return self.pick([use], *[[f"if {one}:", f"    {use}"] for one in (test, self.test())])

    def statement(self, depth, looping):
        def body(inner=looping):
            return [f"    {line}" for line in self.block(depth + 1, inner)]

        kind = self.random.randrange(16 if depth < 2 else 9)
        if kind < 3:
            return [f"{self.pick('v', 'w', 'box.item', f'd[{self.key()}]')} = {self.value()}"]
        if kind < 4:
            return [self.pick(f"n = {self.number()}", "n += 1", "v, w = w, v")]
        if kind < 6:
            changes = (f"ys.append({self.value()})", f"box.put({self.value()})", "ys.clear()")
            return [self.pick(*changes, "ys and ys.pop()", f"d.pop({self.key()}, 0)")]
        if kind < 8:
            return self.risk()
        if kind < 9:
            jump = self.pick("break", "continue") if looping else "return v"
            return [f"if {self.test()}:", f"    {jump}"]
        if kind < 12:
            return [f"if {self.test()}:", *body(), *self.pick([], ["else:", *body()])]
        if kind < 14:
            head = self.pick("n in xs", "n in range(a + 1)", "n, w in enumerate(xs)", "v in ys[:]")
            return [f"for {head}:", *body(True)]
        if kind < 15:
            counter = f"i{depth}"
            head = [f"{counter} = 0", f"while {counter} < b:", f"    {counter} += 1"]
            return [*head, *body(True)]
        error = self.pick("TypeError", "Exception", "LookupError", "ArithmeticError")
        return ["try:", *body(), self.pick(f"except {error}:", "finally:"), *body(False)]

    def block(self, depth, looping=False, most=2):
        count = self.random.randint(1, most)
        return [line for _ in range(count) for line in self.statement(depth, looping)]

    def program(self):
        lines = []
        for number in range(self.random.randrange(3)):
            body = ["w, n = 1, 1", *self.block(1), self.pick("return v", "return w", "pass")]
            lines += [f"def _helper{number}(a, b, flag, xs, v, ys, box, d):"]
            lines += [f"    {line}" for line in body]
            self.helpers += 1
        start = f"v, w, n, ys, box, d = {self.pick('None', '1')}, 'text', 1, [], Box(1), {{}}"
        body = [start, *self.block(0, most=4), *self.risk()]
        return HEADER + "\n".join([*lines, ENTRY, *(f"    {line}" for line in body)]) + "\n"


def program(seed):
    return _Writer(seed).program()
