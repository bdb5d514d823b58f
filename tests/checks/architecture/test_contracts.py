import random
import sys
from pathlib import Path

import pytest

from tests.support import assert_refused

MODULES = ["__init__", "api/__init__", "api/views", "core/__init__", "core/rules", "db", "util"]
LAYERS = 'type = "layers"\nlayers = ["shop.api", "shop.core", "shop.db"]'


@pytest.fixture
def shop(repo):
    def start(contract, **modules):
        repo.write({f"src/shop/{name}.py": "" for name in MODULES})
        repo.write({"diffproof.toml": f"[[architecture.contracts]]\n{contract}\n"})
        edit(**modules)
        repo.commit()

    def edit(**modules):
        repo.write(
            {f"src/shop/{name.replace('__', '/')}.py": text for name, text in modules.items()}
        )
        return repo.check(only="architecture")

    start.edit = edit
    return start


def chains(run):
    return [(f["path"][9:], f["message"].split("\n")[0].rpartition(": ")[2]) for f in run.findings]


@pytest.mark.parametrize(
    "statement",
    [
        "import shop.api.views",
        "from shop.api import views as pages",
        "from .api.views import page",
        "def late():\n    from shop.api.views import *",
    ],
)
def test_a_lower_layer_may_not_import_a_higher_one(shop, statement):
    shop(LAYERS, api__views="import shop.db")
    run = shop.edit(db=statement)
    assert (run.code, run.codes) == (1, ["IMP001"])
    assert chains(run) == [("db.py", "shop.db -> shop.api.views")]


def test_an_indirect_chain_is_blamed_on_the_import_that_the_change_added(shop):
    shop(LAYERS, db="import shop.util", core__rules="import shop.util", glue="import shop.api")
    run = shop.edit(util="import os\nimport shop.glue")
    assert run.errors == ["src/shop/util.py:2"]
    assert "-> shop.util -> shop.glue -> shop.api" in run.findings[0]["message"]


def test_a_broken_contract_does_not_block_but_cannot_get_worse(shop):
    old = "from shop.api.views import page, form\n"
    shop(LAYERS, db=old)
    split = "import os\nfrom shop.api.views import form\nfrom shop.api.views import page\n"
    run = shop.edit(db=split)
    assert (run.findings, run.json["existing"]) == ([], 1)
    assert shop.edit(db=old + "import shop.core").errors == ["src/shop/db.py:2"]
    assert shop.edit(db=old + "from shop.api.views import more").errors == ["src/shop/db.py:2"]
    assert shop.edit(db="").json["fixed"] == 1


def test_an_old_breach_stays_old_when_it_moves(shop, repo):
    source = "from shop.api.views import page\nprint(page)\n"
    shop(LAYERS, core__rules=source)
    assert shop.edit(core__rules="x = 1\n", core__moved=source).findings == []
    assert shop.edit(core__rules=None).findings == []
    repo.git("mv", "src/shop/api", "src/shop/web")
    repo.replace("diffproof.toml", "shop.api", "shop.web")
    assert shop.edit(core__moved=source.replace("api", "web")).findings == []


def test_an_old_breach_may_be_split_but_not_copied(shop):
    shop(LAYERS, core__rules="from shop.api.views import page, form\n")
    half = "from shop.api.views import form\n"
    assert shop.edit(core__more=half).errors == ["src/shop/core/more.py:1"]
    assert shop.edit(core__rules="from shop.api.views import page\n").findings == []


def test_moving_a_module_into_a_lower_layer_breaks_the_contract(shop):
    source = "from shop.api import views\nprint(views)\n"
    shop(LAYERS, api__helper=source)
    assert shop.edit(api__helper=None, core__helper=source).errors == ["src/shop/core/helper.py:1"]


def test_forbidden_covers_third_parties(shop):
    contract = 'type = "forbidden"\nsource_modules = "shop.core"\nforbidden_modules = "django.db"'
    shop(contract, util="from django.db import models")
    run = shop.edit(core__rules="import django.utils\nfrom .. import util")
    assert chains(run) == [("core/rules.py", "shop.core.rules -> shop.util -> django.db.models")]


def test_only_a_new_cycle_at_load_time_is_reported(shop):
    lazy = "def late():\n    import shop.util\n"
    shop('type = "acyclic"', util="import shop.db", one="import shop.two", two="import shop.one")
    assert shop.edit(db=lazy + "if TYPE_CHECKING:\n    import shop.util").findings == []
    assert chains(shop.edit(db="import shop.util")) == [
        ("db.py", "shop.db -> shop.util -> shop.db")
    ]


def test_hoisting_a_lazy_import_closes_a_cycle(shop):
    shop('type = "acyclic"', util="import shop.db", db="def late():\n    import shop.util\n")
    assert shop.edit(db="import shop.util\ndef late(): ...\n").errors == ["src/shop/db.py:1"]


def test_exhaustive_layers_notice_a_new_module(shop):
    shop('type = "layers"\ncontainers = "shop"\nlayers = ["api", "core", "db"]\nexhaustive = true')
    assert shop.edit(extra="x = 1").errors == ["src/shop/extra.py:1"]


def test_a_contract_that_names_no_module_is_an_error_unless_the_change_removed_it(shop, repo):
    shop(LAYERS)
    run = shop.edit(db=None)
    assert (run.code, run.warnings, run.codes) == (0, ["diffproof.toml:3"], ["IMP006"])
    repo.git("checkout", "--", ".")
    repo.replace("diffproof.toml", "shop.core", "shop.cor")
    assert_refused(shop.edit(), "`shop.cor`, which is no module", "did you mean `shop.core`?")


def test_removing_the_last_ignored_import_warns_once(shop, repo):
    shop(LAYERS + '\nignore_imports = ["shop.db -> shop.api"]', db="import shop.api")
    assert shop.edit(db="").warnings == ["diffproof.toml:4"]
    repo.commit()
    assert shop.edit(db="x = 1").findings == []


@pytest.mark.parametrize(
    ("contract", "words"),
    [
        ('type = "layers"', "needs `layers`"),
        ('type = "acyclic"\nlayers = ["a"]', "`layers` means nothing"),
        ('type = "layers"\nlayer = ["a"]', "did you mean `layers`?"),
        ('type = "acyclic"\nignore_imports = ["a"]', "importer -> imported"),
    ],
)
def test_a_malformed_contract_is_refused(repo, contract, words):
    repo.write({"diffproof.toml": f"[[architecture.contracts]]\n{contract}\n"})
    assert_refused(repo.check(), words)


@pytest.mark.parametrize("file", [".importlinter", "setup.cfg", "pyproject.toml"])
def test_import_linters_settings_are_read_and_what_we_lack_is_named(repo, file):
    ini = """
        [importlinter]
        root_package = shop
        exclude_type_checking_imports = True
        [importlinter:contract:1]
        name = Apart
        type = independence
        modules =
            shop.a
            shop.b
        from_the_future = 1
        [importlinter:contract:2]
        name = Ours
        type = homemade
    """
    toml = """
        [tool.importlinter]
        root_packages = ["shop"]
        exclude_type_checking_imports = true
        contracts = [
          {name = "Apart", type = "independence", modules = ["shop.*"], from_the_future = 1},
          {name = "Ours", type = "homemade"},
        ]
    """
    repo.commit({file: toml if "toml" in file else ini, "shop/a.py": "", "shop/b.py": ""})
    repo.write({"shop/a.py": "import shop.b", "shop/b.py": "if TYPE_CHECKING:\n import shop.a"})
    run = repo.check(only="architecture")
    assert run.errors == ["shop/a.py:1"]
    assert "`from_the_future`" in run.notes[0]
    assert "`homemade`" in run.notes[0]


IMPORT_LINTER_CONTRACTS = {
    "layers": "layers =\n shop.a\n shop.b | shop.c\n (shop.absent)\n shop.d",
    "layers in containers": "containers =\n shop.a\n shop.b\nlayers =\n x\n y",
    "forbidden": "source_modules = shop.d\nforbidden_modules =\n shop.a.x\n shop.b",
    "forbidden directly": "source_modules = shop.d\nforbidden_modules = shop.*\n"
    "allow_indirect_imports = true",
    "independence": "modules =\n shop.a\n shop.b\nignore_imports = shop.a.* -> shop.b.**\n"
    "unmatched_ignore_imports_alerting = none",
    "acyclic_siblings": "ancestors = shop",
    "protected": "protected_modules = shop.d\nallowed_importers = shop.a",
}


@pytest.mark.parametrize("seed", range(12))
def test_each_contract_is_broken_exactly_when_import_linter_says_so(repo, seed):
    rng = random.Random(seed)
    modules = [f"shop.{package}.{leaf}" for package in "abcde" for leaf in ("__init__", "x", "y")]
    files = dict.fromkeys(["shop.__init__", *modules], "")
    for _ in range(rng.randrange(4, 14)):
        importer, imported = rng.sample(modules, 2)
        files[importer] += f"import {imported.removesuffix('.__init__')}\n"
    sections = [
        f"[importlinter:contract:{name}]\nname = {name}\ntype = {name.split()[0]}\n{options}\n"
        for name, options in IMPORT_LINTER_CONTRACTS.items()
    ]
    repo.write({f"{name.replace('.', '/')}.py": text for name, text in files.items()})
    repo.write({".importlinter": "\n".join(["[importlinter]\nroot_package = shop", *sections])})

    theirs = repo.shell(Path(sys.executable).with_name("lint-imports"), "--no-cache").out
    ours = repo.check("--all", only="architecture").out
    for name in IMPORT_LINTER_CONTRACTS:
        verdict = "BROKEN" if f'Contract \\"{name}\\"' in ours else "KEPT"
        assert f"\n{name} {verdict}" in theirs
