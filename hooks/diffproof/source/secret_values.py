"""Which values under telling names are to be hidden wherever they turn up.

That is more than SEC002 reports, since a password may be made of words. It is less than every such
value, since to hide the `name` of `token = "name"` everywhere would make messages unreadable.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from urllib.parse import unquote

from diffproof import masking
from diffproof.key_formats import known_keys
from diffproof.known_secrets import SHORTEST


class Hint(IntEnum):
    """What a name says of the value under it."""

    NONE = 0
    NEARBY = 1
    """Such as `stripe_key`, or any name within `secrets`. Only what looks generated counts."""
    TOKEN = 2
    """Parsers have tokens too. Words count only if there are several, joined."""
    PASSWORD = 3
    """A single word counts, and so does a phrase."""


_AMBIGUOUS = re.compile(
    r"(?i)^\W*_*pass$|credentials?$|authorization$"
    r"|^(?!.*(?:api|auth|access|admin|bot|bearer|refresh|secret|session|service).?token).*token$"
)
_SUGGESTIVE = re.compile(
    r"(?i:(?:^|[_-])(?:password|passwd|secret|token)[_-]|[a-z][_-]key$)|[a-z]Key$"
)
_SHELL_DEFAULT = re.compile(r"\$\{(\w+):?[-=]([^{}]+)\}")
# Where a keyword stands for the name: in SQL, and in Redis's settings or on its command line.
_AFTER_KEYWORD = (
    (
        ("password", "identified"),
        r"[\s=](?:password[ (]|identified (?:with \w+ )?by )\s*\\?'((?:[^'\\\n]|'')+)\\?'(?!\w)",
    ),
    (("identified",), r'identified (?:with \w+ )?by\s+"([^"\n]+)"'),
    (("requirepass", "masterauth"), r"""--(?:requirepass|masterauth)(?:["'],)? +["']?([^\s"']+)"""),
)
_QUOTED_WORD = re.compile(r"""["'](?=[^\s"']{0,63}\d)([^\s"']{8,64})(?=["'])""")
_SCHEME = re.compile(r"^(?:Bearer|Basic|Token|token) +")
_REFERENCE = re.compile(
    r"\{\{|\{%|\$\{|\$\(|%\(\w+\)|://|\{\w*(?:![rs])?\}(?!\S*[^\w{}:./-])|^\$[A-Z_]+$|^%\w+%?$"
    r"|^<.*>$|^\[.*\]$|^(?:~|\.{1,2})?/[\w.-]+/"
    r"|^[\w./-]+\.(?:pem|key|crt|txt|json|ya?ml|html|py)$|\\[dswbS][+*{]|\(\?"
)
# A version, a date or a flag.
_NO_SECRET = r"[\^~<>=v]*\d+(?:\.[\dx*]+){1,2}(?:-[\w.]+)?|\d{4}-\d\d-\d\d[\dT:.Z+ -]*|--[a-z-]+"
# In the languages of the usual translations, since a label or a message names its subject.
_PASSWORD_IN_WORDS = re.compile(
    r"(?i)pass|secre|token|\bkey|kennwort|wachtwoord|contraseña|contrasenya|senha|hasł|hesl|geslo"
    r"|lösenord|salasan|adgangskode|jelsz|parol|şifre|lozink|slaptažod|sandi|mật khẩu|парол"
    r"|κωδικ|密码|密碼|パスワード|비밀번호|סיסמ|مرور|पासवर्ड|รหัสผ่าน"
)


@lru_cache(maxsize=4096)
def hint_of(name: str) -> Hint:
    if masking.is_telling_name(name):
        return Hint.TOKEN if _AMBIGUOUS.search(name) else Hint.PASSWORD
    if name[-1:] in ("s", "S") and masking.is_telling_name(name[:-1]):
        # A list of `secrets` often holds their names, and one of `tokens` a parser's.
        is_vague = _AMBIGUOUS.search(name[:-1]) or name.lower().endswith("secrets")
        return Hint.NEARBY if is_vague else Hint.PASSWORD
    return Hint.NEARBY if _SUGGESTIVE.search(name) else Hint.NONE


def hint_within(outer: Hint, outer_name: str, name: str) -> Hint:
    """For an entry of a mapping. The keys of `passwords` are users, and those of `password` not."""
    is_kept = outer_name.lower().endswith("passwords") or name in ("value", "default")
    most = Hint.TOKEN if outer_name.lower().endswith(("keys", "tokens")) else Hint.NEARBY
    return max(hint_of(name), outer if is_kept else min(outer, most))


def values_in(text: str, hint: Hint = Hint.NONE) -> Iterator[str]:
    """Of a string: itself if the hint warrants that, and the secrets within it."""
    text = text.strip()
    if hint:
        value = _SCHEME.sub("", text)
        if is_worth_hiding(value, hint):
            yield value
        elif "\n" in value:
            yield from (line for line in value.split() if is_worth_hiding(line, Hint.NEARBY))
        if "," in value:
            items = (item.strip() for item in value.split(","))
            yield from (item for item in items if is_worth_hiding(item, Hint.NEARBY))
    if len(text) > 8 and re.search("[=:]", text):
        yield from _embedded(text)


def keys_and_url_passwords(text: str) -> Iterator[str]:
    """What needs no name to be known."""
    yield from (key.value for key in known_keys(text))
    for found in masking.URL_PASSWORD.finditer(text):
        for password in {found["value"], unquote(found["value"])} - {found["user"]}:
            if is_worth_hiding(password, Hint.PASSWORD):
                yield password


def keyword_passwords(text: str) -> Iterator[str]:
    """As in `WITH PASSWORD 'x'`, wherever the statement stands."""
    lowered = text.lower()
    for signs, pattern in _AFTER_KEYWORD:
        if any(sign in lowered for sign in signs):
            for value in re.findall(rf"(?i){pattern}", text):
                if " " not in value or not re.search(r"[,:=+()]", value):  # Or it is between two.
                    yield from values_in(value.replace("''", "'"), Hint.PASSWORD)


def password_shaped(text: str) -> set[str]:
    """The strings in quotes that need no name to look like passwords."""
    return set(filter(masking.looks_like_password, _QUOTED_WORD.findall(text)))


def is_worth_hiding(value: str, hint: Hint) -> bool:
    if not SHORTEST < len(value) <= 4000 or "\n" in value or len(set(value)) < 3:
        return False
    if re.fullmatch(_NO_SECRET, value) or (value.isdigit() and hint < Hint.PASSWORD):
        return False
    if _REFERENCE.search(value):  # A generated value may hold `{x}` or `(?` by chance.
        return masking.is_plausible_secret(value) and masking.looks_generated(value)
    if masking.is_plausible_secret(value):
        is_mixed = masking.looks_generated(value) or masking.looks_like_password(value)
        return hint > Hint.NEARBY or is_mixed or value.isalnum()
    if hint <= Hint.NEARBY or not re.search(r"[^\W_]", value):
        return False
    if masking.is_ordinary(value) or _names_a_secret(value):
        return False
    if hint == Hint.TOKEN:
        return len(value) >= 12 and " " not in value and not value.isalpha()
    return not _is_label(value)


def _embedded(text: str) -> Iterator[str]:
    """As in `host=db password=x`, `--token=x`, `?api_key=x` and `${DB_PASSWORD:-x}`."""
    yield from keys_and_url_passwords(text) if "://" in text else ()
    pairs = re.findall(r"(?<![\w-])([\w-]{3,80})=([^\s&;,\"'`()=][^\s&;\"'`]*)", text)
    for name, written in (*pairs, *_SHELL_DEFAULT.findall(text)):
        value = written.rstrip(",")
        if (hint := hint_of(name)) and is_worth_hiding(value, hint) and "(" not in value:
            yield from {value, unquote(value)}


def _names_a_secret(value: str) -> bool:
    """A variable or an attribute that holds one."""
    is_name = re.fullmatch(r"[A-Z][A-Z\d_]*|[a-z_]\w*(?:\.[A-Za-z_]\w*)+", value)
    return bool(is_name) and masking.is_telling_name(value)


def _is_label(value: str) -> bool:
    """A form's label or a message, such as `Passwort` or `Forgot your password?`."""
    if value[0].islower() and value.isascii() and not value.endswith((".", "?", ":")):
        return len(value.split()) > 8
    if " " not in value and value.isascii():
        return bool(re.fullmatch(r"[A-Z][a-z]+:?", value)) and bool(_PASSWORD_IN_WORDS.match(value))
    is_sentence = " " in value and value.endswith((".", "?", ":", "。"))
    return is_sentence or bool(_PASSWORD_IN_WORDS.search(value)) or len(value.split()) > 8
