"""The assignment to write one function, and the judging of each attempt at it."""

import json
from dataclasses import dataclass, field

from pydantic import BaseModel, JsonValue, ValidationError

from diffproof.gate.options import Options
from diffproof.gate.redaction import Redactor
from diffproof.semantic.imports import imports_of
from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import Function
from diffproof_bot.evidence.bench import script
from diffproof_bot.evidence.context import Context
from diffproof_bot.evidence.suites import Suites
from diffproof_bot.fix.agent.draft import Draft
from diffproof_bot.fix.agent.prompt import prompt
from diffproof_bot.fix.candidate import RefusalError
from diffproof_bot.fix.generation.specification import Example, Specification
from diffproof_bot.fix.verifier.cheats import additions, stubs
from diffproof_bot.fix.verifier.gate import quoted, unchecked, whole_result
from diffproof_bot.fix.verifier.rewrite import Rewrite, definitions
from diffproof_bot.sandbox.choice import spoken
from diffproof_bot.sandbox.protocol import File
from diffproof_bot.sandbox.workshop import last_words

PATH = "generated.py"


class Outcome(BaseModel):
    value: JsonValue = None
    type: str | None = None
    error: str | None = None


class _Answer(BaseModel):
    results: list[Outcome]
    stand_ins: list[str]


@dataclass
class Attempt:
    code: str = ""
    issues: list[str] = field(default_factory=list[str])
    runtime_error: str | None = None
    outcomes: list[Outcome] | None = None
    stand_ins: list[str] = field(default_factory=list[str])

    @property
    def merit(self) -> tuple[bool, int, int]:
        passed = sum(one.error is None for one in self.outcomes or ())
        return bool(self.code), passed, -len(self.issues)


class Writing:
    """An assignment for the agent."""

    def __init__(
        self,
        context: Context,
        specification: Specification,
        step: object,
        examples: list[Example],
        stand_ins: list[str],
    ) -> None:
        self.name = specification.function_name
        self.files = [PATH]
        self.draft = _Rewritable(context.job, Redactor(*context.job.sides))
        self.attempts: list[Attempt] = []
        self.instructions = prompt("generating", path=PATH)
        task = prompt(
            "specification",
            name=self.name,
            specification=_as_json(specification.model_dump()),
            step=_as_json(step),
            examples=_as_json([one.as_data() for one in examples]),
        )
        self.task = context.tracer.masked(task)
        self._context = context
        self._described = _as_json([specification.model_dump(), step])
        self._examples = examples
        self._stand_ins = stand_ins

    def check_statically(self) -> None:
        if issues := self._issues(self.draft.module(PATH)):
            raise RefusalError(" ".join(issues))

    def run_tests(self) -> str:
        attempt = Attempt(self.draft.module(PATH).text)
        self._run(attempt)
        if attempt.runtime_error:
            raise RefusalError(attempt.runtime_error)
        return f"{len(self._examples)} examples pass."

    def hand_in(self) -> None:
        module = self.draft.module(PATH)
        attempt = Attempt(module.text, self._issues(module))
        self.attempts.append(attempt)
        self._run(attempt)
        if attempt.issues or attempt.runtime_error:
            raise RefusalError(" ".join([*attempt.issues, attempt.runtime_error or ""]).strip())

    def _issues(self, module: Module) -> list[str]:
        rewrite = Rewrite(self._context.job, Module(PATH, ""), module, (), ())
        issues = list(additions.suppressions(rewrite))
        given = (value for one in self._examples for value in (*one.args, *one.kwargs.values()))
        plain = (value for value in given if isinstance(value, str | int | float))
        # A value that the description names, such as an operator's sign, is rightly singled out.
        inputs = [value for value in plain if str(value) not in self._described]
        if any(stubs.special_cases(rewrite)) and any(stubs.borrowed_values(rewrite, inputs)):
            issues.append("It answers an example's input with a constant.")
        function = definitions(module).get(self.name)
        if module.tree and not isinstance(function, Function):
            issues.append(f"It defines no function `{self.name}`.")
        elif isinstance(function, Function) and function.args.args and stubs.is_hollow(function):
            issues.append(f"`{self.name}` is a stub.")
        contents = {PATH: module.text.encode(errors="replace")}
        with self._context.patched(contents) as patched:
            result = whole_result(patched, Options(python=self._context.choices.gate.python))
        excused = {
            one.statement.lineno
            for one in imports_of(module)
            if self._may_lack(one.imported.module)
        }
        errors = [f for f in result.findings if f.severity == "error" and f.line not in excused]
        issues += (quoted([finding]) for finding in errors)
        return [*issues, *unchecked(result, contents, None)]

    def _may_lack(self, module: str) -> bool:
        return module.partition(".")[0] in self._stand_ins

    def _run(self, attempt: Attempt) -> None:
        suites = self._context.suites if self._examples else None
        if not isinstance(suites, Suites):
            return
        imported = [one.imported.module for one in imports_of(Module(PATH, attempt.code))]
        request = {
            "module": PATH.removesuffix(".py"),
            "function": self.name,
            "examples": [one.as_data() for one in self._examples],
            "stand_ins": sorted({*self._stand_ins, *filter(self._may_lack, imported)}),
        }
        bench = suites.around(PATH).patched({PATH: attempt.code.encode(errors="replace")}).head
        files = {"tools/examples.py": script("examples.py")}
        files["request.json"] = File(json.dumps(request).encode())
        names = (f"{bench.home}/tools/examples.py", f"{bench.home}/request.json")
        step = bench.step("examples", ["python", *names, f"{bench.out}/answer.json"])
        outcome = bench.run("run the examples", [step], files)
        try:
            answer = _Answer.model_validate_json(outcome.files.get("answer.json", b""))
        except ValidationError:
            limit = outcome.limit and f"It was stopped by {spoken(outcome.limit, bench.limits)}."
            attempt.runtime_error = limit or f"It ended the interpreter: {last_words(outcome.last)}"
            return
        attempt.outcomes, attempt.stand_ins = answer.results, answer.stand_ins
        errors = (
            f"Example {n}: {one.error}" for n, one in enumerate(answer.results, 1) if one.error
        )
        attempt.runtime_error = self._context.tracer.masked(next(errors, "")) or None


class _Rewritable(Draft):
    def write(self, path: str, code: str) -> None:
        """Always the whole file."""
        self.reset()
        super().write(path, code)


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
