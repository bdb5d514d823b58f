"""The constraint check's walk, adapted to infer annotations.

It reports no failure. It tells a `Solution` what flows where, and believes that solution where the
code has no annotation. This subclass is all that `infer` changes about a walk.
"""

import ast
from typing import Protocol

from diffproof.checks.constraints.flow import (
    attributes,
    binding,
    budget,
    calls,
    functions,
    generics,
    inputs,
    instances,
)
from diffproof.checks.constraints.flow.recursion import Fixpoints
from diffproof.checks.constraints.flow.sources import OPAQUE, Source
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Function,
    Instance,
    NativeMethod,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.flow.walker import Walker
from diffproof.checks.constraints.library.signatures import Overloads
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.program.declarations import ANY, Declared
from diffproof.checks.constraints.program.program import Program
from diffproof.checks.constraints.solver.bounds import Solver
from diffproof.checks.constraints.solver.constraints import Conflict, Constraint
from diffproof.checks.constraints.solver.guards import NEVER
from diffproof.checks.constraints.solver.types import ANYTHING, Record, Type, Variable


class Solution(Protocol):
    @property
    def uses(self) -> Solver:
        """Collects what all walks ask of the values whose types are variables."""
        ...

    def called(self, walk: Walk, function: Function, arguments: dict[str, Value]) -> None: ...

    def stored(self, walk: Walk, cls: Class, name: str, value: Value) -> None: ...

    def attribute(self, cls: Class, name: str) -> Type: ...

    def result(self, function: Function) -> Type: ...


class InferringWalk(Walker):
    def __init__(
        self, solution: Solution, program: Program, fixpoints: Fixpoints, path: str, node: ast.AST
    ) -> None:
        super().__init__(program, fixpoints, path, node)
        self._solution = solution
        self.exceptions.muted = 1

    def of_variable(self, variable: Variable, source: Source = OPAQUE) -> Unknown:
        """A value whose uses become upper bounds of the variable."""

        def element() -> Value:
            own = Variable()
            self.misfits(value, Record((("__iter__", own),)))
            return self.of_variable(own)

        value = Unknown(source)
        value.variable = variable
        value.any_element = lambda: inputs.part_of(self, value, "element", element)
        return value

    # What is asked of a variable. The check has no need to look at uses of unknown values.

    def violates(self, constraint: Constraint) -> bool:
        return self._solution.uses.add(constraint) is not None

    def overload(self, overloads: Overloads, types: tuple[Type, ...]) -> Type | Conflict:
        if self.path != NEVER and any(isinstance(type_, Variable) for type_ in types):
            self.violates(overloads.call(types, Variable()))
        known = tuple(ANYTHING if isinstance(type_, Variable) else type_ for type_ in types)
        return super().overload(overloads, known)

    def attribute(self, owner: Value, name: str) -> Value:
        for _, option in self.options(owner):
            if isinstance(option, Unknown):
                self.lacks(option, name)
        return attributes.get(self, owner, name)

    def call(self, callee: Value, arguments: Arguments) -> Value:
        for _, option in self.options(callee):
            if isinstance(option, NativeMethod) and isinstance(option.receiver, Unknown):
                self.lacks(option.receiver, option.name)
        return calls.call(self, callee, arguments)

    # What flows into parameters and attributes.

    def call_function(
        self, function: Function, arguments: Arguments, *, overridable: bool
    ) -> Value:
        """The arguments are of interest even if the budget keeps the walk out of the function."""
        is_news = budget.has_news(function, arguments)
        bound = binding.bind(self, function, arguments)
        if bound is None:
            return Unknown()
        self._solution.called(self, function, bound)
        return functions.enter(self, function, bound, overridable=overridable, is_news=is_news)

    def write_attribute(self, instance: Instance, name: str, value: Value) -> None:
        if not self.frame.depth:
            self._solution.stored(self, instance.cls, name, value)
        instances.write(self, instance, name, value)

    # What results and attributes are believed to be. Only their types matter, so the check's
    # doubts about values, which an override or other code may replace, do not apply.

    def returned(
        self, function: Function, bound: dict[str, Value], result: Value, *, overridable: bool
    ) -> Value:
        if function.manages_context:
            return super().returned(function, bound, result, overridable=overridable)
        return functions.refined(self, result, self._result(function, Arguments(named=bound)))

    def skip(self, function: Function, arguments: Arguments, *, has_result: bool) -> Value:
        declared = self._result(function, arguments) if has_result else ANY
        return functions.assumed(self, function, arguments, declared)

    def attribute_type(self, instance: Instance, name: str) -> Declared:
        if (stated := instances.annotated_type(self, instance, name)) is not None:
            return stated
        inferred = inputs.declared_as(self, self._solution.attribute(instance.cls, name))
        return instances.attribute_type(self, instance, name) if inferred == ANY else inferred

    def _result(self, function: Function, arguments: Arguments) -> Declared:
        if getattr(function.node, "returns", None):
            return generics.declared_result(self, function, arguments)
        return inputs.declared_as(self, self._solution.result(function))
