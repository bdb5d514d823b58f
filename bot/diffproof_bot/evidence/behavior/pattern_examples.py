"""Short strings on which two sets of regular expressions disagree.

It is a program of its own, since a match can take for ever and only a process can be ended.
It reads the two sets as JSON, each pattern with its flags, and writes the strings likewise.
"""

import importlib
import json
import random
import re
import sys
import warnings
from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import Any

_PARSER: Any = importlib.import_module("re._parser")
_SAMPLES, _MOST_EXAMPLES, _LONGEST = 400, 8, 60
_ALPHABET = "a0A _.-,/:+'\"\\\n\té"
_CATEGORIES = {
    "DIGIT": "017",
    "NOT_DIGIT": "a-",
    "SPACE": "  \t\n",
    "NOT_SPACE": "a0.",
    "WORD": "aaA0_é",
    "NOT_WORD": " -.",
}


def examples(olds: list[re.Pattern[str]], news: list[re.Pattern[str]]) -> list[str]:
    """The shortest of each kind of disagreement come first."""
    chance, patterns = random.Random(0), [*olds, *news]
    trees = [_PARSER.parse(pattern.pattern, pattern.flags) for pattern in patterns]
    samples = (_sample(trees[n % len(trees)], chance, {}) for n in range(_SAMPLES if trees else 0))
    texts = {text for sample in samples for text in _near(sample, chance) if len(text) <= _LONGEST}
    kinds: dict[object, list[str]] = {}
    for text in sorted(texts, key=lambda text: (len(text), not text.isalnum(), text)):
        before, after = _matches(olds, text), _matches(news, text)
        if before != after:
            is_whole = any(span == (0, len(text)) for span, _ in before | after)
            kinds.setdefault((not is_whole, bool(before), bool(after)), []).append(text)
    spread = (_spread(kinds[kind]) for kind in sorted(kinds, key=repr))
    return [text for text in chain(*zip_longest(*spread)) if text is not None][:_MOST_EXAMPLES]


def _spread(texts: list[str]) -> list[str]:
    """The first, and a few from all along the list, since neighbours are much alike."""
    return texts[:: max(1, len(texts) // _MOST_EXAMPLES)]


def _matches(patterns: list[re.Pattern[str]], text: str) -> set[tuple[tuple[int, int], object]]:
    found = filter(None, (pattern.search(text) for pattern in patterns))
    return {(match.span(), match.groups()) for match in found}


def _near(text: str, chance: random.Random) -> Iterator[str]:
    """With the neighbours that tell anchors, flags and boundaries apart."""
    yield from (text, text.swapcase(), text[:-1], text + "\n")
    yield from (text + chance.choice(_ALPHABET), chance.choice(_ALPHABET) + text)


def _sample(tree: Any, chance: random.Random, groups: dict[int, str]) -> str:
    """A string that probably matches."""
    text = ""
    for operation, value in tree:
        if len(text) <= _LONGEST:
            text += _piece(str(operation), value, chance, groups)
    return text


def _piece(operation: str, value: Any, chance: random.Random, groups: dict[int, str]) -> str:
    match operation:
        case "LITERAL":
            return chr(value)
        case "RANGE":
            return chr(chance.choice(value))
        case "CATEGORY":
            return chance.choice(_CATEGORIES.get(str(value).removeprefix("CATEGORY_"), "a"))
        case "IN" if str(value[0][0]) != "NEGATE":
            return _sample([chance.choice(value)], chance, groups)
        case "IN" | "ANY" | "NOT_LITERAL":
            return chance.choice("a" * len(_ALPHABET) + _ALPHABET)
        case "BRANCH":
            return _sample(chance.choice(value[1]), chance, groups)
        case "SUBPATTERN":
            groups[value[0]] = _sample(value[-1], chance, groups)
            return groups[value[0]]
        case "GROUPREF":
            return groups.get(value, "")
        case "ATOMIC_GROUP":
            return _sample(value, chance, groups)
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            least, most, inner = value
            counts = [least, least, min(least + 1, most), most if most < _LONGEST else least + 2]
            return _sample(list(inner) * min(chance.choice(counts), _LONGEST), chance, groups)
        case "ASSERT" | "ASSERT_NOT" if chance.random() < 0.5:
            return _sample(value[1], chance, groups)
        case _:
            return ""


def _compiled(patterns: list[tuple[str, int]]) -> Iterator[re.Pattern[str]]:
    for text, flags in patterns:
        try:
            yield re.compile(text, flags)
        except (re.error, ValueError, OverflowError, RecursionError):
            continue


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    json.dump(examples(*(list(_compiled(side)) for side in json.load(sys.stdin))), sys.stdout)
