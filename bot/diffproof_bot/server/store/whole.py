"""All that is kept, behind one connection pool."""

import time

import sqlalchemy as sa

from diffproof_bot.server.store.controls import Controls
from diffproof_bot.server.store.events import Events
from diffproof_bot.server.store.queue import Queue
from diffproof_bot.server.store.reviews import DAY_SECONDS, Reviews
from diffproof_bot.server.store.workers import Workers


class Store:
    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine
        self.queue = Queue(engine)
        self.reviews = Reviews(engine)
        self.events = Events(engine)
        self.controls = Controls(engine)
        self.workers = Workers(engine)

    def prune(self, days: float) -> None:
        before = time.time() - days * DAY_SECONDS
        self.queue.prune(before)
        self.reviews.prune(before)
