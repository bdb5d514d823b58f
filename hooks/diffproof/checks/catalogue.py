"""All of diffproof's own rules."""

import re
from collections.abc import Iterable, Mapping
from functools import cache

from diffproof.checks.architecture.catalogue import RULES as ARCHITECTURE_RULES
from diffproof.checks.constraints.rules import RULES as CONSTRAINT_RULES
from diffproof.checks.review_rules import RULES as REVIEW_RULES
from diffproof.checks.rule import Documented
from diffproof.config import Settings, suggest
from diffproof.errors import SettingsError

_OURS_OR_LOWER = re.compile(r"(ARCH|SEC|IMP|CON|DEP|LOAD|REF|MIG|PKG|API|TEST|BEH|COV|[a-z]+)\d+$")


@cache
def own_rules() -> dict[str, Documented]:
    from diffproof.checks.integrity.rules import RULES as INTEGRITY_RULES  # Slow to import.

    return {**ARCHITECTURE_RULES, **CONSTRAINT_RULES, **INTEGRITY_RULES, **REVIEW_RULES}


def refuse_unknown_rules(settings: Settings) -> None:
    """Other tools' codes cannot be listed here, so only what looks like a slip is refused."""
    own = {convention.code for convention in settings.architecture.conventions}
    ignored = (code for codes in settings.per_path_ignores.values() for code in codes)
    named = (c for c in (*settings.severity, *ignored) if c not in own)
    suspects = [c for c in named if _OURS_OR_LOWER.match(c) and c not in ARCHITECTURE_RULES]
    _refuse_others(settings.architecture.rules, ARCHITECTURE_RULES)
    if suspects:
        _refuse_others(suspects, own_rules())


def _refuse_others(codes: Iterable[str], known: Mapping[str, object]) -> None:
    for code in codes:
        if code not in known:
            hint = suggest(code, known) if code.isupper() else f"did you mean `{code.upper()}`?"
            cause = f"The settings name an unknown rule `{code}`; {hint}"
            raise SettingsError(cause, "`diffproof explain` lists our own rules.")
