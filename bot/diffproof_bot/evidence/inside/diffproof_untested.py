"""Calls the functions that no test calls, with arguments from their annotations and call sites."""

from __future__ import annotations

import ast
import contextlib
import importlib
import inspect
import os
import signal
from collections import abc
from typing import Any

import diffproof_running
from diffproof_arguments import VARIANTS, Maker, Shape
from diffproof_start_behavior import ORDER, meet

IMPORT_SECONDS = 20


def calls_of(target: dict[str, Any]) -> abc.Iterator[tuple[Any, list[Any], dict[str, Any]]]:
    """Each is the function with its arguments, the receiver among them."""
    *owners, name = target["name"].split(".")
    owner: Any = importlib.import_module(target["module"])
    for part in owners:
        owner = getattr(owner, part)
    member = inspect.getattr_static(owner, name)
    function = getattr(member, "fget", None) or getattr(member, "__func__", member)
    has_receiver = bool(owners) and not isinstance(member, staticmethod)

    def receiver(maker: Maker) -> list[Any]:
        if isinstance(member, classmethod) or not has_receiver:
            return [owner] * has_receiver
        return [object.__new__(owner) if name == "__init__" else maker.value(owner, Shape(), 0)]

    for text in target["calls"]:
        positional, named = ast.literal_eval(text)
        with contextlib.suppress(Exception):
            yield function, [*receiver(Maker(0)), *positional], named
    for maker in map(Maker, range(VARIANTS) if target["is_annotated"] else ()):
        with contextlib.suppress(Exception):
            first = receiver(maker)
            bound = function.__get__(*first) if first else function
            positional, named, _ = maker.arguments(bound, Shape())
            for parameter in list(inspect.signature(bound).parameters.values())[len(positional) :]:
                if parameter.name not in named or parameter.kind is parameter.KEYWORD_ONLY:
                    break
                positional.append(named.pop(parameter.name))
            yield function, [*first, *positional], named


def main() -> None:
    for key, target in ORDER["targets"].items():
        if key in ORDER["untested"] and not os.fork():
            try:  # In a process of its own, since an import may do anything.
                diffproof_running.test = ""
                signal.alarm(IMPORT_SECONDS)
                calls = list(calls_of(target))
                signal.alarm(0)
                diffproof_running.test = ORDER["untested"][key]
                for call in calls:
                    meet(key, *call)
            finally:
                os._exit(0)
        with contextlib.suppress(ChildProcessError):
            os.wait()


if __name__ == "__main__":
    main()
