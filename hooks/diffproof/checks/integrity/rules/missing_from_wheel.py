"""Shipped code imports a module that the wheel will lack.

It works in a checkout and in an editable install, and fails once the wheel is installed. The cause
is a new import, a new subpackage that is not listed or lacks its `__init__.py`, or changed
packaging settings. So is an import through a folder that the wheel leaves out, as in
`src.shop.cart`. Add the module to the wheel, or move what is needed.

The settings of setuptools, hatchling, poetry, flit, pdm and uv_build are read, and nothing is
built. It is silent for other backends, build hooks and a computed `setup.py`; for imports that are
guarded or under `TYPE_CHECKING`; and for tests that are shipped.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from diffproof.checks.integrity.dependencies.needs import Need, needs_of, possible_needs
from diffproof.checks.integrity.dependencies.shipping import Role
from diffproof.checks.integrity.dependencies.supply import Supply
from diffproof.checks.integrity.dependencies.survey import Survey
from diffproof.checks.integrity.dependencies.wording import changed_line
from diffproof.checks.integrity.rule import Context, Rule
from diffproof.finding import Cause, Finding
from diffproof.git import paths
from diffproof.project.manifest import is_package
from diffproof.project.wheel import Wheel, backend_of

_CODE = "PKG001"
_SETTINGS = {
    "hatchling": "`packages`, `include` and `exclude` of Hatch's wheel target, and .gitignore",
    "pdm": "`includes` and `excludes` in `[tool.pdm.build]`",
    "poetry": "`packages` and `exclude` in `[tool.poetry]`",
    "setuptools": "setuptools' `packages` and `py-modules`",
    "uv_build": "`module-name` and `wheel-exclude` in `[tool.uv.build-backend]`",
}


@dataclass(frozen=True)
class _Lack:
    path: str
    need: Need
    file: str
    """The first that the import runs, and the wheel lacks under that name."""
    wheel: Wheel


def _find(context: Context) -> Iterator[Finding]:
    survey = Survey.of(context)
    head, changes = survey.head, context.changes
    gone = (path for path in (changes.files if changes else ()) if path not in head.side.snapshot)
    # A module that becomes a package may leave the wheel, though its importers are untouched.
    is_reshaped = any(is_package(head.side.snapshot, paths.stem(path)) for path in gone)
    is_everywhere = is_reshaped or survey.has_other_wheels
    for path in head.side.layout.sources if is_everywhere else survey.edited:
        context.job.runner.checkpoint()
        for lack in _lacks(head, path):
            if not _is_old(survey, lack):
                yield _finding(survey, lack)


def _lacks(supply: Supply, path: str) -> Iterator[_Lack]:
    side, shipping = supply.side, supply.shipping
    wheel = shipping.wheel(side.layout.project_of(path))
    if not (wheel and wheel.module_name(path)) or shipping.role(path) is not Role.SHIPPED:
        return
    module = side.index.module(path)
    if not any(_lacking(supply, path, need, wheel) for need in module.fact(possible_needs)):
        return
    seen: set[str] = set()
    for need in module.fact(needs_of).required:
        file = None if need.is_for_development else _lacking(supply, path, need, wheel)
        if file and file not in seen and not shipping.is_optional(path):
            seen.add(file)
            yield _Lack(path, need, file, wheel)


def _lacking(supply: Supply, path: str, need: Need, wheel: Wheel) -> str | None:
    side = supply.side
    files = supply.shipping.loaded_by(path, need)
    project = side.layout.project_of(path)
    if not files or side.snapshot.linked_code or side.finder.find(path, need.imported) is None:
        return None
    file = files[-1]
    is_ours = side.layout.project_of(file) is project and not side.snapshot.tree[file].context
    if not is_ours or file.endswith(".pyi"):
        return None
    name = wheel.module_name(file)
    if name is None:
        if not need.imported.level and supply.provision(supply.promises.of(path)).named_for(
            need.top
        ):
            return None
        is_replaced = side.import_path.module_name(file) in wheel.modules.values()
        return None if is_replaced else file
    is_prefixed = not need.imported.level and not f"{need.name}.".startswith(f"{name}.")
    return file if is_prefixed and f".{name}." in f"{need.name}." else None


def _is_old(survey: Survey, lack: _Lack) -> bool:
    """Whether the base's wheel already lacked what it needed from the same folder or module."""
    base, changes = survey.base, survey.context.changes
    if not (base and changes):
        return False
    old_file = changes.diff.old_path(lack.file)
    project = base.side.layout.project_of(changes.diff.old_path(lack.path) or lack.path)
    if old_file and backend_of(project.manifest) and not base.shipping.wheel(project):
        return True
    part = _part(lack)
    tops = {paths.name(part).removesuffix(".py"), paths.name(paths.stem(old_file or lack.file))}
    users = {module.path for top in tops for module in base.side.search.modules_with(top)}
    return any(
        paths.is_within(changes.diff.new_path(old.file) or old.file, part)
        for user in sorted(users)
        for old in _lacks(base, user)
    )


def _part(lack: _Lack) -> str:
    """The outermost folder of which the wheel has nothing, or else the file."""
    shipped = {folder for path in lack.wheel.modules for folder in paths.ancestors(path)}
    folders = [folder for folder in paths.ancestors(lack.file) if folder not in shipped]
    return folders[-1] if folders else lack.file


def _finding(survey: Survey, lack: _Lack) -> Finding:
    snapshot, folder = survey.head.side.snapshot, paths.parent(lack.file)
    if name := lack.wheel.module_name(lack.file):
        message = f"The wheel ships {lack.file} as `{name}`, so this import fails once it is "
        message += "installed. Import it by that name."
    else:
        settings = _SETTINGS.get(lack.wheel.backend, "the backend's choice of module")
        remedy = f"Add it to the wheel (see {settings}), or move what is needed."
        is_bare = _part(lack) != lack.file and not is_package(snapshot, folder)
        if is_bare and lack.wheel.backend == "setuptools":
            remedy = f"Add {folder}/__init__.py, and see that {settings} take it in."
        message = f"The wheel will lack {lack.file}, so this import fails once it is installed. "
        message += remedy
    causes = tuple(_causes(survey, lack))
    place = lack.path, *lack.need.span
    return Finding("integrity", _CODE, "error", *place, message, origin=lack.file, cause=causes)


def _causes(survey: Survey, lack: _Lack) -> Iterator[Cause]:
    if survey.context.job.touched(lack.path):
        return
    snapshot, above = survey.head.side.snapshot, list(paths.ancestors(lack.path))
    edited = (path for path in survey.settings if paths.parent(path) in above and path in snapshot)
    settings = next((path for path in edited if not paths.lists_dependencies(path)), None)
    if settings and lack.file not in survey.context.changed:
        yield Cause(settings, changed_line(survey, settings), "the packaging settings changed")
    else:
        yield Cause(lack.file, 1, "the wheel no longer has this module")


RULE = Rule(_CODE, __doc__, _find)
