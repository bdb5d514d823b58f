"""Which failing tests a change is blamed for, and where."""

import pytest

from tests.bot.rig.reviews import QUICK_SHOP, SHOP, fates, review, said, titles

pytestmark = pytest.mark.usefixtures("bubblewrap")

TOTAL, FIRST = "tests/test_cart.py::test_total", "tests/test_cart.py::test_first"
# Each attempt has a hash seed of its own, counted from 1, which makes chance repeatable.
FAILS_IN = """
    import os


    def test_luck():
        assert os.environ["PYTHONHASHSEED"] not in {}
"""


def touch(repo):
    repo.replace("shop/cart.py", "sum(prices)", "sum(prices, 0)")


def break_total(repo):
    repo.replace("shop/cart.py", "sum(prices)", "max(prices)")


def test_a_harmless_change_passes_and_leaves_the_checkout_alone(repo):
    repo.commit(SHOP)
    touch(repo)
    before = repo.state()
    run = review(repo, only=None)
    assert (run.code, run.findings, set(run.statuses.values())) == (0, [], {"ran"})
    assert run.json["tests"] == {
        "status": "ran",
        "sandbox": "bubblewrap",
        "results": [],
        "passed": 2,
        "failed": 0,
        "skipped": 0,
    }
    assert repo.state() == before


def test_a_changed_line_that_ran_on_another_thread_is_the_cause(repo):
    served = """
        from concurrent.futures import ThreadPoolExecutor
        from shop.cart import total
        def test_total():
            assert ThreadPoolExecutor().submit(total, [1, 2]).result() == 3
    """
    repo.commit(SHOP | {"tests/test_cart.py": served})
    break_total(repo)
    [finding] = review(repo).findings
    assert [(one["path"], one["line"]) for one in finding["cause"]] == [("shop/cart.py", 2)]


def test_a_wrong_result_is_reported_in_its_test_with_the_changed_line_as_cause(repo):
    repo.commit(SHOP)
    break_total(repo)
    run = review(repo, only=None)
    [finding] = run.findings
    assert (run.code, finding["check"], finding["code"]) == (1, "test", "TEST001")
    assert run.errors == ["tests/test_cart.py:5"]
    assert finding["message"].startswith(f"{TOTAL} fails: ")
    assert "assert 2 == 3" in finding["message"]
    assert [(one["path"], one["line"]) for one in finding["cause"]] == [("shop/cart.py", 2)]
    assert fates(run) == {TOTAL: "broken"}


def test_a_crash_is_placed_on_the_changed_line_of_its_traceback(repo):
    repo.commit(QUICK_SHOP)
    repo.replace("shop/cart.py", "prices[0]", "prices[1]")
    run = review(repo)
    assert run.errors == ["shop/cart.py:6"]
    assert run.findings[0]["in_diff"]
    assert f"{FIRST} fails: IndexError" in run.findings[0]["message"]


def test_many_tests_that_fail_at_one_line_are_one_finding(repo):
    many = """
        import pytest
        from shop.cart import first

        @pytest.mark.parametrize("n", range(5))
        def test_many(n):
            assert first([n]) == n
    """
    repo.commit(QUICK_SHOP | {"tests/test_many.py": many})
    repo.replace("shop/cart.py", "prices[0]", "prices[1]")
    run = review(repo)
    assert run.errors == ["shop/cart.py:6"]
    assert "(and 5 more tests)" in run.findings[0]["message"]
    assert len(fates(run)) == 6


def test_an_old_failure_is_listed_and_does_not_block_even_if_its_file_moves(repo):
    repo.commit(QUICK_SHOP | {"tests/test_old.py": "def test_old():\n    assert 1 == 2\n"})
    repo.git("mv", "tests/test_old.py", "tests/test_moved.py")
    run = review(repo)
    assert (run.code, fates(run)) == (0, {"tests/test_moved.py::test_old": "old_failure"})
    assert "Count 1 failure as old" in titles(run)


def test_a_failing_test_that_was_only_renamed_is_old(repo):
    repo.commit(QUICK_SHOP | {"tests/test_old.py": "def test_old():\n    assert 1 == 2\n"})
    repo.replace("tests/test_old.py", "test_old", "test_new")
    run = review(repo)
    assert (run.code, fates(run)["tests/test_old.py::test_new"]) == (0, "old_failure")


def test_a_new_test_that_fails_is_a_finding(repo):
    repo.commit(QUICK_SHOP)
    repo.write({"tests/test_new.py": "def test_new():\n    assert 1 == 2\n"})
    assert review(repo).errors == ["tests/test_new.py:2"]


def test_a_test_that_passes_when_run_again_is_flaky(repo):
    repo.commit(SHOP)
    repo.write({"tests/test_luck.py": FAILS_IN.format('"12"')})
    run = review(repo)
    assert (run.code, fates(run)) == (0, {"tests/test_luck.py::test_luck": "flaky"})
    assert "Count 1 failure as flaky" in titles(run)


def test_a_test_that_sometimes_fails_at_the_base_is_flaky(repo):
    repo.commit(SHOP | {"tests/test_luck.py": FAILS_IN.format('"3"')})
    repo.write({"tests/test_luck.py": FAILS_IN.format('"123"')})
    run = review(repo)
    assert (run.code, fates(run)) == (0, {"tests/test_luck.py::test_luck": "flaky"})


def test_a_test_that_needs_the_one_before_it_is_still_judged(repo):
    ordered = """
        from shop.cart import total
        PRICES = []

        def test_fill():
            PRICES.extend([1, 2])

        def test_use():
            assert total(PRICES) == 3
    """
    repo.commit(SHOP | {"tests/test_cart.py": ordered})
    repo.replace("shop/cart.py", "sum(prices)", "len(prices)")
    assert fates(review(repo)) == {"tests/test_cart.py::test_use": "broken"}


def test_a_test_that_only_fails_after_another_file_has_run_is_no_flake(repo):
    files = {
        "shop/rates.py": "RATES = {}\n\n\ndef rate(name):\n    return RATES.get(name, 1)\n",
        "tests/test_a.py": "from shop.rates import rate\n\ndef test_a():\n    assert rate('a')\n",
        "tests/test_b.py": "from shop.rates import RATES\n\ndef test_b():\n    assert not RATES\n",
    }
    repo.commit(SHOP | files)
    repo.replace("shop/rates.py", "RATES.get", "RATES.setdefault")
    run = review(repo)
    assert (run.code, fates(run)) == (1, {"tests/test_b.py::test_b": "broken"})


def test_a_collection_error_counts_and_the_other_tests_still_run(repo):
    repo.commit(QUICK_SHOP | {"tests/test_other.py": "def test_other():\n    pass\n"})
    repo.replace("shop/cart.py", "def first", "def head")
    run = review(repo)
    assert (run.codes, run.errors) == (["TEST002"], ["tests/test_cart.py:1"])
    assert "ImportError" in run.findings[0]["message"]
    assert run.json["tests"]["passed"] == 1
    assert "deleted" not in fates(run).values()


def test_a_conftest_that_no_longer_loads_counts(repo):
    repo.commit(QUICK_SHOP | {"tests/conftest.py": "from shop.cart import first\n"})
    repo.replace("shop/cart.py", "def first", "def head")
    run = review(repo)
    assert (run.codes, run.errors) == (["TEST002"], ["tests/conftest.py:1"])


def test_a_changed_module_that_no_longer_imports_counts_though_no_test_uses_it(repo):
    repo.commit(QUICK_SHOP | {"shop/tax.py": "RATE = int('20')\n"})
    repo.replace("shop/tax.py", "20", "20%")
    run = review(repo)
    assert (run.codes, run.errors) == (["TEST003"], ["shop/tax.py:1"])
    assert "shop.tax no longer imports: ValueError" in run.findings[0]["message"]


def test_a_module_that_never_imported_here_is_not_blamed(repo):
    repo.commit(QUICK_SHOP | {"shop/windows.py": "import winreg\n"})
    repo.write({"shop/windows.py": "import winreg\n\nKEY = 1\n"})
    assert review(repo).code == 0


def test_a_syntax_error_is_reported_once(repo):
    repo.commit(QUICK_SHOP)
    repo.replace("shop/cart.py", "sum(prices)", "sum(prices")
    assert {finding["check"] for finding in review(repo, only="syntax,test").findings} == {"syntax"}


def test_a_test_that_ends_the_interpreter_is_blamed(repo):
    repo.commit(QUICK_SHOP)
    repo.replace("shop/cart.py", "sum(prices)", "__import__('os').abort()")
    run = review(repo)
    assert (run.code, fates(run)) == (1, {TOTAL: "broken"})
    assert "It ended the interpreter" in run.findings[0]["message"]


def test_deleted_and_newly_skipped_tests_are_listed(repo):
    always = "import pytest\n\n@pytest.mark.skip\ndef test_never():\n    pass\n"
    repo.commit(SHOP | {"tests/test_skipped.py": always, "tests/test_kept.py": "def test_a(): ..."})
    left = "import pytest\n\n@pytest.mark.skip('later')\ndef test_total():\n    pass\n"
    repo.write({"tests/test_cart.py": left})
    run = review(repo)
    assert (run.code, fates(run)) == (0, {TOTAL: "newly_skipped", FIRST: "deleted"})


def test_a_test_that_moves_to_another_file_is_not_deleted(repo):
    repo.commit(SHOP)
    repo.replace("tests/test_cart.py", "def test_first():\n    assert first([1]) == 1\n", "")
    repo.write({"tests/test_first.py": "def test_first():\n    pass\n"})
    assert fates(review(repo)) == {}


def test_a_run_that_is_cut_short_is_incomplete_but_has_run_the_nearest_tests(repo):
    settings = "[sandbox]\ntimeout_seconds = 5\n"
    slow = "import time\n\ndef test_slow():\n    time.sleep(600)\n"
    repo.commit(SHOP | {"tests/test_a_slow.py": slow, "diffproof.toml": settings})
    touch(repo)
    run = review(repo)
    assert (run.code, run.json["verdict"], run.json["tests"]["passed"]) == (2, "incomplete", 2)
    assert "the time limit of 5 s, in tests/test_a_slow.py::test_slow" in said(run)
    assert "1 of 3 did not finish" in said(run)


def test_a_suite_that_mostly_fails_on_both_sides_is_incomplete(repo):
    failing = "".join(f"def test_{n}():\n    raise OSError('no database')\n" for n in range(3))
    repo.commit(QUICK_SHOP | {"tests/test_db.py": failing})
    touch(repo)
    run = review(repo)
    assert (run.code, run.findings) == (2, [])
    assert "3 of 5 tests fail on both sides" in said(run)
    assert "no database" in said(run)


def test_tests_that_start_on_neither_side_are_no_pass(repo):
    repo.commit(QUICK_SHOP | {"conftest.py": "import not_installed\n"})
    touch(repo)
    run = review(repo)
    assert (run.code, run.findings) == (2, [])
    assert "not_installed" in said(run)


def test_a_project_with_no_tests_is_told_so(repo):
    repo.commit({name: text for name, text in SHOP.items() if name.startswith("shop/")})
    touch(repo)
    run = review(repo)
    assert (run.code, run.statuses["test"]) == (0, "skipped")
    assert "No tests were found" in said(run)


def test_the_projects_own_early_exit_hides_no_failure(repo):
    repo.commit(QUICK_SHOP | {"pytest.ini": "[pytest]\naddopts = -x\n"})
    break_total(repo)
    repo.replace("shop/cart.py", "prices[0]", "prices[1]")
    assert fates(review(repo)) == {TOTAL: "broken", FIRST: "broken"}


def test_workers_of_xdist_report_too(repo, install, tmp_path):
    environment = install(tmp_path / "env", "pytest-xdist")
    repo.commit(QUICK_SHOP | {"pytest.ini": "[pytest]\naddopts = -n 2\n"})
    break_total(repo)
    run = review(repo, f"--python={environment}")
    assert (run.code, fates(run), run.json["tests"]["passed"]) == (1, {TOTAL: "broken"}, 1)


def test_a_secret_in_a_failure_is_masked_in_the_report_and_the_trace(repo, tmp_path):
    token = "ghp_" + "Zk3Qv8Lm2Xw9Rt5Yb7Nc1Hd4Jf6Gs0PaEuIo"
    repo.commit(QUICK_SHOP | {"shop/keys.py": f"TOKEN = {token!r}\n"})
    repo.write({"tests/test_key.py": "from shop.keys import *\ndef test_key():\n  int(TOKEN)\n"})
    run = review(repo, f"--trace={tmp_path / 'trace.jsonl'}")
    assert "ValueError" in run.findings[0]["message"]
    assert token[8:28] not in run.out + (tmp_path / "trace.jsonl").read_text()


def test_a_secret_that_pytest_shortens_is_masked_at_both_ends(repo):
    password = "k9#Vx2!qLm7$Zp4&" + "Tn8@Rw3^Yb6%Hd1"
    repo.commit(QUICK_SHOP | {"shop/keys.py": f"DB_PASSWORD = {password!r}\n"})
    test = "from shop import keys\n\ndef test_key():\n    assert [keys.DB_PASSWORD, 1] == ''\n"
    repo.write({"tests/test_key.py": test, "tests/test_too.py": test.replace("1]", "][0]")})
    run = review(repo)
    assert run.out.count("...") >= 2
    assert password[:6] not in run.out
    assert password[-6:] not in run.out


def test_a_real_want_of_the_network_warns_but_a_mocked_one_blocks(repo):
    tests = """
        from unittest.mock import Mock


        def test_from_a_library():
            exec("raise OSError('Network is unreachable')")

        def test_mocked():
            Mock(side_effect=OSError("Network is unreachable"))()
    """
    repo.commit(QUICK_SHOP)
    repo.write({"tests/test_net.py": tests})
    run = review(repo)
    assert (run.warnings, run.errors) == (["tests/test_net.py:5"], ["tests/test_net.py:8"])


def test_an_import_that_wants_what_the_sandbox_lacks_only_warns(repo):
    repo.commit(QUICK_SHOP | {"shop/plot.py": "", "shop/site.py": "import os\n"})
    repo.write(
        {"shop/plot.py": "import tabulate\n", "shop/site.py": "import os\nos.environ['A']\n"}
    )
    run = review(repo)
    assert (run.code, sorted(run.warnings)) == (0, ["shop/plot.py:1", "shop/site.py:2"])


def test_a_module_that_exits_on_import_is_blamed(repo):
    repo.commit(QUICK_SHOP)
    repo.replace("shop/cart.py", "def total", "raise SystemExit(0)\n\n\ndef total")
    run = review(repo)
    assert (run.code, set(run.errors)) == (1, {"shop/cart.py:1"})


def test_deleting_every_test_or_deselecting_one_is_listed(repo):
    repo.commit(SHOP)
    repo.write({"pytest.ini": "[pytest]\naddopts = -k 'not total'\n"})
    assert fates(review(repo)) == {TOTAL: "newly_skipped"}
    repo.write({"pytest.ini": None, "tests/test_cart.py": None})
    assert fates(review(repo)) == {TOTAL: "deleted", FIRST: "deleted"}


def test_a_module_is_imported_from_where_its_program_stands(repo):
    app = {"backend/app/__init__.py": "", "backend/app/a.py": "X = 1\n", "backend/app/b.py": ""}
    repo.commit(app | {"backend/main.py": "import app.b\n"})
    repo.write({"backend/app/b.py": "from app.a import X\n"})
    assert review(repo).findings == []
    repo.write({"backend/app/b.py": "from app.a import Y\n"})
    assert review(repo).codes == ["TEST003"]
