"""The entry point. It imports next to nothing until it knows that there is work to do."""

import atexit
import gc
import sys
from collections.abc import Sequence

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    # Modules and syntax trees live until we exit; scanning them, then or before, is wasted time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        if words[:1] == ["hook"]:
            from diffproof.cli.glance import has_nothing_to_check

            if has_nothing_to_check(words[1:]):
                return 0
        return _run(words)
    except KeyboardInterrupt:
        print("diffproof: interrupted, so there is no verdict.", file=sys.stderr)
        return _INTERRUPTED


def _run(words: list[str]) -> int:
    from diffproof.cli.guard import run_guarded, run_stoppably

    if words == ["hook"]:  # As on most commits, where argparse would be a tenth of our start-up.
        from diffproof.cli.hook import run_hook
        from diffproof.gate.options import Options

        return run_guarded(
            lambda runner: run_stoppably(lambda: run_hook(Options(), runner, push=False), runner)
        )
    from diffproof.cli.commands import run_command

    return run_guarded(lambda runner: run_command(words, runner))
