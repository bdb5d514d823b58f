"""Having a daemon run the gate. Every run imports this, so it imports little."""

import os
import socket
import sys
from contextlib import closing, suppress
from pathlib import Path

from diffproof.errors import DiffproofError
from diffproof.finding import Result
from diffproof.gate.daemon import identity
from diffproof.gate.daemon.address import UnavailableError, require_private, state_folder
from diffproof.gate.daemon.limits import Limits, read_limits
from diffproof.gate.daemon.protocol import Answer, Channel, Heartbeat, Refusal, Request, Stop
from diffproof.gate.options import Options
from diffproof.git.selector import Selector
from diffproof.process import Runner

SUPPORTED: bool = sys.platform != "win32"
_NO = ("0", "false", "no", "off")


def run_in_daemon(start: Path, selector: Selector, options: Options, runner: Runner) -> Result:
    """As `run_gate`, but raises UnavailableError if the caller has to run the gate itself."""
    if reason := _reason_to_do_without(selector, options):
        raise UnavailableError(reason)
    limits = read_limits()
    try:
        work_tree = identity.work_tree_around(start)
        if work_tree is None:
            raise UnavailableError("this folder is in no git work tree")
        address = state_folder() / f"{identity.daemon_name(work_tree)}.sock"
        with closing(_connect(address) or _start(address, work_tree, limits, runner)) as channel:
            request = Request(start, selector, options, dict(os.environ), 0.0, limits)
            answer = _converse(channel, request, address, runner)
    except ConnectionError as error:
        raise UnavailableError("it ended during the run") from error
    except OSError as error:
        raise UnavailableError(f"it cannot be reached: {error}") from error
    runner.budget = answer.budget
    if isinstance(answer.outcome, DiffproofError):
        raise answer.outcome
    return answer.outcome


def _reason_to_do_without(selector: Selector, options: Options) -> str | None:
    switch = os.environ.get("DIFFPROOF_DAEMON", "").strip().lower()
    if not SUPPORTED:
        return "there is none on Windows"
    if switch in _NO:
        return "DIFFPROOF_DAEMON turns it off"
    if not switch and os.environ.get("CI", "").lower() not in ("", *_NO):
        return "CI is set"
    if options.exhaustive or selector.everything:
        return "a check of every file does not use it"
    if options.config and _is_ours_alone(options.config):
        return "it could not read that --config"
    return None


def _is_ours_alone(file: Path) -> bool:
    """Such as /dev/stdin, or the pipe of a shell's `<(...)`."""
    return os.path.abspath(file).startswith(("/dev/", "/proc/")) or not os.path.isfile(file)


def _connect(address: Path) -> Channel | None:
    connection = socket.socket(socket.AF_UNIX)
    channel = Channel(connection)
    try:
        require_private(address)
        connection.connect(str(address))
    except (FileNotFoundError, ConnectionRefusedError):
        channel.close()
        return None
    except BaseException:
        channel.close()
        raise
    return channel


def _start(address: Path, work_tree: Path, limits: Limits, runner: Runner) -> Channel:
    # -P and the root folder: the daemon imports nothing from where we are, nor keeps it busy.
    command = [sys.executable, "-P", "-m", "diffproof.gate.daemon"]
    try:
        done = runner.run(
            [*command, address, work_tree, str(limits.most_daemons)],
            cwd=Path("/"),
            env=identity.start_up_variables(work_tree),
            name="daemon",
        )
    except DiffproofError as error:
        raise UnavailableError(f"it could not start: {error.cause}") from error
    if channel := _connect(address):
        return channel
    raise UnavailableError(done.text or "it could not start")


def _converse(channel: Channel, request: Request, address: Path, runner: Runner) -> Answer:
    has_asked_to_stop = False
    try:
        message = channel.receive()
        if isinstance(message, Heartbeat):
            channel.send(request._replace(seconds_spent=runner.seconds_spent()))
        while isinstance(message, Heartbeat):
            if runner.is_stopped and not has_asked_to_stop:
                has_asked_to_stop = True
                with suppress(ConnectionError):  # It has sent its answer, and hung up.
                    channel.send(Stop(runner.stop_reason))
            runner.running_elsewhere = message.running
            message = channel.receive()
    except TimeoutError:
        from diffproof.gate.daemon.registry import Daemon  # psutil is slow to import.

        if daemon := Daemon.at(address):
            daemon.stop(hung=True)
        raise UnavailableError("it hung, and was ended") from None
    finally:
        runner.running_elsewhere = []
    if isinstance(message, Answer):
        return message
    raise UnavailableError(message.reason if isinstance(message, Refusal) else "it made no sense")
