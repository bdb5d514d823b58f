"""The answer to each question that a walk may ask, as a digest that can be stored and compared."""

import ast
from collections.abc import Callable
from functools import partial

from diffproof.checks.constraints.program import classes, fields, omissions, registries, shapes
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.program.names import assigned_value, is_stub
from diffproof.checks.constraints.program.program import Program
from diffproof.checks.constraints.program.reads import Question, Read, unit_of
from diffproof.semantic.module import Module
from diffproof.semantic.resolver import Location
from diffproof.semantic.scopes import Binding, Imported, Scope
from diffproof.semantic.syntax_tree import Definition, Function, Located
from diffproof.store import digest

NO, YES = "no", "yes"


class Answers:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._known: dict[Read, str] = {}

    def to(self, read: Read) -> str:
        if read not in self._known:
            self._known[read] = self._answer(read)
        return self._known[read]

    def _answer(self, read: Read) -> str:
        question, path, name, detail = read
        if about_file := ABOUT_ONE_FILE.get(question):
            module = self.program.index.module(path)
            return module.remembered(read, lambda: _short(about_file(module, name, detail)))
        try:
            return _short(self._across_files(read))
        except RecursionError:
            return ""

    def _across_files(self, read: Read) -> object:
        question, path, name, detail = read
        program, survey = self.program, self.program.survey
        match question:
            case "import":
                module = name.lstrip(".")
                return program.index.locate(path, Imported(module, len(name) - len(module)))
            case "submodule":
                package = Location(None, tuple(path.split("\0")[1:]))
                return program.index.submodule(package, name)
            case "set":
                return survey.is_set_from_outside(detail)
            case "given":
                return survey.is_given(name, detail)
            case "configured":
                return survey.is_configured(name)
            case "changed":
                return survey.is_changed_elsewhere(detail)
            case "registered":
                functions = registries.registered(program, path, name)
                return [(function.path, function.binding.name) for function in functions] or False
            case _:
                return [self._about(cls, read) for cls in classes_named(program, path, name)]

    def _about(self, cls: Class, read: Read) -> object:
        survey, (question, _, _, detail) = self.program.survey, read
        match question:
            case "subclassed":
                return survey.is_subclassed(cls)
            case "redefined":
                return survey.is_redefined_below(cls, detail)
            case "omitted":
                return omissions.find(self.program, cls, detail) is not None
            case _:
                mixed_in = survey.mixed_in(cls)
                return mixed_in and sorted(map(repr, mixed_in))


def classes_named(program: Program, path: str, name: str) -> list[Class]:
    nodes = (scope.node for scope in _scopes_named(program.index.module(path), name))
    try:
        return [program.classes.at(path, node) for node in nodes if isinstance(node, ast.ClassDef)]
    except RecursionError:  # No walk gets through so many ancestors either.
        return []


def version(module: Module) -> str:
    return digest(module.text)


def _short(answer: object) -> str:
    return (YES if answer else NO) if isinstance(answer, bool) else digest(answer)


def _scopes_named(module: Module, name: str) -> list[Scope]:
    return module.derived(_by_name, module).get(name, [])


def _by_name(module: Module) -> dict[str, list[Scope]]:
    found: dict[str, list[Scope]] = {}
    for node, scope in module.scopes.opened_by.items():
        if isinstance(node, ast.Module | Definition):
            found.setdefault(scope.qualified_name, []).append(scope)
    return found


def text_of(module: Module, node: Located) -> str:
    first = node.decorator_list[:1] if isinstance(node, Definition) else []
    return "\n".join(module.lines[(first or [node])[0].lineno - 1 : node.end_lineno])


def _header(module: Module, node: Definition) -> list[str]:
    body, first = node.body[0], (node.decorator_list or [node])[0]
    lines = module.lines[first.lineno - 1 : body.lineno]
    kept = (line for line in lines[:-1] if line.strip())
    return [*kept, lines[-1][: body.col_offset]]


def _name(module: Module, qualified_name: str, _: str) -> object:
    """Each binding of a name in a module or class, with all that shows without a call."""
    owner, _, name = qualified_name.rpartition(".")
    found: list[object] = []
    for scope in _scopes_named(module, owner):
        if isinstance(scope.node, ast.ClassDef):
            assigned = map(_assigned, scope.instance_attributes.get(name, ()))
            text = text_of(module, scope.node)
            found += [list(dict.fromkeys(assigned)), name in classes.set_on_class(text)]
        if not isinstance(scope.node, Function):
            found += [_binding(module, binding) for binding in scope.bindings.get(name, ())]
    return found


def _binding(module: Module, binding: Binding) -> object:
    node, home = binding.node, unit_of(binding.scope)
    if binding.imported:
        return binding.imported
    if isinstance(node, Function):
        return home, _header(module, node), shapes.from_outside(node, text_of(module, node))
    if isinstance(node, ast.ClassDef):
        scope = module.scopes.opened_by[node]
        return home, _header(module, node), classes.traits(scope, text_of(module, node))
    if assigned_value(binding):
        return home, text_of(module, node), "globals()" in module.text
    return is_stub(binding)


def _assigned(binding: Binding) -> object:
    """Of an attribute that a method assigns, others see its annotation or its kind of literal."""
    node, value = binding.node, binding.value
    if isinstance(node, ast.AnnAssign):
        return ast.dump(node.annotation)
    return type(value.value if isinstance(value, ast.Constant) else value)


def _body(module: Module, name: str, _: str) -> object:
    nodes = (scope.node for scope in _scopes_named(module, name))
    return [text_of(module, node) for node in nodes if isinstance(node, Definition)] or module.text


def _fits(module: Module, name: str, most: str) -> object:
    nodes = (scope.node for scope in _scopes_named(module, name))
    fitting = [shapes.length(node) <= int(most) for node in nodes if isinstance(node, Function)]
    return any(fitting) and fitting


def _fields(module: Module, name: str, _: str) -> object:
    nodes = (scope.node for scope in _scopes_named(module, name))
    of_node = partial(text_of, module)
    return [fields.deciding_parts(n, of_node) for n in nodes if isinstance(n, ast.ClassDef)]


def _handed_out(module: Module, name: str, _: str) -> object:
    return name.rpartition(".")[2] in shapes.handed_out(module.scopes.module.node)


ABOUT_ONE_FILE: dict[Question, Callable[[Module, str, str], object]] = {
    "name": _name,
    "body": _body,
    "fits": _fits,
    "fields": _fields,
    "handed out": _handed_out,
    "star imports": lambda module, _name, _detail: module.scopes.module.star_imports,
}
