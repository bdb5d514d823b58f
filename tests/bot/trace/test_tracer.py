import json
import threading
from dataclasses import dataclass

import pytest

from diffproof.decision import Alternative, Decision
from diffproof.errors import DiffproofError
from diffproof.known_secrets import KnownSecrets
from diffproof_bot.trace.store import FileStore, MemoryStore
from diffproof_bot.trace.tracer import Tracer

TOKEN = "ghp_" + "Zk3Qv8Lm2Xw9Rt5Yb7Nc1Hd4Jf6Gs0PaEuIo"


@pytest.fixture
def tracer():
    return Tracer("r", MemoryStore(), secrets=["open-sesame"])


def watched(tracer, value):
    tracer.watch("it", value)
    return tracer.timeline().events[-1].data["value"]["it"]


def test_a_stage_has_its_history_and_each_attempt_its_own(tracer):
    with pytest.raises(ValueError), tracer.stage("test"):
        raise ValueError("broken")
    with tracer.stage("test"), tracer.tool("pytest", side="head") as result:
        result["passed"] = 2
    timeline = tracer.timeline()
    kinds = [[event.type for event in timeline.history(name)] for name in ("test-1", "test-2")]
    assert kinds == [
        ["node_enter", "error", "node_exit"],
        ["node_enter", "tool_call", "tool_result", "node_exit"],
    ]
    assert timeline.history("test") == list(timeline.events)
    assert [e.data["status"] for e in timeline.of_kind("node_exit")] == ["failed", "done"]
    assert timeline.errors()[0].data == {"error_type": "ValueError", "message": "broken"}
    stats = timeline.stats()
    assert (stats.total_events, stats.error_count) == (7, 1)
    assert ([*stats.node_execution_times], [*stats.tool_execution_times]) == (["test"], ["pytest"])


def test_the_state_at_an_event_is_what_had_been_written_by_then(tracer):
    files = ["a.py"]
    tracer.update(files=files, verdict=None)
    files.append("b.py")
    tracer.checkpoint("half way")
    tracer.update(verdict="pass")
    timeline = tracer.timeline()
    early = {"files": ["a.py"], "verdict": None}
    assert timeline.state_at("r-2") == timeline.events[1].state_snapshot == early
    assert timeline.state() == {"files": ["a.py"], "verdict": "pass"}
    assert timeline.state_at("r-9") is None


def test_another_tracer_goes_on_where_the_store_ends():
    store = MemoryStore()
    for _ in range(2):
        with Tracer("r", store).stage("check"):
            pass
    assert [event.id for event in store.events()] == ["r-1", "r-2", "r-3", "r-4"]
    assert store.events()[-1].node_id == "check-2"


def test_a_decision_keeps_its_shape(tracer):
    tracer.decide(
        Decision("Pass", "high", "Why.", alternatives=(Alternative("Fail", cons=("No",)),))
    )
    assert tracer.timeline().of_kind("decision")[0].data == {
        "title": "Pass",
        "importance": "high",
        "reasoning": "Why.",
        "details": [],
        "alternatives": [{"name": "Fail", "pros": [], "cons": ["No"]}],
        "impacts": [],
    }


@dataclass
class Holder:
    content: object


@pytest.mark.parametrize(
    "value",
    [
        f"failed with {TOKEN}",
        {TOKEN: 1},
        Holder([{"deep": (TOKEN,)}]),
        ValueError(TOKEN),
        TOKEN.encode(),
        "x " * 49_990 + TOKEN,
        "https://index.example/open-sesame/simple",
        {"password": "sesame"},
    ],
    ids=range(8),
)
def test_a_secret_is_masked_wherever_it_stands(tracer, value):
    written = json.dumps(watched(tracer, value))
    assert TOKEN[8:18] not in written
    assert "sesame" not in written


def test_a_secret_that_a_model_sends_in_pieces_is_masked(tracer):
    with tracer.model_call("model", [{"content": TOKEN}]) as receive:
        for piece in ("one\nkey = ", TOKEN[:12], TOKEN[12:], "\nend"):
            receive(piece)
    timeline = tracer.timeline()
    chunks = [event.data["chunk"] for event in timeline.of_kind("llm_stream_chunk")]
    assert "".join(chunks) == timeline.of_kind("llm_response")[0].data["content"]
    assert (chunks[0], chunks[-1]) == ("one\n", "end")
    assert TOKEN[8:12] not in str(timeline.events)


def test_what_cannot_be_serialised_is_summarised_and_stored(tmp_path):
    class Unprintable:
        def __repr__(self):
            raise RuntimeError

    loop = []
    loop.append(loop)
    tracer = Tracer("r", FileStore(tmp_path / "trace"))
    odd = [threading.Lock(), loop, float("nan"), b"abc", 10**5000, "\udcff"]
    expected = ["<lock>", ["<list>"], "nan", "<3 bytes>", "<int>", "\\udcff"]
    assert watched(tracer, odd) == expected
    assert json.loads((tmp_path / "trace").read_text())["data"]["value"]["it"] == expected
    assert "Unprintable" in watched(tracer, Unprintable())


def test_a_file_that_cannot_be_written_is_refused_at_once(tmp_path):
    with pytest.raises(DiffproofError, match="--trace"):
        FileStore(tmp_path / "missing" / "trace")


def test_learnt_values_are_hidden_in_text_but_alter_no_path_or_keyword(tracer):
    tracer.learn(KnownSecrets(["warning", "deploy-2"]))
    finding = {"severity": "warning", "path": "deploy-2/a.py", "message": "With DEPLOY-2."}
    assert watched(tracer, finding) == finding | {"message": "With ********."}
