"""The HTTP API."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from diffproof_bot.server.access import Access, Code, Pattern, RefusedError
from diffproof_bot.server.web.watching import views
from diffproof_bot.server.web.watching.desk import Desk
from diffproof_bot.trace.events import number_of
from diffproof_bot.trace.queries import Stats, Timeline

STATUSES: dict[Code, int] = {
    "INVALID_REQUEST": 400,
    "UNAUTHORIZED": 401,
    "FORBIDDEN": 403,
    "SESSION_NOT_FOUND": 404,
    "INVALID_STATE": 409,
    "RATE_LIMITED": 429,
    "UNAVAILABLE": 503,
}
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": views.Problem, "description": "Refused"},
    503: {"model": views.Problem, "description": "The database does not answer"},
}
_BEARER = HTTPBearer(bearerFormat="JWT", description="From `diffproof token`.", auto_error=False)

router = APIRouter(prefix="/api/v1", responses=_PROBLEMS)


async def _desk(request: Request) -> Desk:
    return request.app.state.desk


AtDesk = Annotated[Desk, Depends(_desk)]


async def _access(
    desk: AtDesk, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
) -> Access:
    return desk.access_by(given and given.credentials)


Holder = Annotated[Access, Depends(_access)]


async def _readable(desk: AtDesk, access: Holder, review_id: str) -> str:
    return (await desk.ask(desk.readable, access, review_id)).id


Readable = Annotated[str, Depends(_readable)]


async def refusal(_: Request, error: Exception) -> Response:
    assert isinstance(error, RefusedError)
    challenge = {"WWW-Authenticate": "Bearer"} if error.code == "UNAUTHORIZED" else None
    problem = views.Problem(code=error.code, detail=str(error))
    return JSONResponse(problem.model_dump(), STATUSES[error.code], challenge)


async def invalid(request: Request, error: Exception) -> Response:
    """In the shape of our other refusals, and without quoting what was sent."""
    assert isinstance(error, RequestValidationError)
    problem = error.errors()[0]
    why = f"{problem['loc'][-1]}: {problem['msg']}."
    return await refusal(request, RefusedError("INVALID_REQUEST", why))


def events_before(review_id: str, after: str) -> int:
    if (number := number_of(review_id, after)) is None:
        raise RefusedError("INVALID_REQUEST", "Give `after` the id or the number of an event.")
    return number


@router.get("/access", summary="What the token allows")
async def rights(access: Holder) -> views.Rights:
    return views.Rights.of(access)


@router.get("/reviews", summary="The reviews that the token may read, newest first")
async def reviews(
    desk: AtDesk,
    access: Holder,
    repository: Annotated[Pattern | None, Query(max_length=1000)] = None,
    before: str | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> views.ReviewList:
    runs = await desk.ask(desk.listed, access, repository, before, limit + 1)
    shown = [views.ReviewSummary.of(run, access, desk.settings) for run in runs[:limit]]
    return views.ReviewList(reviews=shown, next=shown[-1].id if len(runs) > limit else None)


@router.get("/execution/{review_id}", summary="One review")
async def review(desk: AtDesk, access: Holder, review_id: str) -> views.ReviewSummary:
    run = await desk.ask(desk.readable, access, review_id)
    return views.ReviewSummary.of(run, access, desk.settings)


@router.get("/execution/{review_id}/timeline", summary="Its events", response_model=views.EventList)
async def timeline(
    desk: AtDesk,
    review: Readable,
    after: Annotated[str, Query(description="The id or the number of an event.")] = "0",
    limit: Annotated[int | None, Query(ge=1, le=100_000)] = None,
) -> Response:
    wanted = {review: events_before(review, after)}
    lines = (await desk.ask(desk.store.events.lines_after, wanted, limit))[review]
    return Response(f'{{"events":[{",".join(lines)}]}}', media_type="application/json")


@router.get("/execution/{review_id}/stats", summary="Its timings, in milliseconds")
async def stats(desk: AtDesk, review: Readable) -> Stats:
    def read() -> Stats:
        timed = desk.store.events.read(review, ("node_exit", "tool_result", "error"))
        return Timeline(timed).stats(desk.store.events.count(review))

    return await desk.ask(read)


@router.get("/execution/{review_id}/state/{event_id}", summary="Its state just after an event")
async def state(desk: AtDesk, review: Readable, event_id: str) -> views.StateAtEvent:
    def read() -> views.StateAtEvent:
        number = number_of(review, event_id)
        if not number or number > desk.store.events.count(review):
            raise RefusedError("SESSION_NOT_FOUND", "The review has no such event.")
        updates = desk.store.events.read(review, ("state_update",), number)
        earlier = [one for one in updates if number_of(review, one.id) != number]
        before, after = Timeline(earlier).state(), Timeline(updates).state()
        changes = {
            name: views.Difference(old_value=before.get(name), new_value=value)
            for name, value in after.items()
            if before.get(name) != value
        }
        stages = desk.progress(review, number).stages
        return views.StateAtEvent(state=after, stages=stages, changes=changes)

    return await desk.ask(read)


@router.post(
    "/execution/{review_id}/control",
    summary="Retry or skip a stage, or stop the review",
    status_code=202,
)
async def control(
    desk: AtDesk, access: Holder, review_id: str, order: views.ControlRequest
) -> views.Accepted:
    message = await desk.ask(desk.steer, access, review_id, order.verb, order.stage)
    return views.Accepted(message=message)
