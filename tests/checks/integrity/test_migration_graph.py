"""MIG001 and MIG002: the shape of Django's and Alembic's histories."""

from tests.checks.integrity.migration_rig import about, judged, migration, placed, revision

A, B, C, D = (f"migrations/{name}.py" for name in ("0001_a", "0002_b", "0002_c", "0003_d"))
SQUASH = "migrations/0001_squashed.py"
APP = {"__init__.py": "", "migrations/__init__.py": "", A: migration(), B: migration("0001_a")}
FORKED = {C: migration("0001_a")}
SQUASHED = {SQUASH: migration(replaces=["0001_a", "0002_b"])}
CONFIG = """
    from django.apps import AppConfig
    class Config(AppConfig):
        name = "APP"
        label = "APP_label"
"""
LABELLED = {"apps.py": CONFIG, B: migration(("APP_label", "0001_a"))}
ELSEWHERE = {"schema/__init__.py": "", "schema/0001_a.py": migration()}

DJANGO = {
    "line": ({}, {D: migration("0002_b")}, []),
    "fork": ({}, FORKED, [f"MIG001 {C}:5"]),
    "second_root": ({}, {C: migration()}, [f"MIG001 {C}:4"]),
    "merged": ({}, FORKED | {D: migration("0002_b", "0002_c")}, []),
    "merge_deleted": (FORKED | {D: migration("0002_b", "0002_c")}, {D: None}, [f"MIG001 {C}:5"]),
    "old_fork": (FORKED, {D: migration("0002_c")}, []),
    "third_leaf": (FORKED, {D: migration("0001_a")}, [f"MIG001 {D}:5"]),
    "runs_before": ({}, {C: migration("0001_a", run_before=["0002_b"])}, []),
    "squashed": ({}, SQUASHED | {D: migration("0002_b")}, []),
    "squash_cleaned": (SQUASHED | {D: migration("0002_b")}, {A: None, B: None}, []),
    "fork_in_squash": (
        SQUASHED | {D: migration("0001_squashed")},
        {C: migration("0002_b")},
        [f"MIG001 {C}:5"],
    ),
    "replaces_dropped": (
        SQUASHED | {D: migration("0002_b")},
        {A: None, B: None, SQUASH: migration()},
        [f"MIG002 {D}:5"],
    ),
    "labelled": (LABELLED, {D: migration(("APP_label", "0002_b"))}, []),
    "labelled_fork": (LABELLED, {C: migration(("APP_label", "0001_a"))}, [f"MIG001 {C}:5"]),
    "relabelled": ({}, {"apps.py": CONFIG}, [f"MIG002 {B}:5"]),
    "computed_label": (
        LABELLED | {"apps.py": CONFIG.replace('"APP_label"', 'name + "_label"')},
        {D: migration(("APP_label", "0002_b"))},
        [],
    ),
    "cycle": ({}, {A: migration("0002_b")}, [f"MIG001 {A}:5"]),
    "cycle_across": (
        {},
        {D: migration("0002_b", ("line", "0002_b"), run_before=[("line", "0001_a")])},
        [f"MIG001 {D}:5"],
    ),
    "never_committed": ({}, {D: migration("0002_c")}, [f"MIG002 {D}:5"]),
    "deleted": ({}, {A: None}, [f"MIG002 {B}:5"]),
    "renamed": ({D: migration("0002_b")}, {B: None, C: APP[B]}, [f"MIG002 {D}:5"]),
    "old_orphan": ({D: migration("0002_c")}, {D: "# Edited.\n" + migration("0002_c")}, []),
    "other_app": ({}, {D: migration("0002_b", ("line", "0009_z"))}, [f"MIG002 {D}:5"]),
    "outside": ({}, {D: migration("0002_b", ("auth", "0012_x"), ("line", "__first__"))}, []),
    "computed": ({}, {C: migration().replace("dependencies = []", "dependencies = f()")}, []),
    "extended": ({}, {C: migration() + "    dependencies += [('APP', '0002_b')]\n"}, []),
    "not_loaded": ({}, {"migrations/_draft.py": migration("0001_a")}, []),
    "tests": ({}, FORKED, []),
}

ONE, TWO, THREE, FOUR = (f"versions/{name}.py" for name in ("one", "two", "three", "four"))
FOLDER = {"env.py": "", ONE: revision("a"), TWO: revision("b", "a")}
TWO_HEADS = {THREE: revision("c", "a")}
ALEMBIC = {
    "line": ({}, {THREE: revision("c", "b")}, []),
    "fork": ({}, TWO_HEADS, [f"MIG001 {THREE}:4"]),
    "merged": ({}, TWO_HEADS | {FOUR: revision("d", ("b", "c"))}, []),
    "old_fork": (TWO_HEADS, {FOUR: revision("d", "c")}, []),
    "only_depends": ({}, {THREE: revision("c", "a", depends_on="b")}, [f"MIG001 {THREE}:4"]),
    "second_root": ({}, {THREE: revision("c")}, [f"MIG001 {THREE}:4"]),
    "third_root": ({THREE: revision("c")}, {FOUR: revision("d")}, []),
    "fork_among_roots": ({THREE: revision("c")}, {FOUR: revision("d", "a")}, [f"MIG001 {FOUR}:4"]),
    "labelled_root": ({}, {THREE: revision("c", branch_labels=("x",))}, []),
    "labelled_fork": ({}, {THREE: revision("c", "a", branch_labels="x")}, []),
    "fork_in_branch": (
        {ONE: revision("a", branch_labels="x")},
        TWO_HEADS,
        [f"MIG001 {THREE}:4"],
    ),
    "other_database": ({}, {"audit/one.py": revision("a"), "audit/two.py": revision("z", "a")}, []),
    "subfolder": ({}, {"versions/new/c.py": revision("c", "a")}, ["MIG001 versions/new/c.py:4"]),
    "duplicate": ({}, {THREE: revision("b", "a")}, [f"MIG001 {THREE}:4"]),
    "cycle": ({}, {ONE: revision("a", "b")}, [f"MIG001 {ONE}:4"]),
    # Other folders have a revision `c`, which this one's `env.py` does not load.
    "never_committed": ({}, {FOUR: revision("d", "c")}, [f"MIG002 {FOUR}:5"]),
    "deleted": ({}, {ONE: None}, [f"MIG002 {TWO}:5"]),
    "new_id": ({}, {ONE: revision("z")}, [f"MIG002 {TWO}:5"]),
    "file_renamed": ({}, {ONE: None, FOUR: FOLDER[ONE]}, []),
    "needs_a_label": (
        {ONE: revision("a", branch_labels="x")},
        {THREE: revision("c", "b", depends_on="x")},
        [],
    ),
    "computed_id": ({}, {ONE: FOLDER[ONE].replace("'a'", "name()")}, []),
    "unparsable": ({}, {THREE: revision("c", "b") + "(", FOUR: revision("d", "c")}, []),
}


def test_djangos_histories(repo):
    run = judged(repo, DJANGO, APP)
    assert "0002_b, 0002_c" in about(run, "fork")["message"]
    assert (
        about(run, "renamed")["cause"][0]["message"] == "`renamed.0002_b` is now `renamed.0002_c`"
    )
    assert about(run, "merge_deleted")["cause"][0]["path"] == f"merge_deleted/{D}"


def test_alembics_histories(repo):
    run = judged(repo, ALEMBIC, FOLDER)
    assert "alembic merge heads" in about(run, "fork")["message"]
    assert about(run, "new_id")["cause"][0]["message"] == "`a` is now `z`"


def test_migration_modules_say_whose_a_folder_is(repo):
    settings = {"settings.py": 'MIGRATION_MODULES = {"sites": "own.schema", "auth": None}\n'}
    repo.commit(settings | placed("own", ELSEWHERE))
    repo.write({"own/schema/0002_b.py": migration(("sites", "0001_a"))})
    assert repo.check(only="integrity").codes == []
    repo.write({"own/schema/0002_b.py": migration(("sites", "0001_z"))})
    assert repo.check(only="integrity").errors == ["own/schema/0002_b.py:5"]


def test_a_deleted_app_is_missed_unless_it_is_still_installed(repo):
    follower = placed("shop", APP | {B: migration("0001_a", ("stock", "0002_b"))})
    repo.commit(follower | placed("stock", APP) | {"settings.py": 'INSTALLED_APPS = ["stock"]\n'})
    repo.git("rm", "-r", "stock")
    assert "MIG002" not in repo.check(only="integrity").codes
    repo.write({"settings.py": "INSTALLED_APPS = []\n"})
    assert repo.check(only="integrity").errors == [f"shop/{B}:5"]


def test_a_parent_that_git_ignores_is_missing(repo):
    repo.commit(placed("shop", APP) | {".gitignore": "0002_c.py\n"})
    repo.write(placed("shop", {C: migration("0002_b"), D: migration("0002_c")}))
    assert repo.check(only="integrity").errors == [f"shop/{D}:5"]


def test_an_installed_package_may_have_the_parent(repo):
    locations = "[alembic]\nversion_locations = %(here)s/db/versions\n"
    repo.commit(placed("db", FOLDER) | {"alembic.ini": locations})
    repo.write(placed("db", {THREE: revision("c", ("b", "theirs"))}))
    assert repo.check(only="integrity").codes == ["MIG002"]
    repo.write({"alembic.ini": f"{locations}    plugin.db:versions\n"})
    assert repo.check(only="integrity").codes == []


def test_old_problems_outlast_a_move_and_are_listed_without_a_base(repo):
    repo.commit(placed("db", FOLDER | TWO_HEADS) | placed("shop", APP | {D: migration("0002_c")}))
    assert repo.check("--all", only="integrity").codes == ["MIG001", "MIG002"]
    (repo.root / "src").mkdir()
    repo.git("mv", "db", "shop", "src")
    assert repo.check(only="integrity").codes == []
