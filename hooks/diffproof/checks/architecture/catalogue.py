"""Every rule of the architecture check."""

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
from diffproof.config import ContractType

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
