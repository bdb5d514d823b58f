"""Checking one checkout again whenever it changes, on a thread of its own."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

from diffproof.checks.job import Job
from diffproof.checks.types.choice import checker_class, choose
from diffproof.checks.warm import Warm
from diffproof.editor.callers import Callers
from diffproof.editor.checkout import Checkout, Saved, with_buffers
from diffproof.errors import DiffproofError, RunCancelledError
from diffproof.finding import CHECK_NAMES, CheckName, Finding, Result
from diffproof.gate.duplicates import distinct
from diffproof.gate.options import Options
from diffproof.gate.preparation import open_job
from diffproof.gate.run import run_checks
from diffproof.git.change import Change
from diffproof.process import Runner

T = TypeVar("T")

# These run in other programs. The rest would compete with them for our interpreter.
QUICK: tuple[CheckName, ...] = ("syntax", "type", "lint")
_SLOW: tuple[CheckName, ...] = tuple(name for name in CHECK_NAMES if name not in QUICK)
# Stopping the type checker at the wrong moment costs a restart, so a short run is left to end.
_GRACE_SECONDS = 3
_POLLING_SECONDS, _POLLING_SHARE = 2, 20


class OutdatedError(Exception):
    """The code changed before the answer was ready."""


@dataclass
class Sitting:
    """One state of the code, and what is known of it so far."""

    saved: Saved
    change: Change
    job: Job
    warm: Warm
    buffers: Mapping[str, str]
    result: Result | None = None
    checked: tuple[CheckName, ...] = ()
    previewed: Sequence[str] = ()
    """In a preview, the files that the result holds for."""


class Listener(Protocol):
    """It is called on the analyst's thread."""

    def opened(self, sitting: Sitting) -> None: ...

    def found(self, sitting: Sitting, *, is_final: bool) -> None: ...

    def failed(self, error: DiffproofError, buffers: Mapping[str, str]) -> None: ...


class Analyst:
    def __init__(self, checkout: Checkout, listener: Listener) -> None:
        self._checkout = checkout
        self._listener = listener
        self._news = threading.Condition()
        self._buffers: Mapping[str, str] = {}
        self._unedited: Set[str] = set()
        self._saved: Saved | None = None
        self._installed: dict[Path, int] = {}
        """When each folder of the environments last changed."""
        self._questions: deque[tuple[Callable[[Sitting], Any], Future[Any]]] = deque()
        self._runner = Runner()
        self._is_outdated, self._must_reread, self._is_closed = True, True, False
        self._spared_until = 0.0
        self._is_yielding = False
        """The work under way can wait for a question."""
        self._confirmed: dict[str, bool] = {}
        """By fingerprint, whether the whole check bore out what a preview had found."""
        self._callers = Callers()
        self._polling_seconds: float = _POLLING_SECONDS
        self._thread = threading.Thread(target=self._live, daemon=True)
        self._thread.start()

    def update(self, buffers: Mapping[str, str], unedited: Set[str], *, reread: bool) -> None:
        with self._news:
            self._buffers, self._unedited, self._is_outdated = buffers, unedited, True
            self._must_reread |= reread
            self._refuse_questions(OutdatedError())
            if time.monotonic() > self._spared_until:
                self._runner.cancel()
            self._news.notify()

    def ask(self, question: Callable[[Sitting], T]) -> Future[T]:
        """It is answered once the quick checks are done, and before the slow ones."""
        answer = Future[T]()
        with self._news:
            self._questions.append((question, answer))
            if self._is_yielding:
                self._runner.cancel()
            self._news.notify()
        return answer

    def close(self) -> None:
        with self._news:
            self._is_closed = self._is_outdated = True
            self._refuse_questions(OutdatedError())
            self._runner.cancel()
            self._news.notify()
        self._thread.join(_GRACE_SECONDS)

    def _live(self) -> None:
        with closing(Warm()) as warm:
            grace = float("inf")  # The first run starts the type checker.
            while not self._is_closed:
                with self._news:
                    buffers, rereads = self._buffers, self._must_reread
                    self._is_outdated = self._must_reread = self._is_yielding = False
                    self._runner, self._spared_until = Runner(), time.monotonic() + grace
                try:
                    if rereads or not self._saved:
                        self._saved = None
                        self._saved = self._checkout.saved(Runner())
                    self._sit(self._saved, buffers, warm)
                except RunCancelledError:
                    pass  # The buffers have changed.
                except Exception as error:
                    self._wait_out(DiffproofError.wrapping(error), buffers)
                grace = _GRACE_SECONDS

    def _sit(self, saved: Saved, buffers: Mapping[str, str], warm: Warm) -> None:
        # A buffer that is merely still open does not bring back a file that was deleted.
        gone = self._unedited - saved.change.head.keys()
        change = with_buffers(saved.change, {p: buffers[p] for p in buffers if p not in gone})
        change = replace(change, bases=()) if saved.choices.show == "all" else change
        arguments = saved.settings, saved.python, self._runner, warm, saved.environments
        with open_job(change, *arguments) as job, ExitStack() as stack:
            stack.callback(self._runner.join)  # No thread may outlast the snapshots that it reads.
            sitting = Sitting(saved, change, job, warm, buffers)
            environments = (one.environment for one in job.head.layout.projects.values())
            sites = (folder for one in environments for folder in one.site_packages)
            self._installed = _times([change.root / ".venv/pyvenv.cfg", *sites])
            self._listener.opened(sitting)
            is_wanted = saved.choices.offers("diagnostics")
            if is_wanted:
                self._check_quickly(sitting)
            else:
                self._listener.found(sitting, is_final=True)
            self._spared_until = 0
            while not self._is_outdated:
                self._runner.join()
                with self._news:
                    self._runner.resume()
                    question = self._questions.popleft() if self._questions else None
                    self._is_yielding = not question and is_wanted and sitting.checked == QUICK
                if self._is_outdated:
                    self._refuse(question)
                elif question:
                    self._answer(sitting, *question)
                elif self._is_yielding:
                    self._check(sitting, _SLOW)
                else:
                    self._rest()

    def _check_quickly(self, sitting: Sitting) -> None:
        """Open files and a few callers come first, since an edit can reach hundreds of files."""
        previewed: Sequence[Finding] = ()
        for files in self._previews(sitting) if sitting.change.bases and sitting.buffers else ():
            previewed = self._preview(sitting, files)
            if self._is_outdated:
                break
        if self._spared_until < float("inf"):
            self._spared_until = 0
        if not self._is_outdated:
            self._check(sitting, QUICK)
        if sitting.result:
            found = {one.fingerprint for one in sitting.result.findings}
            self._confirmed = {one.fingerprint: one.fingerprint in found for one in previewed}

    def _previews(self, sitting: Sitting) -> Iterator[tuple[str, ...]]:
        """A slow checker gets the open files alone first."""
        opened, layout = tuple(sitting.buffers), sitting.job.head.layout
        callers = self._callers.since_last(sitting.job, opened)
        if not all(checker_class(choose(layout, path).tool).is_incremental for path in callers):
            yield opened
        yield (*opened, *callers)

    def _preview(self, sitting: Sitting, files: tuple[str, ...]) -> Sequence[Finding]:
        options = Options(QUICK, budgeted=True, within=files, is_preview=True)
        try:
            result = run_checks(sitting.change, sitting.job, options)
            self._runner.checkpoint()
        except RunCancelledError:
            return ()
        # In an untouched file, one with no known cause may be an accident of the order of files.
        likely = tuple(
            one
            for one in result.findings
            if sitting.job.touched(one.path)
            or self._confirmed.get(one.fingerprint, bool(one.cause))
        )
        if not self._is_outdated:
            shown = replace(result, findings=likely, checks=())
            preview = replace(sitting, result=shown, checked=QUICK, previewed=files)
            self._listener.found(preview, is_final=False)
        return result.findings

    def _check(self, sitting: Sitting, names: tuple[CheckName, ...]) -> None:
        only = tuple(dict.fromkeys(("syntax", *names)))
        options = Options(only, budgeted=True, within=tuple(sitting.buffers))
        with suppress(RunCancelledError):
            result = run_checks(sitting.change, sitting.job, options)
            self._runner.checkpoint()
            if earlier := sitting.result:
                later = (one for one in result.findings if one.check in names)
                checks = (*earlier.checks, *(one for one in result.checks if one.name in names))
                findings = tuple(distinct([*earlier.findings, *later]))
                result = replace(earlier, findings=findings, checks=checks)
            sitting.result, sitting.checked = result, (*sitting.checked, *names)
            if not self._is_outdated:
                self._listener.found(sitting, is_final=names == _SLOW)

    def _answer(
        self, sitting: Sitting, question: Callable[[Sitting], T], answer: Future[T]
    ) -> None:
        if answer.set_running_or_notify_cancel():
            try:
                found = question(sitting)
                self._runner.checkpoint()
                answer.set_result(found)
            except RunCancelledError:
                answer.set_exception(OutdatedError())
            except Exception as error:
                answer.set_exception(OutdatedError() if self._is_outdated else error)

    def _wait_out(self, error: DiffproofError, buffers: Mapping[str, str]) -> None:
        """Until something changes that may mend it."""
        if not self._is_outdated:
            self._listener.failed(error, buffers)
        while not self._is_outdated:
            with self._news:
                self._refuse_questions(error)
            self._rest()

    def _rest(self) -> None:
        """A commit or a switch of branch changes what is new, and no editor tells of those."""
        with self._news:
            if self._news.wait_for(
                lambda: self._is_outdated or self._questions, self._polling_seconds
            ):
                return
        started = time.monotonic()
        try:
            saved = self._checkout.saved(Runner())
        except Exception:
            saved = None  # The next run says why.
        self._polling_seconds = max(_POLLING_SECONDS, _POLLING_SHARE * (time.monotonic() - started))
        old, installed = self._saved, _times(self._installed)
        differs = saved.differs_from(old) if saved and old else saved is not old
        if differs or installed != self._installed:
            with self._news:
                self._installed = installed
                self._saved, self._is_outdated = saved, True

    def _refuse(self, question: tuple[object, Future[Any]] | None) -> None:
        if question and question[1].set_running_or_notify_cancel():
            question[1].set_exception(OutdatedError())

    def _refuse_questions(self, error: Exception) -> None:
        while self._questions:
            if (answer := self._questions.popleft()[1]).set_running_or_notify_cancel():
                answer.set_exception(error)


def _times(places: Iterable[Path]) -> dict[Path, int]:
    times = dict.fromkeys(places, 0)
    for place in times:
        with suppress(OSError):
            times[place] = place.stat().st_mtime_ns
    return times
