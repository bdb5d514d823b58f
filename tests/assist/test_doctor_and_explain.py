import pytest

from diffproof.checks.architecture.catalogue import RULES
from tests.support import PROJECT_ROOT, assert_refused, make_venv


def test_doctor_shows_what_it_found_and_what_is_missing(repo):
    pyproject = """
        [project]
        name = "shop"
        requires-python = ">=3.10"
        dependencies = ["Present", "absent"]
        [dependency-groups]
        dev = ["ruff==0.4.1"]
        [tool.ruff]
        [tool.diffproof.architecture]
        contracts = [{type = "independence", modules = ["shop.typo"]}]
    """
    repo.commit({"pyproject.toml": pyproject, "src/shop/__init__.py": ""})
    make_venv(repo.root / ".venv", {"present-1.0.dist-info/RECORD": ""})
    found, missing = repo.run("doctor").out.split("Missing:")
    for words in (f"{repo.root}/.venv/bin/python", "Python 3.10 and later", "., src"):
        assert words in found
    for words in ("lacks absent,", "ruff==0.4.1", "`shop.typo`", "diffproof init"):
        assert words in missing


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("sec002", "No hard-coded secrets"),
        ("F821", "undefined-name"),
        ("reportCallIssue", "pyright"),
        ("union-attr", "of mypy"),
        ("missing-argument", "of ty"),
    ],
)
def test_explain(folder, code, words):
    assert words in folder.run("explain", code).out


@pytest.mark.parametrize("code", ["SEC02", "reportNothing", "no-such", "--help"])
def test_explain_refuses_an_unknown_code(folder, code):
    assert_refused(folder.run("explain", "--", code), "No rule has the code")


def test_the_rules_page_is_up_to_date(folder):
    page = (PROJECT_ROOT / "docs/rules.md").read_text("utf-8")
    assert page == folder.run("explain").out, "Run `make docs`."
    assert all(f"## {code}\n" in page for code in RULES)
