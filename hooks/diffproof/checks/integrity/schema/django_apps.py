"""A repository's Django apps that have a package of migrations, and the history of each."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from diffproof.checks.integrity.schema.django_script import read_migration
from diffproof.checks.integrity.schema.history import Dangling, History, is_in_tests, nearness
from diffproof.checks.integrity.schema.script import Link, Script, assignments, text_of
from diffproof.git import paths
from diffproof.process import Runner
from diffproof.semantic.module import Module
from diffproof.semantic.search import Search
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import statements

_A_MIGRATION = re.compile(r"(?m)^class Migration\(")
_SOUTH = re.compile(r"(?m)^(from|import) south\b")
DJANGOS_OWN = {"admin", "auth", "contenttypes", "flatpages", "redirects", "sessions", "sites"}


@dataclass(frozen=True)
class App:
    label: str
    folder: str
    """That of its migrations."""
    home: str | None
    """That of the app itself, if it is in the repository."""
    files: tuple[str, ...]


def is_migration(module: Module) -> bool:
    return bool(_A_MIGRATION.search(module.text)) and not _SOUTH.search(module.text)


class Apps:
    def __init__(self, side: Side, code: Search, runner: Runner) -> None:
        self._side = side
        self._code = code
        self._runner = runner

    @cached_property
    def all(self) -> list[App]:
        if not self._code.modules_with("django"):
            return []
        with_django = set(self._code.modules_with("django"))
        folders = {
            paths.parent(module.path)
            for module in self._code.modules_with("Migration")
            if module in with_django and module.fact(is_migration)
        }
        files: dict[str, list[str]] = defaultdict(list)
        for module in self._code.modules:
            folder, _, name = module.path.rpartition("/")
            if (folder in folders or paths.name(folder) == "migrations") and not is_in_tests(
                module
            ):
                files[folder] += [module.path] * (name.endswith(".py") and name[0] not in "_~")
        return [
            self._app(folder, tuple(sorted(found)))
            for folder, found in sorted(files.items())
            if folder in folders or not found  # Or else they are another tool's.
        ]

    def around(self, path: str) -> App | None:
        """The app that a model in this file belongs to, if that is sure."""
        for folder in paths.ancestors(path):
            if found := self._by_home.get(folder):
                used = [app for app in found if app.files] or found
                is_within = any(paths.is_within(path, app.folder) for app in found)
                return None if used[1:] or is_within else used[0]
            marks = ("apps.py", "models.py", "models/__init__.py")
            is_app = any(paths.join(folder, mark) in self._side.snapshot for mark in marks)
            if is_app and "models" not in folder.split("/"):
                break
        return None

    def is_installed(self, app: App) -> bool:
        """Whether some settings name it."""
        name = re.escape(paths.name(app.home or ""))
        entry = re.compile(rf"""["'.]{name}(\.apps\.\w+|\.\w+Config)?["']""")
        settings = self._code.modules_with("INSTALLED_APPS")
        texts = (line for module in settings for line in module.lines)
        return any(entry.search(line.partition("#")[0]) for line in texts)

    @cached_property
    def histories(self) -> dict[App, History]:
        scripts = {path: self._script(path) for app in self.all for path in app.files}
        apps = {path: app for app in self.all for path in app.files}
        nodes = {(apps[path], script.name): path for path, script in scripts.items()}
        squashed: dict[tuple[App, str], str] = {}
        for path, script in scripts.items():
            for link in (link for link in script.links if link.kind == "replaces"):
                for owner in self._meant(link, apps[path])[:1]:
                    squashed |= {(owner, link.name): path} if link.name != script.name else {}

        def standing_for(app: App, name: str) -> str | None:
            path, seen = nodes.get((app, name)), set[str]()
            while (squash := squashed.get((app, name))) and squash not in seen:
                seen.add(path := squash)
                app, name = apps[squash], scripts[squash].name
            return path

        histories = {app: History(app.label, {}) for app in self.all}
        for path, script in scripts.items():
            own = standing_for(apps[path], script.name) or path
            history = histories[apps[own]]
            history.scripts[own] = scripts[own]
            history.is_whole &= script.has_all_links
            for link in script.links:
                if link.kind == "replaces" or link.name in ("__first__", "__latest__"):
                    continue
                owners = self._meant(link, apps[path])
                other = next(filter(None, (standing_for(app, link.name) for app in owners)), None)
                if other is None:
                    is_own = owners == [apps[path]]
                    is_ours = is_own or (bool(owners) and link.app not in DJANGOS_OWN)
                    history.dangling.append(Dangling(path, link, is_ours))
                    for owner in owners[:1] if is_ours else ():
                        histories[owner].is_whole = False
                    # It may be the app's former label.
                    is_sibling = (apps[path], link.name) in nodes and link.name != script.name
                    history.is_whole &= not is_sibling or link.app in DJANGOS_OWN
                elif other != own or (own == path and link.name == script.name):
                    before, after = (own, other) if link.kind == "run_before" else (other, own)
                    histories[apps[after]].needs[after].add(before)
                    if apps[before] == apps[after]:
                        history.parents[after].add(before)
        return histories

    def _meant(self, link: Link, seen_from: App) -> list[App]:
        """The apps that a label may stand for. Several sites may each have one of that name."""
        if link.app == seen_from.label:
            return [seen_from]
        found = self._by_label.get(link.app, [])
        most = max((nearness(app.folder, seen_from.folder) for app in found), default=0)
        return [app for app in found if nearness(app.folder, seen_from.folder) == most]

    def _script(self, path: str) -> Script:
        self._runner.checkpoint()
        return self._side.stored_fact(path, "migration", read_migration, Script.restored)

    @cached_property
    def _by_label(self) -> dict[str, list[App]]:
        found: dict[str, list[App]] = defaultdict(list)
        for app in self.all:
            found[app.label] += [app] if app.files else []
        return found

    @cached_property
    def _by_home(self) -> dict[str | None, list[App]]:
        found: dict[str | None, list[App]] = defaultdict(list)
        homeless = {app.label for app in self.all if app.home is None}
        for app in self.all:
            if app.files or app.label not in homeless:
                found[app.home].append(app)
        return found

    def _app(self, folder: str, files: tuple[str, ...]) -> App:
        for label, module in self._redirections:
            if _is_named(folder, module):
                homes = [home for home in self._homes if self._label_of(home) == label]
                return App(label, folder, homes[0] if len(homes) == 1 else None, files)
        home, is_usual = paths.parent(folder), paths.name(folder) == "migrations"
        if is_usual and (label := self._configured_label(home)):
            return App(label, folder, home, files)
        usual = paths.name(home if is_usual else folder) or self._side.snapshot.root.name
        label = self._label_in(files, usual) if files[1:] or not is_usual else usual
        return App(label, folder, home if is_usual else None, files)

    def _label_in(self, files: tuple[str, ...], usual: str) -> str:
        """What the migrations call each other's app, since code may compute the label."""
        names = {paths.name(paths.stem(path)) for path in files}
        used: Counter[str] = Counter()
        for script in map(self._script, files):
            labels = [link.app for link in script.links]
            if usual in labels:
                return usual
            used.update(
                link.app for link in script.links if link.name in names and link.name != script.name
            )
        others = DJANGOS_OWN | set(map(self._label_of, self._homes))
        return next((label for label, _ in used.most_common() if label not in others), usual)

    @cached_property
    def _homes(self) -> set[str]:
        stems = (paths.stem(module.path) for module in self._code.modules)
        return {paths.parent(stem) for stem in stems if paths.name(stem) == "models"}

    def _label_of(self, home: str) -> str:
        return self._configured_label(home) or paths.name(home)

    def _configured_label(self, home: str) -> str:
        for folder, name, label in self._configurations:
            if _is_named(home, name) if name else folder == home:
                return label
        return ""

    @cached_property
    def _configurations(self) -> list[tuple[str, str, str]]:
        return [
            (paths.parent(module.path), name, label)
            for module in self._code.modules_with("label")
            if "AppConfig" in module.text or paths.name(module.path) == "apps.py"
            if not paths.is_test(module.path)
            for name, label in module.fact(configured_labels)
        ]

    @cached_property
    def _redirections(self) -> list[tuple[str, str]]:
        modules = self._code.modules_with("MIGRATION_MODULES")
        return [pair for module in modules for pair in module.fact(_migration_modules)]


def _is_named(folder: str, module: str) -> bool:
    return f"/{folder}".endswith("/" + module.replace(".", "/"))


def configured_labels(module: Module) -> list[tuple[str, str]]:
    """The `name`, if it is literal, and the `label` of each `AppConfig`."""
    classes = (n for n in (module.tree.body if module.tree else ()) if isinstance(n, ast.ClassDef))
    return [
        (text_of(values.get("name")), label)
        for values in (assignments(node.body) for node in classes)
        if "name" in values and (label := text_of(values.get("label")))
    ]


def _migration_modules(module: Module) -> list[tuple[str, str]]:
    return [(label, name) for label, name in _entries(module) if label and name]


def _entries(module: Module) -> Iterator[tuple[str, str]]:
    for statement in statements(module.tree) if module.tree else ():
        value = assignments([statement]).get("MIGRATION_MODULES")
        if isinstance(value, ast.Dict):
            yield from zip(map(text_of, value.keys), map(text_of, value.values), strict=True)
        match statement:
            case ast.Assign([ast.Subscript(ast.Name("MIGRATION_MODULES"), label)], name):
                yield text_of(label), text_of(name)
            case _:
                pass
