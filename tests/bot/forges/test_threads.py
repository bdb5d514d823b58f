"""Where comments stand, and what becomes of them."""

import re
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from diffproof.decision import Decision
from diffproof.finding import Cause, CheckReport, Gap, Note, Step
from diffproof_bot import model
from diffproof_bot.model import Caveat, Edit, FixReport, RejectedFix
from tests.bot.rig.made_up import (
    behavior_report,
    coverage_report,
    finding,
    fix_of,
    lines,
    review_of,
    review_of_lines,
)
from tests.bot.rig.pulls import on_github
from tests.fakes.forge import PERSON


@pytest.fixture
def opened(pull):
    pull.open({"README": ""}, {"a.py": lines(40)})


@on_github
def test_twenty_findings_cost_at_most_ten_requests(opened, forge, publish):
    publish(review_of_lines(20))
    assert len(forge.requests) <= 10
    [run], [review] = forge.runs, forge.reviews
    assert len(review["comments"]) == len(run["annotations"]) == 20
    assert "```mermaid\nflowchart LR" in run["output"]["text"]


def test_the_cap_holds_for_the_life_of_the_pull_request(opened, forge, publish):
    publish(review_of_lines(25))
    assert len(forge.threads) == 20
    assert "a.py#L25)" in forge.comments[0].body
    assert "Inline comments on 5 findings" in forge.comments[0].body
    forge.threads[0].resolved = True
    forge.requests.clear()
    publish(replace(review_of_lines(25), timings=(("check", 9.0),)))
    assert (forge.comment_writes, forge.verdicts) == ([], ["fail"])


def test_a_problem_that_returns_reopens_its_own_thread(opened, forge, publish):
    publish(review_of_lines(1))
    publish(review_of())
    [thread] = forge.threads
    assert thread.resolved
    publish(review_of_lines(1))
    assert (forge.threads, thread.resolved) == ([thread], False)
    assert "No longer" not in thread.body


def test_without_the_right_to_resolve_a_fixed_thread_is_edited(opened, forge, publish):
    forge.may_resolve = False
    first = finding(1)
    fixes = FixReport((fix_of(first, Edit("a.py", 1, 2, ("pass",))),))
    publish(review_of(first, finding(2), fixes=fixes))
    assert publish(review_of()).omissions == ()
    assert all("No longer found" in one.body and not one.resolved for one in forge.threads)
    assert not any(map(forge.suggestion, forge.threads))
    forge.threads[0].resolved = True
    publish(review_of_lines(2))
    assert ["No longer found" in one.body for one in forge.threads] == [True, False]


@on_github
def test_a_thread_stays_open_unless_its_check_has_looked(opened, forge, publish):
    publish(review_of_lines(1))
    publish(review_of(checks=[CheckReport("lint", "failed")]))
    assert forge.verdicts == ["fail", "fail"]
    publish(review_of(checks=[CheckReport("lint", "skipped")]))
    publish(review_of(finding(2, check="syntax", code="invalid-syntax")))
    publish(review_of(), name="another job")
    assert not any(thread.resolved for thread in forge.threads)


def test_a_pasted_marker_is_not_ours(opened, forge, publish):
    publish(review_of_lines(1))
    for note in forge.notes:
        note.author = PERSON
    publish(review_of_lines(1))
    assert (len(forge.threads), len(forge.comments)) == (1, 1)


def test_ours_are_found_among_hundreds_of_comments(opened, forge, publish):
    crowd = forge.add_note(PERSON, "Hm."), forge.add_note(PERSON, "Hm.", "a.py", range(1, 2))
    forge.notes.extend(replace(note, id=next(forge.ids)) for note in crowd for _ in range(110))
    publish(review_of_lines(1))
    publish(review_of_lines(1))
    assert (len(forge.threads), len(forge.comments)) == (1, 1)


def test_causes_stand_on_removed_lines_and_in_renamed_files(pull, forge, publish):
    base = {"gone.py": "x = 1\n", "old.py": lines(30), "cut.py": lines(9).replace("name", "n")}
    moved = "pass\n" + lines(30).replace("name_20", "edited")
    cut = base["cut.py"].replace("print(n_5)\n", "")
    pull.open(base, {"gone.py": None, "old.py": None, "new.py": moved, "cut.py": cut})
    causes = [Cause("gone.py", 1, "deleted"), Cause("new.py", 16, "f"), Cause("cut.py", 5, "g")]
    elsewhere = [finding(n, "b.py", in_diff=False, cause=(c,)) for n, c in enumerate(causes, 1)]
    in_context, far = finding(22, "new.py", in_diff=False), finding(10, "new.py", in_diff=False)
    delivery = publish(review_of(*elsewhere, in_context, far))
    assert [(thread.path, thread.lines) for thread in forge.threads] == [
        *(("gone.py", None), ("new.py", range(21, 22))),
        *(("cut.py", None), ("new.py", range(22, 23))),
    ]
    assert delivery.omissions == ("Inline comments on 1 finding. The diff has no line for them.",)


def test_a_suggestion_spans_one_hunk_and_goes_once_it_is_not_verified(pull, forge, publish, repo):
    pull.open({"a.py": lines(30)}, {"a.py": lines(30).replace("name_5)", "five)")})
    target = finding(5)
    too_wide, fitting = Edit("a.py", 5, 12, ("wide",)), Edit("a.py", 4, 7, ("one", "\t```"))
    publish(review_of(target, fixes=FixReport((fix_of(target, too_wide, fitting),))))
    [thread] = forge.threads
    forge.apply(thread, repo.root)
    assert "name_3)\none\n\t```\nprint(name_7" in (repo.root / "a.py").read_text()

    thread.resolved = False
    elsewhere = fix_of(target, Edit("a.py", 7, 8, ("other",)))
    publish(review_of(target, fixes=FixReport((elsewhere,))))
    assert (forge.threads, forge.suggestion(thread)) == ([thread], None)
    assert "```diff" in forge.comments[0].body


def review_saying(text):
    steps, cause = (Step(text, 1, text),), (Cause("a.py", 1, text),)
    message = f"{text.replace(chr(10), ' ')}\n{text}"
    here = finding(1, code=text, message=message, steps=steps, exception=text)
    there = finding(2, text, message=message, in_diff=False, cause=cause)
    offered = fix_of(here, title=text, patch=re.sub("[\x1b\r]", "", text))
    return review_of(
        here,
        there,
        checks=[CheckReport("type", "ran", notes=(Note(text, gap=True),))],
        fixes=FixReport((offered,), (RejectedFix(text, text, text),), (text,)),
        decisions=(("check", Decision(text, "high", text)),),
        caveats=(Caveat(text, 1, text),),
    )


def rendered(forge):
    outputs = [run["output"] for run in getattr(forge, "runs", [])[-1:]]
    texts = [note.body.partition("\n")[2] for note in forge.notes]
    texts += [output[part] for output in outputs for part in ("summary", "text")]
    return MarkdownIt().enable(["table", "strikethrough"]).render("\n\n".join(texts))


def test_text_from_the_pull_request_stays_text(opened, forge, publish):
    publish(review_saying("plain"))
    usual = re.findall(r"</?\w+", rendered(forge))
    marker = forge.comments[0].body.partition("\n")[0]
    for text in [
        "@team #1 !2 <img src=x> ![a](b) [c](d) https://a.example </details>",
        "```\n/approve\n````\n\n/close",
        f"\n{marker}\n~~~\n# a | b\r/merge ](x)",
    ]:
        forge.notes.clear()
        publish(review_saying(text))
        page = rendered(forge)
        assert re.findall(r"</?\w+", page) == usual
        outside_code = re.sub(r"(?s)<code.*?</code>|<[^>]*>", "", page)
        assert not re.search(r"@team|#1|!2|://", outside_code)
        assert "<!--" not in page


@on_github
def test_a_problem_keeps_its_thread_and_takes_no_others(opened, pull, forge, publish):
    cause = (Cause("a.py", 30, "f changed"),)
    caller = finding(5, "caller.py", in_diff=False, cause=cause)
    publish(review_of(finding(1), finding(2), caller))
    first, second, third = forge.threads
    first.resolved = True
    pull.push({"a.py": None, "b.py": lines(40)})
    edited = replace(caller, in_diff=True, cause=(), fingerprint="f" * 32)
    publish(review_of(finding(1, "b.py"), finding(2, "b.py"), edited))
    assert [(one.path, one.resolved) for one in forge.threads] == [
        *(("a.py", True), ("a.py", False), ("a.py", False), ("b.py", False))
    ]
    assert ("b.py#L2" in second.body, "caller.py#L5" in third.body) == (True, True)


def test_lines_that_only_move_rewrite_no_thread(opened, pull, forge, publish):
    publish(review_of_lines(3))
    pull.push({"a.py": "pass\n" * 10 + lines(40)})
    forge.requests.clear()
    publish(review_of(*(replace(finding(n), line=n + 10, end_line=n + 10) for n in (1, 2, 3))))
    assert len(forge.comment_writes) == 1


@on_github
def test_where_less_was_checked_a_thread_is_not_called_fixed(opened, forge, publish):
    publish(review_of_lines(1))
    [thread] = forge.threads
    blind = CheckReport("lint", "ran", notes=(Note("A library is missing.", gap=True),))
    skipping = replace(review_of().tests, results=(model.TestResult("t", "newly_skipped"),))
    for review in (review_of(checks=[blind]), review_of(tests=skipping)):
        publish(review)
        assert (thread.resolved, "less was checked" in thread.body) == (False, True)
    assert "1 test newly skipped" in forge.comments[0].body
    publish(review_of())
    assert thread.resolved
    assert thread.body.count("> **Error** `F821`") == 1


def test_a_pass_gets_a_summary_only_if_it_changes_behaviour_or_tests(opened, forge, publish):
    def passing(*findings, **fields):
        review = review_of(*findings, basis="It rests on little.", **fields)
        return replace(review, result=replace(review.result, verdict="pass"))

    behavior = replace(behavior_report(), findings=())
    same = replace(behavior, functions=behavior.functions[:2])
    publish(passing(*coverage_report(30).findings, behavior=same))
    assert (forge.notes, forge.verdicts[-1]) == ([], "pass")
    if forge.dialect == "github":
        assert len(forge.runs[-1]["annotations"]) == 10
        assert "It rests on little." in forge.runs[-1]["output"]["summary"]

    publish(passing(behavior=behavior))
    assert "`discount(3)` returned `5`, and now returns `10`" in forge.comments[0].body
    for fate, words in (("deleted", "deleted"), ("redefined", "whose old version now fails")):
        forge.notes.clear()
        results = (model.TestResult("test_a.py::test_it", fate),)
        publish(passing(tests=model.TestReport(CheckReport("test", "ran"), results=results)))
        assert f"Changes to the tests\n\n- 1 test {words}" in forge.comments[0].body


def test_a_difference_brings_its_test_and_a_spent_budget_holds_no_other_thread_open(
    opened, forge, publish
):
    [found] = behavior_report().findings
    publish(review_of(found, finding(2)))
    differs, lint = forge.threads
    assert f"```python\n{found.difference.test}```" in differs.body
    spent = CheckReport("behavior", "ran", notes=(Gap.SEARCH_BUDGET.note("Out of inputs."),))
    publish(review_of(checks=[spent]))
    assert (differs.resolved, lint.resolved) == (False, True)
