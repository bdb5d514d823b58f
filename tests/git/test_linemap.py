import random

import pytest

from diffproof.git import linemap
from diffproof.git.linemap import LineMap


@pytest.mark.parametrize("steps", [0, 1, 1000])
def test_kept_lines_are_equal_and_in_order_however_soon_difflib_gives_up(monkeypatch, steps):
    monkeypatch.setattr(linemap, "_SPARE_STEPS", 0)
    monkeypatch.setattr(linemap, "_STEPS_PER_LINE", steps)
    rng = random.Random(0)
    for _ in range(200):
        old, new = (rng.choices(["", *"aabcdefghij"], k=rng.randrange(30)) for _ in range(2))
        kept = LineMap(old, new).old_to_new
        assert all(old[before - 1] == new[after - 1] for before, after in kept.items())
        assert (list(kept), list(kept.values())) == (sorted(kept), sorted(set(kept.values())))


def test_identical_lines_between_thousands_of_edits_are_kept():
    old, new = (
        [line for n in range(3000) for line in (f"def {name}{n}():", "    pass")] for name in "fg"
    )
    assert LineMap(old, new).old_to_new == {line: line for line in range(2, 6001, 2)}
