"""The versions that uv.lock or poetry.lock has chosen."""

from collections import Counter
from collections.abc import Iterator

from packaging.requirements import Requirement

from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.project.manifest import read_toml
from diffproof.tables import dig, items, strings, table_of
from diffproof_bot.sandbox.environments.needs import parsed

_NAMES = ("uv.lock", "poetry.lock")


def locked_versions(snapshot: Snapshot, folder: str, name: str | None) -> Iterator[Requirement]:
    """From the project's own lock file, or that of a workspace above that lists it."""
    for above in (folder, *paths.ancestors(folder)):
        for path in (paths.join(above, file) for file in _NAMES):
            packages = items(read_toml(snapshot, path).get("package"))
            if packages and (above == folder or any(dig(one, "name") == name for one in packages)):
                return _pins(packages, path)
    return iter(())


def _pins(packages: list[object], path: str) -> Iterator[Requirement]:
    versions = Counter(str(dig(package, "name")) for package in packages)
    for package in packages:
        name, source = str(dig(package, "name")), table_of(dig(package, "source"))
        if source and "registry" not in source and source.get("type") != "legacy":
            continue
        pin = f"{name}=={dig(package, 'version')}"
        markers = strings(dig(package, "resolution-markers") or dig(package, "markers"))
        if versions[name] == 1:
            yield parsed(pin, path)
        elif markers:
            yield parsed(f"{pin} ; {' or '.join(f'({one})' for one in markers)}", path)
