"""Where a review stands, folded from its events."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, cast

from diffproof_bot.review.stages import STAGES
from diffproof_bot.trace.events import Ending, Event, Kind

StageStatus = Literal["pending", "in_progress", "completed", "failed", "skipped"]
Status = Literal["pending", "in_progress"] | Ending

TELLING_KINDS: tuple[Kind, ...] = (
    *("execution_start", "execution_end", "node_enter", "node_exit"),
    *("context_update", "tool_call", "llm_request"),
)
_AFTER: dict[object, StageStatus] = {
    "done": "completed",
    "failed": "failed",
    "skipped": "skipped",
    "interrupted": "pending",
}
UNLISTED_STAGES = ("check", "test", "reproduce", "fix", "report")
"""The stages of a stored review whose first event does not list them."""


@dataclass(frozen=True)
class StageState:
    status: StageStatus = "pending"
    task: str = "Waiting"
    progress: int = 0
    """In percent. It stays 0 in a stage whose work cannot be counted."""
    attempts: int = 0
    began: datetime | None = None
    ended: datetime | None = None


class Progress:
    def __init__(self) -> None:
        self.status: Status = "pending"
        self.stages: dict[str, StageState] = dict.fromkeys(STAGES, StageState())

    @property
    def percent(self) -> int:
        return sum(stage.progress for stage in self.stages.values()) // len(self.stages)

    def take(self, event: Event) -> None:
        if event.type == "execution_start":
            self.status = "in_progress"
            self.stages = dict.fromkeys(stages_listed_in(event), StageState())
        elif event.type == "execution_end":
            self._end(event)
        elif (stage := event.node_name) and stage in self.stages:
            if event.type == "node_enter":
                names = list(self.stages)
                for later in names[names.index(stage) :]:
                    self.stages[later] = StageState(attempts=self.stages[later].attempts)
            self.stages[stage] = _advanced(stage, self.stages[stage], event)

    def _end(self, event: Event) -> None:
        self.status = cast(Ending, event.data.get("status", "completed"))
        why = str(event.data.get("reason") or "The review ended.")
        for name, stage in self.stages.items():
            if stage.status == "in_progress":
                self.stages[name] = replace(stage, status="failed", task=why, ended=event.timestamp)
            elif stage.status == "pending":
                self.stages[name] = replace(stage, status="skipped", task="It was not reached.")


def stages_listed_in(start: Event) -> list[str]:
    listed = cast(Sequence[str], start.data.get("stages", UNLISTED_STAGES))
    return [name for name in listed if name in STAGES]


def _advanced(name: str, stage: StageState, event: Event) -> StageState:
    data = event.data
    match event.type:
        case "node_enter":
            attempts = stage.attempts + 1
            return StageState("in_progress", STAGES[name].purpose, 0, attempts, event.timestamp)
        case "node_exit" if _AFTER[data["status"]] == "pending":
            return StageState(attempts=stage.attempts)
        case "node_exit":
            status, task = _AFTER[data["status"]], str(data.get("summary") or data["status"])
            return replace(stage, status=status, task=task, progress=100, ended=event.timestamp)
        case "context_update" if "task" in data:
            return replace(stage, task=str(data["task"]), progress=cast(int, data["progress"]))
        case "tool_call":
            return replace(stage, task=f"Step: {data['tool_name']}")
        case "llm_request":
            return replace(stage, task=f"Asking {data['model']}")
        case _:
            return stage
