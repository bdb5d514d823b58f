"""`run`, `execute`, `process` and `handle` on agents and tools are async.

On with `preset = "agents"`. One blocking call stalls every other task on the event loop.

Agents and tools are classes named `*Agent` or `*Tool`, and subclasses of `BaseAgent` or `BaseTool`.
A plain `def` is accepted if it is annotated to return an awaitable, or has a decorator that might
make it one.
"""

from diffproof.checks.architecture.agents import is_of_kind
from diffproof.checks.architecture.conventions import rule_for
from diffproof.checks.architecture.rule import Context
from diffproof.config import Convention
from diffproof.semantic.classes import Class

_CONVENTION = Convention(code="ARCH004", must_be_async=("run", "execute", "process", "handle"))


def _selects(context: Context, subject: Class) -> bool:
    return is_of_kind(context, subject, "Agent") or is_of_kind(context, subject, "Tool")


RULE = rule_for(_CONVENTION, __doc__, _selects)
