"""Recognising secrets in text, and keeping them out of whatever we write."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

# For each kind, `body` is the part that is random.
_KEY_FORMATS = {
    "an AWS access key": r"(?:AKIA|ASIA)(?P<body>[A-Z0-9]{16})\b",
    "a GitHub token": r"(?:gh[pousr]_|github_pat_\w{22}_)(?P<body>[A-Za-z0-9]{36,})",
    "a GitLab token": r"gl(?:pat|dt|rt|ptt)-(?P<body>[\w-]{20,})",
    "a Slack token": r"xox[abeprs]-\d{6,}-(?P<body>[A-Za-z0-9-]{16,})",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w{6,}/B\w{6,}/(?P<body>\w{20,})",
    "a Stripe key": r"[sr]k_live_(?P<body>[A-Za-z0-9]{20,})",
    "an Anthropic key": r"sk-ant-[a-z]+\d\d-(?P<body>[\w-]{32,})",
    "an OpenAI key": r"sk-(?P<body>(?:proj|svcacct|admin)-[\w-]{32,}|[A-Za-z0-9]{32,})",
    "a Google API key": r"AIza(?P<body>[\w-]{35})(?![\w-])",
    "a Google OAuth secret": r"GOCSPX-(?P<body>[\w-]{28})",
    "a PyPI token": r"pypi-AgE(?P<body>[\w-]{50,})",
    "an npm token": r"npm_(?P<body>[A-Za-z0-9]{36})\b",
    "a Hugging Face token": r"hf_(?P<body>[A-Za-z0-9]{34})\b",
    "a SendGrid key": r"SG\.(?P<body>[\w-]{22}\.[\w-]{43})",
    "a DigitalOcean token": r"do[opr]_v1_(?P<body>[a-f0-9]{64})",
    "a Shopify token": r"shp(?:at|ca|pa|ss)_(?P<body>[a-fA-F0-9]{32})",
    "an Azure storage key": r"AccountKey=(?P<body>[A-Za-z0-9+/]{86}==)",
    "a private key": (
        r"-----BEGIN (?:[A-Z0-9]+ )*PRIVATE KEY(?: BLOCK)?-----"
        r"(?:[\s\"'\\nrb+,]|(?:Proc-Type|DEK-Info|Version|Comment): [\w,. -]*){0,200}?"
        r"(?P<body>[A-Za-z0-9+/]{32,}[\w+/=\s\"'\\,]*)(?:-----END [A-Z0-9 ]*-----)?"
    ),
}
_KEYS = {kind: re.compile(pattern) for kind, pattern in _KEY_FORMATS.items()}
_MADE_UP = re.compile(
    r"(?i)example|placeholder|redacted|change.?(?:me|this|it)|replace.?me|dummy|sample"
    r"|x{5}|\*{3}|\.{3}|(?<![a-z0-9])(?:your|fake|test|testing|todo|mock|insert|invalid)(?![a-z])"
)
# The well-known key of Azure's storage emulator.
_PUBLIC_KEYS = ("Eby8vdM02xNOcq",)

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
_JWT = re.compile(r"eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}")
_FIELD_NAME = re.compile(
    r"[_./:-]*(?:[A-Za-z]+\d{0,3}|\d{1,2})(?:[_./:-]+(?:[A-Za-z]+\d{0,3}|\d{1,2}))+[_./:=-]*"
)
_TEMPLATE = re.compile(r"\{\w*\}|\{\{|%\(|^[^%]*%s|^\$\{?[A-Za-z_]+\}?$|\$\{\w+|^<.*>$|^\[.*\]$")
_USUAL_WORD = re.compile(r"(?i)(my|the)?.?(pass(word|wd)?|pwd?|secret|token|key|foo|bar|baz)\d?")
_PASSWORD_HASH = re.compile(r"^\$\w{1,8}\$|^(?:pbkdf2|argon2|bcrypt|scrypt|md5|sha\d+)\w*[$:]")


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    kind: str = ""


def known_keys(text: str) -> Iterator[Span]:
    """Credentials in the formats of well-known services, less those that are plainly made up."""
    for kind, found in _key_shaped(text):
        body = found["body"][:100]
        if len(set(body)) > 4 and not _MADE_UP.search(body) and not body.startswith(_PUBLIC_KEYS):
            yield Span(found.start(), found.end(), kind)


@lru_cache(maxsize=4096)
def is_telling_name(name: str) -> bool:
    """`db_password` and `apiKey` hold a secret; `password_field` and `token_url` do not."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Za-z])(?=\d+$)|\W", "_", name)
    return bool(_TELLING_ENDING.search(words.lower().strip("_")))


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
    yield from (Span(*found.span()) for _, found in _key_shaped(text))
    for pattern in (URL_PASSWORD, _JWT):
        yield from (Span(*m.span("value" if m.re.groups else 0)) for m in pattern.finditer(text))
    if TELLING_WORD.search(text):
        for pattern in (_NAMED_STRING, URL_PARAMETER):
            named = (found for found in pattern.finditer(text) if is_telling_name(found["name"]))
            yield from (Span(*found.span("value")) for found in named)


def random_spans(text: str) -> Iterator[Span]:
    """Words that look generated, or follow `password=`. Too eager to report, not to hide."""
    for found in re.finditer(r"[A-Za-z0-9+/]{12,}", text):
        pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", found[0])
        if len(pieces) >= 0.38 * len(found[0]) and re.search(r"\d", found[0]):
            yield Span(*found.span())
    for found in _BARE_VALUE.finditer(text):
        if is_telling_name(found["name"]) and is_plausible_secret(found["value"]):
            yield Span(*found.span("value"))


def mask(text: str, more: Iterable[Span] = ()) -> str:
    """Overwrite secrets with stars. Lines and columns stay where they were."""
    characters = list(text)
    for span in (*secret_spans(text), *more):
        characters[span.start : span.end] = re.sub(r"[^\n]", "*", text[span.start : span.end])
    return "".join(characters)


def _key_shaped(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    for kind, pattern in _KEYS.items():
        for found in pattern.finditer(text):
            # Not the tail of a word, as `sk-` is of `task-`. An escape such as \n is no word.
            if not re.search(
                r"(?<!\\)[A-Za-z0-9]$", text[max(0, found.start() - 2) : found.start()]
            ):
                yield kind, found


def _reads_as_words(value: str) -> bool:
    words = re.findall(r"[A-Za-z]+", value)
    return all(re.fullmatch(r"[A-Z]+|[A-Z]*[a-z]+(?:[A-Z][a-z]{2,})*", word) for word in words)
