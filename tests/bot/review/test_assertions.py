"""Whether a test's new version gave up what its old version fails on."""

import ast
import textwrap

import pytest

from diffproof_bot.evidence.tests.assertions import failing_step, steps_of, weakening
from diffproof_bot.evidence.tests.sources import Source

OTHER = "assert cart.size == 2\n"
EXACT = "assert cart.total == 3"
RAISES = "with pytest.raises(ValueError):\n    cart.add(-1)"

UPDATED = [
    (EXACT, "assert cart.total == 4"),
    (EXACT, "assert not cart.total"),
    (EXACT, "assert cart.amount == 4"),
    (EXACT, f"cart.add(1)\n{EXACT}"),
    (EXACT, "with pytest.raises(KeyError):\n    cart.total"),
    (EXACT, f"try:\n    {EXACT}\nexcept AssertionError:\n    log()\n    raise"),
    (EXACT, "if empty:\n    assert cart.total == 0\nelse:\n    assert cart.total == 3"),
    ("assert cart.is_open is False", "assert cart.is_open"),
    ("assert cart.owner is None", "assert cart.owner is not None"),
    ("assert cart.name == 'a'", "assert cart.name.startswith('b')"),
    (RAISES, "assert cart.add(-1) == 0"),
    (RAISES, RAISES.replace("ValueError", "TypeError")),
    ("self.assertEqual(cart.total, 3)", "assert cart.total == 4"),
    ("cart.add(1, 2)", "cart.add(1)"),
]
WEAKENED = [
    (EXACT, ""),
    (EXACT, "cart.total"),
    (EXACT, "assert True"),
    (EXACT, "assert cart.total"),
    (EXACT, "assert cart.total is not None"),
    (EXACT, "assert cart.total >= 0"),
    (EXACT, "assert cart.total in (3, 4)"),
    (EXACT, "assert isinstance(cart.total, int)"),
    (EXACT, f"{EXACT} or True"),
    (EXACT, f"return\n{EXACT}"),
    (EXACT, f"if cart.total != 3:\n    return\n{EXACT}"),
    (EXACT, f"if False:\n    {EXACT}"),
    (EXACT, f"if cart.total == 3:\n    {EXACT}"),
    (EXACT, f"try:\n    {EXACT}\nexcept Exception:\n    pass"),
    (EXACT, f"with contextlib.suppress(AssertionError):\n    {EXACT}"),
    (f"assert not cart.error\n{EXACT}", "assert cart.total == 4"),
    (RAISES, "cart.add(-1)"),
    (RAISES, RAISES.replace("ValueError", "Exception")),
    (RAISES, "try:\n    cart.add(-1)\nexcept ValueError:\n    pass"),
    ("self.assertEqual(cart.total, 3)", "self.assertTrue(True)"),
    ("self.assertEqual(cart.total, 3)", "self.assertIsNotNone(cart.total)"),
    ("mail.assert_called_once_with('a')", "mail.assert_called()"),
    ("cart.add(1)", "try:\n    cart.add(1)\nexcept KeyError:\n    pass"),
    (f"cart.add(0)\n{EXACT}", ""),
]


class Alone(Source):
    def helper(self, callee):
        return None


def steps(body):
    function = ast.parse("def test():\n" + textwrap.indent(OTHER + body, "    ")).body[0]
    return steps_of(Alone(None, "test.py", function))


def judged(old, new):
    """The old version fails at the first of these lines."""
    return weakening(steps(old), steps(new), failing_step(steps(old), {("test.py", 3)}))


@pytest.mark.parametrize(("old", "new"), UPDATED)
def test_a_test_that_expects_something_else_is_not_weakened(old, new):
    assert judged(old, new) == ""


@pytest.mark.parametrize(("old", "new"), WEAKENED)
def test_a_test_that_avoids_the_failure_is_weakened(old, new):
    assert judged(old, new)
