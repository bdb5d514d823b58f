"""The daemon's life: serve one run at a time, tidy up in between, and know when to go."""

import gc
import importlib
import os
import signal
import socket
import sys
import threading
import time
from contextlib import closing, suppress
from dataclasses import replace
from select import select
from typing import TYPE_CHECKING, NoReturn

from diffproof.checks.warm import Warm
from diffproof.gate.daemon.caps import fit_in_memory, has_room_for_a_copy
from diffproof.gate.daemon.limits import read_limits
from diffproof.gate.daemon.protocol import (
    HEARTBEAT_SECONDS,
    Channel,
    Heartbeat,
    Refusal,
    Request,
    Stop,
)
from diffproof.gate.daemon.registry import Daemon, kill
from diffproof.gate.daemon.stall import StallWatch
from diffproof.gate.daemon.work import Work

if TYPE_CHECKING:
    from diffproof.checks.constraints.backlog import Backlog

_WATCH_SECONDS = 1.0
_CLOSE_SECONDS = 2.0
_SWEEP_AFTER_SECONDS = 20.0
# While a cancelled run unwinds, new clients first wait, then are refused. Then we give up on it.
_QUEUE_SECONDS, _UNWIND_SECONDS = 3.0, 30.0


class Server:
    def __init__(self, daemon: Daemon, listener: socket.socket) -> None:
        self._daemon = daemon
        self._listener = listener
        self._warm = Warm()
        self._limits = read_limits()
        self._work: Work | None = None
        self._backlog: Backlog | None = None
        self._swept = True

    def serve(self) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # Syntax trees last, so scanning them in a run is wasted time. Most runs end before this.
        gc.set_threshold(700_000, 20)
        # A thread that drives git, ruff or a server should not wait long for one that computes.
        sys.setswitchinterval(0.001)
        try:
            while self._is_wanted():
                if not select([self._listener], [], [], _WATCH_SECONDS)[0]:
                    self._rest()
                elif not self._serve_client():
                    break
        finally:
            self._exit()

    def _is_wanted(self) -> bool:
        daemon = self._daemon
        return (
            self._idle_seconds() < self._limits.idle_seconds
            and daemon.is_registered()
            and daemon.socket.exists()
            and os.path.isdir(daemon.state.work_tree)
        )

    def _idle_seconds(self) -> float:
        return time.time() - self._daemon.state.last_used

    def _serve_client(self) -> bool:
        """Returns whether the daemon can go on."""
        if self._backlog:
            self._backlog.close()
        with closing(Channel(self._listener.accept()[0])) as channel:
            work = self._begin(channel)
            if work is None:
                return True
            with suppress(OSError):  # The client went away.
                if not self._accompany(work, channel):
                    return False
        work.runner.cancel()
        if not (self._unwinds(work) and work.is_clean):
            return False
        work.ended.close()
        self._work = work = None
        self._note(busy=False)
        return self._tidy()

    def _begin(self, channel: Channel) -> Work | None:
        with suppress(OSError):
            channel.send(Heartbeat([]))
            if isinstance(request := channel.receive(), Request):
                self._limits = request.limits
                self._note(busy=True)
                self._work = Work(request, self._warm)
        return self._work

    def _accompany(self, work: Work, channel: Channel) -> bool:
        """Stay with the client until it has its answer or leaves. False if we have none to give."""
        watch = StallWatch(self._daemon)
        while True:
            ready = select([channel, work.ended, self._listener], [], [], HEARTBEAT_SECONDS)[0]
            if channel in ready:
                if not isinstance(stop := channel.receive(), Stop):
                    return True
                work.runner.stop(stop.reason)
            if work.ended in ready:
                break
            if self._listener in ready:
                self._refuse_next()
            running = work.runner.running()
            if watch.has_stalled(running):
                self._daemon.unregister()
                channel.send(Refusal("its run made no progress"))
                return False
            channel.send(Heartbeat(running))
        if work.answer is None:
            self._daemon.unregister()
            channel.send(Refusal("it met an internal error"))
            return False
        self._note(busy=False, served=1)
        if not work.is_clean:
            self._daemon.unregister()
        channel.send(work.answer)
        return True

    def _unwinds(self, work: Work) -> bool:
        """Runs share the process's variables and `Warm`, so none may start before this one ends."""
        deadline = time.monotonic() + _UNWIND_SECONDS
        ready = select([work.ended], [], [], _QUEUE_SECONDS)[0]
        while work.ended not in ready and time.monotonic() < deadline:
            if self._listener in ready:
                self._refuse_next()
            ready = select([work.ended, self._listener], [], [], _WATCH_SECONDS)[0]
        return work.ended in ready

    def _refuse_next(self) -> None:
        with suppress(OSError), closing(Channel(self._listener.accept()[0])) as channel:
            channel.send(Refusal("it is busy with another run"))

    def _note(self, *, busy: bool, served: int = 0) -> None:
        state = self._daemon.state
        state = replace(state, busy=busy, runs=state.runs + served, last_used=time.time())
        self._daemon = replace(self._daemon, state=state)
        if self._daemon.is_registered():
            self._daemon.save()

    def _tidy(self) -> bool:
        """Frozen objects are not scanned again, so this costs only as much as the last run made."""
        gc.collect()
        gc.freeze()
        self._swept = False
        # Exiting is the only sure way to give Python's memory back.
        return fit_in_memory(self._daemon, self._limits.memory_bytes)

    def _rest(self) -> None:
        if self._daemon.state.busy:  # The client that started us never came.
            self._note(busy=False)
        self._walk_ahead()
        if not self._swept and self._idle_seconds() > _SWEEP_AFTER_SECONDS:
            gc.unfreeze()  # Some of what earlier runs left has become garbage since.
            gc.collect()
            gc.freeze()
            self._swept = True

    def _walk_ahead(self) -> None:
        """This also imports the larger checks, so that no later run waits for that."""
        importlib.import_module("diffproof.checks.constraints.check")
        importlib.import_module("diffproof.checks.integrity.check")
        from diffproof.checks.constraints.backlog import Backlog

        self._backlog = backlog = self._warm.get(Backlog)
        if backlog.is_due() and has_room_for_a_copy(self._daemon, self._limits.memory_bytes):
            with suppress(OSError):  # There is no room for another process.
                backlog.start()

    def _exit(self) -> NoReturn:
        try:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            with suppress(OSError):
                self._daemon.unregister()
            self._listener.close()
            if self._work:
                self._work.runner.cancel()
            children = self._daemon.family()[1:]
            closer = threading.Thread(target=self._warm.close, daemon=True)
            closer.start()
            closer.join(_CLOSE_SECONDS)
            kill([*children, *self._daemon.family()[1:]])
        finally:
            os._exit(0)  # A plain exit would wait for stuck threads, and free objects one by one.
