"""No hard-coded secrets.

On by default. Read the value from the environment or a secret store, and revoke one that has been
pushed. The value never appears in diffproof's output.

- **Error:** a key in a known format, anywhere in a Python file, comments included: AWS, GitHub,
  GitLab, Slack, Stripe, OpenAI, Anthropic, Google, PyPI, npm, Hugging Face, SendGrid, DigitalOcean,
  Shopify, Azure storage, and PEM private keys.
- **Warning:** a plausible value under a telling name (`db_password`, `apiKey`), in an assignment,
  keyword argument, default or dict entry; or a password or key in a URL. `# nosec`, or ignoring
  ruff's S105, S106 or S107, excuses these.

Placeholders, field names, messages, templates and password hashes are not reported. Files other
than Python source are not searched.
"""

import hashlib
from collections.abc import Iterator

from diffproof.checks.architecture.excuses import is_excused
from diffproof.checks.architecture.rule import Context, Rule
from diffproof.finding import Finding
from diffproof.source.secrets import secrets_in

_CODE = "SEC002"


def _find(context: Context) -> Iterator[Finding]:
    for module in context.modules():
        for secret in secrets_in(module):
            lines = range(secret.start[0], secret.end[0] + 1)
            if secret.certain:
                message = f"Hard-coded secret: this is {secret.description}"
            elif is_excused(context.side, module, lines, ("S105", "S106", "S107")):
                continue
            else:
                message = f"Possible hard-coded secret: {secret.description}"
            yield Finding(
                "architecture",
                _CODE,
                "error" if secret.certain else "warning",
                module.path,
                *secret.start,
                *secret.end,
                f"{message}\n  Read it from the environment, and revoke it if it has been pushed.",
                # A new secret in the place of an old one is a new leak.
                value_digest=hashlib.sha256(
                    ascii("".join(secret.value.split())).encode()
                ).hexdigest(),
            )


RULE = Rule(_CODE, __doc__, _find, always_on=True)
