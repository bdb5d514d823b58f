"""Failures that may be the sandbox's doing, and not the change's."""

import re
from dataclasses import dataclass

from diffproof.checks.job import Job
from diffproof.semantic.scopes import Imported
from diffproof_bot.evidence.tests.records import IMPORT, Case

_NO_NETWORK = re.compile(
    "Network is unreachable|Temporary failure in name resolution|Name or service not known"
    "|NameResolutionError"
)
NO_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)'")


@dataclass(frozen=True)
class Excuse:
    hint: str = ""
    only_warns: bool = False


def excuse_for(job: Job, case: Case) -> Excuse:
    """A test that could not start still blocks, since it has checked nothing."""
    text, snapshot = f"{case.error}\n{case.context}", job.head.snapshot
    is_import = case.id.endswith(IMPORT)
    frames = [(path, line) for path, line in case.frames if path in snapshot.python_files]
    path, line = frames[-1] if frames else ("", 0)
    if "not a git repository" in text or (_NO_NETWORK.search(text) and not case.is_staged):
        hint = "It seems to need the network or git's history, which the sandbox does not have."
        return Excuse(hint, only_warns=True)
    if path and "KeyError" in case.error and "environ[" in job.head.index.module(path).line(line):
        return Excuse("The sandbox inherits no variables; see `sandbox.variables`.", is_import)
    if path and (missing := NO_MODULE.search(case.error)):
        is_new = all(diff.wrote(path, [line]) for diff in job.diffs)
        if is_new and not _is_ours(job, path, missing[1]):
            return Excuse(
                "If an extra provides it, name that in `sandbox.dependencies`.", is_import
            )
    if case.error.startswith("FileNotFoundError"):
        return Excuse("Files that git ignores are not copied into the sandbox.")
    return Excuse()


def _is_ours(job: Job, importer: str, module: str) -> bool:
    return any(side.index.finder.find(importer, Imported(module)) for side in job.sides)
