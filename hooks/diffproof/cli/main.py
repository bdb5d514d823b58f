"""The entry point. It imports next to nothing until it knows that there is work to do."""

import sys
from collections.abc import Sequence

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        if words[:1] == ["hook"]:
            from diffproof.cli.glance import has_nothing_to_check

            if has_nothing_to_check(words[1:]):
                return 0
        from diffproof.cli.commands import run_command

        return run_command(words)
    except KeyboardInterrupt:
        print("diffproof: interrupted; nothing was checked.", file=sys.stderr)
        return _INTERRUPTED
