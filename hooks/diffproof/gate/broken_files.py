"""A syntax error hides what follows from it."""

import platform
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from diffproof.checks.job import Job, Outcome
from diffproof.checks.left_out import is_sample
from diffproof.checks.ruff import INVALID_SYNTAX
from diffproof.checks.syntax import check_syntax, stops_parsing
from diffproof.checks.types.program import WITHOUT_A_RULE
from diffproof.decision import listed
from diffproof.finding import Finding, Gap, Note
from diffproof.semantic.import_graph import sure_importers
from diffproof.semantic.side import Side


class BrokenFiles:
    def __init__(self, job: Job, syntax: Outcome, new_errors: Iterable[Finding]) -> None:
        self._job = job
        self._faulty = {finding.path for finding in syntax.findings[job.head]}
        # Samples that are broken on purpose, and that the project's ruff leaves out.
        self._excused = {f.path for f in syntax.findings[job.head] if f.severity != "error"}
        self._unparsed = {
            side: {finding.path for finding in findings if stops_parsing(finding)}
            for side, findings in syntax.findings.items()
        }
        self._asked_about: set[str] = set()
        self._newly_broken = {finding.path for finding in new_errors if stops_parsing(finding)}

    @cached_property
    def _importers(self) -> set[str]:
        # With no base, every finding was asked for, and a broken file may have been so for years.
        return sure_importers(self._job.head, self._newly_broken if self._job.bases else set())

    def is_echo(self, finding: Finding) -> bool:
        if finding.code == "mypy":  # It also stops at errors that `--only type` would not show.
            return finding.path in self._unparsed[self._job.head]
        if finding.code in WITHOUT_A_RULE and finding.path in self._faulty:
            return True
        if finding.check == "syntax" or finding.code == INVALID_SYNTAX:
            return False
        if finding.path in self._newly_broken:
            return finding.check in ("type", "lint")
        # What a type checker makes of half a module is no evidence against those who import it.
        return finding.check == "type" and finding.path in self._importers

    def is_unknowable(self, fixed: Finding) -> bool:
        """Whether an old finding only seems fixed, because its file no longer parses."""
        moved_to = {diff.new_path(fixed.path) for diff in self._job.diffs}
        return not moved_to.isdisjoint(self._newly_broken)

    def was_hidden(self, finding: Finding) -> bool:
        """Whether the finding is on an old line that the base's check could not reach."""
        excludes = self._job.head.layout.settings.excludes
        return (
            finding.check != "syntax"
            and finding.code != INVALID_SYNTAX
            and any(
                (old := diff.old_path(finding.path))
                and (self._was_unparsed(base, old) or excludes(old))
                and not diff.wrote(finding.path, finding.lines)
                for base, diff in zip(self._job.bases, self._job.diffs, strict=True)
            )
        )

    def _was_unparsed(self, base: Side, path: str) -> bool:
        """An untouched file is not in the syntax check's scope, so it may have to be asked."""
        if path not in self._asked_about and not self._job.touched(path):
            self._asked_about.add(path)
            if base.index.module(path).tree is None:
                found = check_syntax(replace(self._job, scope=frozenset([path]))).findings
                for side, findings in found.items():
                    self._unparsed[side].update(f.path for f in findings if stops_parsing(f))
        return path in self._unparsed[base]

    def notes(self, unread: Iterable[str]) -> Iterator[Note]:
        valid = set(unread) - self._unparsed[self._job.head]
        if too_new := [path for path in valid if self._is_changed_code(path)]:
            yield Gap.UNREAD_FILE.note(
                f"Our own rules skipped {listed(too_new)}, all but known key formats: "
                f"Python {platform.python_version()} cannot parse it. Run diffproof on a newer "
                "Python (in pre-commit, set `language_version`), or `exclude` the file."
            )
        still_broken = self._unparsed[self._job.head] - self._newly_broken - self._excused
        if touched := [path for path in still_broken if self._is_changed_code(path)]:
            text = f"Not fully checked, because of an older syntax error: {listed(touched)}."
            yield Gap.UNREAD_FILE.note(
                f"{text} `diffproof check --all --only syntax` shows it. Mend it, or `exclude` a "
                "file that is broken on purpose."
            )

    def _is_changed_code(self, path: str) -> bool:
        """A test's input or a template is not run, so there is nothing in it to vouch for."""
        return self._job.touched(path) and not is_sample(self._job.head, path)
