"""What is wrong in a script, and right in a notebook."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from diffproof.checks.types.choice import TOOLS
from diffproof.checks.types.fault import Kind
from diffproof.checks.types.reading import fault_of
from diffproof.finding import Finding
from diffproof.git import paths
from diffproof.git.notebook import MAGIC_MARK
from diffproof.semantic.module import Module
from diffproof.semantic.side import Side

# A checker's errors without a rule are about syntax, such as `await` outside a function.
_USUAL = {"reportUnusedExpression", "reportUnusedCallResult", "reportRedeclaration", *TOOLS}
_UNUSED = {"F401", "reportUnusedImport"}
_FROM_IPYTHON = re.compile(r"display|get_ipython|In|Out|_{1,3}|_i{0,3}\d*|_[dio]h")
# These bring in names that the notebook does not spell.
_DEFINES_ANYTHING = re.compile(r"%?(run|load|pylab|store|%cython|%sql)\b")


def as_in_notebooks(side: Side, findings: Iterable[Finding]) -> Iterator[Finding]:
    for finding in findings:
        if not paths.is_notebook(finding.path):
            yield finding
        elif _is_undefined(finding) or finding.code in _UNUSED:
            yield from _about_a_name(side.index.module(finding.path), finding)
        elif finding.code not in _USUAL:
            yield finding


def _is_undefined(finding: Finding) -> bool:
    return finding.code == "F821" or fault_of(finding).kind is Kind.UNDEFINED_NAME


def _about_a_name(module: Module, finding: Finding) -> Iterator[Finding]:
    """A magic may define or use any name that it mentions."""
    marked = module.line(finding.line)[finding.column - 1 : finding.end_column - 1]
    name, commands = marked.rpartition(" ")[2], module.fact(_commands)
    if _FROM_IPYTHON.fullmatch(name) or any(name in re.findall(r"\w+", one) for one in commands):
        return
    is_doubtful = _is_undefined(finding) and any(map(_DEFINES_ANYTHING.match, commands))
    yield replace(finding, severity="warning") if is_doubtful else finding


def _commands(module: Module) -> list[str]:
    """Installing a package is no use of it, and defines no name."""
    found: list[str] = re.findall(f"{MAGIC_MARK}(.*)", module.text)
    return [command for command in found if " install " not in command]
