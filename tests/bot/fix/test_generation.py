import json

import pytest

from diffproof_bot.coding import CodingAgent
from tests.fakes.model import Calls, Fails, Says
from tests.support import assert_refused

SPEC = {"function_name": "double", "description": "Twice the number."}
EXAMPLES = [{"args": [2], "expected": 4}, {"kwargs": {"n": 3}, "expected": 6}]


def code(body, above=""):
    return f"{above}def double(n: int) -> int:\n    return {body}\n"


def reply(*arguments):
    return Says(f"```python\n{code(*arguments)}```")


@pytest.fixture(autouse=True)
def elsewhere(folder, monkeypatch):
    monkeypatch.chdir(folder.root)


def test_it_writes_tests_and_mends_a_function_with_its_tools(model):
    def writes(body):
        return Calls("generate", {"path": "generated.py", "code": code(body)})

    model.will(writes("n + 2"), Calls("run_tests", {}), writes("n * 2"), Says("Done."))
    assert CodingAgent().process(SPEC, {"step": 1}, EXAMPLES) == {
        "generated_code": code("n * 2"),
        "iteration_count": 1,
        "is_code_valid": True,
        "code_issues": [],
        "runtime_error": None,
        "execution_result": [{"value": n, "type": "int", "error": None} for n in (4, 6)],
        "stand_ins": [],
    }
    assert model.tool_results()[1]["error"] == "Example 2: Expected 6, and got 5"


def test_at_the_cap_the_best_attempt_comes_back_invalid(model):
    model.will(reply("n // (n - n)"), reply("n + 2"), reply("n + 7"))
    result = CodingAgent().process(SPEC, None, EXAMPLES)
    assert "ZeroDivisionError" in model.last_message(1)
    assert (result["generated_code"], result["iteration_count"]) == (code("n + 2"), 3)
    assert (result["is_code_valid"], "got 5" in result["runtime_error"]) == (False, True)


def test_an_answer_for_one_example_is_not_valid(model):
    code = 'def slug(text: str) -> str:\n    return "a-b" if text == "A, B" else text\n'
    model.will(Says(f"```python\n{code}```"))
    examples = [{"args": ["A, B"], "expected": "a-b"}]
    result = CodingAgent(max_iterations=1).process({"function_name": "slug"}, None, examples)
    assert result["code_issues"] == ["It answers an example's input with a constant."]


def test_without_test_data_only_the_static_checks_run(model):
    model.will(reply("m * 2"), reply("m * 2  # type: ignore"), reply("n * 2"))
    result = CodingAgent().process(SPEC, None, None)
    assert ("F821" in model.last_message(1), "silences" in model.last_message(2)) == (True, True)
    assert (result["is_code_valid"], result["execution_result"]) == (True, None)


def test_a_type_may_be_expected_and_a_result_need_not_be_json(model):
    model.will(Says("```python\ndef double(n: int) -> set[int]:\n    return {n, 2 * n}\n```"))
    agent = CodingAgent(max_iterations=1)
    result = agent.process(SPEC, None, {"args": [1], "expected_type": set})
    assert (result["is_code_valid"], result["execution_result"][0]["value"]) == (True, "<set>")
    assert not agent.process(SPEC, None, {"args": [1], "expected_type": "list"})["is_code_valid"]


def test_a_stand_in_is_opt_in_named_and_never_valid(model):
    model.will(reply("n * 2 if absent.ready() else n", "import absent\n\n\n"))
    without = CodingAgent(max_iterations=1).process(SPEC, None, EXAMPLES)
    assert "ModuleNotFoundError" in without["runtime_error"]
    result = CodingAgent(stand_ins=["absent"]).process(SPEC, None, EXAMPLES)
    assert (result["runtime_error"], result["stand_ins"]) == (None, ["absent"])
    assert not result["is_code_valid"]


def test_an_endless_function_is_stopped(model):
    model.will(reply("sum(iter(lambda: n, None))"))
    result = CodingAgent(max_iterations=1, timeout_seconds=1).process(SPEC, None, EXAMPLES)
    assert "time limit" in result["runtime_error"]


def test_a_model_that_fails_gives_a_reason_and_no_code(model):
    model.will(Fails(401, "No."))
    result = CodingAgent().process(SPEC, None, EXAMPLES)
    assert (result["generated_code"], result["is_code_valid"]) == ("", False)
    assert "refused the key" in result["code_issues"][0]


@pytest.mark.parametrize("name", ["spec.json", "spec.yaml"])
def test_the_command_prints_the_code(model, folder, name):
    model.will(reply("n * 2"))
    folder.write({name: json.dumps(SPEC | {"test_data": EXAMPLES}).encode("utf-8-sig")})
    run = folder.run("generate", name)
    assert (run.code, run.out) == (0, code("n * 2"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{", "Cannot read"),
        ('{"description": "x"}', "function_name: Field required"),
        ('{"name": "a b"}', "not a name"),
        ('{"name": "f", "test_data": [{"expceted": 1}]}', "expceted"),
    ],
)
def test_a_bad_specification_is_refused_before_the_model_is_asked(model, folder, text, words):
    folder.write({"spec.json": text})
    assert_refused(folder.run("generate", "spec.json"), words)
    assert model.requests == []


def test_it_needs_a_model(folder):
    folder.write({"spec.json": json.dumps(SPEC)})
    assert_refused(folder.run("generate", "spec.json"), "DIFFPROOF_MODEL")
