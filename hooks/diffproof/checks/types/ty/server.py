"""Ty's language server, made to answer as its command line does."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from diffproof.checks.types.server.child import Child, ServerError
from diffproof.checks.types.server.mirror import Changes
from diffproof.checks.types.server.server import SEVERITIES, Report, Server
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
# A commit's base, its head, and the head of an earlier attempt.
_MOST_REPORTS = 3


class TyServer(Server):
    requests_at_once = 8

    def __init__(self, home: Path, checker: ty.Ty) -> None:
        super().__init__(home, checker.side.snapshot)
        self._folder = checker.settings.folder
        self._command = [*checker.command, "server"]
        self._variables = checker.variables(home)
        self._reports: dict[str, Report | None] = {}
        self._latest: dict[str, tuple[str, list[Finding] | None]] = {}
        """By URI: the server's id for a file's findings, and those; None if it failed there."""
        settings = checker.configuration(checker.site.linked(home))
        (self._mirror.root / self._folder / "ty.toml").write_text(settings, encoding="utf-8")

    def start(self, runner: Runner) -> None:
        child = Child(self._command, self._mirror.root / self._folder, self._variables)
        options = {"logLevel": "error", "diagnosticMode": "workspace"}
        params = {"capabilities": _CAPABILITIES, "initializationOptions": options}
        self._connect(child, self._folder, params, runner)

    def ask(self, snapshot: Snapshot, files: Sequence[str], runner: Runner) -> list[Finding]:
        if (report := self._reports.get(snapshot.digest)) is None:
            return super().ask(snapshot, files, runner)
        return [finding for path in files for finding in report.get(path, ())]

    def report(self, snapshot: Snapshot, runner: Runner) -> Report | None:
        known = self._reports
        is_known = snapshot.digest in known
        report = known.pop(snapshot.digest) if is_known else self._fresh_report(snapshot, runner)
        self._reports = dict([*known.items(), (snapshot.digest, report)][-_MOST_REPORTS:])
        return report

    def _fresh_report(self, snapshot: Snapshot, runner: Runner) -> Report | None:
        self._show(snapshot, [], runner)
        ids = [{"uri": uri, "value": known} for uri, (known, _) in self._latest.items()]
        # It holds its answer back until it has news, so we claim findings in a file that is none.
        ids.append({"uri": self._uri("diffproof"), "value": "0"})
        request = self._connection.request("workspace/diagnostic", {"previousResultIds": ids})
        self._unanswered.append(("", request))
        for file in self._next_answer(runner)[1]["items"]:
            if file["kind"] == "full":
                self._latest.pop(file["uri"], None)
                if file["items"]:
                    self._latest[file["uri"]] = file.get("resultId", ""), self._read(file, snapshot)
        found = [findings for _, findings in self._latest.values()]
        return None if None in found else {each[0].path: each for each in found if each}

    def _read(self, file: Table, snapshot: Snapshot) -> list[Finding] | None:
        uri, root = unquote(file["uri"]), unquote(self._uri("")) + "/"
        if uri[: len(root)].lower() != root.lower():  # A drive's letter may come in either case.
            return None
        try:
            return self._findings(file["items"], uri[len(root) :], snapshot)
        except ServerError:  # Perhaps in a file that the change does not reach.
            return None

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
