"""Replaying the constraint check's counterexamples."""

import pytest

from tests.bot.rig.reviews import review, titles

pytestmark = pytest.mark.usefixtures("bubblewrap")

GUARDED = """
    def share(total: int, people: int) -> float:
        if people < 0:
            raise ValueError("people")
        return total / people
"""


def review_of(repo, source):
    repo.commit({"README": ""})
    repo.write({"app.py": source})
    assert len(repo.check(only="constraint").findings) == 1
    return review(repo, only="constraint")


@pytest.mark.parametrize(
    "source",
    [
        GUARDED,
        GUARDED.replace("def", "async def"),
        GUARDED.replace("return", "yield").replace(" -> float", ""),
        """
        class Bill:
            def __init__(self, name: str) -> None:
                self.name = name

            def share(self, total: int, people: int) -> float:
                if people < 0:
                    raise ValueError(self.name)
                return total / people
        """,
        """
        def mean(values: list[float]) -> float:
            if len(values) < 1:
                return 0
            return sum(values) / (len(values) - 1)
        """,
    ],
    ids=["function", "coroutine", "generator", "method", "length"],
)
def test_a_counterexample_that_fails_is_marked_with_the_real_exception(repo, source):
    [finding] = review_of(repo, source).findings
    assert finding["reproduced"]
    assert finding["exception"].startswith("ZeroDivisionError: ")


def test_a_finding_is_withdrawn_if_the_call_succeeds(repo):
    patched = GUARDED + '\n    globals()["sha" + "re"] = lambda total, people: 0\n'
    run = review_of(
        repo, patched.replace("total: int, ", "").replace("total, ", "").replace("total", "10")
    )
    assert (run.code, run.findings) == (0, [])
    assert any(title.startswith("Withdraw CON") for title in titles(run))


def test_a_finding_stands_unmarked_if_the_call_proves_nothing(repo):
    run = review_of(repo, "    import not_installed\n" + GUARDED)
    assert [finding["reproduced"] for finding in run.findings] == [False]
    assert "not_installed" in str(run.json["decisions"])
