"""The pyright that completion, hover and navigation are passed to.

It is not the one that checks, which reads a snapshot, and is turned to the base and back.
"""

import asyncio
import shutil
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from diffproof.checks.types.pyright import checker as pyright
from diffproof.checks.types.pyright.server import LISTED
from diffproof.checks.types.server.child import Child, ServerError
from diffproof.checks.types.server.connection import Connection
from diffproof.editor.marks import move_past_marks
from diffproof.errors import DiffproofError
from diffproof.semantic.side import Side
from diffproof.tables import Table, dig, table_of

_WATCH_SECONDS = 0.2
_CREATED, _CHANGED, _DELETED = 1, 2, 3
_SHARED = ("completion", "hover", "signatureHelp", "definition", "documentSymbol", "rename")


def settings_for(side: Side, root: Path) -> Table:
    """The interpreter and the source roots that the gate found."""
    projects = side.layout.projects.values()
    environment = side.layout.projects[""].environment
    python = environment.program("python") or environment.program("python3")
    roots = dict.fromkeys(one for p in projects for one in side.import_path.search_roots(p))
    analysis = {"extraPaths": [str(root / one) for one in roots]}
    return {"python": {"analysis": analysis} | ({"pythonPath": str(python)} if python else {})}


class Navigator:
    """It starts at the first request, and again at the first after it has died."""

    def __init__(
        self, root_uri: str, capabilities: Table, documents: Callable[[], Mapping[str, str]]
    ) -> None:
        self.settings = asyncio.Future[Table]()
        self._root_uri = root_uri
        self._capabilities = capabilities
        self._documents = documents
        self._child: Child | None = None
        self._starting: asyncio.Task[Connection] | None = None
        self._sent: dict[str, str] = {}
        self._version = 0
        self._temporary: str | None = None

    def configure(self, settings: Table) -> None:
        if self.settings.done() and self.settings.result() != settings:
            self.close()
            self.settings = asyncio.Future[Table]()
        if not self.settings.done():
            self.settings.set_result(settings)

    def files_changed(self, changes: Iterable[tuple[str, bool, bool]]) -> None:
        """Each is a URI, and whether it was there before and is now."""
        events = [
            {"uri": uri, "type": _CHANGED if was and is_now else _CREATED if is_now else _DELETED}
            for uri, was, is_now in changes
        ]
        if events and (task := self._starting) and task.done() and not task.exception():
            task.result().notify("workspace/didChangeWatchedFiles", {"changes": events})

    async def ask(self, method: str, params: Table) -> Any:
        plain = {name: value for name, value in params.items() if not name.endswith("Token")}
        for _ in range(2):
            settings = await asyncio.shield(self.settings)
            if self._child and not self._child.is_alive:
                self.close()
            self._starting = self._starting or asyncio.create_task(self._start(settings))
            with suppress(ServerError):
                connection = await asyncio.shield(self._starting)
                self._bring_up_to_date(connection)
                answer = await self._request(connection, method, plain)
                move_past_marks(answer, self._sent.__contains__)
                return answer
        raise DiffproofError("Pyright died twice on this request", "Check the free memory.")

    def close(self) -> None:
        if self._child:
            self._child.kill()
        if self._temporary:
            shutil.rmtree(self._temporary, ignore_errors=True)
        self._child, self._starting, self._temporary, self._sent = None, None, None, {}

    async def _start(self, settings: Table) -> Connection:
        self._temporary = tempfile.mkdtemp(prefix="diffproof-")
        command = [*pyright.command("langserver.index.js"), "--stdio"]
        variables = pyright.variables() | {"PYRIGHT_TMPDIR": self._temporary}
        self._child = child = Child(command, Path(self._temporary), variables)
        listed = threading.Event()
        connection = Connection(
            self._child, lambda said: listed.set() if LISTED.search(said) else None
        )
        theirs = table_of(self._capabilities.get("textDocument"))
        # With `diagnostic`, it checks a file only when asked, which it never is.
        about_text = {name: theirs[name] for name in _SHARED if name in theirs}
        about_text["diagnostic"] = {"dynamicRegistration": True}
        editing = {"workspaceEdit": table_of(dig(self._capabilities, "workspace", "workspaceEdit"))}
        params = {
            "processId": None,
            "rootUri": None,
            "workspaceFolders": [{"uri": self._root_uri, "name": "root"}],
            "capabilities": {"textDocument": about_text, "workspace": editing},
        }
        await self._request(connection, "initialize", params)
        connection.notify("initialized", {})
        connection.notify("workspace/didChangeConfiguration", {"settings": settings})
        # Before that, references and renames would miss the files that are not open.
        while not listed.is_set():
            if not child.is_alive:
                raise ServerError("it died")
            await asyncio.sleep(0.02)
        return connection

    def _bring_up_to_date(self, connection: Connection) -> None:
        documents = self._documents()
        for uri in self._sent.keys() - documents.keys():
            connection.notify("textDocument/didClose", {"textDocument": {"uri": uri}})
        for uri, text in documents.items():
            self._version += 1
            named = {"uri": uri, "version": self._version}
            if uri not in self._sent:
                opened = named | {"languageId": "python", "text": text}
                connection.notify("textDocument/didOpen", {"textDocument": opened})
            elif self._sent[uri] != text:
                change = {"textDocument": named, "contentChanges": [{"text": text}]}
                connection.notify("textDocument/didChange", change)
        self._sent = dict(documents)

    async def _request(self, connection: Connection, method: str, params: Table) -> Any:
        request_id, child = uuid.uuid4().hex, self._child
        answer = asyncio.wrap_future(connection.request(method, params, request_id))
        try:
            while not (await asyncio.wait([answer], timeout=_WATCH_SECONDS))[0]:
                if not (child and child.is_alive):
                    raise ServerError("it died")
            return answer.result()
        finally:
            if answer.cancel():
                connection.notify("$/cancelRequest", {"id": request_id})
