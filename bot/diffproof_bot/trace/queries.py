"""Reading the log."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from diffproof_bot.trace.events import Data, Event, Kind


@dataclass(frozen=True)
class Stats:
    total_events: int
    node_execution_times: dict[str, int]
    tool_execution_times: dict[str, int]
    """Both in milliseconds, summed by name."""
    error_count: int


@dataclass(frozen=True)
class Timeline:
    events: Sequence[Event]

    def of_kind(self, kind: Kind) -> list[Event]:
        return [event for event in self.events if event.type == kind]

    def standing(self, kind: Kind) -> list[Event]:
        """Without those of an attempt that was followed by another."""
        last = {event.node_name: event.node_id for event in self.of_kind("node_enter")}
        return [one for one in self.of_kind(kind) if one.node_id == last.get(one.node_name)]

    def history(self, stage: str) -> list[Event]:
        """Of a stage by its name, or of one attempt at it by its id."""
        return [event for event in self.events if stage in (event.node_name, event.node_id)]

    def errors(self) -> list[Event]:
        return self.of_kind("error")

    def state(self) -> Data:
        updates = self.of_kind("state_update")
        return {name: value for event in updates for name, value in event.data.items()}

    def state_at(self, event_id: str) -> Data | None:
        """Just after that event, or None if there is no such event."""
        for count, event in enumerate(self.events, start=1):
            if event.id == event_id:
                return Timeline(self.events[:count]).state()
        return None

    def stats(self, total: int | None = None) -> Stats:
        """Give the `total` if these are only some of the events."""
        stages, tools = Counter[str](), Counter[str]()
        for event in self.of_kind("node_exit"):
            stages[event.node_name or ""] += event.duration_ms or 0
        for event in self.of_kind("tool_result"):
            tools[str(event.data["tool_name"])] += event.duration_ms or 0
        return Stats(total or len(self.events), dict(stages), dict(tools), len(self.errors()))
