"""A change to something that cannot be read is no pass, unless it plainly holds no code."""

import os

import pytest

from diffproof.git.tree import MAX_FILE_BYTES
from tests.support import notebook

PADDING = b"#" * MAX_FILE_BYTES
CART = "def total(a: int) -> int: ...\n"
APP = "from lib.cart import total\n\ntotal(1)\n"
LOCAL = ("-c", "protocol.file.allow=always")


@pytest.mark.parametrize(
    ("name", "start", "code"),
    [
        ("big.py", b"", 2),
        ("bin/tool", b"#!/usr/bin/env python3\n", 2),
        ("ruff.toml", b"", 2),
        ("bin/tool", b"#!/bin/sh\n", 0),
        ("data.toml", b"", 0),
    ],
)
def test_a_file_past_the_size_limit(repo, name, start, code):
    repo.commit({"a.py": ""})
    repo.write({name: start + PADDING + b"\n"})
    on_disk = repo.check(only="lint")
    repo.git("add", "-A")
    for run in (on_disk, repo.check("--staged", only="lint")):
        assert (run.code, "larger than 10 MB" in str(run.notes)) == (code, bool(code))


def test_an_unchanged_large_module_is_no_gap_and_no_error(repo):
    repo.commit({"pkg/__init__.py": "", "pkg/big.py": PADDING + b"\nROWS = 1\n"})
    os.utime(repo.root / "pkg/big.py", (1, 1))
    repo.write({"a.py": "from pkg.big import ROWS\n", "r.ipynb": notebook("x <- 1", language="R")})
    run = repo.check(only="type")
    assert (run.code, run.findings, run.notes) == (0, [], [])


@pytest.mark.parametrize(("name", "code"), [("linked.py", 2), ("shared", 2), ("data", 0)])
def test_a_link_that_leads_out_of_the_repository(repo, tmp_path, name, code):
    repo.commit({"a.py": "import shared\n"})
    (repo.root / name).symlink_to(tmp_path)
    run = repo.check(only="lint")
    assert (run.code, "leads out" in str(run.notes)) == (code, bool(code))


@pytest.fixture
def bumped(repo):
    """Its last commit moves a submodule, and breaks a caller."""
    library = repo.at("../library")
    library.write({"__init__.py": "", "cart.py": CART})
    library.git("init")
    library.commit()
    repo.git(*LOCAL, "submodule", "add", library.root.as_uri(), "lib")
    repo.commit({"app.py": APP})
    library.commit({"cart.py": CART.replace("a: int", "a: int, b: int")})
    repo.git("-C", "lib", "pull")
    repo.commit()
    return repo


def test_a_moved_submodule_needs_both_its_commits(bumped):
    bumped.git("clone", ".", "../clone")
    clone = bumped.at("../clone")
    run = clone.check("--base=HEAD~", only="type")
    assert (run.code, run.findings) == (2, [])
    assert "`git submodule update --init lib`" in run.notes[0]

    clone.git(*LOCAL, "submodule", "update", "--init", "--depth=1")
    run = clone.check("--base=HEAD~", only="type")
    fetch = f"git -C lib fetch origin {clone.git('rev-parse', 'HEAD~:lib')}"
    assert (run.code, run.findings, f"`{fetch}`" in run.notes[0]) == (2, [], True)

    clone.git(*fetch.split()[1:])
    assert clone.check("--base=HEAD~", only="type").errors == ["app.py:3"]


def test_a_removed_submodule_breaks_its_importers(bumped):
    bumped.git("rm", "lib")
    assert bumped.check("--staged", only="type").errors == ["app.py:1"]
    bumped.commit()
    bumped.git("clone", ".", "../clone")
    clone = bumped.at("../clone")
    assert clone.check("--base=HEAD~", only="lint").code == 2
    clone.write({"requirements.txt": "lib\n"})
    assert clone.check("--base=HEAD~", only="lint").code == 0


@pytest.mark.parametrize(
    ("place", "files", "code"),
    [
        ("docs/theme", {}, 0),
        ("docs/theme", {"b.py": "import declared\n", "requirements.txt": "declared\n"}, 0),
        ("vendor/kit", {"b.py": "from vendor.kit import tool\n"}, 2),
        ("vendor/kit", {"b.py": "import from_nowhere\n"}, 2),
        ("vendor/kit", {"requirements.txt": "-e ./vendor/kit\n"}, 2),
        ("vendor/kit", {"b.py": "import kit\n", "diffproof.toml": "exclude = ['vendor/']"}, 0),
    ],
)
def test_a_submodule_that_was_never_cloned(repo, place, files, code):
    repo.write({"a.py": "import os\n", **files})
    repo.git("add", "-A")
    for digit in "12":
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},{place}")
        repo.git("commit", "-m", "move")
    assert repo.check("--base=HEAD~", "--head=HEAD", only="lint").code == code


def test_importing_an_unchanged_submodule_that_is_not_cloned_is_named(bumped):
    bumped.git("clone", ".", "../clone")
    clone = bumped.at("../clone")
    clone.write({"new.py": APP})
    run = clone.check(only="type")
    assert (run.code, run.findings) == (0, [])
    assert ["git submodule update --init lib" in note for note in run.notes] == [True]
