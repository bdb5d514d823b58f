"""The solver alone. Each layer has cases that the layers before it cannot decide."""

import subprocess
import sys

import pytest

from diffproof.assist.infer.usage import Uses
from diffproof.checks.constraints.solver import smt
from diffproof.checks.constraints.solver.bounds import Solver
from diffproof.checks.constraints.solver.constraints import (
    CallableWith,
    Disjunction,
    Equal,
    HasAttribute,
    Subtype,
)
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Guards
from diffproof.checks.constraints.solver.terms import Limits, Symbol, combine, evaluate, extent
from diffproof.checks.constraints.solver.types import (
    ANYTHING,
    NOTHING,
    Applied,
    Kind,
    Record,
    Signature,
    Variable,
    members,
    union,
)
from diffproof.checks.constraints.solver.witness import UndecidedError, witnesses

INT = Applied(Kind("int", {"real"}.__contains__))
BOOL = Applied(Kind("bool", {"real"}.__contains__, frozenset([INT.kind])))
STR = Applied(Kind("str", {"upper"}.__contains__))
LIST = Kind("list", {"__iter__", "append"}.__contains__)


def list_of(element):
    return Applied(LIST, (element,))


def result_of(solver, callee, *arguments):
    result = Variable()
    return solver.add(CallableWith(callee, arguments, result)) or solver.solution(result)


def test_the_solver_knows_nothing_of_syntax_and_loads_z3_only_when_asked():
    script = """
import pathlib, sys
from diffproof.checks.constraints import solver
from diffproof.checks.constraints import check
files = pathlib.Path(solver.__file__).parent.glob("*.py")
print("z3" in sys.modules, any("import ast" in file.read_text() for file in files))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["False", "False"]


class TestUnification:
    def test_it_ties_variables_together_through_generics(self):
        solver, a, b = Solver(), Variable(), Variable()
        assert not solver.add(Equal(list_of(a), list_of(b)))
        assert not solver.add(Equal(b, INT))
        assert solver.solution(a) == INT
        assert solver.add(Equal(a, STR))

    def test_it_fixes_the_element_of_a_mutable_generic(self):
        """Bounds alone would widen the element to `int | str`, and accept the call."""
        element = Variable("T")
        append = Signature((list_of(element), element), ANYTHING, generic=(element,))
        assert result_of(Solver(), append, list_of(INT), BOOL) == ANYTHING
        assert result_of(Solver(), append, list_of(INT), STR).argument == 1

    def test_a_type_that_contains_itself_is_no_error(self):
        solver, tree = Solver(), Variable()
        assert not solver.add(Equal(tree, list_of(tree)))
        assert solver.solution(tree) == NOTHING

    def test_a_variable_hands_its_bounds_to_what_it_is_bound_to(self):
        solver, a = Solver(), Variable()
        solver.add(HasAttribute(a, "upper"))
        assert solver.add(Equal(a, INT))


class TestBounds:
    def test_a_variable_takes_values_of_several_types(self):
        """Unification would refuse the second."""
        solver, element = Solver(), Variable()
        assert not solver.add(Subtype(INT, element))
        assert not solver.add(Subtype(STR, element))
        assert solver.solution(list_of(element)) == list_of(union([INT, STR]))

    @pytest.mark.parametrize("value_first", [True, False])
    def test_a_value_meets_a_use_at_the_end_of_a_chain(self, value_first):
        solver, a, b = Solver(), Variable(), Variable()
        first, last = [Subtype(INT, a), HasAttribute(b, "upper")][:: 1 if value_first else -1]
        assert not solver.add(first)
        assert not solver.add(Subtype(a, b))
        assert solver.add(last)

    def test_each_call_of_a_generic_function_is_solved_apart(self):
        solver, element = Solver(), Variable("T")
        iterable = Record((("__iter__", element),))
        first = Signature((iterable,), element, generic=(element,))
        assert result_of(solver, first, list_of(INT)) == INT
        assert result_of(solver, first, list_of(STR)) == STR

    def test_a_cycle_comes_to_its_fixpoint(self):
        solver, even, odd = Solver(), Variable(), Variable()
        for pair in [(even, odd), (odd, even), (INT, even), (STR, odd), (list_of(odd), even)]:
            assert not solver.add(Subtype(*pair))
        assert {one.kind for one in members(solver.solution(odd))} == {INT.kind, STR.kind, LIST}

    def test_a_conflict_leaves_no_trace(self):
        solver, a = Solver(), Variable()
        solver.add(Subtype(a, INT))
        assert solver.add(Subtype(union([BOOL, STR]), a))
        assert solver.solution(a) == NOTHING

    def test_a_disjunction_commits_only_when_one_option_is_left(self):
        solver, a, b, result = Uses(), Variable(), Variable(), Variable()
        overloads = [Signature((one, one), one) for one in (INT, STR)]
        for arguments in [(a, STR), (b, ANYTHING)]:
            calls = tuple(CallableWith(one, arguments, result) for one in overloads)
            assert not solver.add(Disjunction(calls))
        assert (solver.upper_bounds(a), solver.upper_bounds(b)) == ([STR], [])
        assert solver.add(
            Disjunction(tuple(CallableWith(o, (INT, STR), result) for o in overloads))
        )


def integer(name, **limits):
    return Symbol(name, True, Limits(**limits))


class TestGuards:
    def test_the_arms_of_a_branch_join_to_what_stood_before_it(self):
        guards = Guards()
        before, test = guards.either(guards.fresh(), guards.fresh()), guards.fresh()
        assert guards.either(guards.both(before, test), guards.both(before, -test)) == before

    def test_thresholds_on_one_term_imply_each_other_in_any_order(self):
        guards, n = Guards(), integer("n")
        nine, two, five = (guards.less(limit, n) for limit in (9, 2, 5))
        assert guards.implies(nine, five) and guards.implies(five, two)
        assert guards.less(n, 6) == -five and not guards.implies(two, five)

    def test_whatever_keeps_the_paths_that_do_not_depend_on_an_atom(self):
        guards = Guards()
        chosen, other = guards.fresh(), guards.fresh()
        assert guards.whatever({1}, guards.either(chosen, other)) == chosen
        assert guards.whatever({1}, guards.both(chosen, other)) == NEVER


class TestArithmetic:
    def test_only_z3_finds_values_for_related_symbols(self, monkeypatch):
        guards, a, b = Guards(), integer("a", ge=2, le=50), integer("b", ge=2, le=50)
        guard = guards.equal(combine("*", a, b), 391)
        assert sorted(next(witnesses(guards, guard)).values.values()) == [17, 23]
        monkeypatch.setattr(smt, "solve", lambda *_: "unknown")
        with pytest.raises(UndecidedError):
            next(witnesses(guards, guard))

    def test_only_z3_rules_out_each_side_of_a_disjunction(self):
        guards, a, b, c = Guards(), integer("a"), integer("b"), integer("c")
        ordered = guards.both(guards.less(a, b), guards.less(b, c))
        guard = guards.both(ordered, guards.either(guards.less(c, a), guards.equal(a, c)))
        assert guard not in (ALWAYS, NEVER)
        assert not list(witnesses(guards, guard))

    @pytest.mark.parametrize("operator", ["//", "%"])
    @pytest.mark.parametrize(("left", "right"), [(7, -2), (-7, 2), (-7, -2), (7, 2)])
    def test_z3_divides_as_python_does(self, operator, left, right):
        guards, a, b = Guards(), integer("a"), integer("b")
        term = combine(operator, a, b)
        given = guards.both(guards.equal(a, left), guards.equal(b, right))
        differs = -guards.equal(term, evaluate(term, {a: left, b: right}))
        assert smt.solve(guards, guards.both(given, differs), [a, b]) == "impossible"

    def test_an_answer_that_floats_do_not_bear_out_is_undecided(self):
        guards, x = Guards(), Symbol("x", False, Limits(gt=0))
        with pytest.raises(UndecidedError):
            next(witnesses(guards, guards.equal(combine("*", x, x), 2)))

    def test_hard_arithmetic_runs_into_the_resource_limit(self):
        guards = Guards()
        a, b, c = (combine("*", combine("*", n, n), n) for n in (integer(n, ge=1) for n in "abc"))
        with pytest.raises(UndecidedError):
            next(witnesses(guards, guards.equal(combine("+", a, b), c)))

    @pytest.mark.parametrize("operator", ["+", "-", "*", "/", "//", "%", "min", "max"])
    @pytest.mark.parametrize("lows", [(-3, 1), (0, 2), (-5, -4), (2, -1)])
    def test_an_extent_holds_every_value(self, operator, lows):
        a, b = (integer("n", ge=low, le=low + 3) for low in lows)
        term = combine(operator, a, b)
        least, most = extent(term)
        for x in range(lows[0], lows[0] + 4):
            for y in filter(None, range(lows[1], lows[1] + 4)):
                assert least <= evaluate(term, {a: x, b: y}) <= most

    @pytest.mark.parametrize(
        ("limits", "is_integer", "example"),
        [
            (Limits(ge=50, le=70, multiple_of=24), True, None),
            (Limits(ge=50, le=72, multiple_of=24), True, 72),
            (Limits(gt=0, lt=1), True, None),
            (Limits(gt=0, lt=1), False, 0.5),
            (Limits(ge=0.25, le=0.35, multiple_of=0.1), False, 0.3),
            (Limits(lt=-3), True, -4),
        ],
    )
    def test_limits_give_an_example_if_there_is_one(self, limits, is_integer, example):
        assert limits.example(is_integer) == example
