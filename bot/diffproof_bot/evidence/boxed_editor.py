"""The language server inside a sandbox: `python -m` this, with a request. A line is a message."""

import os
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path

from pygls.io_ import StdoutWriter

from diffproof.config import Lsp
from diffproof.editor.checkout import Saved
from diffproof.editor.server import Server
from diffproof.git import paths, tree
from diffproof.process import Runner
from diffproof_bot.evidence.boxed_gate import Request, environments_of


@dataclass(frozen=True)
class _Unchanging:
    root: Path
    state: Saved

    def saved(self, runner: Runner) -> Saved:
        return self.state


class _LineWriter(StdoutWriter):
    def write(self, data: bytes) -> None:
        super().write(data + b"\n")


def main() -> int:
    messages, out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(sys.stderr.fileno(), 1)
    request: Request = pickle.loads(Path(sys.argv[1]).read_bytes())  # Ours, from outside.
    change = request.change
    sources = (p for p, one in change.head.items() if one.mode != tree.LINK)
    wanted = [p for p in sources if p.endswith(paths.PYTHON_SUFFIXES) and not paths.escapes(p)]
    for path, content in tree.read(change.head, wanted).items():  # For the server that navigates.
        (change.root / path).parent.mkdir(parents=True, exist_ok=True)
        (change.root / path).write_bytes(content)
    saved = Saved(change, request.settings, Lsp(), None, environments_of(request, Runner()))
    server = Server(
        lambda _folder, _own: _Unchanging(change.root, saved), None, confined_to=change.root
    )
    messages.readline()  # What is left of the sandbox's own input.
    return server.serve(messages, _LineWriter(out), headers=False)


if __name__ == "__main__":
    sys.exit(main())
