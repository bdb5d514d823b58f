"""Orders to running reviews. Any web process writes one, and the review's worker reads it."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import sessionmaker

from diffproof_bot.model import Control
from diffproof_bot.server.store.tables import Instruction, Run


class Controls:
    def __init__(self, engine: sa.Engine) -> None:
        self._sessions = sessionmaker(engine)

    def add(self, review_id: str, control: Control) -> bool:
        """False if the review has ended."""
        with self._sessions.begin() as session:
            # This locks the review, so that its orders are numbered one after the other.
            is_open = sa.update(Run).where(Run.id == review_id, Run.ending.is_(None))
            if not session.scalar(is_open.values(ending=None).returning(Run.id)):
                return False
            count = sa.select(sa.func.count()).where(Instruction.review_id == review_id)
            position = session.scalar(count)
            session.add(Instruction(review_id=review_id, position=position, control=control))
            return True

    def of(self, review_id: str) -> Sequence[Control]:
        query = sa.select(Instruction.control).where(Instruction.review_id == review_id)
        with self._sessions() as session:
            return session.scalars(query.order_by(Instruction.position)).all()
