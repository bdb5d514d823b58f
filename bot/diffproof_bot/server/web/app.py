"""The routes."""

import time

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import SecretStr
from sqlalchemy.exc import SQLAlchemyError

from diffproof_bot.server.logs import log
from diffproof_bot.server.settings import ServerSettings, revealed
from diffproof_bot.server.store.whole import Store
from diffproof_bot.server.web.metrics import Metrics
from diffproof_bot.server.web.webhooks import GITHUB, GITLAB, Sender, receive


class Routes:
    def __init__(self, settings: ServerSettings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._metrics = Metrics(store)
        self.router = APIRouter()
        self.router.post("/webhooks/github")(self.github)
        self.router.post("/webhooks/gitlab")(self.gitlab)
        self.router.get("/healthz")(self.health)
        self.router.head("/healthz", include_in_schema=False)(self.health)
        self.router.get("/metrics")(self.metrics)

    async def github(self, request: Request) -> Response:
        return await self._deliver(GITHUB, self._settings.github_webhook_secret, request)

    async def gitlab(self, request: Request) -> Response:
        return await self._deliver(GITLAB, self._settings.gitlab_webhook_secret, request)

    def health(self) -> dict[str, str | int]:
        try:
            return {"status": "ok", "workers": len(self._store.workers.beats())}
        except SQLAlchemyError as error:
            raise HTTPException(503, "The database does not answer.") from error

    def metrics(self) -> Response:
        return Response(self._metrics.text(), media_type=CONTENT_TYPE_LATEST)

    async def _deliver(
        self, sender: Sender, secret: SecretStr | None, request: Request
    ) -> Response:
        started, status = time.monotonic(), 500
        try:
            response = await receive(sender, revealed(secret), request, self._store.queue)
            status = response.status_code
            return response
        except HTTPException as refusal:
            status = refusal.status_code
            log.warning("delivery refused", forge=sender.name, status=status, reason=refusal.detail)
            raise
        finally:
            self._metrics.delivered(sender.name, status, time.monotonic() - started)


def create_app(settings: ServerSettings, store: Store) -> FastAPI:
    # Its pages of documentation would load scripts from another site.
    app = FastAPI(title="diffproof", docs_url=None, redoc_url=None)
    app.include_router(Routes(settings, store).router)
    return app
