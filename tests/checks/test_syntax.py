import pytest

NEWER = "type Row = int\n"


@pytest.mark.parametrize(
    ("files", "errors"),
    [
        ({"pyproject.toml": '[project]\nname = "p"\nrequires-python = ">=3.11"'}, 1),
        ({"pyproject.toml": '[project]\nname = "p"\nrequires-python = ">= 3.12, <4"'}, 0),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"'}, 1),
        ({"setup.cfg": "[options]\npython_requires = >=3.8"}, 1),
        ({"setup.py": "from setuptools import setup\nsetup(python_requires='~=3.10')"}, 1),
        ({"ruff.toml": 'target-version = "py310"'}, 1),
        ({}, 0),
    ],
)
def test_syntax_is_judged_for_the_oldest_declared_python(repo, files, errors):
    repo.commit(files)
    repo.write({"a.py": NEWER})
    assert len(repo.check(only="syntax").errors) == errors


def test_a_script_may_declare_its_own_python(repo):
    repo.commit({"pyproject.toml": '[project]\nname = "p"\nrequires-python = ">=3.9"'})
    repo.write({"a.py": '# /// script\n# requires-python = ">=3.12"\n# ///\n' + NEWER})
    assert repo.check(only="syntax").findings == []


@pytest.mark.parametrize(
    ("source", "line"),
    [
        (b"x = 1\nreturn x\n", 2),
        (b"def f():\n    await g()\n", 2),
        (b"def f(a, a): ...\n", 1),
        (b"if 1:\n        x = 1\n\ty = 2\n", 3),
        (b"x = 1\ny = '\0'\n", 2),
        (b"x = 1\n\n\ny = '\xe9'\n", 4),
        (b"# coding: no-such-thing\nx = 1\n", 1),
        (b"x = 1\n<<<<<<< HEAD\ny = 1\n=======\ny = 2\n>>>>>>> other\n", 2),
    ],
)
def test_what_python_refuses_is_one_error(repo, source, line):
    with pytest.raises((SyntaxError, ValueError)):
        compile(source, "a.py", "exec")  # nosec
    repo.commit()
    repo.write({"a.py": source})
    assert repo.check(only="syntax,lint").errors[-1:] == [f"a.py:{line}"]
    assert repo.check(only="syntax").errors == [f"a.py:{line}"]


@pytest.mark.parametrize("extra", ["", "from-the-future = true"])
def test_files_that_ruff_excludes_may_be_broken(repo, extra):
    repo.commit({"ruff.toml": f'extend-exclude = ["fixtures"]\n{extra}'})
    repo.write({"fixtures/broken.py": "def (\n", "real.py": "def (\n"})
    assert repo.check(only="syntax,lint").errors == ["real.py:1"]


@pytest.mark.parametrize("settings", [{}, {"ruff.toml": ""}])
def test_tracked_code_is_checked_wherever_it_lies(repo, settings):
    names = [".a.py", ".venv/a.py", "a.pyw", "app/dist/a.py", "node_modules/site-packages/a.py"]
    repo.commit(settings | dict.fromkeys(names, ""))
    repo.write({".gitignore": "*\n"} | dict.fromkeys(names, "def (\n"))
    assert repo.check(only="syntax").errors == [f"{name}:1" for name in names]


@pytest.mark.parametrize(
    "settings", ['exclude = ["out"]', 'lint.exclude = ["out/**"]', 'include = ["main.py"]']
)
def test_a_file_that_ruff_leaves_out_blocks_if_it_is_run(repo, settings):
    sound = ["out/parsed.py", "out/fixtures/edited.py", "out/migrations/__init__.py"]
    files = {
        "main.py": "import out.cases.used\n",
        "ruff.toml": f'target-version = "py39"\n{settings}',
    }
    repo.commit(files | dict.fromkeys(sound, ""))
    added = ["out/cases/used.py", "out/migrations/m1.py", "out/loose.py", "out/fixtures/new.py"]
    repo.write(dict.fromkeys([*sound[:2], *added], "def (\n") | {"out/newer.py": NEWER})
    for only in ("syntax", "lint"):
        run = repo.check(only=only)
        assert run.errors == ["out/cases/used.py:1", "out/migrations/m1.py:1", "out/parsed.py:1"]
        assert run.warnings == ["out/fixtures/edited.py:1", "out/loose.py:1"]


def test_a_sample_that_is_broken_on_purpose_passes_every_check(repo):
    repo.commit({"ruff.toml": 'exclude = ["tests/data"]', "main.py": ""})
    repo.write({"tests/data/broken.py": "def (\n"})
    run = repo.check()
    assert (run.code, run.errors, run.warnings) == (0, [], [])


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"diffproof.toml": 'exclude = ["*"]'}, 2),
        ({"diffproof.toml": 'exclude = ["*.py", "!typo/*.py"]'}, 2),
        ({"sub/diffproof.toml": 'exclude = ["**"]'}, 2),
        ({"sub/diffproof.toml": 'exclude = ["**"]', "main.py": ""}, 0),
        ({"diffproof.toml": 'exclude = ["sub/"]'}, 0),
    ],
)
def test_an_exclude_that_matches_everything_forbids_a_pass(repo, files, code):
    repo.commit(files)
    repo.write({"sub/a.py": "def (\n"})
    run = repo.check(only="lint")
    assert (run.code, any("matches every" in note for note in run.notes)) == (code, bool(code))


def test_an_excluded_sample_that_was_broken_before_may_be_edited(repo):
    repo.commit({"a.py": "", "ruff.toml": 'exclude = ["samples"]'})
    repo.commit({"samples/old.py": "print 'a'\n"})
    repo.write({"samples/old.py": "print 'a'\nprint 'b'\n"})
    assert repo.check(only="syntax,lint").code == 0
