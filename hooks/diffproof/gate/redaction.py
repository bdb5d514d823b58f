"""Keeping secrets out of a finding, whichever rule it comes from."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property

from diffproof import masking
from diffproof.checks.architecture.keys_in_text import IN_TEXT
from diffproof.finding import Counterexample, Finding
from diffproof.known_secrets import KnownSecrets
from diffproof.masking import Span
from diffproof.semantic.module import Module
from diffproof.semantic.side import Side
from diffproof.source.repository_secrets import random_looking_names, secrets_of
from diffproof.source.secrets import hidden_literals


class Redactor:
    """It reads the repository only once it is asked to mask something."""

    def __init__(self, side: Side, *others: Side) -> None:
        """Files are shown as `side` has them. The secrets of the other sides are hidden too."""
        self._side = side
        self._sides = side, *others
        self.masked = cache(self._masked)
        self.masked_lines = cache(self._masked_lines)
        self._masked_line = cache(self._mask_line)
        self._less_literals = cache(self._mask_literals)

    @cached_property
    def secrets(self) -> KnownSecrets:
        return secrets_of(self._sides)

    @cached_property
    def _names(self) -> set[str]:
        return random_looking_names(self._sides)

    def redacted(self, finding: Finding) -> Finding:
        return replace(
            finding,
            message=self.masked(finding.message),
            excerpt=self._excerpt(finding),
            steps=tuple(replace(s, message=self.masked(s.message)) for s in finding.steps),
            counterexample=self._counterexample(finding),
            cause=tuple(replace(c, message=self.masked(c.message)) for c in finding.cause),
        )

    def _masked_lines(self, path: str) -> list[str]:
        text = self._side.index.module(path).text
        if self._is_encrypted(path):
            return re.sub(r"\S", "*", text).split("\n")
        return self._less_values(text, "\n".join(self._less_literals(path))).split("\n")

    def _masked(self, text: str) -> str:
        """A message or a program's output, which may quote any value, whole or in part."""
        return text and masking.mask(text, [*self.secrets.spans(text), *self._random_spans(text)])

    def _is_encrypted(self, path: str) -> bool:
        entry = self._side.snapshot.tree.get(path)
        return entry is not None and entry.encrypted

    def _excerpt(self, finding: Finding) -> str:
        if self._is_encrypted(finding.path):
            return ""
        if finding.origin == IN_TEXT:  # Its file may be too large to read whole.
            return self.masked(finding.excerpt)
        return self._masked_line(finding.path, finding.line)

    def _mask_line(self, path: str, number: int) -> str:
        shown = "".join(self._less_literals(path)[number - 1 : number])
        return self._less_values(self._side.index.module(path).line(number), shown)

    def _mask_literals(self, path: str) -> list[str]:
        """A file's lines, less the secrets that only their surroundings mark."""
        module = self._side.index.module(path)
        literals = hidden_literals(module) if path in self._side.snapshot.python_files else []
        spans = (_within_quotes(module, span) for span in literals)
        return masking.mask(module.text, spans).split("\n")

    def _less_values(self, source: str, shown: str) -> str:
        """`shown` is the source with some of its secrets masked already."""
        return masking.mask(shown, [*self.secrets.whole(source), *self._random_spans(source)])

    def _random_spans(self, text: str) -> Iterator[Span]:
        """The path of a file in the repository is no secret, however random it looks."""
        spans = list(masking.random_spans(text, lambda word: word in self._names))
        words = re.finditer(r"[\w./-]+", text) if spans else ()
        files = [w for w in words if any(w[0].rstrip(".") in s.snapshot for s in self._sides)]
        return (s for s in spans if not any(w.start() <= s.start < s.end <= w.end() for w in files))

    def _counterexample(self, finding: Finding) -> Counterexample | None:
        """The name of an input may quote a key."""
        example = finding.counterexample
        if example is None:
            return None
        inputs = ((self.masked(name), value) for name, value in example.inputs)
        return replace(example, inputs=tuple(inputs))


def _within_quotes(module: Module, span: Span) -> Span:
    quoted = re.fullmatch(
        r"(?s)[a-zA-Z]{0,2}(\"{3}|'{3}|[\"'])(.*)\1", module.text[span.start : span.end]
    )
    return Span(span.start + quoted.start(2), span.start + quoted.end(2)) if quoted else span
