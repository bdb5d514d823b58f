"""A difference goes to the agent, and every fix is held to the comparison."""

import pytest

from tests.bot.rig.reviews import review
from tests.fakes.model import Calls, Says

pytestmark = pytest.mark.usefixtures("bubblewrap")

TEST = "from lib import longest\n\ndef test_it():\n    assert longest(['a', 'bb']) == 'bb'\n"
OLD = """
    def longest(words: list[str]) -> str:
        ordered = sorted(words, key=len, reverse=True)
        return ordered[0] if ordered else ""
"""
NEW = "def longest(words: list[str]) -> str:\n    return max(words, key=len)\n"
QUICK = "type_checking.enabled = false\nconstraints.enabled = false\ncoverage.enabled = false\n"


def edit(old, new):
    return Calls("edit", {"path": "lib.py", "old": old, "new": new}), Says("Done.")


def test_only_a_fix_that_restores_the_behaviour_is_offered(repo, model):
    repo.commit({"lib.py": OLD, "test_lib.py": TEST, "diffproof.toml": QUICK})
    repo.write({"lib.py": NEW})
    model.will(*edit("key=len", "key=len, default='?'"), *edit("key=len", "key=len, default=''"))
    run = review(repo, only=None, fixes=True)
    assert run.codes == ["BEH001"]
    [refused], [fix] = run.json["rejected_fixes"], run.json["fixes"]
    assert refused["reason"] == (
        "It leaves a difference: `longest([])` returned `''`, and with the fix returns `'?'`."
    )
    assert "+    return max(words, key=len, default='')" in fix["patch"]


def test_a_fix_for_something_else_may_not_alter_what_the_head_had_kept(repo, model):
    old = "def size(n: int) -> int:\n    return 0 if n < 0 else n * 2\n"
    test = "from lib import size\n\ndef test_it():\n    assert size(3) == 6\n"
    settings = f"{QUICK}sandbox.reruns = 1\nauto_fix.max_attempts = 1\n"
    repo.commit({"lib.py": old, "test_lib.py": test, "diffproof.toml": settings})
    repo.replace("lib.py", "n * 2", "n * 3")
    model.will(*edit("n * 3", "max(n * 2, 3)"))
    run = review(repo, only=None, fixes=True)
    assert (run.codes, run.json["fixes"]) == (["TEST001"], [])
    [refused] = run.json["rejected_fixes"]
    assert refused["reason"].startswith("It alters behaviour: `size(")
