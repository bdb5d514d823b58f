"""The agent's log: one line for each step, with a mark for its kind."""

import logging
from typing import Literal

from diffproof.report.terminal import printable
from diffproof_bot.trace.tracer import Tracer

LOG = logging.getLogger("diffproof.agent")
_MARKS = {"think": "🤔", "act": "⚡", "test": "🧪", "observe": "👀", "retry": "🔄"}


def log(
    tracer: Tracer, step: Literal["think", "act", "test", "observe", "retry"], text: str
) -> None:
    LOG.info("%s %s", _MARKS[step], printable(tracer.masked(text))[:300])
