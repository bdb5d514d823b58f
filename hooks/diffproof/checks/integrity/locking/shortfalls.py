"""Where a lock falls short of a requirement."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple
from urllib.parse import unquote

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from diffproof.checks.integrity.locking.inputs import RUNTIME, Inputs, Wanted, name_of
from diffproof.checks.ruff import NEWEST_TARGET
from diffproof.project.locks import Lock, Locked
from diffproof.project.manifest import PythonVersion

_PLATFORMS = (
    ("linux", "Linux", "posix"),
    ("darwin", "Darwin", "posix"),
    ("win32", "Windows", "nt"),
)
_REVISION = re.compile(r"git\+\w+://[^/]+/[^@#]+@([^#]+)")
MISSING = "does not have it"


class Shortfall(NamedTuple):
    wanted: Wanted
    fault: str
    """What the lock does, in words."""


def shortfalls(inputs: Inputs, lock: Lock, oldest: PythonVersion) -> Iterator[Shortfall]:
    by_name: dict[str, list[Locked]] = defaultdict(list)
    for package in lock.packages:
        by_name[package.name].append(package)
    for wanted in inputs.wanted:
        requirement, name = wanted.dependency.requirement, name_of(wanted.dependency)
        if requirement is None or name in inputs.exempt or not covers(lock, wanted):
            continue
        locked = by_name[name]
        if marker := requirement.marker:
            holds = [_holds(marker, each) for each in _environments(oldest)]
            # A lock for one platform does not say for which.
            is_settled = not locked and is_recorded(lock, requirement)
            if is_settled or not (any(holds) if inputs.is_universal else all(holds)):
                continue
        if fault := _fault(wanted, requirement, locked):
            yield Shortfall(wanted, fault)


def covers(lock: Lock, wanted: Wanted) -> bool:
    return lock.groups is None or canonicalize_name(wanted.group) in ("", *lock.groups)


def is_recorded(lock: Lock, requirement: Requirement) -> bool:
    """Whether the lock says that it was made from this very requirement."""
    name = canonicalize_name(requirement.name)
    try:
        recorded = [SpecifierSet(text) for other, text in lock.recorded or () if other == name]
    except InvalidSpecifier:
        return True
    return requirement.specifier in recorded


def _fault(wanted: Wanted, requirement: Requirement, locked: list[Locked]) -> str | None:
    if not locked:
        return None if wanted.dependency.is_constraint else MISSING
    if wanted.group == RUNTIME and not any(each.is_runtime for each in locked):
        return "has it only for development"
    if address := requirement.url or wanted.address:
        return _other_revision(address, locked)
    if wanted.dependency.folder is None and not any(_allows(requirement, e) for e in locked):
        return f"has {' and '.join(sorted({str(each.version) for each in locked}))}"
    for extra in sorted(map(canonicalize_name, requirement.extras)):
        is_asked = any(each.extras is None or extra in each.extras for each in locked)
        if not is_asked or all(extra in each.lacked_extras for each in locked):
            return f"lacks its extra `{extra}`"
    return None


def _other_revision(address: str, locked: list[Locked]) -> str | None:
    """Tools write an address in many ways, and some keep only the commit that a tag stood for."""
    if "://" not in address:
        return None
    texts = [unquote(each.address) for each in locked if each.address]
    if not texts:
        return "has it from an index"
    named = [text for text in texts if re.search(r"[?&](?:tag|rev|branch)=|^git \S+ \S+ ", text)]
    revision = _REVISION.match(address)
    is_other = revision and named and not any(revision[1] in text for text in named)
    return "has another revision" if is_other else None


def _allows(requirement: Requirement, locked: Locked) -> bool:
    try:
        return requirement.specifier.contains(Version(locked.version or ""), prereleases=True)
    except InvalidVersion:
        return True


def _environments(oldest: PythonVersion) -> Iterator[dict[str, str]]:
    minors = range(oldest[1], max(oldest, NEWEST_TARGET)[1] + 1)
    for minor, (platform, system, family) in product(minors, _PLATFORMS):
        yield {
            "python_version": f"3.{minor}",
            "python_full_version": f"3.{minor}.99",
            "sys_platform": platform,
            "platform_system": system,
            "os_name": family,
            "platform_machine": "arm64" if platform == "darwin" else "x86_64",
        }


def _holds(marker: Marker, environment: dict[str, str]) -> bool:
    try:
        return marker.evaluate(environment)
    except (ValueError, KeyError):
        return False
