"""The behavior check under unittest."""

import pytest

from tests.bot.rig.reviews import review

pytestmark = pytest.mark.usefixtures("bubblewrap")

TESTS = """
    import unittest

    import shop


    class Prices(unittest.TestCase):
        def test_net(self):
            self.assertEqual(shop.net(200), 180)
"""


def test_under_unittest_a_difference_is_shown(repo):
    net = "def net(cents):\n    return cents - 20 if cents {} 100 else cents\n"
    repo.commit(
        {
            "diffproof.toml": 'sandbox.test_command = "python -m unittest"\n',
            "shop.py": net.format(">"),
            "test_shop.py": TESTS,
        }
    )
    repo.write({"shop.py": net.format(">=")})
    run = review(repo, only="behavior")
    assert {finding["message"].partition(";")[0] for finding in run.findings} == {
        "`net(100)` returned `100`, and now returns `80`",
    }
