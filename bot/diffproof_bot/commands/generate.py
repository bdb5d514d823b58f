"""`diffproof generate`."""

import json
import sys
import tomllib
from pathlib import Path
from typing import Any, cast

import yaml

from diffproof.cli.check import complain
from diffproof.cli.extension import GenerateRequest
from diffproof.errors import DiffproofError
from diffproof.process import Runner
from diffproof.tables import table_of
from diffproof_bot.coding import CodingAgent
from diffproof_bot.commands.session import agent_log
from diffproof_bot.trace.store import FileStore

_LARGEST = 1_000_000
_REMEDY = "A specification is a JSON, YAML or TOML file of up to 1 MB; see docs/generate.md."


def generate(request: GenerateRequest, runner: Runner) -> int:
    given = _read(request.specification)
    if not isinstance(given, dict):
        raise DiffproofError(f"{request.specification} holds no table of fields", _REMEDY)
    specification = dict(table_of(cast(object, given)))
    step, test_data = specification.pop("current_step", None), specification.pop("test_data", None)
    agent = CodingAgent(
        request.model,
        api_base=request.api_base,
        sandbox=request.sandbox,
        python=request.python,
        stand_ins=request.stand_ins,
    )
    store = FileStore(request.trace) if request.trace else None
    with agent_log(shown=request.verbose):
        result = agent.process(specification, step, test_data, runner=runner, store=store)
    if request.format == "json":
        print(json.dumps(result, indent=2))
    else:
        sys.stdout.write(result["generated_code"])
        for problem in filter(None, [*result["code_issues"], result["runtime_error"]]):
            complain(f"not valid: {problem}")
        if not test_data:
            complain("There is no `test_data`, so the code was checked but never run.")
    return 0 if result["is_code_valid"] else 1


def _read(file: Path) -> Any:
    try:
        if file.stat().st_size > _LARGEST:
            raise DiffproofError(f"{file} is too large", _REMEDY)
        content = file.read_bytes()
        if file.suffix == ".toml":
            return tomllib.loads(content.decode("utf-8-sig"))
        return json.loads(content) if file.suffix == ".json" else yaml.safe_load(content)
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise DiffproofError(
            f"Cannot read {file}: {' '.join(str(error).split())}", _REMEDY
        ) from None
