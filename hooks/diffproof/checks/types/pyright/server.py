"""Pyright's language server, made to answer as its command line does."""

import json
import re
from concurrent.futures import Future
from pathlib import Path

from diffproof.checks.types.pyright import checker as pyright
from diffproof.checks.types.server.child import Child, ServerError
from diffproof.checks.types.server.mirror import Changes
from diffproof.checks.types.server.server import SEVERITIES, Server
from diffproof.finding import Finding
from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.process import Runner
from diffproof.tables import Table

LISTED = re.compile(r"Found \d+ source files?|No source files found")
_TEST_MODULE = re.compile(r"(test_\w+|\w+_tests?)\.py")
# Pyright walks all importers for each changed file. After a switch of branch, we start anew.
_MOST_ANNOUNCED = 200
# With this, pyright checks a file only when asked. It has no second thread unless it is given a
# folder for cancellations.
_CAPABILITIES = {"textDocument": {"diagnostic": {"dynamicRegistration": True}}}
# Left alone, V8 lets the heap grow to four times what is in use.
_THRIFT = ("--heap-growing-percent=30",)


class PyrightServer(Server):
    def __init__(self, home: Path, checker: pyright.Pyright) -> None:
        self._node = checker.node
        super().__init__(home, checker.side.snapshot)
        self._folder = checker.settings.folder
        self._reread: set[str] | None = None
        """The files parsed afresh since the last change, or None if there was no change."""
        self._unheard_of: set[str] = set()
        """Test modules that came or went without pyright's import resolver being told."""
        # Every file is included, though only listed. Otherwise one that a plugin happens to import
        # first would count as a library's, and pyright reports nothing in those.
        settings = checker.configuration(self._folder, [self._folder], checker.site.linked(home))
        file = self._mirror.root / self._folder / "pyrightconfig.json"
        file.write_text(json.dumps(settings), encoding="utf-8")

    def start(self, runner: Runner) -> None:
        command = [*pyright.command(self._node, "langserver.index.js", *_THRIFT), "--stdio"]
        temporary = self._home / "temporary"  # A server that is killed cannot tidy up.
        temporary.mkdir(exist_ok=True)
        self._listed: Future[None] = Future()
        self._reread, self._unheard_of = None, set()
        variables = pyright.variables() | {"PYRIGHT_TMPDIR": str(temporary)}
        child = Child(command, self._mirror.root / self._folder, variables)
        self._connect(child, self._folder, {"capabilities": _CAPABILITIES}, runner)
        self._connection.result(self._listed, runner)

    def _on_log(self, message: str) -> None:
        if LISTED.search(message) and not self._listed.done():
            self._listed.set_result(None)

    def _announce(self, changes: Changes, snapshot: Snapshot, runner: Runner) -> None:
        written = [*changes.edited, *changes.added]
        if len(written) > _MOST_ANNOUNCED:
            self._restart(runner)
            return
        self._reread = set()
        modules = [path for path in written if path in snapshot.python_files]
        for path in {*changes.removed, *written}.difference(modules):
            self._close_document(path)
        for path in modules:
            self._prepare(path, snapshot)
        if self._imports_may_differ(changes, snapshot):
            # Despite its name, this only forgets what was resolved and parsed.
            params: Table = {"command": "pyright.restartserver", "arguments": []}
            request = self._connection.request("workspace/executeCommand", params)
            self._connection.result(request, runner)
            self._reread, self._unheard_of = None, set()

    def _imports_may_differ(self, changes: Changes, snapshot: Snapshot) -> bool:
        """Forgetting costs seconds, which a new test module that nothing names is not worth."""
        came_or_went = [*changes.added, *changes.removed]
        if changes.folders or changes.through_links:
            return True
        if not snapshot.python_files.issuperset(changes.edited):
            return True
        if not all(_TEST_MODULE.fullmatch(paths.name(path)) for path in came_or_went):
            return True
        names = {paths.name(path).removesuffix(".py") for path in came_or_went}
        suspects = [*changes.edited, *changes.added]
        if not names <= self._unheard_of:
            suspects = snapshot.python_files
            self._unheard_of |= names
        return any(name in snapshot.text(path) for name in self._unheard_of for path in suspects)

    def _prepare(self, path: str, snapshot: Snapshot) -> None:
        self._open_document(path, snapshot)
        # Opening a file does not tell its importers. And a file keeps the errors that pyright met
        # in it on behalf of another, even once their cause is gone, until it is parsed again.
        if self._reread is not None and path not in self._reread:
            self._reread.add(path)
            self._change_document(path, snapshot)

    def _finding(self, item: Table, path: str, snapshot: Snapshot) -> Finding:
        code, severity = item.get("code"), SEVERITIES[item["severity"]]
        finding = pyright.finding_of(item, code, severity, path, snapshot, self._mirror.root)
        if pyright.is_internal_error(finding):
            raise ServerError(finding.message)
        return finding
