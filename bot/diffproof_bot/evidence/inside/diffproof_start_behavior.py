"""Wraps the functions that `behavior.json` names, so that each of their calls can be tried.

`behavior/experiment.py` writes that order, and reads the `.calls` files.
"""

from __future__ import annotations

import ast
import collections
import functools
import inspect
import json
import sys
import threading
import traceback
import types
from collections import abc
from pathlib import Path
from typing import Any

import diffproof_running
from diffproof_calls import Call
from diffproof_rewriting import rewrite
from diffproof_search import IN_PLACE, Replay, Search
from diffproof_state import digest

MOST_CALLS_IN_A_TEST = 40

ORDER: dict[str, Any] = json.loads(Path(__file__).with_name("behavior.json").read_bytes())
TRIALS = Replay(ORDER) if "inputs" in ORDER else Search(ORDER)
CHANGED = {(f"{ORDER['root']}/{path}", line) for path, line in ORDER["changed"]}
BUSY = threading.Lock()
"""Held during trials, and so for good in each copy, where calls then pass straight through."""
COUNTS: collections.Counter[object] = collections.Counter()
UNDER_WAY: set[tuple[int, str]] = set()


def meet(key: str, function: Any, positional: Any, named: Any) -> tuple[str, Call] | None:
    """Try a call before it is made. Returns its id if it is to be observed in place."""
    test = diffproof_running.test
    is_tested = test or "_pytest" in sys.modules or "unittest" in sys.modules
    if COUNTS[test, key] >= MOST_CALLS_IN_A_TEST or not is_tested:
        return None
    if not BUSY.acquire(blocking=False):
        return None
    try:
        # So one more call from elsewhere, on one side, does not put the rest out of step.
        caller = caller_outside_the_change()
        form = test, key, len(positional), tuple(sorted(named)), caller
        COUNTS.update([form, (test, key)])
        name, call = digest(repr((form, COUNTS[form]))), Call(function, positional, named)
        call.is_nested = not caller
        return (name, call) if TRIALS.meet(name, key, call) else None
    except Exception:  # Such as an argument that cannot be read. The test goes on.
        return None
    finally:
        BUSY.release()


def caller_outside_the_change() -> str:
    """The calling function's name, or "" if changed code is under way."""
    frames = [
        frame
        for frame, _ in traceback.walk_stack(inspect.currentframe())
        if frame.f_globals is not globals()
    ]
    places = ((frame.f_code.co_filename, frame.f_lineno) for frame in frames)
    return frames[0].f_code.co_name if CHANGED.isdisjoint(places) else ""


def watch(key: str) -> abc.Callable[[Any], Any]:
    def wrapped(function: Any) -> Any:
        if type(function) is not types.FunctionType:
            return function
        return functools.wraps(function)(wrapper_for(key, function))

    return wrapped


def wrapper_for(key: str, function: Any) -> Any:
    """Of the same kind as the function, since frameworks look at that."""

    def plain(*positional: Any, **named: Any) -> Any:
        outermost = threading.get_ident(), key
        if outermost in UNDER_WAY:
            return function(*positional, **named)
        met = meet(key, function, positional, named)
        UNDER_WAY.add(outermost)
        try:
            if not met:
                return function(*positional, **named)
            keep = functools.partial(TRIALS.keep, met[0], key, IN_PLACE)
            with TRIALS.observer.in_place(met[1], keep) as results:
                results.append(function(*positional, **named))
            return results[-1]
        finally:
            UNDER_WAY.discard(outermost)

    def generator(*positional: Any, **named: Any) -> abc.Generator[Any, Any, Any]:
        meet(key, function, positional, named)
        inner: abc.Generator[Any, Any, Any] = function(*positional, **named)
        return (yield from inner)

    async def coroutine(*positional: Any, **named: Any) -> Any:
        meet(key, function, positional, named)
        return await function(*positional, **named)

    async def async_generator(*positional: Any, **named: Any) -> Any:
        meet(key, function, positional, named)
        inner = function(*positional, **named)
        step = inner.asend(None)
        while True:
            try:
                item = await step
            except StopAsyncIteration:
                return
            try:
                step = inner.asend((yield item))
            except BaseException as error:
                step = inner.athrow(error)

    kinds = {
        inspect.CO_GENERATOR: generator,
        inspect.CO_COROUTINE: coroutine,
        inspect.CO_ASYNC_GENERATOR: async_generator,
    }
    return next((kind for flag, kind in kinds.items() if function.__code__.co_flags & flag), plain)


def add_decorators(tree: ast.Module, file: str) -> None:
    """Around each of a function's own, so that the outermost one that is a function is observed."""
    targets = ORDER["targets"].items()
    keys = {line: key for key, t in targets if t["file"] == file for line in t["lines"]}
    for node in ast.walk(tree):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and node.lineno in keys:
            text = f"__import__({__name__!r}).watch({keys[node.lineno]!r})"
            ours = ast.parse(text, mode="eval").body
            for part in ast.walk(ours):
                ast.copy_location(part, (node.decorator_list or [node])[0])
            node.decorator_list = [ours, *(d for own in node.decorator_list for d in (own, ours))]


rewrite({target["file"] for target in ORDER["targets"].values()}, add_decorators)
Path(ORDER["out"], "wrapped").touch()
