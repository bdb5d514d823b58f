"""A quick guess at the closed files that the latest keys may have broken, or mended."""

from collections.abc import Collection

from diffproof.checks.job import Job
from diffproof.git import paths
from diffproof.semantic.outline.model import CONSTRUCTORS, Outline, changed_parts

# Each delays the first answer. The whole check, which follows, has the rest.
_MOST = 6


class Callers:
    def __init__(self) -> None:
        self._outlines: dict[str, Outline] = {}
        """Of the open files, as they were when last asked."""

    def since_last(self, job: Job, opened: Collection[str]) -> list[str]:
        """Files that mention a definition whose interface has changed since; tests come last."""
        names: set[str] = set()
        for path in filter(job.touched, opened) if job.bases else ():
            self._outlines.setdefault(path, job.bases[0].outline(path))
        for path, before in list(self._outlines.items()):
            if (now := job.head.outline(path)).readable:
                names.update(map(_name_in_use, changed_parts(before, now)))
                self._outlines[path] = now
            if path not in opened:
                del self._outlines[path]
        words = filter(str.isidentifier, names)
        found = {module.path for word in words for module in job.head.search.modules_with(word)}
        return sorted(found.difference(opened), key=lambda p: (paths.is_test(p), p))[:_MOST]


def _name_in_use(part: str) -> str:
    """A constructor is called by the name of its class."""
    return next((name for name in reversed(part.split(".")) if name not in CONSTRUCTORS), "")
