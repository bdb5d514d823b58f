"""What recursive functions return, found as the least fixpoint of their results' bounds."""

import ast

from diffproof.checks.constraints.flow import inputs
from diffproof.checks.constraints.flow.kinds import type_of
from diffproof.checks.constraints.flow.sources import OPAQUE
from diffproof.checks.constraints.flow.values import Function
from diffproof.checks.constraints.flow.walker import Walker
from diffproof.checks.constraints.program.program import Program
from diffproof.checks.constraints.solver.bounds import Solver
from diffproof.checks.constraints.solver.constraints import Subtype
from diffproof.checks.constraints.solver.guards import NEVER
from diffproof.checks.constraints.solver.types import ANYTHING, Type, Variable, members

_MOST_STEPS = 600
_Call = tuple[str, ast.AST, tuple[tuple[str, Type], ...]]


class Fixpoints:
    """Each is solved from nothing, so that its answer does not depend on what was asked before."""

    def __init__(self, program: Program) -> None:
        self._program = program

    def result(self, function: Function, arguments: dict[str, Type]) -> Type:
        call = _call(function, arguments)
        return self._program.reads.remembered(call, lambda: _System(self._program).solve(call))


class _System:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._solver = Solver()
        self._results: dict[_Call, Variable] = {}

    def result(self, function: Function, arguments: dict[str, Type]) -> Type:
        """What is known so far."""
        return self._solver.solution(
            self._results.setdefault(_call(function, arguments), Variable())
        )

    def solve(self, root: _Call) -> Type:
        self._results[root] = Variable()
        steps, before = 0, None
        while before != (now := [self._solver.solution(one) for one in self._results.values()]):
            before = now
            for (path, node, arguments), variable in list(self._results.items()):
                walk = Walker(self._program, self, path, node)
                walk.exceptions.muted = 1
                result = walk.run(
                    {
                        name: inputs.typed_value(walk, one, OPAQUE)
                        for name, one in arguments
                        if one != ANYTHING
                    }
                )
                steps += walk.spent
                if (
                    result is None
                    or steps > _MOST_STEPS
                    or (ANYTHING in members(type_of(result)) and walk.path != NEVER)
                ):
                    return ANYTHING
                if walk.path != NEVER:
                    self._solver.add(Subtype(type_of(result), variable))
        return now[0]


def _call(function: Function, arguments: dict[str, Type]) -> _Call:
    fixed = {
        name: ANYTHING if isinstance(one, Variable) else one for name, one in arguments.items()
    }
    return function.path, function.node, tuple(fixed.items())
