"""What a distribution's name says about its modules, for when it is not installed."""

import re
from functools import lru_cache
from itertools import accumulate

_MOST_REMEMBERED = 8192
# Well-known distributions with a module that is not named after them.
_MODULES = {
    "attrs": "attr",
    "beautifulsoup4": "bs4",
    "djangorestframework": "rest_framework",
    "dnspython": "dns",
    "grpcio": "grpc",
    "matplotlib": "mpl_toolkits pylab",
    "mysqlclient": "mysqldb",
    "opencv-python": "cv2",
    "opencv-python-headless": "cv2",
    "pillow": "pil",
    "protobuf": "google.protobuf",
    "pycryptodome": "crypto",
    "pymongo": "bson gridfs",
    "pymupdf": "fitz",
    "pywin32": "pythoncom pywintypes win32api win32com win32con win32event win32file win32gui",
    "scikit-image": "skimage",
    "scikit-learn": "sklearn",
    "setuptools": "distutils pkg_resources",
}
# Servers, drivers and tools, which code seldom imports and environments often lack.
_HOLD_THEIR_NAMESAKE = {
    *("daphne", "gunicorn", "hypercorn", "uvicorn", "uvloop", "uwsgi", "waitress", "tzdata"),
    *("asyncpg", "hiredis", "psycopg", "psycopg-binary", "psycopg-c", "psycopg2"),
    *("psycopg2-binary", "pymysql", "pyodbc", "redis"),
    *("black", "build", "coverage", "flake8", "isort", "mypy", "nox", "pre-commit", "prek"),
    *("pylint", "pyright", "ruff", "sphinx", "tox", "twine", "ty", "uv", "watchdog", "wheel"),
}
_PLUGINS = ("pytest-", "tox-", "flake8-", "sphinx", "mkdocs")
_AFFIXES = re.compile(r"^(python3?-|py-?|django-)|-(python|py|binary)$")
_COMMON_WORDS = {"python", "django", "flask", "pytest", "sphinx", "types", "core", "client", "api"}


def is_named_for(distribution: str, module: str) -> bool:
    """Whether the distribution's name is, by the usual conventions, that of the module."""
    return not _own_names(distribution).isdisjoint(_prefixes(module))


def resembles(distribution: str, name: str) -> bool:
    """Whether it might be a fork, a build or a backport of what has this name."""
    if is_stubs(distribution):
        return False
    top = name.partition(".")[0]
    return is_named_for(distribution, name) or any(
        word in _squashed(other)
        for one, other in ((distribution, top), (top, distribution))
        for word in _telling_words(one)
    )


def is_well_known(distribution: str) -> bool:
    """Whether `resembles` holds for every module of it that code is likely to import."""
    is_a_plugin = distribution.startswith(_PLUGINS)
    return is_a_plugin or distribution in _MODULES or distribution in _HOLD_THEIR_NAMESAKE


def is_stubs(distribution: str) -> bool:
    return distribution.startswith("types-") or distribution.endswith("-stubs")


def likely_modules(distribution: str) -> set[str]:
    """The top-level names, in lower case, for which `is_named_for` may hold."""
    names = distribution, _AFFIXES.sub("", distribution), *_MODULES.get(distribution, "").split()
    return {name.replace("-", "_").partition(".")[0] for name in names}


@lru_cache(_MOST_REMEMBERED)
def _own_names(distribution: str) -> frozenset[str]:
    names = distribution, _AFFIXES.sub("", distribution), *_MODULES.get(distribution, "").split()
    return frozenset(map(_squashed, names))


@lru_cache(_MOST_REMEMBERED)
def _prefixes(module: str) -> tuple[str, ...]:
    return tuple(accumulate(map(_squashed, module.split("."))))


def _telling_words(name: str) -> list[str]:
    words = re.findall(r"[a-z]{3,}", name.lower())
    return [word for word in words if word not in _COMMON_WORDS]


def _squashed(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "").replace(".", "")
