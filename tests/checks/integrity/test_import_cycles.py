"""Each case is a package of its own, as it was and with the edit. `@` stands for its name."""

import pytest

ERROR = "class Error(Exception):\n    pass\n"
USES_ERROR = "from @.errors import Error\n\nclass Bad(Error):\n    pass\n"
PLAIN = {"errors.py": ERROR, "config.py": USES_ERROR}
AT_THE_BOTTOM = {"errors.py": ERROR + "from @.config import Bad\n", "config.py": USES_ERROR}
BY_MODULE = {"a.py": "from @ import b\nA = 1\n", "b.py": "from @ import a\nB = 1\n"}
FACTORY = "def create():\n    {}\n\napp = create()\n"

CASES = {
    "from_import": (
        PLAIN,
        {"errors.py": "from @.config import Bad\n" + ERROR},
        "error errors.py:1",
    ),
    "in_a_function": (PLAIN, {"errors.py": ERROR + "def f():\n    from @.config import Bad\n"}, ""),
    "for_types": (
        PLAIN,
        {"errors.py": "import typing\nif typing.TYPE_CHECKING:\n    import @.config\n" + ERROR},
        "",
    ),
    "caught": (
        PLAIN,
        {
            "errors.py": "try:\n    from @.config import Bad\nexcept ImportError:\n    pass\n"
            + ERROR
        },
        "",
    ),
    "wrong_handler": (
        PLAIN,
        {"errors.py": "try:\n    from @.config import Bad\nexcept KeyError:\n    pass\n" + ERROR},
        "error errors.py:2",
    ),
    "conditional": (PLAIN, {"errors.py": "if input():\n    import @.config\n" + ERROR}, ""),
    "new_read": (BY_MODULE, {"b.py": "from @ import a\nB = a.A\n"}, "error b.py:2"),
    "new_decorator": (BY_MODULE, {"b.py": "from @ import a\n@a.A\ndef f(): ...\n"}, "error b.py:2"),
    "later_read": (BY_MODULE, {"b.py": "from @ import a\ndef f():\n    return a.A\n"}, ""),
    "never_bound": (BY_MODULE, {"b.py": "from @ import a\nB = a.MISSING\n"}, ""),
    "reordered": (
        {**PLAIN, "__init__.py": "from .errors import Error\nfrom .user import X\n"}
        | {"user.py": "from @ import Error\nX = 1\n"},
        {"__init__.py": "from .user import X\nfrom .errors import Error\n"},
        "error user.py:1",
    ),
    "package_sets_the_order": (
        {**PLAIN, "__init__.py": "from . import errors\n"},
        AT_THE_BOTTOM,
        "",
    ),
    "order_never_taken": (
        {"errors.py": ERROR, "main.py": "import @.errors\n"},
        AT_THE_BOTTOM,
        "warning errors.py:3",
    ),
    "worked_before": (
        {**PLAIN, "main.py": "import @.errors\n"},
        AT_THE_BOTTOM,
        "error errors.py:3",
    ),
    "order_taken": ({**PLAIN, "main.py": "import @.config\n"}, AT_THE_BOTTOM, "error errors.py:3"),
    "old_cycle_entered_anew": (
        {**AT_THE_BOTTOM, "main.py": "import @.errors\nimport @.config\n"},
        {"main.py": "import @.config\nimport @.errors\n"},
        "error errors.py:3",
    ),
    "order_lost_from_afar": (
        {**AT_THE_BOTTOM, "setup.py": "import @.errors\n"}
        | {"main.py": "import @.setup\nimport @.config\n"},
        {"setup.py": "X = 1\n"},
        "error errors.py:3",
    ),
    "old_and_edited": (AT_THE_BOTTOM, {"config.py": "import os\nimport @\n" + USES_ERROR}, ""),
    "old_and_renamed": (
        AT_THE_BOTTOM,
        {"config.py": None, "conf.py": USES_ERROR, "errors.py": ERROR + "from @.conf import Bad\n"},
        "",
    ),
    "conftest_sets_the_order": (
        {**AT_THE_BOTTOM, "tests/conftest.py": "import @.errors\n"},
        {"tests/test_it.py": "import @.config\n"},
        "",
    ),
    "django_loads_models_first": (
        {"models.py": "from django.db import models\n" + ERROR, "views.py": "import @.tasks\n"}
        | {"tasks.py": "from @.models import Error\nX = 1\n"},
        {"models.py": "from django.db import models\n" + ERROR + "from @.tasks import X\n"},
        "",
    ),
    "factory": (
        {"main.py": FACTORY.format("pass"), "views.py": "from @.main import app\nX = 1\n"},
        {"main.py": FACTORY.format("from @.views import X")},
        "error main.py:2",
    ),
    "function_called_elsewhere": (
        {
            "main.py": "from @.tools import make\napp = make()\n",
            "tools.py": "def make():\n    pass\n",
        }
        | {"views.py": "from @.main import app\n"},
        {"tools.py": "def make():\n    from @ import views\n"},
        "error views.py:1",
    ),
    "script_is_loaded_twice": (
        {"main.py": "app = 1\nif __name__ == '__main__':\n    pass\n"},
        {"main.py": "app = 1\nfrom @.views import X\nif __name__ == '__main__':\n    pass\n"}
        | {"views.py": "from @.main import app\nX = 1\n"},
        "error main.py:2",
    ),
    "compiled_submodule": (
        {},
        {
            "__init__.py": "from . import a\nfrom . import _native\n",
            "a.py": "from . import _native\n",
        },
        "",
    ),
    "module_getattr": (
        PLAIN,
        {"errors.py": "def __getattr__(name): ...\nimport @.config\n" + ERROR},
        "",
    ),
    "unparsable": (PLAIN, {"errors.py": "from @.config import Bad\ndef (\n"}, ""),
}


def files(name, written):
    return {
        f"{name}/{path}": text and text.replace("@.", f"{name}.").replace(" @", f" {name}")
        for path, text in written.items()
    }


def cycles(run):
    return [finding for finding in run.findings if finding["code"] == "LOAD001"]


@pytest.mark.parametrize("options", [[], ["--exhaustive"]])
def test_only_cycles_that_raise_are_reported(repo, options):
    for name, (base, _, _) in CASES.items():
        repo.write(files(name, {"__init__.py": "", **base}))
    repo.commit()
    for name, (_, head, _) in CASES.items():
        repo.write(files(name, head))
    found = cycles(repo.check(*options, only="integrity"))
    assert sorted(f"{f['path']}:{f['line']} {f['severity']}" for f in found) == sorted(
        f"{name}/{expected.split()[1]} {expected.split()[0]}"
        for name, (_, _, expected) in CASES.items()
        if expected
    )
    assert all(finding["in_diff"] or finding["cause"] for finding in found)


def test_the_message_gives_the_way_round(repo):
    repo.commit(files("shop", {"__init__.py": "", **PLAIN}))
    repo.write(files("shop", {"errors.py": "from @.config import Bad\n" + ERROR}))
    (finding,) = cycles(repo.check(only="integrity"))
    assert "Importing `shop.config` first raises ImportError: `Bad`" in finding["message"]
    assert "shop.config -> shop.errors -> shop.config" in finding["message"]
    repo.commit()
    assert len(cycles(repo.check("--all", only="integrity"))) == 1


@pytest.mark.parametrize(("python", "count"), [("3.13", 1), ("3.14", 0)])
def test_annotations_are_lazy_from_python_3_14(repo, python, count):
    manifest = f'[project]\nname = "shop"\nrequires-python = ">={python}"\n'
    repo.commit({"pyproject.toml": manifest, **files("shop", {"__init__.py": "", **BY_MODULE})})
    repo.write(files("shop", {"b.py": "from @ import a\ndef f(x: a.A): ...\n"}))
    assert len(cycles(repo.check(only="integrity"))) == count
