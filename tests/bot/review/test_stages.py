"""What a review does with the reports of `behavior` and `coverage`, which are made up here."""

import pytest

from diffproof.errors import RunCancelledError
from diffproof_bot.review.stages import STAGES, behavior, coverage, fix
from tests.bot.rig import made_up
from tests.bot.rig.reviews import LINT_ONLY, NO_TYPES, SHOP, review, said, titles

CART = SHOP["shop/cart.py"]


@pytest.fixture
def changed(repo, bubblewrap, monkeypatch):
    monkeypatch.setattr(behavior, "check_behavior", lambda _: made_up.behavior_report())
    monkeypatch.setattr(coverage, "check_coverage", lambda _: made_up.coverage_report(12))
    repo.commit(SHOP | NO_TYPES)
    repo.write({"shop/cart.py": CART.replace("sum(prices)", "sum(prices, 0)")})
    return repo


def test_each_stage_comes_after_those_whose_results_it_takes():
    order = list(STAGES)
    for name, stage in STAGES.items():
        assert set(stage.inputs) <= set(order[: order.index(name)])
        assert set(stage.feeds) <= set(order[order.index(name) + 1 :])


def test_the_verdict_says_what_it_rests_on_and_only_hints_are_kept_from_the_fixes(
    changed, monkeypatch
):
    given, search = [], fix.Search
    monkeypatch.setattr(fix, "Search", lambda *parts: given.extend(parts[1]) or search(*parts))
    run = review(changed, only="test,behavior,coverage", fixes=True)
    assert (run.code, [finding.code for finding in given]) == (1, ["BEH001"])
    assert run.json["basis"] == (
        "2 tests passed. 2 of 7 changed functions behaved the same on 1,240 inputs; "
        "1 behaved differently; 1 differs as the tests assert; 2 were not reached; "
        "1 could not be compared. The tests ran 31 of 34 changed statements, "
        "and caught 5 of 7 mutants."
    )
    assert run.findings[0]["difference"]["after"] == "returns `499`"
    assert run.json["behavior"]["functions"][3]["example"]["call"] == "discount(3)"
    assert (run.json["coverage"]["statements_run"], run.json["refactor"]) == (31, False)


def test_alone_it_runs_the_tests_and_reports_nothing_of_them(changed):
    changed.write({"shop/cart.py": CART.replace("prices[0]", "prices[1]")})
    run = review(changed, "--refactor", "shop", only="behavior")
    assert run.statuses == {"syntax": "ran", "test": "skipped", "behavior": "ran"}
    # The made-up finding lies outside `shop`.
    assert (run.code, run.findings, run.json["tests"]["results"]) == (0, [], [])
    assert not any("failure" in title for title in titles(run))
    assert (run.json["refactor"], run.json["coverage"]) == (True, None)
    assert run.json["basis"].endswith("As this is a refactor, every difference is an error.")


@pytest.mark.parametrize("fault", [RuntimeError("It broke"), RunCancelledError("Stopped.")])
def test_a_crash_or_a_stop_keeps_what_an_earlier_stage_found(changed, monkeypatch, fault):
    def fail(_):
        raise fault

    monkeypatch.delenv("DIFFPROOF_DEBUG")
    monkeypatch.setattr(coverage, "check_coverage", fail)
    run = review(changed, only="behavior,coverage")
    assert (run.code, run.codes, run.statuses["coverage"]) == (1, ["BEH001"], "failed")
    assert "behaved the same" in run.json["basis"]


def test_they_are_skipped_with_the_reason_where_they_cannot_run(changed):
    run = review(changed, "--all", only="behavior,coverage")
    assert (run.statuses["behavior"], run.statuses["coverage"]) == ("skipped", "skipped")
    assert "no base" in said(run)

    changed.commit({"diffproof.toml": 'sandbox.test_command = "no-such-program"\n'})
    changed.write({"shop/cart.py": CART})
    run = review(changed, only="coverage")
    assert (run.json["verdict"], run.statuses["coverage"]) == ("incomplete", "skipped")

    changed.commit(LINT_ONLY)
    changed.write({"a.py": "x = 1\n"})
    run = review(changed, "--refactor", only="behavior")
    assert (run.code, run.statuses["behavior"]) == (0, "skipped")
    assert "Switched off" in said(run)
    assert run.json["basis"].endswith("claims to be a refactor, but no behaviour was compared.")


def test_differences_outside_the_paths_do_not_crowd_out_one_within(repo, bubblewrap):
    def module(count, step):
        return "".join(f"def f{n}(x: int) -> int:\n    return x + {step}\n" for n in range(count))

    repo.commit({"a.py": module(5, 1), "z.py": module(1, 1)})
    repo.write({"a.py": module(5, 2), "z.py": module(1, 2)})
    run = review(repo, "--refactor", "z.py", only="behavior")
    assert (run.code, run.errors) == (1, ["z.py:2"])
