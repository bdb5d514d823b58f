"""Starting a daemon: `python -m diffproof.gate.daemon SOCKET WORK_TREE MOST_DAEMONS`.

The client reads our output until it closes, which is when the socket listens or never will.
"""

import os
import signal
import socket
import sys
import time
from pathlib import Path

_START_SECONDS = 15


def main(address: Path, work_tree: str, most_daemons: int) -> None:
    if os.fork():  # No longer the client's child, and unable to acquire a terminal.
        os._exit(0)
    os.umask(0o077)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for inherited in (signal.SIGALRM, signal.SIGCHLD, signal.SIGTERM):
        signal.signal(inherited, signal.SIG_DFL)
    signal.alarm(_START_SECONDS)  # Until we are registered, nobody else could end us.

    import psutil
    from filelock import FileLock

    from diffproof.gate.daemon.caps import make_room
    from diffproof.gate.daemon.identity import role_of
    from diffproof.gate.daemon.registry import Daemon, State, living
    from diffproof.gate.daemon.server import Server

    with FileLock(address.with_name("start.lock"), timeout=_START_SECONDS / 3):
        for other in living(address.parent):
            if other.socket == address and address.exists():
                return  # Another client was quicker.
            if role_of(other.socket.stem) == role_of(address.stem):
                other.stop()
        if not make_room(address.parent, most_daemons):
            print("as many as are allowed are at work in other repositories")
            return
        # Busy from the start, or it could be stopped to make room before its first run.
        state = State(os.getpid(), psutil.Process().create_time(), work_tree, time.time(), 0, True)
        daemon = Daemon(address, state)
        daemon.save()
        address.unlink(missing_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(address))
        listener.listen()
    signal.alarm(0)
    _leave_client()
    Server(daemon, listener).serve()


def _leave_client() -> None:
    """Nothing is logged, so nothing can give away source or secrets."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    os.close(nowhere)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
