"""The hook's first look at a commit, which lets one that holds nothing of ours through at once.

Start-up is all the cost there, so this imports no argparse, dataclasses, pathlib or typing.
Whatever is unusual is left to the full run.
"""

import os
import subprocess

from diffproof.git import paths
from diffproof.git.relevance import may_matter

# As in finding.py, which is slow to import. A name that is missing here only costs time.
KNOWN_CHECKS = ("syntax", "type", "lint", "architecture", "constraint")
_ABSENT = "000000"
_GIT_SECONDS = 10
_STAGED = "diff-index --cached --raw -z --no-renames --ignore-submodules=none HEAD --"
# Pyright's settings can extend a file of any name.
_EXTENDING = "grep --cached --quiet -E extends[\"']?[[:space:]]*([:=]|$) --"
_PYRIGHT_SETTINGS = "*pyrightconfig.json *pyproject.toml"


def has_nothing_to_check(hook_arguments: list[str]) -> bool:
    named = _files_named(hook_arguments)
    is_range = os.environ.get("PRE_COMMIT_FROM_REF") or os.environ.get("PRE_COMMIT_REMOTE_NAME")
    if named is None or is_range or not os.path.exists(".git"):
        return False
    try:
        listed = _git(_STAGED)
        fields = os.fsdecode(listed.stdout).split("\0")[:-1]
        if listed.returncode or not (fields or os.environ.get("GIT_INDEX_FILE")):
            return False  # The first commit; or no commit, and the hook checks the branch.
        for details, path in zip(fields[::2], fields[1::2], strict=True):
            modes = set(details.removeprefix(":").split()[:2]) - {_ABSENT}
            if not modes or paths.name(path) in named or any(may_matter(path, m) for m in modes):
                return False
        return _git(f"{_EXTENDING} {_PYRIGHT_SETTINGS}").returncode == 1
    except (OSError, ValueError, subprocess.SubprocessError):
        return False


def _files_named(arguments: list[str]) -> set[str] | None:
    """The names of the files that the flags point at, or None unless all is plainly in order."""
    words = [
        part for word in arguments for part in (word.split("=", 1) if word[:2] == "--" else [word])
    ]
    if len(words) % 2:
        return None
    named: set[str] = set()
    for flag, value in zip(words[::2], words[1::2], strict=True):
        if flag in ("--config", "--python") and os.path.exists(value) and value[0] != "-":
            named |= {os.path.basename(value), os.path.basename(os.path.realpath(value))}
        elif flag != "--only" or any(name not in KNOWN_CHECKS for name in value.split(",")):
            return None
    return named


def _git(arguments: str) -> subprocess.CompletedProcess[bytes]:
    # Some editors set GIT_LITERAL_PATHSPECS, under which our patterns would match nothing.
    env = {name: value for name, value in os.environ.items() if not name.endswith("_PATHSPECS")}
    return subprocess.run(
        ["git", "--no-optional-locks", *arguments.split()],
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_GIT_SECONDS,
    )
