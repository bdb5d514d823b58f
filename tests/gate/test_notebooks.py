"""Jupyter notebooks: findings by cell and line, and none for what only IPython allows."""

import json

import pytest

from tests.support import notebook

CART = "def total(prices: list[int]) -> int:\n    return sum(prices)\n"
CALLER = ["%matplotlib inline\nfrom cart import total", "prices = [1]\n'é😀', total(prices)"]


def places(run):
    return [(f["code"], f["cell"], f["line"], f["column"]) for f in run.findings]


def break_the_caller(repo, saved, settings=""):
    repo.commit({"cart.py": CART, "study.ipynb": saved, "diffproof.toml": settings})
    repo.replace("cart.py", "list[int]", "list[int], currency: str")


@pytest.mark.parametrize(
    "saved",
    [
        notebook(*CALLER, outputs=[{"data": {"application/json": {"source": ["total(prices)"]}}}]),
        notebook(*CALLER, indent=None, split=False),
        b"\xef\xbb\xbf"
        + notebook(*(c.replace("\n", "\r\n") for c in CALLER)).replace(b"\n", b"\r\n"),
    ],
    ids=["jupyter", "one line", "windows"],
)
def test_a_broken_caller_in_an_untouched_notebook(repo, saved):
    break_the_caller(repo, saved)
    run = repo.check(only="type")
    assert (run.code, places(run)) == (1, [("missing-argument", 3, 2, 7)])
    [finding] = run.findings
    assert finding["cause"][0]["path"] == "cart.py"
    assert "'é😀', total(prices)" in saved.decode().split("\n")[finding["file_line"] - 1]


def test_people_are_told_the_cell_and_services_the_line_of_the_file(repo):
    saved = notebook("x = 1", "print(x)\nprint(lost)")
    repo.commit()
    repo.write({"study.ipynb": saved})
    line = saved.decode().split("\n").index('    "print(lost)"') + 1

    def report(form):
        return repo.run("check", "--only=lint", f"--format={form}").out

    assert " --> study.ipynb:cell 3:2:7\n  |\n2 | print(lost)\n  |       ^^^^\n" in report("text")
    assert f"file=study.ipynb,line={line},endLine={line},title" in report("github")
    [issue] = json.loads(report("gitlab"))
    assert issue["location"]["lines"]["begin"] == line
    assert issue["description"] == "Undefined name `lost`\nIn cell 3, line 2"
    [place] = json.loads(report("sarif"))["runs"][0]["results"][0]["locations"]
    assert place["physicalLocation"]["region"] == {"startLine": line, "endLine": line}


@pytest.mark.parametrize(
    ("tool", "code"), [("mypy", "missing-argument"), ("pyright", "reportCallIssue")]
)
def test_a_project_under_another_tool_has_its_notebooks_checked_too(repo, tool, code):
    break_the_caller(repo, notebook(*CALLER), f'type_checking.tool = "{tool}"')
    assert places(repo.check(only="type")) == [(code, 3, 2, 7)]


def test_what_ipython_allows_is_no_finding(repo, each_checker):
    cells = [
        "%pip install numpy\n!ls -l \\\n  /tmp\nimport asyncio\nimport math",
        "pip install attrs",
        "ls",
        "files = !ls\nif files:\n    !echo it's {files}\nlen?",
        "%%bash\nfor f in *; do echo $f; done",
        "%%capture printed\nprint(1)",
        "%%time\nrest = (7\n% 2\n!= 1)\ntext = '''\n%s\n!'''",
        "%time root = math.sqrt(4)\ndisplay(root + 1, printed, rest, text, _, Out)",
        "await asyncio.sleep(0)",
        "   pasted = 1\n   pasted",
        "def step(a): return a\nstep(1)",
        "def step(a, b): return a + b\nstep(1, 2);",
        "",
    ]
    repo.commit()
    repo.write({"study.ipynb": notebook(*cells), "new.ipynb": b""})
    repo.write({"in_r.ipynb": notebook("x <- c(1, 2) %>% sum", language="R")})
    run = repo.check()
    assert (run.code, run.findings, run.notes) == (0, [], [])
    repo.write({"study.ipynb": notebook(*cells, "%%time\nstep(1)")})
    assert [place[1:] for place in places(repo.check())] == [(len(cells) + 2, 2, 1)]


def test_old_findings_stay_silent_when_cells_come_move_and_run(repo):
    repo.commit({"study.ipynb": notebook("print(old)", "x = 1")})
    repo.write({"study.ipynb": notebook("y = 2", "x = 1", "print(old)\nprint(new)", outputs=[{}])})
    run = repo.check(only="lint")
    assert (places(run), run.json["existing"]) == ([("F821", 4, 2, 7)], 1)


def test_new_outputs_are_no_change(repo):
    repo.commit({"study.ipynb": notebook("print(old)")})
    repo.write({"study.ipynb": notebook("print(old)", outputs=[{"text": "1"}])})
    assert {check["files"] for check in repo.check().json["checks"]} == {0}


def test_a_name_that_another_notebook_may_define_only_warns(repo):
    repo.commit()
    repo.write({"study.ipynb": notebook("%run ./common.ipynb", "print(shared)")})
    run = repo.check(only="lint")
    assert (run.code, run.codes) == (0, ["F821"])


def test_importing_again_in_a_later_cell_only_warns(repo):
    repo.commit()
    repo.write({"study.ipynb": notebook("import os", "import os\nprint(os)")})
    run = repo.check(only="lint")
    assert (run.code, run.codes) == (0, ["F811"])


def test_ruffs_settings_for_notebooks_hold(repo):
    settings = 'exclude = ["old/*.ipynb"]\nlint.select = ["F", "E402", "B018", "T201"]\n'
    repo.commit({"ruff.toml": settings + 'lint.per-file-ignores = {"*.ipynb" = ["T201"]}'})
    cells = notebook("print(1)", "import os\nos.name", "import sys")
    repo.write({"study.ipynb": cells, "old/study.ipynb": cells})
    assert places(repo.check(only="lint")) == [("F401", 4, 1, 8)]


def test_syntax_errors_in_a_cell_and_in_the_json(repo):
    repo.commit()
    repo.write({"a.ipynb": notebook("x = 1", "y = 2\ndef f(:\n    pass")})
    assert places(repo.check(only="syntax,lint")) == [("invalid-syntax", 3, 2, 7)]
    repo.write({"a.ipynb": notebook("x = 1").replace(b' "nbformat"', b'<<<<<<< HEAD\n "nbformat"')})
    [finding] = repo.check().findings
    assert finding["message"].startswith("Jupyter cannot open this file (Expecting property name")


@pytest.mark.parametrize(
    ("saved", "why"),
    [
        (b'{"worksheets": [], "nbformat": 3}', "it is in notebook format 3"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "it is kept in Git LFS"),
    ],
)
def test_a_notebook_that_we_cannot_read_is_skipped_in_sight(repo, saved, why):
    repo.commit()
    repo.write({"a.ipynb": saved})
    [note] = repo.check().notes
    assert note.startswith(f"a.ipynb was not checked, because {why}")
