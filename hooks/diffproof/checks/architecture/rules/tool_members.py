"""A concrete `*Tool` has `name`, `description`, `parameters` and `execute`.

On with `preset = "agents"`. Each may be a method, property, class attribute or instance attribute,
its own or inherited. An inherited abstract method does not count.

A class is not concrete if it is a protocol, declares `ABC` or an abstract method, is named `Base*`
or `Abstract*`, or has a subclass outside the tests.
"""

from collections.abc import Iterator

from diffproof.checks.architecture.agents import is_named
from diffproof.checks.architecture.conventions import breaches
from diffproof.checks.architecture.rule import Context, Rule
from diffproof.config import Convention
from diffproof.finding import Finding

_CONVENTION = Convention(
    code="ARCH002", must_define=("name", "description", "parameters", "execute")
)


def _find(context: Context) -> Iterator[Finding]:
    return breaches(context, _CONVENTION, lambda subject: is_named(context, subject, "Tool"))


RULE = Rule(_CONVENTION.code, __doc__, _find)
