"""Which lines a run of the tests ran: our end of `inside/diffproof_start_lines.py`."""

import contextlib
import json
from collections.abc import Collection, Mapping
from dataclasses import replace

from pydantic import TypeAdapter

from diffproof_bot.evidence.bench import Bench, script
from diffproof_bot.evidence.tests.records import Place, Run
from diffproof_bot.sandbox.protocol import File

_EXTENSION = "diffproof_start_lines.py"
_SLOT_SIZE = 8
_NOTE = TypeAdapter(tuple[str, list[int]])


class Watch:
    """The watched lines of one run. Each has a slot, and so has line 0 of each file."""

    def __init__(self, watched: Mapping[str, Collection[int]]) -> None:
        places = ((p, line) for p, lines in watched.items() if lines for line in {0, *lines})
        self._places: dict[int, Place] = dict(enumerate(sorted(places)))

    def extensions(self, bench: Bench) -> dict[str, File]:
        if not self._places:
            return {}
        order = {"root": bench.root, "out": bench.out, "places": list(self._places.values())}
        return {_EXTENSION: script(_EXTENSION), "lines.json": File(json.dumps(order).encode())}

    def read_into(self, run: Run) -> None:
        """Move our notes from the run's outputs to its `lines_run`, and to those of its cases."""
        slots = run.outputs.pop("lines", b"")
        for slot, (path, line) in self._places.items():
            if any(slots[slot * _SLOT_SIZE : (slot + 1) * _SLOT_SIZE]):
                if line:
                    run.lines_run.add((path, line))
                else:
                    run.unwatched.add(path)
        for name in [name for name in run.outputs if name.startswith("lines-")]:
            for note in run.outputs.pop(name).splitlines():
                with contextlib.suppress(ValueError, KeyError):  # Cut off, or not ours.
                    test, hit = _NOTE.validate_json(note)
                    self._add(run, test, [self._places[slot] for slot in hit])

    def _add(self, run: Run, test: str, places: list[Place]) -> None:
        for case in run.cases_of(test):
            # A test may run twice, as under a plugin that retries.
            earlier = set(case.lines_run).difference(places)
            run.cases[case.id] = replace(case, lines_run=(*sorted(earlier), *places))
