"""Which Python files a project's wheel ships, and under which names. Nothing is built."""

from dataclasses import dataclass
from functools import cached_property

from diffproof.git import paths
from diffproof.project.backends import flit, hatch, pdm, poetry, setuptools, uv
from diffproof.project.backends.source import Placement, Source
from diffproof.project.manifest import Manifest
from diffproof.tables import dig

_BACKENDS = {
    "flit": flit.placement,
    "flit_core": flit.placement,
    "flit_scm": flit.placement,
    "hatchling": hatch.placement,
    "pdm": pdm.placement,
    "poetry": poetry.placement,
    "poetry_dynamic_versioning": poetry.placement,
    "setuptools": setuptools.placement,
    "uv_build": uv.placement,
}


@dataclass(frozen=True, eq=False)
class Wheel:
    backend: str
    _source: Source
    _placement: Placement

    def module_name(self, path: str) -> str | None:
        """The name under which the wheel has a file of the repository, if it ships it."""
        folder = self._source.folder
        if not (path.endswith(paths.IMPORTABLE_SUFFIXES) and paths.is_within(path, folder)):
            return None
        place = self._placement(path.removeprefix(f"{folder}/") if folder else path)
        return paths.stem(place).replace("/", ".") if place else None

    @cached_property
    def modules(self) -> dict[str, str]:
        """The dotted name of each shipped file, stubs too, by its path in the repository."""
        files = (paths.join(self._source.folder, file) for file in self._source.files)
        return {path: name for path in files if (name := self.module_name(path))}


def backend_of(manifest: Manifest) -> str | None:
    """The top-level module of the build backend. None for a project that is not built."""
    tool = manifest.pyproject.get("tool")
    switches = ("uv", "package"), ("poetry", "package-mode"), ("pdm", "distribution")
    if any(dig(tool, *keys) is False for keys in switches):
        return None
    if isinstance(named := dig(manifest.pyproject, "build-system", "build-backend"), str):
        return named.partition(":")[0].partition(".")[0]
    if manifest.setup_call or dig(tool, "setuptools") or "options" in manifest.setup_cfg:
        return "setuptools"
    if dig(tool, "poetry", "name"):
        return "poetry"
    is_built = "build-system" in manifest.pyproject or dig(tool, "uv", "package")
    return "setuptools" if is_built else None


def read_wheel(manifest: Manifest) -> Wheel | None:
    """None if the project is not built, or if its settings do not tell what is shipped."""
    backend = backend_of(manifest)
    if backend not in _BACKENDS:
        return None
    source = Source(manifest)
    try:
        placement = _BACKENDS[backend](source)
    except ValueError:  # A malformed pattern, which the backend would refuse too.
        return None
    return Wheel(backend, source, placement) if placement else None
