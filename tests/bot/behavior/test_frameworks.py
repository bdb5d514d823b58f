"""The behavior check under unittest, and on a package that loses a function."""

import pytest

from tests.bot.rig.reviews import review

pytestmark = pytest.mark.usefixtures("bubblewrap")

TESTS = """
    import unittest

    import shop


    class Prices(unittest.TestCase):
        def test_net(self):
            self.assertEqual(shop.net(200), 180)

        def test_gross(self):
            self.assertEqual(shop.gross(1), 2)
"""


def test_under_unittest_a_difference_and_a_withdrawn_function_are_shown(repo):
    net = "def net(cents):\n    return cents - 20 if cents {} 100 else cents\n"
    repo.commit(
        {
            "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
            "diffproof.toml": 'sandbox.test_command = "python -m unittest"\n',
            "shop.py": net.format(">") + "\n\ndef gross(cents):\n    return 2 * cents\n",
            "test_shop.py": TESTS,
        }
    )
    repo.write({"shop.py": net.format(">="), "test_shop.py": TESTS.partition("def test_gross")[0]})
    run = review(repo, only="behavior")
    assert {finding["message"].partition(";")[0] for finding in run.findings} == {
        "`net(100)` returned `100`, and now returns `80`",
        "`gross(1)` returned `2`, and now does not exist",
    }
