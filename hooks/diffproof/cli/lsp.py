"""`diffproof lsp`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from pygls.io_ import StdoutWriter

from diffproof.cli.extension import MissingExtraError, load
from diffproof.editor.actions import Offer
from diffproof.editor.analyst import Sitting
from diffproof.editor.checkout import WorkTree
from diffproof.editor.server import Server
from diffproof.editor.wire import framed
from diffproof.finding import Finding


def run_lsp(python: str | None, config: Path | None) -> int:
    # Copies, since a stray `print` would break a frame, and the exit would wait for `sys.stdin`.
    messages, out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(sys.stderr.fileno(), 1)
    config = config and config.resolve()
    server = Server(lambda folder, own: WorkTree.around(folder, python, config, own), _fixes)
    return server.serve(framed(messages), StdoutWriter(out))


def _fixes(sitting: Sitting, findings: Sequence[Finding]) -> list[Offer]:
    """The verifier is part of the extra `bot`."""
    try:
        return load("editor-fixes")(sitting, findings)
    except MissingExtraError:
        return []
