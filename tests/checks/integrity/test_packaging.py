"""Imports held against what the wheel ships. Each case is a project of its own."""

from tests.checks.integrity.test_dependencies import TRY, code, in_folder

LISTED = "[tool.setuptools]\npackages = ['app']"
FOUND = "from setuptools import *\nsetup(name='NAME', packages=find_packages())"
HATCH = "[build-system]\nbuild-backend = 'hatchling.build'\n[tool.hatch.build]\npackages = ['app']"
SUB = code("X = 1", "app/sub/__init__.py")
USE = code("from app.sub import X")


def project(settings=LISTED):
    return {"pyproject.toml": f"[project]\nname = 'NAME'\n{settings}\n", "app/__init__.py": ""}


CASES = {
    "not listed": (project(), SUB | USE, True),
    "relative": (project(), SUB | code("def f():\n    from . import sub"), True),
    "listed too": (
        project(),
        project(LISTED.replace("'app'", "'app', 'app.sub'")) | SUB | USE,
        False,
    ),
    "a test's helper": (project() | code("", "tests/kit.py"), code("import tests.kit"), True),
    "a loose module": (project(), code("", "kit.py") | code("import kit"), True),
    "no __init__": (
        {"setup.py": FOUND, "app/__init__.py": ""},
        code("", "app/sub/x.py") | code("import app.sub.x"),
        True,
    ),
    "__init__ removed": (
        {"setup.py": FOUND, "app/__init__.py": ""}
        | SUB
        | code("", "app/sub/x.py")
        | code("import app.sub.x"),
        dict.fromkeys(SUB),
        True,
    ),
    "became a package": (
        project() | USE | code("X = 1", "app/sub.py"),
        SUB | {"app/sub.py": None},
        True,
    ),
    "excluded": (project(HATCH) | SUB | USE, project(f"{HATCH}\nexclude = ['sub']"), True),
    "excluded, and unused": (project(HATCH) | SUB, project(f"{HATCH}\nexclude = ['sub']"), False),
    "through src": (
        {"pyproject.toml": "[build-system]", "src/app/__init__.py": ""},
        code("import src.app", "src/app/m.py"),
        True,
    ),
    "as data": (project() | {"MANIFEST.in": "graft app"}, SUB | USE, False),
    "guarded": (project(), SUB | code(TRY.format("import app.sub", "pass")), False),
    "typing": (project(), SUB | code("if TYPE_CHECKING:\n    import app.sub"), False),
    "from a test": (project(), SUB | code("import app.sub", "app/test_m.py"), False),
    "old": (
        project() | SUB | USE,
        code("", "app/sub/y.py") | code("import app.sub.y", "app/n.py"),
        False,
    ),
    "not built": (project(""), SUB | USE, False),
    "was computed": (
        {"setup.py": "setup(packages=f())"} | SUB | USE,
        project() | {"setup.py": None},
        False,
    ),
}


def test_faults_and_their_harmless_twins(repo):
    folders = {f"p{number}": name for number, name in enumerate(CASES)}
    for step in (0, 1):
        repo.commit()
        for folder, name in folders.items():
            repo.write(in_folder(folder, CASES[name][step]))
    findings = [f for f in repo.check(only="integrity").findings if f["code"] == "PKG001"]
    found = [folders[each["path"].split("/")[0]] for each in findings]
    assert sorted(found) == sorted(name for name, case in CASES.items() if case[2])


def test_an_untouched_importer_gets_its_cause(repo):
    repo.commit(project() | USE | code("X = 1", "app/sub.py"))
    repo.write(SUB | {"app/sub.py": None})
    [found] = repo.check(only="integrity").findings
    assert (found["path"], found["cause"][0]["path"]) == ("app/m.py", "app/sub/__init__.py")
