"""Solving for the annotations that are missing.

Each parameter, result and attribute is a variable. What the walks see flow into it are its lower
bounds, and what they ask of it are its upper bounds. A round starts from the solution of the last.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from diffproof.assist.infer import observed, usage
from diffproof.assist.infer.observed import NONE, full_type, simplified
from diffproof.assist.infer.proposal import Proposal
from diffproof.assist.infer.walk import InferringWalk
from diffproof.checks.constraints.analysis import Analysis
from diffproof.checks.constraints.flow import binding, inputs, sequences
from diffproof.checks.constraints.flow.recursion import Fixpoints
from diffproof.checks.constraints.flow.sources import OPAQUE, an_input
from diffproof.checks.constraints.flow.values import Function, Value
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.program import shapes
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.program.program import Program
from diffproof.checks.constraints.solver.bounds import Solver
from diffproof.checks.constraints.solver.constraints import Equal, Subtype
from diffproof.checks.constraints.solver.guards import NEVER, OverBudgetError
from diffproof.checks.constraints.solver.types import (
    ANYTHING,
    NOTHING,
    Applied,
    Record,
    Type,
    Variable,
    members,
    union,
    variables,
)
from diffproof.process import Runner
from diffproof.semantic import syntax_tree
from diffproof.semantic.module import Module
from diffproof.semantic.scopes import defaults, parameters
from diffproof.semantic.side import Side

_ROUNDS, _MOST_CALLERS = 3, 40
_Entry = tuple[str, ast.AST]
_Slot = tuple[object, str]
"""A function and one of its parameters or `return`, or a class and one of its attributes."""
_RESULT = "return"


def propose(side: Side, files: Sequence[str], runner: Runner) -> list[Proposal]:
    analysis = Analysis(side.index, side.layout.sources)
    entries = [(path, entry) for path in side.layout.sources for entry in analysis.entries(path)]
    return _solve(
        analysis, entries, [(p, entry) for p, entry in entries if p in set(files)], runner
    )


def propose_for(
    side: Side, path: str, function: syntax_tree.Function, runner: Runner
) -> list[Proposal]:
    """Quickly, from the function and some of the code that names it or its class."""
    analysis = Analysis(side.index, side.layout.sources)
    owner = analysis.program.owner_of(path, function)
    name = owner.node.name if owner and function.name == "__init__" else function.name
    call = re.compile(rf"\b{re.escape(name)}\(")
    files = [path, *(p for p in side.layout.sources if p != path and name in side.snapshot.text(p))]
    callers = (
        (file, entry)
        for file in files
        for entry in analysis.entries(file)
        if entry is not function and call.search(_text_of(side.index.module(file), entry))
    )
    targets: list[_Entry] = [(path, function)]
    return _solve(analysis, [*targets, *islice(callers, _MOST_CALLERS)], targets, runner)


def _text_of(module: Module, entry: ast.AST) -> str:
    if isinstance(entry, ast.stmt):
        return "\n".join(module.lines[entry.lineno - 1 : entry.end_lineno])
    return module.text


def _solve(
    analysis: Analysis, entries: list[_Entry], targets: list[_Entry], runner: Runner
) -> list[Proposal]:
    solution = _Solution(analysis.program, targets)
    for turn in range(_ROUNDS + 1):
        for path, entry in entries:
            runner.checkpoint()
            if not isinstance(entry, ast.ClassDef) and (not turn or entry in solution.targets):
                solution.walk(path, entry)
        solution.settle()
    return list(solution.proposals())


class _Solution:
    def __init__(self, program: Program, entries: list[tuple[str, ast.AST]]) -> None:
        self._program = program
        self._fixpoints = Fixpoints(program)
        self.targets = {
            node: path for path, node in entries if isinstance(node, syntax_tree.Function)
        }
        self._classes = [
            program.classes.at(path, node)
            for path, node in entries
            if isinstance(node, ast.ClassDef)
        ]
        # Apart, since a use may stand under a test that keeps some of the values from it.
        self._given, self.uses = Solver(), usage.Uses()
        self._variables: dict[_Slot, Variable] = defaultdict(Variable)
        self._seen: dict[_Slot, Type] = {}
        self._settled: dict[_Slot, Type] = {}
        self._generic: dict[ast.AST, dict[Variable, int]] = {}
        self._tested: set[_Slot] = set()
        for node, path in self.targets.items():
            self._tie_to_overridden(path, node)

    def called(self, walk: Walk, function: Function, arguments: dict[str, Value]) -> None:
        if isinstance(function.node, syntax_tree.Function) and function.node in self.targets:
            for name in self._open_parameters(function.path, function.node):
                self._flows(full_type(walk, arguments[name]), (function.node, name))

    def stored(self, walk: Walk, cls: Class, name: str, value: Value) -> None:
        self._note((cls, name), full_type(walk, value))

    def attribute(self, cls: Class, name: str) -> Type:
        owners = dict.fromkeys(owner for owner, _ in cls.assignments(name))
        types = union(self._settled.get((owner, name), ANYTHING) for owner in owners)
        return ANYTHING if ANYTHING in members(types) else simplified(types)

    def result(self, function: Function) -> Type:
        return self._settled.get((function.node, _RESULT), ANYTHING)

    def walk(self, path: str, entry: ast.AST) -> None:
        walk = InferringWalk(self, self._program, self._fixpoints, path, entry)
        if not isinstance(entry, syntax_tree.Function) or entry not in self.targets:
            walk.run()
            return
        given = dict(self._arguments(walk, Function(path, entry), entry))
        if self._program.is_generator(path, entry):
            walk.frame.yields = sequences.of_values(walk, list, [])
        result = walk.run(given)
        self._tested |= {(entry, name) for name, value in given.items() if value.tested}
        found: Type = ANYTHING
        with suppress(OverBudgetError):
            if result and walk.path != NEVER and not shapes.is_placeholder(entry):
                found = full_type(walk, result)
            if result and walk.frame.yields:
                is_plain = found == NONE and isinstance(entry, ast.FunctionDef)
                yielded = observed.element_type(walk, walk.frame.yields.items)
                found = Applied(observed.ITERATOR, (yielded,)) if is_plain else ANYTHING
        self._note((entry, _RESULT), found)

    def settle(self) -> None:
        seen, self._seen = self._seen, {}
        for node, path in self.targets.items():
            if node not in self._generic:
                self._generalise(path, node, seen.get((node, _RESULT), ANYTHING))
            for name in self._open_parameters(path, node):
                if not self._is_generic(node, name):
                    self._settled[node, name] = self._parameter((node, name))
        generic = {(node, _RESULT) for node, own in self._generic.items() if own}
        self._settled |= {
            slot: simplified(type_) for slot, type_ in seen.items() if slot not in generic
        }

    def proposals(self) -> Iterator[Proposal]:
        for node, path in self.targets.items():
            names = [*self._open_parameters(path, node), *([] if node.returns else [_RESULT])]
            for name in names:
                type_ = self._settled.get((node, name), ANYTHING)
                if name == _RESULT:
                    type_ = self._with_overrides(path, node, type_)
                if hint := observed.hint_of(type_, self._program.classes, self._generic[node]):
                    yield Proposal(path, node.lineno, None if name == _RESULT else name, hint)

    def _open_parameters(self, path: str, node: syntax_tree.Function) -> list[str]:
        spec = node.args
        listed = [arg for arg in parameters(spec) if arg not in (spec.vararg, spec.kwarg)]
        is_static = any(syntax_tree.last_name(d) == "staticmethod" for d in node.decorator_list)
        has_receiver = self._program.owner_of(path, node) is not None and not is_static
        return [arg.arg for arg in listed[has_receiver:] if arg.annotation is None]

    def _arguments(
        self, walk: InferringWalk, function: Function, node: syntax_tree.Function
    ) -> Iterator[tuple[str, Value]]:
        given = defaults(node.args)
        for name in self._open_parameters(function.path, node):
            if name in given:
                default = binding.default_of(walk, function, name, given[name])
                self._flows(full_type(walk, default), (node, name))
            type_ = self._settled.get((node, name), ANYTHING)
            if type_ == ANYTHING or variables(type_):
                yield name, walk.of_variable(self._variables[node, name], an_input(name))
            else:
                yield name, inputs.declared_value(walk, inputs.declared_as(walk, type_), OPAQUE)

    def _flows(self, type_: Type, slot: _Slot) -> None:
        for member in members(type_):
            self._given.add(Subtype(member, self._variables[slot]))
            if isinstance(member, Variable):
                self.uses.add(Subtype(member, self._variables[slot]))

    def _note(self, slot: _Slot, type_: Type) -> None:
        self._seen[slot] = union([self._seen.get(slot, NOTHING), type_])

    def _parameter(self, slot: _Slot) -> Type:
        variable = self._variables[slot]
        given = members(self._given.solution(variable))
        known = simplified(union(member for member in given if member not in (ANYTHING, NONE)))
        if slot in self._tested and (ANYTHING in given or len(members(known)) < 2):
            return ANYTHING  # It takes several classes, and we have not seen them all.
        if known == NOTHING:
            known = usage.from_uses(self.uses.upper_bounds(variable), self._classes)
        return known if known == ANYTHING or NONE not in given else union([known, NONE])

    def _generalise(self, path: str, node: syntax_tree.Function, result: Type) -> None:
        """A parameter, or its element, that is only handed back is a type variable."""
        generic = self._generic[node] = {}
        settled: dict[_Slot, Type] = {}
        for name in self._open_parameters(path, node):
            variable = self._variables[node, name]
            fields = [
                field
                for use in self.uses.upper_bounds(variable)
                for field in (use.fields if isinstance(use, Record) else [("", use)])
            ]
            elements = {t for field, t in fields if field == "__iter__" and isinstance(t, Variable)}
            asked = {field for field, _ in fields}
            is_single = len(members(self._parameter((node, name)))) == 1
            if (is_single and self._is_uniform(variable)) or (node, name) in self._tested:
                continue
            if not asked and variable in variables(result) and name not in defaults(node.args):
                generic[variable], settled[node, name] = len(generic), variable
            elif (
                len(elements) == 1
                and asked <= {"__iter__", "__getitem__", "__len__"}
                and not self.uses.upper_bounds(element := elements.pop())
            ):
                kind = observed.ITERABLE if asked == {"__iter__"} else observed.SEQUENCE
                generic[element], settled[node, name] = len(generic), Applied(kind, (element,))
        hands_all_back = generic and generic.keys() == set(variables(result))
        if hands_all_back and ANYTHING not in members(result) and not node.returns:
            self._settled |= settled | {(node, _RESULT): simplified(result)}
        else:
            generic.clear()

    def _is_uniform(self, variable: Variable) -> bool:
        """Whether it is called, and always with the same type."""
        given = members(self._given.solution(variable))
        return len(given) == 1 and given != (ANYTHING,)

    def _is_generic(self, node: ast.AST, name: str) -> bool:
        own = variables(self._settled.get((node, name), ANYTHING))
        return any(part in self._generic[node] for part in own)

    def _tie_to_overridden(self, path: str, node: syntax_tree.Function) -> None:
        """A method must take what the one that it overrides takes."""
        owner = self._program.owner_of(path, node)
        base = owner.find(node.name, owner) if owner and node.name != "__init__" else None
        for overridden in base.bindings(node.name) if isinstance(base, Class) else ():
            for name in self._open_parameters(path, node):
                self._given.add(
                    Equal(self._variables[node, name], self._variables[overridden.node, name])
                )

    def _with_overrides(self, path: str, node: syntax_tree.Function, result: Type) -> Type:
        """And a method's result covers those of its overrides."""
        owner = self._program.owner_of(path, node)
        below = self._program.survey.descendants(owner) if owner and node.name != "__init__" else ()
        overrides = (found.node for cls in below for found in cls.bindings(node.name))
        inferred = (method for method in overrides if method in self.targets)
        results = [self._settled.get((method, _RESULT), ANYTHING) for method in inferred]
        return simplified(union([result, *results]))
