"""A concrete `*Tool` has `name`, `description`, `parameters` and `execute`.

On with `preset = "agents"`. Each may be a method, property, class attribute or instance attribute,
its own or inherited. An inherited abstract method does not count.

A class is not concrete if it is a protocol, declares `ABC` or an abstract method, is named `Base*`
or `Abstract*`, or has a subclass outside the tests.
"""

from functools import partial

from diffproof.checks.architecture.agents import is_named
from diffproof.checks.architecture.conventions import rule_for
from diffproof.config import Convention

_CONVENTION = Convention(
    code="ARCH002", must_define=("name", "description", "parameters", "execute")
)
RULE = rule_for(_CONVENTION, __doc__, partial(is_named, kind="Tool"))
