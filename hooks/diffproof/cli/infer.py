"""`diffproof infer`."""

import sys
from pathlib import Path

from diffproof.assist.infer.run import Inference, Propose, infer
from diffproof.cli.progress import progress
from diffproof.decision import counted
from diffproof.gate.options import Options
from diffproof.process import Runner
from diffproof.source.patch import write_patch


def run_infer(options: Options, runner: Runner, propose: Propose, *, write: bool) -> None:
    with progress(runner):
        inference = infer(Path.cwd(), options, runner, propose, as_diff=not write)
    if write:
        write_patch(inference.patch)
    else:
        # As bytes, since the diff must hold each file's own encoding and line ends.
        sys.stdout.buffer.write(inference.diff)
        sys.stdout.buffer.flush()
    print(_summary(inference, "written" if write else "proposed"), file=sys.stderr)


def _summary(inference: Inference, verb: str) -> str:
    files = counted(len(inference.patch), "file")
    parts = [
        f"{counted(inference.kept, 'annotation')} {verb} in {files}",
        f"{inference.rejected} left out because of {' or '.join(inference.checkers)}",
    ]
    if inference.unsafe:
        parts.append(f"{inference.unsafe} left out as not safe to write")
    if inference.withheld:
        parts.append(f"{inference.withheld} left to `--write`, since a diff would show a secret")
    return "; ".join(parts) + "."
