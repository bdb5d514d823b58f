"""Which tests to run for the targets, and how many inputs each may try."""

import ast
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from diffproof.git import paths
from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.changes.kinds import Added, DocstringChanged
from diffproof.semantic.changes.listing import Changes
from diffproof_bot.evidence.behavior.targets import Target
from diffproof_bot.evidence.tests.records import Case, Place, Run

MADE_UP = "(made up)"
"""Stands for the test of a call that no test makes."""
_MOST_TESTS, _MOST_FILES = 200, 3
# Of the suite's time, what the chosen tests may take; but a short suite can be run whole.
_SHARE_OF_THE_SUITE, _LEAST_SECONDS = 0.1, 1.0
_MOST_FOR_A_TEST = 1000


@dataclass
class Plan:
    tests: set[str] | None = field(default_factory=set[str])
    """None for all, where the test command does not name them."""
    files: set[str] = field(default_factory=set[str])
    allowances: dict[str, dict[str, int]] = field(default_factory=dict[str, dict[str, int]])
    """For each target and test."""
    untested: set[str] = field(default_factory=set[str])
    most_spare: int = 0
    """For each target, the inputs that tests with no allowance may try together."""
    calls_in_a_test: int = 10


def lines_of(defined: Defined) -> set[Place]:
    spans = (
        range(min(n.lineno for n in (node, *getattr(node, "decorator_list", ()))), end + 1)
        for node in defined.nodes
        if isinstance(node, ast.stmt | ast.expr) and (end := node.end_lineno)
    )
    return {(defined.path, line) for span in spans for line in span}


def for_the_heads_tests(targets: Mapping[str, Target], first: Run, most_inputs: int) -> Plan:
    """A test that runs a target's lines in a way of its own comes first, and gets the most."""
    if not first.collected:
        quota = max(1, most_inputs // len(targets) // 2)
        allowances = {key: {MADE_UP: quota} for key in targets}
        tests = None if first.unlisted_passes else set[str]()
        return Plan(tests, set(), allowances, set(targets), most_spare=quota)
    passed = [case for case in first.with_outcome("passed") if case.id in first.collected]
    ranks = {key: _ranked(target, passed) for key, target in targets.items()}
    chosen = _affordable(ranks.values(), passed)
    plan = Plan(chosen, {test.partition("::")[0] for test in chosen})
    weights = {key: {t: 1 / rank for t, rank in ranks[key].items() if t in chosen} for key in ranks}
    shares: dict[str, float] = {}
    for key, target in targets.items():
        if not first.lines_run.isdisjoint(_body_of(target.new)) and passed:
            weights[key][""] = 0.5
            plan.files |= set() if plan.files else {passed[0].path}
        is_edited = target.new in target.changed
        shares[key] = (3 if is_edited else 1) * bool(weights[key])
        if not weights[key] and (is_edited or not chosen):
            plan.untested.add(key)
            weights[key][MADE_UP] = shares[key] = 1
    # A tenth is for the recorded calls, and the rest for their variations.
    pairs = max(1, sum(map(len, weights.values())))
    plan.calls_in_a_test = max(2, most_inputs // 10 // pairs)
    for key, each in weights.items():
        inputs = 0.9 * most_inputs * shares[key] / (sum(shares.values()) or 1)
        scale = inputs / (sum(each.values()) or 1)
        plan.allowances[key] = {t: min(_MOST_FOR_A_TEST, int(scale * w)) for t, w in each.items()}
    return plan


def _body_of(defined: Defined) -> set[Place]:
    starts = (getattr(node, "body", [node])[0].lineno for node in defined.nodes)
    first = min(starts, default=0)
    return {place for place in lines_of(defined) if place[1] >= first > defined.line}


def _ranked(target: Target, passed: Sequence[Case]) -> dict[str, int]:
    """Each test that reaches it, with its place among those that run the same lines."""
    own = lines_of(target.new)
    behind = set[Place]().union(*map(lines_of, target.changed))
    alike: Counter[object] = Counter()
    siblings: Counter[object] = Counter()
    ranks: dict[str, int] = {}
    for case in passed:
        if not own.isdisjoint(case.lines_run):
            route = frozenset(case.lines_run) & (own | behind)
            stem = route, case.id.partition("[")[0]
            siblings[stem] += 1
            alike[route] += siblings[stem] == 1
            ranks[case.id] = alike[route] + 2 * (siblings[stem] - 1)
    return ranks


def _affordable(ranks: Collection[dict[str, int]], passed: Sequence[Case]) -> set[str]:
    best: dict[str, int] = defaultdict(lambda: len(passed) * 3)
    for test, rank in (item for each in ranks for item in each.items()):
        best[test] = min(best[test], rank)
    seconds = {case.id: case.seconds for case in passed}
    left = max(_LEAST_SECONDS, _SHARE_OF_THE_SUITE * sum(seconds.values()))
    chosen = {min(each, key=lambda test: seconds[test] * each[test]) for each in ranks if each}
    files = {test.partition("::")[0] for test in chosen}
    for test in sorted(best, key=lambda test: (best[test], seconds[test])):
        # A file takes long to collect, so only a test of a new way through the code adds any more.
        file = test.partition("::")[0]
        is_cheap = file in files or len(files) < _MOST_FILES * (3 if best[test] == 1 else 1)
        if is_cheap and seconds[test] <= left and len(chosen) < _MOST_TESTS:
            left -= seconds[test]
            chosen.add(test)
            files.add(file)
    return chosen


def for_the_bases_tests(ids: Iterable[str], most_spare: int) -> Plan:
    """Which of them reach a target is not known beforehand."""
    tests = set(sorted(ids)[:_MOST_TESTS])
    return Plan(tests, {test.partition("::")[0] for test in tests}, most_spare=most_spare)


def edited_tests(changes: Changes, *, old: bool) -> Iterator[str]:
    """The ids, less their parameters, of one side's tests that the other lacks or has otherwise."""
    for change in changes.by_name():
        defined = change.old if old else change.new
        if (
            not defined
            or isinstance(change, DocstringChanged)
            or (old and isinstance(change, Added))
        ):
            continue
        is_test = defined.kind in ("function", "method") and defined.name.startswith("test")
        if is_test and paths.is_test(defined.path):
            yield f"{defined.path}::{defined.qualified_name.replace('.', '::')}"
