"""The type that `infer` would propose for the name under the cursor."""

import ast
from string import ascii_uppercase

from diffproof.assist.infer.proposal import Generic, Hint, OneOf, alternatives
from diffproof.assist.infer.solution import propose_for
from diffproof.editor.analyst import Sitting
from diffproof.editor.text import from_protocol
from diffproof.semantic.module import Module, Position
from diffproof.semantic.scopes import parameters
from diffproof.semantic.syntax_tree import Function
from diffproof.tables import Table


def unannotated_at(module: Module, at: Position) -> tuple[Function, str | None] | None:
    """A function, and its parameter or, for its own name, None."""
    chain = module.nodes_at(*at)
    functions = [node for node in chain if isinstance(node, Function)]
    match chain[-1:]:
        case [ast.arg(arg=name) | ast.Name(id=name)]:
            for function in reversed(functions):
                for parameter in (one for one in parameters(function.args) if one.arg == name):
                    return None if parameter.annotation else (function, name)
        case [ast.FunctionDef() | ast.AsyncFunctionDef() as function] if not function.returns:
            if at[0] == function.lineno and "(" not in module.line(at[0])[: at[1]]:
                return function, None
        case _:
            pass
    return None


def inferred_at(sitting: Sitting, path: str, position: Table) -> str | None:
    side = sitting.job.head
    module = side.index.module(path)
    if not (found := unannotated_at(module, from_protocol(module.lines, position))):
        return None
    function, name = found
    for proposal in propose_for(side, path, function, sitting.job.runner):
        if proposal.parameter == name:
            subject = f"{name}:" if name else f"{function.name}() ->"
            return f"{subject} {_spelt(proposal.hint)}"
    return None


def _spelt(hint: Hint) -> str:
    if isinstance(hint, Generic):
        return ascii_uppercase[(ascii_uppercase.index("T") + hint.number) % len(ascii_uppercase)]
    if isinstance(hint, OneOf):
        return " | ".join(map(_spelt, alternatives(hint)))
    arguments = [*map(_spelt, hint.arguments), *(["..."] if hint.variadic else [])]
    return f"{hint.name}[{', '.join(arguments)}]" if arguments else hint.name
