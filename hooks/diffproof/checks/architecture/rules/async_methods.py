"""`run`, `execute`, `process` and `handle` on agents and tools are async.

On with `preset = "agents"`. One blocking call stalls every other task on the event loop.

Agents and tools are classes named `*Agent` or `*Tool`, and subclasses of `BaseAgent` or `BaseTool`.
A plain `def` is accepted if it is annotated to return an awaitable, or has a decorator that might
make it one.
"""

from collections.abc import Iterator

from diffproof.checks.architecture.agents import is_agent, is_tool
from diffproof.checks.architecture.conventions import breaches
from diffproof.checks.architecture.rule import Context, Rule
from diffproof.config import Convention
from diffproof.finding import Finding

_CONVENTION = Convention(code="ARCH004", must_be_async=("run", "execute", "process", "handle"))


def _find(context: Context) -> Iterator[Finding]:
    return breaches(context, _CONVENTION, lambda c: is_agent(context, c) or is_tool(context, c))


RULE = Rule(_CONVENTION.code, __doc__, _find)
