"""The base's versions of edited, deleted and newly skipped tests, run on the head's code."""

import pytest

from tests.bot.rig.reviews import QUICK_SHOP, fates, review

pytestmark = pytest.mark.usefixtures("bubblewrap")

RULES = ("gutted", "updated", "deleted", "skipped", "row", "replaced", "fixture", "data")
# Each of these functions refuses 4 at the base, and lets it through at the head.
STRICT = "def {}(n):\n    if n > 3:\n        raise ValueError(n)\n    return n\n\n\n"
LAX = "def {}(n):\n    return n\n\n\n"
GOING = "def _private(n):\n    return n\n\n\ndef public(n):\n    return -n\n"
BEFORE = """
    import pytest
    from shop import rules
    from shop.rules import _private, public, untouched

    def test_gutted():
        with pytest.raises(ValueError):
            rules.gutted(4)

    def test_updated():
        with pytest.raises(ValueError):
            rules.updated(4)

    def test_deleted():
        with pytest.raises(ValueError):
            rules.deleted(4)

    def test_skipped():
        with pytest.raises(ValueError):
            rules.skipped(4)

    @pytest.mark.parametrize("n", [[4], ["a"]])
    def test_row(n):
        with pytest.raises((ValueError, TypeError)):
            rules.row(*n) + 1

    def test_refuses_four():
        with pytest.raises(ValueError):
            rules.replaced(4)

    def test_duplicate():
        with pytest.raises(ValueError):
            rules.updated(4)

    def test_private():
        assert _private(1) == 1

    @pytest.mark.parametrize("function", [public])
    def test_public(function):
        assert function(1) == -1

    def test_only_tidied():
        assert untouched(1) == 1
        assert untouched(2) == 2

    def test_never_passed():
        assert rules.deleted(1) == 2
"""
AFTER = """
    import pytest
    from shop import rules
    from shop.rules import untouched

    def test_gutted():
        rules.gutted(4)

    def test_updated():
        assert rules.updated(4) == 4

    @pytest.mark.skip
    def test_skipped():
        with pytest.raises(ValueError):
            rules.skipped(4)

    @pytest.mark.parametrize("n", [["a"]])
    def test_row(n):
        with pytest.raises((ValueError, TypeError)):
            rules.row(*n) + 1

    def test_only_tidied():
        assert untouched(1) == 1
"""
INDIRECT = """
    from pathlib import Path
    from shop import rules

    def test_fixture(outcome):
        assert outcome(rules.fixture)

    def test_data():
        try:
            got = str(rules.data(4))
        except ValueError:
            got = "refused"
        assert got == Path(__file__).with_name("expected.txt").read_text()
"""
CONFTEST = """
    import pytest

    @pytest.fixture
    def outcome():
        return lambda function: {}
"""


def rules(form, more=""):
    return "".join(map(form.format, RULES)) + LAX.format("untouched") + more


def with_status(run, status):
    results = run.json["tests"]["results"]
    return {r["id"].partition("::")[2]: r["message"] for r in results if r["status"] == status}


def warnings(run):
    return {
        f["message"].split("::")[1].split()[0]: (f["code"], f["path"], f["line"])
        for f in run.findings
    }


def test_old_tests_that_fail_are_listed_and_those_given_up_are_warnings(repo):
    files = {
        "shop/rules.py": rules(STRICT, GOING),
        "tests/test_rules.py": BEFORE,
        "tests/indirect/test_indirect.py": INDIRECT,
        "tests/indirect/expected.txt": "refused",
        "tests/indirect/conftest.py": CONFTEST.format("pytest.raises(ValueError, function, 4)"),
    }
    repo.commit(QUICK_SHOP | files)
    heir = "from shop import rules\n\ndef test_takes_four():\n    assert rules.replaced(4) == 4\n"
    repo.write(
        {
            "shop/rules.py": rules(LAX),
            "tests/test_rules.py": AFTER,
            "tests/test_new.py": heir,
            "tests/indirect/expected.txt": "4",
            "tests/indirect/conftest.py": CONFTEST.format("function(4) == 4"),
        }
    )
    run = review(repo)
    redefined = with_status(run, "redefined")
    assert set(redefined) == {
        *("test_gutted", "test_updated", "test_deleted", "test_skipped", "test_row[n0]"),
        *("test_refuses_four", "test_duplicate", "test_public", "test_fixture", "test_data"),
    }
    assert "DID NOT RAISE" in redefined["test_gutted"]
    assert "cannot import name 'public'" in redefined["test_public"]
    assert (run.code, warnings(run)) == (
        0,
        {
            "test_gutted": ("TEST004", "tests/test_rules.py", 6),
            "test_deleted": ("TEST005", "shop/rules.py", 10),
            "test_skipped": ("TEST005", "tests/test_rules.py", 11),
            "test_row[n0]": ("TEST005", "tests/test_rules.py", 16),
        },
    )
    gutted = next(finding for finding in run.findings if finding["code"] == "TEST004")
    assert [(cause["path"], cause["line"]) for cause in gutted["cause"]] == [("shop/rules.py", 2)]


def test_a_dropped_decorator_is_the_cause_and_a_stale_helper_condemns_no_test(repo):
    code = """
        def owner_only(view):
            return lambda user: view(user) if user == "owner" else 403

        @owner_only
        def invoice(user):
            return 200

        def legacy(user):
            return 200

        ROUTES = {name: view for name, view in dict(globals()).items() if callable(view)}

        def get(name, user):
            return ROUTES[name](user) if name in ROUTES else 404
    """
    helpers = "from shop import views\n\nclass Site:\n    old = views.legacy\n    name = 'a'\n"
    kept = """
        from shop.views import get

        def test_site(site):
            assert site.name == "a"
    """
    gone = """
        def test_stranger():
            assert get("invoice", "stranger") == 403

        def test_route():
            assert get("legacy", "stranger") == 200
    """
    fixture = """
        import pytest
        from helpers import Site

        @pytest.fixture
        def site():
            return Site
    """
    files = {"tests/helpers.py": helpers, "tests/conftest.py": fixture, "shop/views.py": code}
    repo.commit(QUICK_SHOP | files | {"tests/test_views.py": kept + gone})
    repo.replace("shop/views.py", "@owner_only\n", "")
    repo.replace("shop/views.py", "def legacy(user):\n    return 200\n", "")
    repo.replace("tests/helpers.py", "    old = views.legacy\n", "")
    repo.write({"tests/test_views.py": kept})
    run = review(repo)
    assert set(with_status(run, "redefined")) == {"test_stranger", "test_route"}
    [finding] = run.findings
    assert "test_stranger was deleted" in finding["message"]
    assert (finding["path"], finding["cause"][0]["line"]) == ("shop/views.py", 4)


def test_it_holds_under_unittest_and_a_flaky_test_proves_nothing(repo):
    before = """
        import os, unittest
        from shop.cart import _gone, total

        class Cart(unittest.TestCase):
            def test_total(self):
                self.assertEqual(total([1, 2]), 3)

            def test_flaky(self):
                self.assertEqual(total([1, 2]) == 3, os.environ["PYTHONHASHSEED"] == "1")

            def test_gone(self):
                self.assertEqual(_gone(), 0)
    """
    after = """
        import unittest
        from shop.cart import total

        class Cart(unittest.TestCase):
            def test_total(self):
                self.assertIsNotNone(total([1, 2]))
    """
    settings = "[sandbox]\nreruns = 1\ntest_command = 'python -m unittest discover tests'\n"
    code = QUICK_SHOP["shop/cart.py"]
    files = {"shop/cart.py": code + "\n        _gone = int\n", "tests/test_cart.py": before}
    repo.commit(QUICK_SHOP | files | {"diffproof.toml": settings})
    repo.write({"shop/cart.py": code.replace("sum", "max"), "tests/test_cart.py": after})
    run = review(repo)
    assert set(with_status(run, "redefined")) == {"Cart::test_total"}
    assert (run.codes, run.warnings) == (["TEST004"], ["tests/test_cart.py:6"])


def test_a_test_that_the_settings_now_leave_out_is_run_all_the_same(repo):
    repo.commit(QUICK_SHOP | {"tests/test_other.py": "def test_other():\n    pass\n"})
    repo.replace("shop/cart.py", "sum(prices)", "max(prices)")
    repo.replace("shop/cart.py", "prices[0]", "-prices[0]")
    repo.write({"pytest.ini": "[pytest]\naddopts = -k 'not total' --ignore tests/test_cart.py\n"})
    run = review(repo)
    assert (run.codes, set(run.warnings)) == (["TEST005"] * 2, {"shop/cart.py:2", "shop/cart.py:6"})


def test_a_renamed_test_is_not_deleted_and_a_deleted_one_is_not_fixed(repo):
    faulty = "import os\n\n\ndef test_faulty():\n    unused = os.name\n"
    repo.commit(QUICK_SHOP | {"tests/test_faulty.py": faulty})
    repo.replace("tests/test_cart.py", "test_total", "test_sum")
    repo.write({"tests/test_faulty.py": None})
    run = review(repo, only="lint,test")
    assert (fates(run), run.json["fixed"]) == ({"tests/test_faulty.py::test_faulty": "deleted"}, 0)


def test_many_failures_with_one_cause_are_one_finding(repo):
    code = "LIMIT = 3\n\n\ndef wrapped(n):\n    from shop.cart import first\n\n    return n\n"
    forms = ("rules.wrapped({0}) == {0}", "rules.LIMIT + {0} == 3 + {0}")
    tests = "".join(
        f"def test_{kind}_{n}():\n    assert {form.format(n)}\n"
        for kind, form in enumerate(forms)
        for n in range(4)
    )
    files = {"shop/rules.py": code, "tests/test_cart.py": f"from shop import rules\n{tests}"}
    repo.commit(QUICK_SHOP | files)
    repo.replace("shop/cart.py", "def first", "def head")
    repo.replace("shop/rules.py", "3", "4")
    run = review(repo, only="test,behavior")
    assert ["(and 3 more tests)" in finding["message"] for finding in run.findings] == [True, True]
