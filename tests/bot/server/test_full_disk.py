"""The data directory is a small tmpfs, in a mount namespace that ends with the bot."""

import contextlib
from pathlib import Path

import psutil
import pytest

from tests.bot.rig.pulls import on_github
from tests.bot.rig.reviews import LINT_ONLY
from tests.fakes.webhooks import about_pull


@pytest.fixture
def bot(bot):
    bot.data.mkdir()
    disk = ("--size", str(32 * 1024**2), "--tmpfs", str(bot.data))
    bot.wrapper = ("bwrap", "--die-with-parent", "--dev-bind", "/", "/", *disk)
    return bot


@contextlib.contextmanager
def full_disk(bot):
    [server] = psutil.Process(bot.processes[-1].child.pid).children()
    filler = Path(f"/proc/{server.pid}/root{bot.data}/filler")
    with filler.open("wb", buffering=0) as out:
        with pytest.raises(OSError, match="No space left"):
            while True:
                out.write(bytes(4096))
        yield
    filler.unlink()


@on_github
def test_a_review_with_no_room_says_so_and_the_next_one_runs(bot, pull, forge, postgresql):
    pull.open(LINT_ONLY, {"a.py": "print(1)\n"})
    bot.serve(database_url=postgresql.new_database())
    with full_disk(bot):
        bot.settle(about_pull(forge, "opened"))
    [summary] = forge.comments
    assert (forge.verdicts, "disk is nearly full" in summary.body) == (["fail"], True)

    pull.push()
    bot.settle(about_pull(forge))
    assert forge.verdicts == ["pass"]


@on_github
def test_a_delivery_with_no_room_is_refused_and_can_be_repeated(bot, pull, forge):
    pull.open(LINT_ONLY, {"a.py": "print(1)\n"})
    bot.serve()
    delivery = about_pull(forge, "opened")
    with full_disk(bot):
        assert delivery.send(bot.url).status_code == 503
    bot.settle(delivery)
    assert forge.verdicts == ["pass"]
