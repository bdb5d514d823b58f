"""A walk from one entry: a function, called with any arguments that it allows, or a module."""

import ast

from diffproof.checks.constraints.flow import (
    attributes,
    binding,
    calls,
    expressions,
    functions,
    generics,
    inputs,
    instances,
    iteration,
    memory,
    questions,
    statements,
    statics,
    validators,
)
from diffproof.checks.constraints.flow.sources import OPAQUE, Source, an_input
from diffproof.checks.constraints.flow.values import (
    Arguments,
    ClassObject,
    Function,
    Instance,
    Lazy,
    Symbolic,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.program import shapes
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.program.declarations import ANY, Declared
from diffproof.checks.constraints.solver.guards import OverBudgetError
from diffproof.semantic import syntax_tree
from diffproof.semantic.scopes import defaults, parameters


class Walker(Walk):
    """The check's walk. A walk for another purpose is a subclass that overrides some of it."""

    evaluate = expressions.evaluate
    execute = statements.execute
    call = calls.call
    attribute = attributes.get
    escape = memory.escape
    call_function = functions.call
    attribute_type = instances.attribute_type
    write_attribute = instances.write

    def returned(
        self, function: Function, bound: dict[str, Value], result: Value, *, overridable: bool
    ) -> Value:
        return functions.returned(self, function, result, overridable=overridable)

    def skip(self, function: Function, arguments: Arguments, *, has_result: bool) -> Value:
        declared = generics.declared_result(self, function, arguments) if has_result else ANY
        result = functions.assumed(self, function, arguments, declared)
        self.escape(result)  # The function may have kept it.
        return result

    def run(self, given: dict[str, Value] | None = None) -> Value | None:
        """The result, or None if the budget ran out. What failed before that still stands."""
        node = self.frame.node
        try:
            if isinstance(node, syntax_tree.Function):
                function = Function(self.frame.path, node)
                bound = self._arguments(function, node) | (given or {})
                result = functions.run_body(self, function, bound)
                if isinstance(result, Lazy):
                    iteration.consume(self, result)
                return None if self.seen.cut_short else result
            self._run_module(node)
        except (OverBudgetError, RecursionError):
            self.seen.cut_short = True
        return None

    def _run_module(self, node: ast.AST) -> None:
        """Its functions see its variables as well, and so may change what they hold."""
        scope = self.environment.scope
        self.environment.shared = frozenset(
            name
            for one in getattr(node, "body", ())
            if isinstance(one, syntax_tree.Definition)
            for name in shapes.names_used(one)
        )
        self.environment.volatile = frozenset(
            name
            for name, bindings in scope.bindings.items()
            if any(
                one.scope is not scope or isinstance(one.node, syntax_tree.Definition)
                for one in bindings
            )
            if len(bindings) > 1
        )
        self.execute(getattr(node, "body", []))

    def _arguments(self, function: Function, node: syntax_tree.Function) -> dict[str, Value]:
        spec, bound = node.args, dict[str, Value]()
        outer = self.environment.scope.parent or self.environment.scope
        decorators = statics.decorator_names(self, function.path, outer, node)
        is_nested = not isinstance(outer.node, ast.Module | ast.ClassDef)
        is_wrapped = "" in decorators  # A decorator of the repository's may vet the arguments.
        has_say = not (is_nested or is_wrapped or self.entry.is_test)
        given = defaults(spec) if spec.defaults or spec.kw_defaults else {}
        for parameter in parameters(spec):
            self.node = parameter
            source = an_input(parameter.arg) if has_say else OPAQUE
            declared = functions.annotation(self, function, parameter.annotation)
            if parameter is spec.vararg:
                declared = Declared(tuple, (declared,))
            elif parameter is spec.kwarg:
                declared = Declared(dict, (Declared(str), declared))
            is_packed = parameter in (spec.vararg, spec.kwarg)
            value = inputs.declared_value(self, declared, source)
            if is_packed and isinstance(value, Symbolic):
                value.exact = True
            default = given.get(parameter.arg)
            if isinstance(default, ast.Constant) and default.value is None and not declared.options:
                value = self._or_none(function, parameter.arg, default, value, source)
            bound[parameter.arg] = value
        owner = self.program.owner_of(function.path, node)
        first = next(iter((*spec.posonlyargs, *spec.args)), None)
        if owner and first and "builtins.staticmethod" not in decorators:
            bound[first.arg] = self._receiver(owner, function.name, first.arg, decorators)
        for value in bound.values():
            if isinstance(value, Instance) and not value.shared and value.cls.flavour != "plain":
                validators.assume_passed(self, value)
        return bound

    def _receiver(self, owner: Class, method: str, parameter: str, decorators: list[str]) -> Value:
        if "builtins.classmethod" in decorators:
            return ClassObject(owner, exact=False) if parameter == "cls" else Unknown()
        if parameter != "self" or owner.inherits(type):
            return Unknown()
        is_public = not method.startswith("_") and "" not in decorators
        is_hook = method == "model_post_init" or any("validator" in name for name in decorators)
        has_fields = owner.flavour in ("pydantic", "dataclass", "namedtuple")
        is_record = has_fields and is_public and not is_hook
        instance = Instance(owner, an_input("self") if is_record else an_input("self").hidden())
        instance.exact, instance.shared, instance.tested = False, not is_record, True
        self.entry.receiver = instance if is_public else None
        return instance

    def _or_none(
        self, function: Function, name: str, default: ast.expr, value: Value, source: Source
    ) -> Value:
        none = binding.default_of(self, function, name, default)
        if isinstance(value, Unknown):
            is_none = questions.is_none(self, value)
            return self.choice([(is_none, none), (-is_none, value)])
        return inputs.one_of(self, [none, value], source)
