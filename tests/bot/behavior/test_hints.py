"""The inputs that the code of both sides suggests."""

import ast
import re
import textwrap

import pytest

from diffproof_bot.evidence.behavior.hints import hints_for
from diffproof_bot.evidence.behavior.targets import targets_of
from tests.gate.test_scope import job_of


def hints(repo, code, old, new, others=None):
    """Those of the function `f`, after one edit."""
    repo.commit({"lib.py": code} | (others or {}))
    repo.replace("lib.py", old, new)
    repo.git("add", "-A")
    with job_of(repo) as job:
        [target] = [t for t in targets_of(job.changes[0]) if t.old.name in ("f", "__init__")]
        return hints_for(job.changes[0], target)


def constants(*arguments):
    return [ast.literal_eval(source) for source in hints(*arguments).constants]


def test_constants_come_from_the_change_first_and_never_from_messages(repo):
    code = '''
        from limits import HOUR
        KINDS = frozenset({"eu", "us"})

        def deep(x):
            return x == "three deep"

        def inner(x):
            return x.startswith("True") or deep(x)

        def helper(x):
            return x is None or inner(x)

        def f(x, kind):
            """Text."""
            log.info("starting", 77)
            if kind not in KINDS:
                raise ValueError("bad")
            if x > 2 * HOUR:
                return f"late {x}"
            return helper(x) or 12
    '''
    found = constants(repo, code, "2 * HOUR", "3 * HOUR", {"limits.py": "HOUR = 60 * 60\n"})
    assert found == [10800, 7200, "eu", "us", None, "True"]


def test_the_constant_of_an_edited_comparison_comes_first(repo):
    code = "def f(a, b):\n    if a == 1:\n        return 0\n    return b >= 40\n"
    assert constants(repo, code, ">=", ">") == [40, 1]


def test_a_changed_table_gives_the_entries_that_differ(repo):
    code = "RATES = {'de': 19, 'fr': 20}\ndef f(country):\n    return RATES[country]\n"
    assert set(constants(repo, code, "'fr': 20", "'it': 22")[:4]) == {"fr", "it", 20, 22}


def test_a_changed_docstring_gives_its_examples(repo):
    code = 'def f(text):\n    """Reads "7".\n    """\n    return int(text)\n'
    new = '>>> f("1,000")\n    """\n    return float'
    found = hints(repo, code, '"""\n    return int', new)
    assert found.constants == ("'1,000'",)
    assert found.calls == ("(('1,000',), {})",)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (r'r"^\d{3,5}$"', r'r"^\d{3,4}$"'),
        (r'r"^[a-z]+\Z"', r'r"^[a-z]+$"'),
        (r'r"(LEFT|CROSS)\s+JOIN\b"', r'r"(LEFT|CROSS|FULL)\s+JOIN\b"'),
        ('"yes|no", re.I', '"yes|no"'),
    ],
)
def test_a_changed_pattern_gives_a_text_that_only_one_side_matches(repo, old, new):
    code = f"import re\nRULE = re.compile({old})\ndef f(text):\n    return RULE.search(text)\n"
    text = constants(repo, code, old, new)[0]
    before, after = (eval(f"re.compile({each})", {"re": re}) for each in (old, new))
    assert bool(before.search(text)) != bool(after.search(text))


@pytest.mark.parametrize("pattern", ["(a*)*(a*)*(a*)*a{50}b", "(unclosed"])
def test_a_pattern_that_hangs_or_is_broken_costs_only_its_examples(repo, pattern, monkeypatch):
    monkeypatch.setattr("diffproof_bot.evidence.behavior.hints._PATTERN_SECONDS", 0.3)
    code = "import re\ndef f(text):\n    return re.match('x', text) or text == 'end'\n"
    assert "end" in constants(repo, code, "'x'", repr(pattern))


@pytest.mark.parametrize(
    ("code", "old", "new"),
    [
        ("def f(a):\n    return 0 if a >= FREE else 499\nFREE = 4250", ">=", ">"),
        ("def f(a):\n    return a * 3 + 7 > 100\n", "> 100", ">= 100"),
        ("def f(a, b):\n    n = a * 12\n    return n - b > 500 and b > 7", "> 500", ">= 500"),
        ("def f(a):\n    return a % 4 == 0 and a % 100 != 0 or a % 400 == 0", "400", "800"),
        ("def f(a: float):\n    return a < 0.25", "0.25", "0.2"),
        ("def f(a, b=False):\n    return b and a > 90", "> 90", "> 91"),
        ("def f(a, b):\n    if a != 'air':\n        return 0\n    return b < 31", "<", "<="),
        ("def f(a):\n    if a < 70:\n        return 1\n    return 2", "a < 70", "not a > 70"),
        ("def g(n):\n    return n > 64\ndef f(a):\n    return g(a - 5)", "- 5", "- 6"),
        ("TOP = 9\ndef f(a):\n    return a // 7 == TOP", "= 9", "= 10"),
    ],
)
def test_the_first_solution_tells_the_two_sides_apart(repo, code, old, new):
    solution = hints(repo, code, old, new).solutions[0]
    arguments = {name: ast.literal_eval(source) for name, source in solution.items()}
    results = []
    for text in (code, code.replace(old, new)):
        exec(text, names := {})
        results.append(names["f"](**arguments))
    assert results[0] != results[1]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("self.limit > 5", {"self.limit": "5"}),
        ("rows['n'] > 5", {"rows['n']": "5"}),
        ("len(rows) > 5", {"len(rows)": "5"}),
        ("any(row.age > 5 for row in rows)", {"rows[0].age": "5"}),
    ],
)
def test_a_solution_may_be_for_a_part_of_a_parameter(repo, condition, expected):
    code = f"class A:\n    def f(self, rows):\n        return {condition}\n"
    assert hints(repo, code, ">", ">=").solutions[0] == expected


@pytest.mark.parametrize(
    ("old", "new"), [("a > 3", "3 < a"), ("a > 3", "not a <= 3"), ("b < c", "b <= c")]
)
def test_equal_conditions_and_values_that_need_not_be_numbers_have_no_solution(repo, old, new):
    assert hints(repo, f"def f(a, b, c):\n    return {old}\n", old, new).solutions == ()


def test_code_too_large_to_read_still_gets_its_other_hints(repo):
    squares = "    n = n * n\n" * 80 + "".join(
        f"    if a == {n}:\n        a += b\n" for n in range(300)
    )
    code = f"def f(a, b):\n    n = 99\n{squares}    return {' + '.join('a' * 900)} > n + 4711\n"
    assert constants(repo, code, "4711", "4712")[:2] == [4712, 4711]


def test_calls_are_those_of_this_function_whose_required_arguments_are_literal(repo):
    users = """
        import lib
        from lib import f as fee
        SIZE = (2, 3)
        def use(x, other):
            fee(n=x), fee(2, **x), fee(3, unit=x)
            return fee(1, unit="kg"), lib.f(SIZE), fee(x), fee(*x), other.f(8), fee(1e999)
    """
    others = {"use.py": textwrap.dedent(users), "test_it.py": "import lib\nlib.f([None])\n"}
    found = hints(repo, "def f(n, unit=''):\n    return n\n", "return n", "return [n]", others)
    assert found.calls == (
        "((3,), {})",
        "((1,), {'unit': 'kg'})",
        "(((2, 3),), {})",
        "(([None],), {})",
    )


def test_the_calls_of_a_class_are_those_of_its_constructor(repo):
    code = "class A:\n    def __init__(self, n):\n        self.n = n\nONE = A(1)\n"
    assert hints(repo, code, "= n", "= -n").calls == ("((1,), {})",)
