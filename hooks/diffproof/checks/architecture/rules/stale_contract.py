"""A contract refers to something that is gone.

A warning, when the change removed a module that a contract names, or the last import that an entry
of `ignore_imports` matched. Update the contract in the same change: from the next one on, a
contract that names a missing module is an error in the settings (exit code 2).
"""

import re
from collections.abc import Iterator, Sequence

from diffproof.checks.architecture.contracts import names
from diffproof.checks.architecture.contracts.breach import ContractRule
from diffproof.checks.architecture.contracts.declared import Declared
from diffproof.checks.architecture.contracts.graph import Graph
from diffproof.checks.architecture.rule import Rule
from diffproof.config import suggest
from diffproof.errors import SettingsError
from diffproof.finding import Finding
from diffproof.semantic.side import Side

RULE = Rule("IMP006", __doc__)


def find(
    side: Side, declared: Declared, rule: ContractRule, graphs: Sequence[Graph]
) -> Iterator[Finding]:
    """`graphs` holds the head's, then those of the bases."""
    contract, (head, *bases) = declared.contract, graphs
    for name in rule.required(contract, head):
        if head.expand([name]):
            continue
        if any(graph.expand([name]) for graph in bases):
            yield _in_settings(side, declared, name, f"names `{name}`, which this change removed")
        elif _must_exist(declared, name):
            hint = suggest(name, tuple(head.files))
            raise SettingsError(
                f"{declared.file}: contract {declared.label} names `{name}`, which is no module"
                + (f"; {hint}" if hint.endswith("?") else ""),
                "Correct the contract; `diffproof doctor` shows the source roots.",
            )
    if contract.unmatched_ignore_imports_alerting == "none":
        return
    for entry in contract.ignore_imports:
        now, *before = (any(names.ignores(entry, edge) for edge in g.imports) for g in graphs)
        if not now and all(before):
            yield _in_settings(side, declared, entry, f"ignores `{entry}`, which matches no import")


def _must_exist(declared: Declared, name: str) -> bool:
    """import-linter lets a wildcard match nothing, and lets one forbid what does not exist."""
    is_lenient = "*" in name or name in declared.contract.forbidden_modules
    return declared.root_packages is None or not is_lenient


def _in_settings(side: Side, declared: Declared, text: str, problem: str) -> Finding:
    hits = (
        (number, *found.span())
        for spelling in (text, text.rpartition(".")[2])
        for number, line in enumerate(side.index.module(declared.file).lines, start=1)
        if (found := re.search(rf"(?<![\w.]){re.escape(spelling)}(?![\w.])", line))
    )
    line, start, end = next(hits, (1, 0, 0))
    place, message = (line, start + 1, line, end + 1), f"Contract {declared.label} {problem}"
    return Finding(
        "architecture", RULE.code, "warning", declared.file, *place, message, origin=text
    )
