"""The requests that a user makes of an open file."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from pygls.exceptions import JsonRpcException

from diffproof.config import Feature
from diffproof.editor.actions import Fixer, code_actions
from diffproof.editor.formatting import formatted
from diffproof.editor.inferred import inferred_at, unannotated_at
from diffproof.editor.project import Project
from diffproof.editor.text import from_protocol, lines_of
from diffproof.editor.workspace import Document, Workspace
from diffproof.errors import DiffproofError
from diffproof.semantic.module import Module
from diffproof.tables import Table, dig, table_of

CAPABILITIES: dict[Feature, Table] = {
    "completion": {
        "completionProvider": {"triggerCharacters": [".", "[", '"', "'"], "resolveProvider": True},
        "signatureHelpProvider": {"triggerCharacters": ["(", ",", ")"]},
    },
    "hover": {"hoverProvider": True},
    "definition": {"definitionProvider": True},
    "references": {"referencesProvider": True},
    "symbols": {"documentSymbolProvider": True, "workspaceSymbolProvider": True},
    "rename": {"renameProvider": {"prepareProvider": True}},
    "formatting": {"documentFormattingProvider": True},
    "code_actions": {"codeActionProvider": {"codeActionKinds": ["quickfix"]}},
}
_PASSED_ON: dict[str, Feature] = {
    "textDocument/completion": "completion",
    "textDocument/signatureHelp": "completion",
    "textDocument/definition": "definition",
    "textDocument/references": "references",
    "textDocument/documentSymbol": "symbols",
    "textDocument/prepareRename": "rename",
    "textDocument/rename": "rename",
}
_INFERRING_SECONDS = 3

Handler = Callable[[Workspace, Table], Awaitable[Any]]


def handlers(fixer: Fixer | None) -> dict[str, Handler]:
    return {
        **{method: partial(_pass_on, method) for method in _PASSED_ON},
        "completionItem/resolve": _resolve,
        "workspace/symbol": _symbols,
        "textDocument/hover": _hover,
        "textDocument/formatting": _format,
        "textDocument/codeAction": partial(_actions, fixer),
    }


def _project_for(workspace: Workspace, uri: str, feature: Feature) -> Project | None:
    """A library's file goes to the server that led there, or else to any."""
    document = workspace.document(uri)
    visited = (one for one in workspace.projects.values() if uri in one.visitors)
    project = document.project if document else next(visited, None)
    return project if project and project.offers(feature) else None


def _open(workspace: Workspace, params: Table, feature: Feature) -> Document | None:
    found = workspace.document(params["textDocument"]["uri"])
    is_there = found and found.path in found.project.buffers and found.project.offers(feature)
    return found if is_there else None


async def _pass_on(method: str, workspace: Workspace, params: Table) -> Any:
    project = _project_for(workspace, params["textDocument"]["uri"], _PASSED_ON[method])
    if project and method == "textDocument/rename":
        project.navigator.close()  # Its edits would damage a file that changed since it was read.
    answer = project and await project.navigator.ask(method, params)
    for change in dig(answer, "documentChanges") or ():
        if "textDocument" in change:  # It knows our numbers for them, and not the editor's.
            change["textDocument"]["version"] = None
    return answer


async def _resolve(workspace: Workspace, item: Table) -> Any:
    project = _project_for(workspace, str(dig(item, "data", "uri")), "completion")
    return await project.navigator.ask("completionItem/resolve", item) if project else item


async def _symbols(workspace: Workspace, params: Table) -> list[Any]:
    projects = (one for one in workspace.projects.values() if one.offers("symbols"))
    asked = (one.navigator.ask("workspace/symbol", params) for one in projects)
    return [symbol for answer in await asyncio.gather(*asked) for symbol in answer or ()]


async def _hover(workspace: Workspace, params: Table) -> Any:
    if not (project := _project_for(workspace, params["textDocument"]["uri"], "hover")):
        return None
    hover, inferred = await asyncio.gather(
        project.navigator.ask("textDocument/hover", params), _inferred(workspace, params)
    )
    if not inferred:
        return hover
    kind, theirs = dig(hover, "contents", "kind") or "plaintext", dig(hover, "contents", "value")
    shown = f"```python\n{inferred}\n```" if kind == "markdown" else inferred
    parts = filter(None, [theirs, f"Inferred by diffproof, from its uses:\n{shown}"])
    return {**table_of(hover), "contents": {"kind": kind, "value": "\n\n".join(parts)}}


async def _inferred(workspace: Workspace, params: Table) -> str | None:
    """It is an extra, so the server's answer never waits long for it, or fails with it."""
    if not (document := _open(workspace, params, "hover")):
        return None
    path, position = document.path, params["position"]
    module = Module(path, "\n".join(lines_of(document.project.buffers[path])))
    if unannotated_at(module, from_protocol(module.lines, position)):
        with suppress(TimeoutError, JsonRpcException, DiffproofError):
            async with asyncio.timeout(_INFERRING_SECONDS):
                return await document.project.ask(lambda one: inferred_at(one, path, position))
    return None


async def _format(workspace: Workspace, params: Table) -> Any:
    if not (document := _open(workspace, params, "formatting")):
        return None
    project, path = document.project, document.path
    text = project.buffers[path]
    return await project.ask_at_once(lambda job: formatted(job, path, text))


async def _actions(fixer: Fixer | None, workspace: Workspace, params: Table) -> list[Table]:
    document, only = _open(workspace, params, "code_actions"), params["context"].get("only")
    if not document or (only and "quickfix" not in only):
        return []
    first, last = sorted(params["range"][edge]["line"] + 1 for edge in ("start", "end"))
    project, path, lines = document.project, document.path, range(first, last + 1)
    if not project.has_diagnostics(path, lines):  # Editors ask at each move of the cursor.
        return []
    return await project.ask(lambda one: code_actions(one, path, lines, fixer, project.uri_of))
