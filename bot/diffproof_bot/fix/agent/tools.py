"""The agent's tools. To add one, write a function here and list it in `TOOLS`.

Its docstring and annotations are what the model is told. It fails with a `RefusalError`.
"""

import ast
from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Any

from langchain.tools import ToolRuntime
from langchain_core.tools import BaseTool, StructuredTool

from diffproof.semantic.module import Module
from diffproof_bot.fix.agent.assignment import Assignment
from diffproof_bot.fix.verifier.rewrite import nodes

Runtime = ToolRuntime[Assignment, Any]
Result = dict[str, object]
Path = Annotated[str, "A Python file, from the repository's root"]
Name = Annotated[str, "A plain name, such as `total`"]

_MOST_LINES, _MOST_PLACES, _LONGEST_LINE = 200, 30, 500


def read(path: Path, runtime: Runtime, first_line: Annotated[int, "Counted from 1"] = 1) -> Result:
    """Read up to 200 lines of a file, with your edits so far."""
    lines = runtime.context.draft.module(path).lines
    shown = lines[max(first_line, 1) - 1 :][:_MOST_LINES]
    return {"text": "\n".join(line[:_LONGEST_LINE] for line in shown), "lines_in_file": len(lines)}


def search(text: Annotated[str, "Literal text within one line"], runtime: Runtime) -> Result:
    """Find the lines of Python files that hold some text."""
    return _places(
        (module, number)
        for module in runtime.context.draft.holding(text)
        for number, line in enumerate(module.lines, start=1)
        if text in line
    )


def definition(name: Name, runtime: Runtime) -> Result:
    """Find where a function, class, attribute or global variable of this name is defined."""
    return _places(
        (module, binding.node.lineno)
        for module in runtime.context.draft.with_word(name)
        for node, scope in module.scopes.opened_by.items()
        if isinstance(node, ast.Module | ast.ClassDef)
        for binding in (*scope.bindings.get(name, ()), *scope.instance_attributes.get(name, ()))
        if not binding.imported
    )


def references(name: Name, runtime: Runtime) -> Result:
    """Find where code uses or imports a name, as a variable, attribute or keyword."""
    return _places(
        (module, node.lineno)
        for module in runtime.context.draft.with_word(name)
        for node in nodes(module)
        if isinstance(node, ast.Name | ast.Attribute | ast.keyword | ast.alias)
        and name in (getattr(node, field, None) for field in ("id", "attr", "arg", "name"))
    )


def generate(
    path: Path,
    code: Annotated[str, "Whole functions or classes, with any new imports; or the whole file"],
    runtime: Runtime,
) -> Result:
    """Write functions anew, each in place of the one of its name, or write an empty file."""
    runtime.context.draft.write(path, code)
    return {}


def edit(
    path: Path,
    old: Annotated[str, "Text that stands in the file exactly once"],
    new: Annotated[str, "What to put in its place"],
    runtime: Runtime,
) -> Result:
    """Replace a piece of a file. This is the best tool for a small fix."""
    runtime.context.draft.replace(path, old, new)
    return {}


def static_check(runtime: Runtime) -> Result:
    """Check your edits for syntax, types, lint and the verifier's rules, without running them."""
    runtime.context.check_statically()
    return {}


def run_tests(runtime: Runtime) -> Result:
    """Run the tests on your edits, in a sandbox. This can be slow."""
    return {"summary": runtime.context.run_tests()}


def _places(found: Iterable[tuple[Module, int]]) -> Result:
    lines = (f"{one.path}:{n}: {one.line(n).strip()[:_LONGEST_LINE]}" for one, n in found)
    first = list(islice(lines, _MOST_PLACES + 1))
    return {"places": first[:_MOST_PLACES], "there_are_more": len(first) > _MOST_PLACES}


TOOLS: list[BaseTool] = [
    StructuredTool.from_function(function)
    for function in (read, search, definition, references, generate, edit, static_check, run_tests)
]
