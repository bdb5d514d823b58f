"""The few names of a change that users may have lost something of. Most changes have none."""

import ast
from collections.abc import Iterator

from diffproof.checks.integrity.api.exports import Name
from diffproof.checks.integrity.api.inheritance import decorators_of
from diffproof.checks.integrity.api.signatures import implementation, refusals, signature_of
from diffproof.git import paths
from diffproof.semantic.changes.definitions import CODE, Defined
from diffproof.semantic.changes.kinds import (
    Added,
    BasesChanged,
    BodyChanged,
    DefinitionChange,
    Removed,
    SignatureChanged,
    Unparsable,
)
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.imports import may_import_all


def suspects(changes: Changes) -> Iterator[Name]:
    """Top-level names of the base. "" stands for what a module lists or imports with a star."""
    for path in changes.files:
        if path not in changes.base.layout.sources or "tests" in path.split("/"):
            continue
        if paths.is_notebook(path):
            continue
        found = changes.in_file(path)
        if not any(isinstance(change, Unparsable) for change in found):
            for change in found:
                if (name := _suspect(changes, change)) is not None:
                    yield path, name


def _suspect(changes: Changes, change: DefinitionChange) -> str | None:
    defined = change.new if isinstance(change, Added) else change.old
    top, _, member = defined.qualified_name.partition(".")
    if _is_hidden(defined):
        return None
    if top in ("", "__all__", CODE):
        module = changes.base.index.module(defined.path)
        may_offer = top != CODE or "__all__." in module.text or module.fact(may_import_all)
        return "" if may_offer and isinstance(change, Removed | BodyChanged) else None
    match change:
        case Removed() | BasesChanged():
            return top
        case SignatureChanged(old, new):
            return None if _takes_the_same_calls(old, new) else top
        case BodyChanged(old) if old.kind == "import" or _is_field(old):
            return top
        case Added(new) if member and (new.name == "__init__" or _is_field(new)):
            return top if changes.named(changes.base, new.path, top) else None
        case _:
            return None


def _is_hidden(defined: Defined) -> bool:
    """Inside a function, or a private member. A private class may still have public heirs."""
    owner = defined.owner
    if owner is None or owner.owner is None:
        return False
    is_private = defined.name.startswith("_") and not defined.name.endswith("__")
    return is_private or defined.kind == "code" or owner.kind != "class" or _is_hidden(owner)


def _is_field(defined: Defined) -> bool:
    node = defined.nodes[0]
    is_annotated = isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)
    return defined.kind == "attribute" and is_annotated


def _takes_the_same_calls(old: Defined, new: Defined) -> bool:
    before, after = implementation(old.nodes), implementation(new.nodes)
    if not (before and after and decorators_of(before) == decorators_of(after)):
        return False
    if type(before) is not type(after):
        return False
    signatures = (signature_of(each, is_method=old.kind == "method") for each in (before, after))
    return len(old.guards[0]) == len(new.guards[0]) and not refusals(*signatures)
