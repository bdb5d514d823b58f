"""The largest file, change and repository that we take. docs/limits.md states them."""

from diffproof.errors import DiffproofError

MAX_FILE_BYTES = 10_000_000
MAX_CHANGED_FILES = 50_000
MAX_FILES = 200_000
MAX_BYTES = 2_000_000_000

_SMALLER = (
    "Have git ignore what is generated or installed, or check a copy of one project with "
    "`diffproof check --all`."
)


def refuse_many_files(count: int) -> None:
    if count > MAX_FILES:
        cause = f"The repository has {count:,} files of code and settings"
        raise DiffproofError(f"{cause}, and the limit is {MAX_FILES:,}", _SMALLER)


def refuse_many_bytes(count: int) -> None:
    if count > MAX_BYTES:
        cause = f"The repository has {count // 1_000_000:,} MB of code and settings"
        raise DiffproofError(f"{cause}, and the limit is {MAX_BYTES // 1_000_000:,} MB", _SMALLER)


def refuse_a_large_change(count: int) -> None:
    if count > MAX_CHANGED_FILES:
        raise DiffproofError(
            f"The change has {count:,} files of code and settings, and the limit is "
            f"{MAX_CHANGED_FILES:,}",
            "Split it, or see that the base is the one that you mean.",
        )
