"""The rules of the integrity check. Each file here holds one, as `RULE`, and nothing lists them."""

import importlib
import pkgutil

from diffproof.checks.integrity.rule import Rule

_FOUND: list[Rule] = [
    importlib.import_module(f"{__name__}.{module.name}").RULE
    for module in pkgutil.iter_modules(__path__)
]
RULES = {rule.code: rule for rule in sorted(_FOUND, key=lambda rule: rule.code)}
