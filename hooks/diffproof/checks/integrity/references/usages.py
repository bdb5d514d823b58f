"""Whether a value is looked up as code, going by the names and keys that it stands under.

Those are its labels, outermost first. They mean the same in Python, TOML, INI, YAML and JSON.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from diffproof.checks.integrity.references.model import Evidence, Kind, Usage

ENTRY_POINT = Usage("The entry point", evidence=Evidence.CERTAIN)
PYTEST_ENTRY_POINT = Usage("The entry point for pytest", evidence=Evidence.CERTAIN)
PYTEST_PLUGIN = Usage("The pytest plugin", "module", Evidence.CERTAIN)
TASK = Usage("The task name", "task")
MODEL = Usage("The model reference", "model")
APPLICATION = Usage("The application")

_ENTRY_POINTS = re.compile(
    r"(project\.(scripts|gui-scripts|entry-points)|tool\.poetry\.(scripts|plugins)"
    r"|tool\.flit\.(scripts|entrypoints)|(options\.)?entry_points)\."
)
_KNOWN: dict[Kind, re.Pattern[str]] = {
    "module": re.compile(
        r"ROOT_URLCONF|(?i:django_settings_module)|SESSION_ENGINE|CELERY_(IMPORTS|INCLUDE)"
        r"|SPIDER_MODULES|COMMANDS_MODULE"
    ),
    "model": re.compile("AUTH_USER_MODEL"),
    "object": re.compile(
        r"(INSTALLED|LOCAL|PROJECT)_APPS|MIDDLEWARE|[AW]SGI_APPLICATION|AUTHENTICATION_BACKENDS"
        r"|PASSWORD_HASHERS|EMAIL_BACKEND|TEST_RUNNER|DEFAULT_(AUTO_FIELD|FILE_STORAGE)"
        r"|DATABASE_ROUTERS|STATICFILES_(FINDERS|STORAGE)|FILE_UPLOAD_HANDLERS|CSRF_FAILURE_VIEW"
        r"|FORM_RENDERER|MESSAGE_STORAGE|context_processors|handler(40[034]|500)"
        r"|DEFAULT_[A-Z_]+_CLASS(ES)?|EXCEPTION_HANDLER"
        r"|ITEM_PIPELINES|(DOWNLOADER|SPIDER)_MIDDLEWARES"
    ),
}
_KNOWN_WITHIN = {
    *((outer, "BACKEND") for outer in ("CACHES", "STORAGES", "TEMPLATES", "CHANNEL_LAYERS")),
    ("AUTH_PASSWORD_VALIDATORS", "NAME"),
    ("DATABASES", "ENGINE"),
}
_LOGGING = re.compile(r"(?i)(\w+_)?(logging|log_?conf)\w*|loggers|formatters?(_\w+)?|handler_\w+")
_BY_TASK = re.compile(r"(?i)(celery_)?task_(routes|annotations)|celery_(routes|annotations)")
_HISTORY = re.compile(
    r"(?i)deprecat|legacy|obsolete|(?<![a-z])(old|renamed?s?|moved|removed|former|compat)(?![a-z])"
)


def _words(text: str) -> frozenset[str]:
    """Each with its plurals."""
    return frozenset(word + end for word in text.split() for end in ("", "s", "es"))


_ALWAYS_CODE = _words("class cls backend factory callable entrypoint urlconf middleware")
_CODE = _ALWAYS_CODE | _words(
    "handler pipeline factories func function plugin processor loader module target hook callback "
    "serializer validator provider adapter storage router extension engine app application form "
    "view policy contract parser renderer runner import addon settings"
)
_NO_CODE = _words(
    "name qualname codename key prefix suffix namespace label id tag metric counter timer trace "
    "span log lock salt message msg description summary title help doc comment note text change "
    "changelog reason example"
)
# A class may serve as one of these, but any other value is what one is called.
_CODE_IF_CLASS = _words(
    "event queue topic channel signal scope permission perm flag template file filename host "
    "domain url image table source version exchange bucket index service operation category "
    "action type"
)
_LISTS_NAMES = _words(
    "logger ignore ignored exclude excluded omit skip silenced mute muted allowlist whitelist "
    "denylist blacklist blocklist expected"
)


def usage_of(labels: Sequence[str], text: str, *, in_settings: bool) -> Usage | None:
    """Of a value. Outside a file of settings, a label has to say more."""
    if not labels:
        return None
    last = labels[-1]
    if _ENTRY_POINTS.match(".".join(labels) + "."):
        return PYTEST_ENTRY_POINT if "pytest11" in labels else ENTRY_POINT
    if last.lower() == "pytest_plugins":
        return PYTEST_PLUGIN
    role = f"The `{labels[0] if labels[0].isupper() else last}` entry"
    for kind, known in _KNOWN.items():
        if known.fullmatch(last):
            return Usage(role, kind, Evidence.CERTAIN)
    if last == "task":
        if any("beat_schedule" in label.lower() for label in labels):
            return Usage(TASK.role, "task", Evidence.CERTAIN)
        return None if _only_lists(labels[0]) or _last_word(labels[0]) in _NO_CODE else TASK
    if not ("." in text or ":" in text) and not last.endswith("_APPS"):
        return None
    if (labels[0], last) in _KNOWN_WITHIN:
        return Usage(role, evidence=Evidence.CERTAIN)
    if any(map(_LOGGING.fullmatch, labels[:-1])) or last == "()":
        is_made = last in ("class", "()")
        return Usage("The logging class", evidence=Evidence.CERTAIN) if is_made else None
    if any(map(_only_lists, labels)):
        return None
    word = _last_word(last)
    if word == "model" and re.fullmatch(r"\w+\.[A-Z]\w*", text):
        return MODEL
    if word in _ALWAYS_CODE or (word in _CODE and (in_settings or last.isupper())):
        return Usage(role)
    if any(_last_word(label) in _NO_CODE for label in labels):
        return None
    if word in _CODE_IF_CLASS and not re.search(r"[.:][A-Z]\w*[a-z]\w*$", text):
        return None
    is_in_table = labels[0].isupper() and _last_word(labels[0]) in _CODE
    is_likely = in_settings or is_in_table or ":" in text
    return Usage(role, evidence=Evidence.SHAPE) if is_likely else None


def usage_of_key(labels: Sequence[str], text: str, *, is_ranked: bool) -> Usage | None:
    """Keys are mostly no more than names. `is_ranked` says that its value is a number."""
    if not labels or "." not in text:
        return None
    if _BY_TASK.fullmatch(labels[-1]):
        return Usage(f"The `{labels[-1]}` entry", "task", Evidence.OPTIONAL)
    # Scrapy ranks its components, and keeps the defaults of each setting under `_BASE`.
    is_component = is_ranked and labels[-1].isupper()
    setting = [*labels[:-1], labels[-1].removesuffix("_BASE")]
    return usage_of(setting, text, in_settings=False) if is_component else None


def tells_history(name: str) -> bool:
    """Whether the name of a table, a test or a file says that it is about old names."""
    return _HISTORY.search(name) is not None


@lru_cache(4096)
def _only_lists(label: str) -> bool:
    words = _split(label)
    return tells_history(label) or (
        words != ["logger", "class"] and not _LISTS_NAMES.isdisjoint(words)
    )


def _last_word(label: str) -> str:
    return "".join(_split(label)[-1:])


@lru_cache(4096)
def _split(label: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", label)]
