"""A review runs Django's own `makemigrations` on both sides."""

import socket
import sys

import pytest

from diffproof_bot.evidence.migrations import check
from tests.bot.review.test_unittest import DJANGO
from tests.bot.rig.reviews import review, said
from tests.checks.integrity.migration_rig import migration, placed

MODELS = """
    from django.db import models

    from shop.limits import CODE_LENGTH


    class Book(models.Model):
        id = models.AutoField(primary_key=True)
        title = models.CharField(max_length=10)
        code = models.CharField(max_length=CODE_LENGTH)
        pending = models.CharField(max_length=99)

        class Meta:
            db_table = "books"
"""
FIELDS = "".join(
    f"('{name}', models.CharField(max_length=10))," for name in ("title", "code", "pending")
)
KEY = "('id', models.AutoField(primary_key=True, serialize=False))"
CREATE = f"migrations.CreateModel('Book', [{KEY}, {FIELDS}], {{'db_table': 'books'}})"
SITE = {name: DJANGO[name] for name in ("manage.py", "settings.py")} | placed(
    "shop",
    {
        "__init__.py": "",
        "limits.py": "CODE_LENGTH = 10\n",
        "views.py": "PAGE = 1\n",
        "models.py": MODELS,
        "migrations/__init__.py": "",
        "migrations/0001_a.py": migration(operations=CREATE),
    },
)
# As a driver does, it connects on the first query.
SERVER = """
    import socket
    from django.db.backends.sqlite3 import base

    class DatabaseWrapper(base.DatabaseWrapper):
        vendor = "server"

        def get_new_connection(self, parameters):
            return socket.create_connection(("127.0.0.1", {port}))
"""


@pytest.fixture
def site(repo, bubblewrap, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    repo.commit(SITE)
    return repo


def lengthen_the_title(repo):
    repo.replace("shop/models.py", "(max_length=10)", "(max_length=20)")


def test_only_what_is_new_is_reported_and_each_thing_once(site):
    lengthen_the_title(site)
    site.replace("shop/models.py", "=99)\n", "=99)\n    pages = models.IntegerField()\n")
    site.replace("shop/models.py", '"books"\n', '"books"\n        ordering = ["title"]\n')
    site.write({"shop/limits.py": "CODE_LENGTH = 12\n"})
    run = review(site, only="integrity")
    found = {finding["line"]: finding for finding in run.findings}
    assert (run.code, run.codes, sorted(found)) == (1, ["MIG003"] * 4, [8, 9, 11, 15])
    assert "Alter field title on book" in found[8]["message"]
    assert (found[8]["check"], found[8]["in_diff"]) == ("integrity", True)
    assert found[9]["cause"][0]["path"] == "shop/limits.py"
    assert found[11]["message"].startswith("No migration adds")


def test_a_migrated_change_passes_without_a_database_server(site):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = SERVER.format(port=closed.getsockname()[1])
        site.replace("settings.py", "django.db.backends.sqlite3", "engine")
        site.commit({"engine/__init__.py": "", "engine/base.py": server})
        lengthen_the_title(site)
        alter = "migrations.AlterField('book', 'title', models.CharField(max_length=20))"
        site.write(placed("shop", {"migrations/0002_b.py": migration("0001_a", operations=alter)}))
        run = review(site, only="integrity")
    assert (run.code, run.findings) == (0, [])
    assert "makemigrations" not in said(run)


@pytest.mark.parametrize("side", ["head", "base"])
def test_settings_that_do_not_load_get_a_note_and_no_gap(site, side):
    site.commit({"settings.py": "import os\nKEY = os.environ['KEY']\n"})
    site.write({"settings.py": SITE["settings.py"]} if side == "base" else {})
    lengthen_the_title(site)
    run = review(site, only="integrity")
    assert (run.json["verdict"], run.findings) == ("pass", [])
    assert f"could not run for manage.py at the {side}: KeyError: 'KEY'" in said(run)


def test_without_manage_py_pytests_settings_serve_and_no_fix_claims_the_finding(site):
    site.commit({"manage.py": None, "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = settings\n"})
    lengthen_the_title(site)
    site.write({"shop/views.py": "import os\n\nPAGE = 1\n"})
    run = review(site, only="integrity,lint", fixes=True)
    prints = {finding["code"]: finding["fingerprint"] for finding in run.findings}
    assert sorted(prints) == ["F401", "MIG003"]
    assert [fix["findings"] for fix in run.json["fixes"]] == [[prints["F401"]]]


def test_it_runs_only_where_it_is_wanted_and_can_matter(site, monkeypatch):
    monkeypatch.setattr(check, "pending_operations", lambda *_: pytest.fail("It ran"))
    site.write({"shop/views.py": "PAGE = 2\n", "shop/limits.py": "CODE_LENGTH = 10  # Short.\n"})
    assert review(site, only="integrity").code == 0
    lengthen_the_title(site)
    assert review(site, only="lint").code == 0
    for section in ("integrity", "sandbox"):
        site.write({"diffproof.toml": f"{section}.enabled = false\n"})
        assert review(site, only="integrity").code == 0
    site.write({"diffproof.toml": None, "manage.py": None})
    assert review(site, only="integrity").code == 0
