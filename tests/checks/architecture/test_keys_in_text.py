"""SEC002 in files other than Python source."""

import json
import string
import textwrap

import pytest

from diffproof.cli.arguments import FORMATS
from diffproof.git.limits import MAX_FILE_BYTES
from diffproof.key_formats import known_keys, placed_keys
from tests.made_up_keys import GITHUB, OTHER_GITHUB, PASSWORD, PEM, PEM_LINES, noise
from tests.support import notebook

AWS = "AKIA" + noise(16, string.ascii_uppercase)
LINES = f"first\nTOKEN={GITHUB}\n"


def check(repo, *arguments):
    return repo.check(*arguments, only="architecture")


def printed(text):
    return [{"output_type": "stream", "name": "stdout", "text": [text]}]


@pytest.mark.parametrize("arguments", [(), ("--staged",), ("--all",)])
def test_a_key_blocks_in_any_text_file_and_in_no_binary_one(repo, arguments):
    repo.commit({"a.py": ""})
    names = (".env", "ci.yaml", "conf.toml", "README.md", "run.sh", "Dockerfile")
    texts = dict.fromkeys(names, f"# first\n# TOKEN={GITHUB}\n") | {
        "crlf.txt": LINES.replace("\n", "\r\n").encode(),
        "wide.ps1": LINES.encode("utf-16"),
        "unmarked.txt": LINES.encode("utf-16-be"),
        "appended.txt": b"first\n" + GITHUB.encode("utf-16-le"),
        "latin.txt": f"é\n{GITHUB}".encode("latin-1"),
        "server.key": f"Bag Attributes\n{PEM}\n",
    }
    repo.write(texts | {"logo.png": b"\x89PNG\0\0\0\r" + LINES.encode()})
    repo.git("add", "-A")
    run = check(repo, *arguments)
    assert (run.code, run.errors) == (1, sorted(f"{name}:2" for name in texts))
    assert len({finding["fingerprint"] for finding in run.findings}) == len(texts)


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_reports_it_without_the_key_or_its_neighbours(repo, format):
    repo.commit({"a.py": ""})
    repo.write({"app.json": json.dumps({"password": PASSWORD, "x": GITHUB, "y": PEM})})
    run = repo.run("check", "--only=architecture", "--format", format)
    assert (run.code, "app.json" in run.out) == (1, True)
    assert not any(secret[:8] in run.out for secret in (GITHUB[4:], PASSWORD, *PEM_LINES))


def test_a_notebook_has_each_key_once_whether_in_code_output_or_shell(repo):
    repo.commit({"study.ipynb": notebook("x = 1")})
    cell = f"x = '{GITHUB}'"
    repo.write({"study.ipynb": notebook(cell, outputs=printed(f"\x1b[0m{GITHUB}\n"))})
    repo.write({"shell.ipynb": notebook(f"%%bash\nexport T={GITHUB}")})
    run = check(repo)
    places = sorted(
        (f["path"], f.get("cell", 0), f.get("file_line", f["line"])) for f in run.findings
    )
    assert [place[:2] for place in places] == [
        ("shell.ipynb", 0),
        ("study.ipynb", 0),
        ("study.ipynb", 2),
    ]
    assert len(set(places)) == 3
    assert all(f["in_diff"] and not f["cause"] for f in run.findings)
    assert all(GITHUB in (repo.root / p).read_text().split("\n")[n - 1] for p, _, n in places)
    repo.commit()
    repo.write({"study.ipynb": notebook("y = 2\n" + cell, outputs=printed(GITHUB), indent=None)})
    assert check(repo).findings == []


@pytest.mark.parametrize(
    "files",
    [
        {".env": f"NEW=1\n\nRENAMED = '{GITHUB}'\n"},
        {".env": None, "deploy/prod.yaml": LINES.encode("utf-16")},
        {".env": "", "settings.py": f"TOKEN = '{GITHUB}'\n"},
        {"a.py": "", "notes.md": OTHER_GITHUB},
        {"key.pem": None, "ci.yaml": "key: |\n" + textwrap.indent(PEM, "  ") + "\nnext: 1\n"},
        {"key.pem": None, "account.json": json.dumps({"private_key": PEM})},
    ],
    ids=["edited", "renamed", "into code", "out of code", "indented", "escaped"],
)
def test_an_old_key_stays_silent_when_it_moves(repo, files):
    repo.commit({".env": LINES, "a.py": f"x = '{OTHER_GITHUB}'\n", "key.pem": PEM})
    repo.write(files)
    run = check(repo)
    assert (run.code, run.findings, run.json["existing"]) == (0, [], 1)


def test_a_copy_or_a_replacement_is_new_and_a_removal_is_counted(repo):
    repo.commit({".env": LINES})
    repo.write({".env": f"COPY={GITHUB}\n{LINES}"})
    assert check(repo).errors == [".env:1"]
    repo.write({".env": LINES.replace(GITHUB, OTHER_GITHUB)})
    run = check(repo)
    assert (run.errors, run.json["fixed"]) == ([".env:2"], 1)


def test_a_merge_brings_no_new_key(repo):
    repo.commit({"a.py": ""})
    repo.git("switch", "-c", "side")
    repo.commit({".env": LINES})
    repo.git("switch", "main")
    repo.commit({"b.py": ""})
    repo.git("merge", "--no-commit", "side")
    repo.write({".env": LINES + OTHER_GITHUB})
    assert check(repo).errors == [".env:3"]


def test_settings_and_comments_excuse_a_key(repo):
    settings = 'exclude = ["vendor"]\nper_path_ignores = {"*.pem" = ["SEC002"]}\n'
    repo.commit({"diffproof.toml": settings, ".gitignore": ".env\n", "vendor/a.txt": GITHUB})
    repo.write(
        {
            ".env": LINES,
            "vendor/a.txt": LINES,
            "test.pem": PEM,
            "a.md": f"{GITHUB} <!-- diffproof: ignore[SEC002] -->\n{GITHUB}\n",
            "a.yaml": f"a: {GITHUB}  # diffproof: ignore[F401]\n",
        }
    )
    assert check(repo).errors == ["a.md:2", "a.yaml:1"]


def test_a_file_past_the_size_limit_is_searched_to_its_end_and_otherwise_passes(repo):
    rows = MAX_FILE_BYTES // 10 + 1
    repo.commit({"a.py": ""})
    repo.write({"big.csv": b"123,45678\n" * rows, "a.bin": bytes(3_000_000), "z.txt": ""})
    repo.git("add", "-A")
    run = check(repo, "--staged")
    assert (run.code, run.notes) == (0, [])
    repo.write({"big.csv": b"123,45678\n" * rows + GITHUB.encode()})
    assert check(repo).errors == [f"big.csv:{rows + 1}"]
    repo.git("add", "-A")
    assert check(repo, "--staged").errors == [f"big.csv:{rows + 1}"]


@pytest.mark.parametrize("size", [7, 1001, 130_003])
def test_a_key_is_placed_once_wherever_the_pieces_end(size):
    text = f"{' ' * 30}{GITHUB} {GITHUB}\n" * 2500
    keys = placed_keys(text[start : start + size] for start in range(0, len(text), size))
    expected = [(line, column) for line in range(1, 2501) for column in (31, 72)]
    assert [(key.line, key.column) for key in keys] == expected


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (f"https://host/a.png?X-Amz-Credential={AWS}%2F2024", 0),
        (f"aws_access_key_id={AWS}", 1),
        (f"{noise(50)}/{AWS}+{noise(50)}", 0),
        (f"https://host/keys/{AWS}/details", 1),
        (f"https://host/?next=token%3D{GITHUB}", 1),
        (f"{PEM.splitlines()[0]}\n{PEM_LINES[0]}...\n{PEM.splitlines()[-1]}", 0),
        (textwrap.indent(PEM, "# "), 1),
    ],
    ids=["signed URL", "id", "base64", "path", "quoted", "shortened", "commented out"],
)
def test_what_documents_hold_in_the_shape_of_a_key(text, count):
    assert len(known_keys(text)) == count
