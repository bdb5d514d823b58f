"""Skipping and repeating stages while a review runs, and stopping it."""

import threading

from diffproof.decision import Decision, Impact
from diffproof.errors import RunCancelledError
from diffproof.process import Runner
from diffproof_bot.model import Control
from diffproof_bot.review.stage import Stage
from diffproof_bot.review.stages import STAGES
from diffproof_bot.review.state import State
from diffproof_bot.trace.events import Outcome
from diffproof_bot.trace.tracer import Tracer

_ORDER = list(STAGES)
_NO_PASS = Impact("verdict", "The change cannot pass", "negative")


class Steering:
    """Runs the stages in order. Another thread may change the course, through `hear`."""

    def __init__(self, runner: Runner, tracer: Tracer) -> None:
        self._runner = runner
        self._tracer = tracer
        self._position = 0
        self._skips: dict[str, Control] = {}
        self._retries: dict[str, Control] = {}
        self._begun: set[Stage] = set()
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
            if stage not in STAGES or (control.verb == "skip" and not STAGES[stage].may_be_skipped):
                return
            ahead = _ORDER.index(stage) - self._position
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

    def run(self, state: State) -> None:
        """A stage may be run again, and then all later ones are."""
        while self._position < len(STAGES):
            self._runner.checkpoint()
            name = _ORDER[self._position]
            with self._tracer.stage(name) as ending:
                with self._lock:
                    if retry := self._retries.pop(name, None):
                        why = f"{retry.by} asked for it."
                        self._tracer.decide(Decision(f"Run the {name} stage again", "high", why))
                    self._is_working = not (name in self._skips or self._due())
                outcome = self._attempt(STAGES[name], state) if self._is_working else None
                with self._lock:
                    ending(self._move_on(STAGES[name], outcome, state))

    def _due(self) -> list[int]:
        return [n for n, name in enumerate(_ORDER[: self._position + 1]) if name in self._retries]

    def _attempt(self, stage: Stage, state: State) -> Outcome | None:
        try:
            if stage in self._begun:
                stage.forget(state)
            self._begun.add(stage)
            state.skipped.discard(stage.name)
            return stage.run(state)
        except (Exception, RunCancelledError):
            if self._is_interrupted:
                return None
            raise

    def _move_on(self, stage: Stage, outcome: Outcome | None, state: State) -> Outcome:
        was_interrupted, due = self._is_interrupted, self._due()
        self._is_working = self._is_interrupted = False
        if was_interrupted:
            self._runner.resume()
        if self._why_stopped:
            self._runner.stop(self._why_stopped)
        if control := not due and self._skips.get(stage.name):
            impacts = (_NO_PASS,) if stage.is_needed_to_pass else ()
            title, why = f"Skip the {stage.name} stage", f"{control.by} asked for it."
            self._tracer.decide(Decision(title, "high", why, impacts=impacts))
            outcome = Outcome("skipped", _skipped(control))
            state.skipped.add(stage.name)
            stage.skip(state, outcome.summary)
        elif due or was_interrupted or outcome is None:
            self._position = min([*due, self._position])
            return Outcome("interrupted", "It will run again.")
        self._position += 1
        return outcome


def _skipped(control: Control) -> str:
    return f"{control.by} skipped the {control.stage} stage."
