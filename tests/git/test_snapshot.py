import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from diffproof.gate import cache
from diffproof.git.snapshot import Snapshot
from diffproof.git.tree import LINK, entry_of, overlaid
from tests.support import DIFFPROOF


def tree(**files):
    return {f"{name}.py": entry_of(text.encode()) for name, text in files.items()}


def test_only_what_differs_is_rewritten(tmp_path):
    first = Snapshot(tree(same="1", edited="2", removed="3"), tmp_path, "repo")
    stamp = (first.root / "same.py").stat().st_mtime_ns
    second = Snapshot(tree(same="1", edited="4"), tmp_path, "repo")
    assert {f.name: f.read_text() for f in second.root.iterdir()} == {
        "same.py": "1",
        "edited.py": "4",
    }
    assert (second.root / "same.py").stat().st_mtime_ns == stamp


@pytest.mark.parametrize("damage", ["deleted", "edited", "stray", "manifest"])
def test_damage_is_repaired(tmp_path, damage):
    root = Snapshot(tree(a="good"), tmp_path, "repo").root
    if damage == "deleted":
        (root / "a.py").unlink()
    else:
        victims = {"edited": root / "a.py", "stray": root / "b.py"}
        victims.get(damage, tmp_path / "manifest").write_text("[half")
    Snapshot(tree(a="good"), tmp_path, "repo")
    assert {file.name: file.read_text() for file in root.iterdir()} == {"a.py": "good"}


def test_overlays_replace_and_remove(tmp_path):
    snapshot = Snapshot(overlaid(tree(a="1", b="2"), {"a.py": b"3", "b.py": None}), tmp_path, "r")
    assert (snapshot.sources, snapshot.text("a.py")) == (("a.py",), "3")


def test_nothing_leads_out_of_the_folder(tmp_path):
    links = {"inside": "a.py", "out": "..", "here": ".", "sly": "here/..", "root": "/"}
    files = tree(a="1") | {name: entry_of(to.encode(), LINK) for name, to in links.items()}
    snapshot = Snapshot(files | {"../escape.py": entry_of(b"")}, tmp_path, "repo")
    assert sorted(file.name for file in snapshot.root.iterdir()) == ["a.py", "here", "inside"]
    assert not list(tmp_path.rglob("escape.py"))


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff#\ns = 'é'; print(x)\n".encode(),
        "#\r\ns = 'é'; print(x)\r\n".encode(),
        "#\rs = 'é'; print(x)".encode(),
        "# coding: cp1252\ns = 'é'; print(x)\n".encode("cp1252"),
    ],
)
def test_however_a_file_is_saved_the_finding_is_the_same(repo, saved):
    repo.commit({"pyproject.toml": '\ufeff[tool.ruff.lint]\r\nselect = ["F"]\r\n'.encode()})
    repo.write({"a.py": saved})
    run = repo.check(only="syntax,lint")
    assert ([(f["line"], f["column"]) for f in run.findings], run.notes) == ([(2, 16)], [])


@pytest.mark.parametrize(
    ("tool", "code"), [("ty", "missing-attribute"), ("pyright", "reportAttributeAccessIssue")]
)
def test_settings_and_gitignore_above_the_cache_have_no_say(
    repo, tmp_path, monkeypatch, tool, code
):
    above = repo.at(tmp_path / "above")
    above.write(
        {
            ".gitignore": "*\n",
            "ruff.toml": 'exclude = ["*"]\n',
            "pyrightconfig.json": '{"typeCheckingMode": "off"}',
            "ty.toml": 'rules.missing-attribute = "ignore"\n',
        }
    )
    above.git("init")
    monkeypatch.setenv("DIFFPROOF_CACHE_DIR", str(above.root / ".cache"))
    repo.commit({"diffproof.toml": f"type_checking.tool = '{tool}'\n"})
    repo.write({"a.py": "import os\nprint(''.nope)\n"})
    assert repo.check().codes == ["F401", code]
    assert stat.S_IMODE((above.root / ".cache/workspaces").stat().st_mode) == 0o700


def test_environments_and_the_cache_inside_a_checkout_are_not_source(repo, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_CACHE_DIR", str(repo.root / "cache"))
    repo.commit({"a.py": "print(old)\n"})
    repo.write({"a.py": "print(old, 1)\n", "tools/pyvenv.cfg": "", "tools/lib/b.py": "print(x)\n"})
    assert [repo.check(only="lint").findings for _ in range(2)] == [[], []]


def test_a_file_that_is_only_promised_is_not_staged(repo):
    repo.commit({"pkg/__init__.py": ""})
    repo.write({"a.py": "import pkg.later\n", "pkg/later.py": "x = 1\n"})
    repo.git("add", "a.py")
    repo.git("add", "--intent-to-add", "pkg/later.py")
    assert repo.check("--staged", only="type").errors == ["a.py:1"]


def test_concurrent_runs_do_not_share_a_folder(repo):
    heads = [repo.commit({"a.py": f"print(name_{number})\n"}) for number in range(4)]

    def check(head):
        return repo.shell(*DIFFPROOF, "check", "--all", "--head", head, "--only=lint").out

    with ThreadPoolExecutor(4) as pool:
        for number, output in enumerate(pool.map(check, heads)):
            assert f"Undefined name `name_{number}`" in output


def test_folders_that_are_long_unused_are_removed(tmp_path):
    with cache.workspace(tmp_path / "abandoned") as abandoned:
        os.utime(abandoned, (0, 0))
    with cache.workspace(tmp_path / "other"):
        assert not abandoned.exists()
