"""One checkout in the editor: its open buffers, and the diagnostics that it has published."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from lsprotocol import types

from diffproof.checks.job import Job
from diffproof.checks.types.choice import DEFAULT, navigation_class
from diffproof.config import Feature, Lsp
from diffproof.editor.analyst import Analyst, OutdatedError, Sitting
from diffproof.editor.checkout import Checkout
from diffproof.editor.diagnostics import NOT_CHECKED, diagnostics_of, gaps_in, not_checked
from diffproof.editor.navigator import Navigator, navigation_for
from diffproof.editor.text import lines_of
from diffproof.editor.wire import refusal
from diffproof.errors import DiffproofError
from diffproof.git import paths, tree
from diffproof.git.tree import MAX_FILE_BYTES, Tree
from diffproof.process import Runner
from diffproof.tables import Table

T = TypeVar("T")
Notify = Callable[[str, Table], None]

STATUS = "$/diffproof/status"


class Project:
    def __init__(
        self,
        checkout: Checkout,
        choices: Lsp,
        uri_of: Callable[[str], str],
        capabilities: Table,
        notify: Notify,
    ) -> None:
        self.root = checkout.root
        self.buffers: Mapping[str, str] = {}
        self.visitors: dict[str, str] = {}
        """Open files from elsewhere, such as a library's, by URI. Only the navigator gets them."""
        self.navigator = Navigator(uri_of(""), capabilities, self._documents)
        self._choices = choices
        self._usual_uri = uri_of
        self._uris: dict[str, str] = {}
        self._too_large: set[str] = set()
        self._notify = notify
        self._loop = asyncio.get_running_loop()
        self._shown: dict[str, list[Table]] = {}
        self._shown_on: Mapping[str, str] = {}
        self._said: set[str] = set()
        self._saved_tree: Tree | None = None
        self._latest: Job | None = None
        self._as_saved: dict[str, str] = {}
        """Each buffer's text when it was read from its file, or written to it."""
        self._is_closed = False
        self._analyst = Analyst(checkout, self)

    def offers(self, feature: Feature) -> bool:
        return self._choices.offers(feature)

    def has_diagnostics(self, path: str, lines: range) -> bool:
        spans = (one["range"] for one in self._shown.get(path, ()))
        return any(
            s["start"]["line"] < lines[-1] and s["end"]["line"] + 1 >= lines[0] for s in spans
        )

    def uri_of(self, path: str) -> str:
        """As the editor spells it."""
        return self._uris.get(path) or self._usual_uri(path)

    def edit(self, path: str, uri: str, text: str | None, *, reread: bool = False) -> None:
        """With None, the buffer is closed."""
        self._uris[path] = uri
        others = {name: one for name, one in self.buffers.items() if name != path}
        self._too_large.discard(path)
        if text is not None and len(text) > MAX_FILE_BYTES:
            self._too_large.add(path)
        self.buffers = others if text is None or path in self._too_large else others | {path: text}
        if reread:
            self.met_its_file(path)
        else:
            self._check_again(reread=False)

    def met_its_file(self, path: str) -> None:
        """The buffer was opened, saved or closed."""
        self._as_saved.pop(path, None)
        if path in self.buffers and os.path.exists(self.root / path):
            self._as_saved[path] = self.buffers[path]
        self._check_again(reread=True)

    def _check_again(self, *, reread: bool) -> None:
        self._notify(STATUS, {"root": self.uri_of(""), "busy": True})
        unedited = {path for path, text in self._as_saved.items() if self.buffers.get(path) == text}
        self._analyst.update(self.buffers, unedited, reread=reread)

    async def ask(self, question: Callable[[Sitting], T]) -> T:
        return await self._unless_outdated(asyncio.wrap_future(self._analyst.ask(question)))

    async def ask_at_once(self, question: Callable[[Job], T]) -> T:
        """For what needs only the settings, and so need not wait for the checks."""
        if not self._latest:
            return await self.ask(lambda sitting: question(sitting.job))
        job = replace(self._latest, runner=Runner())
        return await self._unless_outdated(asyncio.to_thread(question, job))

    async def _unless_outdated(self, pending: Awaitable[T]) -> T:
        buffers = self.buffers
        try:
            answer = await pending
            if self.buffers is not buffers:
                raise OutdatedError
            return answer
        except OutdatedError:
            code = types.LSPErrorCodes.ContentModified.value
            raise refusal("The code has changed since.", code) from None

    def close(self) -> None:
        self._publish({})
        self._is_closed = True
        self.navigator.close()
        self._analyst.close()

    def opened(self, sitting: Sitting) -> None:
        saved = sitting.saved
        navigation = navigation_for(sitting.job.head, self.root, saved.choices.server)

        def take_in() -> None:
            old, new = self._saved_tree or saved.change.head, saved.change.head
            changed = tree.changed_paths(old, new) if old is not new else ()
            self.navigator.files_changed((self.uri_of(p), p in old, p in new) for p in changed)
            self.navigator.configure(navigation)
            self._choices, self._saved_tree, self._latest = saved.choices, new, sitting.job

        self._soon(take_in)

    def found(self, sitting: Sitting, *, is_final: bool) -> None:
        found: dict[str, list[Table]] = defaultdict(list)
        for path, diagnostic in diagnostics_of(sitting, self.uri_of):
            found[path].append(diagnostic)
        checked = {*sitting.checked, *(() if sitting.previewed else [NOT_CHECKED])}
        gaps = gaps_in(sitting)

        def show() -> None:
            if sitting.buffers == self.buffers:
                for path in () if is_final else self._shown:
                    if sitting.previewed and path not in sitting.previewed:
                        found[path] = self._shown[path]
                    else:
                        found[path] += self._still_standing(path, checked)
                self._settle(found, is_final=is_final)
                for gap in gaps:
                    self._say(gap)

        self._soon(show)

    def failed(self, error: DiffproofError, buffers: Mapping[str, str]) -> None:
        def show() -> None:
            self._latest = None
            if not self.navigator.navigation.done():
                self.navigator.configure(navigation_class(DEFAULT)(self.root))
            sources = (path for path in buffers if path.endswith(paths.PYTHON_SUFFIXES))
            self._settle({path: [not_checked(str(error))] for path in sources}, is_final=True)
            self._say(str(error))

        self._soon(show)

    def _soon(self, work: Callable[[], None]) -> None:
        if not self._is_closed:
            self._loop.call_soon_threadsafe(lambda: None if self._is_closed else work())

    def _still_standing(self, path: str, checked: set[str]) -> list[Table]:
        """Those of the slow checks stay while their line does, or they would flicker."""
        old, new = (lines_of(one.get(path, "")) for one in (self._shown_on, self.buffers))
        return [
            one
            for one in self._shown[path]
            if one["data"]["check"] not in checked
            and old[(line := one["range"]["start"]["line"]) : line + 1] == new[line : line + 1]
        ]

    def _settle(self, found: Mapping[str, list[Table]], *, is_final: bool) -> None:
        too_large = not_checked(f"it is larger than {MAX_FILE_BYTES // 1_000_000} MB.")
        # The rest is about the file as it is saved.
        warned = {path: [too_large, *found.get(path, ())] for path in self._too_large}
        self._publish({**found, **warned})
        if is_final:
            self._notify(STATUS, {"root": self.uri_of(""), "busy": False})

    def _publish(self, found: Mapping[str, list[Table]]) -> None:
        for path in sorted({*self._shown, *found}, key=lambda p: (p not in self.buffers, p)):
            diagnostics = found.get(path, [])
            # An editor moves a mark with its text, so an equal one may belong elsewhere by now.
            was_edited = diagnostics and self._shown_on.get(path) != self.buffers.get(path)
            if was_edited or diagnostics != self._shown.get(path, []):
                about = {"uri": self.uri_of(path), "diagnostics": diagnostics}
                self._notify("textDocument/publishDiagnostics", about)
        self._shown = {path: diagnostics for path, diagnostics in found.items() if diagnostics}
        self._shown_on = self.buffers

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            warning = types.MessageType.Warning.value
            self._notify("window/showMessage", {"type": warning, "message": f"diffproof: {text}"})

    def _documents(self) -> dict[str, str]:
        sources = {p: t for p, t in self.buffers.items() if not paths.holds_settings(p)}
        return {self.uri_of(path): text for path, text in sources.items()} | self.visitors
