"""The tests as a check: what the change broke in them, and nothing else."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from diffproof.checks.job import Job, listed
from diffproof.decision import Alternative, Decision, Impact, counted, some_of
from diffproof.errors import DiffproofError
from diffproof.finding import CheckReport, Note, Status
from diffproof.gate.redaction import Redactor
from diffproof_bot.evidence.suites import Suite, Suites
from diffproof_bot.evidence.tests import nearness
from diffproof_bot.evidence.tests.findings import findings_for, shown_error
from diffproof_bot.evidence.tests.observations import Observations
from diffproof_bot.evidence.tests.records import COMMAND, IMPORT, START_UP, Run
from diffproof_bot.evidence.tests.runs import Request
from diffproof_bot.evidence.tests.survey import excuse_renamed, survey
from diffproof_bot.evidence.tests.trial import Judgement, Trial
from diffproof_bot.model import Fate, TestReport, TestResult

_TITLES: dict[Fate, str] = {
    "broken": "Blame the change for {}",
    "old_failure": "Count {} as old",
    "flaky": "Count {} as flaky",
    "unjudged": "Leave {} unjudged",
}


@dataclass
class _Tally:
    redactor: Redactor
    counts: Counter[str] = field(default_factory=Counter[str])
    files: set[str] = field(default_factory=set[str])
    judged: list[Judgement] = field(default_factory=list[Judgement])
    taken_away: list[TestResult] = field(default_factory=list[TestResult])
    notes: list[Note] = field(default_factory=list[Note])
    failures: list[str] = field(default_factory=list[str])
    """Why the check is incomplete."""


def check_tests(
    job: Job, suites: Suites, seen: Observations, unparsed: Collection[str]
) -> TestReport:
    """`unparsed` are the files with a syntax error that is reported already."""
    started, redactor = time.monotonic(), Redactor(job.head)
    tally = _Tally(redactor)
    for done, suite in enumerate(suites.reached):
        task = f"Testing {suite.folder or 'the project'}"
        suites.workshop.tracer.progress(task, done, len(suites.reached))
        try:
            _run_suite(job, suites, suite, seen, tally)
        except DiffproofError as error:
            if suite.has_tests:
                tally.failures.append(_about(suite, str(error)))
            else:
                tally.notes.append(
                    Note(f"The changed modules were not imported. {error}", gap=True)
                )
    for decision in _decisions(tally.judged, redactor):
        suites.workshop.tracer.decide(decision)
    broken = [
        one.case
        for one in tally.judged
        if one.status == "broken" and not any(path in unparsed for path, _ in one.case.frames[-1:])
    ]
    results = [TestResult(j.case.id, j.status, shown_error(j.case, redactor)) for j in tally.judged]
    notes = [*(Note(text, gap=True) for text in dict.fromkeys(tally.failures)), *tally.notes]
    status: Status = "failed" if tally.failures else "ran" if tally.counts or broken else "skipped"
    if not tally.counts and not tally.failures and not broken:
        notes.append(
            Note("No tests were found." if suites.reached else "The change reaches no tests.")
        )

    def masked(test: str, text: str) -> str:
        return redactor.masked_output(test.partition("::")[0], text)

    shown = tuple(Note(redactor.masked_output("", note.text), note.gap) for note in notes)
    return TestReport(
        CheckReport("test", status, len(tally.files), time.monotonic() - started, shown),
        tuple(findings_for(job, broken, redactor, seen)),
        *(tally.counts[outcome] for outcome in ("passed", "failed", "skipped")),
        results=tuple(
            TestResult(masked(one.id, one.id), one.status, masked(one.id, one.message))
            for one in (*results, *tally.taken_away)
        ),
        sandbox=suites.workshop.sandbox.name,
    )


def _run_suite(job: Job, suites: Suites, suite: Suite, seen: Observations, tally: _Tally) -> None:
    modules = nearness.modules_to_import(job, suites.sight, suites.changed)
    imports = list(filter(suite.holds, modules))
    if not (suite.has_tests or imports):
        return
    distances = nearness.distances(suites.sight, suites.changed) if job.diffs else {}
    request = Request(None, None, imports, suite.has_tests, suite.ignored, distances)
    first = seen.run_first(suite, request)
    if order := _order(first, distances):
        suites.workshop.tracer.decide(order)
    tests = [case for case in first.cases.values() if not case.id.endswith((IMPORT, COMMAND))]
    counts = Counter[str](case.outcome for case in tests) + Counter(passed=first.unlisted_passes)
    tally.counts += counts
    tally.files |= {case.path for case in tests if case.path in job.head.snapshot}
    watched = nearness.changed_lines(job.diffs[0]) if job.diffs else {}
    judged = Trial(suite, first, watched).judgements(first.with_outcome("failed"))
    if suite.bases and first.saw_pytest and not first.cut_short:
        judged = _survey(suite, first, judged, tally)
    tally.judged += judged
    tally.failures += (_about(suite, s) for s in _shortfalls(first, judged, counts, tally.redactor))
    if old := [
        one.case.id for one in judged if one.case.is_collector and one.status == "old_failure"
    ]:
        tally.notes.append(Note(f"On both sides, {listed(old)} cannot be collected.", gap=True))
    if any(one.case.id == COMMAND and one.status != "broken" for one in judged):
        text = "The test command fails apart from any test, and not through this change."
        tally.notes.append(Note(f"{text} What follows in it was not run.", gap=True))
    if not suite.head.settings.network_disabled and not suites.workshop.operator.allow_network:
        text = "The settings ask for the network, which only DIFFPROOF_ALLOW_NETWORK=1 allows."
        tally.notes.append(Note(text))


def _about(suite: Suite, text: str) -> str:
    return f"In {suite.folder}: {text}" if suite.folder else text


def _survey(suite: Suite, first: Run, judged: list[Judgement], tally: _Tally) -> list[Judgement]:
    bench, diff = suite.bases[0]
    try:
        found = survey(suite, first, bench, diff)
        judged = excuse_renamed(judged, found, suite, bench)
        tally.taken_away += found.results
        why = found.cut_short
    except DiffproofError as error:
        why = str(error)
    if why:
        tally.notes.append(Note(f"Deleted and newly skipped tests may be missed. {why}", gap=True))
    return judged


def _shortfalls(
    first: Run, judged: list[Judgement], counts: Counter[str], redactor: Redactor
) -> Iterator[str]:
    not_run = first.collected - first.cases.keys()
    if first.cut_short or not_run:
        rest = f" {len(not_run)} of {len(first.collected)} did not finish." if not_run else ""
        yield (first.cut_short or "pytest ended early at the head.") + rest
    for one in judged:
        if one.status == "unjudged":
            yield f"Failures could not be judged. {one.reason}"
    # Unless the change is to blame, such a failure has hidden every test from us.
    hiding = [j for j in judged if j.case.id == START_UP and j.status in ("old_failure", "flaky")]
    old = [j for j in judged if j.status == "old_failure"]
    old = [j for j in old if not j.case.id.endswith((IMPORT, COMMAND))]
    total = counts["passed"] + counts["failed"]
    if hiding or len(old) > total / 2:
        what = (
            "The tests do not start"
            if hiding
            else f"{len(old)} of {total} tests fail on both sides"
        )
        example = (hiding or old)[0]  # The change may have put another error in front of it.
        error = shown_error(example.at_base or example.case, redactor).partition("\n")[0]
        yield (
            f"{what}, so they say little about the change ({error}). "
            "See `sandbox.dependencies`, `setup` and `test_command` in docs/review.md."
        )


def _order(first: Run, distances: dict[str, int]) -> Decision | None:
    in_order = dict.fromkeys(
        case.path for case in first.cases.values() if case.id in first.collected
    )
    near = [path for path in in_order if path in distances]
    if not near or len(in_order) < 2:
        return None
    reasons = {0: "changed", 1: "named after a changed module", 2: "imports a changed module"}
    return Decision(
        "Run the nearest tests first",
        "low",
        f"{len(near)} of {len(in_order)} test files lead to the change; a limit cuts them last.",
        some_of([f"{p}: {reasons.get(distances[p], 'reaches one through others')}" for p in near]),
    )


def _decisions(judged: list[Judgement], redactor: Redactor) -> Iterator[Decision]:
    alike: dict[tuple[Fate, str], list[str]] = defaultdict(list)
    for one in judged:
        alike[one.status, one.reason].append(redactor.masked_output(one.case.path, one.case.id))
    for (status, reason), tests in alike.items():
        blocking = Alternative("Blame the change", cons=("It would be blocked without proof",))
        yield Decision(
            _TITLES[status].format(counted(len(tests), "failure")),
            "high" if status in ("broken", "unjudged") else "medium",
            redactor.masked_output("", f"For each: {reason}" if len(tests) > 1 else reason),
            some_of(tests),
            () if status == "broken" else (blocking,),
            (Impact("verdict", "It is incomplete", "negative"),) if status == "unjudged" else (),
        )
