"""`setup` and `test_command`."""

import pytest

from tests.bot.rig.reviews import SHOP, fates, review, said

pytestmark = pytest.mark.usefixtures("bubblewrap")


def review_with(repo, settings, files=None):
    repo.commit(SHOP | {"diffproof.toml": f"[sandbox]\nreruns = 1\n{settings}\n"} | (files or {}))
    repo.replace("shop/cart.py", "sum(prices)", "max(prices)")
    return review(repo)


def test_a_server_that_setup_starts_is_there_for_the_tests(repo):
    server = """
        import os, socket, time
        listener = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
        if os.fork() == 0:
            time.sleep(600)
    """
    test = "import socket\n\ndef test_up():\n    socket.create_connection(('localhost', 5555))\n"
    settings = 'setup = "python serve.py"\nvariables = { PORT = "5555" }'
    run = review_with(repo, settings, {"serve.py": server, "tests/test_cart.py": test})
    assert (run.code, run.json["tests"]["passed"]) == (0, 1)


def test_a_setup_that_fails_on_both_sides_is_incomplete(repo):
    run = review_with(repo, 'setup = "echo no compiler >&2; exit 1"')
    assert (run.code, run.findings) == (2, [])
    assert "no compiler" in said(run)


def test_a_command_that_runs_pytest_is_judged_test_by_test(repo):
    run = review_with(repo, 'test_command = "cd tests && pytest -k total"')
    assert fates(run) == {"tests/test_cart.py::test_total": "broken"}
    assert run.json["tests"]["passed"] == 0


def test_any_other_command_is_one_test(repo):
    script = "from shop.cart import total\n\nassert total([1, 2]) == 3\n"
    run = review_with(repo, 'test_command = "python verify.py"', {"verify.py": script})
    assert (fates(run), run.errors) == ({"python verify.py": "broken"}, ["verify.py:3"])


def test_a_command_that_fails_on_both_sides_is_incomplete(repo):
    assert review_with(repo, 'test_command = "no-such-runner"').code == 2


def test_a_command_that_selects_no_test_is_no_pass_of_the_tests(repo):
    run = review_with(repo, 'test_command = "pytest -k nothing_at_all"')
    assert (run.code, run.statuses["test"]) == (2, "failed")


def test_what_follows_pytest_runs_and_is_judged_even_after_an_old_failure(repo):
    files = {
        "verify.py": "from shop.cart import total\n\nassert total([1, 2]) == 3\n",
        "tests/test_old.py": "def test_old():\n    assert 0\n",
    }
    run = review_with(repo, "test_command = \"pytest -k 'not total' && python verify.py\"", files)
    assert fates(run) == {"tests/test_old.py::test_old": "old_failure", "(test command)": "broken"}
    assert run.errors == ["verify.py:3"]
