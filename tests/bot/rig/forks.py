"""The bot's processes, forked from one that has imported the bot, which takes two seconds."""

import multiprocessing
import os
import sys

from diffproof.cli.main import main
from tests.bot.rig.bots import Bot, Process

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["diffproof.cli.commands", "diffproof_bot.commands.serve"])


def _run(arguments, variables, log_file):
    os.environ.clear()
    os.environ.update(variables)
    os.chdir(log_file.parent)
    with log_file.open("wb") as out:
        os.dup2(out.fileno(), 1)
        os.dup2(out.fileno(), 2)
    sys.exit(main(arguments))


class _Child(_CONTEXT.Process):
    """With the methods of a `Popen`."""

    def poll(self):
        return self.exitcode

    def wait(self, timeout=None):
        self.join(timeout)
        assert self.exitcode is not None, "It did not end in time."
        return self.exitcode


class _Fork(Process):
    def __init__(self, arguments, variables, log_file):
        self._log_file = log_file
        log_file.touch()
        self.child = _Child(target=_run, args=(arguments, os.environ | variables, log_file))
        self.child.start()


class ForkingBot(Bot):
    forks = True
    """Switch it off where a process's own start, end or first environment is under test."""

    def start(self, *arguments, **settings):
        if self.wrapper or not self.forks:
            return super().start(*arguments, **settings)
        variables = {f"DIFFPROOF_{name.upper()}": str(value) for name, value in settings.items()}
        log_file = self.folder / f"{len(self.processes)}.log"
        self.processes.append(_Fork(arguments, self.variables | variables, log_file))
        return self.processes[-1]
