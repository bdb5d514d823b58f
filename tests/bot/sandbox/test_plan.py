"""Reading what to install from each kind of file."""

import codecs
import textwrap

import pytest

from diffproof.errors import SettingsError
from diffproof.gate.preparation import open_job
from diffproof.git.change import Selector, select_change
from diffproof.process import Runner
from diffproof.project.settings import read_settings
from diffproof_bot.sandbox.environments.plan import plan_for


def plan_of(repo, files, folder=""):
    repo.commit({"app.py": "", **files})
    runner = Runner()
    change = select_change(repo.root, Selector(), runner)
    with open_job(change, read_settings(change, None), None, runner) as job:
        layout = job.head.layout
        project = layout.projects[folder]
        return plan_for(layout, project, layout.settings.root.sandbox, pytest=False)


PROJECT = '[project]\nname = "app"\nversion = "1"\ndependencies = ["attrs>=23"]\n'
CASES = {
    "extra": (
        {"pyproject.toml": PROJECT + "optional-dependencies = {test = ['a'], docs = ['b']}"},
        ["a", "attrs>=23"],
    ),
    "extra of its own": (
        {"pyproject.toml": PROJECT + "optional-dependencies = {test = ['app[x]'], x = ['b']}"},
        ["attrs>=23", "b"],
    ),
    "groups": (
        {
            "pyproject.toml": PROJECT
            + "[dependency-groups]\ntests = ['a', {include-group = 'x'}]\nx = ['b']\ndev = ['c']"
        },
        ["a", "attrs>=23", "b"],
    ),
    "dev, for want of tests": (
        {"pyproject.toml": PROJECT + "[dependency-groups]\ndev = ['c']"},
        ["attrs>=23", "c"],
    ),
    "chosen": (
        {
            "pyproject.toml": PROJECT + "[dependency-groups]\ntest = ['a']\nci = ['b']",
            "diffproof.toml": "[sandbox]\ndependencies = ['ci', 'more.txt']",
            "more.txt": "c",
        },
        ["attrs>=23", "b", "c"],
    ),
    "poetry": (
        {
            "pyproject.toml": """
                [tool.poetry]
                name = "app"
                [tool.poetry.dependencies]
                python = "^3.9"
                a = "^0.2.1"
                b = { version = "~1.2", extras = ["x"] }
                c = { version = "*", optional = true }
                [tool.poetry.group.test.dependencies]
                d = "1.5"
            """
        },
        ["a<0.3,>=0.2.1", "b[x]<1.3,>=1.2", "d==1.5"],
    ),
    "setup.py": (
        {
            "setup.py": """
                from setuptools import setup
                NEEDS = ["a"]
                setup(name="app", install_requires=NEEDS, extras_require={"test": ["b"]})
            """
        },
        ["a", "b"],
    ),
    "setup.cfg": (
        {"setup.cfg": "[metadata]\nname = app\n[options]\ninstall_requires =\n  a\n  b>1\n"},
        ["a", "b>1"],
    ),
    "requirements files": (
        {
            "requirements.txt": "a==1 \\\n    --hash=sha256:00  # why\n--pre\n",
            "requirements/test.txt": "-r ../other.txt\n-e .\n",
            "other.txt": "b ; python_version > '3'\n-r other.txt\n",
        },
        ["a==1", 'b; python_version > "3"'],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_requirements_are_read_from(repo, name):
    files, expected = CASES[name]
    assert list(plan_of(repo, files).packages.requirements) == expected


@pytest.mark.parametrize("name", CASES)
def test_files_as_windows_saves_them_give_the_same_plan(repo, name):
    files, expected = CASES[name]
    saved = {
        path: codecs.BOM_UTF8 + textwrap.dedent(text).replace("\n", "\r\n").encode()
        for path, text in files.items()
    }
    assert list(plan_of(repo, saved).packages.requirements) == expected


def test_what_powershell_makes_of_pip_freeze_is_read(repo):
    plan = plan_of(repo, {"requirements.txt": "a==1\r\n".encode("utf-16")})
    assert plan.packages.requirements == ("a==1",)


@pytest.mark.parametrize("name", ["uv.lock", "poetry.lock"])
def test_a_lock_file_pins_what_comes_from_an_index(repo, name):
    lock = """
        [[package]]
        name = "attrs"
        version = "23.1"
        [[package]]
        name = "app"
        version = "1"
        source = { editable = "." }
    """
    plan = plan_of(repo, {"pyproject.toml": PROJECT, name: lock})
    assert plan.packages.constraints == ("attrs==23.1",)


def test_a_projects_file_may_name_folders_from_the_root_and_overrule_the_lock(repo):
    locked = (
        f'[[package]]\nname = "{name}"\nversion = "23.1"\nsource = {{ registry = "any" }}\n'
        for name in ("attrs", "ruff")
    )
    files = {
        "web/uv.lock": "".join(locked),
        "web/pyproject.toml": PROJECT,
        "web/web.py": "",
        "web/test-requirements.txt": "ruff==1.0\n-e libs/core\n",
        "libs/core/pyproject.toml": PROJECT.replace('"app"', '"core"'),
        "libs/core/core.py": "",
    }
    wanted = plan_of(repo, files, "web").packages
    assert (wanted.provided, wanted.constraints) == (("app", "core"), ("attrs==23.1",))


def test_a_sibling_project_comes_from_the_repository_and_never_from_an_index(repo):
    back_end = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
    files = {
        "web/pyproject.toml": PROJECT.replace("attrs>=23", "core") + back_end,
        "web/web.py": "",
        "core/pyproject.toml": PROJECT.replace('"app"', '"core"') + back_end,
        "core/core.py": "",
    }
    plan = plan_of(repo, files, "web")
    assert (plan.packages.requirements, plan.packages.provided) == (("attrs>=23",), ("app", "core"))
    assert plan.installed == ("core", "web")
    assert plan.build_tools.requirements == ("editables", "hatchling")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("a ===== 1 2", "requirements.txt has a requirement that cannot be used"),
        ("a @ https://${TOKEN}@example.com/a.whl", "no variable"),
        ("-r missing.txt", "missing.txt is not in the repository"),
        ("-e ../elsewhere", "outside the repository"),
    ],
)
def test_a_requirement_that_cannot_be_met_is_refused_with_its_cause(repo, line, words):
    with pytest.raises(SettingsError, match=words):
        plan_of(repo, {"requirements.txt": line})
