"""Call a generated function with each example, and write down what it gave.

The arguments are a JSON file with the request, and a file for the answer.
"""

from __future__ import annotations

import asyncio
import importlib
import importlib.util
import inspect
import json
import math
import os
import sys
import traceback
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

LONGEST_TEXT = 2000


def plain(value: Any) -> Any:
    """As JSON has it, or else in a few words."""
    try:
        text = json.dumps(value, allow_nan=False)
        return json.loads(text) if len(text) <= 50 * LONGEST_TEXT else f"<{len(text)} characters>"
    except (TypeError, ValueError, RecursionError):
        return f"<{type(value).__name__}>"


def kinds_of(value: object) -> list[str]:
    return [kind.__name__ for kind in type(value).__mro__]


def agree(value: Any, expected: Any) -> bool:
    """JSON has no tuples, no keys but strings, and floats with few digits."""
    kind, kinds = type(expected).__name__, kinds_of(value)
    if "bool" in (kind, *kinds):
        return value is expected
    if kind in ("int", "float") and {"int", "float"}.intersection(kinds):
        return value == expected or (
            kind == "float" and math.isclose(value, expected, abs_tol=1e-12)
        )
    if kind == "list" and {"list", "tuple"}.intersection(kinds):
        return len(value) == len(expected) and all(map(agree, value, expected))
    if kind == "dict" and "dict" in kinds:
        named = {str(key): part for key, part in value.items()}
        return named.keys() == expected.keys() and all(agree(named[k], expected[k]) for k in named)
    return kind in kinds and bool(value == expected)


def tried(function: Any, example: dict[str, Any]) -> dict[str, Any]:
    value: Any = function(*example["args"], **example["kwargs"])
    if inspect.iscoroutine(value):
        value = asyncio.run(value)
    kinds = kinds_of(value)
    error = None
    if example.get("expected_type") and example["expected_type"] not in kinds:
        error = f"Expected a value of type {example['expected_type']}, and got {kinds[0]}"
    elif "expected" in example and not agree(value, example["expected"]):
        error = f"Expected {example['expected']!r}, and got {plain(value)!r}"[:LONGEST_TEXT]
    return {"value": plain(value), "type": kinds[0], "error": error}


def main() -> None:
    request = json.loads(Path(sys.argv[1]).read_bytes())
    sys.path[0] = os.getcwd()
    modules: list[str] = request["stand_ins"]
    used = [name for name in modules if not importlib.util.find_spec(name.partition(".")[0])]
    sys.modules.update({name: MagicMock(name=name) for name in used})
    results: list[dict[str, Any]] = []
    for example in request["examples"]:
        try:
            function = getattr(importlib.import_module(request["module"]), request["function"])
            results.append(tried(function, example))
        except BaseException:
            results.append({"error": traceback.format_exc(-3)[-LONGEST_TEXT:]})
    Path(sys.argv[2]).write_text(json.dumps({"results": results, "stand_ins": used}))
    os._exit(0)


if __name__ == "__main__":
    main()
