"""A server's process, which ends when ours does."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, cast

import psutil

# A busy server does not notice that its input has closed. This shell does, and ends their group.
_WATCHDOG = ["/bin/sh", "-c", "read line; kill -s KILL 0"]


class ServerError(Exception):
    """The server died, hangs, or gave no usable answer."""


class Child:
    def __init__(self, command: Sequence[str | Path], cwd: Path, env: Mapping[str, str]) -> None:
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        self._watchdog = None
        if sys.platform != "win32":
            self._watchdog = subprocess.Popen(
                _WATCHDOG, cwd="/", stdin=pipe, stdout=nowhere, stderr=nowhere, process_group=0
            )
        group = self._watchdog.pid if self._watchdog else None
        try:
            self._process = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=pipe,
                stdout=pipe,
                stderr=nowhere,
                process_group=group,
            )
        except OSError:
            self._end_group()
            raise
        self.input = cast(BinaryIO, self._process.stdin)
        self.output = cast(BinaryIO, self._process.stdout)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def cpu_seconds(self) -> float:
        try:
            times = psutil.Process(self._process.pid).cpu_times()
        except psutil.Error:
            return 0
        return times.user + times.system

    def kill(self) -> None:
        self._end_group()
        self._process.kill()
        self._process.wait()

    def _end_group(self) -> None:
        if sys.platform != "win32" and self._watchdog and self._watchdog.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self._watchdog.pid, signal.SIGKILL)
            self._watchdog.communicate()
