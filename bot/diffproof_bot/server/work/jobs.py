"""Taking one turn at a job, and recording how it ended."""

from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError
from structlog.contextvars import bind_contextvars, clear_contextvars

from diffproof.errors import DiffproofError
from diffproof.report.terminal import escaped
from diffproof_bot.forges.protocol import ForgeError, UnsureError
from diffproof_bot.server.logs import log
from diffproof_bot.server.orders import Command, Notice, Push
from diffproof_bot.server.store.tables import JobState
from diffproof_bot.server.work.commands import Obeying
from diffproof_bot.server.work.pushing import push_fixes
from diffproof_bot.server.work.reviewing import MOST_DEATHS, Reviewing
from diffproof_bot.server.work.turn import LaterError, Office, StopError, Turn
from diffproof_bot.trace.scrubbing import Scrubber

# About a day in all.
_PAUSES = (1, 5, 30, 120, 600, *[1800] * 48)
_DATABASE_PAUSE = 2
# A review that is not tried again must still say so in its check.
_TURNS_TO_CONCLUDE = 3


def take_turn(office: Office, job_id: str, turn: int) -> None:
    """It waits for a database that is away or full, since nothing can be recorded without it."""
    clear_contextvars()
    bind_contextvars(job=job_id)
    job = None
    while True:
        try:
            job = job or office.store.queue.claim(job_id, turn)
            if job and office.store.queue.holds(job):
                _carry_out(Turn(job, office))
            office.store.queue.release(job_id)
            return
        except SQLAlchemyError as error:
            log.error("the database failed", reason=str(error))
            _make_room(office)
            office.closing.wait(_DATABASE_PAUSE)


def _carry_out(turn: Turn) -> None:
    job, queue = turn.job, turn.office.store.queue
    bind_contextvars(repository=job.order.project.name, number=job.order.number)
    _make_room(turn.office)
    try:
        _finish(turn, "done", _outcome(turn))
    except StopError:
        queue.postpone(job, 1, counts=False)
    except (LaterError, UnsureError) as error:
        if job.delays >= len(_PAUSES):
            return _finish(turn, "failed", str(error))
        asked = error.wait_seconds if isinstance(error, UnsureError) else None
        seconds = max(_PAUSES[job.delays], min(asked or 0, max(_PAUSES)))
        log.warning("job postponed", seconds=seconds, reason=str(error))
        queue.postpone(job, seconds)
    except ForgeError as error:
        _finish(turn, "failed", str(error))
    except SQLAlchemyError:
        raise
    except Exception as error:
        log.exception("job crashed")
        _finish(turn, "failed", str(DiffproofError.wrapping(error)))


def _outcome(turn: Turn) -> str:
    if turn.job.deaths >= MOST_DEATHS + _TURNS_TO_CONCLUDE * isinstance(turn.job.order, Notice):
        raise ForgeError(f"{turn.job.deaths} workers died during this job")
    match order := turn.job.order:
        case Notice():
            return Reviewing(turn, order).run()
        case Command():
            return Obeying(turn, order).run()
        case Push():
            return push_fixes(turn, order)


def _finish(turn: Turn, state: JobState, outcome: str) -> None:
    safe = escaped(Scrubber(turn.office.settings.secrets).masked(outcome))
    turn.office.store.queue.finish(turn.job, state, safe)
    (log.info if state == "done" else log.error)(f"job {state}", outcome=safe)


def _make_room(office: Office) -> None:
    with suppress(OSError, DiffproofError):
        if office.folders.is_disk_full():
            office.folders.trim()
