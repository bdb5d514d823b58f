"""The queue under real workers, on both databases."""

import contextlib
import os
import signal
import sqlite3

import pytest

from tests.bot.rig.bots import wait_for
from tests.bot.rig.pulls import on_github
from tests.bot.rig.reviews import LINT_ONLY
from tests.fakes.webhooks import about_pull

pytestmark = on_github


@pytest.fixture
def held(bot, pull, forge, database_url):
    """A pull request whose review goes no further than its fetch, until git is opened."""
    bot.variables["DIFFPROOF_DATABASE_URL"] = database_url
    pull.open(LINT_ONLY, {"a.py": "print(undefined)\n"})
    forge.git_is_open.clear()


def fetches(forge, count):
    wait_for(lambda: len(set(forge.git_logins)) == count)


@pytest.mark.usually_on("postgresql")
def test_a_stopped_or_frozen_workers_job_is_finished_by_another(bot, forge, held, tmp_path):
    bot.serve("--no-worker")
    bot.send(about_pull(forge, "opened"))
    bot.forks = False
    first = bot.start("worker")
    fetches(forge, 1)
    assert first.stop() == 0
    frozen = bot.start("worker", takeover_seconds=2)
    fetches(forge, 2)

    # With a data directory of its own, as on another machine.
    bot.forks = True
    other = bot.start("worker", takeover_seconds=2, data_dir=tmp_path / "other")
    other.wait_for("worker started")
    freeze_between_transactions(frozen, bot)
    fetches(forge, 3)
    frozen.child.send_signal(signal.SIGCONT)
    forge.git_is_open.set()
    bot.settle()
    assert (forge.verdicts, len(forge.threads), len(forge.comments)) == (["fail"], 1, 1)
    assert (len(other.events("review published")), frozen.events("review published")) == (1, [])


def freeze_between_transactions(process, bot):
    """SQLite has no way to take a lock from a frozen process."""
    url = bot.variables["DIFFPROOF_DATABASE_URL"]
    if not url.startswith("sqlite"):
        return process.child.send_signal(signal.SIGSTOP)
    with contextlib.closing(sqlite3.connect(url.removeprefix("sqlite:///"), timeout=30)) as db:
        db.execute("BEGIN IMMEDIATE")
        process.child.send_signal(signal.SIGSTOP)
        os.waitpid(process.child.pid, os.WUNTRACED)
    return None


@pytest.mark.usually_on("sqlite")
def test_a_job_that_killed_two_workers_is_not_tried_again(bot, pull, forge, held):
    server = bot.serve()
    bot.send(about_pull(forge, "opened"))
    for count in (1, 2):
        fetches(forge, count)
        server.kill()
        server = bot.serve()
    bot.settle()
    assert (forge.verdicts, len(set(forge.git_logins))) == (["fail"], 2)
    assert "Two workers died" in forge.comments[0].body

    forge.git_is_open.set()
    pull.push({"a.py": "print(1)\n"})
    bot.settle(about_pull(forge))
    assert forge.verdicts == ["pass"]


def test_a_busy_repository_does_not_starve_another(bot, forge, held):
    bot.serve("--no-worker")
    for number in range(100, 160):
        busy = about_pull(forge, "closed")
        busy.payload["pull_request"]["number"] = number
        busy.payload["repository"]["id"] += 1
        bot.send(busy)
    bot.send(about_pull(forge, "opened"))
    bot.start("worker", concurrency=1)
    fetches(forge, 1)
    assert bot.jobs("queued") >= 30  # By chance, it could be lower once in a billion.


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_database_that_restarts_loses_no_job(bot, forge, held, postgresql):
    server = bot.serve()
    bot.send(about_pull(forge, "opened"))
    fetches(forge, 1)
    postgresql.stop()
    try:
        assert bot.get("/healthz").status_code == 503
        assert about_pull(forge).send(bot.url).status_code == 503
        assert "diffproof_database_up 0.0" in bot.get("/metrics").text
        forge.git_is_open.set()
        server.wait_for("the database failed")
    finally:
        postgresql.start()
    bot.settle()
    assert (forge.verdicts, len(forge.threads)) == (["fail"], 1)
