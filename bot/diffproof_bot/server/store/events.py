"""The reviews' event logs. Everything that the API and the sockets show is read from here."""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.orm import Session, sessionmaker

from diffproof.decision import Decision
from diffproof.tables import dig
from diffproof_bot.model import Review
from diffproof_bot.server.store.tables import Entry, Run
from diffproof_bot.trace.events import Data, End, Event, Kind, event_id
from diffproof_bot.trace.queries import Timeline

_AS_STORED = sa.type_coerce(Entry.event, sa.Text)


class Events:
    def __init__(self, engine: sa.Engine) -> None:
        self._sessions = sessionmaker(engine)

    def append(self, review_id: str, position: int, events: Iterable[Event]) -> None:
        """Nothing is added after the end, as by a worker that was taken over."""
        with self._sessions.begin() as session:
            if lock_if_open(session, review_id):
                numbered = enumerate(events, start=position)
                session.add_all(_entry(review_id, number, one) for number, one in numbered)

    def read(
        self, review_id: str, kinds: Collection[Kind] = (), most: int | None = None
    ) -> Sequence[Event]:
        """By default of every kind. `most` counts all events, and not only these."""
        query = sa.select(Entry.event).where(Entry.review_id == review_id)
        query = query.where(Entry.kind.in_(kinds)) if kinds else query
        query = query if most is None else query.where(Entry.position < most)
        with self._sessions() as session:
            return session.scalars(query.order_by(Entry.position)).all()

    def count(self, review_id: str) -> int:
        with self._sessions() as session:
            return _count(session, review_id)

    def lines_after(self, counts: Mapping[str, int], limit: int | None) -> dict[str, list[str]]:
        """For each review, the JSON of the events after so many."""
        wanted = (sa.and_(Entry.review_id == one, Entry.position >= n) for one, n in counts.items())
        query = sa.select(Entry.review_id, _AS_STORED).where(sa.or_(*wanted))
        found: dict[str, list[str]] = {review_id: [] for review_id in counts}
        with self._sessions() as session:
            rows = session.execute(query.order_by(Entry.review_id, Entry.position).limit(limit))
            for review_id, line in rows:
                found[review_id].append(line)
        return found


def lock_if_open(session: Session, review_id: str) -> bool:
    """Whether its log has not ended, which then holds until the transaction does."""
    is_open = sa.update(Run).where(Run.id == review_id, Run.ending.is_(None))
    return session.scalar(is_open.values(ending=None).returning(Run.id)) is not None


def end_log(session: Session, review_id: str, end: End, review: Review | None = None) -> None:
    """Once, and in the transaction that changes the review's state, so that the two agree."""
    is_open = sa.update(Run).where(Run.id == review_id, Run.ending.is_(None))
    now = time.time()
    ended = is_open.values(ending=end.status, ended_at=now).returning(Run.created_at)
    if (began := session.scalar(ended)) is not None:
        last: list[tuple[Kind, Data]] = [*_overruling(session, review_id, end, review)]
        last.append(("execution_end", asdict(end)))
        at, milliseconds = datetime.fromtimestamp(now, UTC), max(0, round((now - began) * 1000))
        for position, (kind, data) in enumerate(last, start=_count(session, review_id)):
            duration = milliseconds if kind == "execution_end" else None
            event = Event(event_id(review_id, position + 1), kind, at, data, duration_ms=duration)
            session.add(_entry(review_id, position, event))


def _overruling(
    session: Session, review_id: str, end: End, review: Review | None
) -> Iterator[tuple[Kind, Data]]:
    """A review can be stopped or overtaken before it has logged its verdict, or just after."""
    if end.status == "completed":
        return
    query = sa.select(Entry.event).where(Entry.review_id == review_id, Entry.kind == "state_update")
    state = Timeline(session.scalars(query.order_by(Entry.position)).all()).state()
    logged = dig(state, "result", "verdict")
    if logged not in (None, "incomplete", end.verdict):
        decision = Decision("Withdraw the verdict", "high", end.reason)
        yield "decision", TypeAdapter(Decision).dump_python(decision, mode="json")
    if review and (review.result.findings or logged):
        parts = {"result", "tests", "blocking"}
        yield "state_update", TypeAdapter(Review).dump_python(review, mode="json", include=parts)
    elif logged not in (None, end.verdict):
        yield "state_update", {"result": {**dig(state, "result"), "verdict": end.verdict}}


def _count(session: Session, review_id: str) -> int:
    last = sa.select(sa.func.max(Entry.position)).where(Entry.review_id == review_id)
    return session.scalar(sa.select(sa.func.coalesce(last.scalar_subquery() + 1, 0))) or 0


def _entry(review_id: str, position: int, event: Event) -> Entry:
    return Entry(review_id=review_id, position=position, kind=event.type, event=event)
