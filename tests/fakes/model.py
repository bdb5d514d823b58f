"""An OpenAI-compatible server on loopback that gives scripted replies."""

import contextlib
import http.server
import json
import threading
from dataclasses import dataclass


@dataclass
class Says:
    text: str
    finish_reason: str = "stop"


@dataclass
class Calls:
    tool: str
    arguments: dict | str
    finish_reason: str = "tool_calls"


@dataclass
class Fails:
    status: int
    message: str
    code: str | None = None


@dataclass
class Sends:
    """Bytes that are no reply at all."""

    body: bytes


@dataclass
class Pauses:
    """Half-way through this reply, until the model is told to go on."""

    reply: Says


class Hangs:
    pass


class Model:
    def __init__(self):
        self.url = ""
        self.replies = []
        self.requests = []
        self.keys = []
        self.tokens = 100
        self.closing = threading.Event()
        self.going_on = threading.Event()

    def will(self, *replies):
        """The last one is repeated for as long as it is asked."""
        self.replies = list(replies)

    def next_reply(self):
        return self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]

    def last_message(self, number=-1):
        return self.requests[number]["messages"][-1]["content"]

    def tool_results(self):
        messages = self.requests[-1]["messages"]
        return [json.loads(one["content"]) for one in messages if one["role"] == "tool"]


def _deltas(reply, number):
    yield {"role": "assistant", "content": ""}
    if isinstance(reply, Says):
        yield from ({"content": reply.text[n : n + 20]} for n in range(0, len(reply.text), 20))
        return
    text = reply.arguments if isinstance(reply.arguments, str) else json.dumps(reply.arguments)
    start = {"id": f"call{number}", "type": "function"}
    yield {"tool_calls": [{"index": 0, **start, "function": {"name": reply.tool, "arguments": ""}}]}
    for piece in (text[:10], text[10:]):
        yield {"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}


def _stream(reply, model):
    choices = [{"delta": delta} for delta in _deltas(reply, len(model.requests))]
    choices.append({"delta": {}, "finish_reason": reply.finish_reason})
    chunks = [{"choices": [{"index": 0, **choice}]} for choice in choices]
    usage = {"prompt_tokens": model.tokens - 10, "completion_tokens": 10}
    chunks.append({"choices": [], "usage": {**usage, "total_tokens": model.tokens}})
    same = {"id": "reply", "object": "chat.completion.chunk", "created": 1}
    same["model"] = model.requests[-1]["model"]
    events = [*(json.dumps(same | chunk) for chunk in chunks), "[DONE]"]
    return "".join(f"data: {event}\n\n" for event in events).encode()


@contextlib.contextmanager
def serving():
    model = Model()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            model.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            model.keys.append(self.headers["Authorization"])
            match model.next_reply():
                case Hangs():
                    model.closing.wait()
                case Fails(status, message, code):
                    error = {"message": message, "type": "invalid_request_error", "code": code}
                    self.answer(status, "application/json", json.dumps({"error": error}).encode())
                case Sends(body):
                    self.answer(200, "text/event-stream", body)
                case Pauses(reply):
                    self.answer(200, "text/event-stream", _stream(reply, model), pauses=True)
                case reply:
                    self.answer(200, "text/event-stream", _stream(reply, model))

        def answer(self, status, kind, body, pauses=False):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            half = body.find(b"data:", len(body) // 2) if pauses else len(body)
            self.wfile.write(body[:half])
            if pauses:
                model.going_on.wait()
            self.wfile.write(body[half:])

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        model.url = f"http://127.0.0.1:{server.server_port}/v1"
        yield model
        model.closing.set()
        model.going_on.set()
        server.shutdown()
