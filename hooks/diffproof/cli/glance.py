"""The hook's first look at a commit, which lets one that holds nothing of ours through at once.

Start-up is all the cost there, so this imports no argparse, dataclasses, pathlib or typing.
Whatever is unusual is left to the full run.
"""

import os
import subprocess
from collections import Counter
from itertools import chain

from diffproof.git import paths
from diffproof.git.relevance import matters_if_named, may_be_script, may_matter
from diffproof.git.streams import CAT_FILE, blob_texts
from diffproof.key_formats import placed_keys

# As in finding.py, which is slow to import. A name that is missing here only costs time.
KNOWN_CHECKS = ("syntax", "type", "lint", "architecture", "constraint", "integrity")
_ABSENT = "000000"
_GIT_SECONDS = 10
_STAGED = "diff-index --cached --raw -z --no-abbrev --no-renames --ignore-submodules=none HEAD --"
# Pyright's settings can extend a file of any name.
_EXTENDING = "grep --cached --quiet -E extends[\"']?[[:space:]]*([:=]|$) --"
_NAMING = "grep --cached --quiet --fixed-strings -f - -- *.toml *.cfg *.ini"
_PYRIGHT_SETTINGS = "*pyrightconfig.json *pyproject.toml"

_File = tuple[str, str, str]
"""A path, its mode and its blob."""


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
        before: list[_File] = []
        after: list[_File] = []
        for details, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, mode, old_blob, blob, status = details.removeprefix(":").split()
            before += [(path, old_mode, old_blob)] * (old_mode != _ABSENT)
            after += [(path, mode, blob)] * (mode != _ABSENT)
            if status == "U" or paths.name(path) in named:
                return False
        if any(may_matter(path, mode) for path, mode, _ in (*before, *after)):
            return False
        names = {paths.name(path) for path, _, _ in (*before, *after) if matters_if_named(path)}
        if names and _git(_NAMING, "\n".join(names)).returncode != 1:
            return False
        is_extended = _git(f"{_EXTENDING} {_PYRIGHT_SETTINGS}").returncode != 1
        return not is_extended and _holds_no_script_or_new_key(before, after)
    except (OSError, EOFError, ValueError, subprocess.SubprocessError):
        return False


def _holds_no_script_or_new_key(before: list[_File], after: list[_File]) -> bool:
    """Whole files are searched, since git's diff shows nothing of one that it takes for binary."""
    if (keys := _keys_unless_script(after)) is None:
        return False
    needed = [file for file in before if keys or may_be_script(*file[:2])]
    old_keys = _keys_unless_script(needed)
    return old_keys is not None and keys <= old_keys


def _keys_unless_script(files: list[_File]) -> Counter[str] | None:
    """None if a file may be a Python script."""
    keys: Counter[str] = Counter()
    texts = blob_texts((blob for _, _, blob in files), _start_reading)
    for (path, mode, _), pieces in zip(files, texts, strict=True):
        first = next(pieces, None)
        if may_be_script(path, mode) and _may_start_python(first):
            return None
        keys.update(key.value for key in placed_keys(chain([first or ""], pieces)))
    return keys


def _may_start_python(start: str | None) -> bool:
    """What git stores as binary, or as a pointer, may be a script behind a filter."""
    if start is None or start.startswith("version https://git-lfs"):
        return True
    line = start.partition("\n")[0]
    return line.startswith("#!") and ("py" in line or "uv" in line)


def _start_reading() -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    return subprocess.Popen(CAT_FILE, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)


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


def _git(arguments: str, given: str = "") -> subprocess.CompletedProcess[bytes]:
    # Some editors set GIT_LITERAL_PATHSPECS, under which our patterns would match nothing.
    env = {name: value for name, value in os.environ.items() if not name.endswith("_PATHSPECS")}
    return subprocess.run(
        ["git", "--no-optional-locks", *arguments.split()],
        env=env,
        input=os.fsencode(given),
        capture_output=True,
        timeout=_GIT_SECONDS,
    )
