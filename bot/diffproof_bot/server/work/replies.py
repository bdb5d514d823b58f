"""Answering the person who gave a command, once."""

from diffproof_bot.server.work.turn import Turn


def reply(turn: Turn, number: int, thread: str | None, text: str) -> None:
    """`text` is Markdown, in which other people's words have been escaped."""
    job = turn.job
    marker = f"<!-- diffproof:1 reply to={job.id} -->"
    if not ((job.turn or job.deaths) and turn.host.has_replied(number, thread, marker)):
        turn.host.reply(number, thread, f"{marker}\n{text}")
