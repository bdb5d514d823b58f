"""The events of the Socket.IO protocol. A project is a repository, a session a review, and an
agent a stage. A field with no value is left out."""

from datetime import datetime
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    StrictBool,
    WithJsonSchema,
)
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema

from diffproof.decision import Alternative, Impact, Importance
from diffproof_bot.review.progress import StageStatus, Status
from diffproof_bot.review.stages import STAGES
from diffproof_bot.server.access import Code
from diffproof_bot.trace.events import Collaboration, Ending


def _known_stage(name: str) -> str:
    if name not in STAGES:
        raise ValueError(f"the stages are {', '.join(STAGES)}")
    return name


T = TypeVar("T")
Maybe: TypeAlias = T | SkipJsonSchema[None]
Id = Annotated[str, Field(min_length=1, max_length=1000)]
StageName = Annotated[
    str, AfterValidator(_known_stage), WithJsonSchema({"type": "string", "enum": list(STAGES)})
]
Metadata = dict[str, JsonValue]
ErrorType = Literal[
    "network_timeout",
    "api_rate_limit",
    "service_unavailable",
    "decision_generation_failed",
    "dependency_missing",
    "data_validation_error",
    "unknown",
]


class Message(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, frozen=True)

    def payload(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class SubscribeSessionRequest(Message):
    session_id: Id
    include_decisions: StrictBool = True
    include_collaborations: StrictBool = True
    include_errors: StrictBool = True
    after: Maybe[Id] = Field(
        default=None, description="The last `metadata.eventId` received. Without it, all are sent."
    )


class UnsubscribeSessionRequest(Message):
    session_id: Id


class JoinProjectRequest(Message):
    project_id: Id
    since: Maybe[datetime] = Field(
        default=None, description="Also send the reviews that ended after this time."
    )


class LeaveProjectRequest(Message):
    project_id: Id


class RetryAgentRequest(Message):
    agent_id: Id


class SkipAgentRequest(Message):
    agent_id: Id


class TerminateSessionRequest(Message):
    session_id: Id


class Acknowledgement(Message):
    success: bool
    message: Maybe[str] = None
    code: Maybe[Code] = None


class AgentWorkStatusData(Message):
    agent_id: str
    agent_type: StageName
    status: StageStatus
    current_task: str
    progress: int
    start_time: Maybe[datetime] = None
    end_time: Maybe[datetime] = None
    duration: Maybe[float] = None
    retry_count: int


class CurrentState(Message):
    status: Status
    overall_progress: int
    agents: list[AgentWorkStatusData]


class SessionSubscribedResponse(Message):
    success: bool
    session_id: str
    current_state: CurrentState


class SessionUnsubscribedResponse(Message):
    success: bool
    session_id: str


class JoinedProjectResponse(Message):
    success: bool
    project_id: str


class LeftProjectResponse(Message):
    success: bool
    project_id: str


class News(Message):
    session_id: str
    timestamp: datetime
    metadata: Metadata


class AgentStatusUpdateEvent(News, AgentWorkStatusData):
    previous_status: Maybe[StageStatus] = None


class DecisionCreatedEvent(News):
    decision_id: str
    agent_id: str
    agent_type: StageName
    title: str
    importance: Importance
    reasoning: str
    full_reasoning: Maybe[str] = None
    alternatives: tuple[Alternative, ...]
    selected_reason: Maybe[str] = None
    impacts: tuple[Impact, ...]
    has_preview: bool


class CollaborationEventData(News):
    event_id: str
    source_agent_id: str
    source_agent_type: StageName
    target_agent_id: str
    target_agent_type: StageName
    collaboration_type: Collaboration
    data_type: str
    data_summary: str


class ErrorOccurredEvent(News):
    error_id: str
    agent_id: str
    agent_type: StageName
    error_type: ErrorType
    error_category: Literal["minor", "critical"]
    error_message: str
    technical_details: Maybe[str] = None
    retry_strategy: Literal["auto_retry", "manual_retry", "no_retry"]
    current_retry_count: int
    max_retry_count: int
    next_retry_delay: Maybe[float] = None
    suggested_actions: list[str]


class SessionSummary(Message):
    total_agents: int
    completed_agents: int
    failed_agents: int
    skipped_agents: int
    total_decisions: int
    total_collaborations: int
    total_errors: int


class Artifact(Message):
    type: str
    name: str
    url: str


class SessionCompletedEvent(News):
    status: Ending
    start_time: datetime
    end_time: datetime
    total_duration: float
    summary: SessionSummary
    artifacts: list[Artifact]
    next_steps: list[str]


class WebSocketErrorEvent(Message):
    code: Code
    message: str
    details: Maybe[Metadata] = None
    timestamp: datetime


class RateLimitWarningEvent(Message):
    message: str
    current_rate: int
    limit: int
    reset_in: int
    timestamp: datetime


REQUESTS: dict[str, type[Message]] = {
    "join-project": JoinProjectRequest,
    "leave-project": LeaveProjectRequest,
    "subscribe-session": SubscribeSessionRequest,
    "unsubscribe-session": UnsubscribeSessionRequest,
    "retry-agent": RetryAgentRequest,
    "skip-agent": SkipAgentRequest,
    "terminate-session": TerminateSessionRequest,
}
NAMES: dict[type[Message], str] = {
    JoinedProjectResponse: "joined-project",
    LeftProjectResponse: "left-project",
    SessionSubscribedResponse: "session-subscribed",
    SessionUnsubscribedResponse: "session-unsubscribed",
    AgentStatusUpdateEvent: "agent-status-update",
    DecisionCreatedEvent: "decision-created",
    CollaborationEventData: "collaboration-event",
    ErrorOccurredEvent: "error-occurred",
    SessionCompletedEvent: "session-completed",
    WebSocketErrorEvent: "websocket-error",
    RateLimitWarningEvent: "rate-limit-warning",
}
