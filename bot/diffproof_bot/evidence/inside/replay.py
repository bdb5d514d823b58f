"""Call a function with a counterexample's inputs, and write down what happened.

The arguments are the case, as JSON, and a file for the answer.
"""

from __future__ import annotations

import asyncio
import importlib
import inspect
import itertools
import json
import os
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from diffproof_bot.evidence.inside.diffproof_arguments import VARIANTS, Maker, Shape, shape_of
else:
    from diffproof_arguments import VARIANTS, Maker, Shape, shape_of

SECONDS = 30
MOST_YIELDED = 1000


def call_of(case: dict[str, Any], maker: Maker) -> Callable[[], Any]:
    shape = shape_of(case["inputs"])
    *path, name = case["function"].split(".")
    owner: Any = importlib.import_module(case["module"])
    for part in path:
        owner = getattr(owner, part)
    function = inspect.getattr_static(owner, name)
    if name == "__init__":
        function = owner
    elif inspect.isclass(owner) and not isinstance(function, (staticmethod, classmethod)):
        function = getattr(function, "fget", None) or getattr(function, "func", function)
        receiver = next(iter(inspect.signature(function).parameters))
        function = function.__get__(maker.value(owner, shape.attributes.pop(receiver, Shape()), 0))
    else:
        function = getattr(owner, name)
    positional, keywords, taken = maker.arguments(function, shape)
    if shape.attributes.keys() - taken:
        raise ValueError("an input is not one of its parameters")
    return lambda: function(*positional, **keywords)


def complete(result: Any) -> None:
    """Until then, the body of a coroutine or generator has not run."""

    async def drain() -> None:
        async for _ in result:
            pass

    if inspect.iscoroutine(result):
        asyncio.run(result)
    elif inspect.isasyncgen(result):
        asyncio.run(drain())
    elif inspect.isgenerator(result):
        count = sum(1 for _ in itertools.islice(result, MOST_YIELDED))
        if count == MOST_YIELDED:
            raise TimeoutError("the generator did not end")


def attempt(case: dict[str, Any], variant: int) -> dict[str, str]:
    reached: list[int] = []

    def is_the_place(frame: FrameType, line: int) -> bool:
        return frame.f_code.co_filename == case["file"] and line in case["lines"]

    def watch(frame: FrameType, event: str, _: object) -> Any:
        if event == "line" and is_the_place(frame, frame.f_lineno):
            reached.append(frame.f_lineno)
        return watch if frame.f_code.co_filename == case["file"] else None

    maker = Maker(variant)
    try:
        call = call_of(case, maker)
    except BaseException as error:
        return {"outcome": "unknown", "detail": f"the call could not be set up: {spoken(error)}"}
    sys.settrace(watch)
    try:
        complete(call())
    except BaseException as error:
        is_there = any(itertools.starmap(is_the_place, traceback.walk_tb(error.__traceback__)))
        if is_there and case["error"] in (kind.__name__ for kind in type(error).__mro__):
            return {"outcome": "reproduced", "detail": spoken(error)}
        last = traceback.extract_tb(error.__traceback__)[-1]
        is_meant = (last.line or "").startswith("raise ") and last.filename.startswith(case["root"])
        outcome = "refused" if is_meant else "unknown"
        return {"outcome": outcome, "detail": f"the call failed otherwise: {spoken(error)}"}
    finally:
        sys.settrace(None)
    if maker.made_up and not reached:
        return {"outcome": "bypassed", "detail": "the other arguments led it another way"}
    return {"outcome": "succeeded", "detail": ""}


def spoken(error: BaseException) -> str:
    lines = [line for line in str(error).splitlines() if "errors.pydantic.dev" not in line]
    text = f"{type(error).__name__}: {' '.join(' '.join(lines).split())}".rstrip(": ")
    return f"{text[:1000]}..." if len(text) > 1000 else text


def main() -> None:
    signal.alarm(SECONDS)
    sys.path[0] = os.getcwd()  # This script's folder would hide the project's own modules.
    del sys.modules["diffproof_arguments"]
    case = json.loads(sys.argv[1])
    answers = [attempt(case, variant) for variant in range(VARIANTS)]
    order = ["reproduced", "unknown", "refused", "bypassed", "succeeded"]
    Path(sys.argv[2]).write_text(
        json.dumps(min(answers, key=lambda one: order.index(one["outcome"])))
    )
    os._exit(0)


if __name__ == "__main__":
    main()
