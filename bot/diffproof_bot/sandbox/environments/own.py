"""The project's own environment, less every way from it to the checkout."""

import csv
from collections.abc import Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from diffproof.project.environment import Environment
from diffproof.semantic.side import Side
from diffproof_bot.sandbox.environments.runtime import Packages
from diffproof_bot.sandbox.host import parts_of


def own_packages(side: Side, environment: Environment) -> Packages:
    import_path = side.import_path
    outside = import_path.outside_folders(environment)
    entries = [entry for site in environment.site_packages for entry in site.iterdir()]
    hidden = import_path.installed_copies(environment)
    hidden |= {entry for entry in entries if import_path.leads_home(entry, environment)}
    hidden |= {entry for entry in entries if entry.suffix == ".pth" and _only_adds_folders(entry)}
    names = {project.manifest.name for project in side.layout.projects.values()}
    for entry in entries:
        if entry.suffix == ".dist-info" and canonicalize_name(entry.name.split("-")[0]) in names:
            hidden.update(_import_hooks(entry))
    prefix = environment.prefix
    mounts = [*environment.site_packages, *(one for folder in outside for one in _modules(folder))]
    if environment.dedicated:
        mounts += parts_of(prefix.resolve())
    scripts = prefix.resolve() / "bin" if environment.dedicated else None
    return Packages(
        environment.site_packages, scripts, tuple(mounts), frozenset(hidden), tuple(outside)
    )


def _only_adds_folders(file: Path) -> bool:
    """Those that lie outside the checkout are searched all the same."""
    return b"\nimport " not in b"\n" + file.read_bytes()


def _import_hooks(metadata: Path) -> Iterator[Path]:
    """An editable install's .pth files, which may find modules in the checkout by running code."""
    record = metadata / "RECORD"
    lines = record.read_text(errors="replace").splitlines() if record.is_file() else []
    return (
        metadata.parent / row[0] for row in csv.reader(lines) if row and row[0].endswith(".pth")
    )


def _modules(folder: Path) -> Iterator[Path]:
    """Not the whole folder, which may be a checkout with a .env file in it."""
    for entry in folder.iterdir():
        is_package = entry.name.isidentifier() and (entry / "__init__.py").is_file()
        if is_package or entry.suffix in (".py", ".so"):
            yield entry
