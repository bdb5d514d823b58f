"""A contract refers to something that is gone.

A warning, when the change removed a module that a contract names, or the last import that an entry
of `ignore_imports` matched. Update the contract in the same change: from the next one on, a
contract that names a missing module is an error in the settings (exit code 2).
"""

from diffproof.checks.architecture.rule import Rule

RULE = Rule("IMP006", __doc__)
