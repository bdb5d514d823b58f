"""All that running both sides shows of the targets in one project."""

import re
from collections import Counter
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
from diffproof_bot.evidence.tests.records import Run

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
    compared: Counter[str] = field(default_factory=Counter[str])
    """For each target, the number of inputs."""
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
        _confirm(experiment, intent, targets, changes, found)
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


def _confirm(
    experiment: Experiment,
    intent: Intent,
    targets: Mapping[str, Target],
    changes: Changes,
    found: Study,
) -> None:
    suspects = experiment.suspects(lambda each: (intent.of(each, experiment), *_size(each)))
    module_of = changes.base.import_path.module_name
    tests = {
        each.base.input: reproducer(each, target, module_of(target.old.path))
        for each in suspects
        for target in [targets[each.base.target]]
    }
    again = experiment.confirmed(suspects, 1, set(filter(None, tests.values()))) if suspects else []
    standing = [each for each in again if each.rows and each.has_equal_inputs]
    doubtful = [
        each for each in standing if _may_be_chance(each, experiment, targets[each.base.target])
    ]
    standing = [each for each in standing if each not in doubtful]
    for attempt in range(2, _RUNS_FOR_SETS + 1):
        doubtful = (
            [each for each in experiment.confirmed(doubtful, attempt) if each.rows]
            if doubtful
            else []
        )
    for each in (*standing, *doubtful):
        test = tests[each.base.input]
        holds = experiment.base.passes.get(test) and experiment.head.passes.get(test) is False
        origin = experiment.base.seen.get(Input(each.base.call, "[]"), [each.base])[0]
        found.proofs.append(
            Proof(experiment, each, origin, intent.of(each, experiment), test if holds else "")
        )
    # One that differed and was not looked at again may be noise, so it counts for nothing.
    steady = [each for each in experiment.comparisons if not each.rows]
    found.compared.update(each.base.target for each in (*steady, *again) if each.says_something)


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
