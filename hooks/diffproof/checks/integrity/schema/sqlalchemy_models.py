"""The tables that SQLAlchemy, Flask-SQLAlchemy or SQLModel would find in the source."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from diffproof.checks.integrity.schema.alembic_script import column_name
from diffproof.checks.integrity.schema.script import argument, assignments, text_of
from diffproof.semantic.classes import Class, Hierarchy
from diffproof.semantic.index import External, Symbol
from diffproof.semantic.scopes import Binding
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Located, last_name, statements

Metadata = frozenset[tuple[str, str]]
"""The path and name of each thing that stands for one `MetaData`, such as a declarative base."""

SQLMODEL = "", "SQLModel"
_COLUMNS = ("Column", "mapped_column")
_NOT_MIGRATED = re.compile(r"autoload|(?<![a-z])view|skip_autogenerate|bind_key")
_FOLLOWS_A_TYPE = re.compile("ForeignKey|Sequence|Computed|Identity|Constraint|Default")
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@dataclass(frozen=True)
class Column:
    path: str
    node: Located


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    """Empty if it is computed."""
    owner: str
    """The name of its class or variable."""
    path: str
    node: Located
    columns: dict[str, Column]
    metadata: Metadata
    is_inherited: bool = False
    """It is the table of a class above, to which this one adds its columns."""


class Tables:
    def __init__(self, side: Side) -> None:
        self._index = side.index
        self._hierarchy = Hierarchy(side, reads_libraries=False)
        self._of_class = cache(self._read_class)
        self.in_file = cache(self._in_file)

    def _in_file(self, path: str) -> list[Table]:
        module = self._index.module(path)
        has_any = "class " in module.text or "Table(" in module.text
        found: list[Table | None] = []
        for node in module.tree.body if has_any and module.tree else ():
            if isinstance(node, ast.ClassDef):
                found.append(self._of_class(Class(path, node, self._index)))
            for name, value in assignments([node]).items():
                found.append(self._of_call(path, name, value))
        return list(filter(None, found))

    def metadata(self, path: str, node: ast.expr) -> Metadata:
        """Of `Base`, `Base.metadata`, `db.Model` or `metadata`."""
        while isinstance(node, ast.Attribute) and node.attr in ("metadata", "Model", "Table"):
            if any(isinstance(one, Symbol) for one in self._index.resolve(path, node)):
                break
            node = node.value
        found: set[tuple[str, str]] = set()
        for target in self._index.resolve(path, node):
            match target:
                case External("sqlmodel.SQLModel" | "sqlmodel.main.SQLModel"):
                    found.add(SQLMODEL)
                case Symbol(file, Binding(node=ast.ClassDef() as cls)):
                    found |= self._metadata_of(Class(file, cls, self._index))
                case Symbol(file, Binding(value=ast.Call() as call) as binding):
                    found.add((file, binding.qualified_name))
                    if given := argument(call, None, "metadata"):
                        found |= self._symbols(file, given)
                case _:
                    pass
        return frozenset(found)

    def _metadata_of(self, cls: Class) -> Metadata:
        for above in self._hierarchy.ancestry(cls).classes:
            if own := assignments(above.node.body).get("metadata"):
                return frozenset({(above.path, f"{above.node.name}.metadata")}) | self._symbols(
                    above.path, own
                )
            if _is_a_root(above):
                return frozenset({(above.path, above.node.name)})
            for base in above.node.bases:
                is_class = any(
                    isinstance(one, Symbol) and isinstance(one.binding.node, ast.ClassDef)
                    for one in above.resolve(base)
                )
                if not is_class and (found := self.metadata(above.path, base)):
                    return found
        return frozenset()

    def _symbols(self, path: str, node: ast.expr) -> Metadata:
        found = (one for one in self._index.resolve(path, node) if isinstance(one, Symbol))
        return frozenset((one.path, one.binding.qualified_name) for one in found)

    def _of_call(self, path: str, owner: str, call: ast.expr) -> Table | None:
        if not (isinstance(call, ast.Call) and last_name(call.func) == "Table" and call.args):
            return None
        columns = {name: Column(path, part) for part in call.args if (name := column_name(part))}
        if not columns or any(_NOT_MIGRATED.search(ast.unparse(one)) for one in call.keywords):
            return None
        given = call.func if column_name(call.args[1 % len(call.args)]) else call.args[1]
        name = self._text(path, call.args[0])
        return Table(name, owner, path, call.args[0], columns, self.metadata(path, given))

    def _read_class(self, cls: Class) -> Table | None:
        own = assignments(cls.node.body)
        if "__table__" in own:
            return self._of_call(cls.path, cls.node.name, own["__table__"])
        if _is_a_root(cls) or _is_true(own.get("__abstract__")):
            return None
        lineage, metadata = self._hierarchy.ancestry(cls).classes, self._metadata_of(cls)
        is_sqlmodel = "sqlmodel.SQLModel" in self._hierarchy.ancestry(cls).external
        is_table = any(one.arg == "table" and _is_true(one.value) for one in cls.node.keywords)
        if (
            not metadata
            or not cls.node.bases
            or is_sqlmodel != is_table
            or any(map(_is_not_migrated, lineage))
        ):
            return None
        parents = [(one, table) for one in lineage[1:] if (table := self._of_class(one))]
        mapped = {above for one, _ in parents for above in self._hierarchy.ancestry(one).classes}
        columns, seen = dict[str, Column](), set[str]()
        for above in lineage:
            for attribute, bindings in above.scope.bindings.items():
                node = bindings[-1].node
                if attribute not in seen and above not in mapped and node in above.node.body:
                    name = _field(attribute, node) if is_sqlmodel else _column(attribute, node)
                    columns |= {name: Column(above.path, node)} if name else {}
                seen.add(attribute)
        name = self._table_name(cls, [one for one in lineage if one not in mapped], lineage)
        if name is None and is_sqlmodel:
            name = cls.node.name.lower()
        elif name is None and _is_flasks(lineage) and _has_a_key(columns, is_new=not parents):
            name = _WORD_START.sub("_", cls.node.name).lower()
        if name is None and parents:
            name = parents[0][1].name
            return Table(name, cls.node.name, cls.path, cls.node, columns, metadata, True)
        if name is None or not columns:
            return None
        return Table(name, cls.node.name, cls.path, cls.node, columns, metadata)

    def _table_name(self, cls: Class, unmapped: list[Class], lineage: list[Class]) -> str | None:
        """None if nothing names it, and "" if that is computed."""
        for above in lineage:
            for binding in above.scope.bindings.get("__tablename__", ())[-1:]:
                if binding.value and above in unmapped:
                    is_none = isinstance(binding.value, ast.Constant) and not binding.value.value
                    return None if is_none else self._text(above.path, binding.value)
                if isinstance(binding.node, ast.FunctionDef):
                    code = [ast.unparse(one) for one in statements(binding.node)]
                    is_plain = code[-1] == "return cls.__name__.lower()" and not any(
                        one.startswith("if ") for one in code
                    )
                    return cls.node.name.lower() if is_plain else ""
        return None

    def _text(self, path: str, node: ast.expr) -> str:
        match self._index.resolve(path, node):
            case [Symbol(_, binding)]:
                return text_of(binding.value)
            case _:
                return text_of(node)


def _column(attribute: str, node: Located) -> str:
    """The name of the column that a statement of a class body declares, or ""."""
    value = getattr(node, "value", None)
    if isinstance(node, ast.AnnAssign) and not value:
        outer = node.annotation.value if isinstance(node.annotation, ast.Subscript) else node
        return attribute if last_name(outer) == "Mapped" and attribute[:2] != "__" else ""
    if isinstance(node, ast.FunctionDef) and "declared_attr" in map(last_name, node.decorator_list):
        values = [one.value for one in statements(node) if isinstance(one, ast.Return)]
        value = values[0] if len(values) == 1 and isinstance(node.body[-1], ast.Return) else None
    if isinstance(value, ast.Call) and last_name(value.func) == "deferred" and value.args:
        value = value.args[0]
    return _name_in(value, attribute)


def _name_in(call: ast.expr | None, attribute: str) -> str:
    if not (isinstance(call, ast.Call) and last_name(call.func) in _COLUMNS):
        return ""
    if any(one.arg in (None, "system") for one in call.keywords):
        return ""
    if named := argument(call, None, "name"):
        return text_of(named)
    match call.args:
        case [ast.Constant() | ast.JoinedStr() | ast.BinOp() | ast.Starred() as first, *_]:
            return text_of(first)
        case [_, ast.Call(second) | second, *_] if not _FOLLOWS_A_TYPE.search(last_name(second)):
            return ""  # The second is the type, so the first is a computed name.
        case _:
            return attribute


def _field(attribute: str, node: Located) -> str:
    """Likewise for SQLModel, where each annotated attribute is one."""
    if not isinstance(node, ast.AnnAssign) or attribute.startswith(("_", "model_config")):
        return ""
    if "ClassVar" in ast.unparse(node.annotation):
        return ""
    for call in (one for one in ast.walk(node) if isinstance(one, ast.Call)):
        if given := argument(call, None, "sa_column"):
            return _name_in(given, attribute)
        if "name" in ast.unparse(argument(call, None, "sa_column_kwargs") or ast.Dict([], [])):
            return ""
    is_other = isinstance(node.value, ast.Call) and last_name(node.value.func) != "Field"
    return "" if is_other else attribute


def _is_true(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is True


def _is_a_root(cls: Class) -> bool:
    marks = [*cls.node.bases, *(getattr(one, "func", one) for one in cls.node.decorator_list)]
    return any(re.fullmatch(r"DeclarativeBase\w*|as_declarative", last_name(one)) for one in marks)


def _is_flasks(lineage: list[Class]) -> bool:
    return any(ast.unparse(base).endswith(".Model") for one in lineage for base in one.node.bases)


def _has_a_key(columns: dict[str, Column], *, is_new: bool) -> bool:
    """Flask-SQLAlchemy gives a subclass a table of its own only if it has its own primary key."""
    return is_new or any("primary_key=True" in ast.unparse(one.node) for one in columns.values())


def _is_not_migrated(cls: Class) -> bool:
    """A view, a reflected table, or one in another database."""
    return any(
        name == "__bind_key__" or any(map(_NOT_MIGRATED.search, _dictionary_keys(value)))
        for name, value in assignments(cls.node.body).items()
        if name in ("__bind_key__", "__table_args__")
    ) or any(last_name(base).endswith(("Reflection", "ConcreteBase")) for base in cls.node.bases)


def _dictionary_keys(node: ast.expr) -> Iterator[str]:
    for part in ast.walk(node):
        if isinstance(part, ast.Dict):
            yield from map(text_of, part.keys)
        elif isinstance(part, ast.keyword):
            yield part.arg or ""
