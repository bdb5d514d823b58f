"""Sorting findings into problems, and finding the thread that each already has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from diffproof.finding import Cause, Finding
from diffproof_bot.forges.markers import Marker, digest, short
from diffproof_bot.forges.model import Diffs, Thread


@dataclass
class Problem:
    """A finding in the diff, or all those outside it that one changed line caused."""

    findings: list[Finding] = field(default_factory=list[Finding])
    thread: Thread | None = None

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def cause(self) -> Cause | None:
        return cause_of(self.first)

    @property
    def likeness(self) -> str:
        if self.cause:
            return digest(self.cause.message)
        return digest((self.first.code, self.first.message.partition("\n")[0]))


def cause_of(finding: Finding) -> Cause | None:
    return finding.cause[0] if finding.cause and not finding.in_diff else None


def problems_among(
    findings: Sequence[Finding], threads: Mapping[Thread, Marker], diffs: Diffs
) -> list[Problem]:
    """In the order of their first findings."""
    known = {one: thread for thread, marker in threads.items() for one in marker.ids}
    by_cause = {
        cause: known[short(one.fingerprint)]
        for one in reversed(findings)
        if (cause := cause_of(one)) and short(one.fingerprint) in known
    }
    problems: dict[object, Problem] = {}
    for finding in findings:
        cause = cause_of(finding)
        thread = known.get(short(finding.fingerprint)) or (by_cause.get(cause) if cause else None)
        key = thread or cause or finding
        problems.setdefault(key, Problem(thread=thread)).findings.append(finding)
    spare = [
        one for one, marker in threads.items() if one not in problems and marker.kind == "open"
    ]
    for problem in problems.values():
        for thread in spare if problem.thread is None else ():
            is_here = thread.path == (problem.cause or problem.first).path
            if threads[thread].like == problem.likeness and (is_here or thread.path not in diffs):
                problem.thread = thread
                spare.remove(thread)
                break
    return list(problems.values())
