"""Seeded edits of real code, aimed at the definitions that other files use.

Run `python -m benchmarks.edits REPO` to list them. The checkout is only read.
"""

import argparse
import math
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path

from benchmarks.mutations import BREAKING, Mutation
from benchmarks.usage import Definition, Usage, parse

# No other file names such a function, but its inferred type can still reach them.
_WEIGHT_IF_USED_AT_HOME = 0.05
_WEIGHT_OUTSIDE_LIBRARY = 0.05


@dataclass(frozen=True)
class Edit:
    kind: str
    path: str
    summary: str
    text: str
    """The whole file, afterwards."""

    def apply(self, checkout: Path) -> None:
        (checkout / self.path).write_bytes(self.text.encode())


def seeded_edits(
    checkout: Path, seed: int, count: int, kinds: Mapping[str, Mutation] = BREAKING
) -> list[Edit]:
    """Edits that each apply to the checkout as it is. The kinds take turns while they last."""
    usage = Usage(checkout)
    streams = [
        _edits_of_kind(usage, kind, mutation, random.Random(f"{seed} {kind}"))
        for kind, mutation in kinds.items()
    ]
    return list(islice(filter(None, chain.from_iterable(zip_longest(*streams))), count))


def _edits_of_kind(
    usage: Usage, kind: str, mutation: Mutation, chance: random.Random
) -> Iterator[Edit]:
    weights = {one: weight for one in usage.definitions if (weight := _weight(usage, one))}
    # A weighted shuffle: the heavier a definition, the shorter its wait.
    for definition in sorted(weights, key=lambda one: chance.expovariate(weights[one])):
        module = definition.module
        splices = list(mutation(definition, usage))
        chance.shuffle(splices)
        for splice in splices:
            source = module.source[: splice.start] + splice.text.encode()
            source += module.source[splice.end :]
            if source != module.source and parse(source):
                summary = f"{definition.label} {splice.summary}"
                yield Edit(kind, module.path, summary, source.decode())
                break


def _weight(usage: Usage, definition: Definition) -> float:
    """More users count for more; a name that many definitions share says little about each."""
    weight = math.log2(1 + len(usage.users(definition))) / usage.namesakes(definition)
    if not weight and usage.used_at_home(definition):
        weight = _WEIGHT_IF_USED_AT_HOME
    outside = definition.module.path.startswith(("test", "docs/", "examples/"))
    return weight * (_WEIGHT_OUTSIDE_LIBRARY if outside else 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", metavar="REPO", type=Path)
    parser.add_argument("-n", "--edits", type=int, default=2 * len(BREAKING))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for edit in seeded_edits(arguments.repository, arguments.seed, arguments.edits):
        print(f"{edit.kind:17} {edit.path}: {edit.summary}")


if __name__ == "__main__":
    main()
