"""What pyright's rules and messages mean."""

import re

from diffproof.checks.types.fault import Fault, Kind, by_code, class_of_literal

KINDS = by_code(
    {
        Kind.UNDEFINED_NAME: "reportUndefinedVariable reportUnboundVariable",
        Kind.POSSIBLY_UNBOUND: "reportPossiblyUnboundVariable",
        Kind.MISSING_MODULE: "reportMissingImports",
        Kind.MISSING_SOURCE: "reportMissingModuleSource",
        Kind.MISSING_ATTRIBUTE: "reportAttributeAccessIssue",
        Kind.POSSIBLE_NONE: """
            reportOptionalCall reportOptionalContextManager reportOptionalIterable
            reportOptionalMemberAccess reportOptionalOperand reportOptionalSubscript""",
        Kind.BAD_CALL: "reportCallIssue",
        Kind.WRONG_ARGUMENT: "reportArgumentType",
        Kind.BAD_OPERATOR: "reportOperatorIssue",
        Kind.BAD_USE: """
            reportAbstractUsage reportGeneralTypeIssues reportIndexIssue reportUnusedCoroutine""",
        Kind.WRONG_ASSIGNMENT: "reportAssignmentType",
        Kind.WRONG_RETURN: "reportReturnType",
        Kind.MISMATCH: "reportIncompatibleMethodOverride",
        Kind.UNKNOWN_TYPE: """
            reportMissingTypeStubs reportUnknownArgumentType reportUnknownLambdaType
            reportUnknownMemberType reportUnknownParameterType reportUnknownVariableType
            reportUntypedBaseClass reportUntypedClassDecorator reportUntypedFunctionDecorator
            reportUntypedNamedTuple""",
        Kind.SYNTAX: "pyright",
    }
)
_NAME = re.compile(r'"([\w.]+)"')
_OWNER = re.compile(r'for class "(?:type\[)?(\w+)')
_ARGUMENT = re.compile(r'Argument of type "(.*?)" cannot be assigned to .* of type "([^"]*)"')
_TYPE = re.compile(r'(?:class|types?|and) "([^"]*)')


def read(kind: Kind, message: str) -> Fault:
    headline = message.partition("\n")[0]
    if kind is Kind.BAD_CALL and "overload" in headline.lower():
        kind = Kind.NO_OVERLOAD
    if headline.startswith("Cannot assign to attribute") and '" is unknown' not in message:
        kind = Kind.MISMATCH
    name, argument = _NAME.search(headline), _ARGUMENT.match(headline)
    return Fault(
        kind,
        name=name[1] if name else "",
        owners=tuple(_OWNER.findall(headline)),
        given=class_of_literal(argument[1]) if argument else "",
        wanted=argument[2] if argument else "",
        types=tuple(_TYPE.findall(headline)),
    )
