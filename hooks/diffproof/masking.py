"""Recognising secrets in text, and keeping them out of whatever we write."""

import re
import string
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from diffproof.key_formats import MADE_UP, key_shaped

_MADE_UP = re.compile(MADE_UP)
_TELLING_ENDING = re.compile(
    r"(?:^|_)(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|authorization"
    r"|(?:api|app|access|auth|client|encryption|license|master|private|secret|signing)_?key"
    r"|[a-z]+(?:password|secret|token))"
    r"(?:_(?:\d+|dev|prod|production|staging|live|base|value|str|hex|b64|old|new))*$"
)
TELLING_WORD = re.compile(
    r"(?i)\Bpass|pass(?!\s*$|e)|pwd|secret|token|credential|[\w-]key|authorization", re.MULTILINE
)
URL_PASSWORD = re.compile(
    r"://(?P<user>[^\s:/@\"']{0,200}):(?P<value>[^\s/\"']{1,200})@(?P<host>[^\s/\"']*)"
)
URL_PARAMETER = re.compile(r"[?&;](?P<name>[\w-]{3,40})=(?P<value>[^\s&;#\"']+)")
# A name, then a string: as assigned, compared, passed, or given as a key's value or a default.
_NAMED_STRING = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{3,80})(?=["'\]]{0,2}\s*(?::[^="'\n]{1,80})?(?:[=!:]?=|[:,])"""
    r"""[\s(\\]*(?:\w+\()?[rbuf]{0,2}(?P<quote>"{3}|'{3}|["'])"""
    r"""(?P<value>(?:\\.|(?!(?P=quote))[^\n\\])*))"""
)
_BARE_VALUE = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{3,80}) ?[=:] ?(?:["']{3}\s*)?"""
    r"""(?P<value>[^\s"'()\[\],;]++)(?![(\[])"""
)
_JWT = re.compile(r"eyJ[\w-]{10,500}+\.[\w-]{10,}\.[\w-]{10,}")
_FIELD_NAME = re.compile(
    r"[_./:-]*(?:[A-Za-z]+\d{0,3}|\d{1,2})(?:[_./:-]+(?:[A-Za-z]+\d{0,3}|\d{1,2}))+[_./:=-]*"
)
_TEMPLATE = re.compile(r"\{\w*\}|\{\{|%\(|^[^%]*%s|^\$\{?[A-Za-z_]+\}?$|\$\{\w+|^<.*>$|^\[.*\]$")
_USUAL_WORD = re.compile(r"(?i)(my|the)?.?(pass(word|wd)?|pwd?|secret|token|key|foo|bar|baz)\d?")
# What schemas, forms, tests and default installations have in a secret's place.
_ORDINARY_WORDS = """
    a access admin an another api auth authorization bad bar basic baz bearer blank bool change
    changed changeit changeme check client confirm correct credential credentials csrf current db
    default demo denied different disabled dummy empty enabled encrypted env error example expired
    failed fake false field foo foobar forgot guest has hash hashed header hello here hidden id
    identifier in incorrect inherit input invalid is it key keyword literal local login long masked
    me missing mock must my mysql name new no none not null number of old one operator optional
    other pass passed passphrase passwd password passwords placeholder plain postgres private prompt
    public pwd random read redacted refresh replace required reset root sample secret secrets
    session set short some something str string success test testing text the this to todo token
    tokens too true two type undefined unknown unset update user username valid value write wrong x
    yes your
"""
_ORDINARY = f"(?:{'|'.join(_ORDINARY_WORDS.split())})+"
_TELLING_PARTS = ("pass", "pwd", "secret", "token", "credential", "key", "authorization")
_NAME_CHARACTERS = f"{string.ascii_letters}{string.digits}_-"
_UUID_START = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-\Z")
_DIGEST_LABEL = re.compile(r"(?i)\b(?:sha\d{1,3}|md5)[:=-]\Z")
# As in a repr, which pytest may have cut short.
_ADDRESS = re.compile(r"(?i)(?<= at )0x[0-9a-f]{1,16}\b|(?:0x|(?<=\.\.\.)x?)[0-9a-f]{1,16}>")
_PASSWORD_CHARACTERS = re.compile(
    r"[A-Za-z0-9][\w!@#$%^&*?+~.-]{7,63}|[!@#$][\w!@#$&*-]{7,63}", re.A
)
# An address or a pinned version, a format, a pattern or a glob, a query, an anchor, a variable.
_NOT_A_PASSWORD = re.compile(
    r"@(?:[\w-]+\.)+\w+$|@(?:v?\d{1,2}|localhost)$|%[-.\d]*[sdrfxYmHM](?![a-z]{2})|%[0-9A-F]{2}"
    r"|\.[*+?]|[*?]\.|[_-]\*|\*[_*-]|\.[a-z]{2,5}\d?(?:$|[#?])|^[#@$][\w-]+$|^![\w-]{0,9}$"
)
_PASSWORD_HASH = re.compile(r"^\$\w{1,8}\$|^(?:pbkdf2|argon2|bcrypt|scrypt|md5|sha\d+)\w*[$:]")


@dataclass(frozen=True)
class Span:
    start: int
    end: int


@lru_cache(maxsize=4096)
def is_telling_name(name: str) -> bool:
    """`db_password` and `apiKey` hold a secret; `password_field` and `token_url` do not."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Za-z])(?=\d+$)|\W", "_", name)
    return bool(_TELLING_ENDING.search(words.lower().strip("_")))


def names_with_telling_words(text: str) -> Iterator[tuple[str, int]]:
    """Each with its end. Quick enough for a whole repository, as it looks for plain strings."""
    lowered = text.replace("İ", "i").lower()
    for part in _TELLING_PARTS:
        for found in re.finditer(rf"{part}[\w-]{{0,40}}", lowered):
            before = text[max(0, found.start() - 40) : found.start()]
            start = found.start() - len(before) + len(before.rstrip(_NAME_CHARACTERS))
            yield text[start : found.end()], found.end()


def is_ordinary(value: str) -> bool:
    """Whether it is made of everyday words, like `name`, `X-Api-Key` and `your token here`."""
    words = re.findall(r"[^\s_.:,<>-]+", re.sub(r"\d\Z", "", value.lower()))
    return all(len(word) < 30 and re.fullmatch(_ORDINARY, word) for word in words)


def looks_generated(text: str) -> bool:
    """Whether it changes between capitals, small letters and digits more often than words do."""
    return len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", text)) >= 0.38 * len(text)


def looks_like_password(value: str) -> bool:
    """Whether it mixes letters, digits and signs as no name, path, format or pattern does."""
    if not _PASSWORD_CHARACTERS.fullmatch(value) or _NOT_A_PASSWORD.search(value):
        return False
    has_both_cases = value not in (value.lower(), value.upper())
    has_sign = re.search(r"[!@#$%&*?^]" if has_both_cases else r"[a-z\d]!|[a-z][@#$]\d", value)
    has_letters = len(re.findall(r"[A-Za-z]", value)) >= 4
    return bool(has_sign and has_letters and re.search(r"\d", value)) and is_plausible_secret(value)


def is_placeholder(value: str) -> bool:
    made_up = _MADE_UP.search(value) or _TEMPLATE.search(value) or _USUAL_WORD.fullmatch(value)
    return len(set(value)) < 3 or bool(made_up)


def is_plausible_secret(value: str) -> bool:
    """False for placeholders, field names, messages, paths, patterns and password hashes."""
    value = re.sub(r"^(?:Bearer|Basic|Token|token) ", "", value)
    if len(value) < 7 or len(value) > 4000 or re.search(r"\s|://|\\[dswbS]|\(\?", value):
        return False
    if is_placeholder(value) or _PASSWORD_HASH.search(value) or not re.search(r"[^\W_]", value):
        return False
    if value.isalpha():  # A word or a class name, unless it is long and has no words in it.
        capitals = sum(character.isupper() for character in value)
        is_name = capitals == len(value) or 0 < capitals <= len(value) / 4
        return len(value) >= 20 and not is_name
    is_word = re.fullmatch(r"[\W_]*[A-Za-z]+[\W_]*", value)
    return not is_word and not (_FIELD_NAME.fullmatch(value) and _reads_as_words(value))


def secret_spans(text: str) -> Iterator[Span]:
    """Whatever might be a secret. This errs towards hiding, and needs no valid syntax."""
    yield from (Span(*found.span()) for _, found in key_shaped(text))
    for pattern in (URL_PASSWORD, _JWT):
        yield from (Span(*m.span("value" if m.re.groups else 0)) for m in pattern.finditer(text))
    if TELLING_WORD.search(text):
        for pattern in (_NAMED_STRING, URL_PARAMETER):
            for found in pattern.finditer(text):
                if is_telling_name(found["name"]) and not _is_harmless(
                    found["name"], found["value"]
                ):
                    yield Span(*found.span("value"))


def is_random_word(word: str) -> bool:
    return len(word) >= 12 and bool(re.search(r"\d", word)) and looks_generated(word)


def random_spans(text: str, is_name: Callable[[str], bool] = lambda word: False) -> Iterator[Span]:
    """Words that look generated, or follow `password=`. Too eager to report, not to hide.

    `is_name` tells which of those that look generated are identifiers.
    """
    for found in re.finditer(r"[A-Za-z0-9+/]{12,}", text):
        if is_random_word(found[0]) and not _ADDRESS.match(text, found.start()):
            before = text[max(0, found.start() - 24) : found.start()]
            is_labelled = _UUID_START.search(before) or _DIGEST_LABEL.search(before)
            if not is_labelled and is_random_word(_less_names(found[0], is_name)):
                yield Span(*found.span())
    for found in _BARE_VALUE.finditer(text):
        if is_telling_name(found["name"]) and is_plausible_secret(
            _less_names(found["value"], is_name)
        ):
            yield Span(*found.span("value"))


def mask(text: str, more: Iterable[Span] = ()) -> str:
    """Overwrite secrets with stars. Lines and columns stay where they were."""
    pieces: list[str] = []
    done = 0
    for span in sorted((*secret_spans(text), *more), key=lambda span: span.start):
        if span.end > done:
            start = max(done, span.start)
            pieces += (text[done:start], re.sub(r"[^\n]", "*", text[start : span.end]))
            done = span.end
    return "".join(pieces) + text[done:]


def _less_names(text: str, is_name: Callable[[str], bool]) -> str:
    return re.sub(
        r"[A-Za-z0-9]{12,}",
        lambda found: "name" if is_random_word(found[0]) and is_name(found[0]) else found[0],
        text,
    )


def _is_harmless(name: str, value: str) -> bool:
    """As in `password = "password"` and `token = "name"`."""
    is_vague = name.lower().endswith("token") or value.lower() in name.lower()
    return is_vague and is_ordinary(value)


def _reads_as_words(value: str) -> bool:
    words = re.findall(r"[A-Za-z]+", value)
    return all(re.fullmatch(r"[A-Z]+|[A-Z]*[a-z]+(?:[A-Z][a-z]{2,})*", word) for word in words)
