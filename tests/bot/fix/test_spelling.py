"""A module is named from the root that the project's own imports use."""

import pytest

from tests.bot.fix.test_renames import NO_SANDBOX, SUM

SETTINGS = {"diffproof.toml": NO_SANDBOX["diffproof.toml"] + 'architecture.rules = ["ARCH005"]\n'}
CALL = "\nprint(old([1]))\n"


@pytest.mark.parametrize(
    ("place", "main", "package"),
    [
        ("backend/app", "backend/main.py", "app"),
        ("backend/app", "main.py", "backend.app"),
        ("src/app", "main.py", "src.app"),
        ("src/app", "main.py", "app"),
    ],
)
def test_every_kind_of_fix_uses_the_root_of_the_project(repo, place, main, package):
    moved, whole = (
        f"def {name}(n):\n    return n * {len(name)}\n" for name in ("moved", "in_file")
    )
    uses = f"import {package}.before\nfrom {package}.sums import moved\n\n"
    uses += f"print(moved, {package}.before)\n"
    base = {"__init__.py": "", "sums.py": SUM + moved, "before.py": whole}
    repo.commit(SETTINGS | {f"{place}/{name}": text for name, text in base.items()} | {main: uses})
    change = {"sums.py": SUM, "home.py": moved, "before.py": None, "after.py": whole}
    change |= {"missing.py": CALL.lstrip(), "relative.py": f"from .sums import old\n{CALL}"}
    repo.write({f"{place}/{name}": text for name, text in change.items()})
    run = repo.run("fix")
    mended = uses.replace("before", "after").replace("sums", "home")
    assert (repo.root / main).read_text() == mended, run.out
    for name in ("missing.py", "relative.py"):
        assert (repo.root / place / name).read_text() == f"from {package}.sums import old\n{CALL}"


@pytest.mark.parametrize("main", ["", "import app\nimport src.app\n"], ids=["none", "both"])
def test_no_root_is_guessed(repo, main):
    relative = f"from .sums import old\n{CALL}"
    base = {"src/app/__init__.py": "", "src/app/sums.py": SUM, "src/app/had.py": relative}
    repo.commit(SETTINGS | base | {"main.py": main})
    files = {"src/app/missing.py": CALL.lstrip(), "src/app/relative.py": relative}
    repo.write(files)
    assert "0 findings mended" in repo.run("fix").out
    assert {path: (repo.root / path).read_text() for path in files} == files
