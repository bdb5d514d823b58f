from tests.support import make_venv


def manifest(name, *dependencies, extra=""):
    return f'[project]\nname = "{name}"\ndependencies = {list(dependencies)}\n{extra}'


def test_a_change_in_one_project_is_seen_by_those_that_import_it(repo):
    use = "from common.money import cents\ncents(1)\n"
    repo.commit(
        {
            "libs/common/pyproject.toml": manifest("acme-common"),
            "libs/common/src/common/__init__.py": "",
            "libs/common/src/common/money.py": "def cents(x): ...\n",
            "apps/api/pyproject.toml": manifest("api", "acme-common", extra="[tool.pyright]"),
            "apps/api/main.py": use,
            "apps/cron/pyproject.toml": manifest("cron"),
            "apps/cron/main.py": use,
        }
    )
    repo.write({"libs/common/src/common/money.py": "def cents(x, currency): ...\n"})
    run = repo.check(only="type")
    assert run.errors == ["apps/api/main.py:2", "apps/cron/main.py:2"]
    assert run.findings[0]["cause"][0]["path"] == "libs/common/src/common/money.py"


def test_a_namesake_in_another_project_does_not_replace_a_deleted_package(repo):
    for name in ("api", "worker"):
        files = {"pyproject.toml": manifest(name), "app/__init__.py": "", "run.py": "import app\n"}
        repo.write({f"{name}/{path}": text for path, text in files.items()})
    repo.commit()
    repo.write({"worker/app/__init__.py": None})
    assert repo.check(only="type").errors == ["worker/run.py:1"]


def test_a_package_may_move_to_another_project(repo):
    repo.commit(
        {
            "api/pyproject.toml": manifest("api"),
            "api/run.py": "from shared import X\n",
            "api/shared/__init__.py": "X = 1\n",
            "lib/pyproject.toml": manifest("lib"),
        }
    )
    repo.git("mv", "api/shared", "lib/shared")
    run = repo.check(only="type")
    assert (run.findings, run.notes) == ([], [])


def test_each_project_has_its_own_environment_and_python(repo):
    for name, signature, python in (("old", "a", "3.9"), ("new", "a, b", "3.12")):
        extra = f'requires-python = ">={python}"'
        repo.commit({f"{name}/pyproject.toml": manifest(name, extra=extra)})
        make_venv(repo.root / name / ".venv", {"dep.py": f"def call({signature}): ...\n"})
        repo.write({".git/info/exclude": ".venv\n"})
    source = "import dep\ndep.call(1)\ntype X = int\n"
    repo.write({"old/a.py": source, "new/a.py": source})
    assert repo.check().errors == ["new/a.py:2", "old/a.py:3"]


def test_the_nearest_diffproof_settings_govern(repo):
    lenient = manifest("lenient", extra='[tool.diffproof]\nseverity = { F821 = "warning" }')
    repo.commit({"lenient/pyproject.toml": lenient, "template/pyproject.toml": "{{ not toml"})
    repo.write({"lenient/a.py": "print(x)\n", "b.py": "print(y)\n"})
    run = repo.check(only="lint")
    assert (run.warnings, run.errors) == (["lenient/a.py:1"], ["b.py:1"])
