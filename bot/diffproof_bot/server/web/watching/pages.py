"""The pages and Monaco's files. They hold nothing of any review, and so need no token."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from diffproof_bot.page.document import Page, live_page, workbench_page
from diffproof_bot.server.monaco import monaco_folder
from diffproof_bot.server.settings import ServerSettings


def pages_for(settings: ServerSettings) -> APIRouter:
    router, folder = APIRouter(include_in_schema=False), monaco_folder(settings)
    live, workbench = live_page(), workbench_page()
    files = StaticFiles(directory=folder, check_dir=False)

    async def monaco(path: str, request: Request) -> Response:
        if not folder.is_dir():
            raise HTTPException(404, "Monaco is not installed. Run `diffproof install-monaco`.")
        response = await files.get_response(path, request.scope)
        response.headers["Cache-Control"] = "no-cache"
        return response

    router.get("/")(lambda: _shown(live))
    router.get("/workbench")(lambda: _shown(workbench))
    router.get("/monaco/{path:path}")(monaco)
    return router


def _shown(page: Page) -> Response:
    policy = f"{page.policy}; frame-ancestors 'none'"
    return HTMLResponse(page.html, headers={"Content-Security-Policy": policy})
