"""`CodingAgent`: a function from a specification, checked and tried before it is called valid."""

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from diffproof import config
from diffproof.errors import DiffproofError
from diffproof.gate.options import Options
from diffproof.gate.preparation import open_job
from diffproof.git.change import Change
from diffproof.git.tree import entry_of
from diffproof.process import Runner
from diffproof.project.settings import SettingsMap
from diffproof_bot.evidence.context import Choices, Context
from diffproof_bot.fix.agent.budget import Budget, StopError
from diffproof_bot.fix.generation.specification import read_specification
from diffproof_bot.fix.generation.writing import PATH, Attempt, Writing
from diffproof_bot.operator import read_operator
from diffproof_bot.sandbox.protocol import UnavailableError
from diffproof_bot.trace.store import EventStore, MemoryStore
from diffproof_bot.trace.tracer import Tracer


class CodingAgent:
    def __init__(
        self,
        model: str | None = None,
        *,
        api_base: str | None = None,
        sandbox: str | None = None,
        python: str | None = None,
        max_iterations: int = 3,
        timeout_seconds: float = 30,
        stand_ins: Sequence[str] = (),
    ) -> None:
        """`stand_ins` are the libraries that a mock may replace where they are not installed."""
        self._operator = read_operator(model=model, api_base=api_base, sandbox=sandbox)
        if not self._operator.model:
            raise DiffproofError("No model is set", "Give --model, or set DIFFPROOF_MODEL.")
        self._model = self._operator.model
        self._python = python
        self._stand_ins = list(stand_ins)
        self._settings = config.Settings(
            sandbox=config.Sandbox(timeout_seconds=timeout_seconds),
            auto_fix=config.AutoFix(max_attempts=max_iterations),
        )

    def process(
        self,
        execution_spec: object,
        current_step: object = None,
        test_data: object = None,
        *,
        runner: Runner | None = None,
        store: EventStore | None = None,
    ) -> dict[str, Any]:
        specification, examples = read_specification(execution_spec, test_data)
        operator, runner = self._operator, runner or Runner()
        tracer = Tracer(uuid.uuid4().hex, store or MemoryStore(), operator.secrets)
        change = Change(Path.cwd(), {PATH: entry_of(b"")}, ({},))
        budget = Budget.of(self._settings.auto_fix, operator)
        settings = SettingsMap({"": self._settings})
        with open_job(change, settings, self._python, runner) as job, tracer.stage("generate"):
            context = Context(change, job, Choices(Options(python=self._python)), operator, tracer)
            if examples and isinstance(context.suites, UnavailableError):
                raise context.suites
            writing = Writing(context, specification, current_step, examples, self._stand_ins)
            from diffproof_bot.fix.agent.loop import Agent  # It takes seconds.

            agent = Agent(self._model, operator, budget, runner, tracer)
            try:
                failure = agent.work(writing, self._settings.auto_fix.max_attempts)
            except StopError as error:
                failure = str(error)
        attempts = writing.attempts or [Attempt()]
        best = max(attempts, key=lambda one: one.merit) if failure else attempts[-1]
        issues = list(best.issues)
        if failure and not (issues or best.runtime_error):
            issues.append(failure)
        if best.stand_ins:
            issues.append(f"It ran only with stand-ins for {', '.join(best.stand_ins)}.")
        return {
            "generated_code": best.code,
            "iteration_count": budget.used.attempts,
            "is_code_valid": not (failure or issues),
            "code_issues": issues,
            "runtime_error": best.runtime_error,
            "execution_result": best.outcomes and [one.model_dump() for one in best.outcomes],
            "stand_ins": best.stand_ins,
        }
