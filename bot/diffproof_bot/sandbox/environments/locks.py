"""The versions that uv.lock or poetry.lock has chosen."""

from collections import Counter
from collections.abc import Iterator

from packaging.requirements import Requirement

from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.project.locks import Locked, read_lock
from diffproof_bot.sandbox.environments.needs import parsed

_NAMES = ("uv.lock", "poetry.lock")


def locked_versions(snapshot: Snapshot, folder: str, name: str | None) -> Iterator[Requirement]:
    """From the project's own lock file, or that of a workspace above that lists it."""
    for above in (folder, *paths.ancestors(folder)):
        for path in (paths.join(above, file) for file in _NAMES):
            packages = read_lock(snapshot, path).packages if path in snapshot else []
            if packages and (above == folder or any(one.name == name for one in packages)):
                return _pins(packages, path)
    return iter(())


def _pins(packages: list[Locked], path: str) -> Iterator[Requirement]:
    versions = Counter(package.name for package in packages)
    for package in (each for each in packages if not each.address):
        pin = f"{package.name}=={package.version}"
        if versions[package.name] == 1:
            yield parsed(pin, path)
        elif package.markers:
            yield parsed(f"{pin} ; {' or '.join(f'({one})' for one in package.markers)}", path)
