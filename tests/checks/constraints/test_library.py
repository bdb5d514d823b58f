"""The rules for builtins, operators and the standard library, held against the interpreter."""

import collections
import datetime
import decimal
import io
import itertools
import logging
import operator
import pathlib
import pkgutil
import re
import warnings

import pytest

from diffproof.checks.constraints.library import classes, signatures, stubs
from diffproof.checks.constraints.solver.bounds import Solver
from diffproof.checks.constraints.solver.constraints import (
    Conflict,
    Subtype,
)
from diffproof.checks.constraints.solver.types import ANYTHING, NOTHING, Applied, Kind
from tests.checks.constraints.programs import alarms

SAMPLES = [
    *("None", "True", "1", "0.001", "1j", "'a'", "b'a'", "bytearray(b'a')", "memoryview(b'a')"),
    *("[1]", "(1,)", "{1}", "frozenset([1])", "{1: 1}", "range(1)", "collections.deque([1])"),
    *("collections.Counter([1])", "collections.OrderedDict(a=1)", "decimal.Decimal(1)"),
    *("datetime.date(2000, 1, 1)", "datetime.datetime(2000, 1, 1)", "datetime.timedelta(1)"),
    *(
        "pathlib.Path('a')",
        "re.compile('a')",
        "re.match('a', 'a')",
        "io.StringIO()",
        "io.BytesIO()",
    ),
]
MODULES = {one.__name__: one for one in (collections, datetime, decimal, io, pathlib, re)}
OPERATIONS = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "truediv",
    "//": "floordiv",
    "%": "mod",
    "**": "pow",
    "<<": "lshift",
    ">>": "rshift",
    "^": "xor",
    "&": "and_",
    "|": "or_",
    "<": "lt",
}
REFUSALS = (TypeError, AttributeError)


def sample(text):
    return eval(text, dict(MODULES))  # diffproof: ignore[SEC001]


def decide(overloads, values):
    """The type of the result, or None if the table refuses the call."""
    result = overloads.result(tuple(classes.plain(type(value)) for value in values))
    return None if isinstance(result, Conflict) else result


def disagreement(overloads, function, texts):
    values = [sample(text) for text in texts]
    expected = decide(overloads, values)
    try:
        with warnings.catch_warnings(action="ignore"):
            result = function(*values)
    except Exception:
        return None
    if expected is None:
        return f"{texts} is refused, but gives {result!r}"
    is_stated = expected not in (ANYTHING, NOTHING)
    if is_stated and Solver().add(Subtype(classes.plain(type(result)), expected)):
        return f"{texts} gives {result!r}"
    return None


def argument_lists(overloads):
    """Every class in every position, beside arguments that the table accepts."""
    for signature in overloads.signatures:
        count = len(signature.parameters) + 2 * (signature.rest != ANYTHING)
        fitting = [
            next(
                text
                for text in ["1", "'a'", *SAMPLES]
                if not Solver().add(
                    Subtype(classes.plain(type(sample(text))), signature.parameter(at))
                )
            )
            for at in range(count)
        ]
        yield from (fitting[:length] for length in range(count + 1))
        for at, text in itertools.product(range(count), SAMPLES):
            yield [*fitting[:at], text]
            yield [*fitting[:at], text, *fitting[at + 1 :]]


@pytest.mark.parametrize("symbol", sorted(signatures.OPERATORS))
def test_an_operator_is_refused_exactly_where_python_refuses_it(symbol):
    overloads = signatures.overloads(signatures.OPERATORS[symbol])
    function = getattr(operator, OPERATIONS[symbol])
    pairs = list(itertools.product(SAMPLES, repeat=2))
    assert not list(filter(None, (disagreement(overloads, function, pair) for pair in pairs)))
    for pair in pairs:
        values = [sample(text) for text in pair]
        depends_on_values = symbol in ("%", "<") or {"date", "datetime"} == {
            type(v).__name__ for v in values
        }
        is_newer = symbol == "^" and {type(v).__name__ for v in values} == {"Counter"}
        if decide(overloads, values) is not None and not (depends_on_values or is_newer):
            function(*values)


def test_functions(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    wrong = []
    # `open(1)` would close our own output, and `sleep(1)` take its time.
    for name in sorted(signatures.FUNCTIONS.keys() - {"builtins.open", "time.sleep"}):
        overloads, function = signatures.of_function(name), pkgutil.resolve_name(name)
        found = (disagreement(overloads, function, texts) for texts in argument_lists(overloads))
        wrong += [f"{name}: {one}" for one in found if one]
    assert not wrong


def test_methods(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    makers = {
        classes.kind_of(type(sample(text))).name: lambda t=text: sample(t) for text in SAMPLES
    }
    makers["Logger"] = lambda: logging.Logger("quiet", logging.CRITICAL + 1)
    makers["TextIOWrapper"] = lambda: io.TextIOWrapper(io.BytesIO(), "utf-8")
    makers["BufferedRandom"] = lambda: io.BufferedRandom(io.BytesIO())
    wrong = []
    for name, text in signatures.METHODS.items():
        cls, method = name.split(".")
        overloads = signatures.overloads(text)
        for texts in argument_lists(overloads):
            if found := disagreement(overloads, getattr(makers[cls](), method), texts):
                wrong.append(f"{name}: {found}")
    for name, text in signatures.ATTRIBUTES.items():
        cls, attribute = name.split(".")
        assert classes.plain(type(getattr(makers[cls](), attribute))) == signatures.parse(text)
    assert not wrong


@pytest.mark.parametrize(
    "use",
    [
        *("len(x)", "sum(x)", "sorted(x)", "list(x)", "set(x)", "dict(x)", "max(x)", "abs(x)"),
        *(
            "round(x)",
            "int(x)",
            "float(x)",
            "range(x)",
            "next(x)",
            "list(reversed(x))",
            "-x",
            "x()",
        ),
        *("list(enumerate(x))", "list(zip(x, x))", "any(x)", "divmod(x, 1)", "min(x, 1)", "{x}"),
        *(
            "','.join(x)",
            "b','.join(x)",
            "x[0]",
            "x[:1]",
            "x['a']",
            "'abc'[x]",
            "[1, 2][x]",
            "[*x]",
        ),
        *("1 in x", "x in 'a'", "x in b'a'", "x in {1: 1}", "f'{x:.2f}'", "f'{x:>4}'", "'%d' % x"),
        *("x.append", "x.upper", "x.items", "json.dumps([x])", "print(**x)", "x + x", "x * 2"),
    ],
)
def test_the_walk_flags_a_use_only_if_it_raises(use):
    """And it flags at least one of the samples, or this would show nothing."""
    header = f"import json, {', '.join(MODULES)}\ndef use(x):\n    return {use}\n"
    calls = "".join(f"def case{n}():\n    use({text})\n" for n, text in enumerate(SAMPLES))
    namespace = {}
    exec(header + calls, namespace)  # diffproof: ignore[SEC001]
    lines = {max(step.line for step in alarm.steps) for alarm in alarms(header + calls)}
    flagged = {(line - 5) // 2 for line in lines}
    assert flagged
    for number in flagged:
        with pytest.raises((*REFUSALS, LookupError, ValueError)):
            namespace[f"case{number}"]()


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("shlex.split", "list[str]"),
        ("textwrap.dedent", "str"),
        ("pathlib.Path.is_symlink", "bool"),
        ("pickle.loads", "any"),
        ("numpy.array", "any"),
        ("shlex.no_such_function", "any"),
    ],
)
def test_results_are_read_from_typeshed(name, result):
    assert stubs.result_of(name) == signatures.parse(result)


def test_no_answer_about_a_class_of_the_repository_is_kept():
    """The class may have gained a method by the daemon's next run."""
    methods = set()
    amount = Applied(Kind("Amount", methods.__contains__))
    overloads = signatures.of_function("builtins.chr")
    assert isinstance(overloads.result((amount,)), Conflict)
    methods.add("__index__")
    assert overloads.result((amount,)) == classes.plain(str)
