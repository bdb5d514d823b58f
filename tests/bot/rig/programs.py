"""Seeded random modules, each with a refactoring that preserves its behaviour, and a test."""

import ast
import random
from textwrap import dedent, indent
from typing import NamedTuple

HEADING = """\
import asyncio, collections, contextlib, datetime, functools, itertools, os, random, secrets
import tempfile, time, uuid

_serial, _folder = itertools.count(), tempfile.mkdtemp()
"""
NOISES = [
    "time.time()",
    "int(time.time())",
    "time.strftime('%H:%M:%S')",
    "datetime.datetime.now()",
    "time.perf_counter() - time.monotonic()",
    "random.random()",
    "random.choice(['heads', 'tails'])",
    "secrets.randbelow(1000)",
    "str(uuid.uuid4())",
    "os.getpid()",
    "id(object())",
    "repr(object())",
    "object()",
    "hash('key')",
    "{'ant', 'bee', 'cat'}",
    "list({'ant', 'bee', 'cat'})",
    "','.join({'ant', 'bee'})",
    "tempfile.mktemp()",
    "os.path.join(_folder, 'out.txt')",
    "next(_serial)",
]
# For each kind of function: its first line, its last statements, and how a test runs a call.
KINDS = {
    "plain": ("def", "return {}", "{}"),
    "printing": ("def", "print(total)\nreturn {}", "{}"),
    "mutating": ("def", "items.append(total)\nreturn {}", "{}"),
    "generator": ("def", "for item in kept:\n    yield item\nyield {}", "list({})"),
    "coroutine": ("async def", "await asyncio.sleep(0)\nreturn {}", "asyncio.run({})"),
    "cached": ("@functools.lru_cache\ndef", "return {}", "{}"),
    "manager": ("@contextlib.contextmanager\ndef", "yield {}", "{}.__enter__()"),
}
RESULTS = ["total, kept, {}", "{{'total': total, 'kept': kept, 'stamp': {}}}", "[kept, total, {}]"]
LOCALS = ("a", "b", "items", "mode", "total", "kept", "item")


class Program(NamedTuple):
    before: dict[str, str]
    after: dict[str, str]
    test: str
    """The body of one, which has imported the module's names."""
    comparable: list[str]
    """The edited functions to which the test gives the same input on both sides."""


def programs(seed):
    """By the name of their module. Each noise, kind and refactoring is in at least one."""
    chance, found = random.Random(seed), {}
    kinds = chance.sample(list(KINDS), len(KINDS))
    for number, noise in enumerate(chance.sample(NOISES, len(NOISES))):
        name = f"function{number}"
        first = REFACTORINGS[number % len(REFACTORINGS)]
        found[name] = _function(name, kinds[number % len(kinds)], noise, first, chance)
    for number, layout in enumerate(LAYOUTS):
        name, other = f"record{number}", chance.choice([x for x in LAYOUTS if x != layout])
        stamp = "_stamp" if number % 2 else "stamp"
        found[name] = _class(name, layout, other, stamp, chance.choice(NOISES))
    return found


def _function(name, kind, noise, first, chance):
    def number():
        return chance.choice(["a", "b", "len(items)", str(chance.randint(2, 90))])

    def value():
        return f"total {chance.choice('+-*')} {number()}"

    def condition():
        sign = chance.choice(["<", "<=", ">", ">=", "==", "!="])
        return f"{chance.choice(['a', 'b', 'total'])} {sign} {chance.randint(2, 90)}"

    opening, ending, use = KINDS[kind]
    steps = [
        f"if {condition()}:\n    total = {value()}\nelse:\n    total = {value()}",
        f"if {condition()} {chance.choice(['and', 'or'])} mode == 'fast':\n    total = {value()}",
        f"if a < -{chance.randint(1, 9)}:\n    raise ValueError('too small')",
        f"kept = []\nfor item in items:\n    if item != b:\n        kept.append(item + {number()})",
    ]
    chance.shuffle(steps)
    body = "\n".join(["total = a", *steps, ending.format(chance.choice(RESULTS).format(noise))])
    container = "tuple[int, ...]" if kind == "cached" else "list[int]"
    typed = f"a: int, b: int, items: {container}, mode: str = 'slow'"
    parameters = chance.choice([typed, "a, b, items, mode='slow'"])
    source = f"{opening} {name}({parameters}):\n{indent(body, '    ')}\n"
    tree = ast.parse(source)
    for refactoring in dict.fromkeys([first, *chance.sample(REFACTORINGS, 2)]):
        refactoring(tree, tree.body[-1])
    after = {f"{name}.py": HEADING + ast.unparse(ast.fix_missing_locations(tree))}
    if chance.random() < 0.2:
        after = {f"{name}_core.py": after[f"{name}.py"]}
        after[f"{name}.py"] = f"from {name}_core import {name}\n"
    items = "(3, 4, 5)" if kind == "cached" else "[3, 4, 5]"
    calls = (f"{name}({chance.randint(0, 99)}, 4, {items}{more})" for more in ("", ", 'fast'"))
    test = "\n".join(f"assert {use.format(call)}" for call in calls)
    return Program({f"{name}.py": HEADING + source}, after, test, [name])


def _rewrite(function, rewritten):
    """Replace each node in its body for which `rewritten` gives something."""

    class Rewriter(ast.NodeTransformer):
        def visit(self, node):
            return rewritten(self.generic_visit(node)) or node

    function.body = Rewriter().visit(ast.Module(function.body, [])).body


def _negated(test):
    return ast.UnaryOp(ast.Not(), test)


def rename_variables(module, function):
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and node.id in ("total", "kept", "item"):
            node.id += "_so_far"


def exchange_arms(module, function):
    for node in ast.walk(function):
        if isinstance(node, ast.If):
            node.test = _negated(node.test)
            node.body, node.orelse = node.orelse or [ast.Pass()], node.body


def mirror_comparisons(module, function):
    mirrors = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE}
    for node in ast.walk(function):
        if isinstance(node, ast.Compare):
            node.ops = [mirrors.get(type(node.ops[0]), type(node.ops[0]))()]
            node.left, node.comparators = node.comparators[0], [node.left]


def apply_de_morgan(module, function):
    def rewritten(node):
        if isinstance(node, ast.BoolOp):
            other = ast.Or() if isinstance(node.op, ast.And) else ast.And()
            return _negated(ast.BoolOp(other, list(map(_negated, node.values))))
        return None

    _rewrite(function, rewritten)


def name_constants(module, function):
    def rewritten(node):
        if isinstance(node, ast.Constant) and type(node.value) is int:
            module.body.insert(0, ast.parse(f"LIMIT_{node.value} = {node.value}").body[0])
            return ast.Name(f"LIMIT_{node.value}")
        return None

    _rewrite(function, rewritten)


def extract_helpers(module, function):
    def rewritten(node):
        if not isinstance(node, ast.Compare | ast.BinOp | ast.Tuple | ast.Dict):
            return None
        names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        own = ", ".join(sorted(name for name in names if name.removesuffix("_so_far") in LOCALS))
        call = f"_helper{len(module.body)}({own})"
        module.body.insert(0, ast.parse(f"def {call}: return {ast.unparse(node)}").body[0])
        return ast.parse(call, mode="eval").body

    _rewrite(function, rewritten)


def use_shorter_forms(module, function):
    """A comprehension, a conditional expression and `yield from`."""

    def rewritten(node):
        match node:
            case ast.For(item, items, [ast.If(test, [ast.Expr(ast.Call(append, [value]))], [])]):
                listed = ast.ListComp(value, [ast.comprehension(item, items, [test], 0)])
                return ast.Assign([append.value], listed)
            case ast.If(test, [ast.Assign(targets, first)], [ast.Assign(_, second)]):
                return ast.Assign(targets, ast.IfExp(test, first, second))
            case ast.For(_, items, [ast.Expr(ast.Yield())]):
                return ast.Expr(ast.YieldFrom(items))
        return None

    _rewrite(function, rewritten)


REFACTORINGS = [
    rename_variables,
    exchange_arms,
    mirror_comparisons,
    apply_de_morgan,
    name_constants,
    extract_helpers,
    use_shorter_forms,
]

CLASS = """
{above}
class {name}({base}):
    {attributes}

    def __init__(self, label: str) -> None:
        self.label = label
        self.{stamp} = {noise}
        {start}

    def add(self, amount: int) -> int:
        {add}
        return len(self)

    def __len__(self) -> int:
        return {count}

    @property
    def total(self) -> int:
        return {total}

    def recent(self):
        yield from {amounts}[-2:]
"""
# Ways to keep a list of amounts, which differ only in private.
LAYOUTS = [
    {
        "start": "self._amounts = []",
        "add": "self._amounts.append(amount)",
        "amounts": "self._amounts",
    },
    {
        "start": "self._amounts = collections.deque()",
        "add": "self._amounts.appendleft(amount)",
        "amounts": "list(reversed(self._amounts))",
    },
    {
        "attributes": "__slots__ = ('label', 'stamp', '_stamp', '_by_position', '_sum')",
        "start": "self._by_position, self._sum = {}, 0",
        "add": "self._by_position[len(self)] = amount; self._sum += amount",
        "amounts": "list(self._by_position.values())",
        "total": "self._sum",
    },
    {
        "above": dedent("""
            class _Store:
                def _keep(self, amount):
                    self.__amounts = (*self._all(), amount)

                def _all(self):
                    return vars(self).get("_Store__amounts", ())
        """),
        "base": "_Store",
        "add": "self._keep(amount)",
        "amounts": "self._all()",
    },
]


def _class(name, first, second, stamp, noise):
    """Where the noise is in a public attribute, the two sides have different receivers."""

    def module(layout):
        parts = dict.fromkeys(("above", "base", "attributes", "start"), "")
        parts |= {"count": f"len({layout['amounts']})", "total": f"sum({layout['amounts']})"}
        text = CLASS.format(name=name.title(), stamp=stamp, noise=noise, **parts | layout)
        return {f"{name}.py": HEADING + text}

    test = f"""
        record = {name.title()}("rent")
        assert [record.add(amount) for amount in (5, 0, 70)] == [1, 2, 3]
        assert (record.total, list(record.recent())[-1]) == (75, 70)
    """
    methods = ["__init__", "add", "total", "recent"] if stamp == "_stamp" else ["__init__"]
    comparable = [f"{name.title()}.{method}" for method in methods]
    return Program(module(first), module(second), dedent(test).strip(), comparable)
