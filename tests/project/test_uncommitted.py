"""A module that is on disk and not in the commit: forgotten, unless something makes it."""

import pytest

from diffproof.git.snapshot import Snapshot
from diffproof.git.tree import entry_of
from diffproof.project.generated import Generated, has_header

QUIET = {
    "pyright": "[tool.pyright]\nreportMissingImports = false",
    "mypy": "[tool.mypy]\nignore_missing_imports = true",
    "ty": "[tool.ty.rules]\nunresolved-import = 'ignore'",
}
MAIN = """
    import helpers
    from kiln.lib.units import DEGREE
    from kiln import glaze, NAME
    from .cart import total
    from kiln._version import version
    from kiln import order_pb2, local_settings
    import json
    try:
        import kiln.extra
    except ImportError:
        pass
"""
ON_DISK = {
    "src/helpers.py": "",
    "src/json.py": "",
    "src/kiln/lib/__init__.py": "",
    "src/kiln/lib/units.py": "DEGREE = 1\n",
    "src/kiln/glaze.py": "",
    "src/kiln/NAME.py": "",
    "src/kiln/_version.py": "version = '1'\n",
    "src/kiln/order_pb2.py": "",
    "src/kiln/local_settings.py": "",
    "src/kiln/extra.py": "",
}


@pytest.mark.parametrize("tool", QUIET)
@pytest.mark.parametrize("is_quiet", [False, True])
def test_each_forgotten_module_is_one_error_with_its_remedy(repo, tool, is_quiet):
    settings = f"""
        [tool.diffproof]
        type_checking.tool = "{tool}"
        [tool.setuptools_scm]
        version_file = "src/kiln/_version.py"
    """
    repo.commit(
        {
            "pyproject.toml": settings + QUIET[tool] * is_quiet,
            ".gitignore": "lib/\n_version.py\nlocal_settings.py\nextra.py\n",
            "protos/order.proto": "",
            "src/kiln/__init__.py": "NAME = 'kiln'\n",
            "src/kiln/cart.py": "def total() -> None: ...\n",
            "src/kiln/local_settings.py.example": "",
            "src/kiln/old.py": "from kiln.cart import total\n",
        }
    )
    repo.write({"src/kiln/main.py": MAIN, **ON_DISK})
    repo.git("add", "src/kiln/main.py")
    repo.git("rm", "--cached", "src/kiln/cart.py")
    run = repo.check("--staged", only="type")
    lines = [f"src/kiln/main.py:{line}" for line in (1, 2, 3, 4)]
    assert (run.errors, run.notes) == ([*lines, "src/kiln/old.py:1"], [])
    assert run.findings[0]["message"].endswith("Run `git add src/helpers.py`.")
    assert "`lib/` at .gitignore:1" in run.findings[1]["message"]


def test_it_holds_in_the_work_tree_and_between_commits(repo):
    repo.commit({".gitignore": "units.py\n", "fire.py": ""})
    repo.write({"units.py": "", "new.py": "", "fire.py": "import units\nimport new\n"})
    assert repo.check(only="type").errors == ["fire.py:1"]
    repo.git("commit", "-am", "forget")
    pushed = repo.check("--base=HEAD~", "--head=HEAD", only="type")
    assert pushed.errors == ["fire.py:1", "fire.py:2"]


def test_what_the_base_already_needed_stays_silent(repo):
    guarded = "import os\nif os.path.isfile('env.py'):\n    import env\n"
    repo.commit({".gitignore": "local.py\nenv.py\n", "a.py": "import local\n", "b.py": guarded})
    repo.write({"local.py": "X = 1\n", "env.py": ""})
    repo.write({"c.py": "from local import X\nimport env\n", "d.py": guarded})
    assert repo.check(only="type").errors == ["c.py:2"]


def test_a_module_may_be_taken_out_of_git_only_if_it_is_generated(repo):
    modules = {"cart.py": "", "order_pb2.py": "", "order.proto": ""}
    repo.commit({"api.py": "import cart\nimport order_pb2\n", **modules})
    repo.git("rm", "--cached", "cart.py", "order_pb2.py")
    repo.write({".gitignore": "cart.py\n*_pb2.py\n"})
    assert repo.check(only="type").errors == ["api.py:1"]
    repo.commit({"cart.py": None, "order_pb2.py": None})  # As a fresh clone has it.
    assert repo.check("--base=HEAD~", only="type").errors == ["api.py:1"]


def test_a_module_behind_a_committed_link_is_in_the_commit(repo):
    repo.write({"shared/kit/__init__.py": "", "shared/kit/tool.py": ""})
    (repo.root / "kit").symlink_to("shared/kit")
    repo.commit()
    repo.write({"a.py": "import kit.tool\n"})
    assert repo.check(only="type").findings == []


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("pyproject.toml", "tool.hatch.build.hooks.vcs.version-file = 'src/kiln/made.py'", True),
        ("pyproject.toml", "tool.versioningit.write.file = 'src/kiln/made.py'", True),
        ("pyproject.toml", "tool.pdm.version.write_to = 'kiln/made.py'", True),
        ("pyproject.toml", "tool.maturin.module-name = 'kiln.made'", True),
        ("pyproject.toml", "tool.hatch.version.path = 'src/kiln/made.py'", False),
        ("setup.py", "setup(ext_modules=[Extension('kiln.made', ['a.c'])])", True),
        ("setup.py", "open('src/kiln/made.py', 'w').write('')", True),
        ("setup.py", "exec(open('src/kiln/made.py').read())", False),
        ("setup.py", "open('src/other/made.py', 'w').write('')", False),
        ("Makefile", "all:\n\tpython gen.py > src/kiln/made.py", True),
        ("Makefile", "all:\n\tpython src/kiln/made.py", False),
        ("src/kiln/made.pyx", "", True),
        ("src/kiln/made.pyi", "", True),
        ("src/kiln/made.py.in", "", True),
        ("forms/made.ui", "", True),
        ("src/kiln/made.py.orig", "", False),
        ("src/kiln/made.json", "", False),
    ],
)
def test_evidence_of_generation(tmp_path, name, text, expected):
    generated = Generated(Snapshot({name: entry_of(text.encode())}, tmp_path, "repo"))
    assert generated.explains("src/kiln/made.py") == expected


def test_a_project_that_commits_generated_code_must_commit_all_of_it(tmp_path):
    files = dict.fromkeys(["a_pb2.py", "b.proto"], entry_of(b""))
    generated = Generated(Snapshot(files, tmp_path, "repo"))
    assert not generated.explains("b_pb2.py")
    assert generated.explains("b_pb2.py", is_ignored=True)


def test_only_a_header_says_that_a_module_is_generated():
    assert has_header("# coding: utf-8\n# Generated by the protocol buffer compiler.\n")
    assert has_header('"""This file is auto-generated."""\n')
    assert not has_header('"""Reads the reports generated by the kiln."""\n')
    assert not has_header("import os\n\n# Do not edit the next line.\n")
