"""Finding the references of a side that hold certain words, while reading as little as may be."""

import re
from collections.abc import Collection, Iterator

from diffproof.checks.integrity.references.in_code import references_in
from diffproof.checks.integrity.references.in_settings import holds_references, references_in_text
from diffproof.checks.integrity.references.model import Reference
from diffproof.checks.job import Job
from diffproof.project.configuration import configuration_files, read_configuration
from diffproof.semantic.module import Module
from diffproof.semantic.side import Side

_QUOTED = re.compile(r"""["']((?:\{[\w.]+\})?[\w.: =-]+)(?=["' ])""")
_ENTRY_POINT = re.compile(r"=\s*([\w.]+:[\w.]+)")
# Only with one of these can a single word be a reference.
_TAKES_WORDS = re.compile(
    r"patch|(set|del)attr\(|import_|__import__|_APPS|AppConfig|ForeignKey|To(One|Many)Field|relationship"
    r"|Relation|ParentalKey|get_model|pytest_plugins|task|signature|Celery|_MODULE|URLCONF|CELERY_"
    r"""|from_object|include|run_module|entry_points|["']-m["']"""
)
_MOST_REMEMBERED = 20_000


class _Texts:
    """Files of settings by their content. Most are not in a snapshot's folder, but only in git."""

    def __init__(self) -> None:
        self.modules: dict[tuple[str, str], Module] = {}

    def close(self) -> None:
        self.modules = {}


class References:
    def __init__(self, job: Job, side: Side) -> None:
        self._job = job
        self._side = side

    def mentioning(self, words: Collection[str]) -> Iterator[Reference]:
        """Each that has one of the words as a part. For a definition's, ask for its name."""
        if not words:
            return
        sought = set(words)
        holders = {m for word in sought for m in self._side.search.modules_with(word)}
        for module in sorted(holders, key=lambda module: module.path):
            self._job.runner.checkpoint()
            if "multiple(" in module.text or not sought.isdisjoint(module.fact(quoted_words)):
                found = module.fact(references_in)
                yield from (each for each in found if not sought.isdisjoint(each.names))
        found = self.in_settings_with(sought)
        yield from (each for each in found if not sought.isdisjoint(each.names))

    def in_settings_with(self, words: Collection[str]) -> Iterator[Reference]:
        """All those of the files of settings and deployment that hold any of the words."""
        for file in self._settings(configuration_files(self._side.snapshot.tree)):
            self._job.runner.checkpoint()
            if not file.fact(_words).isdisjoint(words):
                yield from file.fact(_references_in_settings)

    def in_files(self, files: Collection[str]) -> Iterator[Reference]:
        """Of any kind. They need not exist."""
        snapshot = self._side.snapshot
        for path in sorted(snapshot.python_files.intersection(files)):
            self._job.runner.checkpoint()
            module = self._side.index.module(path)
            if path in self._side.layout.sources and module.fact(quoted_words):
                yield from module.fact(references_in)
        present = {path: snapshot.tree[path] for path in files if path in snapshot}
        for file in self._settings(configuration_files(present)):
            yield from file.fact(_references_in_settings)

    def _settings(self, files: list[str]) -> list[Module]:
        snapshot, known = self._side.snapshot, self._job.kept.get(_Texts).modules
        if len(known) > _MOST_REMEMBERED:
            known.clear()
        keys = [(p, snapshot.tree[p].id) for p in sorted(files) if p not in snapshot.python_files]
        unread = [key for key in keys if key not in known]
        wanted = {path for path, _ in unread if holds_references(path)}
        at_hand = wanted.intersection(snapshot.settings_files)
        texts = read_configuration(snapshot.tree, wanted - at_hand)
        texts |= {path: snapshot.text(path) for path in at_hand}
        known |= {key: Module(key[0], texts.get(key[0], "")) for key in unread}
        return [known[key] for key in keys if known[key].text]


def quoted_words(module: Module) -> frozenset[str]:
    """The words of its strings that may be part of a reference, going by the text."""
    takes_words = _TAKES_WORDS.search(module.text)
    found = [
        each for each in _QUOTED.findall(module.text) if takes_words or re.search("[.:]", each)
    ]
    found += _ENTRY_POINT.findall(module.text) if "entry_points" in module.text else []
    return frozenset(re.findall(r"\w+", " ".join(found)))


def _words(file: Module) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", file.text))


def _references_in_settings(file: Module) -> tuple[Reference, ...]:
    return tuple(references_in_text(file.path, file.text))
