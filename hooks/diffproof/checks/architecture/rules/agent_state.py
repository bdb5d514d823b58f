"""An agent's `*State` is a pydantic model or a `TypedDict`.

On with `preset = "agents"`. State is validated and serialised between steps, which a plain class or
a dataclass does not provide.

A `*State` is an agent's if an agent refers to it, if it shares a module with an agent, if it lies
in a module or package called `agent` or `agents`, or if its name ends in `AgentState`. Enums are
exempt.
"""

import ast
from collections.abc import Iterator

from diffproof.checks.architecture.agents import is_of_kind
from diffproof.checks.architecture.conventions import breaches, is_test_class
from diffproof.checks.architecture.rule import Context, Rule
from diffproof.config import Convention
from diffproof.finding import Finding
from diffproof.semantic.classes import PYDANTIC_MODELS, Class
from diffproof.semantic.index import Symbol

_CONVENTION = Convention(code="ARCH003", must_inherit=("pydantic.BaseModel", "TypedDict"))


def _find(context: Context) -> Iterator[Finding]:
    agents = [each for each in context.classes if is_of_kind(context, each, "Agent")]
    agent_files = {agent.path for agent in agents}
    used = {node for agent in agents for node in _referred_to(agent)}

    def selects(subject: Class) -> bool:
        name = subject.node.name
        if not name.endswith("State") or is_test_class(subject):
            return False
        external = context.hierarchy.ancestry(subject).external
        if any(base.startswith("enum.") or base in PYDANTIC_MODELS for base in external):
            return False
        packages = context.side.import_path.module_name(subject.path).split(".")
        return (
            name.endswith("AgentState")
            or subject.node in used
            or subject.path in agent_files
            or not {"agent", "agents"}.isdisjoint(packages)
        )

    return breaches(context, _CONVENTION, selects)


def _referred_to(agent: Class) -> Iterator[ast.AST]:
    bindings = agent.index.scopes(agent.path).module.bindings
    for node in ast.walk(agent.node):
        if isinstance(node, ast.Name | ast.Attribute):
            targets = agent.resolve(node)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):  # A quoted annotation.
            named = (Symbol(agent.path, binding) for binding in bindings.get(node.value, []))
            targets = [target for symbol in named for target in agent.index.follow(symbol)]
        else:
            continue
        yield from (target.binding.node for target in targets if isinstance(target, Symbol))


RULE = Rule(_CONVENTION.code, __doc__, _find)
