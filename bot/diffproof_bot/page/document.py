"""The page as one document, whose policy lets nothing run or load but its own script and style."""

import base64
import hashlib
import html
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

from diffproof_bot.trace.events import EVENT, End, Event
from diffproof_bot.trace.store import MemoryStore
from diffproof_bot.trace.tracer import Tracer

_IMPORT = re.compile(r'(?m)^import \{[^}]*\} from "\./(\w+\.js)";\n')


@dataclass(frozen=True)
class Page:
    html: str
    policy: str


def live_page() -> Page:
    return _page("diffproof", None)


def report_page(title: str, events: Sequence[Event], failure: str = "") -> str:
    """`failure` says why there are no events, if there are none."""
    if not events:
        tracer = Tracer("report", MemoryStore())
        tracer.emit("execution_end", End("incomplete", "failed", failure))
        events = tracer.timeline().events
    log = [EVENT.dump_python(event, mode="json") for event in events]
    return _page(f"{title} · diffproof", {"title": title, "events": log}).html


def _page(title: str, report: object) -> Page:
    script, style = "".join(_modules("main.js", set())), _read("page.css")
    directives = [
        "default-src 'none'",
        f"script-src {_hash(script)}",
        f"style-src {_hash(style)}",
        "img-src data:",
        "base-uri 'none'",
        "form-action 'none'",
        "require-trusted-types-for 'script'",
        *(() if report else ["connect-src 'self'"]),
    ]
    policy = "; ".join(directives)
    parts = {
        "policy": policy,
        "title": html.escape(title).encode(errors="replace").decode(),
        "style": style,
        "report": json.dumps(report, separators=(",", ":")).replace("<", "\\u003c"),
        "script": script,
    }
    return Page(_read("page.template").format_map(parts), policy)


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
