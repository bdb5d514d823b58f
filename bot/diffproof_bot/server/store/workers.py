"""The workers' signs of life. They are counts, so that no two clocks have to agree."""

import sqlalchemy as sa
from sqlalchemy.orm import sessionmaker

from diffproof_bot.server.store.tables import Pulse


class Workers:
    def __init__(self, engine: sa.Engine) -> None:
        self._sessions = sessionmaker(engine)

    def beat(self, worker: str, beats: int) -> None:
        with self._sessions.begin() as session:
            session.merge(Pulse(id=worker, beats=beats))

    def beats(self) -> dict[str, int]:
        with self._sessions() as session:
            return {one.id: one.beats for one in session.scalars(sa.select(Pulse))}

    def remove(self, worker: str) -> None:
        with self._sessions.begin() as session:
            session.execute(sa.delete(Pulse).where(Pulse.id == worker))
