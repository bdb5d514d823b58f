"""A project's version, and what its last release held, as far as git's tags tell."""

import re
from functools import cache, cached_property

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from diffproof.checks.integrity.api.distribution import Distribution
from diffproof.checks.job import Job
from diffproof.git import paths
from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.imports import may_import_all
from diffproof.semantic.module import Module
from diffproof.semantic.scopes import parameters
from diffproof.semantic.syntax_tree import Function
from diffproof.tables import dig, strings

_ASSIGNED = re.compile(r"""(?im)^_*version_*\b[^\n=]*=(?:[^\n=]*=)?\s*["']v?(\d[^"']*)["']""")
_TAG = re.compile(r"(?:(.*?)[-_/@=]+)?v?(\d+\.\d[\w.+-]*)")
_HOLDERS = ("__init__.py", "__about__.py", "__version__.py", "_version.py", "version.py", "VERSION")


def version_of(distribution: Distribution) -> Version | None:
    """From the metadata, from the file that it names, or from where packages usually keep it."""
    written, manifest = distribution.field("version"), distribution.manifest
    if isinstance(written, str) and (version := _parsed(written)):
        return version
    tool, side = manifest.pyproject.get("tool"), distribution.side
    named = [
        *(dig(tool, backend, "version", "path") for backend in ("hatch", "pdm")),
        *strings(dig(tool, "setuptools", "dynamic", "version", "file")),
        "VERSION",
    ]
    files = [paths.join(manifest.folder, file) for file in strings(named)]
    for root in manifest.source_roots:
        for top in sorted(side.import_path.names_in(root)):
            stem = paths.join(root, top)
            if distribution.public_name(f"{stem}/__init__.py") or distribution.public_name(
                f"{stem}.py"
            ):
                files += [f"{stem}.py", *(f"{stem}/{holder}" for holder in _HOLDERS)]
    for text in (side.snapshot.text(file) for file in files if file in side.snapshot):
        assigned = _ASSIGNED.search(text)
        if version := _parsed(assigned[1] if assigned else text):
            return version
    return None


def allows_breaks(old: Version | None, new: Version | None) -> bool:
    """Whether `new` is, or leads to, a version of which users expect them."""
    if new is None:
        return False
    is_first = not any(new.release[len(_series(new)) :])
    return (new.is_prerelease and is_first) or bool(old and _series(new) > _series(old))


def _series(version: Version) -> tuple[int, ...]:
    return (version.major,) if version.major else (0, version.minor)


def _parsed(text: str) -> Version | None:
    try:
        return Version(text.strip())
    except InvalidVersion:
        return None


class LastRelease:
    """The highest version that was tagged before the base. Without one, all counts as released."""

    def __init__(self, job: Job, distribution: Distribution) -> None:
        self._repository, self._commit = job.head.snapshot.repository, job.base_commit
        self._distribution = distribution
        self._file = cache(self._read)

    @cached_property
    def _tag(self) -> tuple[Version, str] | None:
        if not (self._repository and self._commit):
            return None
        options = (f"--{option}={self._commit}" for option in ("no-contains", "points-at"))
        listings = (self._repository.attempt("tag", "--no-column", option) for option in options)
        by_prefix: dict[str, list[tuple[Version, str]]] = {}
        current = version_of(self._distribution)
        for tag in (line for listing in listings for line in listing.text.split("\n")):
            version = (parts := _TAG.fullmatch(tag)) and _parsed(parts[2])
            is_later = version and current and _series(version) > _series(current) > (0, 0)
            if parts and version and not version.is_prerelease and not is_later:
                by_prefix.setdefault(canonicalize_name(parts[1] or ""), []).append((version, tag))
        prefixes = self._distribution.manifest.name or "", "", "release", "rel"
        return next((max(by_prefix[prefix]) for prefix in prefixes if prefix in by_prefix), None)

    @property
    def version(self) -> Version | None:
        return self._tag and self._tag[0]

    def may_have_had(self, path: str, name: str) -> bool:
        """Whether a module of the base was there, and offered the name."""
        stem = paths.stem(path)
        files = dict.fromkeys([path, f"{stem}.py", f"{stem}/__init__.py"])
        if file := next(filter(None, map(self._file, files)), None):
            is_named = name in file.members or f'"{name}"' in file.module.text.replace("'", '"')
            return is_named or not file.module.tree or may_import_all(file.module)
        return not self._has_the_layout(path)

    def may_have_defined(self, defined: Defined, parameter: str = "") -> bool:
        """Whether a definition, or its parameter, was there. What has moved may have been."""
        found = self._file(defined.path)
        *owners, name = defined.qualified_name.split(".")
        for owner in owners:
            found = found and found.members.get(owner)
        if not found or found.kind not in ("module", "class"):
            return True
        if not (member := found.members.get(name)):
            is_shared = found.kind == "module" or any(
                vars(node).get("bases") for node in found.nodes
            )
            return name in ("", "__init__") or (is_shared and self._defines(name))
        functions = [node.args for node in member.nodes if isinstance(node, Function)]
        names = {each.arg for arguments in functions for each in parameters(arguments)}
        is_open = not functions or any(arguments.kwarg for arguments in functions)
        return not parameter or parameter in names or is_open

    def _has_the_layout(self, path: str) -> bool:
        """Whether the release has the module's top-level package in the same place."""
        depth = (self._distribution.module_name(path) or "").count(".")
        top = paths.stem(path).rsplit("/", depth)[0]
        return bool(depth) and self._ask("cat-file", "-e", path=top) is not None

    def _defines(self, name: str) -> bool:
        """In any file, going by the text."""
        if not (self._repository and self._tag):
            return True
        pattern = rf"(def|class|as|import) {name}([^A-Za-z0-9_]|$)|(^| |self\.){name} *[:=]"
        where = f"refs/tags/{self._tag[1]}", "--", "*.py", "*.pyi"
        return self._repository.attempt("grep", "-qE", "-e", pattern, *where).returncode != 1

    def _read(self, path: str) -> Defined | None:
        text = self._ask("cat-file", "blob", path=path)
        return None if text is None else Defined.file(Module(path, text))

    def _ask(self, *command: str, path: str) -> str | None:
        if not (self._repository and self._tag):
            return None
        done = self._repository.attempt(*command, f"refs/tags/{self._tag[1]}:{path}")
        return None if done.returncode else done.stdout.decode("utf-8-sig", errors="replace")
