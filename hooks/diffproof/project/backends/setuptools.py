"""Setuptools ships the packages that are listed, found or discovered, and their data files."""

import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from functools import cache, cached_property

from diffproof.git import paths
from diffproof.project.backends.source import Placement, Source, below, globs
from diffproof.tables import Table, dig, strings, table_of

_ARGUMENTS = ("packages", "py_modules", "package_dir", "include_package_data")
_LISTS_TRACKED_FILES = re.compile(r"(?i)setuptools[-_](scm|git)\b|use_scm_version")
# The top-level names that automatic discovery takes for something else than the project's code.
_RESERVED_FOLDERS = re.compile(
    r"[._].*|ci|bin|debian|docs?|documentation|manpages|news|newsfragments|changelog|(unit_)?tests?"
    r"|examples?|scripts|tools|utils?|python|build|dist|v?env|requirements|tasks|fabfile"
    r"|site_scons|benchmarks?|exercises?|htmlcov"
)
_RESERVED_MODULES = re.compile(
    r"[._].*|setup|conftest|tests?|examples?|build|toxfile|noxfile|pavement|dodo|tasks|fabfile"
    r"|[Ss][Cc]onstruct|conanfile|manage|benchmarks?|exercises?"
)


def placement(source: Source) -> Placement | None:
    call = source.manifest.setup_call
    if source.has("setup.py") and (not call or "build_py" in source.text("setup.py")):
        return None
    options = _options(source)
    if call and call.hides(*(name for name in _ARGUMENTS if name not in _in_pyproject(source))):
        return None
    if "packages" not in options and "py_modules" not in options:
        options = _discovered(source, options)
    return _Build(source, options).place if options else None


class _Build:
    def __init__(self, source: Source, options: Table) -> None:
        self._source = source
        self._options = options
        self._find = dig(options, "packages", "find")
        written = table_of(options.get("package_dir")).items()
        self._folders = {"": ""} | {name: paths.join(str(folder)) for name, folder in written}
        self._roots = [paths.join(each) for each in strings(dig(self._find, "where")) or [""]]
        self._listed = {self._folder_of(name): name for name in strings(options.get("packages"))}
        modules = (name.rpartition(".") for name in strings(options.get("py_modules")))
        self._modules = {
            paths.join(self._folder_of(above), f"{name}.py"): _path(above, f"{name}.py")
            for above, _, name in modules
        }
        self._package_in = cache(self._name_of)
        self._is_listed_in_manifest = _manifest_template(source)
        self._data = {
            package: globs(strings(patterns), with_contents=False)
            for package, patterns in table_of(options.get("package_data")).items()
        }

    def place(self, file: str) -> str | None:
        if found := self._modules.get(file.removesuffix("i")):
            return found
        for folder in paths.ancestors(file):
            if package := self._package_in(folder):
                inner = below(file, folder) or ""
                if "/" not in inner or self._is_data(file, package, inner):
                    return _path(package, inner)
        return None

    def _is_data(self, file: str, package: str, inner: str) -> bool:
        """A subpackage that is not listed still gets in, if its files count as data."""
        if any(self._data[key](inner) for key in (package, "", "*") if key in self._data):
            return True
        call = self._source.manifest.setup_call
        if call and call.hides("package_data"):
            return True
        is_on = self._options.get("include_package_data")
        return bool(is_on) and self._is_listed_in_manifest(file, self._lists_tracked_files)

    @cached_property
    def _lists_tracked_files(self) -> bool:
        texts = map(self._source.text, ("pyproject.toml", "setup.py", "setup.cfg"))
        return any(map(_LISTS_TRACKED_FILES.search, texts))

    def _folder_of(self, package: str) -> str:
        parts = package.split(".")
        depth = next(n for n in range(len(parts), -1, -1) if ".".join(parts[:n]) in self._folders)
        return paths.join(self._folders[".".join(parts[:depth])], *parts[depth:])

    def _name_of(self, folder: str) -> str | None:
        if folder in self._listed or self._find is None:
            return self._listed.get(folder)
        for root in self._roots:
            inner = below(folder, root)
            if inner and "." not in inner and self._is_found(root, inner):
                return ".".join(filter(None, [dig(self._find, "prefix"), *inner.split("/")]))
        return None

    def _is_found(self, root: str, inner: str) -> bool:
        def matches(key: str, default: list[str]) -> bool:
            patterns = strings(dig(self._find, key)) or default
            return any(fnmatchcase(inner.replace("/", "."), pattern) for pattern in patterns)

        way = filter(None, paths.ancestors(f"{inner}/x"))
        is_reached = dig(self._find, "namespaces") is not False or all(
            self._source.has(root, folder, "__init__.py") for folder in way
        )
        return is_reached and matches("include", ["*"]) and not matches("exclude", [])


def _path(package: str, file: str) -> str:
    return paths.join(package.replace(".", "/"), file)


def _options(source: Source) -> Table:
    """Under setup.py's names. pyproject.toml outranks setup.py, and that setup.cfg."""
    call = source.manifest.setup_call
    default = {"include_package_data": "project" in source.manifest.pyproject}
    in_script: Table = call.arguments if call else {}
    return {**default, **_in_setup_cfg(source), **in_script, **_in_pyproject(source)}


def _in_pyproject(source: Source) -> Table:
    return {k.replace("-", "_"): v for k, v in table_of(source.tool("setuptools")).items()}


def _in_setup_cfg(source: Source) -> Table:
    def section(name: str) -> Mapping[str, str]:
        return source.manifest.setup_cfg.get(name, {})

    def listed(text: str) -> list[str]:
        return [each.strip() for each in re.split(r"[,\n]", text) if each.strip()]

    written = {key.replace("-", "_"): listed(text) for key, text in section("options").items()}
    options: dict[str, object] = dict(written)
    pairs = (each.partition("=") for each in written.get("package_dir", ()))
    options["package_dir"] = folders = {name.strip(): to.strip() for name, _, to in pairs}
    options["package_data"] = {k: listed(v) for k, v in section("options.package_data").items()}
    if switch := written.get("include_package_data"):
        options["include_package_data"] = switch[0].lower() in ("1", "true", "yes")
    if (how := written.get("packages")) in (["find:"], ["find_namespace:"]):
        find = {key: listed(text) for key, text in section("options.packages.find").items()}
        where = {"where": folders.get("", "")}
        options["packages"] = {"find": {**where, **find, "namespaces": how != ["find:"]}}
    return options


def _discovered(source: Source, options: Table) -> Table:
    """The options that automatic discovery comes to. Empty where it refuses to choose."""
    folders = table_of(options.get("package_dir"))
    if "ext_modules" in options and "project" not in source.manifest.pyproject:
        return {}
    if named := [name for name in folders if name]:
        find = {"where": folders[named[0]], "prefix": named[0]}
        inner = _Build(source, {"packages": {"find": find}})
        places = filter(None, map(inner.place, source.files))
        packages = {*named, *(paths.parent(place).replace("/", ".") for place in places)}
        return {} if named[1:] else {**options, "packages": sorted(packages)}
    root = paths.join(str(folders.get("", "src")))
    is_flat = not (root and source.has_folder(root))
    files = source.files if is_flat else list(filter(None, (below(f, root) for f in source.files)))
    modules = [file[:-3] for file in files if "/" not in file and file.endswith(".py")]
    if not is_flat:
        found = {"packages": {"find": {"where": root}}, "py_modules": modules}
        return {**options, **found, "package_dir": {"": root}}
    tops = {file.partition("/")[0] for file in files if "/" in file}
    tops = [top for top in tops if top.isidentifier() and not _RESERVED_FOLDERS.fullmatch(top)]
    if tops:
        find = {"include": [tops[0], f"{tops[0]}.*"]}
        return {} if tops[1:] else {**options, "packages": {"find": find}}
    modules = [name for name in modules if not _RESERVED_MODULES.fullmatch(name)]
    return {**options, "py_modules": modules} if len(modules) == 1 else {}


def _manifest_template(source: Source) -> Callable[[str, bool], bool]:
    """Whether MANIFEST.in leaves a file in the source distribution, given that it began there."""

    @cache
    def commands() -> list[tuple[bool, Callable[[str], bool]]]:
        found: list[tuple[bool, Callable[[str], bool]]] = []
        for line in source.text("MANIFEST.in").replace("\\\n", " ").splitlines():
            action, *words = line.partition("#")[0].split() or [""]
            if action.startswith("recursive-"):
                words = [f"{words[0]}/**/{word}" for word in words[1:]]
            elif action.startswith("global-"):
                words = [f"**/{word}" for word in words]
            matches = globs(words, with_contents=action in ("graft", "prune"))
            found.append((action.endswith(("include", "graft")), matches))
        return found

    def is_listed(file: str, at_first: bool) -> bool:
        return next((adds for adds, matches in reversed(commands()) if matches(file)), at_first)

    return is_listed
