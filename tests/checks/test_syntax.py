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
