"""`diffproof infer`: paths go in, a verified patch comes out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from diffproof.assist.infer.annotator import Annotator, Candidate
from diffproof.assist.infer.diff import safe_diff
from diffproof.assist.infer.proposal import Proposal
from diffproof.assist.infer.trial import Trials
from diffproof.assist.infer.verification import verified
from diffproof.assist.survey import survey
from diffproof.checks.types.choice import choose_bundled
from diffproof.checks.types.program import checker_of
from diffproof.config import TypeChecker
from diffproof.errors import DiffproofError
from diffproof.gate.cache import cache_folder
from diffproof.gate.options import Options
from diffproof.gate.redaction import Redactor
from diffproof.git import paths
from diffproof.git.change import Change, repository_paths
from diffproof.process import Runner
from diffproof.project.discovery import Environments
from diffproof.semantic.side import Side
from diffproof.source.patch import Patch
from diffproof.source.saved import SourceFile

Propose = Callable[[Side, Sequence[str], Runner], list[Proposal]]


@dataclass(frozen=True)
class Inference:
    patch: Patch
    checkers: Sequence[str]
    """Those that verified it."""
    kept: int
    rejected: int
    """Left out because of the type checker."""
    unsafe: int
    """Left out because they cannot be written without changing how the program runs."""
    diff: bytes = b""
    withheld: int = 0
    """Left out because the diff would show a secret."""


def infer(
    start: Path, options: Options, runner: Runner, propose: Propose, *, as_diff: bool = False
) -> Inference:
    with survey(start, options, runner) as (change, job):
        side = job.head
        files = sorted({file for given in options.paths for file in _files(change, side, given)})
        sources = {path: SourceFile.on_disk(change.root, side.index.module(path)) for path in files}
        proposals = propose(side, files, runner)
        annotator = Annotator(side, sources)
        candidates = annotator.candidates(proposals)
        tools: list[TypeChecker] = sorted({choose_bundled(side.layout, p).tool for p in files})
        trials = Trials(job, Environments(change, runner, options.python, cache_folder()), tools)
        redactor = Redactor(side)
        hopeful = _showable(candidates, annotator, redactor) if as_diff else candidates
        kept = verified(hopeful, annotator, trials)
        patch = annotator.patch(kept)
        diff = safe_diff(patch, redactor) if as_diff else b""
        if diff is None:
            raise DiffproofError("The diff would show a secret", "Use `--write`.")
        return Inference(
            patch,
            tools,
            kept=_annotations(kept),
            rejected=_annotations(hopeful) - _annotations(kept),
            unsafe=len(proposals) - _annotations(candidates),
            diff=diff,
            withheld=_annotations(candidates) - _annotations(hopeful),
        )


def _showable(
    candidates: list[Candidate], annotator: Annotator, redactor: Redactor
) -> list[Candidate]:
    """By halves, since few of them stand beside a secret."""
    if safe_diff(annotator.patch(candidates), redactor) is not None:
        return candidates
    middle = len(candidates) // 2
    halves = (candidates[:middle], candidates[middle:]) if middle else ()
    return [candidate for half in halves for candidate in _showable(half, annotator, redactor)]


def _annotations(candidates: Iterable[Candidate]) -> int:
    return sum(len(candidate.proposals) for candidate in candidates)


def _files(change: Change, side: Side, given: Path) -> list[str]:
    """The files under a path that can be annotated. There must be one."""
    [folder] = repository_paths(change, [given])
    within = (path for path in side.layout.sources if paths.is_within(path, folder))
    files = [path for path in within if not path.endswith((".pyi", ".ipynb"))]
    if not files:
        raise DiffproofError(
            f"{given} holds no Python source to annotate",
            "Name a .py file or a folder with some, which git does not ignore and the settings "
            "do not `exclude`.",
        )
    checkers = {p: checker_of(side, p, choose_bundled(side.layout, p).tool) for p in files}
    name = checkers[files[0]].name
    if not (files := [path for path in files if checkers[path].covers(path)]):
        raise DiffproofError(
            f"{name.capitalize()}'s settings leave out {given}, so annotations there cannot be "
            "verified",
            f"Add it to {name}'s `include`, or take it out of its `exclude` or `ignore`.",
        )
    files = [p for p in files if p not in side.snapshot.undecodable and side.index.module(p).tree]
    if not files:
        raise DiffproofError(
            f"{given} cannot be parsed", f"Mend what `diffproof check --all {given}` reports."
        )
    return files
