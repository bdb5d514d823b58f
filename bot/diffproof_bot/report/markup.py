"""Putting other people's text into Markdown, where it must stay text."""

import re

from diffproof.report.terminal import escaped

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$!#]|^[-+=/]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")
# Forges make mentions, references and links of these even when they are escaped.
_LINKED = re.compile(r"[@#!%&]|:(?=//|\w+:)|(?<=www)\.|(?<=GH)-", re.IGNORECASE)
_QUOTED = re.compile(r"(?<!`)`([^`]+)`(?!`)")
_WORD_JOINER = "\u2060"


def prose(text: str) -> str:
    """What stands between single backticks, as in our messages and the tools', becomes code."""
    pieces = _QUOTED.split(escaped(text).strip())
    return "".join(code(one) if number % 2 else _words(one) for number, one in enumerate(pieces))


def _words(text: str) -> str:
    unlinked = _LINKED.sub(lambda found: found[0] + _WORD_JOINER, text)
    return _MARKUP.sub(lambda found: f"\\{found[0]}", unlinked)


def code(text: str) -> str:
    ticks = "`" * (_longest_run(text) + 1)
    padding = " " if len(ticks) > 1 else ""
    return f"{ticks}{padding}{escaped(text)}{padding}{ticks}"


def fenced(lines: list[str], language: str = "text") -> str:
    return verbatim("\n".join(map(escaped, lines)), language)


def is_copyable(text: str) -> bool:
    """Whether a code block shows all of it, and gives it back unchanged."""
    return text.replace("\n", "").replace("\t", "").isprintable()


def verbatim(body: str, language: str) -> str:
    """For text that `is_copyable`."""
    ticks = "`" * max(3, _longest_run(body) + 1)
    return f"{ticks}{language}\n{body}\n{ticks}"


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
