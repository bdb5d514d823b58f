"""The ways to change one definition. Each yields every change of its kind that fits."""

import ast
import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benchmarks.usage import Definition, Function, Module, Usage


@dataclass(frozen=True)
class Splice:
    summary: str
    start: int
    end: int
    text: str


Mutation = Callable[[Definition, Usage], Iterator[Splice]]


def changed_parameter(definition: Definition, usage: Usage) -> Iterator[Splice]:
    module, function = definition.module, definition.node
    if not isinstance(function, Function) or not (parameters := _parameters(definition)):
        return
    start = module.start(parameters[0])
    yield Splice("gained a first parameter", start, start, "added: int, ")
    for parameter in parameters[:3]:
        if parameter.annotation:
            new = _other_type(parameter.annotation)
            yield _replace(module, parameter.annotation, new, f"takes {new} as {parameter.arg}")
    if function.args.defaults and not function.args.vararg:
        default, first = function.args.defaults[0], len(function.args.defaults)
        parameter = (function.args.posonlyargs + function.args.args)[-first]
        yield Splice(f"requires {parameter.arg}", module.end(parameter), module.end(default), "")
    keywords = {
        keyword.arg for _, call in usage.calls[definition.spelling] for keyword in call.keywords
    }
    for parameter in parameters + function.args.kwonlyargs:
        if parameter.arg in keywords:
            start = module.start(parameter)
            yield Splice(f"renamed {parameter.arg}", start, start, "new_")


def changed_return_type(definition: Definition, _: Usage) -> Iterator[Splice]:
    function = definition.node
    if not isinstance(function, Function) or not function.returns:
        return
    if (old := ast.unparse(function.returns)) != "None":
        for new in (_other_type(function.returns), _optional(old)):
            yield _replace(definition.module, function.returns, new, f"returns {new}")


def changed_base_class(definition: Definition, _: Usage) -> Iterator[Splice]:
    if not isinstance(definition.node, ast.ClassDef):
        return
    for base in definition.node.bases:
        for new in ("object", "Exception"):
            if ast.unparse(base) != new:
                summary = f"derives from {new}, not {ast.unparse(base)}"
                yield _replace(definition.module, base, new, summary)


def removed_name(definition: Definition, _: Usage) -> Iterator[Splice]:
    if not definition.owner and not isinstance(definition.node, ast.ImportFrom):
        yield _remove(definition)


def removed_member(definition: Definition, _: Usage) -> Iterator[Splice]:
    if definition.owner:
        yield _remove(definition)


def removed_reexport(definition: Definition, _: Usage) -> Iterator[Splice]:
    if isinstance(definition.node, ast.ImportFrom):
        rest = copy.copy(definition.node)
        rest.names = [one for one in rest.names if (one.asname or one.name) != definition.name]
        text = ast.unparse(rest) if rest.names else "pass"
        yield _replace(definition.module, definition.node, text, "is no longer imported")


def changed_unannotated_body(definition: Definition, _: Usage) -> Iterator[Splice]:
    module, function = definition.module, definition.node
    if not isinstance(function, Function) or function.returns:
        return
    for node in _own_statements(function):
        if isinstance(node, ast.Return) and node.value:
            for new in ("None", "0.5", f"[{ast.unparse(node.value)}]"):
                yield _replace(module, node.value, f"({new})", f"returns {new[:30]}")


def changed_init_attribute(definition: Definition, usage: Usage) -> Iterator[Splice]:
    module, function = definition.module, definition.node
    if not isinstance(function, Function) or function.name != "__init__":
        return
    for node in _own_statements(function):
        match node:
            case ast.Assign(targets=[ast.Attribute(ast.Name("self"), name)]):
                changes = [(node.value, "None"), (node.value, "0.5")]
            case ast.AnnAssign(target=ast.Attribute(ast.Name("self"), name), annotation=old):
                changes = [(old, _other_type(old)), (old, _optional(ast.unparse(old)))]
            case _:
                continue
        if usage.attribute_readers(name) - {module.path}:
            for old, new in changes:
                yield _replace(module, old, new, f"makes {name} {new}")


def new_guard(definition: Definition, usage: Usage) -> Iterator[Splice]:
    """Refuse a constant that some other file passes."""
    if not isinstance(definition.node, Function):
        return
    names = [parameter.arg for parameter in _parameters(definition)]
    tests: set[str] = set()
    for path, call in usage.calls[definition.spelling]:
        if path != definition.module.path:
            passed = dict(zip(names, call.args, strict=False))
            passed |= {one.arg: one.value for one in call.keywords if one.arg in names}
            for name, value in passed.items():
                if isinstance(value, ast.Constant):
                    tests.add(_refusal(name, value.value))
    for test in sorted(tests):
        yield _prepend(definition, f"if {test}:", '    raise ValueError("refused")')


def changed_decorator(definition: Definition, _: Usage) -> Iterator[Splice]:
    module, node = definition.module, definition.node
    if not isinstance(node, Function | ast.ClassDef):
        return
    for decorator in node.decorator_list:
        old = ast.unparse(decorator)[:30]
        start = module.source.rindex(b"@", 0, module.start(decorator))
        yield Splice(f"lost @{old}", start, module.end(decorator), "")
        if definition.owner and isinstance(node, Function):
            new = "staticmethod" if old == "property" else "property"
            yield _replace(module, decorator, new, f"has @{new}, not @{old}")


def changed_alias(definition: Definition, _: Usage) -> Iterator[Splice]:
    node = definition.node
    if not isinstance(node, ast.Assign | ast.AnnAssign) or not node.value:
        return
    aliasing = isinstance(node.value, ast.Name | ast.Attribute | ast.Subscript | ast.BinOp)
    if aliasing:
        for new in (_other_type(node.value), "list[bytes]"):
            yield _replace(definition.module, node.value, new, f"stands for {new}")


def added_statement(definition: Definition, _: Usage) -> Iterator[Splice]:
    if isinstance(definition.node, Function):
        yield _prepend(definition, 'print("entered")')


BREAKING: dict[str, Mutation] = {
    "parameter": changed_parameter,
    "return-type": changed_return_type,
    "base-class": changed_base_class,
    "removed-name": removed_name,
    "removed-member": removed_member,
    "removed-reexport": removed_reexport,
    "unannotated-body": changed_unannotated_body,
    "init-attribute": changed_init_attribute,
    "guard": new_guard,
    "decorator": changed_decorator,
    "alias": changed_alias,
}
ORDINARY: dict[str, Mutation] = {"statement": added_statement}


def _replace(module: Module, node: ast.stmt | ast.expr, text: str, summary: str) -> Splice:
    return Splice(summary, module.start(node), module.end(node), text)


def _remove(definition: Definition) -> Splice:
    module, node = definition.module, definition.node
    start = module.start(node)
    if isinstance(node, Function | ast.ClassDef) and node.decorator_list:
        start = module.source.rindex(b"@", 0, module.start(node.decorator_list[0]))
    return Splice("is gone", start, module.end(node), "pass")


def _prepend(definition: Definition, *lines: str) -> Splice:
    """Put lines at the start of a function, after its docstring."""
    function = definition.node
    assert isinstance(function, Function)
    has_more_than_docstring = ast.get_docstring(function) is not None and len(function.body) > 1
    first = function.body[1 if has_more_than_docstring else 0]
    start = definition.module.start(first)
    text = "".join(f"{line}\n{' ' * first.col_offset}" for line in lines)
    return Splice(f"starts with `{lines[0]}`", start, start, text)


def _parameters(definition: Definition) -> list[ast.arg]:
    """The positional parameters that a caller fills."""
    function = definition.node
    assert isinstance(function, Function)
    static = any(ast.unparse(one) == "staticmethod" for one in function.decorator_list)
    bound = definition.owner is not None and not static
    return (function.args.posonlyargs + function.args.args)[1 if bound else 0 :]


def _own_statements(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, Function | ast.ClassDef | ast.expr):
            if isinstance(child, ast.stmt):
                yield child
            yield from _own_statements(child)


def _other_type(annotation: ast.expr) -> str:
    return "bytes" if ast.unparse(annotation) in ("int", "float", "bool") else "float"


def _optional(annotation: str) -> str:
    """Quoted, since older Pythons cannot evaluate a union."""
    return repr(annotation.strip("'") + " | None")


def _refusal(name: str, value: object) -> str:
    if value is None:
        return f"{name} is None"
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{name} <= {value!r}"
    return f"not isinstance({name}, float)"
