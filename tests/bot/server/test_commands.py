"""Comments' commands, and the check's buttons."""

import pytest

from tests.bot.rig.pulls import on_github, on_gitlab
from tests.bot.rig.reviews import LINT_ONLY
from tests.fakes.forge import BRANCH
from tests.fakes.model import Says
from tests.fakes.webhooks import about_button, about_comment, about_pull, from_github

FIXABLE = {"a.py": "print(json.dumps(1))\n"}


def test_commands_that_only_answer(bot, pull, forge):
    pull.open(LINT_ONLY, FIXABLE)
    bot.serve()

    def answer_to(text, **more):
        before = len(forge.answers)
        delivery = about_comment(forge, text, **more)
        bot.settle(delivery)
        delivery.id += "-again"
        assert bot.send(delivery)["status"] != "queued"
        return "".join(forge.answers[before:])

    assert "| `/diffproof ignore REASON` |" in answer_to("/diffproof")
    assert "There is no command `@all`" in answer_to("/diffproof @all\n/close")
    assert "undefined-name (F821)" in answer_to("  /diffproof explain f821")
    assert "undefined-name (F821)" in answer_to("/diffproof: explain: `F821`.")
    assert "Did you mean" in answer_to("/diffproof explain SEC01").replace("did", "Did")
    assert "Name a rule" in answer_to("/diffproof explain --help")
    assert "switched off" in answer_to("/diffproof fix")
    assert "in the thread of one of my findings" in answer_to("/diffproof ignore all of it")
    assert answer_to("/diffproof review", by="stranger") == ""
    assert answer_to("> /diffproof review\n\nWhat does this do?") == ""
    assert answer_to("/diffproofs review") == ""
    forge.pull.is_open = False
    assert "closed" in answer_to("/diffproof review")
    assert forge.verdicts == []


@pytest.mark.usually_on("gitlab")
def test_an_ignored_finding_passes_is_shown_and_stays_ignored(bot, pull, forge):
    pull.open(LINT_ONLY, {"a.py": "print(injected)\n", "b.py": "def broken(:\n"})
    bot.serve()
    bot.settle(about_pull(forge, "opened"))
    thread, syntax = sorted(forge.threads, key=lambda one: one.path)
    for one, text in ((thread, "/diffproof ignore"), (syntax, "/diffproof ignore it is fine")):
        bot.settle(about_comment(forge, text, thread=one))
    assert [answer[:14] for answer in forge.answers] == ["Say why, as in", "A syntax error"]

    pull.push({"b.py": None})
    forge.fail("POST .*(replies|/d\\d+/notes)$", 502, stored=True)
    bot.settle(about_comment(forge, "/diffproof ignore a <b>plugin</b>\n/close", thread=thread))
    [summary] = forge.comments
    assert (forge.verdicts, thread.resolved, len(forge.answers)) == (["pass"], True, 3)
    for body in (thread.body, summary.body):
        assert "Ignored by `ada`: a \\<b\\>plugin\\</b\\> /close" in body

    pull.push({"a.py": "print(other)\nprint(injected)\n"})
    bot.settle(about_pull(forge))
    assert (forge.verdicts, thread.resolved, len(forge.threads)) == (["fail"], True, 3)
    assert "1 new error" in summary.body


@on_github
def test_a_fork_waits_for_a_maintainer_and_a_repository_has_a_daily_budget(bot, pull, forge, model):
    pull.open(LINT_ONLY, {"a.py": "def double(size):\n    return sise * 2\n"})
    forge.pull.is_fork = True
    model.will(Says("```python\ndef double(size):\n    return size * 2\n```"))
    bot.serve(allow_push=1, daily_model_tokens=model.tokens)
    bot.settle(about_pull(forge, "opened"))
    bot.settle(about_button(forge.runs[0], by="stranger"))
    [summary] = forge.comments
    assert (model.requests, forge.verdicts) == ([], ["fail"])
    assert "comes from a fork" in summary.body

    bot.settle(about_button(forge.runs[0]))
    assert (len(model.requests), forge.verdicts) == (1, ["fail", "fail"])
    assert forge.suggestion(forge.threads[0])
    assert "actions" not in forge.runs[1]

    suite = {"head_sha": forge.head, "pull_requests": []}
    bot.settle(from_github("check_suite", "rerequested", check_suite=suite))
    assert (len(model.requests), len(forge.verdicts)) == (1, 3)
    assert "daily budget" in summary.body

    bot.settle(about_comment(forge, "/diffproof fix"))
    assert "cannot push to a fork" in forge.answers[0]


@on_github
def test_fixes_go_only_onto_the_head_that_was_reviewed(bot, pull, forge, repo):
    saved = b"\xef\xbb\xbfimport os\r\nprint(json.dumps('\xc3\xa9'), os)\r\n"
    pull.open(LINT_ONLY, {"a b.py": saved})
    repo.git("update-index", "--chmod=+x", "a b.py")
    repo.git("commit", "-m", "mode")
    pull.force_push()
    bot.serve(allow_push=1)
    bot.settle(about_pull(forge, "opened"))
    reviewed, older = forge.head, forge.git("rev-parse", f"{BRANCH}^")

    forge.git("update-ref", f"refs/heads/{BRANCH}", older)
    bot.settle(about_button(forge.runs[0], "apply-fixes"))
    bot.settle(about_comment(forge, "/diffproof fix"))
    assert "has moved on" in forge.answers[0]
    assert "no finished review" in forge.answers[1]

    forge.git("update-ref", f"refs/heads/{BRANCH}", reviewed)
    route = forge.app._issue

    def rewind_at_the_last_moment(request, installation):
        if request.body.get("permissions") == {"contents": "write"}:
            forge.git("update-ref", f"refs/heads/{BRANCH}", older)
        return route(request, installation)

    forge.app._issue = rewind_at_the_last_moment
    bot.settle(about_comment(forge, "/diffproof fix"))
    assert (forge.head, "has moved on" in forge.answers[2]) == (older, True)

    forge.app._issue = route
    forge.git("update-ref", f"refs/heads/{BRANCH}", reviewed)
    bot.settle(about_comment(forge, "/diffproof fix"))
    repo.git("reset", "--hard")
    repo.git("pull", "--ff-only", str(forge.bare), BRANCH)
    assert (repo.root / "a b.py").read_bytes().replace(b"import json\r\n", b"", 1) == saved
    assert (repo.root / "a b.py").read_bytes() != saved
    assert repo.git("ls-files", "--stage", "a b.py").startswith("100755")
    assert "Requested-by: ada" in repo.git("log", "-1", "--format=%B")


@on_gitlab
def test_the_bot_lends_nobody_its_right_to_a_protected_branch(bot, pull, forge):
    pull.open(LINT_ONLY, FIXABLE)
    forge.protected.add(BRANCH)
    bot.serve(allow_push=1)
    bot.settle(about_comment(forge, "/diffproof fix"))
    assert forge.answers == ["The branch is protected, and you may not push to it."]
