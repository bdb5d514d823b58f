"""Keeping secrets out of a finding, whichever rule it comes from."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from diffproof import masking
from diffproof.finding import Counterexample, Finding
from diffproof.masking import Span
from diffproof.source.module import Module
from diffproof.source.secrets import secrets_in
from diffproof.source.side import Side

# Pyright quotes strings from any file, and cuts long ones short.
_QUOTED = re.compile(r"'((?:\\.|[^'\\\n])+)'|\"([^\"\n]+)\"|`([^`\n]+)`")
_SHORTEST = 6


class Redactor:
    def __init__(self, side: Side) -> None:
        self._side = side
        self._known: dict[str, tuple[list[str], set[str]]] = {}
        self._holders: dict[str, list[str]] = {}
        self._shown: dict[str, list[str]] = {}

    def redacted(self, finding: Finding) -> Finding:
        lines, _ = self._read(finding.path)
        line = lines[finding.line - 1] if finding.line <= len(lines) else ""
        return replace(
            finding,
            message=self.masked(finding.path, finding.message),
            excerpt=masking.mask(line, masking.random_spans(line)),
            steps=tuple(replace(s, message=self.masked(s.path, s.message)) for s in finding.steps),
            counterexample=self._counterexample(finding),
            cause=tuple(replace(c, message=self.masked(c.path, c.message)) for c in finding.cause),
        )

    def masked_lines(self, path: str) -> list[str]:
        if path not in self._shown:
            text = "\n".join(self._read(path)[0])
            self._shown[path] = masking.mask(text, masking.random_spans(text)).split("\n")
        return self._shown[path]

    def _counterexample(self, finding: Finding) -> Counterexample | None:
        """The name of an input may quote a key."""
        example = finding.counterexample
        if example is None:
            return None
        inputs = ((self.masked(example.path, name), value) for name, value in example.inputs)
        return replace(example, inputs=tuple(inputs))

    def masked(self, path: str, message: str) -> str:
        """Text about a file, less the secrets of that file and of any other that it quotes."""
        paths = {path, *(holder for text in _quoted(message) for holder in self._holding(text))}
        values = {value for path in paths for value in self._read(path)[1]}
        spans = [span for value in values for span in _occurrences(value, message)]
        return masking.mask(message, [*spans, *masking.random_spans(message)])

    def _holding(self, text: str) -> list[str]:
        """The files in which a string starts like this quotation, or holds its start."""
        # Only a few characters, since the string may be written in pieces.
        start = re.split(r"[\\'\"…]", text)[0][:4]
        if start not in self._holders:
            snapshot = self._side.snapshot
            files = snapshot.python_files if start and len(text) >= _SHORTEST else ()
            literals = (f'"{start}', f"'{start}")
            self._holders[start] = [
                path for path in files if any(one in snapshot.text(path) for one in literals)
            ]
        return self._holders[start]

    def _read(self, path: str) -> tuple[list[str], set[str]]:
        """A file's lines with its secrets masked, and those secrets."""
        if path not in self._known:
            module = self._side.index.module(path)
            secrets = secrets_in(module) if path in self._side.snapshot.python_files else []
            suspects = (module.text[s.start : s.end] for s in masking.secret_spans(module.text))
            values = {secret.value for secret in secrets}
            values |= {value for value in suspects if masking.is_plausible_secret(value)}
            spans = [Span(module.offset_of(s.start), module.offset_of(s.end)) for s in secrets]
            spans = [_within_quotes(module, span) for span in spans]
            # The same value may stand elsewhere in the file, under no telling name.
            spans += [
                span for value in values for span in _occurrences(value, module.text, whole=True)
            ]
            self._known[path] = masking.mask(module.text, spans).split("\n"), values
        return self._known[path]


def _quoted(message: str) -> Iterator[str]:
    """The quotations that could be values. Most are names and types, not worth a search."""
    for found in _QUOTED.finditer(message):
        text = found[1] or found[2] or found[3]
        if found[1] or ("[" not in text and masking.is_plausible_secret(text)):
            yield text
        yield from _quoted(text)


def _within_quotes(module: Module, span: Span) -> Span:
    quoted = re.fullmatch(
        r"(?s)[a-zA-Z]{0,2}(\"{3}|'{3}|[\"'])(.*)\1", module.text[span.start : span.end]
    )
    return Span(span.start + quoted.start(2), span.start + quoted.end(2)) if quoted else span


def _occurrences(value: str, text: str, *, whole: bool = False) -> Iterator[Span]:
    """Where a value stands in a text, also when escaped or cut short."""
    for spelling in {value, repr(value)[1:-1], value.replace("'", "\\'")}:
        for found in re.finditer(re.escape(spelling if whole else spelling[:_SHORTEST]), text):
            pairs = zip(spelling, text[found.start() : found.start() + len(spelling)], strict=False)
            shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
            end = found.start() + shared
            if shared >= min(len(spelling), 4 * _SHORTEST) or text[end : end + 1] == "…":
                yield Span(found.start(), end)
