"""The language server that completion, hover and navigation are passed to.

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

from diffproof.checks.types.choice import choose, navigation_class
from diffproof.checks.types.navigation import Navigation
from diffproof.checks.types.server.child import Child, ServerError
from diffproof.checks.types.server.connection import Connection
from diffproof.config import TypeChecker
from diffproof.editor.marks import move_past_marks
from diffproof.errors import DiffproofError
from diffproof.semantic.side import Side
from diffproof.tables import Table, dig, table_of

_WATCH_SECONDS = 0.2
_CREATED, _CHANGED, _DELETED = 1, 2, 3
_SHARED = ("completion", "hover", "signatureHelp", "definition", "documentSymbol", "rename")


def navigation_for(side: Side, root: Path, chosen: TypeChecker | None) -> Navigation:
    """With the interpreter and the source roots that the gate found."""
    layout = side.layout
    roots = (r for p in layout.projects.values() for r in side.import_path.search_roots(p))
    kind = navigation_class(chosen or choose(layout, "__init__.py").tool)
    environment = layout.projects[""].environment
    return kind(root, tuple(dict.fromkeys(roots)), environment, layout.environments)


class Navigator:
    """It starts at the first request, and again at the first after it has died."""

    def __init__(
        self, root_uri: str, capabilities: Table, documents: Callable[[], Mapping[str, str]]
    ) -> None:
        self.navigation = asyncio.Future[Navigation]()
        self._root_uri = root_uri
        self._capabilities = capabilities
        self._documents = documents
        self._child: Child | None = None
        self._starting: asyncio.Task[Connection] | None = None
        self._sent: dict[str, str] = {}
        self._version = 0
        self._temporary: str | None = None

    def configure(self, navigation: Navigation) -> None:
        if self.navigation.done() and self.navigation.result() != navigation:
            self.close()
            self.navigation = asyncio.Future[Navigation]()
        if not self.navigation.done():
            self.navigation.set_result(navigation)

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
            navigation = await asyncio.shield(self.navigation)
            if self._has_failed():
                self.close()
            self._starting = self._starting or asyncio.create_task(self._start(navigation))
            with suppress(ServerError):
                connection = await asyncio.shield(self._starting)
                self._bring_up_to_date(connection)
                answer = await self._request(connection, method, plain)
                move_past_marks(answer, self._sent.__contains__)
                return answer
        raise DiffproofError(
            "The type checker died twice on this request", "Check the free memory."
        )

    def close(self) -> None:
        if self._child:
            self._child.kill()
        if self._temporary:
            shutil.rmtree(self._temporary, ignore_errors=True)
        self._child, self._starting, self._temporary, self._sent = None, None, None, {}

    def _has_failed(self) -> bool:
        """Whether it died, or could not be launched."""
        return not self._child.is_alive if self._child else bool(self._temporary)

    async def _start(self, navigation: Navigation) -> Connection:
        self._temporary = tempfile.mkdtemp(prefix="diffproof-")
        launch = navigation.launch(Path(self._temporary))
        self._child = child = Child(launch.command, Path(self._temporary), launch.variables)
        ready, listed = navigation.ready_message, threading.Event()
        connection = Connection(
            child, lambda said: listed.set() if ready and ready.search(said) else None
        )
        theirs = table_of(self._capabilities.get("textDocument"))
        # With `diagnostic`, it checks a file only when asked, which it never is.
        about_text = {name: theirs[name] for name in _SHARED if name in theirs}
        about_text["diagnostic"] = {"dynamicRegistration": True}
        workspace = {
            "workspaceEdit": table_of(dig(self._capabilities, "workspace", "workspaceEdit")),
            "didChangeWatchedFiles": {"dynamicRegistration": True},  # We tell it of changes.
        }
        params = {
            "processId": None,
            "rootUri": None,
            "workspaceFolders": [{"uri": self._root_uri, "name": "root"}],
            "capabilities": {"textDocument": about_text, "workspace": workspace},
            "initializationOptions": launch.initialization_options,
        }
        await self._request(connection, "initialize", params)
        connection.notify("initialized", {})
        if launch.settings:
            connection.notify("workspace/didChangeConfiguration", {"settings": launch.settings})
        # Before that, references and renames would miss the files that are not open.
        while ready and not listed.is_set():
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
