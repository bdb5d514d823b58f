"""What the `agents` preset takes for an agent, and for a tool."""

from diffproof.checks.architecture.conventions import descends_from, is_test_class
from diffproof.checks.architecture.rule import Context
from diffproof.source.classes import Class


def is_agent(context: Context, subject: Class) -> bool:
    return _is_one_of(context, subject, "Agent")


def is_tool(context: Context, subject: Class) -> bool:
    return _is_one_of(context, subject, "Tool")


def _is_one_of(context: Context, subject: Class, kind: str) -> bool:
    return not is_test_class(subject) and (
        subject.node.name.endswith(kind) or descends_from(context, subject, [f"Base{kind}"])
    )
