"""The first layer: binding a variable to a type."""

from collections.abc import Callable

from diffproof.checks.constraints.solver.types import (
    Anything,
    Applied,
    Signature,
    Type,
    Variable,
    rewritten,
    variables,
)


class Substitution:
    def __init__(self, undo: list[Callable[[], object]]) -> None:
        self._bound: dict[Variable, Type] = {}
        self._undo = undo

    def head(self, type_: Type) -> Type:
        while isinstance(type_, Variable) and type_ in self._bound:
            type_ = self._bound[type_]
        return type_

    def applied(self, type_: Type) -> Type:
        return rewritten(self.head(type_), self.applied)

    def unify(self, left: Type, right: Type, bound: list[Variable]) -> bool:
        """`bound` collects the variables that this binds."""
        left, right = self.head(left), self.head(right)
        match left, right:
            case _ if left == right:
                return True
            case (Variable() as variable, other) | (other, Variable() as variable):
                # A JSON-like tree contains itself. That is no error, so the variable stays free.
                if variable not in variables(self.applied(other)):
                    self._bound[variable] = other
                    self._undo.append(lambda: self._bound.pop(variable))
                    bound.append(variable)
                return True
            case (Anything(), _) | (_, Anything()):
                return True
            case Applied(), Applied() if left.kind is right.kind:
                pairs = zip(left.arguments, right.arguments, strict=False)
                return all(self.unify(*pair, bound) for pair in pairs)
            case _:
                return False


def instantiate(signature: Signature) -> Signature:
    """A copy with variables of its own, so that one call teaches nothing about another."""
    if not signature.generic:
        return signature
    fresh: dict[Type, Type] = {old: Variable(old.name) for old in signature.generic}

    def renamed(part: Type) -> Type:
        return fresh.get(part) or rewritten(part, renamed)

    parameters = tuple(map(renamed, signature.parameters))
    return Signature(parameters, renamed(signature.result), renamed(signature.rest))
