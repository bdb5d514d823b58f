"""A dependency is dropped while it is still imported.

The environment may still have it, so tests pass until someone installs afresh. It also counts if
the package was moved to development while shipped code imports it, or came with a dependency that
is gone. Declare it again, or remove the import.

It is silent if another declared distribution holds the module, or is not installed and might, as
when `psycopg2-binary` replaces `psycopg2`. Imports count as they do for DEP001.
"""

from functools import partial

from diffproof.checks.integrity.dependencies.wording import DROPPED, findings
from diffproof.checks.integrity.rule import Rule

RULE = Rule(DROPPED, __doc__, partial(findings, code=DROPPED))
