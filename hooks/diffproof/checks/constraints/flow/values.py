"""What an expression can stand for."""

import ast
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import cast

from diffproof.checks.constraints.flow.sources import OPAQUE, Source
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.program.declarations import ANY, Declared
from diffproof.checks.constraints.program.names import Literal
from diffproof.checks.constraints.program.shapes import Code
from diffproof.checks.constraints.solver.guards import ALWAYS, Guard
from diffproof.checks.constraints.solver.terms import Symbol, Term
from diffproof.checks.constraints.solver.types import Variable
from diffproof.semantic.resolver import Location
from diffproof.semantic.scopes import Scope


@dataclass(eq=False, repr=False, slots=True)
class Move:
    """One step of a value's journey."""

    path: str
    node: ast.AST
    text: str
    guard: Guard
    clock: int


@dataclass(eq=False, repr=False, slots=True)
class Origin:
    path: str
    node: ast.AST
    frame: "Frame"
    reached: Guard
    """The paths to the entry function's statement during which the value was made."""
    clock: int
    moves: list[Move] | None = None
    is_default: bool = False

    @property
    def is_literal(self) -> bool:
        """Whether the code makes the value, rather than a declaration allowing it."""
        return not self.is_default and isinstance(self.node, ast.Constant | ast.stmt)


class Value:
    origin: Origin | None = None
    exact: bool = True
    """False if it may be of a subclass, or an int where `float` is declared."""
    tested: bool = False
    """It may have more than its class promises: it has subclasses, or a test looked for more."""
    shared: bool = False
    """Unknown code can reach it, so what is known of it lasts until the next unknown call."""
    maybe_bytes: bool = False
    """A str that was guessed from the name of a method, which bytes has too."""
    narrowed: "Options | None" = None
    """What an unknown value is known to be, on the paths where a test said so."""


Options = list[tuple[Guard, Value]]


@dataclass(eq=False, repr=False)
class Choice(Value):
    """One value on some paths, and another on others. The guards are disjoint."""

    options: Options


def options_of(value: Value) -> Options:
    """On whichever paths."""
    return value.options if isinstance(value, Choice) else [(ALWAYS, value)]


@dataclass(eq=False, repr=False)
class Constant(Value):
    value: Literal


@dataclass(eq=False, repr=False)
class Number(Value):
    term: Term
    cls: type
    exact: bool = True


@dataclass(eq=False, repr=False)
class Truth(Value):
    guard: Guard


class Symbolic(Value):
    """A value that can be asked questions, and gives the same answer each time."""

    source: Source = OPAQUE
    facts: dict[Hashable, Guard] | None = None
    parts: dict[Hashable, Value] | None = None
    epoch: int = -1
    size: Term | None = None


def topic(question: Hashable) -> Hashable:
    """A question is its topic, or a tuple that starts with it."""
    return cast(tuple[Hashable, ...], question)[0] if isinstance(question, tuple) else question


class Unknown(Symbolic):
    element: Declared = ANY
    number: Symbol | None = None
    truth: Guard | None = None
    """For the result of a comparison."""
    variable: Variable | None = None
    """Stands for its type. Only a subclass of the walk sets this, and the next."""
    any_element: Callable[[], Value] | None = None
    """Gives the one value that stands for all of its elements."""

    def __init__(self, source: Source = OPAQUE) -> None:
        self.source = source


class Native(Symbolic):
    """An instance of a builtin or standard class."""

    def __init__(self, cls: type, source: Source = OPAQUE) -> None:
        self.cls = cls
        self.source = source


@dataclass(eq=False, repr=False)
class Run:
    """Elements that can be counted but not listed."""

    size: Term
    element: Callable[[Term], Value]
    counted: bool = False
    """The elements depend on their position."""


Items = list[tuple[Guard, Value | Run]]


def outside_runs(items: Items) -> list[Value]:
    return [item for _, item in items if not isinstance(item, Run)]


class Mutable(Symbolic):
    born: int = 0


class Collection(Mutable):
    ordered: bool = True

    def __init__(self, cls: type, items: Items) -> None:
        self.cls = cls
        self.items: Items = items


class Lazy(Symbolic):
    """A generator or a coroutine: its code runs when it is consumed."""

    def __init__(self, cls: type, run: Callable[[], Value], captured: list[Value]) -> None:
        self.cls = cls
        self.run: Callable[[], Value] | None = run
        self.captured = captured


@dataclass(eq=False, repr=False, slots=True)
class Entry:
    guard: Guard
    key: Value
    value: Value | None
    """None where the key was removed."""


@dataclass(eq=False, repr=False)
class Rest:
    """The entries of a mapping that the walk did not see being written."""

    guard: Guard
    unseen: Unknown
    key: Declared = ANY
    value: Declared = ANY


class Mapping(Mutable):
    factory: Value | None = None

    def __init__(self, cls: type, entries: list[Entry | Rest]) -> None:
        self.cls = cls
        self.entries: list[Entry | Rest] = entries

    @property
    def has_constant_keys(self) -> bool:
        return all(isinstance(entry.key, Constant) for entry in self.entries)


@dataclass(eq=False, repr=False, slots=True)
class Cell:
    """A variable or an attribute. The newest write whose guard holds gives its value."""

    born: int
    writes: Options

    @property
    def values(self) -> list[Value]:
        """All that it has been given."""
        return [one for _, value in self.writes for _, one in options_of(value)]


class Instance(Mutable):
    built: bool = False
    """The walk saw it being constructed, and so knows each attribute that it has."""
    lent: bool = False
    """Code other than its own methods may have given it attributes."""

    def __init__(self, cls: Class, source: Source = OPAQUE) -> None:
        self.cls = cls
        self.source = source
        self.cells: dict[str, Cell] = {}


@dataclass(eq=False, repr=False)
class Function(Value):
    path: str
    node: Code
    closure: "Environment | None" = None
    defaults: dict[str, Value] | None = None
    """None if they are yet to be read from the module."""
    cached: bool = False
    manages_context: bool = False

    @property
    def name(self) -> str:
        return "lambda" if isinstance(self.node, ast.Lambda) else self.node.name


@dataclass(eq=False, repr=False, slots=True)
class Arguments:
    positional: list[Value] = field(default_factory=list[Value])
    named: dict[str, Value] = field(default_factory=dict[str, Value])
    vague: bool = False
    """There may be more."""
    more: Items | None = None
    """The further positional ones, if they all come from one `*sequence`."""

    @property
    def values(self) -> list[Value]:
        return [*self.positional, *self.named.values()] if self.named else self.positional[:]

    def get(self, position: int, name: str = "") -> Value | None:
        is_positional = position < len(self.positional)
        return self.positional[position] if is_positional else self.named.get(name)


@dataclass(eq=False, repr=False)
class Bound(Value):
    """A method with its receiver, or a `functools.partial`."""

    callee: Value
    arguments: Arguments
    overridable: bool = False


@dataclass(eq=False, repr=False)
class NativeMethod(Value):
    receiver: Value
    name: str


@dataclass(eq=False, repr=False)
class ClassObject(Value):
    cls: Class
    exact: bool = True


@dataclass(eq=False, repr=False)
class Super(Value):
    receiver: Value
    after: Class


@dataclass(eq=False, repr=False)
class ModuleObject(Value):
    location: Location


@dataclass(eq=False, repr=False)
class Outside(Value):
    """Something imported from outside the repository, or a builtin."""

    name: str


@dataclass(eq=False, repr=False, slots=True)
class Environment:
    path: str
    scope: Scope
    parent: "Environment | None"
    cells: dict[str, Cell] = field(default_factory=dict[str, Cell])
    shared: frozenset[str] = frozenset()
    """Names that a closure took to unknown code."""
    volatile: frozenset[str] = frozenset()
    """Those of them that it may rebind at any time."""


@dataclass(eq=False, repr=False, slots=True)
class Loop:
    breaks: Guard
    continues: Guard


@dataclass(eq=False, repr=False, slots=True)
class Frame:
    path: str
    node: ast.AST
    caller: "Frame | None" = None
    call: ast.AST | None = None
    depth: int = 0
    called_from: str = ""
    began: int = 0
    arguments: dict[str, Value] = field(default_factory=dict[str, Value])
    results: Options = field(default_factory=Options)
    yields: Collection | None = None
    paused: Options | None = None
    """For a `contextmanager` that is being entered: what it yields, and on which paths."""
    loops: list[Loop] = field(default_factory=list[Loop])
    test: ast.expr | None = None
    """The condition that it evaluated last."""
    first_asked: int = 0
    """Where its own conditions start among those of the walk."""
    decided: int = 0
    """How often a branch was passed over."""
    handling: int = 0

    @property
    def name(self) -> str:
        return "lambda" if isinstance(self.node, ast.Lambda) else getattr(self.node, "name", "")

    def stack(self) -> "list[Frame]":
        """From the entry function down to this one."""
        return [*(self.caller.stack() if self.caller else ()), self]
