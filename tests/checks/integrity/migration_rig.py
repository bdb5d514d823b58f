"""Django apps and Alembic folders in few words, and many cases in one repository."""

import textwrap
from collections import defaultdict


def migration(*parents, operations="", **more):
    """A parent is a name in the same app, or a pair. `APP` stands for the case's folder."""
    lists = {"dependencies": parents, **more}
    body = "".join(
        f"    {name} = {[('APP', one) if isinstance(one, str) else one for one in links]}\n"
        for name, links in lists.items()
    )
    return (
        "from django.db import migrations, models\n\n\n"
        f"class Migration(migrations.Migration):\n{body}    operations = [{operations}]\n"
    )


def revision(name, parent=None, upgrade="pass", **more):
    values = "".join(f"{key} = {value!r}\n" for key, value in more.items())
    return (
        "import sqlalchemy as sa\nfrom alembic import op\n\n"
        f"revision: str = {name!r}\ndown_revision: str | None = {parent!r}\n{values}\n\n"
        f"def upgrade():\n{textwrap.indent(textwrap.dedent(upgrade), '    ')}\n"
    )


def placed(folder, files):
    return {
        f"{folder}/{path}": text and textwrap.dedent(text).replace("APP", folder)
        for path, text in files.items()
    }


def judged(repo, cases, common):
    """Each case is its files at the base, its edits, and the findings that it should get."""
    for folder, (before, _, _) in cases.items():
        repo.write(placed(folder, common | before))
    repo.commit()
    for folder, (_, after, _) in cases.items():
        repo.write(placed(folder, after))
    repo.git("add", "-A")
    run = repo.check(only="integrity")
    expected = {folder: sorted(case[2]) for folder, case in cases.items() if case[2]}
    for found in map(by_folder, (run, repo.check("--exhaustive", only="integrity"))):
        wrong = {name: found.get(name) for name in cases if found.get(name) != expected.get(name)}
        assert not wrong, wrong
    return run


def by_folder(run):
    found = defaultdict(list)
    for finding in run.findings:
        if finding["code"].startswith("MIG"):
            folder, _, path = finding["path"].partition("/")
            found[folder].append(f"{finding['code']} {path}:{finding['line']}")
    return {folder: sorted(places) for folder, places in found.items()}


def about(run, folder):
    [finding] = [one for one in run.findings if one["path"].startswith(f"{folder}/")]
    return finding
