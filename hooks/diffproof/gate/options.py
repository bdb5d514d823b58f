"""What a caller may choose about one run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from diffproof.finding import CHECK_NAMES, CheckName


@dataclass(frozen=True)
class Options:
    only: Sequence[CheckName] = CHECK_NAMES
    paths: Sequence[Path] = ()
    """Report only findings in these files and folders."""
    python: str | None = None
    config: Path | None = None
    budgeted: bool = False
    """Stop at `commit_budget_seconds`."""
    exhaustive: bool = False
    explains: bool = False
    """Return the decisions too."""
    within: Sequence[str] | None = None
    """With no base, check only these files of the repository."""
    is_preview: bool = False
    """Check only those and the changed files, and confirm nothing. The verdict means nothing."""
