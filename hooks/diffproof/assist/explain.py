"""The documentation of rules."""

import re
from pathlib import Path

from diffproof.checks.catalogue import RULES
from diffproof.checks.ruff import INVALID_SYNTAX, bundled_ruff
from diffproof.checks.types.pyright import NO_RULE, pyright_folder
from diffproof.config import suggest
from diffproof.errors import DiffproofError
from diffproof.process import Runner

_PYRIGHT_RULES = "https://microsoft.github.io/pyright/#/configuration?id=type-check-rule-overrides"
_WITHOUT_A_PAGE = {
    INVALID_SYNTAX: "The oldest Python that the project supports cannot compile this.",
    NO_RULE: "An error that pyright reports under none of its rules.",
}
_INTRODUCTION = """\
# Rules

<!-- Written by `make docs` from the rules' docstrings. -->

These are the rules of the architecture check and of the [constraint check](constraints.md).
`diffproof explain CODE` shows one of them, or one of ruff's. Turn an architecture rule on with
`architecture.rules`. Reweigh any rule with `severity`, and silence it with `per_path_ignores` or
`# diffproof: ignore[CODE]`; see [settings](settings.md). How the `IMP` rules treat a change is in
[import contracts](contracts.md).
"""


def explain(code: str, runner: Runner) -> str:
    if rule := RULES.get(code.upper()):
        return f"{rule.code}: {rule.title}\n\n{rule.details}\n"
    if code in _WITHOUT_A_PAGE:
        return f"{code}: {_WITHOUT_A_PAGE[code]}\n"
    if re.fullmatch(r"report[A-Z]\w+", code):
        bundle = (pyright_folder() / "dist" / "pyright-internal.js").read_bytes()
        if f'"{code}"'.encode() in bundle:
            return f"{code} is a rule of pyright. See {_PYRIGHT_RULES}\n"
    from_ruff = runner.run([bundled_ruff(), "rule", "--", code.upper()], cwd=Path.cwd())
    if from_ruff.returncode == 0:
        return from_ruff.stdout.decode()
    raise DiffproofError(
        f"No rule has the code `{code}`; {suggest(code.upper(), RULES)}",
        "A convention with a code of your own is described under ARCH100.",
    )


def rules_page() -> str:
    table = ["| Code | Rule |", "|---|---|"]
    table += [f"| [{code}](#{code.lower()}) | {rule.title} |" for code, rule in RULES.items()]
    sections = [f"## {code}\n\n{rule.title}.\n\n{rule.details}\n" for code, rule in RULES.items()]
    return "\n".join([_INTRODUCTION, *table, "", *sections])
