"""No sandbox: a throw-away copy of the code, run with the user's own rights."""

import os
import secrets
import shutil
import tempfile
import threading
from pathlib import Path

from diffproof.process import Runner
from diffproof_bot.sandbox.exchange import exchange_with_child, supervisor_command
from diffproof_bot.sandbox.host import host_interpreter
from diffproof_bot.sandbox.protocol import Outcome, Task


class Unconfined:
    name = "none"
    shares_system = True
    gaps = ("the code can reach the network and your files; only time and output are limited",)
    interpreter = staticmethod(host_interpreter)

    def __init__(self) -> None:
        self.home = str(Path(tempfile.gettempdir()).resolve() / f"diffproof-{secrets.token_hex(6)}")
        self._in_use = threading.Lock()

    def run(self, task: Task, runner: Runner) -> Outcome:
        command = supervisor_command(task.interpreter.program)
        search_path = os.pathsep.join(os.get_exec_path())
        with self._in_use:
            os.mkdir(self.home, 0o700)
            try:
                return exchange_with_child(command, task, {"home": self.home}, runner, search_path)
            finally:
                _remove(self.home)


def _remove(home: str) -> None:
    """Tests leave folders that even their owner may not write to."""
    for folder, below, _ in os.walk(home):
        for path in (Path(folder, name) for name in below):
            if not path.is_symlink():
                path.chmod(0o700)
    shutil.rmtree(home, ignore_errors=True)
