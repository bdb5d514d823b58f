"""Which requirements each lock file answers for. No lock is parsed to find that out."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import NamedTuple

from packaging.utils import canonicalize_name

from diffproof.errors import SettingsError
from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.project.dependencies import Dependencies, Dependency, address_in
from diffproof.project.locks import is_pylock
from diffproof.project.manifest import Manifest, read_manifest, read_toml
from diffproof.tables import dig, strings, table_of

_COMMANDS = {
    "uv.lock": "uv lock",
    "poetry.lock": "poetry lock",
    "pdm.lock": "pdm lock",
    "Pipfile.lock": "pipenv lock",
}
_HEADER = re.compile(r"(?m)^#\s+(?:\S*/)?(pip-compile|uv pip compile|uv export)\b(.*)")
_LEFT_OUT = re.compile(r"(?m)^# ([\w.-]+)(?:==\S+)?\s*$")
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_NO_INPUT_AFTER = re.compile(r"-[ocb]$|--(?:output|constraint|override|build-con|exclude|config)")
_PIPFILE_SETTINGS = ("source", "requires", "scripts", "pipenv", "pipfile")
_UNSAFE = ("pip", "setuptools", "distribute")
RUNTIME = "default"


@dataclass(frozen=True)
class Wanted:
    dependency: Dependency
    group: str = ""
    """`RUNTIME`, an extra or a group. Empty where the lock has no such parts."""
    address: str = ""
    """A URL or path that the tool's settings give for it."""


class Stated(NamedTuple):
    file: str
    project: str
    key: str


@dataclass
class Inputs:
    command: str
    """What brings the lock up to date."""
    wanted: list[Wanted] = field(default_factory=list[Wanted])
    exempt: set[str] = field(default_factory=set[str])
    """Names that are overridden, or left out on purpose."""
    recorded: dict[Stated, str] = field(default_factory=dict[Stated, str])
    """Values of the `[project]` table that the lock repeats."""
    is_native: bool = False
    """Its tool keeps it for the project as a whole, and notices any change."""
    is_universal: bool = False
    """It covers every platform."""
    is_guessed: bool = False
    """Only the file's name says what it was made from."""


def lock_files(snapshot: Snapshot) -> list[str]:
    """Those that may be one."""
    found = [*snapshot.dependency_files, *filter(is_pylock, snapshot.settings_files)]
    found = [p for p in found if paths.name(p) in _COMMANDS or p.endswith((".txt", ".toml"))]
    return [path for path in found if not paths.is_test(f"{paths.parent(path)}/")]


def inputs_of(snapshot: Snapshot, lock: str) -> Inputs | None:
    if lock not in snapshot:
        return None
    manifest, name = read_manifest(snapshot, paths.parent(lock)), paths.name(lock)
    if name not in _COMMANDS:
        return _compiled(snapshot, lock, manifest)
    inputs = Inputs(_COMMANDS[name], exempt=_overridden(manifest), is_native=True)
    if name == "Pipfile.lock":
        inputs.wanted += _of_a_pipfile(snapshot, manifest)
        return inputs
    inputs.is_universal = True
    members = [manifest, *(_members(snapshot, manifest) if name == "uv.lock" else ())]
    # A workspace's Pythons are those that all of its members allow.
    keys = ["version", *["requires-python"] * (len(members) == 1)] if name == "uv.lock" else []
    for member in members:
        file = paths.join(member.folder, "pyproject.toml")
        for key in keys:
            if isinstance(value := dig(member.pyproject, "project", key), str):
                inputs.recorded[Stated(file, member.name or "", key)] = value
        sources = {**_sources(manifest), **_sources(member)} if name == "uv.lock" else {}
        for each in _of_a_project(member, name):
            inputs.wanted.append(replace(each, address=sources.get(name_of(each.dependency), "")))
    return inputs


def name_of(dependency: Dependency) -> str:
    return canonicalize_name(dependency.requirement.name) if dependency.requirement else ""


def _of_a_project(manifest: Manifest, lock: str) -> Iterator[Wanted]:
    """Less what is declared for another tool than the lock's."""
    own = manifest.dependencies
    tools = dict(table_of(own.pyproject.get("tool")))
    tools.pop("uv" if lock == "poetry.lock" else "poetry", None)
    tools.pop("uv" if lock == "pdm.lock" else "", None)
    own = replace(own, pyproject={**own.pyproject, "tool": tools})
    if dig(own.pyproject, "project", "dependencies") is not None:
        own = replace(own, setup=None, setup_cfg={})
    found = [Wanted(each, RUNTIME) for each in own.to_run()]
    found += (Wanted(each, name) for name in own.extra_names for each in own.extra(name))
    found += (Wanted(each, name) for name in own.group_names for each in own.group(name))
    for name, lines in table_of(dig(tools, "pdm", "dev-dependencies")).items():
        found += (Wanted(each, name) for each in own.lines(lines) if lock == "pdm.lock")
    return (each for each in found if name_of(each.dependency) != manifest.name)


def _of_a_pipfile(snapshot: Snapshot, manifest: Manifest) -> Iterator[Wanted]:
    with suppress(SettingsError):
        table = read_toml(snapshot, paths.join(manifest.folder, "Pipfile"))
        for name in (name for name in table if name not in _PIPFILE_SETTINGS):
            found = manifest.dependencies.in_pipfile(table[name])
            group = RUNTIME if name == "packages" else name
            yield from (Wanted(each, group) for each in found if each.folder is None)


def _members(snapshot: Snapshot, root: Manifest) -> Iterator[Manifest]:
    workspace = dig(root.pyproject, "tool", "uv", "workspace")

    def is_among(folder: str, key: str) -> bool:
        patterns = (paths.join(root.folder, each) for each in strings(dig(workspace, key)))
        return any(
            fnmatchcase(folder, each) and ("**" in each or each.count("/") == folder.count("/"))
            for each in patterns
        )

    for path in sorted(snapshot.settings_files) if workspace else ():
        folder = paths.parent(path)
        is_project = paths.name(path) == "pyproject.toml" and folder != root.folder
        if is_project and is_among(folder, "members") and not is_among(folder, "exclude"):
            member = read_manifest(snapshot, folder)
            if dig(member.pyproject, "tool", "uv", "managed") is not False:
                yield member


def _sources(manifest: Manifest) -> dict[str, str]:
    """A source that is no URL gets a word in its place."""
    sources = table_of(dig(manifest.pyproject, "tool", "uv", "sources")).items()
    return {
        canonicalize_name(name): str(address_in(source) or "elsewhere")
        for name, source in sources
        if not dig(source, "index")
    }


def _overridden(manifest: Manifest) -> set[str]:
    tool, lines = manifest.pyproject.get("tool"), manifest.dependencies.lines
    listed = [dig(tool, "uv", f"{kind}-dependencies") for kind in ("override", "exclude")]
    listed.append(dig(tool, "pdm", "resolution", "excludes"))
    listed.append([*table_of(dig(tool, "pdm", "resolution", "overrides"))])
    return {name_of(each) for texts in listed for each in lines(texts)}


def _compiled(snapshot: Snapshot, lock: str, beside: Manifest) -> Inputs | None:
    """Its first lines name the command that made it."""
    text, files = snapshot.text(lock), Dependencies(snapshot, "", {}, None, {})
    header = _HEADER.search(text, 0, 2000)
    words = re.findall(r"""[^\s='"]+""", header[2]) if header else []
    if any(
        word.startswith(("--only-", "--package", "--script")) and word != "--only-binary"
        for word in words
    ):
        return None
    pairs = list(pairwise(["", *words]))

    def located(names: Iterable[str]) -> list[str]:
        places = ((paths.join(above, name) for above in paths.ancestors(lock)) for name in names)
        return list(
            filter(None, (next(filter(snapshot.__contains__, each), "") for each in places))
        )

    named = [
        word
        for before, word in pairs
        if word.endswith((".in", ".txt", *_MANIFESTS)) and not _NO_INPUT_AFTER.match(before)
    ]
    groups = [word for before, word in pairs if before == "--group" and ":" not in word]
    if named or (header and header[1] == "uv pip compile"):
        sources = located(named)
    elif (sibling := lock.removesuffix(".txt") + ".in") in snapshot:
        sources = [sibling]
    elif header or paths.name(lock) == "pylock.toml":
        sources = located(["pyproject.toml"])[:1]
    else:
        return None
    inputs = Inputs(header[1] if header else "", is_guessed=not header)
    inputs.is_universal = inputs.command == "uv export" or "--universal" in words
    inputs.exempt = {*_UNSAFE, *map(canonicalize_name, [*_LEFT_OUT.findall(text), *words])}
    overrides = located(
        word for before, word in pairs if before.startswith(("--override", "--exclude"))
    )
    inputs.exempt.update(map(name_of, files.in_files(overrides)))
    found = list(files.in_files(each for each in sources if paths.name(each) not in _MANIFESTS))
    projects = [
        read_manifest(snapshot, paths.parent(each))
        for each in sources
        if paths.name(each) in _MANIFESTS
    ]
    for project in projects:
        own = project.dependencies
        extras = own.extra_names if "--all-extras" in words and "--no-extra" not in words else []
        extras += (e for before, word in pairs if before == "--extra" for e in word.split(","))
        found += [*own.to_run(), *(each for name in extras for each in own.extra(name))]
    for project in projects or [beside]:
        found += (each for name in groups for each in project.dependencies.group(name))
        inputs.exempt |= {project.name or "", *_overridden(project), *_sources(project)}
    inputs.wanted = [Wanted(each) for each in found if each.source != lock]
    return inputs
