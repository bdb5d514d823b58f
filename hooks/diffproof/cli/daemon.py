"""`diffproof daemon`."""

import time
from pathlib import Path

from diffproof.decision import counted
from diffproof.gate.daemon.address import UnavailableError, state_folder
from diffproof.gate.daemon.client import SUPPORTED
from diffproof.gate.daemon.identity import work_tree_around
from diffproof.gate.daemon.registry import Daemon, living
from diffproof.report.terminal import printable


def run_daemon(*, stop: bool, everywhere: bool) -> None:
    try:
        daemons = living(state_folder()) if SUPPORTED else []
    except UnavailableError as error:
        print(printable(f"No daemon can run: {error}."))
        return
    if not everywhere:
        here = work_tree_around(Path.cwd())
        daemons = [daemon for daemon in daemons if Path(daemon.state.work_tree) == here]
    if not daemons:
        print("No daemon is running." if everywhere else "No daemon is running for this work tree.")
    for daemon in daemons:
        if stop:
            daemon.stop()
        state, news = daemon.state, "stopped" if stop else _status(daemon)
        print(printable(f"{state.work_tree}: pid {state.pid}, {news}"))


def _status(daemon: Daemon) -> str:
    state = daemon.state
    activity = f"{'busy' if state.busy else 'idle'} for {time.time() - state.last_used:.0f} s"
    return (
        f"{daemon.memory_bytes() / 2**20:.0f} MB, {counted(state.runs, 'run')} served, {activity}"
    )
