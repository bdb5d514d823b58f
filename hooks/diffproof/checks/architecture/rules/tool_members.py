"""A concrete `*Tool` has `name`, `description`, `parameters` and `execute`.

On with `preset = "agents"`. Each may be a method, property, class attribute or instance attribute,
its own or inherited. An inherited abstract method does not count.

A class is not concrete if it is a protocol, declares `ABC` or an abstract method, is named `Base*`
or `Abstract*`, or has a subclass outside the tests.
"""

from functools import partial

from diffproof.checks.architecture.conventions import breaches
from diffproof.checks.architecture.rule import Rule
from diffproof.config import Convention

_CONVENTION = Convention(
    code="ARCH002", classes=("*Tool",), must_define=("name", "description", "parameters", "execute")
)

RULE = Rule(_CONVENTION.code, __doc__, partial(breaches, convention=_CONVENTION))
