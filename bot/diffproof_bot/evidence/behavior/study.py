"""All that running both sides shows of the targets in one project."""

import ast
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from diffproof.config import Behavior
from diffproof.semantic.changes.kinds import Renamed
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.syntax_tree import last_name
from diffproof_bot.evidence.behavior import plan
from diffproof_bot.evidence.behavior.comparison import (
    Comparison,
    may_rest_on_order,
)
from diffproof_bot.evidence.behavior.experiment import Experiment, Setting
from diffproof_bot.evidence.behavior.intent import Intent, Judgement
from diffproof_bot.evidence.behavior.orders import Orders
from diffproof_bot.evidence.behavior.records import Input, Observation
from diffproof_bot.evidence.behavior.targets import Target
from diffproof_bot.evidence.behavior.wording import reproducer
from diffproof_bot.evidence.bench import Bench
from diffproof_bot.evidence.tests.nearness import changed_lines
from diffproof_bot.evidence.tests.records import Place, Run, stem_of
from diffproof_bot.evidence.tests.trial import at_base

# Each run has another order of sets, and a small set often has the same in two of them.
_RUNS_AGAINST_CHANCE = 5


@dataclass(frozen=True)
class Proof:
    """A difference that fresh runs have confirmed."""

    experiment: Experiment
    comparison: Comparison
    origin: Observation
    """The recorded call that its input comes from."""
    judgement: Judgement
    test: str
    """A reproducer that passed on the base and failed on the head, if there is one."""


@dataclass
class Study:
    proofs: list[Proof] = field(default_factory=list[Proof])
    """The gravest first, and then the smallest."""
    compared: dict[str, list[set[Place]]] = field(default_factory=dict[str, list[set[Place]]])
    """For each target and each of its inputs, the lines of changed definitions that it ran."""
    reached: set[str] = field(default_factory=set[str])
    is_cut_short: bool = False


def by_key(targets: Iterable[Target]) -> dict[str, Target]:
    """A key is the same for any head."""
    return {f"{target.old.path}:{target.old.qualified_name}": target for target in targets}


def study(
    changes: Changes,
    targets: Mapping[str, Target],
    benches: tuple[Bench, Bench],
    first: Run,
    ignored: list[str],
    budget: Behavior,
) -> Study:
    """`benches` are the base and the head, and `first` is the run of the head's tests."""
    renamed = {c.old.name: c.new.name for c in changes if isinstance(c, Renamed)}
    orders = Orders(changes, targets)
    setting = Setting(orders, ignored, budget.budget_seconds, renamed, changes.runner)
    experiments = _searched(changes, targets, benches, first, setting, budget.max_inputs)
    written = [(path, n) for path, lines in changed_lines(changes.diff).items() for n in lines]
    edited = set(plan.edited_tests(changes, old=False))
    intent = Intent(targets, experiments, first, written, edited)
    found = Study(is_cut_short=any(experiment.is_cut_short for experiment in experiments))
    every = changes.runner.map(lambda each: _proofs(each, intent, targets, changes), experiments)
    for experiment, proofs in zip(experiments, every, strict=True):
        found.proofs += proofs
        # One that differs and was not looked at again may be noise, so it counts for nothing.
        settled = [each for each in experiment.comparisons if not each.rows]
        for each in (*settled, *(proof.comparison for proof in proofs)):
            if each.says_something:
                found.compared.setdefault(each.base.target, []).append(intent.lines_run(each))
        found.reached |= {seen.target for seen, *_ in experiment.own.seen.values()}
    found.proofs.sort(key=lambda p: (p.judgement, not p.test, _size(p.comparison)))
    return found


def _searched(
    changes: Changes,
    targets: Mapping[str, Target],
    benches: tuple[Bench, Bench],
    first: Run,
    setting: Setting,
    most_inputs: int,
) -> list[Experiment]:
    """With the head's tests, and then with those that only the base has in that form."""
    base, head = benches
    chosen = plan.for_the_heads_tests(targets, first, most_inputs)
    now = Experiment(setting, chosen, base.with_tests_of(head), head, are_heads_tests=True)
    share = max(1, most_inputs // len(targets))

    def with_the_bases(tests: Iterable[str], most_spare: int) -> Experiment:
        older = plan.for_the_bases_tests(set() if chosen.tests is None else tests, most_spare)
        return Experiment(setting, older, base, head.with_tests_of(base), are_heads_tests=False)

    edited = set(plan.edited_tests(changes, old=True))
    experiments = [now, with_the_bases(edited, share // 5 + 1)]
    changes.runner.map(Experiment.search, experiments)
    # A test file that imports something new does not load on the base. Its old version does.
    unrun = now.head.run.cases.keys() - now.base.run.collected if now.head.seen else ()
    older = {
        at_base(test, changes.diff)
        for test in unrun
        if changes.diff.old_path(test.partition("::")[0])
    }
    experiments.append(with_the_bases((t for t in older if stem_of(t) not in edited), share))
    experiments[-1].search()
    return experiments


def _proofs(
    experiment: Experiment, intent: Intent, targets: Mapping[str, Target], changes: Changes
) -> list[Proof]:
    """Once a function's noise is known, a difference that it hid gets a second round."""
    found: list[Proof] = []
    needed = partial(_runs_needed, experiment=experiment, intent=intent, targets=targets)
    for attempt in (1, 2):
        shown = {(proof.comparison.base.target, proof.judgement) for proof in found}
        suspects = experiment.suspects(lambda each: (intent.of(each, experiment), *_size(each)))
        suspects = [
            each
            for each in suspects
            if not any(
                (each.base.target, j) in shown
                for j in Judgement
                if j <= intent.of(each, experiment)
            )
            and (attempt == 1 or (each.rows and each.has_equal_inputs and each.noise))
        ]
        tests = {
            each.base.input: _test_for(each, experiment, targets, changes) for each in suspects
        }
        for each in _confirmed(suspects, experiment, needed, set(filter(None, tests.values()))):
            test = tests[each.base.input]
            holds = experiment.base.passes.get(test) and experiment.head.passes.get(test) is False
            origin = experiment.base.seen.get(Input(each.base.call, "[]"), [each.base])[0]
            found.append(
                Proof(experiment, each, origin, intent.of(each, experiment), test if holds else "")
            )
    return found


def _test_for(
    each: Comparison, experiment: Experiment, targets: Mapping[str, Target], changes: Changes
) -> str:
    target = targets[each.base.target]
    module = changes.base.import_path.module_name(target.old.path)
    test = reproducer(each, target, module) if each.rows else ""
    return "" if f"{experiment.base.bench.home}/" in test else test  # It would pass only there.


def _confirmed(
    suspects: list[Comparison],
    experiment: Experiment,
    runs_needed: Callable[[Comparison], int],
    tests: set[str],
) -> list[Comparison]:
    sure: list[Comparison] = []
    attempt = 0
    while suspects:
        attempt += 1
        again = experiment.confirmed(suspects, attempt, tests if attempt == 1 else ())
        standing = [each for each in again if each.rows and each.has_equal_inputs]
        sure += (each for each in standing if runs_needed(each) <= attempt)
        suspects = [each for each in standing if runs_needed(each) > attempt]
    return sure


def _runs_needed(
    each: Comparison, experiment: Experiment, intent: Intent, targets: Mapping[str, Target]
) -> int:
    """More than one where it may rest on the order of a set, or no copy could repeat the call."""
    if intent.of(each, experiment) is Judgement.INTENDED:  # A test bears it out.
        return 1
    copies, target = (
        experiment.base.seen.get(Input(each.base.call, "[]")),
        targets[each.base.target],
    )
    if each.base.is_in_place and (not copies or copies[-1].lost):
        return _RUNS_AGAINST_CHANCE
    if each.base.error or each.head.error or each.head.lost:
        return 1
    nodes = (n for d in (target.old, *target.changed) for top in d.nodes for n in ast.walk(top))
    has_a_set = any(map(_makes_a_set, nodes)) or any(r[:1] == "{" for r in each.base.given.values())
    return _RUNS_AGAINST_CHANCE if has_a_set or may_rest_on_order(each) else 1


def _makes_a_set(node: ast.AST) -> bool:
    is_call = isinstance(node, ast.Call) and last_name(node.func) in ("set", "frozenset", "hash")
    return is_call or isinstance(node, ast.Set | ast.SetComp)


def _size(each: Comparison) -> tuple[int, ...]:
    """Less is easier to read."""
    texts = [text for _, _, text in each.base.arguments]
    unwritten = sum(text.imports is None for text in texts)
    length = sum(len(text.text) for text in texts)
    return unwritten, len(each.base.lenders), length + 20 * len(each.base.steps)
