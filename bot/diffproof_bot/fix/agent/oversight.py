"""Around each call of the model or of a tool: the budget, the trace, and replies that are unfit."""

import json
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextvars import copy_context
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from diffproof.errors import RunCancelledError
from diffproof.process import Runner
from diffproof_bot.fix.agent.budget import Budget
from diffproof_bot.fix.agent.steps import log
from diffproof_bot.fix.candidate import RefusalError
from diffproof_bot.trace.tracer import Tracer

_CHARACTERS_PER_TOKEN = 4


class Listener(BaseCallbackHandler):
    """Hears a reply as it streams in, and can stop it."""

    raise_error = True

    def __init__(self, budget: Budget, runner: Runner) -> None:
        self.receive: Callable[[str], None] = lambda _: None
        self.is_abandoned = False
        self._budget = budget
        self._runner = runner

    def on_llm_new_token(self, token: Any, **_: Any) -> None:
        if self.is_abandoned:
            raise CancelledError
        self._runner.checkpoint()
        self._budget.require_time()
        self.receive(token if isinstance(token, str) else "")


class Oversight(AgentMiddleware[Any, Any]):
    def __init__(self, model: str, budget: Budget, runner: Runner, tracer: Tracer) -> None:
        self.listener = Listener(budget, runner)
        self.offers_tools = True
        self._model = model
        self._budget = budget
        self._runner = runner
        self._tracer = tracer

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        self._runner.checkpoint()
        self._budget.begin_call()
        log(self._tracer, "think", f"Call {self._budget.used.calls} of {self._model}")
        with self._tracer.model_call(self._model, _unsent(request)) as self.listener.receive:
            asked = request if self.offers_tools else request.override(tools=[])
            try:
                response = self._unless_cancelled(lambda: handler(asked))
            except RunCancelledError:  # The provider will bill it all the same.
                self._charge(_estimated_tokens(request.messages), None)
                raise
        reply = response.result[-1]
        assert isinstance(reply, AIMessage)
        # Not every server counts.
        size = _estimated_tokens([*request.messages, reply])
        tokens = (reply.usage_metadata and reply.usage_metadata["total_tokens"]) or size
        self._charge(tokens, reply.response_metadata.get("response_cost"))
        # The library would repair half a tool call, and run it.
        if reply.response_metadata.get("finish_reason") == "length":
            raise RefusalError("The reply was cut off. Make it shorter.")
        if reply.invalid_tool_calls:
            raise RefusalError("The arguments of the tool call were not valid JSON.")
        return response

    def _charge(self, tokens: int, cost: float | None) -> None:
        self._budget.charge(tokens, cost)
        self._tracer.update(usage=self._budget.used)

    def _unless_cancelled(self, call: Callable[[], ModelResponse[Any]]) -> ModelResponse[Any]:
        """A silent endpoint would hold up a skip or a retry, so its call is left behind."""
        answer = Future[ModelResponse[Any]]()

        def ask() -> None:
            try:
                answer.set_result(call())
            except BaseException as error:
                answer.set_exception(error)

        threading.Thread(target=copy_context().run, args=[ask], daemon=True).start()
        try:
            while wait([answer], timeout=0.1).not_done:
                self._runner.checkpoint()
        finally:
            self.listener.is_abandoned = not answer.done()
        return answer.result()

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]
    ) -> ToolMessage:
        self._runner.checkpoint()
        self._budget.require_time()
        name, given = request.tool_call["name"], request.tool_call["args"]
        log(self._tracer, "test" if name == "run_tests" else "act", f"{name} {json.dumps(given)}")
        with self._tracer.tool(name, given=given) as result:
            try:
                message: ToolMessage = handler(request)
                if message.status == "error":  # An unknown tool, or arguments that do not fit.
                    raise RefusalError(message.text)
                result.update(success=True, **json.loads(message.text))
            except RefusalError as refusal:
                result.update(success=False, error=str(refusal))
        log(self._tracer, "observe", f"{name}: {result.get('error', 'success')}")
        return ToolMessage(json.dumps(result), tool_call_id=request.tool_call["id"], name=name)


def _estimated_tokens(messages: Sequence[BaseMessage]) -> int:
    return sum(len(one.text) for one in messages) // _CHARACTERS_PER_TOKEN


def _unsent(request: ModelRequest[Any]) -> list[dict[str, str]]:
    """The earlier messages are in the trace already."""
    messages: list[BaseMessage] = [*filter(None, [request.system_message]), *request.messages]
    last = max((n for n, one in enumerate(messages) if isinstance(one, AIMessage)), default=-1)
    return [{"role": one.type, "content": one.text} for one in messages[last + 1 :]]
