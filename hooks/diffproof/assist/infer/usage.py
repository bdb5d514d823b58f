"""The class of a parameter that no known call reaches, told from what the function does with it."""

from collections.abc import Sequence

from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.solver.bounds import Solver
from diffproof.checks.constraints.solver.constraints import Subtype
from diffproof.checks.constraints.solver.types import ANYTHING, Applied, Record, Type, Variable

_BUILTINS = (str, bytes, int, float, list, dict, set, tuple, classes.Path)


class Uses(Solver):
    """A solver that is kept from walk to walk, and so gathers what is asked of each variable."""

    def upper_bounds(self, variable: Variable) -> list[Type]:
        """Also those of the variables that it flows into."""
        reached: dict[Type, None] = {}
        pending: list[Type] = [variable]
        while pending:
            if (type_ := self._substitution.head(pending.pop())) not in reached:
                reached[type_] = None
                pending += self._upper[type_] if isinstance(type_, Variable) else ()
        return [type_ for type_ in reached if not isinstance(type_, Variable)]


def from_uses(uses: Sequence[Type], own: Sequence[Class]) -> Type:
    """The one class that can take them all."""
    names = {name for use in uses if isinstance(use, Record) for name, _ in use.fields}
    public = {name for name in names if not name.startswith("__")}
    if not public and not any(isinstance(use, Applied) for use in uses):
        return ANYTHING
    fitting = [
        cls for cls in _BUILTINS if public <= set(dir(cls)) and fits(classes.plain(cls), uses)
    ]
    fitting = [str] if fitting == [str, bytes] else fitting  # They share nearly all their methods.
    if fitting or not public:
        return classes.plain(fitting[0]) if len(fitting) == 1 else ANYTHING
    having = [
        cls for cls in own if all(any(c.mentions(name) for c in cls.lineage) for name in public)
    ]
    roots = [cls for cls in having if not any(base in having for base in cls.lineage[1:])]
    return Applied(roots[0].kind) if len(roots) == 1 and len(public) > 1 else ANYTHING


def fits(type_: Type, uses: Sequence[Type]) -> bool:
    return not any(Solver().add(Subtype(type_, use)) for use in uses)
