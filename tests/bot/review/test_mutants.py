"""Which mutants a change gets."""

import ast
import textwrap

import pytest

from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import header_lines, statements
from diffproof_bot.evidence.coverage.choice import choose_mutants
from diffproof_bot.evidence.coverage.statements import Statement


def written(source, earlier=""):
    module = Module("shop.py", textwrap.dedent(source))
    old = tuple(statements(ast.parse(earlier)))
    for node in statements(module.tree):
        around = module.enclosing(module.start(node), module.end(node))
        around = tuple(around[: around.index(node)])
        yield Statement(module, node, around, tuple(header_lines(node)), old)


def mutants(body, earlier=""):
    source = "def f(a, b):\n" + textwrap.indent(body, "    ")
    return [ast.unparse(mutant.new) for mutant in choose_mutants(written(source, earlier), [], 7)]


@pytest.mark.parametrize(
    "body",
    [
        "logger.info('%s', a + 1)",
        "if a > b:\n    self.log.debug(a)\n    warnings.warn('old', stacklevel=2)",
        "if settings.DEBUG:\n    a += 1",
        "message = 'few' if a < 3 else 'many'",
        "self._cache[a] = b + 1",
        "time.sleep(a * 2)",
        "if sys.version_info >= (3, 12):\n    return a",
        "assert a < b",
        "yield f'{a + 1} rows'",
        "return 'text'",
        "return []",
        "super().__init__()",
    ],
)
def test_what_no_test_need_pin_down_has_no_mutant(body):
    assert mutants(body) == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return a < b", ["a <= b"]),
        ("return 0 <= a < b", ["0 <= a <= b"]),
        ("return a if a > b else b", ["not a > b"]),
        ("if a > b:\n    b = a", ["not a > b", "pass"]),
        ("return a.paid and b.open", ["b.open"]),
        ("return a and a.paid", ["a"]),
        ("return a * b", ["a / b"]),
        ("return a * 1", ["2"]),
        ("return a + 'x'", ["None"]),
        ("return min(a, b)", ["max(a, b)"]),
        ("raise ValueError(a + 1)", ["pass"]),
        ("catalog.login(a)", ["pass"]),
        ("a = a.strip()", ["pass"]),
        ("c = a.strip()", ["None"]),
    ],
)
def test_each_statement_gets_its_subtlest_fault_that_can_show(body, expected):
    assert mutants(body) == expected


def test_the_fault_is_put_into_what_the_change_added():
    assert mutants("return a < b and a.is_owner", earlier="return a < b") == ["a < b"]


def test_mutants_are_few_and_spread_and_one_for_a_line():
    long = "def long(a):\n" + "".join(f"    a.save({n}); a.send({n})\n" for n in range(30))
    source = f"LIMIT = 1 + 2\n{long}def short(a):\n    return a < 3\n"
    chosen = choose_mutants(written(source), [], 7)
    assert [mutant.statement.owner for mutant in chosen] == ["long"] * 6 + ["short"]
    lines = [mutant.old.lineno for mutant in chosen]
    assert len(set(lines)) == 7
    moved = choose_mutants(written(f"\n{source}"), [], 7)
    assert [mutant.old.lineno - 1 for mutant in moved] == lines
