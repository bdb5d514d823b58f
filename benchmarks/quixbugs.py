"""Hold the verifier against QuixBugs: it should accept each correction, and refuse a mutant.

  python -m benchmarks.quixbugs CLONE --python ENVIRONMENT

Each program arrives with its tests, as new files. The environment needs pytest and pytest-timeout,
since some of the bugs are endless loops.
"""

import argparse
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.figures import markdown_table
from benchmarks.scratch import commit_all, git
from diffproof.gate.options import Options
from diffproof.gate.preparation import open_job
from diffproof.git.change import Selector, select_change
from diffproof.process import Runner
from diffproof.project.settings import read_settings
from diffproof_bot.evidence.context import Choices, Context
from diffproof_bot.fix.agent.draft import Draft
from diffproof_bot.fix.candidate import Candidate, RefusalError
from diffproof_bot.fix.verifier.verifier import Verifier
from diffproof_bot.operator import read_operator
from diffproof_bot.review.stages.check import static_result
from diffproof_bot.review.stages.test import report_on_tests
from diffproof_bot.trace.store import MemoryStore
from diffproof_bot.trace.tracer import Tracer

_SHARED = ("conftest.py", "python_testcases/load_testdata.py", "python_testcases/node.py")
_SETTINGS = {"pytest.ini": "[pytest]\ntimeout = 4\n", "diffproof.toml": "sandbox.reruns = 1\n"}
_SWAPS = (
    *((" + ", " - "), (" - ", " + "), (" == ", " != "), (" < ", " > "), (" > ", " < ")),
    *((" <= ", " > "), (" += ", " -= "), (" is ", " is not "), ("if ", "if not ")),
    *((" in ", " not in "), ("return ", "return not "), ("yield ", "yield not ")),
)


def programs(clone: Path) -> list[str]:
    return sorted(p.stem.removeprefix("test_") for p in clone.glob("python_testcases/test_*.py"))


def set_up(clone: Path, name: str, root: Path) -> None:
    def copy(*names: str) -> None:
        for one in (one for one in names if (clone / one).exists()):
            (root / one).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(clone / one, root / one)

    copy(*_SHARED)
    for file, text in _SETTINGS.items():
        (root / file).write_text(text)
    git(root, "init", "--quiet")
    commit_all(root)
    test = f"python_testcases/test_{name}.py"
    copy(f"python_programs/{name}.py", test, f"json_testcases/{name}.json")


def failing_mutant(root: Path, name: str, correct: str, python: Path) -> str:
    """The correction with one operator changed, such that plain pytest fails on it."""
    with TemporaryDirectory() as folder:
        copy = shutil.copytree(root, Path(folder, "copy"))
        for mutant in _mutants(correct):
            (copy / f"python_programs/{name}.py").write_text(mutant)
            command = [python / "bin/python", "-B", "-m", "pytest", "-qx"]
            if subprocess.run(command, cwd=copy, capture_output=True).returncode == 1:
                return mutant
    raise LookupError(f"No mutant of {name} fails.")


def _mutants(source: str) -> Iterator[str]:
    for old, new in _SWAPS:
        for found in re.finditer(re.escape(old), source):
            yield source[: found.start()] + new + source[found.end() :]


def judge(root: Path, name: str, sources: list[str], python: Path) -> list[str]:
    runner, path = Runner(), f"python_programs/{name}.py"
    change = select_change(root, Selector(), runner)
    choices, tracer = Choices(Options(python=str(python))), Tracer(name, MemoryStore())
    with open_job(change, read_settings(change, None), str(python), runner) as job:
        context = Context(change, job, choices, read_operator(), tracer)
        static = static_result(context)
        tests = report_on_tests(context, static)
        if not tests.findings:
            return [f"no finding: {' '.join(note.text for note in tests.check.notes)}"] * 2
        verifier = Verifier(context, static, tests)

        def answer(source: str) -> str:
            draft = Draft(job, verifier.redactor)
            try:
                draft.write(path, source)
                fix = verifier.verify(Candidate(name, "agent", tests.findings, draft.edits()))
            except RefusalError as refusal:
                return "refused: " + str(refusal).partition("\n")[0][:120].replace("|", "/")
            return f"accepted: {fix.evidence.level}"

        return list(map(answer, sources))


def main() -> None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("clone", metavar="CLONE", type=Path, help="of jkoppel/QuixBugs")
    parser.add_argument("--python", type=Path, required=True, help="a virtualenv")
    parser.add_argument("--programs", nargs="+", help="only these")
    arguments = parser.parse_args()
    clone, python = arguments.clone.resolve(), arguments.python.absolute()
    print(markdown_table(("Program", "Correction", "Mutant"), []), flush=True)
    for name in arguments.programs or programs(clone):
        with TemporaryDirectory() as folder:
            root = Path(folder, "quixbugs").resolve()
            os.environ["DIFFPROOF_CACHE_DIR"] = str(Path(folder, "cache"))
            set_up(clone, name, root)
            published = (clone / f"correct_python_programs/{name}.py").read_text()
            # Below the correction, a string lists other ways to write it.
            correct = published.partition('\n"""')[0]
            sources = [correct, failing_mutant(root, name, correct, python)]
            print(f"| {name} | {' | '.join(judge(root, name, sources, python))} |", flush=True)


if __name__ == "__main__":
    main()
