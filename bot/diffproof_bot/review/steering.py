"""Skipping and repeating stages while a review runs, and stopping it."""

import threading
from collections.abc import Callable

from diffproof.decision import Decision, Impact
from diffproof.errors import RunCancelledError
from diffproof.process import Runner
from diffproof_bot.model import STAGES, Control, Stage
from diffproof_bot.trace.events import Outcome
from diffproof_bot.trace.tracer import Tracer

_NO_PASS = Impact("verdict", "The change cannot pass", "negative")


class Steering:
    """Runs the stages in order. Another thread may change the course, through `hear`."""

    def __init__(self, runner: Runner, tracer: Tracer) -> None:
        self._runner = runner
        self._tracer = tracer
        self._position = 0
        self._skips: dict[Stage, Control] = {}
        self._retries: dict[Stage, Control] = {}
        self._is_working = self._is_interrupted = False
        self._why_stopped = ""
        self._lock = threading.Lock()

    def hear(self, control: Control) -> None:
        stage = control.stage
        with self._lock:
            if control.verb == "terminate":
                self._why_stopped = f"{control.by} stopped the review."
                self._runner.stop(self._why_stopped)
                return
            if stage is None:
                return
            ahead = STAGES.index(stage) - self._position
            if self._position == len(STAGES) or (control.verb == "skip" and ahead < 0):
                return  # It crossed with the end of its stage.
            if control.verb == "skip":
                self._skips[stage] = control
            else:
                self._skips.pop(stage, None)
                if ahead <= 0:
                    self._retries[stage] = control
            if ahead <= 0 and self._is_working:
                self._is_interrupted = True
                if control.verb == "skip":
                    self._runner.stop(_skipped(control))
                else:
                    self._runner.cancel()
            self._tracer.emit("context_update", {"to_skip": list(self._skips)})

    def run(self, work: Callable[[Stage], Outcome], skip: Callable[[Stage, str], Outcome]) -> None:
        while self._position < len(STAGES):
            self._runner.checkpoint()
            stage = STAGES[self._position]
            with self._tracer.stage(stage) as ending:
                with self._lock:
                    if retry := self._retries.pop(stage, None):
                        why = f"{retry.by} asked for it."
                        self._tracer.decide(Decision(f"Run the {stage} stage again", "high", why))
                    self._is_working = not (stage in self._skips or self._due())
                outcome = self._attempt(work, stage) if self._is_working else None
                with self._lock:
                    ending(self._move_on(stage, outcome, skip))

    def _due(self) -> list[int]:
        return [n for n, one in enumerate(STAGES[: self._position + 1]) if one in self._retries]

    def _attempt(self, work: Callable[[Stage], Outcome], stage: Stage) -> Outcome | None:
        try:
            return work(stage)
        except (Exception, RunCancelledError):
            if self._is_interrupted:
                return None
            raise

    def _move_on(
        self, stage: Stage, outcome: Outcome | None, skip: Callable[[Stage, str], Outcome]
    ) -> Outcome:
        was_interrupted, due = self._is_interrupted, self._due()
        self._is_working = self._is_interrupted = False
        if was_interrupted:
            self._runner.resume()
        if self._why_stopped:
            self._runner.stop(self._why_stopped)
        if control := not due and self._skips.get(stage):
            impacts = () if stage == "fix" else (_NO_PASS,)
            why = f"{control.by} asked for it."
            self._tracer.decide(Decision(f"Skip the {stage} stage", "high", why, impacts=impacts))
            outcome = skip(stage, _skipped(control))
        elif due or was_interrupted or outcome is None:
            self._position = min([*due, self._position])
            return Outcome("interrupted", "It will run again.")
        self._position += 1
        return outcome


def _skipped(control: Control) -> str:
    return f"{control.by} skipped the {control.stage} stage."
