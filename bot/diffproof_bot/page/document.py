"""Each page as one document, with a policy that allows no more than it needs."""

import base64
import hashlib
import html
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

from diffproof_bot.review.progress import UNLISTED_STAGES
from diffproof_bot.review.running import RunningStage
from diffproof_bot.review.stages import STAGES, followers
from diffproof_bot.trace.events import EVENT, End, Event
from diffproof_bot.trace.store import MemoryStore
from diffproof_bot.trace.tracer import Tracer

_IMPORT = re.compile(r'(?m)^import \{[^}]*\} from "\./(\w+\.js)";\n')
_STRICT = {"require-trusted-types-for": "'script'"}
_FOR_MONACO = {
    "script-src": "'self'",
    "style-src": "'self' 'unsafe-inline'",
    "connect-src": "'self'",
    "font-src": "'self' data:",
    "worker-src": "blob:",
}


@dataclass(frozen=True)
class Page:
    html: str
    policy: str


def live_page() -> Page:
    return _page("diffproof", "main.js", _STRICT | {"connect-src": "'self'"})


def workbench_page() -> Page:
    return _page("diffproof", "workbench.js", _FOR_MONACO)


def report_page(title: str, events: Sequence[Event], failure: str = "") -> str:
    """`failure` says why there are no events, if there are none."""
    if not events:
        tracer = Tracer("report", MemoryStore())
        tracer.emit("execution_end", End("incomplete", "failed", failure))
        events = tracer.timeline().events
    log = [EVENT.dump_python(event, mode="json") for event in events]
    return _page(f"{title} · diffproof", "main.js", _STRICT, {"title": title, "events": log}).html


def _page(title: str, start: str, allowed: dict[str, str], report: object = None) -> Page:
    script, style = "".join(_modules(start, set())), _read("page.css")
    directives = {
        "default-src": "'none'",
        "style-src": _hash(style),
        "img-src": "data:",
        "base-uri": "'none'",
        "form-action": "'none'",
        **allowed,
        "script-src": f"{_hash(script)} {allowed.get('script-src', '')}".strip(),
    }
    policy = "; ".join(f"{name} {sources}" for name, sources in directives.items())
    parts = {
        "policy": policy,
        "title": html.escape(title).encode(errors="replace").decode(),
        "style": style,
        "report": _embedded(report),
        "stages": _embedded({"stages": _stages(), "unlisted": UNLISTED_STAGES}),
        "script": script,
    }
    return Page(_read("page.template").format_map(parts), policy)


def _embedded(value: object) -> str:
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _stages() -> list[object]:
    """What the page needs to know of each stage. See `scripts/stages.js`."""
    return [
        {
            "name": name,
            "label": stage.label,
            "followers": [other for other in STAGES if STAGES[other] in followers(stage)],
            "maySkip": stage.may_be_skipped,
            "check": stage.check if isinstance(stage, RunningStage) else None,
            "key": stage.key if isinstance(stage, RunningStage) else None,
        }
        for name, stage in STAGES.items()
    ]


def _modules(name: str, seen: set[str]) -> list[str]:
    """Each after those that it imports. They share one scope, so no name may stand in two."""
    if name in seen:
        return []
    seen.add(name)
    source = _read(f"scripts/{name}")
    needed = [text for other in _IMPORT.findall(source) for text in _modules(other, seen)]
    return [*needed, re.sub(r"(?m)^export ", "", _IMPORT.sub("", source))]


def _read(name: str) -> str:
    return files("diffproof_bot.page").joinpath(name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
