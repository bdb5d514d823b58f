"""One running language server, which answers for every side in turn."""

import os
import shutil
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, ClassVar

from diffproof.checks.types.server.child import Child, ServerError
from diffproof.checks.types.server.mirror import Changes, Mirror
from diffproof.checks.types.site import has_intact_links
from diffproof.finding import Finding, Severity
from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.process import Runner
from diffproof.tables import Table, dig

SEVERITIES: dict[int, Severity] = {1: "error", 2: "warning", 3: "info"}
_MOST_OPEN = 64
Report = Mapping[str, list[Finding]]
"""The findings of every file that has any."""


class Server(ABC):
    """Nothing of a run is kept here but its tree, so that the run's memory can be freed."""

    requests_at_once: ClassVar[int] = 1

    def __init__(self, home: Path, snapshot: Snapshot) -> None:
        shutil.rmtree(home, ignore_errors=True)
        self._home = home
        self._mirror = Mirror(home / "tree" / snapshot.root.name, _is_read)
        self._mirror.show(snapshot)
        self._child: Child | None = None
        self._version = 0
        self._open: dict[str, None] = {}
        self._unanswered: deque[tuple[str, Future[Any]]] = deque()
        self._in_step = False

    @abstractmethod
    def start(self, runner: Runner) -> None: ...

    @abstractmethod
    def _announce(self, changes: Changes, snapshot: Snapshot, runner: Runner) -> None:
        """Once this returns, no answer may rest on what the folder held before."""

    @abstractmethod
    def _prepare(self, path: str, snapshot: Snapshot) -> None:
        """Make a file ready to be asked about."""

    @abstractmethod
    def _finding(self, item: Table, path: str, snapshot: Snapshot) -> Finding: ...

    def _on_log(self, message: str) -> None:  # noqa: B027
        """Called on another thread."""

    @property
    def is_usable(self) -> bool:
        """False once it has died, was interrupted halfway through a change, or lost files."""
        alive = self._child is not None and self._child.is_alive
        has_files = self._mirror.root.is_dir() and self._mirror.is_intact()
        return alive and self._in_step and has_files and has_intact_links(self._home)

    def ask(self, snapshot: Snapshot, files: Sequence[str], runner: Runner) -> list[Finding]:
        self._show(snapshot, files, runner)
        waiting = deque(files)
        findings: list[Finding] = []
        while waiting or self._unanswered:
            while waiting and len(self._unanswered) < self.requests_at_once:
                params = {"textDocument": {"uri": self._uri(waiting[0])}}
                request = self._connection.request("textDocument/diagnostic", params)
                self._unanswered.append((waiting.popleft(), request))
            path, answer = self._next_answer(runner)
            if dig(answer, "kind") != "full":
                raise ServerError(f"it did not check {path}")
            findings += self._findings(answer["items"], path, snapshot)
        for path in list(self._open)[:-_MOST_OPEN]:
            self._close_document(path)
        return findings

    def report(self, snapshot: Snapshot, runner: Runner) -> Report | None:
        """On the whole project, if the server can give that."""
        return None

    def close(self) -> None:
        if self._child:
            self._child.kill()
        shutil.rmtree(self._home, ignore_errors=True)

    def _show(self, snapshot: Snapshot, files: Sequence[str], runner: Runner) -> None:
        while self._unanswered:  # Left by a run that gave up. The folder must not change under it.
            self._next_answer(runner)
        self._in_step = False
        if changes := self._mirror.show(snapshot):
            self._announce(changes, snapshot, runner)
        for path in files:
            self._prepare(path, snapshot)
        self._in_step = True

    def _restart(self, runner: Runner) -> None:
        if self._child:
            self._child.kill()
        self._open.clear()
        self.start(runner)

    def _connect(self, child: Child, folder: str, params: Table, runner: Runner) -> None:
        self._child = child
        # Pygls takes as long to import as the server takes to start, so they do it side by side.
        from diffproof.checks.types.server.connection import Connection

        self._connection = Connection(child, self._on_log)
        workspace = {"uri": self._uri(folder), "name": "snapshot"}
        common = {"processId": os.getpid(), "rootUri": None, "workspaceFolders": [workspace]}
        self._connection.result(
            self._connection.request("initialize", {**common, **params}), runner
        )
        self._connection.notify("initialized", {})

    def _next_answer(self, runner: Runner) -> tuple[str, Any]:
        answer = self._connection.result(self._unanswered[0][1], runner)
        return self._unanswered.popleft()[0], answer

    def _findings(self, items: list[Table], path: str, snapshot: Snapshot) -> list[Finding]:
        reported = (item for item in items if item.get("severity") in SEVERITIES)
        return [self._finding(item, path, snapshot) for item in reported]

    def _uri(self, path: str) -> str:
        return (self._mirror.root / path).as_uri()

    def _open_document(self, path: str, snapshot: Snapshot) -> None:
        if path not in self._open:
            document = {
                **self._versioned(path),
                "languageId": "python",
                "text": snapshot.text(path),
            }
            self._connection.notify("textDocument/didOpen", {"textDocument": document})
        self._open[path] = self._open.pop(path, None)  # The last used come last.

    def _change_document(self, path: str, snapshot: Snapshot) -> None:
        change = {"text": snapshot.text(path)}
        params = {"textDocument": self._versioned(path), "contentChanges": [change]}
        self._connection.notify("textDocument/didChange", params)

    def _close_document(self, path: str) -> None:
        if path in self._open:
            del self._open[path]
            document = {"uri": self._uri(path)}
            self._connection.notify("textDocument/didClose", {"textDocument": document})

    def _versioned(self, path: str) -> Table:
        self._version += 1
        return {"uri": self._uri(path), "version": self._version}


def _is_read(snapshot: Snapshot, path: str) -> bool:
    """Settings stay out: the server gets ours, and is replaced when they change."""
    return path in snapshot.python_files or paths.name(path) in ("py.typed", "VERSIONS")
