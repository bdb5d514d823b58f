"""Each case is a project in a folder of its own, and one replacement in one of its files."""

import json

import pytest

PYPROJECT = """
[project]
name = "shop"
version = "1.0"
requires-python = ">=3.11"
dependencies = [
    "web>=2",
]

[dependency-groups]
dev = ["Test_Kit"]
"""
UV = """
[[package]]
name = "shop"
source = { editable = "." }
dependencies = [{ name = "web" }]

[package.dev-dependencies]
dev = [{ name = "test-kit" }]

[package.metadata]
requires-dist = [{ name = "web", specifier = ">=2" }]

[package.metadata.requires-dev]
dev = [{ name = "test-kit" }]

[[package]]
name = "test-kit"
version = "1.0"
source = { registry = "https://example.org/simple" }

[[package]]
name = "web"
version = "2.5"
source = { registry = "https://example.org/simple" }
wheels = [
    { url = "https://example.org/web.whl", hash = "sha256:0" },
]
"""
POETRY = """
[[package]]
name = "test-kit"
version = "1.0"
groups = ["dev"]

[[package]]
name = "web"
version = "2.5"
groups = ["main"]

[package.extras]
tls = ["certs (>=1)"]
"""
PDM = '[metadata]\ngroups = ["default"]\n[[package]]\nname = "web"\nversion = "2.5"\n'
PINS = "web==2.5 \\\n    --hash=sha256:0\n    # via shop\n"
PIPFILE_LOCK = {"_meta": {}, "default": {"web": {"version": "==2.5"}}, "develop": {}}
WORKSPACE = '[tool.uv.workspace]\nmembers = ["parts/*"]\nexclude = ["parts/apart"]\n'
GIT = 'source = { git = "https://example.org/web?tag=v1#abc" }\nwheels'

PROJECTS = {
    "uv": {"pyproject.toml": PYPROJECT, "uv.lock": UV},
    "versioned": {
        "pyproject.toml": PYPROJECT,
        "uv.lock": 'requires-python = ">=3.11"' + UV.replace('"shop"', '"shop"\nversion = "1.0"'),
    },
    "poetry": {"pyproject.toml": PYPROJECT, "poetry.lock": POETRY},
    "old_poetry": {
        "pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.11"\nweb = "^2.1"\n',
        "poetry.lock": POETRY,
    },
    "pdm": {"pyproject.toml": PYPROJECT, "pdm.lock": PDM},
    "pipenv": {"Pipfile": '[packages]\nweb = ">=2"\n', "Pipfile.lock": json.dumps(PIPFILE_LOCK)},
    "pylock": {
        "pyproject.toml": PYPROJECT,
        "pylock.toml": '[[packages]]\nname = "web"\nversion = "2.5"\n',
    },
    "sibling": {"requirements.in": "web>=2\n", "requirements.txt": PINS},
    "compiled": {
        "pyproject.toml": PYPROJECT,
        "requirements.txt": f"#\n#    pip-compile -o requirements.txt pyproject.toml\n{PINS}",
    },
    "by_hand": {"pyproject.toml": PYPROJECT, "requirements.txt": PINS},
    "member": {"parts/shop/pyproject.toml": PYPROJECT, "pyproject.toml": WORKSPACE, "uv.lock": UV},
    "no_member": {
        "parts/apart/pyproject.toml": PYPROJECT,
        "pyproject.toml": WORKSPACE,
        "uv.lock": UV,
    },
    "overridden": {
        "pyproject.toml": PYPROJECT + '[tool.uv]\noverride-dependencies = ["web==2.5"]\n',
        "uv.lock": UV,
    },
    "git": {
        "pyproject.toml": PYPROJECT
        + '[tool.uv.sources]\nweb = { git = "https://example.org/web", tag = "v1" }\n',
        "uv.lock": UV.replace('source = { registry = "https://example.org/simple" }\nwheels', GIT),
    },
    "no_groups": {"pyproject.toml": PYPROJECT, "poetry.lock": POETRY.replace("test-kit", "a")},
    "stale": {"pyproject.toml": PYPROJECT.replace(">=2", ">=3"), "uv.lock": UV},
    "conflicted": {"pyproject.toml": PYPROJECT, "uv.lock": "<<<<<<< ours\n" + UV},
    "misshapen": {"pyproject.toml": PYPROJECT, "uv.lock": "package = 1\nmanifest = []\n"},
}
RAISED, ADDED = (">=2", ">=3"), ('"web>=2",', '"web>=2",\n    "queue",')
ON_WINDOWS = '"web>=2",', '"web>=2",\n    "queue; os_name == \'nt\'",'
CASES = [
    *((kind, RAISED, "error has 2.5") for kind in ("uv", "poetry", "pdm", "pipenv", "pylock")),
    *((kind, RAISED, "error has 2.5") for kind in ("sibling", "compiled", "member")),
    *((kind, ADDED, "error does not have it") for kind in ("uv", "poetry", "pylock", "compiled")),
    *((kind, ("web>", "web[tls]>"), "error its extra `tls`") for kind in ("uv", "poetry", "pdm")),
    *((kind, ("web>=2", "test-kit"), "error only for development") for kind in ("uv", "poetry")),
    *((kind, (">=2", ">=2.1"), "warning out of date") for kind in ("uv", "poetry", "pipenv")),
    *((kind, RAISED, "") for kind in ("by_hand", "no_member", "conflicted")),
    ("overridden", RAISED, "warning out of date"),
    ("old_poetry", ("^2.1", "~2.1"), "error has 2.5"),
    ("git", ('"v1"', '"v2"'), "error another revision"),
    ("uv", ON_WINDOWS, "error does not have it"),
    ("uv", ("Test_Kit", "test.kit"), ""),
    ("uv", ('"1.0"', '"1.1"'), ""),
    ("versioned", ('"1.0"', '"1.1"'), "warning still has 1.0"),
    ("versioned", ("3.11", "3.12"), "warning still has >=3.11"),
    ("compiled", ON_WINDOWS, ""),
    ("compiled", ("Test_Kit", "other"), ""),
    ("pdm", ("Test_Kit", "other"), ""),
    ("sibling", (">=2", ">=2.1\nsetuptools"), ""),
    ("no_groups", ('"Test_Kit"', '"Test_Kit", "other"'), ""),
    ("stale", ('>=3",', '>=4",'), ""),
    ("misshapen", ('"1.0"', '"1.1"'), ""),
]


def stale(run):
    return [finding for finding in run.findings if finding["code"] == "DEP004"]


@pytest.mark.parametrize("options", [[], ["--exhaustive"]])
def test_a_lock_is_held_against_changed_requirements(repo, options):
    for number, (kind, _, _) in enumerate(CASES):
        repo.write({f"{kind}{number}/{path}": text for path, text in PROJECTS[kind].items()})
    repo.commit()
    for number, (kind, edit, _) in enumerate(CASES):
        repo.replace(f"{kind}{number}/{next(iter(PROJECTS[kind]))}", *edit)
    found = {f["path"].partition("/")[0]: f for f in stale(repo.check(*options, only="integrity"))}
    expected = {f"{kind}{n}": words for n, (kind, _, words) in enumerate(CASES) if words}
    assert sorted(found) == sorted(expected)
    for name, words in expected.items():
        severity, _, fault = words.partition(" ")
        assert (found[name]["severity"], fault in found[name]["message"]) == (severity, True), name


def test_the_finding_stands_at_the_requirement_until_the_lock_follows(repo):
    repo.commit({**PROJECTS["uv"], "shop.py": ""})
    repo.replace("pyproject.toml", *RAISED)
    run = repo.check(only="integrity")
    assert run.errors == ["pyproject.toml:6"]
    assert "`web>=3` is required, but uv.lock has 2.5. Run `uv lock`" in run.findings[0]["message"]
    repo.replace("uv.lock", "2.5", "3.0")
    assert repo.check(only="integrity").findings == []
    repo.commit()
    repo.replace("uv.lock", "3.0", "2.5")
    (finding,) = stale(repo.check(only="integrity"))
    assert finding["cause"][0]["path"] == "uv.lock"
