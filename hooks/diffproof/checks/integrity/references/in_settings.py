"""Finding the references in files of settings and deployment.

They are read line by line, and not by each format's parser: none of those gives the place of a
value, and templates such as Helm's are not valid YAML.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from diffproof.checks.integrity.references import usages
from diffproof.checks.integrity.references.model import NAME, Evidence, Part, Reference, Usage
from diffproof.git import paths

_SECTION = re.compile(r"""\s*\[\[?([\w\s.:"'*,-]+)\]\]?\s*""")
_COMMENT = re.compile(r"(?:^|\s)#.*|^\s*(?:;|//).*")
_TOKEN = re.compile(
    r"""(?P<spaced>(?:(?<==)|(?<== )|(?<== ["']))[\w.]++ ?: [\w.]++)"""
    r"""|(?P<key>\(\)|[\w.-]++)(?:["']?[ \t]*+=(?!=)|["']?[ \t]*+:(?![\w/.:])|["']:)"""
    r"|(?P<bracket>[\[\]{}])|(?P<word>[\w./:@$*%-]++)"
)
_ENDS_VALUE = re.compile(r"""["']?\s*(?:[,\]}\[]|\\?$)""")
_PREFIX = re.compile(r"ext://|(error|ignore|always|default|once|module):.*:")
_TAKES_WORD = re.compile(r"^-[mpA]|^--(app|ds|settings|module)|_(APPS?|MODULE|PLUGINS|URLCONF)")
_MOST_WORDS = 30
_WITH_SECTIONS = (".toml", ".cfg", ".ini", ".conf", ".service", ".py")
_NESTED = (".yaml", ".yml", ".json")
_DATA = re.compile(
    r"(?i)(.*/)?(docs?|fixtures|cassettes|_*snapshots_*|testdata|locale|node_modules|\.?changes?"
    r"|changelog(\.d)?|news|release-?notes)/|.*(baseline|[.-]lock\b|change(s|log)\b|\.schema\.)"
)
# These list modules in order to say how to treat them, and do not mind one that is gone.
_LINTERS = re.compile(
    r"\.?(mypy|ruff|pylint|flake8|coverage|import-?linter|diffproof|isort|pyright|basedpyright|ty"
    r"|tach|deptry|vulture|bandit|pyrefly|slotscheck|mutmut|mkdocs|codecov|setuptools|hatch)"
    r"(config|rc)?\b"
)
_LINTERS_LOAD = {"plugins", "load-plugins", "attr", "cmdclass"}
_SERVERS = re.compile(r"gunicorn|uvicorn|hypercorn|daphne|granian|waitress-serve|uwsgi|flask")
_RUNS_MODULES = re.compile(r"(?i).*(python[\d.]*|\bpy|pypy3?|coverage|uv)")
_TAKES_APP = re.compile("celery|flask|faust|quart|litestar")
_MODULE = Usage("The module", "module")
_OPTIONS = {
    **dict.fromkeys(["--settings", "--ds"], Usage("The settings module", "module")),
    **dict.fromkeys(["FLASK_APP", "CELERY_APP", "--module"], usages.APPLICATION),
    **dict.fromkeys(["--worker-class", "--scheduler", "--testrunner"], Usage("The class")),
}


def holds_references(path: str) -> bool:
    """Data, documents and records hold names too, but nothing loads those."""
    return not (_DATA.match(path) or usages.tells_history(paths.name(path)))


def references_in_text(path: str, text: str, outer: Sequence[str] = ()) -> Iterator[Reference]:
    """`outer` are the labels that the whole text stands under."""
    reader = _Reader(path, outer)
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        yield from reader.read(number, _COMMENT.sub("", line).rstrip())


class _Reader:
    def __init__(self, path: str, outer: Sequence[str]) -> None:
        self._path = path
        self._outer = outer
        self._has_sections = path.endswith(_WITH_SECTIONS)
        self._is_script = not (self._has_sections or path.endswith(_NESTED))
        self._section: list[str] = []
        self._keys: list[tuple[int, str]] = []
        """Those that began a line, each with its indent."""
        self._inline: list[tuple[int, str]] = []
        """Those within this line, each with the number of brackets around it."""
        self._command: list[str] = []
        """The words so far of what may be a command line."""

    def read(self, number: int, line: str) -> Iterator[Reference]:
        if self._has_sections and (header := _SECTION.fullmatch(line)):
            self._section, self._keys = re.findall(r"[\w-]+", header[1]), []
            return
        self._inline, depth = [], 0
        indent, margin = (len(line) - len(line.lstrip(lead)) for lead in (" \t-", " \t-\"'"))
        for token in _TOKEN.finditer(line):
            if token["bracket"]:
                depth += 1 if token[0] in "[{" else -1
                self._inline = [each for each in self._inline if each[0] <= depth]
            elif (key := token["key"]) and token.start() <= margin and key[0] != "-":
                self._keys = _under(self._keys, indent, key)
                self._command = self._command if key in ("args", "command") else []
            elif key:
                self._inline = _under(self._inline, depth, key)
                self._command = [*self._command[-_MOST_WORDS:], key]
            elif token[0] != "-":
                yield from self._of_word(number, line, token)
                self._command = [*self._command[-_MOST_WORDS:], token[0]]
        if self._is_script and not line.endswith(("\\", ",")):
            self._command, self._keys = [], []

    def _of_word(self, number: int, line: str, token: re.Match[str]) -> Iterator[Reference]:
        word, start = token[0], token.start()
        # Most words of a workflow are prose or shell, and deserve no closer look.
        hint = "".join(self._command[-1:]) + (self._keys[-1][1] if self._keys else "")
        if not (self._has_sections or "." in word or ":" in word or _TAKES_WORD.search(hint)):
            return
        prefix = found[0] if (found := _PREFIX.match(word)) else ""
        if not NAME.fullmatch(name := word.removeprefix(prefix)):
            return
        labels = [*self._outer, *self._section, *(key for _, key in self._keys + self._inline)]
        before = line[max(start - 40, 0) : start].rstrip("\"' \t")
        is_value = labels and before[-1:] in "=:[,-" and _ENDS_VALUE.match(line, token.end())
        if prefix:
            is_loaded = prefix == "ext://" or "filterwarnings" in labels
            usage = Usage(f"The `{labels[-1]}` entry") if is_loaded and labels else None
        elif not (usage := _in_command(self._command, word, labels)) and is_value:
            is_structured = not self._is_script or ".env" in paths.name(self._path)
            usage = _of_value(self._path, labels, word, is_structured=is_structured)
        if usage:
            yield Reference(self._path, name, _parts(name, number, start + len(prefix)), usage)


def _under(keys: list[tuple[int, str]], depth: int, key: str) -> list[tuple[int, str]]:
    return [*(each for each in keys[:_MOST_WORDS] if each[0] < depth), (depth, key)]


def _parts(name: str, line: int, offset: int) -> tuple[Part, ...]:
    return tuple(
        Part(word[0], line, offset + word.start() + 1) for word in re.finditer(r"\w+", name)
    )


def _in_command(before: Sequence[str], word: str, labels: Sequence[str]) -> Usage | None:
    option = before[-1] if before else ""
    if "echo" in before:
        return None
    if option == "-m" and "pytest" not in before:
        return _MODULE if any(map(_RUNS_MODULES.fullmatch, before)) else None
    if option == "-p" and not {"addopts", "pytest", "PYTEST_ADDOPTS"}.isdisjoint(
        [*labels, *before]
    ):
        return None if ":" in word else usages.PYTEST_PLUGIN
    if option in ("-A", "--app") and any(map(_TAKES_APP.search, before)):
        return usages.APPLICATION
    if option == "DJANGO_SETTINGS_MODULE":
        return _OPTIONS["--settings"]
    is_served = any(_SERVERS.fullmatch(paths.name(each)) for each in before)
    if is_served and option == "-k":
        return _OPTIONS["--worker-class"]
    is_target = ":" in word or ("." in word and word.endswith((".wsgi", ".asgi")))
    return _OPTIONS.get(option) or (usages.APPLICATION if is_served and is_target else None)


def _of_value(path: str, labels: list[str], word: str, *, is_structured: bool) -> Usage | None:
    tool = [paths.name(path), *labels[: 1 + (labels[:1] == ["tool"])]]
    if any(map(_LINTERS.match, tool)):
        usage = usages.usage_of(labels[-1:], word, in_settings=False)
        is_loaded = not _LINTERS_LOAD.isdisjoint(labels) and "." in word
        if usage and usage.evidence == Evidence.CERTAIN:
            return usage
        return Usage(f"The `{labels[-1]}` entry") if is_loaded else None
    is_data = paths.is_test(path) and not re.search("settings|conf", path)
    usage = usages.usage_of(labels, word, in_settings=is_structured and not is_data)
    # Only of packaging's own files is it known from which folder their names are imported.
    is_placed = paths.name(path) in ("pyproject.toml", "setup.cfg", "setup.py", "pytest.ini")
    if usage and (paths.is_test(path) or not is_placed):
        return replace(usage, evidence=min(usage.evidence, Evidence.LIKELY))
    return usage
