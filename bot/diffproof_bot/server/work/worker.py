"""A worker: DBOS, and the chores around it."""

import threading
import uuid
from collections.abc import Callable, Generator
from contextlib import contextmanager

from dbos import DBOS, DBOSPortableJSONSerializer, WorkflowSerializationFormat

from diffproof_bot.server.logs import log
from diffproof_bot.server.store.queue import APPLICATION, COMMANDS, REVIEWS, VERSION, WORKFLOW
from diffproof_bot.server.work.jobs import take_turn
from diffproof_bot.server.work.takeover import Lookout
from diffproof_bot.server.work.turn import Office

_POLLING_SECONDS = 0.2
_TIDYING_SECONDS = 300
_CLOSING_SECONDS = 8
_COMMANDS_AT_ONCE = 4


@contextmanager
def working(office: Office) -> Generator[None]:
    """At the end, the jobs under way go back into the queue. A process can have only one."""
    # By default, all processes would have one id, and run each other's jobs again.
    worker, settings = uuid.uuid4().hex, office.settings
    lookout = Lookout(worker, office, DBOS.recover_workflows)
    _launch(worker, office)
    lookout.round()
    chores = [
        repeating(lookout.round, min(5, settings.takeover_seconds / 6), office.closing),
        repeating(lambda: _tidy(office), _TIDYING_SECONDS, office.closing),
    ]
    log.info("worker started", worker=worker)
    try:
        yield
    finally:
        office.closing.set()
        chores[0].join(_CLOSING_SECONDS)
        DBOS.destroy(workflow_completion_timeout_sec=_CLOSING_SECONDS)
        lookout.leave()
        log.info("worker stopped", worker=worker)


def repeating(chore: Callable[[], None], seconds: float, end: threading.Event) -> threading.Thread:
    def repeat() -> None:
        while not end.is_set():
            try:
                chore()
            except Exception as error:
                log.error("chore failed", reason=f"{type(error).__name__}: {error}")
            end.wait(seconds)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    return thread


def _tidy(office: Office) -> None:
    office.folders.trim()
    office.store.prune(office.settings.retention_days)


def _launch(worker: str, office: Office) -> None:
    engine, settings = office.store.engine, office.settings
    DBOS(
        config={
            "name": APPLICATION,
            "application_version": VERSION,
            "executor_id": worker,
            "system_database_url": engine.url.render_as_string(hide_password=False),
            "system_database_engine": engine,
            "serializer": DBOSPortableJSONSerializer(),
            "use_listen_notify": False,
            "run_migrations": False,
            "log_level": "WARNING",
        }
    )

    @DBOS.step(name="turn")
    def step(job_id: str, turn: int) -> None:
        take_turn(office, job_id, turn)
        DBOS.wake_queue(REVIEWS)

    def workflow(job_id: str, turn: int) -> None:
        step(job_id, turn)

    DBOS.workflow(name=WORKFLOW, serialization_type=WorkflowSerializationFormat.PORTABLE)(workflow)
    DBOS.launch()
    for queue, at_once, for_one in (
        (REVIEWS, settings.concurrency, settings.repository_concurrency),
        (COMMANDS, _COMMANDS_AT_ONCE, None),
    ):
        DBOS.register_queue(
            queue,
            worker_concurrency=at_once,
            partition_concurrency=for_one,
            partition_worker_concurrency=min(at_once, for_one or at_once),
            polling_interval_sec=_POLLING_SECONDS,
            on_conflict="always_update",
        )
