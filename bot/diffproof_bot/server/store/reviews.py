"""The reviews, their event logs, and the findings that maintainers have waived."""

import time
import uuid
from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import sessionmaker

from diffproof_bot.model import Review, Usage, Waiver
from diffproof_bot.server.orders import Project, Proposal, lane_of
from diffproof_bot.server.store.tables import Entry, Grant, ReviewState, Run
from diffproof_bot.trace.events import Event

DAY_SECONDS = 24 * 3600


class Reviews:
    def __init__(self, engine: sa.Engine) -> None:
        self._sessions = sessionmaker(engine, expire_on_commit=False)

    def begin(self, project: Project, proposal: Proposal) -> Run:
        lane = lane_of(project, proposal.number or proposal.head)
        run = Run(id=uuid.uuid4().hex, project_key=project.key, lane=lane, head=proposal.head)
        run.project, run.proposal = project, proposal
        run.state, run.created_at = "running", time.time()
        with self._sessions.begin() as session:
            earlier = sa.update(Run).where(Run.lane == lane, Run.is_latest)
            unsettled = earlier.where(Run.state.in_(("running", "reviewed")))
            session.execute(unsettled.values(state="cancelled", finished_at=run.created_at))
            session.execute(earlier.values(is_latest=False))
            session.add(run)
        return run

    def latest(self, lane: str) -> Run | None:
        with self._sessions() as session:
            return session.scalar(sa.select(Run).where(Run.lane == lane, Run.is_latest))

    def latest_at(self, project: Project, head: str) -> Sequence[Run]:
        query = sa.select(Run).where(Run.project_key == project.key, Run.head == head)
        with self._sessions() as session:
            return session.scalars(query.where(Run.is_latest).order_by(Run.created_at)).all()

    def record(self, run: Run, review: Review) -> None:
        self._update(run, state="reviewed", review=review, verdict=review.result.verdict)

    def settle(self, run: Run, state: ReviewState) -> None:
        self._update(run, state=state, finished_at=time.time())

    def charge(self, run: Run, usage: Usage) -> None:
        self._update(run, tokens=usage.tokens, cost=usage.cost or 0)

    def spent_today(self, project: Project) -> Usage:
        """In the last 24 hours, by cancelled reviews too."""
        recent = Run.project_key == project.key, Run.created_at > time.time() - DAY_SECONDS
        with self._sessions() as session:
            sums = sa.select(sa.func.sum(Run.tokens), sa.func.sum(Run.cost)).where(*recent)
            tokens, cost = session.execute(sums).one()
        return Usage(tokens=int(tokens or 0), cost=cost)

    def append(self, run: Run, position: int, events: Iterable[Event]) -> None:
        with self._sessions.begin() as session:
            numbered = enumerate(events, start=position)
            session.add_all(Entry(review_id=run.id, position=n, event=one) for n, one in numbered)

    def events(self, review_id: str) -> Sequence[Event]:
        query = sa.select(Entry.event).where(Entry.review_id == review_id)
        with self._sessions() as session:
            return session.scalars(query.order_by(Entry.position)).all()

    def waive(self, lane: str, waivers: Iterable[Waiver]) -> None:
        with self._sessions.begin() as session:
            for one in waivers:
                session.merge(
                    Grant(
                        lane=lane, fingerprint=one.fingerprint, waiver=one, created_at=time.time()
                    )
                )

    def waivers(self, lane: str) -> tuple[Waiver, ...]:
        with self._sessions() as session:
            return tuple(session.scalars(sa.select(Grant.waiver).where(Grant.lane == lane)))

    def counts(self) -> dict[tuple[str, str], int]:
        """By state and verdict."""
        query = sa.select(Run.state, Run.verdict, sa.func.count()).group_by(Run.state, Run.verdict)
        with self._sessions() as session:
            return {(state, verdict or ""): n for state, verdict, n in session.execute(query)}

    def prune(self, before: float) -> None:
        """A waiver lasts as long as any review of its pull request."""
        with self._sessions.begin() as session:
            session.execute(sa.delete(Run).where(Run.created_at < before))
            orphaned = Grant.lane.not_in(sa.select(Run.lane))
            session.execute(sa.delete(Grant).where(Grant.created_at < before, orphaned))

    def _update(self, run: Run, **values: Any) -> None:
        with self._sessions.begin() as session:
            session.execute(sa.update(Run).where(Run.id == run.id).values(**values))
