"""Keeping secrets out of a finding, whichever rule it comes from."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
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

    def masked_output(self, path: str, text: str) -> str:
        """What a program printed, which may hold a value of any file, whole or with a gap."""
        values = {*self._named_values, *self._read(path)[1]}
        spans = [span for value in values for span in _occurrences(value, text)]
        spans += (span for value in values for span in _around_gaps(value, text))
        return self.masked(path, masking.mask(text, spans))

    @cached_property
    def _named_values(self) -> set[str]:
        """More than SEC002 would report, since a password may be made of words."""
        snapshot = self._side.snapshot
        texts = map(snapshot.text, snapshot.python_files)
        values = {text[s.start : s.end] for text in texts for s in masking.secret_spans(text)}
        long_words = filter(re.compile(r"\S{16,}").fullmatch, values)
        return {
            *filter(masking.is_plausible_secret, values),
            *(value for value in long_words if not masking.is_placeholder(value)),
        }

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


def _around_gaps(value: str, text: str) -> Iterator[Span]:
    """The start of a value before `...`, or its end after that, as pytest shortens them."""
    lengths = range(min(len(value), 200), 3, -1)
    for gap in re.finditer(r"\.\.\.|…", text):
        start, end = gap.span()
        yield Span(
            start - next((n for n in lengths if text.endswith(value[:n], 0, start)), 0), start
        )
        yield Span(end, end + next((n for n in lengths if text.startswith(value[-n:], end)), 0))


def _occurrences(value: str, text: str, *, whole: bool = False) -> Iterator[Span]:
    """Where a value stands in a text, also when escaped or cut short."""
    for spelling in {value, repr(value)[1:-1], value.replace("'", "\\'")}:
        for found in re.finditer(re.escape(spelling if whole else spelling[:_SHORTEST]), text):
            pairs = zip(spelling, text[found.start() : found.start() + len(spelling)], strict=False)
            shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
            end = found.start() + shared
            if shared >= min(len(spelling), 4 * _SHORTEST) or text[end : end + 1] == "…":
                yield Span(found.start(), end)
