"""Each job comes to a clear end, and the next one runs."""

import contextlib
import random
import shutil

import psutil
import pytest

from tests.bot.rig.bots import wait_for
from tests.bot.rig.pulls import on_github, on_gitlab
from tests.bot.rig.reviews import LINT_ONLY
from tests.fakes.webhooks import about_pull


@pytest.mark.usually_on("github")
def test_what_is_gone_too_large_or_damaged(bot, pull, forge, repo):
    pull.open(LINT_ONLY, {"a.py": "print(1)\n"})
    bot.serve(repository_size="300k")

    def review_of(files):
        pull.push(files)
        bot.settle(about_pull(forge))
        return forge.verdicts, "".join(one.body for one in forge.comments).replace("\\", "")

    forge.pull.target = "deleted"
    verdicts, said = review_of({})
    assert (verdicts, "`deleted` has been deleted" in said) == (["fail"], True)

    forge.pull.target = "main"
    verdicts, said = review_of({"data.bin": random.Random(0).randbytes(400_000)})
    assert (verdicts, "over the bot's limit of 300k" in said) == (["fail"], True)

    repo.git("reset", "--hard", "HEAD^")
    assert review_of({"a.py": "print(2)\n"})[0] == ["pass"]

    [objects] = bot.data.glob("repositories/*/clone.git/objects")
    for folder in objects.glob("??"):
        shutil.rmtree(folder)
    assert review_of({"a.py": "print(3)\n"})[0] == ["pass"]

    forge.pull.is_open = False
    assert review_of({"a.py": "print(4)\n"})[0] == []


@on_github
def test_a_revoked_installation_fails_its_job_which_a_redelivery_runs_again(bot, pull, forge):
    pull.open(LINT_ONLY, {"a.py": "print(1)\n"})
    bot.serve()
    forge.app.uninstall()
    bot.settle(delivery := about_pull(forge, "opened"))
    assert "The App has no access to acme/shop" in bot.events("job failed")[0]["outcome"]

    forge.app.is_installed = True
    forge.fail("GET .*/pulls/7$", 503)
    forge.fail("PATCH .*check-runs", 429, headers={"Retry-After": "0"}, times=6)
    bot.settle(delivery)
    assert (forge.verdicts, bot.jobs("failed")) == (["pass"], 0)
    assert (len(bot.events("job postponed")), len(bot.events("review begun"))) == (2, 1)


@on_gitlab
def test_a_token_that_fails_during_a_review_delays_its_verdict(bot, pull, forge):
    pull.open(LINT_ONLY, {"a.py": "print(1)\n"})
    forge.git_is_open.clear()
    server = bot.serve()
    bot.send(about_pull(forge, "opened"))
    wait_for(lambda: forge.git_logins)
    tokens, forge.tokens = forge.tokens, ()
    forge.git_is_open.set()
    wait_for(lambda: len(server.events("job postponed")) == 2, explain=lambda: bot.log)
    assert "DIFFPROOF_GITLAB_TOKEN" in server.events("job postponed")[1]["reason"]

    forge.tokens = tokens
    bot.settle()
    assert (forge.verdicts, len(bot.events("review begun"))) == (["pass"], 1)


@on_gitlab
def test_a_review_that_dies_or_passes_a_limit_concludes_its_check(bot, pull, forge):
    waiting = 'type_checking.enabled = false\nsandbox.test_command = "sleep 300"\n'
    pull.open({"diffproof.toml": waiting}, {"a.py": "print(1)\n"})
    server = bot.serve()
    bot.send(about_pull(forge, "opened"))

    def reviewers():
        with contextlib.suppress(psutil.Error):
            children = psutil.Process(server.child.pid).children()
            return [one for one in children if "reviewer" in " ".join(one.cmdline())]

    wait_for(reviewers)[0].kill()
    bot.settle()
    [summary] = forge.comments
    assert (forge.verdicts, "ended early (Killed)" in summary.body) == (["fail"], True)

    for limit, words in (({"review_seconds": 2}, "time"), ({"review_memory": "20m"}, "memory")):
        server.kill()
        server = bot.serve(**limit)
        pull.push()
        bot.settle(about_pull(forge))
        assert (forge.verdicts, f"the bot's {words} limit" in summary.body) == (["fail"], True)
