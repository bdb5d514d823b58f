"""The dependencies that the hook takes a project to declare."""

import pytest

from tests.gate.test_scope import job_of

CASES = {
    "included files": (
        {
            "requirements.txt": "-r deps/base.txt\n--index-url https://x.test\nA==1 --hash=x\n",
            "deps/base.txt": "-r ../requirements.txt\nb_c  # Why.\n",
            "deps/unused.txt": "d\n",
        },
        {"a", "b-c"},
    ),
    "what cannot be read": (
        {"requirements.txt": "-r missing.txt\n-e ../outside\nb ===== 1 2\na @ https://${T}@x/a\n"},
        {"a"},
    ),
    "groups": (
        {
            "pyproject.toml": "[project]\nname = 'app'\noptional-dependencies.x = ['a']\n"
            "[dependency-groups]\ny = ['b', {include-group = 'z'}]\nz = [{include-group = 'y'}]\n"
            "[tool.setuptools.dynamic]\ndependencies.file = 'deps.txt'\n",
            "deps.txt": "c\n",
            "tests/requirements.txt": "d\n",
            "requirements/lint.in": "e\n",
        },
        set("abcde"),
    ),
    "poetry": (
        {
            "pyproject.toml": "[tool.poetry.dependencies]\npython = '^3.11'\na = '^1.2'\n"
            "b = {path = '../b'}\nc = {version = '*', optional = true}\n"
            "[tool.poetry.group.docs.dependencies]\nd = [{version = '1', python = '<3.12'}]\n"
        },
        set("abcd"),
    ),
    "setuptools": (
        {
            "setup.py": "NEEDS = ['a']\nsetup(install_requires=NEEDS, tests_require=['b'])\n",
            "setup.cfg": "[options.extras_require]\nfast =\n  c\n  d; os_name == 'nt'\n",
        },
        set("abcd"),
    ),
}


@pytest.mark.parametrize(("files", "names"), CASES.values(), ids=CASES)
def test_every_way_of_declaring_is_read(repo, files, names):
    repo.commit({"app.py": "", **files})
    with job_of(repo) as job:
        assert job.head.layout.projects[""].manifest.dependencies.names == names
