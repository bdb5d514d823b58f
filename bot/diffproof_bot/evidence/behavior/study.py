"""All that running both sides shows of the targets in one project."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from diffproof.config import Behavior
from diffproof.git import paths
from diffproof.semantic.changes.kinds import Renamed
from diffproof.semantic.changes.listing import Changes
from diffproof_bot.evidence.behavior import plan
from diffproof_bot.evidence.behavior.comparison import (
    GONE,
    OUTCOME,
    RETURNS,
    Comparison,
    Row,
    may_rest_on_order,
)
from diffproof_bot.evidence.behavior.experiment import Experiment, Setting
from diffproof_bot.evidence.behavior.intent import Intent, Judgement
from diffproof_bot.evidence.behavior.orders import Orders, source_of
from diffproof_bot.evidence.behavior.records import Input, Observation
from diffproof_bot.evidence.behavior.targets import Target
from diffproof_bot.evidence.behavior.versions import is_special
from diffproof_bot.evidence.behavior.wording import reproducer
from diffproof_bot.evidence.bench import Bench
from diffproof_bot.evidence.tests.nearness import changed_lines
from diffproof_bot.evidence.tests.records import Place, Run

# Each run has another order of sets, and a small set often has the same in two of them.
_RUNS_FOR_SETS = 5
_A_SET = re.compile(r"\b(frozen)?set\(|\{[^:{}]+\}(?![^\n]*[\"'])|\bhash\(")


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
    for experiment in experiments:
        found.proofs += (proofs := _proofs(experiment, intent, targets, changes))
        # One that differs and was not looked at again may be noise, so it counts for nothing.
        settled = [each for each in experiment.comparisons if not each.rows]
        for each in (*settled, *(proof.comparison for proof in proofs)):
            if each.says_something:
                found.compared.setdefault(each.base.target, []).append(intent.lines_run(each))
        found.reached |= {seen.target for seen, *_ in experiment.own.seen.values()}
        found.proofs += _of_removals(experiment, targets, changes)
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
    if chosen.files or chosen.untested or chosen.tests is None:
        now.search()
    unrun = now.head.run.cases.keys() - now.base.run.collected if now.head.seen else ()
    share = most_inputs // len(targets) // (1 if unrun else 5)
    older = plan.for_the_bases_tests(changes, unrun, max(1, share))
    if not older.tests or chosen.tests is None:
        return [now]
    before = Experiment(setting, older, base, head.with_tests_of(base), are_heads_tests=False)
    before.search()
    return [now, before]


def _proofs(
    experiment: Experiment, intent: Intent, targets: Mapping[str, Target], changes: Changes
) -> list[Proof]:
    """Once a function's noise is known, a difference that it hid gets a second round."""
    found: list[Proof] = []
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
        for each in _confirmed(suspects, experiment, targets, set(filter(None, tests.values()))):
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
    targets: Mapping[str, Target],
    tests: set[str],
) -> list[Comparison]:
    sure: list[Comparison] = []
    for attempt in range(1, _RUNS_FOR_SETS + 1):
        if suspects:
            again = experiment.confirmed(suspects, attempt, tests if attempt == 1 else ())
            suspects = [each for each in again if each.rows and each.has_equal_inputs]
            sure += (
                e for e in suspects if not _may_be_chance(e, experiment, targets[e.base.target])
            )
            suspects = [each for each in suspects if each not in sure]
    return [*sure, *suspects]


def _may_be_chance(each: Comparison, experiment: Experiment, target: Target) -> bool:
    """Whether it may rest on the order of a set, or no copy could repeat the call."""
    copies = experiment.base.seen.get(Input(each.base.call, "[]"))
    if each.base.is_in_place and (not copies or copies[-1].lost):
        return True
    texts = [*map(source_of, (target.old, *target.changed)), *each.base.given.values()]
    is_outcome = bool(each.base.error or each.head.error)
    return not is_outcome and (may_rest_on_order(each) or any(map(_A_SET.search, texts)))


def _size(each: Comparison) -> tuple[int, ...]:
    """Less is easier to read."""
    texts = [text for _, _, text in each.base.arguments]
    unwritten = sum(text.imports is None for text in texts)
    length = sum(len(text.text) for text in texts)
    return unwritten, len(each.base.lenders), length + 20 * len(each.base.steps)


def _of_removals(
    experiment: Experiment, targets: Mapping[str, Target], changes: Changes
) -> Iterator[Proof]:
    """Calls of the base's tests to functions that are gone. Only a package has unseen callers."""
    for base, *_ in experiment.base.seen.values():
        target, there = targets[base.target], experiment.head.run.case_for(base.test, set())
        if target.new or base.steps or base.lost or base.error:
            continue
        folder = (project := changes.base.layout.project_of(target.old.path)).folder
        is_published = project.manifest.name or paths.join(folder, "setup.py") in changes.diff.base
        is_announced = "deprecat" in source_of(target.old).lower()
        # Any holder of an instance may use an operation, whichever code did so in the tests.
        is_used = is_special(target.old.name) or (there and there.outcome == "failed")
        if is_published and is_used and not is_announced:
            head = base.model_copy(update={"lost": GONE})
            comparison = Comparison(base, head, (Row(OUTCOME, RETURNS, GONE),))
            yield Proof(experiment, comparison, base, Judgement.UNASSERTED, "")
