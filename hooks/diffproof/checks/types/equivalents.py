"""Mypy's and ty's findings in pyright's terms, so that one policy can judge all three.

Only decisions are made on the translation. The user always sees the tool's own code and words.
"""

import ast
import re
from dataclasses import replace

from diffproof.finding import Finding
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Located

_ATTRIBUTE, _ARGUMENT = "reportAttributeAccessIssue", "reportArgumentType"
_CODES = {
    "reportUndefinedVariable": "name-defined unresolved-reference",
    "reportUnboundVariable": "used-before-def",
    "reportPossiblyUnboundVariable": "possibly-undefined possibly-unresolved-reference",
    "reportMissingImports": "import import-not-found import-untyped unresolved-import",
    "reportCallIssue": "call-arg call-overload missing-argument unknown-argument not-callable "
    "too-many-positional-arguments parameter-already-assigned positional-only-parameter-as-kwarg "
    "no-matching-overload call-non-callable",
    "reportOperatorIssue": "operator unsupported-operator",
    "reportIndexIssue": "index not-subscriptable index-out-of-bounds",
    "reportGeneralTypeIssues": "not-iterable invalid-await invalid-context-manager invalid-key "
    "missing-typed-dict-key typeddict-item invalid-typed-dict-key invalid-raise",
    "reportUnusedCoroutine": "unused-coroutine unused-awaitable",
    "reportUnknownVariableType": "no-any-unimported no-any-return untyped-decorator",
    "reportAssignmentType": "assignment invalid-assignment",
    "reportReturnType": "return-value invalid-return-type invalid-explicit-return",
    "reportAbstractUsage": "abstract abstract-class-instantiation",
    "reportIncompatibleMethodOverride": "override invalid-method-override "
    "incompatible-method-override",
    _ARGUMENT: "arg-type invalid-argument-type",
    _ATTRIBUTE: "attr-defined union-attr missing-attribute missing-union-attribute "
    "missing-module-member unresolved-attribute possibly-missing-submodule",
}
_RULES = {code: rule for rule, codes in _CODES.items() for code in codes.split()}

_MAY_BE_NONE = re.compile(r'[`" ]None[`"]')
_READ_ON_NONE = re.compile(r'^(Item )?"None"|(defined on|of type) `None`')
_OWNER_NAME = re.compile(
    r'(?:^(?:Item )?"|(?:of type|defined on|Class) `(?:Self@)?)(?:type\[)?(\w+)'
)
_GIVEN_AND_WANTED = (
    re.compile(r'incompatible type "(?P<given>.*)"; expected "(?P<wanted>.*)"'),
    re.compile(r"Expected `(?P<wanted>.*)`, found `(?P<given>.*?)\*?`"),
)


def pyrights_rule(code: str) -> str:
    return _RULES.get(code, code)


def in_pyrights_terms(finding: Finding, side: Side) -> Finding:
    if finding.code.startswith("report"):
        return finding
    rule, headline = pyrights_rule(finding.code), finding.message.partition("\n")[0]
    if finding.code == "import-untyped" and _is_installed(finding, side):
        return replace(finding, code="reportMissingTypeStubs")
    if finding.code == "misc" and headline.endswith('(has type "Any")'):
        return replace(finding, code="reportUntypedBaseClass")
    if rule == _ATTRIBUTE:
        return _attribute(replace(finding, code=rule), side)
    if rule == _ARGUMENT:
        for types in filter(None, (pattern.search(headline) for pattern in _GIVEN_AND_WANTED)):
            given = types["given"].replace('Literal["', "Literal['")
            headline = f'Argument of type "{given}" is not of type "{types["wanted"]}"'
        return replace(finding, code=rule, message=headline)
    uses_a_value = rule in ("reportIndexIssue", "reportGeneralTypeIssues") or "callable" in headline
    if uses_a_value and _MAY_BE_NONE.search(headline):
        return replace(finding, code="reportOptionalOperand")
    return replace(finding, code=rule)


def _is_installed(finding: Finding, side: Side) -> bool:
    top = re.split(r'[".]', finding.message)[1]
    return side.import_path.is_installed(top, side.layout.project_of(finding.path).environment)


def _attribute(finding: Finding, side: Side) -> Finding:
    """Pyright points at the attribute's name, and the others at the whole expression."""
    at_name = replace(finding, line=finding.end_line, column=max(1, finding.end_column - 1))
    chain = side.index.module(finding.path).nodes_at(at_name.line, at_name.column)
    node = chain[-1] if chain else None
    if _READ_ON_NONE.search(finding.message):
        return replace(at_name, code="reportOptionalMemberAccess")
    if not isinstance(node, ast.Attribute):
        return finding
    if not isinstance(node.ctx, ast.Load):
        text = f'Cannot assign to attribute "{node.attr}"\nAttribute "{node.attr}" is unknown'
    elif owner := _OWNER_NAME.search(finding.message):
        text = f'Cannot access attribute "{node.attr}" for class "{_class(owner, chain)}"'
    else:
        text = f'"{node.attr}" is not a known attribute of module'
    return replace(at_name, message=text)


def _class(owner: re.Match[str], around: list[Located]) -> str:
    """Ty calls the type of `self` after the method."""
    classes = [node.name for node in around if isinstance(node, ast.ClassDef)]
    return classes[-1] if "Self@" in owner[0] and classes else owner[1]
