"""The agent: LangGraph's prebuilt loop, in attempts that each end with the verifier."""

import logging
import os
import re
import time
import uuid
from typing import Any

import litellm
import openai
from langchain.agents import create_agent  # pyright: ignore[reportUnknownVariableType]
from langchain_core.messages import HumanMessage
from langchain_litellm import ChatLiteLLM
from langgraph.checkpoint.memory import InMemorySaver
from litellm import exceptions

from diffproof.decision import Decision
from diffproof.process import Runner
from diffproof_bot.fix.agent.assignment import Assignment
from diffproof_bot.fix.agent.budget import Budget, StopError
from diffproof_bot.fix.agent.oversight import Oversight
from diffproof_bot.fix.agent.prompt import prompt
from diffproof_bot.fix.agent.steps import log
from diffproof_bot.fix.agent.tools import TOOLS
from diffproof_bot.fix.candidate import RefusalError
from diffproof_bot.operator import Operator
from diffproof_bot.trace.events import Retry
from diffproof_bot.trace.tracer import Tracer

litellm.disable_hf_tokenizer_download = litellm.suppress_debug_info = True
# They would print a provider's errors unmasked.
for _name in ("LiteLLM", "langchain_core.callbacks.manager", "langchain_litellm"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)

_PAUSES_SECONDS = (1, 4)
_PASSING_STATUSES = (408, 409, 429)
_TOO_LONG = "The conversation no longer fits the model's context window."


class Agent:
    def __init__(
        self, model: str, operator: Operator, budget: Budget, runner: Runner, tracer: Tracer
    ) -> None:
        key = operator.api_key.get_secret_value() if operator.api_key else None
        is_keyless = operator.api_base and not os.environ.get("OPENAI_API_KEY")
        is_compatible = operator.api_base and model.partition("/")[0] not in litellm.provider_list
        self._model = f"openai/{model}" if is_compatible else model
        self._chat = ChatLiteLLM(
            model=self._model,
            api_base=operator.api_base,
            api_key=key or ("none" if is_keyless and self._model.startswith("openai/") else None),
            streaming=True,
            request_timeout=max(0.1, min(operator.model_timeout_seconds, budget.seconds_left)),
            max_retries=1,
            model_kwargs={"max_retries": 0},
        )
        self._oversight = Oversight(model, budget, runner, tracer)
        self._budget = budget
        self._runner = runner
        self._tracer = tracer

    def work(self, assignment: Assignment, attempts: int) -> str | None:
        """Why the last attempt failed, or None once one is accepted. Raises `StopError`."""
        graph: Any = create_agent(
            self._chat,
            TOOLS,
            system_prompt=assignment.instructions,
            middleware=[self._oversight],
            checkpointer=InMemorySaver(),
        )
        log(self._tracer, "think", f"Starting on {assignment.name}")
        thread, message, reason = uuid.uuid4().hex, assignment.task, ""
        for attempt in range(1, attempts + 1):
            self._budget.begin_attempt()
            assignment.draft.reset()
            calls = self._budget.used.calls
            try:
                reply = self._reply(graph, thread, message, assignment)
                if not assignment.draft.edits():
                    assignment.draft.take_reply(reply, assignment.files)
                assignment.hand_in()
            except RefusalError as refusal:
                reason = str(refusal)
                retry = Retry(attempt, attempts - 1) if attempt < attempts else None
                about = {"attempt": attempt, "message": reason, "retry": retry}
                self._tracer.emit("warning", about)
            else:
                log(self._tracer, "observe", f"{assignment.name}: accepted at attempt {attempt}")
                return None
            log(self._tracer, "retry", f"Attempt {attempt} of {attempts} failed: {reason}")
            if reason != _TOO_LONG:
                message = prompt("refused", reason=reason)
            elif message == assignment.task and self._budget.used.calls == calls + 1:
                break  # The task alone is too long.
            else:
                thread, message = uuid.uuid4().hex, assignment.task
        log(self._tracer, "observe", f"{assignment.name}: given up")
        return reason

    def _reply(self, graph: Any, thread: str, message: str, assignment: Assignment) -> str:
        """After a passing fault it goes on from the checkpoint, and so repeats no paid call."""
        settings = {
            "configurable": {"thread_id": thread},
            "callbacks": [self._oversight.listener],
            "max_concurrency": 1,
        }
        given: object = {"messages": [HumanMessage(message)]}
        pauses = list[int](_PAUSES_SECONDS)
        while True:
            try:
                state = graph.invoke(given, settings, context=assignment, durability="sync")
            except exceptions.ContextWindowExceededError as error:
                self._tracer.error(error)
                raise RefusalError(_TOO_LONG) from error
            except openai.OpenAIError as error:
                self._recover(error, pauses)
            else:
                self._tracer.emit("checkpoint_save", {"name": thread})
                return state["messages"][-1].text
            self._tracer.emit("checkpoint_load", {"name": thread})
            given = None

    def _recover(self, error: openai.OpenAIError, pauses: list[int]) -> None:
        status: int = getattr(error, "status_code", None) or 500
        is_passing = status in _PASSING_STATUSES or status >= 500
        said = " ".join(self._tracer.masked(str(error)).split())[:300]
        if status in (401, 403):  # The message may quote a part of the key.
            raise StopError(f"{self._model} refused the key. Set DIFFPROOF_API_KEY to a valid one.")
        if self._oversight.offers_tools and re.search(r"(?i)\btools?\b|function.call", said):
            self._tracer.error(error, Retry(1, 1))
            self._oversight.offers_tools = False
            self._tracer.decide(Decision("Ask the model for code, without tools", "low", said))
        elif is_passing and pauses:
            pause, most = pauses.pop(0), len(_PAUSES_SECONDS)
            self._tracer.error(error, Retry(most - len(pauses), most, pause))
            log(self._tracer, "retry", f"Waiting, after {type(error).__name__}")
            until = time.monotonic() + pause
            while time.monotonic() < until:
                self._runner.checkpoint()
                self._budget.require_time()
                time.sleep(0.05)
        else:
            raise StopError(f"{self._model} could not be used: {said}") from error
