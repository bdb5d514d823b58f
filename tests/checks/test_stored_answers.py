"""A slow type checker is asked only for what no earlier run has answered."""

import os
from pathlib import Path

import pytest

from diffproof.checks.types import check
from tests.support import make_venv

PROJECT = {
    "prices.py": """
        def price(item: str) -> int:
            return len(item)


        def label(item: str) -> str:
            return item
        """,
    "cart.py": """
        from prices import price

        old_error: str = price("a")
        """,
}


@pytest.fixture
def asked(repo, monkeypatch, tmp_path):
    """The side and files of each question, which the real pyright then answers."""
    repo.commit({"diffproof.toml": 'type_checking.tool = "pyright"'})
    monkeypatch.setenv("DIFFPROOF_CACHE_DIR", str(tmp_path / "cache"))
    questions, real = [], check.ask

    def ask(job, program):
        questions.append(("head" if program.side is job.head else "base", *program.files))
        return real(job, program)

    monkeypatch.setattr(check, "ask", ask)
    return questions


def test_one_commits_head_is_the_next_ones_base(repo, asked):
    repo.commit(PROJECT)
    repo.replace("cart.py", '"a"', '"b"')
    assert repo.check(only="type").json["existing"] == 1
    assert sorted(asked) == [("base", "cart.py"), ("head", "cart.py")]

    repo.commit()
    asked.clear()
    repo.replace("cart.py", '"b"', "1")
    run = repo.check(only="type")
    assert (run.codes, run.json["existing"]) == (["reportArgumentType"], 1)
    assert asked == [("head", "cart.py")]

    asked.clear()
    assert repo.check(only="type").findings == run.findings
    assert asked == []


def test_an_answer_is_not_used_once_an_interface_behind_it_has_changed(repo, asked):
    repo.commit(PROJECT)
    repo.write({"cart.py": 'from prices import price\n\nprice("a")\n'})
    assert repo.check(only="type").findings == []
    repo.git("stash")
    repo.replace("prices.py", "def price(item: str)", "def price(item: bytes)")
    repo.replace("cart.py", '"a"', 'b"a"')
    repo.commit()
    repo.write({"cart.py": 'from prices import price\n\nprice("a")\n'})
    assert repo.check(only="type").codes == ["reportArgumentType"]


def test_an_answer_is_not_used_in_another_environment_or_under_other_settings(repo, asked):
    site = make_venv(repo.root.parent / "venv", {"library.py": "def f(x: int) -> None: ...\n"})
    arguments = "--python", repo.root.parent / "venv"
    repo.commit({"app.py": "import library\n"})
    repo.write({"app.py": "import library\n\nlibrary.f(1)\n"})
    assert repo.check(*arguments, only="type").findings == []

    (site / "library.py").write_text("def f(x: str) -> None: ...\n")
    assert repo.check(*arguments, only="type").codes == ["reportArgumentType"]

    repo.write({"pyrightconfig.json": '{"reportArgumentType": "none"}'})
    repo.git("add", "pyrightconfig.json")
    repo.git("commit", "-m", "settings")
    assert repo.check(*arguments, only="type").findings == []


def test_a_damaged_cache_is_rebuilt_in_silence(repo, asked):
    repo.commit(PROJECT)
    repo.replace("prices.py", "def price(item: str)", "def price(item: str, currency: str)")
    first = repo.check(only="type")
    for file in Path(os.environ["DIFFPROOF_CACHE_DIR"]).rglob("*"):
        if file.is_file() and not file.is_symlink():
            file.write_bytes(b"\xff damaged")

    second = repo.check(only="type")
    assert (second.errors, second.err) == (["cart.py:3"], "")
    assert second.findings == first.findings


def test_pyrights_bytecode_is_kept_and_replaced_if_damaged(repo, asked, tmp_path):
    def check_anew():
        assert repo.check("--all", "--exhaustive", only="type").errors == ["a.py:1"]
        [file] = (tmp_path / "cache").rglob("pyright-internal.bytecode")
        return file, file.stat().st_mtime_ns

    repo.write({"a.py": "len()\n"})
    file, written = check_anew()
    assert check_anew() == (file, written)

    damaged = file.read_bytes()[:-1000] + b"\xff" * 1000  # V8 itself reads only the header.
    file.write_bytes(damaged)
    check_anew()
    assert file.read_bytes() != damaged


def test_an_answer_is_not_kept_if_mypy_had_to_pass_over_a_module(repo):
    library = "def f() -> None:\n    pass\n\n\ndef g() -> None:\n    pass\n"
    repo.commit({"diffproof.toml": 'type_checking.tool = "mypy"', "lib.py": library})
    repo.write({"lib.py": library[:-5] + "break\n", "a.py": "from lib import f\n\nf(1)\n"})
    assert repo.check(only="type").errors == ["lib.py:6"]
    repo.replace("lib.py", "break", "pass")
    assert repo.check(only="type").errors == ["a.py:3"]
