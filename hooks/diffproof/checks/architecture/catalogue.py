"""Every rule of the architecture check."""

import re

from diffproof.checks.architecture.contracts.breach import ContractRule
from diffproof.checks.architecture.rule import Rule
from diffproof.checks.architecture.rules import (
    absolute_imports,
    agent_inheritance,
    agent_state,
    async_methods,
    cycles,
    dynamic_code,
    forbidden,
    hard_coded_secret,
    independence,
    layers,
    own_convention,
    protected,
    stale_contract,
    tool_members,
)
from diffproof.config import ContractType, Settings, suggest
from diffproof.errors import SettingsError

_OURS_OR_LOWER = re.compile(r"(ARCH|SEC|IMP|[a-z]+)\d+$")

CONTRACT_RULES: dict[ContractType, ContractRule] = {
    "layers": layers.RULE,
    "forbidden": forbidden.RULE,
    "independence": independence.RULE,
    "acyclic": cycles.RULE,
    "acyclic_siblings": cycles.RULE,
    "protected": protected.RULE,
}
RULES: dict[str, Rule] = {
    rule.code: rule
    for rule in (
        agent_inheritance.RULE,
        tool_members.RULE,
        agent_state.RULE,
        async_methods.RULE,
        absolute_imports.RULE,
        own_convention.RULE,
        dynamic_code.RULE,
        hard_coded_secret.RULE,
        *CONTRACT_RULES.values(),
        stale_contract.RULE,
    )
}


def refuse_unknown_rules(settings: Settings) -> None:
    """Other tools' codes cannot be listed here, so only what looks like a slip is refused."""
    own = {convention.code for convention in settings.architecture.conventions}
    ignored = (code for codes in settings.per_path_ignores.values() for code in codes)
    suspects = (
        c for c in (*settings.severity, *ignored) if c not in own and _OURS_OR_LOWER.match(c)
    )
    for code in (*settings.architecture.rules, *suspects):
        if code not in RULES:
            hint = suggest(code, RULES) if code.isupper() else f"did you mean `{code.upper()}`?"
            cause = f"The settings name an unknown rule `{code}`; {hint}"
            raise SettingsError(cause, "`diffproof explain` lists our own rules.")
