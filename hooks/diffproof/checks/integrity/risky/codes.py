"""The rules that are applied, and which of them a project has made its own choice about."""

from collections.abc import Iterator

from diffproof.errors import SettingsError
from diffproof.project.manifest import read_toml
from diffproof.semantic.side import Side
from diffproof.tables import dig, strings

_SHELL = "Pass a list of arguments and no shell, or quote each value with `shlex.quote`"
_THREAD = "Await an asynchronous equivalent, or use `asyncio.to_thread`"
_SWALLOWED = "Catch only what is expected, log it, or say in a comment why it may be ignored"
_TRUST = "Keep the check, and name the authority's certificate if it is a private one"

MESSAGES = {
    "ASYNC210": f"This HTTP request blocks the event loop. {_THREAD}",
    "ASYNC212": f"This HTTP request blocks the event loop. {_THREAD}",
    "ASYNC221": f"Running a process here blocks the event loop. {_THREAD}",
    "ASYNC222": f"Waiting for a process here blocks the event loop. {_THREAD}",
    "ASYNC251": "`time.sleep` blocks the event loop. Await `asyncio.sleep` instead",
    "S110": f"Every exception is swallowed here. {_SWALLOWED}",
    "S112": f"Every exception is swallowed here. {_SWALLOWED}",
    "S301": "Unpickling runs any code that the data names. Use JSON unless the data is your own",
    "S302": "`marshal` is not safe against crafted data. Use JSON unless the data is your own",
    "S323": f"This context accepts any certificate. {_TRUST}",
    "S501": f"This request accepts any certificate. {_TRUST}",
    "S506": "This loader lets a document build any object. Use `yaml.safe_load`",
    "S602": f"A shell runs a command that is built from values. {_SHELL}",
    "S605": f"A shell runs a command that is built from values. {_SHELL}",
    "S608": "This SQL is built from values, which can alter the statement. Pass them as parameters",
}


def codes_for(side: Side, path: str) -> list[str]:
    """Less those that the project ignores, and those that the lint check reports."""
    is_linted = side.layout.settings.for_path(path).enables("lint")
    ignored = set(_selectors(side, path, "ignore"))
    selected = set(_selectors(side, path, "select")) if is_linted else set[str]()
    skipped = strings(
        dig(side.layout.project_of(path).manifest.pyproject, "tool", "bandit", "skips")
    )
    ignored.update(f"S{code[1:]}" for code in skipped)
    return [code for code in MESSAGES if not any(_names(each, code) for each in ignored | selected)]


def _selectors(side: Side, path: str, kind: str) -> Iterator[str]:
    settings = side.layout.ruff_settings(path)
    for file in (settings.path, *settings.extended) if settings else ():
        try:
            table = read_toml(side.snapshot, file)
        except SettingsError:
            continue
        options = dig(table, "tool", "ruff") or table
        for holder in (options, dig(options, "lint")):
            yield from strings(dig(holder, kind)) + strings(dig(holder, f"extend-{kind}"))


def _names(selector: str, code: str) -> bool:
    """`S` and `S6` name S608, but `A` does not name ASYNC210."""
    rest = code.removeprefix(selector)
    return selector == "ALL" or (rest != code and not rest[:1].isalpha())
