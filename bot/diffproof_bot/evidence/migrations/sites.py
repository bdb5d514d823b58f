"""The Django sites that a change can concern, and what `makemigrations` says of one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

from diffproof.checks.integrity.schema.history import committed_code
from diffproof.checks.job import Job
from diffproof.errors import DiffproofError
from diffproof.git import paths
from diffproof.semantic.changes.kinds import DocstringChanged
from diffproof.semantic.import_graph import ImportGraph
from diffproof.semantic.side import Side
from diffproof_bot.evidence.bench import Bench, script
from diffproof_bot.sandbox.workshop import last_words

_VARIABLE = "DJANGO_SETTINGS_MODULE"
_PYTESTS_SETTING = re.compile(rf"""(?m)^{_VARIABLE}\s*=\s*["']?([\w.]+)""")
_AN_EXCEPTION = re.compile(r"(?m)^[\w.]+: .*")
_SCRIPT = "makemigrations.py"


@dataclass(frozen=True)
class Site:
    path: str
    """Its `manage.py`, or else the file that names its settings."""
    settings: str = ""
    """Their module, if there is no `manage.py`."""


class Operation(BaseModel, frozen=True):
    app: str
    kind: str
    model: str
    field: str
    description: str
    is_ours: bool
    names_the_checkout: bool
    """The field holds an absolute path, and so differs from its migration in any other folder."""
    places: tuple[tuple[str, str], ...]
    """The file and name of the model and of each ancestor, and last the app's module of models."""


class Answer(BaseModel):
    operations: list[Operation] = []
    failure: str = ""


def concerned_sites(job: Job) -> list[Site]:
    """It takes no sandbox to tell, and without Django no more than a look at the files' names."""
    head = job.head
    sites = [site for site in _sites(head) if _is_on(head, site)]
    changed = set(_changed(job)) if sites else set[str]()
    if not changed:
        return []
    code, graph = committed_code(head), ImportGraph(job.sides)
    settings = {module.path for module in code.modules_with("INSTALLED_APPS")}
    folders = {paths.parent(path) for path in settings if "settings" in paths.parent(path)}
    sources = {
        path
        for path in graph.files
        if not paths.is_test(path)
        and (path in settings or paths.parent(path) in folders or _may_declare_models(path))
    }
    read = graph.imports(sources)
    relevant = [
        path for path in changed if path in read or "migrations/" in path or _lists_packages(path)
    ]

    def owner(path: str) -> list[Site]:
        """What stands beside every site may serve any."""
        above = [site for site in sites if paths.is_within(path, paths.parent(site.path))]
        return sorted(above, key=lambda site: site.path.count("/"))[-1:] or sites

    return [site for site in sites if any(site in owner(path) for path in relevant)]


def pending_operations(bench: Bench, site: Site) -> Answer:
    command = ["python", f"{bench.home}/tools/{_SCRIPT}", f"{bench.out}/answer.json", bench.root]
    command += [] if site.settings else [f"{bench.root}/{site.path}"]
    variables = {_VARIABLE: site.settings} if site.settings else {}
    step = bench.step("makemigrations", command, PYTHONHASHSEED="1", **variables)
    try:
        outcome = bench.run("run makemigrations", [step], {f"tools/{_SCRIPT}": script(_SCRIPT)})
    except DiffproofError as error:
        return Answer(failure=error.cause)
    try:
        return Answer.model_validate_json(outcome.files.get("answer.json", b""))
    except ValidationError:
        said = last_words(outcome.last)
        raised = _AN_EXCEPTION.findall(outcome.last.output[-10_000:])
        start = said.rfind(raised[-1].partition(" ")[0]) if raised else 0
        return Answer(failure=said[max(start, 0) :])


def _sites(side: Side) -> list[Site]:
    snapshot = side.snapshot
    scripts = (path for path in snapshot.sources if paths.name(path) == "manage.py")
    if found := [Site(path) for path in scripts if "django" in snapshot.text(path)]:
        return [site for site in found if not paths.is_test(site.path)]
    by_folder: dict[str, Site] = {}
    for path in sorted(snapshot.settings_files):
        if not paths.is_test(path) and (named := _PYTESTS_SETTING.search(snapshot.text(path))):
            by_folder.setdefault(paths.parent(path), Site(path, named[1]))
    own = side.layout.settings.root.sandbox.variables.get(_VARIABLE)
    return list((by_folder | ({"": Site("", own)} if own else {})).values())


def _is_on(side: Side, site: Site) -> bool:
    settings = side.layout.settings.for_path(site.path)
    is_excluded = bool(site.path) and side.layout.settings.excludes(site.path)
    return settings.sandbox.enabled and settings.enables("integrity") and not is_excluded


def _changed(job: Job) -> Iterator[str]:
    """In more than layout, comments and docstrings."""
    changes = job.changes[0]
    for path in changes.diff.changed:
        is_edited = any(not isinstance(one, DocstringChanged) for one in changes.in_file(path))
        if is_edited or _lists_packages(path):
            yield path


def _may_declare_models(path: str) -> bool:
    *folders, name = paths.stem(path).split("/")
    return "models" in folders or name.endswith("models") or name in ("apps", "settings")


def _lists_packages(path: str) -> bool:
    return paths.lists_dependencies(path) or paths.name(path) == "pyproject.toml"
