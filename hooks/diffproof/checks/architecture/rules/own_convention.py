"""A class breaks one of the project's own conventions.

Declare them in the settings. A class is held to a convention if it fits all of `classes`, `modules`
and `subclasses_of` that are given.

```toml
[[tool.diffproof.architecture.conventions]]
classes = "*View"
modules = "shop.*.views"
must_inherit = "django.contrib.auth.mixins.LoginRequiredMixin"
reason = "Every page needs a login."
```

| Key | Meaning |
|---|---|
| `classes` | Patterns for the class name, with `*` and `?` |
| `modules` | Modules or packages; `*` stands for one name and `**` for several |
| `subclasses_of` | Only classes that inherit one of these |
| `must_inherit` | One of these must be an ancestor. A bare name means any class so called |
| `must_define` | A concrete class must have all of these members, as in ARCH002 |
| `must_be_async` | These methods, where they exist, must be async, as in ARCH004 |
| `code` | Your own code for the finding, instead of ARCH100 |
| `reason` | Shown with the finding |

Bases are followed through imports, aliases and re-exports, and into installed packages. A class
with a base that cannot be resolved is not judged.
"""

from collections.abc import Iterator
from dataclasses import replace

from diffproof.checks.architecture.conventions import breaches
from diffproof.checks.architecture.rule import Context, Rule
from diffproof.finding import Finding


def _find(context: Context) -> Iterator[Finding]:
    for convention in context.settings.conventions:
        demands = (*convention.must_inherit, *convention.must_define, *convention.must_be_async)
        for finding in breaches(context, convention):
            # Several conventions may share a code, and an old breach of one must not hide another.
            yield replace(finding, origin=" ".join((finding.origin, *demands)))


RULE = Rule("ARCH100", __doc__, _find, always_on=True)
