"""GitLab.com and self-managed GitLab, through python-gitlab."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any
from urllib.parse import quote

import requests

from diffproof_bot.forges.diffs import FileDiff
from diffproof_bot.forges.model import Comment, Conclusion, Diffs, NewThread, Posted, Site, Thread
from diffproof_bot.forges.protocol import (
    TIMEOUT_SECONDS,
    AnchorError,
    ForgeError,
    UnsureError,
    distrusting,
    error_for,
)
from gitlab import Gitlab, GitlabError

# GitLab has no neutral state.
_STATES = {"success": "success", "neutral": "success", "failure": "failed", "cancelled": "canceled"}
_UNFINISHED = ("pending", "running")
_LONGEST_FIELD = 255
_PAGE = 100
# Some versions fail on a longer page of diffs.
_PAGE_OF_DIFFS = 30


@dataclass(frozen=True)
class Pipeline:
    """A status that joins none would start its own, which could stand in for the real one."""

    id: int
    project: str
    commit: str
    """With merged results, it is not the head."""


class _InvalidError(ForgeError):
    """A 400."""


class GitLab:
    def __init__(
        self,
        site: Site,
        url: str,
        project: str,
        token: str,
        pipeline: Pipeline | None = None,
        ca_file: str | None = None,
    ) -> None:
        self.site = site
        session = requests.Session()
        session.hooks["response"].append(_raise_for_status)
        self._client = Gitlab(
            url,
            private_token=token,
            ssl_verify=ca_file or True,
            timeout=TIMEOUT_SECONDS,
            user_agent="diffproof",
            session=session,
        )
        self._request = f"/projects/{quote(project, safe='')}/merge_requests/{site.number}"
        self._pipeline = {"pipeline_id": pipeline.id} if pipeline else {}
        self._status_project = (
            f"/projects/{quote(pipeline.project if pipeline else project, safe='')}"
        )
        self._status_commit = pipeline.commit if pipeline else site.head
        # Under the name of its job, a status would be taken for a retry of that job.
        self._status_name = f"{site.name} verdict"
        self._refs: dict[str, str] = {}

    @distrusting()
    def begin(self) -> None:
        """A pipeline shows its job already, and would wait for ever if that were killed."""
        if not self._pipeline and self._latest_status() is None:
            self._set_status("running", "Reviewing")

    @distrusting()
    def conclude(self, conclusion: Conclusion) -> None:
        latest = self._latest_status()
        if conclusion.state == "cancelled" and (not latest or latest[0] not in _UNFINISHED):
            return
        wanted = _STATES[conclusion.state], conclusion.title[:_LONGEST_FIELD]
        if latest != wanted:
            self._set_status(*wanted)

    @distrusting()
    def posted(self) -> Posted:
        threads: list[Thread] = []
        comments: list[Comment] = []
        for discussion in self._pages(f"{self._request}/discussions", _PAGE):
            note = discussion["notes"][0]
            if note["author"]["id"] == self._user_id and not note["system"]:
                comment = Comment(str(note["id"]), note["body"])
                if position := note.get("position"):
                    place = position["new_path"], self._lines(position)
                    threads.append(Thread(discussion["id"], comment, *place, note["resolved"]))
                else:
                    comments.append(comment)
        return Posted(self._call("get", self._request)["sha"], tuple(threads), tuple(comments))

    @distrusting()
    def diffs(self) -> Diffs:
        request = self._call("get", self._request)
        refs: dict[str, str] = request.get("diff_refs") or {}
        if request["sha"] not in (self.site.head, None):
            return {}
        if refs.get("head_sha") != self.site.head:
            raise UnsureError("It has not yet worked out the merge request's diff")
        self._refs = {key: refs[key] for key in ("base_sha", "start_sha", "head_sha")}
        return {
            file["new_path"]: FileDiff(file["new_path"], file["old_path"], file["diff"] or "")
            for file in self._pages(f"{self._request}/diffs", _PAGE_OF_DIFFS)
        }

    @distrusting()
    def open_threads(self, threads: Sequence[NewThread]) -> None:
        """Not as drafts, which vanish in silence if their position is wrong."""
        refusals: dict[NewThread, ForgeError] = {}
        for thread in threads:
            anchor = thread.anchor
            lines = {"new_line": anchor.line, "old_line": anchor.old_line}
            position = {
                "position_type": "text",
                "new_path": anchor.path,
                "old_path": anchor.old_path,
            }
            position |= self._refs | {side: line for side, line in lines.items() if line}
            try:
                body = {"body": thread.body, "position": position}
                self._call("post", f"{self._request}/discussions", body)
            except _InvalidError as error:
                refusals[thread] = error
        for error in refusals.values():
            raise AnchorError(str(error), list(refusals))

    @distrusting()
    def edit_thread(self, thread: Thread, body: str) -> None:
        path = f"{self._request}/discussions/{thread.id}/notes/{thread.opening.id}"
        self._call("put", path, {"body": body})

    @distrusting()
    def set_resolved(self, thread: Thread, resolved: bool) -> None:
        self._call("put", f"{self._request}/discussions/{thread.id}", {"resolved": resolved})

    @distrusting()
    def write_summary(self, existing: Comment | None, body: str) -> None:
        if existing:
            self._call("put", f"{self._request}/notes/{existing.id}", {"body": body})
        else:
            self._call("post", f"{self._request}/notes", {"body": body})

    @cached_property
    def _user_id(self) -> int:
        return self._call("get", "/user")["id"]

    def _lines(self, position: Any) -> range | None:
        line: int | None = position.get("new_line")
        return range(line, line + 1) if line and position["head_sha"] == self.site.head else None

    def _latest_status(self) -> tuple[str, str] | None:
        path = f"{self._status_project}/repository/commits/{self._status_commit}/statuses"
        statuses = self._call("get", path, name=self._status_name, **self._pipeline)
        latest = max(statuses, key=lambda status: status["id"], default=None)
        return latest and (latest["status"], latest["description"])

    def _set_status(self, state: str, description: str) -> None:
        status = {"name": self._status_name, "state": state, "description": description}
        if self.site.details_url and len(self.site.details_url) <= _LONGEST_FIELD:
            status["target_url"] = self.site.details_url
        try:
            path = f"{self._status_project}/statuses/{self._status_commit}"
            self._call("post", path, status | self._pipeline)
        except _InvalidError as error:
            if state != "running" or "Cannot transition" not in str(error):
                raise

    def _pages(self, path: str, size: int) -> Iterator[Any]:
        for page in count(1):
            with _translated():
                query = {"per_page": size, "page": page}
                response = self._client.http_request("get", path, query)
                items = response.json()
            yield from items
            if not response.headers.get("X-Next-Page"):
                return

    def _call(self, verb: str, path: str, body: Any = None, **query: object) -> Any:
        with _translated():
            return self._client.http_request(verb, path, query, body).json()


def _raise_for_status(response: requests.Response, **_: object) -> None:
    """Before python-gitlab sees it, which would sleep for as long as a 429 asks."""
    if response.status_code >= 400:
        is_json = "json" in response.headers.get("Content-Type", "")
        message = response.text if is_json else response.reason
        error = error_for(response.status_code, message, response.headers)
        raise _InvalidError(str(error)) if response.status_code == 400 else error


@contextmanager
def _translated() -> Generator[None]:
    try:
        yield
    except GitlabError as error:
        raise ForgeError(str(error)) from error
