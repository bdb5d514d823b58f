"""The rules under which pyright reports what ty finds, for comments and settings that name them."""

import ast
from collections.abc import Iterable

from diffproof.checks.types.fault import Kind
from diffproof.checks.types.reading import attribute_at, fault_of
from diffproof.finding import Finding
from diffproof.semantic.side import Side

# A rule of ty is listed under each rule that pyright may use for such a fault, the usual one first.
TY_RULES = {
    "reportUndefinedVariable": "unresolved-reference",
    "reportUnboundVariable": "unresolved-reference",
    "reportPossiblyUnboundVariable": "possibly-unresolved-reference",
    "reportMissingImports": "import-not-found",
    "reportAttributeAccessIssue": """
        invalid-attribute-access missing-attribute missing-module-member missing-slot
        missing-union-attribute possibly-missing-attribute possibly-missing-submodule""",
    "reportCallIssue": """
        call-to-function-with-unknown-signature missing-argument no-matching-overload not-callable
        parameter-already-assigned positional-only-parameter-as-kwarg
        too-many-positional-arguments unknown-argument""",
    "reportAssignmentType": """
        invalid-assignment invalid-declaration missing-typed-dict-key
        unknown-typed-dict-constructor-key""",
    "reportArgumentType": """
        invalid-argument-type invalid-parameter-default missing-typed-dict-key no-matching-overload
        unknown-typed-dict-constructor-key""",
    "reportOperatorIssue": "unsupported-operator",
    "reportIndexIssue": "not-subscriptable",
    "reportReturnType": """
        invalid-explicit-return invalid-generator-return-type invalid-implicit-return invalid-yield
        missing-typed-dict-key unknown-typed-dict-constructor-key""",
    "reportAbstractUsage": "abstract-class-instantiation abstract-method-call",
    "reportIncompatibleMethodOverride": """
        incompatible-method-override incompatible-property-override
        lost-keyword-for-regular-parameter override-of-final-method""",
    "reportIncompatibleVariableOverride": """
        incompatible-attribute-override incompatible-mutable-override
        incompatible-property-override override-of-final-variable""",
    "reportInconsistentOverload": """
        inconsistent-overload-decorator inconsistent-overload-implementation single-overload""",
    "reportNoOverloadImplementation": "missing-overload-implementation",
    "reportInvalidTypeForm": """
        invalid-syntax-in-forward-annotation invalid-type-form invalid-type-arguments""",
    "reportInvalidTypeArguments": "invalid-type-arguments",
    "reportRedeclaration": "conflicting-declarations invalid-declaration",
    "reportAssertTypeFailure": "assert-type-unspellable-subtype type-assertion-failure",
    "reportUnusedCoroutine": "unused-coroutine",
    "pyright": "ty",
}
_ANY_OTHER = "reportGeneralTypeIssues"
# Pyright has a rule for each use of a value that may be None.
_ON_NONE = {
    "missing-attribute": "reportOptionalMemberAccess",
    "missing-union-attribute": "reportOptionalMemberAccess",
    "not-subscriptable": "reportOptionalSubscript",
    "not-callable": "reportOptionalCall",
    "not-iterable": "reportOptionalIterable",
    "invalid-context-manager": "reportOptionalContextManager",
    "unsupported-operator": "reportOptionalOperand",
}


def listed_for(code: str) -> list[str]:
    """All that may stand for a rule of ty, whatever the finding."""
    return [*_usual(code), *filter(None, [_ON_NONE.get(code)])]


def standing_for(rule: str) -> list[str]:
    """The rules of ty for which a rule of pyright may stand."""
    on_none = (code for code, its in _ON_NONE.items() if its == rule)
    return [*TY_RULES.get(rule, "").split(), *on_none]


def pyright_codes(finding: Finding) -> list[str]:
    """The rules under which pyright would report a finding of ty."""
    code, message, fault = finding.code, finding.message, fault_of(finding)
    if finding.check != "type" or code.startswith("report") or fault.kind is Kind.STOP:
        return []
    if code == "invalid-assignment" and "subscript" in message:
        code = "not-subscriptable"
    elif code == "invalid-assignment" and ("attribute `" in message or "read-only" in message):
        code = "missing-attribute"
    elif code == "missing-attribute" and fault.kind is Kind.OTHER:
        return ["reportFunctionMemberAccess"]
    if fault.kind is Kind.POSSIBLE_NONE and code in _ON_NONE:
        # For a right operand, or a value that is only ever None, pyright uses its ordinary rule.
        is_either = code == "unsupported-operator" or " | " not in message
        return [_ON_NONE[code], *(_usual(code) if is_either else ())]
    if "TypedDict" in message and code == "invalid-argument-type":
        return _usual("missing-typed-dict-key")
    return _usual(code)


def _usual(code: str) -> list[str]:
    return [rule for rule, codes in TY_RULES.items() if code in codes.split()] or [_ANY_OTHER]


def codes_for_a_line(finding: Finding) -> list[str]:
    """A comment is about one place, so a rule will do that only a different inference gives."""
    exact = pyright_codes(finding)
    near = (group for group in _NEAR if not group.isdisjoint(exact))
    return exact and [*exact, *listed_for(finding.code), *(rule for g in near for rule in g)]


_NEAR = (
    {"reportArgumentType", "reportCallIssue"},
    {"reportAttributeAccessIssue", "reportFunctionMemberAccess", "reportOptionalMemberAccess"},
    {"reportPossiblyUnboundVariable", "reportUnboundVariable"},
    {"reportIncompatibleMethodOverride", "reportIncompatibleVariableOverride"},
    {"reportIndexIssue", "reportOptionalSubscript", "reportTypedDictNotRequiredAccess"},
)


def comment_lines(side: Side, finding: Finding) -> Iterable[int]:
    """Where another checker would place the finding, and so where a comment on it may stand."""
    module = side.index.module(finding.path)
    if "TypedDict" in finding.message:  # Ty marks the item, and pyright the whole display.
        chain = module.nodes_at(finding.line, finding.column)
        for node in (node for node in chain if isinstance(node, ast.Dict)):
            return range(node.lineno, (node.end_lineno or node.lineno) + 1)
    is_of_attribute = finding.code.endswith("-attribute")
    node = attribute_at(side, finding) if is_of_attribute else None
    return {*finding.lines, node.lineno} if node else finding.lines
