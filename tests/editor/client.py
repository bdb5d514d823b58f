"""A plain client of the Language Server Protocol, which keeps all that it is sent."""

import contextlib
import itertools
import json
import subprocess
import threading
import time

from diffproof.editor.wire import framed
from tests.support import DIFFPROOF

CAPABILITIES = {
    "textDocument": {"hover": {"contentFormat": ["markdown"]}},
    "workspace": {"workspaceEdit": {"documentChanges": True}},
}


class Client:
    def __init__(self, send, messages):
        self.send = send
        self.diagnostics, self.heard, self.answers, self.busy = {}, [], {}, {}
        self.root = ""
        self._ids = itertools.count(1)
        self._news = threading.Condition()
        threading.Thread(target=self._listen, args=[messages], daemon=True).start()

    def _listen(self, messages):
        with contextlib.suppress(Exception):
            for message in map(json.loads, messages):
                with self._news:
                    self._take(message, message.get("method"), message.get("params"))
                    self._news.notify_all()

    def _take(self, message, method, params):
        self.heard.append(message)
        if method == "textDocument/publishDiagnostics":
            self.diagnostics[params["uri"]] = params["diagnostics"]
        elif method == "$/diffproof/status":
            self.busy[params["root"]] = params["busy"]
        elif method is None:
            self.answers[message["id"]] = message
        elif "id" in message:
            self.write({"id": message["id"], "result": None})

    def wait_for(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        with self._news:
            while not (found := condition()):
                assert self._news.wait(deadline - time.monotonic()), self.heard[-10:]
        return found

    def write(self, message):
        self.send(json.dumps({"jsonrpc": "2.0"} | message).encode())

    def notify(self, method, **params):
        self.write({"method": method, "params": params})

    def begin(self, method, **params):
        number = next(self._ids)
        self.write({"id": number, "method": method, "params": params})
        return number

    def answer(self, number):
        self.wait_for(lambda: number in self.answers)
        return self.answers.pop(number)

    def error(self, method, **params):
        return self.answer(self.begin(method, **params))["error"]

    def ask(self, method, **params):
        answer = self.answer(self.begin(method, **params))
        assert "error" not in answer, answer
        return answer["result"]

    def initialize(self, *folders, capabilities=CAPABILITIES, **options):
        listed = [{"uri": one.as_uri(), "name": one.name} for one in folders]
        about = {"processId": None, "rootUri": None, "workspaceFolders": listed}
        answer = self.ask(
            "initialize", **about, capabilities=capabilities, initializationOptions=options
        )
        self.notify("initialized")
        self.offered = answer["capabilities"]
        self.root = self.offered.get("experimental", {}).get("root") or (
            listed[0]["uri"] if listed else ""
        )

    def uri(self, path):
        return path if ":" in path else f"{self.root}/{path}"

    def open(self, path, text):
        document = {"uri": self.uri(path), "languageId": "python", "version": 0, "text": text}
        self.notify("textDocument/didOpen", textDocument=document)

    def type(self, path, text):
        document = {"uri": self.uri(path), "version": next(self._ids)}
        self.notify(
            "textDocument/didChange", textDocument=document, contentChanges=[{"text": text}]
        )

    def at(self, path, line, character):
        position = {"line": line, "character": character}
        return {"textDocument": {"uri": self.uri(path)}, "position": position}

    def settled(self):
        """The diagnostics by path, once all that was sent has been checked."""
        self.error("nothing/known")
        self.wait_for(lambda: self.busy and not any(self.busy.values()))
        found = {uri.removeprefix(f"{self.root}/"): one for uri, one in self.diagnostics.items()}
        return {path: listed for path, listed in found.items() if listed}

    def codes(self):
        return {path: [one["code"] for one in listed] for path, listed in self.settled().items()}


@contextlib.contextmanager
def serving(*command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command or [*DIFFPROOF, "lsp"], **pipes) as child:
        writing = threading.Lock()

        def send(body):
            with writing:
                child.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
                child.stdin.flush()

        client = Client(send, framed(child.stdout))
        client.child = child
        try:
            yield client
        finally:
            child.stdin.close()
            child.wait(30)


def applied(text, edits):
    """As an editor would, counting in UTF-16."""
    units = [line.encode("utf-16-le") for line in text.splitlines(keepends=True)] + [b""]

    def offset(at):
        return sum(map(len, units[: at["line"]])) + 2 * at["character"]

    whole = b"".join(units)
    for edit in sorted(edits, key=lambda one: -offset(one["range"]["start"])):
        start, end = (offset(edit["range"][edge]) for edge in ("start", "end"))
        whole = whole[:start] + edit["newText"].encode("utf-16-le") + whole[end:]
    return whole.decode("utf-16-le")
