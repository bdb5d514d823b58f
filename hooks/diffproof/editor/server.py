"""The server's life, and keeping track of the editor's folders and buffers."""

import asyncio
import logging
import re
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls import protocol
from pygls.exceptions import JsonRpcInvalidParams, JsonRpcMethodNotFound
from pygls.io_ import StdoutWriter
from pygls.server import JsonRPCServer

from diffproof.config import Lsp
from diffproof.editor import features
from diffproof.editor.actions import Fixer
from diffproof.editor.checkout import chosen
from diffproof.editor.diagnostics import not_checked
from diffproof.editor.wire import Wire
from diffproof.editor.workspace import Finder, Workspace, file_of
from diffproof.errors import DiffproofError
from diffproof.git.tree import MAX_FILE_BYTES
from diffproof.tables import Table, dig, table_of

# It would log each refused request with a traceback and the user's code.
logging.getLogger("pygls").setLevel(logging.CRITICAL)
_INSTALLED = re.compile(r"/(site-packages|dist-packages|lib/python3[^/]*|Python3[^/]*/Lib)/")


class Server(JsonRPCServer):
    def __init__(self, find: Finder, fixer: Fixer | None, confined_to: Path | None = None) -> None:
        """When confined, it has that one folder, and refuses what lies outside it."""
        super().__init__(Wire, protocol.default_converter)
        assert isinstance(self.protocol, Wire)
        self._wire = self.protocol
        self._find = find
        self._confined_to = confined_to
        self._workspace = Workspace(find, {}, {}, self._wire.notify)
        self._ended = asyncio.Event()
        own: dict[str, Callable[[Table], Any]] = {
            "initialize": self._initialize,
            "shutdown": self._shut_down,
            "exit": lambda _: self._ended.set(),
            "workspace/didChangeWorkspaceFolders": self._change_folders,
            "workspace/executeCommand": self._execute,
            "textDocument/didOpen": self._open,
            "textDocument/didChange": self._change,
            "textDocument/didClose": self._close,
            "textDocument/didSave": self._save,
        }
        own |= {method: self._asking(one) for method, one in features.handlers(fixer).items()}
        self._wire.handlers.update(own)

    def serve(
        self, messages: Iterable[bytes | None], out: StdoutWriter, *, headers: bool = True
    ) -> int:
        """The exit code, which is 0 only after `shutdown`."""
        self._wire.set_writer(out, include_headers=headers)
        asyncio.run(self._serve(messages))
        return 0 if self._wire.is_shut_down else 1

    def report_server_error(self, error: Exception, source: Any) -> None:
        if not isinstance(error, JsonRpcMethodNotFound):
            said = {"type": types.MessageType.Error.value, "message": str(error)}
            self._wire.notify("window/logMessage", said)

    async def _serve(self, messages: Iterable[bytes | None]) -> None:
        loop = asyncio.get_running_loop()

        def read() -> None:
            with suppress(RuntimeError):  # We have ended.
                for body in messages:
                    loop.call_soon_threadsafe(self._wire.receive, body)
                loop.call_soon_threadsafe(self._ended.set)

        threading.Thread(target=read, daemon=True).start()
        try:
            await self._ended.wait()
        finally:
            self._wire.writer = None
            self._workspace.close()

    def _asking(self, handler: features.Handler) -> Callable[[Table], Any]:
        async def ask(params: Table) -> Any:
            if uri := dig(params, "textDocument", "uri") or dig(params, "data", "uri"):
                self._require_inside(str(uri))
            return await handler(self._workspace, params)

        return ask

    def _require_inside(self, uri: str) -> None:
        if self._confined_to and not self._workspace.document(uri):
            raise JsonRpcInvalidParams(f"Only files under {self._confined_to.as_uri()} are served.")

    def _initialize(self, params: Table) -> Table:
        own = table_of(None if self._confined_to else params.get("initializationOptions"))
        usual = chosen(Lsp(), own)
        capabilities = table_of(params.get("capabilities"))
        self._workspace = Workspace(self._find, capabilities, own, self._wire.notify)
        listed: Any = params.get("workspaceFolders") or [{"uri": params.get("rootUri")}]
        given = [uri for one in listed if (uri := dig(one, "uri"))]
        for uri in [self._confined_to.as_uri()] if self._confined_to else given:
            self._add(str(uri))
        offering = list(self._workspace.projects.values()) or [usual]
        offered: Table = {
            "positionEncoding": "utf-16",
            "textDocumentSync": {"openClose": True, "change": 1, "save": True},
            "workspace": {"workspaceFolders": {"supported": True, "changeNotifications": True}},
        }
        for feature, capability in features.CAPABILITIES.items():
            offered |= capability if any(one.offers(feature) for one in offering) else {}
        if self._confined_to:
            offered["experimental"] = {"root": self._confined_to.as_uri()}
        self._wire.is_initialized = True
        about = {"name": "diffproof", "version": _version()}
        return {"capabilities": offered, "serverInfo": about}

    def _shut_down(self, _: object) -> None:
        self._wire.is_shut_down = True
        self._workspace.close()

    def _execute(self, _: Table) -> None:
        raise JsonRpcInvalidParams("There is no such command.")

    def _add(self, uri: str) -> None:
        try:
            self._workspace.add(uri)
        except DiffproofError as error:
            said = {"type": types.MessageType.Error.value, "message": f"diffproof: {error}"}
            self._wire.notify("window/showMessage", said)

    def _change_folders(self, params: Table) -> None:
        if not self._confined_to:
            for folder in params["event"]["added"]:
                self._add(folder["uri"])
            for folder in params["event"]["removed"]:
                self._workspace.remove(folder["uri"])

    def _open(self, params: Table) -> None:
        uri = params["textDocument"]["uri"]
        file = file_of(uri)
        is_users_own = file and not (self._confined_to or _INSTALLED.search(file.as_posix()))
        if file and is_users_own and not self._workspace.document(uri):
            with suppress(DiffproofError):
                # Outside git, a lone file's folder may well be the user's whole home.
                if any((folder / ".git").exists() for folder in file.parents):
                    self._workspace.add(file.parent.as_uri())
            if not self._workspace.document(uri):
                why = "it is in no git repository or workspace folder."
                self._mark(uri, not_checked(why, "info"))
        self._edit(params, params["textDocument"]["text"], reread=True)

    def _close(self, params: Table) -> None:
        self._edit(params, None, reread=True)
        if not self._workspace.document(uri := params["textDocument"]["uri"]):
            self._mark(uri)

    def _mark(self, uri: str, *diagnostics: Table) -> None:
        about = {"uri": uri, "diagnostics": list(diagnostics)}
        self._wire.notify("textDocument/publishDiagnostics", about)

    def _change(self, params: Table) -> None:
        for change in params["contentChanges"][-1:]:
            if "range" in change:
                raise JsonRpcInvalidParams("Send the whole text, as `textDocumentSync` asks.")
            self._edit(params, change["text"])

    def _save(self, params: Table) -> None:
        if document := self._workspace.document(params["textDocument"]["uri"]):
            document.project.met_its_file(document.path)

    def _edit(self, params: Table, text: object, *, reread: bool = False) -> None:
        uri: str = params["textDocument"]["uri"]
        self._require_inside(uri)
        if not isinstance(text, str | None):
            raise JsonRpcInvalidParams("A document's text must be a string.")
        if document := self._workspace.document(uri):
            document.project.edit(document.path, uri, text, reread=reread)
        elif project := next(iter(self._workspace.projects.values()), None):
            project.visitors.pop(uri, None)
            if text is not None and len(text) <= MAX_FILE_BYTES:
                project.visitors[uri] = text


def _version() -> str:
    with suppress(ImportError):  # In a container, our code is only mounted.
        return version("diffproof")
    return ""
