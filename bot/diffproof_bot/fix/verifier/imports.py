"""A fix may remove, move or add an import only where the program is shown to load as before."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations, takewhile

from diffproof.checks.job import Job
from diffproof.semantic.imports import Import, imports_of
from diffproof.semantic.index import External, Target
from diffproof.semantic.module import Module
from diffproof.semantic.scopes import Imported
from diffproof.semantic.syntax_tree import Definition
from diffproof_bot.fix.effects.loading import Loaded, Loader, with_star
from diffproof_bot.fix.effects.readers import Readers, readers_within, with_installed
from diffproof_bot.fix.effects.statements import is_standard
from diffproof_bot.fix.effects.submodules import Submodules, dotted_path
from diffproof_bot.fix.verifier.rewrite import Rewrite

_LIVE_FUTURES = ("annotations", "barry_as_FLUFL")
# Their members are what gevent and its like replace, so it matters when one is taken.
_OFTEN_PATCHED = (
    *("builtins", "os", "queue", "select", "signal", "socket", "ssl", "subprocess", "sys"),
    *("threading", "time"),
)


@dataclass(frozen=True)
class _Entry:
    """One name of an import statement. Equal on both sides of a fix if it is left as it was."""

    setting: tuple[str, ...]
    """The statements around it, and nothing at the top of a module."""
    origin: Imported
    name: str
    source: Import = field(compare=False)
    parent: ast.AST = field(compare=False)

    @property
    def imported(self) -> Imported:
        return with_star(self.source.imported, self.source.alias)

    @property
    def line(self) -> int:
        return self.source.alias.lineno

    def __str__(self) -> str:
        return f"`{'.'.join(filter(None, (self.origin.module, self.origin.member)))}`"


class ImportGuard:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._readers = Readers(job.head)
        self._loaders: dict[str, Loader] = {}

    def objections(self, rewrite: Rewrite) -> Iterator[str]:
        if rewrite.before.tree is None:  # Then only its punctuation may change.
            return
        if rewrite.path not in self._loaders:
            self._loaders[rewrite.path] = Loader(self._job.head, rewrite.path, self._job.runner)
        comparison = _Comparison(rewrite, self._loaders[rewrite.path], self._readers)
        yield from comparison.removals()
        yield from comparison.rebindings()
        yield from comparison.reorderings()
        yield from comparison.new_circles()


class _Comparison:
    def __init__(self, rewrite: Rewrite, loader: Loader, readers: Readers) -> None:
        self._rewrite = rewrite
        self._loader = loader
        self._readers = readers
        self._side = rewrite.job.head
        self._submodules = Submodules(self._side)
        self._before = list(self._entries(rewrite.before))
        self._after = list(self._entries(rewrite.after))
        self._gained = [entry for entry in self._after if entry not in self._before]

    def removals(self) -> Iterator[str]:
        for entry in self._before:
            if entry not in self._after and not self._is_under_test(entry):
                for reason in self._reasons_to_keep(entry):
                    yield f"It removes the import of {entry}, but {reason}."
                    break

    def rebindings(self) -> Iterator[str]:
        """Of two imports of one name, the last wins."""
        before, after = (
            module.scopes.module.bindings for module in (self._rewrite.before, self._rewrite.after)
        )
        for name in sorted(before.keys() & after.keys()):
            old, new = ([b.imported for b in side[name]] for side in (before, after))
            is_flagged = before[name][-1].node.lineno in self._rewrite.flagged
            is_meant = is_flagged and not self._rewrite.is_for_lint
            if old[-1] != new[-1] and new[-1] in old and not is_meant:
                yield f"It changes what `{name}` stands for."

    def reorderings(self) -> Iterator[str]:
        old = self._steps(self._rewrite.before, self._before)
        places = {step: n for n, step in enumerate(self._steps(self._rewrite.after, self._after))}
        kept = [step for step in old if step in places]
        if kept == sorted(kept, key=places.__getitem__):
            return
        for first, second in combinations(kept, 2):
            if places[first] > places[second]:
                for mover, other in ((first, second), (second, first)):
                    if isinstance(mover, _Entry) and (why := self._why_in_order(mover, old[other])):
                        yield f"It changes when {mover} is imported, but {why}."
                        return

    def new_circles(self) -> Iterator[str]:
        earlier = (*self._before, *self._entries(self._rewrite.base))
        known = {module for e in earlier if _runs_on_load(e) for module in self._named(e)[-1:]}
        for entry in filter(_runs_on_load, self._gained):
            is_new = not known.issuperset(self._named(entry)[-1:])
            if is_new and self._loader.leads_back(entry.imported):
                yield f"Its import of {entry} leads back to {self._rewrite.path}, in a circle."

    def _reasons_to_keep(self, entry: _Entry) -> Iterator[str]:
        settings = [entry.setting] if entry.source.optional else [entry.setting, ()]
        peers = [new for new in self._gained if new.setting in settings]
        is_replaced = any(new.name == entry.name for new in peers)
        if is_replaced or (peers and self._is_broken(entry)):
            # It stood there for its name. Only the repository's own code can have relied on more.
            others = (other.imported for other in self._after if not other.setting)
            loads = [*others, *(new.imported for new in peers)]
            if not entry.source.typing_only:
                yield from filter(None, [self._loader.own_effect_of(entry.imported, loads)])
            return
        if entry.origin.module == "__future__":
            yield from ["it changes how the file is read"] * (entry.name in _LIVE_FUTURES)
            return
        if not entry.source.typing_only:
            loaded = self._loaded_anyway(entry)
            if effect := self._loader.effect_of(entry.imported, loaded):
                yield f"it may be there for its effect: {effect}"
            if not loaded.issuperset(self._named(entry)):
                if entry.source.optional or isinstance(entry.parent, ast.Try):
                    yield "it may be there to find out whether it can be imported"
                files = self._loader.own_files(entry.imported, loaded)
                for submodule in map(dotted_path, files) if files else [str(entry).strip("`")]:
                    yield from self._submodules.readers(submodule, self._rewrite.after)
        yield from self._name_readers(entry)

    def _name_readers(self, entry: _Entry) -> Iterator[str]:
        before = self._rewrite.before
        scope = before.scopes.around[entry.source.statement]
        if entry.name == "*":
            yield "nothing shows which of its names are used"
        elif isinstance(scope.node, ast.ClassDef):
            yield "it makes an attribute of the class"
        elif not any(
            e.name == entry.name and e.setting in ((), entry.setting) for e in self._after
        ):
            yield from readers_within(self._rewrite.after, entry.name)
            if entry.name in scope.module.bindings and not entry.source.typing_only:
                targets = with_installed(self._targets(entry), self._loader.library)
                yield from self._readers.of_name(before, entry.name, targets)

    def _loaded_anyway(self, entry: _Entry) -> set[Loaded]:
        """By the imports that stay: those sure to run earlier, and those that follow at once."""
        staying = [other for other in self._before if other in self._after]
        statement = entry.source.statement
        block = _block_of(statement, entry.parent)
        place = block.index(statement)
        earlier = [
            other
            for other in staying
            if other.source.statement in block[: place + 1]
            or (not other.setting and other.line < entry.line)
        ]
        hoisted = [new for new in self._gained if not new.setting and new.line <= entry.line]
        loaded = {module for other in (*earlier, *hoisted) for module in self._named(other)}
        run = list(takewhile(lambda s: isinstance(s, ast.Import | ast.ImportFrom), block[place:]))
        for other in (other for other in staying if other.source.statement in run):
            if not self._is_free(other):
                return loaded | set(self._named(other))
        return loaded

    def _steps(self, module: Module, entries: list[_Entry]) -> dict[object, _Entry | ast.stmt]:
        """The imports and the top-level statements, in order, each under what identifies it."""
        body = module.tree.body if module.tree else []
        others = (s for s in body if not isinstance(s, ast.Import | ast.ImportFrom))
        placed: list[tuple[int, object, _Entry | ast.stmt]] = [
            *((entry.line, entry, entry) for entry in entries if not entry.source.typing_only),
            *((s.lineno, s.name if isinstance(s, Definition) else ast.dump(s), s) for s in others),
        ]
        steps: dict[object, _Entry | ast.stmt] = {}
        for _, key, step in sorted(placed, key=lambda item: item[0]):
            steps.setdefault(key, step)
        return steps

    def _why_in_order(self, entry: _Entry, other: _Entry | ast.stmt) -> str | None:
        """What the other step does that the import may depend on."""
        if self._is_under_test(entry):
            return None
        if isinstance(other, _Entry) and "*" in (entry.name, other.name):
            star, rest = (entry, other) if entry.name == "*" else (other, entry)
            if self._may_both_bind(star, rest):
                return f"{star} may bind the same name as {rest}"
        if self._is_free(entry):
            return None
        if isinstance(other, _Entry):
            shared = set(self._named(entry)) & set(self._named(other))
            return self._loader.effect_of(other.imported, shared)
        statements = self._loader.statements(self._side.index, self._rewrite.path)
        found = statements.first_effect([other])
        return found and f"it may depend on line {found.lineno}"

    def _may_both_bind(self, star: _Entry, other: _Entry) -> bool:
        index = self._side.index
        source = index.finder.find(self._rewrite.path, star.imported)
        return not source or other.name == "*" or index.member(source, other.name) != [None]

    def _is_free(self, entry: _Entry) -> bool:
        """Whether it does nothing, and gives the same whenever it runs."""
        module, member = entry.origin.module, entry.origin.member
        is_ours = any(loaded.index for loaded in self._named(entry))
        if is_ours or not is_standard(module) or (member and module in _OFTEN_PATCHED):
            return False
        return not self._loader.effect_of(entry.imported)

    def _is_broken(self, entry: _Entry) -> bool:
        """What it names is gone, as after a rename."""
        environment = self._side.layout.project_of(self._rewrite.path).environment
        is_flagged = entry.line in self._rewrite.flagged and not self._rewrite.is_for_lint
        is_installed = self._side.import_path.is_installed

        def is_gone(target: Target) -> bool:
            if not isinstance(target, External):
                return target is None
            return is_flagged and not is_installed(target.name.partition(".")[0], environment)

        return all(map(is_gone, self._targets(entry)))

    def _is_under_test(self, entry: _Entry) -> bool:
        """The author's own import may be what a failing test is about. Then the test decides."""
        rewrite = self._rewrite
        failing = [target for target in rewrite.targets if target.check == "test"]
        if not (failing and rewrite.is_authors(entry.line)):
            return False
        lines = {at.line for t in failing for at in (t, *t.cause) if at.path == rewrite.path}
        names = (node.id for node in rewrite.before.scopes.around if isinstance(node, ast.Name))
        return entry.source.statement.lineno in lines or entry.name in names

    def _targets(self, entry: _Entry) -> list[Target]:
        index, imported = self._side.index, entry.source.imported
        module: Target = index.finder.find(self._rewrite.path, imported)
        if module is None and not imported.level:
            module = External(imported.module)
        return index.member(module, imported.member) if imported.member else [module]

    def _named(self, entry: _Entry) -> list[Loaded]:
        return self._loader.named_by(entry.imported)

    def _entries(self, module: Module) -> Iterator[_Entry]:
        for found in imports_of(module):
            statement, alias = found.statement, found.alias
            around = module.enclosing(module.start(statement), module.end(statement))[:-1]
            setting = [n.name if isinstance(n, Definition) else type(n).__name__ for n in around]
            setting += ["TYPE_CHECKING"] * found.typing_only
            source = self._side.finder.absolute_name(self._rewrite.path, found.imported)
            origin = with_star(Imported(source, 0, found.imported.member), alias)
            name = alias.asname or alias.name.partition(".")[0]
            parent = around[-1] if around else module.scopes.module.node
            yield _Entry(tuple(setting), origin, name, found, parent)


def _runs_on_load(entry: _Entry) -> bool:
    return not (entry.source.deferred or entry.source.typing_only)


def _block_of(statement: ast.stmt, parent: ast.AST) -> list[ast.stmt]:
    holders = (parent, *getattr(parent, "cases", ()))
    blocks = (getattr(h, name, []) for h in holders for name in ("body", "orelse", "finalbody"))
    return next(block for block in blocks if statement in block)
