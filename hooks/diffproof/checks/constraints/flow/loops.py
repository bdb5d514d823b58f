"""Loops. The first turn is followed exactly; what later turns change is then forgotten."""

import ast
from collections.abc import Callable

from diffproof.checks.constraints.flow import inputs, mappings, numbers, sequences
from diffproof.checks.constraints.flow.kinds import class_of
from diffproof.checks.constraints.flow.sources import OPAQUE, an_input
from diffproof.checks.constraints.flow.values import (
    Cell,
    Collection,
    Items,
    Loop,
    Mapping,
    Mutable,
    Run,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.program import shapes
from diffproof.checks.constraints.program.declarations import Declared
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Guard
from diffproof.checks.constraints.solver.terms import Limits

_MOST_LISTED = 10
_MOST_TURNS = 8
_MOST_COUNTING = 200


class Turns:
    """One execution of a loop. `node` holds its body, unless a builtin does the looping."""

    def __init__(self, walk: Walk, node: ast.AST | None = None) -> None:
        self._walk = walk
        self._traits = shapes.traits(node) if node else None
        self._loop = Loop(NEVER, NEVER)
        self._began = walk.clock
        self._first_write = len(walk.memory.written)
        self._ended: Guard = NEVER
        self._believed = walk.entry.believed

    def over(self, items: Items, body: Callable[[Value], object]) -> Guard:
        """Leaves the walk on the paths that ran out of elements, and gives those that broke out."""
        walk = self._walk
        if len(items) > _MOST_LISTED:
            rest = items[_MOST_LISTED:]
            more = Run(inputs.count(walk), lambda _: sequences.any_of(walk, rest))
            items = [*items[:_MOST_LISTED], (ALWAYS, more)]
        walk.frame.loops.append(self._loop)
        for guard, item in items:
            self._ended = NEVER
            if self._goes_on(guard):
                if isinstance(item, Run):
                    self._over_run(item, body, believed=len(items) == 1)
                else:
                    self._turn(lambda item=item: body(item))
            walk.rejoin(self._ended)
        return self._leave()

    def as_long_as(self, test: Callable[[], Guard], body: Callable[[], object]) -> Guard:
        walk = self._walk
        walk.frame.loops.append(self._loop)
        is_new = True
        for _ in range(_MOST_TURNS):
            holds = test()
            is_counting = walk.clock - self._began < _MOST_COUNTING and self._is_counted(holds)
            if not self._goes_on(holds) or not (is_new or is_counting):
                break
            before = self._classes()
            self._turn(body)
            is_new = self._classes() != before
        if walk.path != NEVER:
            self._forget()
            if self._goes_on(test()):
                self._turn(body)
                self._forget()
                self._goes_on(test())
            # The turns after this one are like it.
            walk.exceptions.crashed = walk.guards.either(walk.exceptions.crashed, walk.path)
        walk.path = self._ended
        return self._leave()

    def _over_run(self, run: Run, body: Callable[[Value], object], *, believed: bool) -> None:
        walk = self._walk
        entered = numbers.less(walk, 0, run.size) if run.counted else walk.guards.less(0, run.size)
        if believed and not walk.frame.depth:
            walk.entry.believed = walk.guards.both(walk.entry.believed, entered)
        if not self._goes_on(entered):
            return
        classes, decided, spent, done = self._classes(), walk.frame.decided, walk.spent, 1
        self._turn(lambda: body(run.element(0)))
        is_bounded = run.counted and numbers.is_bounded(walk, run.size)
        # A variable that has changed its class, or sums up over a bounded count, needs more turns.
        turns = _MOST_TURNS if is_bounded and classes else 3 if self._classes() != classes else 1
        while done < turns and walk.spent - spent < _MOST_COUNTING * done // (done + 1):
            if not self._goes_on(walk.guards.less(done, run.size)):
                return
            self._turn(lambda done=done: body(run.element(done)))
            done += 1
        if not self._goes_on(walk.guards.less(done, run.size)):
            return
        sets_attributes = any(isinstance(place, Cell) for place in self._changed())
        self._forget()
        if is_bounded or sets_attributes or walk.frame.decided != decided:
            self._later_turn(run, body, done, is_bounded)
            self._forget()

    def _later_turn(
        self, run: Run, body: Callable[[Value], object], done: int, bounded: bool
    ) -> None:
        """It stands for all later turns, and takes the branches that the first ones did not."""
        walk = self._walk
        # Any position can be reached, unless an earlier turn may leave the loop.
        is_free = bounded and not (self._traits and self._traits.leaves)
        source = an_input("loop index") if is_free else OPAQUE
        position = walk.symbol(source, integer=True, limits=Limits(ge=done))
        walk.conditions.bounded.update([position] if is_free else [])
        beyond = walk.restrict(walk.guards.less(position, run.size))
        self._turn(lambda: body(run.element(position)))
        walk.rejoin(beyond)
        for subject in source.subjects:
            subject.vetted_at = walk.clock
        walk.clock += 1

    def _is_counted(self, holds: Guard) -> bool:
        """Whether constants and declared bounds decide how long a `while` runs."""
        guards = self._walk.guards
        compared = (guards.comparisons[atom] for atom in guards.atoms(holds))
        is_bounded = (one is not None and numbers.is_bounded(self._walk, *one) for one in compared)
        return guards.implies(self._walk.path, holds) or all(is_bounded)

    def _leave(self) -> Guard:
        walk = self._walk
        walk.frame.loops.pop()
        walk.entry.believed = self._believed
        return self._loop.breaks

    def _goes_on(self, guard: Guard) -> bool:
        walk = self._walk
        self._ended = walk.guards.either(self._ended, walk.restrict(guard))
        return walk.path != NEVER

    def _turn(self, body: Callable[[], object]) -> None:
        walk, node = self._walk, self._walk.node
        if walk.path != NEVER:
            body()
        walk.path, walk.node = walk.guards.either(walk.path, self._loop.continues), node
        self._loop.continues = NEVER

    def _carried(self) -> list[Cell]:
        cells = self._walk.environment.cells
        names = sorted(self._traits.assigned) if self._traits else ()
        return [cells[name] for name in names if name in cells]

    def _classes(self) -> list[frozenset[object]]:
        """Those of the variables that had a value before the loop, where they are known."""
        old = (cell for cell in self._carried() if cell.born < self._began)
        return [
            frozenset(class_of(one) or type(one) for one in cell.values) - {Unknown} for cell in old
        ]

    def _changed(self) -> dict[Cell | Mutable, bool]:
        """The memory from before the loop that it changed, and whether it only added to it."""
        changed: dict[Cell | Mutable, bool] = {}
        for place, adding in self._walk.memory.written[self._first_write :]:
            if place.born <= self._began:
                changed[place] = changed.get(place, True) and adding
        return changed

    def _forget(self) -> None:
        walk = self._walk
        if walk.path == NEVER:
            return
        changed = self._changed()
        for cell in [*self._carried(), *(one for one in changed if isinstance(one, Cell))]:
            cell.writes.append((walk.path, self._later_value(cell)))
        for place, adding in changed.items():
            if isinstance(place, Collection) and adding:
                sequences.extend(walk, place, [(ALWAYS, inputs.unknown_run(walk))])
            elif isinstance(place, Collection):
                sequences.replace(walk, place, None)
            elif isinstance(place, Mapping):
                mappings.blur(walk, place)

    def _later_value(self, cell: Cell) -> Value:
        walk, values = self._walk, cell.values
        for value in values:
            if isinstance(value, Mutable) and value.born < self._began and len(values) > 1:
                walk.escape(value)  # Later turns may change it under a name that we forget.
        classes = {class_of(one) for one in values}
        if len(classes) == 1 and classes <= {int, float, str}:
            guessed = any(one.maybe_bytes for one in values)
            return inputs.declared_value(walk, Declared(None if guessed else classes.pop()), OPAQUE)
        return Unknown()
