"""What can happen to a definition. Each change has its `old` and `new` one, and prints as words."""

import ast
from dataclasses import dataclass

from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.changes.wording import decorator_changes, function_changes, returned
from diffproof.semantic.syntax_tree import Function

_OTHER_VALUE = "has a different type or value"
_OTHER_SOURCE = "comes from somewhere else"


@dataclass(frozen=True)
class Added:
    new: Defined
    old: None = None

    def __str__(self) -> str:
        return f"{self.new.label} was added"


@dataclass(frozen=True)
class Removed:
    old: Defined
    new: None = None

    def __str__(self) -> str:
        return f"{self.old.label} was {'deleted' if self.old.kind == 'module' else 'removed'}"


@dataclass(frozen=True)
class _Altered:
    old: Defined
    new: Defined


@dataclass(frozen=True)
class Renamed(_Altered):
    """It has another name, and perhaps another file or class too."""

    is_exact: bool
    """Its code is the same, and no other reading is possible. A fix may act only on these."""

    def __str__(self) -> str:
        is_elsewhere = self.old.kind != "module" and self.old.path != self.new.path
        where = f" in {self.new.path}" * is_elsewhere
        return f"{self.old.label} was renamed to {self.new.label}{where}"


@dataclass(frozen=True)
class Moved(_Altered):
    """It has the same name in another file or class, or for a module, in another folder."""

    is_exact: bool
    """As for `Renamed`."""

    def __str__(self) -> str:
        owner = self.new.owner.qualified_name if self.new.owner else ""
        places = [owner, self.new.path * (self.old.path != self.new.path or not owner)]
        return f"{self.old.label} was moved to {' in '.join(filter(None, places))}"


class SignatureChanged(_Altered):
    """Its kind, parameters, defaults, annotations or decorators, or when it is defined at all."""

    def __str__(self) -> str:
        old, new = self.old.nodes[-1], self.new.nodes[-1]
        how = _OTHER_VALUE
        if "import" in (self.old.kind, self.new.kind):
            how = _OTHER_SOURCE
        elif isinstance(old, Function) and isinstance(new, Function):
            how = next(function_changes(old, new), "changed")
        elif isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
            how = next(decorator_changes(old, new), "changed")
        return f"{self.old.label} {how}"


class BasesChanged(_Altered):
    """A class's bases, or its keywords such as `metaclass`."""

    def __str__(self) -> str:
        return f"{self.old.label} has different bases"


class BodyChanged(_Altered):
    """A function's body, a variable's value, an import's source, or the code around definitions."""

    def __str__(self) -> str:
        how = {"import": _OTHER_SOURCE, "variable": _OTHER_VALUE, "attribute": _OTHER_VALUE}
        usual = "returns something different" if self.alters_returns else "was edited"
        return f"{self.old.label} {how.get(self.new.kind, usual)}"

    @property
    def alters_returns(self) -> bool:
        before, after = (
            [returned(node) for node in defined.nodes if isinstance(node, Function)]
            for defined in (self.old, self.new)
        )
        return before != after


class DocstringChanged(_Altered):
    def __str__(self) -> str:
        return f"{self.old.label} has a different docstring"


class Unparsable(_Altered):
    """A changed module that cannot be parsed on some side, where it then defines nothing."""

    def __str__(self) -> str:
        return f"{self.new.label} {'now parses' if self.new.module.tree else 'cannot be parsed'}"


Alteration = SignatureChanged | BasesChanged | BodyChanged | DocstringChanged
DefinitionChange = Added | Removed | Renamed | Moved | Alteration | Unparsable
