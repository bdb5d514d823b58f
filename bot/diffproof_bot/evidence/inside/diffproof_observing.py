"""Making one call, and writing down all that its caller could notice."""

from __future__ import annotations

import contextlib
import dis
import functools
import inspect
import io
import itertools
import sys
import traceback
from collections import abc
from types import FrameType
from typing import Any

from diffproof_calls import Call, Edit
from diffproof_checkpoint import Checkpoint
from diffproof_isolation import HAS_EFFECTS, is_our_doing
from diffproof_source import Writer, is_a, is_just
from diffproof_state import PrivateReader, Reader, Yielded, digest, shortened

MOST_YIELDED = 50
MOST_TRACED = 10_000
RESULT_ROWS, ARGUMENT_ROWS = 150, 40
CODES = ("code", "errno", "exit_code", "status", "status_code")
"""What callers read of an exception. Its message is no promise."""
REFUSALS = {"APIException", "HTTPException", "Http404", "PermissionDenied", "ValidationError"}
RAISE = dis.opmap["RAISE_VARARGS"]


class Observer:
    def __init__(self, order: dict[str, Any]) -> None:
        self._root: str = order["root"] + "/"
        self._tests = {self._root + path for path in order["test_files"]}
        self._watched = {(self._root + path, line) for path, line in order["watched"]}
        self._is_own = functools.lru_cache(None)(self._is_defined_here)
        self._saved: tuple[Call | None, Checkpoint] = None, Checkpoint([])
        self.reader = Reader(self._is_own, runs_code=False)

    def _is_defined_here(self, kind: type) -> bool:
        file = getattr(sys.modules.get(kind.__module__), "__dict__", {}).get("__file__")
        return str(file).startswith(self._root)

    def _is_product(self, file: str) -> bool:
        return file.startswith(self._root) and file not in self._tests

    def in_a_copy(self, recorded: Call, edits: list[Edit], seed: int) -> dict[str, Any]:
        """It uses up iterators and reads properties, so it is not for the tests' own process."""
        call = recorded.copy()
        lent = [call.value_for(edit) for edit in edits if edit[0] == "borrow"]
        if lent or self._saved[0] is not recorded:
            self._saved = None if lent else recorded, Checkpoint([*call.arguments.values(), *lent])
        checkpoint = self._saved[1]
        # A property may change its object, so it is read only where that can be undone.
        reader = Reader(self._is_own, runs_code=checkpoint.is_whole)
        facts = {"fits": call.apply(edits), **self._given(call, reader, is_lent=bool(lent))}
        if reader.computed:
            checkpoint.restore()
            (call := recorded.copy()).apply(edits)
        facts = self._observed(facts, call, reader, seed)
        checkpoint.restore()
        rows = sum(len(facts.get(table, ())) for table in ("given", "private", "result"))
        # In inputs of a small function, and not in time, so that every run tries the same.
        cost = (
            1
            + rows / 25
            + (checkpoint.size + facts.get("steps", 0)) / 400
            + 10 * (not checkpoint.is_whole)
        )
        return {**facts, "cost": cost, "is_spent": not checkpoint.is_whole}

    def _given(self, call: Call, reader: Reader, *, is_lent: bool = False) -> dict[str, Any]:
        """Where the arguments may have another history on the other side, with private state."""
        sources = [[slot, call.name_of(slot), _text(v)] for slot, v in call.arguments.items()]
        is_doubtful = is_lent or call.is_nested
        private = (
            _arguments(call, PrivateReader(self._is_own, runs_code=False)) if is_doubtful else {}
        )
        facts = {"arguments": sources, "private": private, "given": _arguments(call, reader)}
        return {**facts, "computed": sorted(reader.computed)}

    def _observed(
        self, facts: dict[str, Any], call: Call, reader: Reader, seed: int
    ) -> dict[str, Any]:
        if random := sys.modules.get("random"):
            random.seed(seed)
        printed = io.BytesIO()
        sys.stdout = io.TextIOWrapper(printed, "utf-8", "backslashreplace", write_through=True)
        trail: list[Any] = []
        result = error = None
        gave = Yielded()
        try:
            with self._tracing(trail):
                result = _finished(call.make(), gave)
        except BaseException as raised:
            error, result = raised, gave or None
        if error is not None and is_our_doing(error):
            return {"lost": HAS_EFFECTS}
        with contextlib.suppress(ValueError):  # It closed the stream.
            facts["printed"] = shortened(repr(printed.getvalue().decode()))
        lines = set(trail)
        relative = ((file[len(self._root) :], line) for file, line in lines & self._watched)
        facts.update(steps=len(trail), lines=sorted(relative), route=digest(repr(sorted(lines))))
        return self._concluded(facts, call, reader, result, error)

    @contextlib.contextmanager
    def in_place(self, call: Call, keep: abc.Callable[[dict[str, Any]], None]) -> Any:
        """Around the test's own call, which costs no copy. Append its result to the list."""
        facts, results, error = self._given(call, self.reader), [None], None
        try:
            yield results
        except BaseException as raised:
            error = raised
            raise
        finally:
            keep(self._concluded({**facts, "fits": True}, call, self.reader, results[-1], error))

    def _concluded(
        self, facts: dict[str, Any], call: Call, reader: Reader, result: Any, error: Any
    ) -> dict[str, Any]:
        texts: dict[str, Any] = {}
        if error is not None:
            facts["error"] = self._error(error, call)
        if error is None or result:
            texts["result"] = _text(list(result) if is_just(result, Yielded) else result)
            facts["result"] = reader.table("result", result, RESULT_ROWS)
        after = _arguments(call, reader).items()
        facts["changed"] = {path: row for path, row in after if facts["given"].get(path) != row}
        written = {path.partition(".")[0].partition("[")[0] for path in facts["changed"]}
        texts.update({f"${s}": _text(v) for s, v in call.arguments.items() if f"${s}" in written})
        return {**facts, "after": texts}

    def _error(self, error: BaseException, call: Call) -> dict[str, Any]:
        links: list[Any] = [error.__traceback__]
        while links[-1].tb_next:
            links.append(links[-1].tb_next)
        own = [link for link in links if self._is_product(link.tb_frame.f_code.co_filename)]
        last = links[-1]
        codes: dict[str, Any] = {name: getattr(error, name, None) for name in CODES}
        # A web framework refuses on the project's behalf, as in `get_object_or_404` or `abort`.
        is_refusal = last in own or not REFUSALS.isdisjoint(k.__name__ for k in type(error).__mro__)
        is_raise = is_refusal and last.tb_frame.f_code.co_code[last.tb_lasti] == RAISE
        return {
            "kinds": [kind.__name__ for kind in type(error).__mro__],
            "module": type(error).__module__,
            "text": shortened("".join(traceback.format_exception_only(type(error), error))),
            "frames": [
                (k.tb_frame.f_code.co_filename[len(self._root) :], k.tb_lineno) for k in own
            ][-30:],
            "codes": {
                f"error.{name}": repr(int(code)) for name, code in codes.items() if is_a(code, int)
            },
            "is_deliberate": is_raise and not is_a(error, AssertionError),
            "is_ruled_out": call.is_ruled_out(),
            "is_unbound": is_a(error, TypeError) and not call.binds(),
        }

    @contextlib.contextmanager
    def _tracing(self, trail: list[Any]) -> Any:
        """Only the start of a long call, since tracing makes it slow."""

        def on_line(frame: FrameType, event: str, _: object) -> Any:
            trail.append((frame.f_code.co_filename, frame.f_lineno or 0))
            if len(trail) > MOST_TRACED:
                sys.settrace(None)
            return on_line

        def on_call(frame: FrameType, event: str, _: object) -> Any:
            return on_line if self._is_product(frame.f_code.co_filename) else None

        sys.settrace(on_call)
        try:
            yield
        finally:
            sys.settrace(None)


def _arguments(call: Call, reader: Reader) -> dict[str, str]:
    """By `$0` or `$keyword`, since a parameter may have another name on the other side."""
    rows: dict[str, str] = {}
    for slot, value in call.arguments.items():
        rows.update(reader.table(f"${slot}", value, ARGUMENT_ROWS))
    return rows


def _text(value: object) -> dict[str, Any]:
    writer = Writer()
    whole = writer.write(value)
    text = shortened(whole)
    imports = sorted(writer.imports) if writer.is_runnable and text == whole else None
    return {"text": text, "imports": imports, "is_plain": writer.is_plain}


def _finished(result: Any, gave: Any) -> Any:
    """What a coroutine returns, or `gave` filled with what an iterator or a manager yields."""
    if inspect.iscoroutine(result) or inspect.isasyncgen(result):
        import asyncio

        asyncio._set_running_loop(None)  # pyright: ignore[reportPrivateUsage]
        result = asyncio.new_event_loop().run_until_complete(_awaited(result, gave))
    if type(result).__name__ == "_GeneratorContextManager":
        with result as entered:
            gave.append(entered)
        return gave
    if is_a(result, abc.Iterator) and not is_a(result, io.IOBase):
        for item in itertools.islice(result, MOST_YIELDED):
            gave.append(item)
        return gave
    return result


async def _awaited(result: Any, gave: Any) -> Any:
    if inspect.iscoroutine(result):
        return await result
    async for item in result:
        gave.append(item)
        if len(gave) >= MOST_YIELDED:
            break
    return gave
