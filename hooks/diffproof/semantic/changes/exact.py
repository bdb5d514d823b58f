"""The renames and moves that are beyond doubt: the code is the same, and only one reading fits."""

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from diffproof.git import paths
from diffproof.process import Runner
from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.changes.likeness import (
    Names,
    Pair,
    code_in,
    essence,
    is_respelt,
    is_telling,
    main_node,
    names_read,
    sole_pairs,
    spelling,
    words,
)
from diffproof.semantic.index import Symbol, Target
from diffproof.semantic.module import Module
from diffproof.semantic.resolver import Location
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import last_name, statements

_MOST_ROUNDS = 3
_MOST_RENAMES_IN_A_STATEMENT = 50
_LOGGERS = ("getLogger", "get_logger")
_OF_THE_MODULE = ("__file__", "__name__", "__package__", "__path__", "__spec__", "globals")


class ExactMatches:
    def __init__(self, base: Side, head: Side, files: Sequence[Pair], runner: Runner) -> None:
        """`files` has each changed file of the head, after the one that git pairs with it."""
        self.found: dict[Defined, Defined] = {}
        self.names: dict[str, str] = {}
        """The renames, by bare name."""
        self.kept: dict[Pair, list[Pair]] = {}
        """For each module or class that both sides have, the members that stayed in it."""
        self._base, self._head, self._files, self._runner = base, head, files, runner
        self._paths = {old.path: new.path for old, new in files}
        self._places: dict[object, object] = {}
        self._users: dict[object, set[Defined]] = defaultdict(set)
        for pair in files:
            self._align(*pair)
        for _ in range(_MOST_ROUNDS):  # A renamed function may call another.
            if not [pair for owners in self.kept for pair in self._find_renames(owners)]:
                break
        self._find_moves()
        self.found |= dict(filter(self._is_same_module, files))

    def unpaired(self, owners: Pair) -> tuple[list[Defined], list[Defined]]:
        """The members that a module or class lost, and those that it gained."""
        kept = {member for pair in self.kept[owners] for member in pair}
        lost, gained = ([m for m in owner.own_members() if m not in kept] for owner in owners)
        return lost, gained

    def is_unchanged(self, old: Defined, new: Defined, names: Names) -> bool:
        """Whether its code is the same but for these renames, and refers to the same things."""
        return essence(old, names) == essence(new, {}) and self._bind_alike(old, new)

    def followers(self, old: Defined, new: Defined) -> Iterator[tuple[Defined, bool]]:
        """The base's files in which a use of one became a use of the other, and whether all did."""
        before, after = self._readers
        for file in before[old.name].keys() & after[new.name].keys():
            was = {words(node, self.names, old.name) for node in before[old.name][file]}
            now = {words(node, {}, new.name) for node in after[new.name][file]}
            if was & now:
                yield file, was <= now

    def _align(self, old: Defined, new: Defined) -> None:
        after = {member.name: member for member in new.own_members()}
        both = [(each, after[each.name]) for each in old.own_members() if each.name in after]
        if old.kind == new.kind and old.kind in ("module", "class"):
            self.kept[old, new] = both
        for pair in both:
            self._align(*pair)

    def _find_renames(self, owners: Pair) -> list[Pair]:
        def clues(defined: Defined, names: Names) -> list[Hashable]:
            code, name = essence(defined, names, defined.name), spelling(defined.name)
            return [code, (code, name), (code, name[:-1])]  # The last two tell many twins apart.

        lost, gained = self.unpaired(owners)
        olds = {old: clues(old, self.names) for old in lost if gained}
        news = {new: clues(new, {}) for new in gained if lost}
        pairs = sole_pairs(olds, news, self._is_evident, self._runner)
        for old, new in pairs:
            self.names[old.name] = new.name
            self._note(old, new)
        self.kept[owners] += pairs
        return pairs

    def _is_evident(self, old: Defined, new: Defined) -> bool:
        """Where the code says nothing, the name must, or another file that followed it.

        Its own file shows nothing, since that is rewritten just so when minutes become seconds.
        """
        if is_telling(main_node(old)) or is_respelt(old.name, new.name):
            return True
        others = (f for f, is_all in self.followers(old, new) if is_all and f.path != old.path)
        return any(all(m.name != old.name for m in file.own_members()) for file in others)

    @cached_property
    def _readers(self) -> list[dict[str, dict[Defined, list[ast.AST]]]]:
        """For each side, and name that came or went: the statements or conditions that read it."""
        found: list[dict[str, dict[Defined, list[ast.AST]]]] = []
        for side in (0, 1):
            found.append(readers := defaultdict(dict))
            wanted = {each.name for owners in self.kept for each in self.unpaired(owners)[side]}
            for pair in self._files:
                self._runner.checkpoint()
                for part in _simple_parts(pair[side].nodes[0]):
                    read = names_read(part) & wanted
                    for name in read if len(read) <= _MOST_RENAMES_IN_A_STATEMENT else ():
                        readers[name].setdefault(pair[0], []).append(part)
        return found

    def _find_moves(self) -> None:
        unpaired = [self.unpaired(pair) for pair in self._files]
        lost, gained = ([m for both in unpaired for m in both[side]] for side in (0, 1))
        shared = {old.name for old in lost} & {new.name for new in gained}
        homes: dict[Hashable, list[Defined]] = defaultdict(list)
        for new in (new for new in gained if new.name in shared):
            homes[new.name, essence(new, {})].append(new)
        for old in (old for old in lost if old.name in shared):
            if len(alike := homes[old.name, essence(old, self.names)]) == 1:
                self._note(old, alike[0])
        # They may use each other, so each one that fails may take others with it.
        for old in lost:
            if old in self.found and not self._bind_alike(old, self.found[old]):
                place = self._paths[old.path], old.name
                del self.found[old], self._places[place]
                lost += self._users[place]

    def _note(self, old: Defined, new: Defined) -> None:
        self.found[old] = new
        if old.qualified_name == old.name:
            self._places[self._paths[old.path], old.name] = new.path, new.name

    def _is_same_module(self, files: Pair) -> bool:
        """Git pairs files that share half their text, which a licence and some imports can be."""
        kept, (before, after) = self.kept[files], (paths.stem(file.path) for file in files)
        if files[0].path == files[1].path:
            return False
        if not all(self.is_unchanged(old, new, self.names) for old, new in kept):
            return False
        has_code = any(is_telling(main_node(old)) for old, _ in kept)
        return has_code or len(kept) > 1 or is_respelt(paths.name(before), paths.name(after))

    def _bind_alike(self, old: Defined, new: Defined) -> bool:
        """Whether the names in equal code stand for what they stood for."""
        self._runner.checkpoint()
        pairs = zip(_names_in(main_node(old)), _names_in(main_node(new)), strict=False)
        return all(self._binds_alike(old, was, new.module, now) for was, now in pairs)

    def _binds_alike(self, user: Defined, old: ast.Name, after: Module, new: ast.Name) -> bool:
        before = user.module
        if old.id in _OF_THE_MODULE:
            return before.path == after.path
        if _is_local(before, old) and _is_local(after, new):
            return True
        # The same import may be one that a rename has left behind.
        imports = [
            {binding.imported for binding in module.scopes.around[name].lookup(name.id)}
            for module, name in ((before, old), (after, new))
        ]
        if imports[0] and imports[0] == imports[1] and all(i and not i.level for i in imports[0]):
            return True
        targets = [_identity(t, self._paths) for t in self._base.index.resolve(before.path, old)]
        for target in targets:
            self._users[target].add(user)
        was = {self._places.get(target, target) for target in targets}
        now = {_identity(target, {}) for target in self._head.index.resolve(after.path, new)}
        return was == now and (None not in was or before.path == after.path)


def _simple_parts(root: ast.AST) -> Iterator[ast.AST]:
    for statement in statements(root):
        parts = vars(statement)
        if part := parts.get("test") or parts.get("iter") if "body" in parts else statement:
            yield part


def _names_in(root: ast.AST) -> list[ast.Name]:
    """Less the `__name__` that only labels a logger."""
    nodes = list(code_in(root))
    loggers = (n for n in nodes if isinstance(n, ast.Call) and last_name(n.func) in _LOGGERS)
    labels = {part for call in loggers for part in call.args if last_name(part) == "__name__"}
    return [node for node in nodes if isinstance(node, ast.Name) and node not in labels]


def _identity(target: Target, new_paths: Names) -> object:
    if isinstance(target, Symbol):
        return new_paths.get(target.path, target.path), target.binding.name
    if isinstance(target, Location):
        return new_paths.get(target.file, target.file) if target.file else target.folders
    return target


def _is_local(module: Module, name: ast.Name) -> bool:
    bindings = module.scopes.around[name].lookup(name.id)
    is_global = not bindings or bindings is module.scopes.module.bindings.get(name.id)
    return not is_global and not any(binding.imported for binding in bindings)
