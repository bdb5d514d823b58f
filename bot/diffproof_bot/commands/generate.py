"""`diffproof generate`."""

import json
import sys
import tomllib
from pathlib import Path
from typing import Any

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


def generate(request: GenerateRequest, runner: Runner) -> int:
    specification = dict(table_of(_read(request.specification)))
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
    return 0 if result["is_code_valid"] else 1


def _read(file: Path) -> Any:
    remedy = "A specification is a JSON, YAML or TOML file of up to 1 MB; see docs/generate.md."
    try:
        if file.stat().st_size > _LARGEST:
            raise DiffproofError(f"{file} is too large", remedy)
        content = file.read_bytes()
        if file.suffix == ".toml":
            return tomllib.loads(content.decode("utf-8-sig"))
        return json.loads(content) if file.suffix == ".json" else yaml.safe_load(content)
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise DiffproofError(
            f"Cannot read {file}: {' '.join(str(error).split())}", remedy
        ) from None
