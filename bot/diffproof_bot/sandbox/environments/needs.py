"""Single requirements, in each of the ways in which projects write them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from diffproof.errors import SettingsError
from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.tables import Table, dig, items, strings, table_of

_OPTION = re.compile(r"(-[rce]|--requirement|--constraint|--editable)[\s=]*(.+)")
_LOCAL = re.compile(r"(?:file:)?(\.[^\[;\s]*|[\w.-]+/[^\[;\s]*)\s*(?:\[(.*)\])?\s*(?:;.*)?")
_POETRY_BOUND = re.compile(r"(\^|~=?|[<>!=]=?=?)?\s*(\d[\w.*+!-]*)")


@dataclass(frozen=True)
class Local:
    """A project in this repository."""

    folder: str
    extras: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Constraint:
    requirement: Requirement


Need = Requirement | Local | Constraint


def parsed(text: str, source: str) -> Requirement:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        requirement = None
    # It becomes a line of a file for uv, which would obey an option, and expand a variable.
    if requirement is None or not str(requirement).isprintable() or "${" in text:
        cause = f"{source} has a requirement that cannot be used: `{text[:200]}`"
        raise SettingsError(cause, "Write it as `name>=1.0` or `name @ URL`, with no variable.")
    return requirement


def local(folder: str, path: str, extras: list[str], source: str) -> Local:
    target = paths.join(folder, path)
    if paths.escapes(target):
        cause = f"{source} needs {path}, which is outside the repository"
        raise SettingsError(cause, 'With bubblewrap, `sandbox.environment = "own"` can use it.')
    return Local(target, frozenset(extras))


def in_requirements_file(
    snapshot: Snapshot, path: str, project: str, within: tuple[str, ...] = ()
) -> Iterator[Need]:
    """Options that name an index are passed over, since indexes are the operator's to choose."""
    if path in within:
        return
    if path not in snapshot:
        remedy = "Commit it, or name the files to use in `sandbox.dependencies`."
        raise SettingsError(f"The requirements file {path} is not in the repository", remedy)
    for written in re.sub(r"\\\r?\n", " ", snapshot.settings_text(path)).splitlines():
        line = re.split(r"(?:^|\s)#|\s--(?:hash|config-settings)", written)[0].strip()
        option = _OPTION.fullmatch(line)
        if option and option[1].lstrip("-")[0] != "e":
            other = paths.join(paths.parent(path), option[2])
            found = in_requirements_file(snapshot, other, project, (*within, path))
            if option[1].lstrip("-")[0] == "c":
                found = (Constraint(one) if isinstance(one, Requirement) else one for one in found)
            yield from found
        elif option or (line and not line.startswith("-")):
            yield _on_a_line(snapshot, option[2] if option else line, project, path)


def _on_a_line(snapshot: Snapshot, line: str, project: str, source: str) -> Need:
    if found := _LOCAL.fullmatch(line):
        # It is relative to wherever pip is run, which in a monorepo is often the root.
        starts = (one for one in (project, "") if paths.join(one, found[1]) in snapshot.folders)
        return local(
            next(starts, project), found[1], re.findall(r"[\w.-]+", found[2] or ""), source
        )
    if egg := re.fullmatch(r"([\w+]+://\S+)#egg=([\w.\[\],-]+)", line):
        line = f"{egg[2]} @ {egg[1]}"
    return parsed(line, source)


def in_poetry_table(table: object, folder: str, *, optional: bool | None = None) -> Iterator[Need]:
    """`optional` chooses among the entries by their key of that name."""
    source = paths.join(folder, "pyproject.toml")
    for name, written in table_of(table).items():
        for one in items(written) if name != "python" else ():
            details: Table = {"version": one} if isinstance(one, str) else table_of(one)
            if optional in (None, bool(details.get("optional"))):
                yield _from_poetry(name, details, folder, source)


def _from_poetry(name: str, details: Table, folder: str, source: str) -> Need:
    extras = strings(details.get("extras"))
    if "path" in details:
        return local(folder, str(details["path"]), extras, source)
    markers = strings(details.get("markers"))
    markers += (f"sys_platform == '{one}'" for one in strings(details.get("platform")))
    for bound in SpecifierSet(_poetry_range(str(details.get("python", "")))):
        markers.append(f"python_full_version {bound.operator} '{bound.version}'")
    url = address_in(details)
    wanted = f" @ {url}" if url else _poetry_range(str(details.get("version", "")))
    condition = " ; " + " and ".join(f"({one})" for one in sorted(markers)) if markers else ""
    return parsed(f"{name}[{','.join(extras)}]{wanted}{condition}", source)


def address_in(details: object) -> str | None:
    """The URL in a table with `git` or `url`, as both Poetry and uv write them."""
    if not (repository := dig(details, "git")):
        return dig(details, "url")
    revision = dig(details, "rev") or dig(details, "tag") or dig(details, "branch")
    folder = dig(details, "subdirectory")
    return (
        f"git+{repository}"
        + (f"@{revision}" if revision else "")
        + (f"#subdirectory={folder}" if folder else "")
    )


def _poetry_range(text: str) -> str:
    """As PEP 440 writes it. That has no unions, so one is left to the lock file."""
    bounds: list[str] = []
    for operator, version in _POETRY_BOUND.findall(text) if "|" not in text else ():
        if operator in ("^", "~"):
            parts = [int(part) for part in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]
            first = next((i for i, part in enumerate(parts) if part), len(parts) - 1)
            kept = parts[: first + 1] if operator == "^" else parts[:2]
            bounds += [f">={version}", "<" + ".".join(map(str, [*kept[:-1], kept[-1] + 1]))]
        else:
            bounds.append(("==" if operator in ("", "=") else operator) + version)
    try:
        return str(SpecifierSet(",".join(bounds)))
    except InvalidSpecifier:
        return ""
