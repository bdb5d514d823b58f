"""Ty's language server, made to answer as its command line does."""

from pathlib import Path

from diffproof.checks.types.server.child import Child, ServerError
from diffproof.checks.types.server.mirror import Changes
from diffproof.checks.types.server.server import SEVERITIES, Server
from diffproof.checks.types.ty import checker as ty
from diffproof.finding import Finding
from diffproof.git.snapshot import Snapshot
from diffproof.process import Runner
from diffproof.tables import Table

_CAPABILITIES: Table = {
    "general": {"positionEncodings": ["utf-32"]},
    "textDocument": {"diagnostic": {}},
    # Or it watches the folder itself, and a change that it notices late cancels our question.
    "workspace": {"didChangeWatchedFiles": {"dynamicRegistration": True}},
}
_CREATED, _CHANGED, _DELETED = 1, 2, 3


class TyServer(Server):
    requests_at_once = 8

    def __init__(self, home: Path, checker: ty.Ty) -> None:
        super().__init__(home, checker.side.snapshot)
        self._folder = checker.settings.folder
        self._command = [*checker.command, "server"]
        self._variables = checker.variables(home)
        settings = checker.configuration(checker.site.linked(home))
        (self._mirror.root / self._folder / "ty.toml").write_text(settings, encoding="utf-8")

    def start(self, runner: Runner) -> None:
        child = Child(self._command, self._mirror.root / self._folder, self._variables)
        options = {"logLevel": "error"}
        params = {"capabilities": _CAPABILITIES, "initializationOptions": options}
        self._connect(child, self._folder, params, runner)

    def _announce(self, changes: Changes, snapshot: Snapshot, runner: Runner) -> None:
        if changes.through_links:
            self._restart(runner)  # It starts in a moment.
            return
        for path in (*changes.edited, *changes.removed):
            self._close_document(path)
        events = [
            *((path, _DELETED) for path in changes.removed),
            *(
                (f, _CREATED if f in snapshot.folders else _DELETED)
                for f in sorted(changes.folders)
            ),
            *((path, _CREATED) for path in changes.added),
            *((path, _CHANGED) for path in changes.edited),
        ]
        listed = [{"uri": self._uri(path), "type": kind} for path, kind in events]
        self._connection.notify("workspace/didChangeWatchedFiles", {"changes": listed})

    def _prepare(self, path: str, snapshot: Snapshot) -> None:
        self._open_document(path, snapshot)

    def _finding(self, item: Table, path: str, snapshot: Snapshot) -> Finding:
        if item["code"] in ty.FAULTS:
            raise ServerError(item["message"])
        edges = (item["range"][edge] for edge in ("start", "end"))
        span = [edge[unit] + 1 for edge in edges for unit in ("line", "character")]
        return ty.finding_of(
            item["code"], SEVERITIES[item["severity"]], path, span, item["message"]
        )
