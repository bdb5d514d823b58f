"""The `behavior` check."""

import time
from collections.abc import Collection, Iterator, Mapping

from diffproof.checks.job import gap_for
from diffproof.decision import counted
from diffproof.errors import RunCancelledError
from diffproof.finding import CheckReport, Finding, Gap, Note
from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.changes.listing import Changes
from diffproof_bot.evidence.behavior.findings import Findings
from diffproof_bot.evidence.behavior.intent import Judgement
from diffproof_bot.evidence.behavior.plan import lines_of
from diffproof_bot.evidence.behavior.study import Proof, Study, by_key, study
from diffproof_bot.evidence.behavior.targets import Target, changed_functions, targets_of
from diffproof_bot.evidence.context import Context
from diffproof_bot.evidence.suites import Suite, Suites
from diffproof_bot.evidence.tests.records import Place
from diffproof_bot.model import BehaviorReport, Comparison, FunctionResult

_MOST_FINDINGS = 5
_LEAST_INPUTS_EACH = 10


def check_behavior(context: Context) -> BehaviorReport:
    """After a crash or a stop, the report has the projects that were finished."""
    job, suites, started = context.job, context.suites, time.monotonic()
    assert isinstance(suites, Suites)
    settings, changes = job.head.layout.settings, job.changes[0]
    if why := reason_to_skip(context, suites):
        return BehaviorReport(CheckReport("behavior", "skipped", notes=(Note(why),)))

    def is_wanted(defined: Defined) -> bool:
        return settings.for_path(defined.path).behavior.enabled and not settings.excludes(
            defined.path
        )

    wanted = (target for target in targets_of(changes) if is_wanted(target.new))
    targets = by_key(wanted)
    whole, notes = Study(), list[Note]()
    for suite in suites.reached:
        try:
            notes += _study(context, suite, changes, targets, whole)
        except (Exception, RunCancelledError) as error:
            notes.append(gap_for(error))
        if job.runner.is_stopped:
            break
    findings = Findings(job, targets, is_refactor=context.choices.is_refactor)
    failing = context.observations.lines_of_broken_tests
    every = _one_for_each_change(whole, targets, findings, failing)
    if "test" in context.choices.review_checks:  # That check tells of the fault already.
        every = [(f, proof) for f, proof in every if (f.path, f.line) not in failing]
    # Neither a waived finding nor one outside the paths may take the place of one that counts.
    every = [(f, proof) for f, proof in every if context.is_within_paths(f)]
    every.sort(key=lambda pair: bool(context.choices.waiver_for(pair[0])))
    context.differences.update((finding.fingerprint, proof) for finding, proof in every)
    if more := len(every[_MOST_FINDINGS:]):
        notes.append(Note(f"Not shown: differences in {counted(more, 'more function')}."))
    functions = list(filter(is_wanted, changed_functions(changes)))
    results = [_result(defined, targets, whole, findings) for defined in functions]
    files = {target.old.path for target in targets.values()}
    return BehaviorReport(
        CheckReport("behavior", "ran", len(files), time.monotonic() - started).noting(notes),
        tuple(finding for finding, _ in every[:_MOST_FINDINGS]),
        (*results, *_readers_of_tables(functions, targets, whole, findings)),
    )


def reason_to_skip(context: Context, suites: Suites) -> str:
    if not any(
        each.behavior.enabled for each in context.job.head.layout.settings.by_folder.values()
    ):
        return "Switched off in the settings."
    if suites.workshop.sandbox.name == "none":
        return "It calls the code with arguments of its own, which takes a sandbox."
    return ""


def _study(
    context: Context, suite: Suite, changes: Changes, targets: Mapping[str, Target], whole: Study
) -> Iterator[Note]:
    own = [(key, target) for key, target in targets.items() if suite.holds(target.old.path)]
    if not (own and suite.bases):
        return
    budget = context.job.head.layout.settings.for_path(f"{suite.folder}/").behavior
    room = max(1, budget.max_inputs // _LEAST_INPUTS_EACH)
    _, first = context.observations.first_run(suite)
    benches = suite.bases[0][0], suite.head
    found = study(changes, dict(own[:room]), benches, first, suite.ignored, budget)
    whole.proofs += found.proofs
    whole.compared |= found.compared
    whole.reached |= found.reached
    if found.is_cut_short or own[room:]:
        setting = "budget_seconds" if found.is_cut_short else "max_inputs"
        left = [target.old.label for key, target in own if key not in found.compared]
        text = f"The search for differences used up its budget. Raise `behavior.{setting}`."
        yield Gap.SEARCH_BUDGET.note(text, left) if left else Note(text)


def _one_for_each_change(
    whole: Study, targets: Mapping[str, Target], findings: Findings, failing: set[Place]
) -> list[tuple[Finding, Proof]]:
    """The gravest first. A function's callers add nothing to what it shows itself."""
    found: dict[object, tuple[Finding, Proof]] = {}
    told: set[Defined] = set()
    for proof in sorted(whole.proofs, key=lambda proof: proof.judgement):
        target = targets[proof.comparison.base.target]
        if not told.issuperset(target.changed):
            for finding in findings.of(proof, failing):
                told.update(target.changed)
                found.setdefault(finding.place, (finding, proof))
    return list(found.values())


def _result(
    defined: Defined, targets: Mapping[str, Target], whole: Study, findings: Findings
) -> FunctionResult:
    keys = {key for key, target in targets.items() if defined in target.changed}
    proofs = (proof for proof in whole.proofs if proof.comparison.base.target in keys)
    about = defined.qualified_name, defined.path, defined.line
    own, written = lines_of(defined), findings.written_statements(defined)
    runs = [ran for key in keys for ran in whole.compared.get(key, ()) if ran & own]
    inputs = len(runs)
    if proof := min(proofs, key=lambda proof: proof.judgement, default=None):
        return FunctionResult(*about, _status(proof), inputs, findings.example(proof))
    if any(ran & written or not written for ran in runs):
        return FunctionResult(*about, "same", inputs)
    is_reached = runs or any(targets[key].new is defined for key in keys & whole.reached)
    return FunctionResult(*about, "not_compared" if is_reached else "unreached")


def _readers_of_tables(
    edited: Collection[Defined], targets: Mapping[str, Target], whole: Study, findings: Findings
) -> Iterator[FunctionResult]:
    """For a changed table or constant that no edited function reads, its most telling reader."""
    told = {d for target in targets.values() if target.new in edited for d in target.changed}
    gravest_last = sorted(whole.proofs, key=lambda proof: proof.judgement)[::-1]
    proofs = {proof.comparison.base.target: proof for proof in gravest_last}

    def rank(key: str) -> tuple[int, int]:
        return proofs[key].judgement if key in proofs else len(Judgement), -len(whole.compared[key])

    for key in sorted(whole.compared, key=rank):
        reader, proof, inputs = targets[key].new, proofs.get(key), len(whole.compared[key])
        tables = {d for d in targets[key].changed if d.kind in ("variable", "attribute")} - told
        if tables:
            told |= tables
            about = reader.qualified_name, reader.path, reader.line
            example = proof and findings.example(proof)
            yield FunctionResult(*about, _status(proof) if proof else "same", inputs, example)


def _status(proof: Proof) -> Comparison:
    return "intended" if proof.judgement is Judgement.INTENDED else "differs"
