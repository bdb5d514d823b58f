"""The documentation of rules."""

import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from diffproof.checks.catalogue import RULES
from diffproof.checks.ruff import INVALID_SYNTAX, bundled_ruff
from diffproof.checks.types.pyright.checker import pyright_folder
from diffproof.checks.types.ty.checker import our_ty
from diffproof.config import suggest
from diffproof.errors import DiffproofError
from diffproof.process import Runner

_PYRIGHT_RULES = "https://microsoft.github.io/pyright/#/configuration?id=type-check-rule-overrides"
_MYPY_CODES = "https://mypy.readthedocs.io/en/stable/error_codes.html"
_TY_RULES = "https://docs.astral.sh/ty/reference/rules/"
_WITHOUT_A_PAGE = {
    INVALID_SYNTAX: "The oldest Python that the project supports cannot compile this.",
    "pyright": "An error that pyright reports under none of its rules.",
    "mypy": "An error at which mypy stops, so that nothing else in the file is checked.",
    "ty": "A syntax error, as ty reports it.",
}
_INTRODUCTION = """\
# Rules

<!-- Written by `make docs` from the rules' docstrings. -->

These are the rules of the architecture check, the [constraint check](constraints.md) and the
[tests of a review](review.md).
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
    if re.fullmatch(r"[a-z]+(-[a-z]+)*", code) and (text := _from_mypy_or_ty(code, runner)):
        return text
    raise DiffproofError(
        f"No rule has the code `{code}`; {suggest(code.upper(), RULES)}",
        "A convention with a code of your own is described under ARCH100.",
    )


def _from_mypy_or_ty(code: str, runner: Runner) -> str:
    """A few codes belong to both. A tool that only the project has is not run from here."""
    pages: list[str] = []
    ty, has_mypy = our_ty(), find_spec("mypy") is not None
    if has_mypy and (known := import_module("mypy.errorcodes").error_codes.get(code)):
        pages.append(f"{code} is an error code of mypy: {known.description}. See {_MYPY_CODES}\n")
    if ty and not (done := runner.run([ty, "explain", "rule", code], cwd=Path.cwd())).returncode:
        pages.append(f"{code} is a rule of ty.\n\n{done.stdout.decode()}")
    absent = [page for page, found in ((_MYPY_CODES, has_mypy), (_TY_RULES, ty)) if not found]
    if not pages and absent:
        return f"{code} may be a code of mypy or ty. See {' and '.join(absent)}\n"
    return "\n".join(pages)


def rules_page() -> str:
    table = ["| Code | Rule |", "|---|---|"]
    table += [f"| [{code}](#{code.lower()}) | {rule.title} |" for code, rule in RULES.items()]
    sections = [f"## {code}\n\n{rule.title}.\n\n{rule.details}\n" for code, rule in RULES.items()]
    return "\n".join([_INTRODUCTION, *table, "", *sections])
