"""Orders to running reviews. Any web process writes one, and the review's worker reads it."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session, sessionmaker

from diffproof_bot.model import Control
from diffproof_bot.server.store.events import lock_if_open
from diffproof_bot.server.store.tables import Instruction


class Controls:
    def __init__(self, engine: sa.Engine) -> None:
        self._sessions = sessionmaker(engine)

    def add(self, review_id: str, control: Control) -> bool:
        """False if the review has ended."""
        with self._sessions.begin() as session:
            if not lock_if_open(session, review_id):
                return False
            count = sa.select(sa.func.count()).where(Instruction.review_id == review_id)
            position = session.scalar(count)
            session.add(Instruction(review_id=review_id, position=position, control=control))
            return True

    def of(self, review_id: str) -> Sequence[Control]:
        with self._sessions() as session:
            return _of(session, review_id)

    def to_stop(self, review_id: str) -> Control | None:
        with self._sessions() as session:
            return order_to_stop(session, review_id)

    def carry_over(self, earlier_id: str, review_id: str) -> None:
        """The skips that were not undone, for the review that takes a cut-off one's place."""
        latest = {one.stage: one for one in self.of(earlier_id)}
        for control in (one for one in latest.values() if one.verb == "skip"):
            self.add(review_id, control)


def order_to_stop(session: Session, review_id: str) -> Control | None:
    return next((one for one in _of(session, review_id) if one.verb == "terminate"), None)


def _of(session: Session, review_id: str) -> Sequence[Control]:
    query = sa.select(Instruction.control).where(Instruction.review_id == review_id)
    return session.scalars(query.order_by(Instruction.position)).all()
