"""Finding the references of a side that hold certain words, while reading as little as may be."""

import re
from collections.abc import Collection, Iterator, Sequence

from diffproof.checks.integrity.references.in_code import references_in, references_on
from diffproof.checks.integrity.references.in_settings import holds_references, references_in_text
from diffproof.checks.integrity.references.model import Reference, Words
from diffproof.checks.job import Job
from diffproof.project.configuration import configuration_files, read_configuration
from diffproof.semantic.module import Module
from diffproof.semantic.side import Side

_QUOTED = re.compile(r"""["']((?:\{[\w.]+\})?[\w.: =-]+)(?=["' ])""")
_ENTRY_POINT = re.compile(r"=\s*([\w.]+:[\w.]+)")
_CONSTANT = re.compile(r"""\s*([\w.]+\s*(:[^=]+)?=\s*f?["']|f?["'][\w.{}]+["']$)""")
# A single word is a reference only in a file with such a list, or just after such a call.
_LISTS_WORDS = re.compile(r"_APPS|AppConfig|pytest_plugins|Celery|CELERY_|_MODULES|entry_points")
_TAKES_WORD = re.compile(
    r"patch|(set|del)attr\(|import_|__import__|ForeignKey|To(One|Many)Field|relationship|Relation"
    r"|ParentalKey|through|get_model|task|signature|_MODULE|URLCONF|from_object|include|run_module"
    r"""|["']-m["']|(?m:^\s*[A-Z_]+ = ["']\Z)"""
)
_JUST_AFTER = 160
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

    def mentioning(self, words: Words) -> Iterator[Reference]:
        """Each that has one of the words as a part. For a definition's, ask for its name."""
        with_word, sought = self._side.search.modules_with, dict[Module, set[str]]()
        for word, others in words.items():
            beside = {module for other in others for module in with_word(other)}
            for module in beside.intersection(with_word(word)) if others else with_word(word):
                sought.setdefault(module, set()).add(word)
        found: list[Reference] = list(self.in_settings_with(words)) if words else []
        for module in sorted(sought, key=lambda module: module.path):
            self._job.runner.checkpoint()
            found += _near(module, sought[module])
        return (each for each in found if not words.keys().isdisjoint(each.names))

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


def _near(module: Module, words: set[str]) -> Sequence[Reference]:
    """At least those that hold any of the words."""
    quoted = module.fact(quoted_words)
    lines = tuple(sorted({line for word in words for line in quoted.get(word, ())}))
    # A constant may be part of a reference anywhere, and `patch.multiple` takes bare keywords.
    if "multiple(" in module.text or any(_CONSTANT.match(module.line(n)) for n in lines):
        return module.fact(references_in)
    return module.remembered((_near, lines), lambda: references_on(module, lines)) if lines else ()


def quoted_words(module: Module) -> dict[str, list[int]]:
    """The words of its strings that may be part of a reference, with their lines, by the text."""
    lists_words = _LISTS_WORDS.search(module.text)
    strings = [*_QUOTED.finditer(module.text)]
    strings += _ENTRY_POINT.finditer(module.text) if "entry_points" in module.text else ()
    found: dict[str, list[int]] = {}
    for string in strings:
        before = max(string.start(1) - _JUST_AFTER, 0), string.start(1)
        is_dotted = "." in string[1] or ":" in string[1]
        if is_dotted or lists_words or _TAKES_WORD.search(module.text, *before):
            for word in re.findall(r"\w+", string[1]):
                found.setdefault(word, []).append(module.position_at(string.start())[0])
    return found


def _words(file: Module) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", file.text))


def _references_in_settings(file: Module) -> tuple[Reference, ...]:
    return tuple(references_in_text(file.path, file.text))
