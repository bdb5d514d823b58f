import re
import shlex
import tomllib

import pytest

from tests.support import PROJECT_ROOT

CASES = tomllib.loads((PROJECT_ROOT / "tests/cases/changes.toml").read_text("utf-8"))["case"]
HELPERS = """
put() { mkdir -p -- "$(dirname -- "$1")" && cat >"$1"; }
commit() { git add -A && git commit -m change; }
"""


@pytest.mark.usually_on("ty")
@pytest.mark.parametrize("tool", ["ty", "pyright"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_scenario(repo, case, tool, tmp_path):
    settings = tmp_path / "settings.toml"
    settings.write_text(f'type_checking.tool = "{tool}"')
    built = repo.shell("bash", "-euo", "pipefail", "-c", HELPERS + case["script"])
    assert built.code == 0, built.err
    here = repo.at(case.get("cwd", "."))
    before = here.state()

    run = here.check(f"--config={settings}", *shlex.split(case["args"]))

    assert run.code == case["exit"]
    if run.code == 2:
        assert re.search(case["stderr"], run.err, re.IGNORECASE)
    else:
        assert sorted(run.errors) == sorted(case["errors"])
    if case["group"] == "silent":
        assert run.findings == []
    assert here.state() == before
