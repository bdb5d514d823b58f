"""The secret values in settings and data files: JSON, YAML, TOML, INI, `.env` and their like."""

import csv
import html
import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from typing import Any, cast

from diffproof.git import paths
from diffproof.masking import names_with_telling_words
from diffproof.source.secret_values import (
    Hint,
    hint_of,
    hint_within,
    is_worth_hiding,
    keys_and_url_passwords,
    keyword_passwords,
    password_shaped,
    values_in,
)

_SUFFIXES = {
    *("json", "jsonc", "json5", "jsonl", "yaml", "yml", "toml"),
    *("csv", "tsv", "xml", "plist", "sql"),
    *("ini", "cfg", "conf", "config", "cnf", "env", "properties", "txt", "service"),
    *("tf", "tfvars", "hcl", "sh", "bash", "zsh", "ps1", "bat", "dockerfile"),
}
_LOCK_FILE = re.compile(r"[.-]lock(?:\.|$)|shrinkwrap")
_TRANSLATION = re.compile(
    r"(?i)(?:^|[/._-])(?:locales?|i18n|l10n|langs?|languages|translations?)(?:$|[/._-])"
)
# What follows a name. After a quoted one, as in JSON, a value without quotes is no string.
_ASSIGNED = re.compile(
    r"""(?P<quote>["']?)[ \t]*(?:[:?]?=>?|:|>(?!<))[ \t]*"""
    r"""(?P<value>"(?:\\.|[^"\\\n]){0,4000}+"|'[^'\n]{0,4000}+'"""
    r"|(?P<bare>(?:(?!</)\S){1,4000}(?:[ \t][^\n]{0,120})?))"
)
# A name that is itself a value: in an XML attribute or element, or of a Terraform variable.
_VALUE_APART = (
    re.compile(r"""["']\s+value=(?P<value>"[^"\n]+"|'[^'\n]+')"""),
    re.compile(
        r"""(?:["']>(?:\s*<value>)?|\s*</[\w:-]*(?i:name|key)>\s*<[\w:-]*(?i:value|string)>)"""
        r"\s*+(?:<!\[CDATA\[)?(?P<value>[^<\s](?:(?!\]\]>)[^<\n]){0,500}+)(?:\]\]>)?\s*"
        r"</(?!(?:a|b|div|span|label|p|td|th)>)"
    ),
    re.compile(
        r'"\s*\{(?:[^{}]|\{[^{}]*+\}){0,2000}?\bdefault\s*=\s*'
        r'(?P<value>"(?:\\.|[^"\\\n])*+"|\[[^\]]*+\])'
    ),
)
_LIST = re.compile(
    r"""["']?[ \t]*[=:][ \t]*(?P<value>[\[(](?:\s*+(?:"[^"\n]*+"|'[^'\n]*+'),?)++\s*[\])]"""
    r"|(?:\n[ \t]*- (?!.*:\s).*){1,200}+)"
)
_ITEM = re.compile(r"""(?m)"[^"\n]*"|'[^'\n]*'|(?<=- )[^"'\n].*$""")
# As servers have their settings: `requirepass x`.
_DIRECTIVE = re.compile(r"""(?m)^[ \t]*([\w.-]+)[ \t]+("[^"\n]+"|[^\s=:]\S*?);?[ \t]*(?: #.*)?$""")
_PASSWORD_DIRECTIVE = re.compile(r"requirepass|masterauth|rootpw|bindpw")
_PROXY_DIRECTIVE = re.compile(r"(?:proxy|cgi|uwsgi|grpc|memcached)_pass$")
_PGPASS_LINE = re.compile(r"(?m)^(?!#)(?:(?:\\.|[^:\\\n])*+:){4}(.+)")
# In `.netrc`, and in a Dockerfile's older form.
_AFTER_A_SPACE = re.compile(r"(?m) +(?P<value>[^\s=:]\S*)[ \t]*$")
_BEFORE_A_SPACE = re.compile(r"(?:^ENV +\w+|(?:^[ \t]*|\blogin \S+ +)password)\Z")


def holds_data(path: str) -> bool:
    """Any part of the name may tell, as in `.env.local` and `config.yaml.dist`."""
    stem, *suffixes = paths.name(path).lower().split(".")
    is_listed = stem == "dockerfile" or not _SUFFIXES.isdisjoint(suffixes)
    return is_listed or not stem or not suffixes or bool(hint_of(stem) and suffixes == ["key"])


def secret_values(path: str, text: str) -> set[str]:
    values = set(keys_and_url_passwords(text))
    name = paths.name(path).lower()
    if _LOCK_FILE.search(name):
        return values
    if (hint := hint_of(name.removesuffix(".txt"))) and len(text.split()) == 1:
        values.update(values_in(text, hint))  # The file is the secret, as Docker has them.
    values.update(keyword_passwords(text))
    if "pgpass" in name:
        for written in _PGPASS_LINE.findall(text):
            for value in (written, re.sub(r"\\(.)", r"\1", written)):
                values.update(values_in(value, Hint.PASSWORD))
    if "conf" in name.split(".")[1:]:
        values.update(_in_directives(text))
    if name.endswith(".sql"):  # Its names are columns, and what follows them is seldom a value.
        values |= password_shaped(text)
        values.update(_assigned_in_sql(text))
    elif any(hint_of(name) for name, _ in names_with_telling_words(text)):
        values.update(_in_document(path, text))
    if _TRANSLATION.search(path):
        return {value for value in values if is_worth_hiding(value, Hint.NEARBY)}
    return values


def values_by_line(text: str) -> Iterator[str]:
    """For a format of `name = value` lines, and for any file that does not parse."""
    taken = 0
    for end, name in sorted((end, name) for name, end in names_with_telling_words(text)):
        if end < taken or not (hint := hint_of(name)):
            continue
        found = next(filter(None, (form.match(text, end) for form in (_LIST, *_VALUE_APART))), None)
        if not found:
            found = _ASSIGNED.match(text, end)
            if found and found["quote"] and found["bare"]:
                continue
        if not found and _BEFORE_A_SPACE.search(text[max(0, end - 200) : end].rpartition("\n")[2]):
            found = _AFTER_A_SPACE.match(text, end)
        if found:
            taken = found.start("value") + len(found["value"].partition(" ")[0])
            is_list = found.re is _LIST or found["value"].startswith(('["', "[\n"))
            items = _ITEM.findall(found["value"]) if is_list else [found["value"]]
            for value in (reading for item in items for reading in _readings(item.strip())):
                yield from values_in(value, hint)
                # In a shell, a command may follow.
                yield from values_in(value.partition(" ")[0], min(hint, Hint.TOKEN))


def _in_directives(text: str) -> Iterator[str]:
    for name, written in _DIRECTIVE.findall(text):
        hint = Hint.PASSWORD if _PASSWORD_DIRECTIVE.fullmatch(name) else hint_of(name)
        if hint and not _PROXY_DIRECTIVE.search(name):
            yield from (found for value in _readings(written) for found in values_in(value, hint))


def _assigned_in_sql(text: str) -> Iterator[str]:
    for name, end in names_with_telling_words(text):
        if found := re.match(r"[`\"]?\s*=\s*N?'([^'\n]+)'", text[end : end + 200]):
            yield from values_in(found[1], hint_of(name))


def _readings(value: str) -> set[str]:
    """Formats differ on where a value without quotes ends, and on escapes."""
    if len(value) > 1 and value[0] in "\"'" and value[-1] == value[0]:
        return {value[1:-1], re.sub(r"\\(\W)", r"\1", value[1:-1])}
    value = re.split(r"[ \t]+(?:[#;\\]|&&|\w+=|--?\w)|</", value)[0]
    return {
        value,
        html.unescape(value),
        value.replace("%%", "%"),
        value.partition(";")[0].rstrip("\"',"),
    }


def _in_document(path: str, text: str) -> Iterable[str]:
    try:
        match path.rpartition(".")[2].lower():
            case "json":
                return set(_in_tables(json.loads(text, parse_int=str)))
            case "toml":
                return set(_in_tables(tomllib.loads(text)))
            case "yaml" | "yml":
                return set(_in_tables(_yaml_documents(text)))
            case "csv" | "tsv":
                delimiter = max(",;\t|", key=text.partition("\n")[0].count)
                return set(_in_tables(list(csv.DictReader(text.splitlines(), delimiter=delimiter))))
            case _:
                return values_by_line(text)
    except (ValueError, RecursionError, csv.Error):  # Such as a template, or JSON with comments.
        return values_by_line(text)


def _in_tables(document: object) -> Iterator[str]:
    pending = [(document, "", Hint.NONE)]
    while pending:
        node, name, hint = pending.pop()
        if isinstance(node, dict):
            table = cast(dict[object, object], node)
            for key, value in table.items():
                # As Kubernetes lists variables: `{name: DB_PASSWORD, value: ...}`.
                label = str(table.get("name") or table.get("key") or key if key == "value" else key)
                inner = max(hint_within(hint, name, str(key)), hint_of(label))
                pending.append((value, label, inner))
        elif isinstance(node, list):
            for item in cast(list[object], node):
                pending.append(
                    (item, "", hint if isinstance(item, str) else min(hint, Hint.NEARBY))
                )
        elif isinstance(node, str | int) and not isinstance(node, bool):
            yield from values_in(str(node), hint)
            if "\n" in str(node).strip():  # A file within the file, as in a ConfigMap.
                yield from values_by_line(str(node))


def _yaml_documents(text: str) -> list[object]:
    """From the parser's events, so that no tag is unknown and no alias multiplies the work."""
    import yaml  # Slow to import.

    open_nodes: list[list[object]] = [[]]
    anchors: dict[str, str] = {}
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        for event in cast(Any, yaml).parse(text, loader):
            if isinstance(event, yaml.CollectionStartEvent):
                open_nodes.append([])
                if len(open_nodes) > 100:
                    raise ValueError("it is nested too deeply")
            elif isinstance(event, yaml.SequenceEndEvent):
                items = open_nodes.pop()
                open_nodes[-1].append(items)
            elif isinstance(event, yaml.MappingEndEvent):
                items = open_nodes.pop()
                keys = (key if isinstance(key, str) else "" for key in items[::2])
                open_nodes[-1].append(dict(zip(keys, items[1::2], strict=True)))
            elif isinstance(event, yaml.ScalarEvent):
                anchors[event.anchor or ""] = event.value
                open_nodes[-1].append(event.value)
            elif isinstance(event, yaml.AliasEvent):
                open_nodes[-1].append(anchors.get(event.anchor or ""))
    except yaml.YAMLError as error:
        raise ValueError("it is not YAML") from error
    return open_nodes[0]
