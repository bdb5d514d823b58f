"""Telling one review's events in the words of the Socket.IO protocol."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, cast

from pydantic import TypeAdapter

from diffproof.decision import Decision
from diffproof_bot.model import MOST_CONTROLS
from diffproof_bot.review.progress import Progress, StageState
from diffproof_bot.review.stages import STAGES
from diffproof_bot.server.store.tables import Run
from diffproof_bot.server.web.watching import messages
from diffproof_bot.trace.events import Ending, Event, Handoff, Retry

_LONGEST_TASK = 200
_ERROR_TYPES: dict[str, messages.ErrorType] = {
    "Timeout": "network_timeout",
    "RateLimit": "api_rate_limit",
    "ServiceUnavailable|Connection|InternalServer|BadGateway": "service_unavailable",
    "ContextWindow|Stop|Refusal": "decision_generation_failed",
    "^Unavailable": "dependency_missing",
    "Settings|Validation|BadRequest": "data_validation_error",
}
_NEXT_STEPS = {
    "pass": [],
    "fail": ["Mend the findings, or apply the verified fixes, and push."],
    "incomplete": ["Remove what kept it from finishing, and run the review again."],
}
_DECISION, _HANDOFF, _RETRY = TypeAdapter(Decision), TypeAdapter(Handoff), TypeAdapter(Retry)


@dataclass(frozen=True)
class Told:
    name: str
    payload: dict[str, Any]
    number: int
    """That of the event behind it."""


class Narrator:
    def __init__(self, run: Run) -> None:
        self.told: list[Told] = []
        self._run = run
        self._progress = Progress()
        self._shown = dict(self._progress.stages)
        self._due: dict[str, float] = dict.fromkeys(STAGES, 0)
        self._counts = Counter[type[messages.Message]]()
        self._number = 0
        self._last: Event | None = None

    def take(self, event: Event, now: float) -> None:
        self._number, self._last = self._number + 1, event
        self._progress.take(event)
        self.tell_stages(now)
        name = event.node_name or ""
        stage = name if name in self._progress.stages else self._stage_at_hand()
        match event.type:
            case "decision":
                self._tell(self._decision(event, stage))
            case "handoff":
                self._tell(self._handoff(event))
            case "error" | "warning":
                self._tell(self._error(event, stage))
            case "execution_end":
                self._tell(self._completion(event))
            case _:
                pass

    def tell_stages(self, now: float) -> None:
        """A new status at once. Of other changes, the latest when its turn has come."""
        for name, stage in self._progress.stages.items():
            shown = self._shown[name]
            is_news = (stage.status, stage.attempts) != (shown.status, shown.attempts)
            if self._last and stage != shown and (is_news or now >= self._due[name]):
                self._shown[name], self._due[name] = (
                    stage,
                    now + STAGES[name].seconds_between_updates,
                )
                about = dict(self._agent(name, stage)) | self._about(self._last)
                self._tell(messages.AgentStatusUpdateEvent(**about, previous_status=shown.status))

    def current_state(self) -> messages.CurrentState:
        return messages.CurrentState(
            status=self._progress.status,
            overall_progress=self._progress.percent,
            agents=[self._agent(name, stage) for name, stage in self._progress.stages.items()],
        )

    def _tell(self, message: messages.Message) -> None:
        self._counts[type(message)] += 1
        self.told.append(Told(messages.NAMES[type(message)], message.payload(), self._number))

    def _stage_at_hand(self) -> str:
        begun = [name for name, stage in self._progress.stages.items() if stage.began]
        return begun[-1] if begun else next(iter(STAGES))

    def _about(self, event: Event, **metadata: object) -> dict[str, Any]:
        metadata |= {"eventId": event.id, "projectId": self._run.project.name}
        return {"session_id": self._run.id, "timestamp": event.timestamp, "metadata": metadata}

    def _id(self, stage: str) -> str:
        """It names the review, since a request about an agent holds nothing else."""
        return f"{self._run.id}:{stage}"

    def _agent(self, name: str, stage: StageState) -> messages.AgentWorkStatusData:
        end = stage.ended or datetime.now(UTC)
        return messages.AgentWorkStatusData(
            agent_id=self._id(name),
            agent_type=name,
            status=stage.status,
            current_task=stage.task[:_LONGEST_TASK],
            progress=stage.progress,
            start_time=stage.began,
            end_time=stage.ended,
            duration=_seconds(stage.began, end) if stage.began else None,
            retry_count=max(0, stage.attempts - 1),
        )

    def _decision(self, event: Event, stage: str) -> messages.DecisionCreatedEvent:
        made = _DECISION.validate_python(event.data)
        return messages.DecisionCreatedEvent(
            **self._about(event),
            decision_id=event.id,
            agent_id=self._id(stage),
            agent_type=stage,
            title=made.title,
            importance=made.importance,
            reasoning=made.reasoning,
            full_reasoning="\n".join([made.reasoning, *made.details]) if made.details else None,
            alternatives=made.alternatives,
            selected_reason=made.reasoning if made.alternatives else None,
            impacts=made.impacts,
            has_preview=False,
        )

    def _handoff(self, event: Event) -> messages.CollaborationEventData:
        handoff = _HANDOFF.validate_python(event.data)
        return messages.CollaborationEventData(
            **self._about(event),
            event_id=event.id,
            source_agent_id=self._id(handoff.source),
            source_agent_type=handoff.source,
            target_agent_id=self._id(handoff.target),
            target_agent_type=handoff.target,
            collaboration_type=handoff.kind,
            data_type=handoff.data_type,
            data_summary=handoff.summary,
        )

    def _error(self, event: Event, stage: str) -> messages.ErrorOccurredEvent:
        """A warning is an attempt at a fix that the verifier refused."""
        name = str(event.data.get("error_type", "Refusal"))
        kinds: list[messages.ErrorType] = [
            kind for words, kind in _ERROR_TYPES.items() if re.search(words, name)
        ]
        retry = _RETRY.validate_python(event.data["retry"]) if event.data.get("retry") else None
        is_minor = bool(retry) or event.type == "warning"
        manual = Retry(max(0, self._progress.stages[stage].attempts - 1), MOST_CONTROLS)
        state = retry or (Retry(0, 0) if is_minor else manual)
        return messages.ErrorOccurredEvent(
            **self._about(event),
            error_id=event.id,
            agent_id=self._id(stage),
            agent_type=stage,
            error_type=kinds[0] if kinds else "unknown",
            error_category="minor" if is_minor else "critical",
            error_message=str(event.data["message"]),
            technical_details=name,
            retry_strategy="auto_retry" if retry else "no_retry" if is_minor else "manual_retry",
            current_retry_count=state.count,
            max_retry_count=state.most,
            next_retry_delay=retry.delay_seconds if retry else None,
            suggested_actions=[] if is_minor else ["Remove the cause, and retry the stage."],
        )

    def _completion(self, event: Event) -> messages.SessionCompletedEvent:
        statuses = Counter(stage.status for stage in self._progress.stages.values())
        began, verdict = datetime.fromtimestamp(self._run.created_at, UTC), event.data["verdict"]
        log = f"/api/v1/execution/{self._run.id}/timeline"
        return messages.SessionCompletedEvent(
            **self._about(event, verdict=verdict, reason=event.data.get("reason", "")),
            status=cast(Ending, self._progress.status),
            start_time=began,
            end_time=event.timestamp,
            total_duration=_seconds(began, event.timestamp),
            summary=messages.SessionSummary(
                total_agents=len(self._progress.stages),
                completed_agents=statuses["completed"],
                failed_agents=statuses["failed"],
                skipped_agents=statuses["skipped"],
                total_decisions=self._counts[messages.DecisionCreatedEvent],
                total_collaborations=self._counts[messages.CollaborationEventData],
                total_errors=self._counts[messages.ErrorOccurredEvent],
            ),
            artifacts=[messages.Artifact(type="log", name="The event log", url=log)],
            next_steps=_NEXT_STEPS[str(verdict)],
        )


def _seconds(start: datetime, end: datetime) -> float:
    """Two machines' clocks may disagree."""
    return max(0, round((end - start).total_seconds(), 3))
