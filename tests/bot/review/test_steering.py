"""Orders that come at chosen moments, in a local review."""

import pytest

from diffproof.gate.options import Options
from diffproof.git.change import Selector, select_change
from diffproof.process import Runner
from diffproof.project.settings import read_settings
from diffproof_bot.evidence.context import Choices
from diffproof_bot.model import Control
from diffproof_bot.operator import Operator
from diffproof_bot.review.pipeline import run_review
from diffproof_bot.review.steering import Steering
from diffproof_bot.trace.store import MemoryStore
from diffproof_bot.trace.tracer import Tracer
from tests.bot.rig.reviews import LINT_ONLY


def steered(repo, source, *, before=(), during=None):
    """`during` gives the orders that come as a stage makes its first hand-off."""
    repo.commit(LINT_ONLY)
    repo.write({"a.py": source})
    runner, during = Runner(), dict(during or {})

    class Hearing(Tracer):
        def emit(self, kind, data, **more):
            super().emit(kind, data, **more)
            for verb, stage in during.pop(data.source, ()) if kind == "handoff" else ():
                steering.hear(Control(verb, stage, "ada"))

    tracer = Hearing("id", MemoryStore())
    steering = Steering(runner, tracer)
    for verb, stage in before:
        steering.hear(Control(verb, stage, "ada"))
    change = select_change(repo.root, Selector(), runner)
    choices = Choices(Options(["syntax", "lint"]))
    settings = read_settings(change, None)
    review = run_review(change, settings, choices, Operator(), runner, tracer, steering)
    exits = tracer.timeline().of_kind("node_exit")
    return review, [f"{one.node_name} {one.data['status']}" for one in exits]


@pytest.mark.parametrize("stage", ["check", "test", "behavior", "coverage", "reproduce", "fix"])
@pytest.mark.parametrize("is_running", [False, True])
def test_only_the_fixes_can_be_skipped_in_a_review_that_passes(repo, stage, is_running):
    verdict = "pass" if stage == "fix" else "incomplete"
    orders = [("skip", stage)]
    when = {"during": {stage: orders}} if is_running else {"before": orders}
    review, course = steered(repo, "x = 1\n", **when)
    assert (review.result.verdict, f"{stage} skipped" in course) == (verdict, True)
    assert f"Skip the {stage} stage" in [decision.title for _, decision in review.decisions]


def test_what_was_found_still_fails_the_change(repo):
    review, _ = steered(repo, "print(json.dumps(1))\n", before=[("skip", "test")])
    assert (review.result.verdict, len(review.fixes.offered)) == ("fail", 1)


@pytest.mark.parametrize("stage", ["check", "test", "fix"])
@pytest.mark.parametrize("verb", ["skip", "terminate"])
def test_no_later_order_erases_a_failure(repo, stage, verb):
    orders = [(verb, "check" if stage == "check" else "fix")]
    review, _ = steered(repo, "print(missing)\n", during={stage: orders})
    assert (review.result.verdict, len(review.result.findings)) == ("fail", 1)
    assert review.failure.startswith("ada stopped the review.") == (verb == "terminate")


def test_a_retry_runs_the_later_stages_again_and_undoes_a_skip(repo):
    again = {"fix": [("retry", "check")], "test": [("skip", "check"), ("retry", "reproduce")]}
    review, course = steered(repo, "x = 1\n", before=[("skip", "reproduce")], during=again)
    once = ["check done", "test skipped", "behavior skipped", "coverage skipped", "reproduce done"]
    assert course == [*once, "fix interrupted", *once, "fix done", "report done"]
    titles = [decision.title for _, decision in review.decisions]
    assert (review.result.verdict, len(titles)) == ("pass", len(set(titles)))
    assert titles[0] == "Run the check stage again"
