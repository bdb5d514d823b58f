"""A finding before it has a place in the report."""

import ast
from dataclasses import dataclass

from diffproof.finding import Counterexample, Step


@dataclass(frozen=True, eq=False)
class Alarm:
    code: str
    path: str
    node: ast.AST
    message: str
    steps: tuple[Step, ...] = ()
    counterexample: Counterexample | None = None
    origin: str = ""
    """What sort of value fails. It holds no name, so that a rename leaves it as it was."""
    site: ast.AST | None = None
    """The operation that fails, which may lie below the call that is blamed."""
    source: ast.AST | None = None
    """Where the value was made."""
    calls: tuple[tuple[str, ast.AST], ...] = ()
    """The functions between the entry and the site."""
    inevitable: bool = True
