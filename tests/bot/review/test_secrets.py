"""No output of a review holds a secret of the repository."""

import json

from diffproof.git.limits import MAX_FILE_BYTES
from tests.bot.rig.reviews import LINT_ONLY, NO_TYPES, review
from tests.made_up_keys import GITHUB, OTHER_GITHUB, PASSWORD

PHRASE = "purple monkey dishwasher on a rainy afternoon"
TESTS = """
    import json, pathlib, urllib.parse
    import pytest

    PASSWORD = json.loads(pathlib.Path("config.json").read_text())["db_password"]
    PHRASE = pathlib.Path(".env").read_text().strip().partition("=")[2]

    @pytest.mark.parametrize("given", [PASSWORD])
    def test_in_its_id(given):
        assert given.upper() == given.lower()

    def test_shortened():
        assert PHRASE + "!" == PHRASE + "?"

    def test_quoted():
        raise ValueError(urllib.parse.quote(PHRASE))
"""


def outputs(repo, folder):
    files = folder / "page.html", folder / "trace.jsonl"
    run = review(repo, f"--report={files[0]}", f"--trace={files[1]}")
    return run, "".join([run.out, run.err, *(file.read_text() for file in files)]).lower()


def test_values_from_data_files_show_in_no_report_page_or_trace(repo, tmp_path):
    config = json.dumps({"db_password": PASSWORD})
    repo.commit(NO_TYPES | {"config.json": config, ".env": f"PASSPHRASE={PHRASE}\n"})
    repo.write({"test_a.py": TESTS})
    run, shown = outputs(repo, tmp_path)
    assert run.codes == ["TEST001"] * 3
    parts = (PASSWORD[:6].lower(), PASSWORD[-6:].lower(), "purple", "monkey", "ternoon")
    assert [part for part in parts if part in shown] == []


def test_the_sandboxed_checks_find_the_same_keys_in_text_files(repo):
    rows = b"123,45678\n" * (MAX_FILE_BYTES // 10 + 1)
    repo.commit(NO_TYPES | {"a.py": "", "old.md": OTHER_GITHUB})
    repo.write({"old.md": None, "moved.rst": OTHER_GITHUB, "new.md": f"Notes\nSee {GITHUB}\n"})
    repo.write({"big.csv": rows + b"1," + GITHUB.encode()})
    repo.write({"db.yaml": "password: swordfish\n", "run.sh": f"login swordfish {GITHUB}\n"})
    inside = review(repo, "--sandbox-checks", only="architecture")
    assert inside.errors == [f"big.csv:{MAX_FILE_BYTES // 10 + 2}", "new.md:2", "run.sh:1"]
    assert (
        "swordfish"
        not in review(repo, "--sandbox-checks", "--format=text", only="architecture").out
    )
    assert inside.findings == repo.check(only="architecture").findings


def test_a_password_that_the_change_takes_out_of_its_file_stays_hidden(repo, tmp_path):
    test = "def test_a():\n    assert open('login').read() == ''\n"
    repo.commit(NO_TYPES | {"db.yaml": "password: swordfish\n", "login": "", "test_a.py": test})
    repo.write({"db.yaml": None, "login": "swordfish", "a.py": ""})
    run, shown = outputs(repo, tmp_path)
    assert (run.codes, "swordfish" in shown) == (["TEST001"], False)


def test_a_new_key_does_not_keep_other_findings_from_their_fixes(repo):
    repo.commit(LINT_ONLY | {"a.py": ""})
    repo.write({"a.py": f"print(os.sep)\n\n\n\n\n# {OTHER_GITHUB}\n", ".env": GITHUB})
    assert "+import os" in repo.run("fix", "--diff").out
