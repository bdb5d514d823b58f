import os
import pty
import signal
import subprocess
import time

import pytest

from diffproof.config import load_settings
from tests.support import DIFFPROOF, assert_refused, install_program, make_venv

QUALITY_YAML = """
    type_checking: {enabled: true, strict: true, tool: "pyright"}
    linting: {enabled: true, tool: "ruff", auto_fix: true}
    architecture:
      enabled: true
      rules: ["ARCH001", "ARCH002", "ARCH003", "ARCH004", "SEC001", "SEC002"]
    sandbox:
      {enabled: true, timeout_seconds: 30, memory_limit: 256m, cpu_limit: 0.5,
       network_disabled: true}
    auto_fix: {enabled: true, max_attempts: 3, model: "gpt-4-turbo"}
    lsp: {enabled: true, server: pyright, features: [diagnostics, completion, hover, definition]}
"""


def test_no_repository(folder):
    assert_refused(folder.check(), "not in a git repository", "--all")


def test_no_merge_base_in_a_shallow_clone(repo):
    repo.commit()
    repo.git("switch", "-c", "feature")
    repo.commit({"a.py": ""})
    repo.git("switch", "main")
    repo.commit({"b.py": ""})
    repo.git("clone", "--depth=1", "--no-single-branch", repo.root.as_uri(), "../shallow")
    assert_refused(repo.at("../shallow").check("--base=origin/feature"), "shallow", "--unshallow")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--base=--output=x"], "Unknown ref `--output=x`"),
        (["--head=HEAD"], "Add --base"),
        (["typo.py"], "typo.py is not a path"),
        ([".."], "is not a path"),
        (["--python=/no/such/python"], "does not exist"),
        (["--python=true"], "not a working Python"),
        (["--config=absent.toml"], "Cannot read the settings file"),
        (["--output=no/such/folder/out.json"], "Cannot write"),
    ],
)
def test_bad_arguments(repo, arguments, words):
    repo.commit()
    assert_refused(repo.check(*arguments), words)


@pytest.mark.parametrize(
    ("argument", "words"), [("--only=typo", "did you mean `type`?"), ("--base=", "ref is empty")]
)
def test_bad_option_values(repo, argument, words):
    run = repo.check(argument)
    assert run.code == 2
    assert words in run.err


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("pyproject.toml", "[project", "pyproject.toml is not valid TOML"),
        ("pyproject.toml", "[tool.diffproof]\nfail-on = 'never'", "did you mean `fail_on`?"),
        ("diffproof.toml", "[type_checking]\nstrickt = true", "did you mean `strict`?"),
        ("diffproof.toml", "fail_on = 'always'", "'error', 'warning' or 'never'"),
        ("diffproof.toml", "severity = {f841 = 'error'}", "did you mean `F841`?"),
        ("diffproof.toml", "exclude = 'docs'", "`exclude`: Input should be a list"),
        ("diffproof.toml", "# é".encode("utf-16"), "not UTF-8"),
        ("pyrightconfig.json", "{", "pyrightconfig.json is not valid JSON"),
        ("pyrightconfig.json", '{"extends": "gone.json"}', "extends gone.json"),
        ("ruff.toml", "[lint", "ruff.toml is not valid TOML"),
    ],
)
def test_broken_settings(repo, name, text, words):
    repo.commit({"ruff.toml": "", "a.py": ""})
    repo.write({name: text})
    assert_refused(repo.check(), words)


def test_settings_may_be_yaml(repo):
    repo.write({"quality.yaml": QUALITY_YAML, "bad.yaml": "linting: [\n"})
    settings = load_settings(repo.root / "quality.yaml")
    assert (settings.type_checking.strict, settings.sandbox.cpu_limit) == (True, 0.5)
    assert repo.check("--config=quality.yaml", only="lint").code == 0
    assert_refused(repo.check("--config=bad.yaml"), "not valid YAML", "line 2")


def test_unresolved_conflicts_cannot_be_checked_as_staged(repo):
    repo.commit({"a.py": "x = 0\n"})
    repo.git("switch", "-c", "side")
    repo.commit({"a.py": "x = 1\n"})
    repo.git("switch", "main")
    repo.commit({"a.py": "x = 2\n"})
    repo.shell("git", "merge", "side")
    assert_refused(repo.check("--staged"), "a.py has an unresolved merge conflict")
    assert repo.check(only="syntax").errors == ["a.py:1"]


def start_with_a_stuck_ruff(repo, **streams):
    repo.commit()
    repo.write({"a.py": "print(x)\n"})
    make_venv(repo.root / ".venv")
    pid_file = repo.root.parent / "pid"
    script = f"sleep 120 & echo $! >{pid_file}.new; mv {pid_file}.new {pid_file}; wait"
    install_program(repo.root / ".venv/bin", "ruff", script)
    process = subprocess.Popen([*DIFFPROOF, "check", "--only=lint"], cwd=repo.root, **streams)
    while not pid_file.exists():
        assert process.poll() is None
        time.sleep(0.05)
    return process, pid_file.read_text().strip()


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process_and_a_usable_cache(repo, signal_number):
    process, pid = start_with_a_stuck_ruff(repo, stderr=subprocess.PIPE, text=True)
    process.send_signal(signal_number)
    _, said = process.communicate(timeout=30)
    assert (process.returncode, said) == (
        130,
        f"diffproof: The run was stopped by {signal_number.name}.\n",
    )
    assert repo.shell("ps", "-o", "stat=", "-p", pid).out.strip()[:1] in ("", "Z")
    (repo.root / ".venv/bin/ruff").unlink()
    assert repo.check(only="lint").errors == ["a.py:1"]


def test_a_long_run_shows_progress_on_a_terminal(repo, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    process, _ = start_with_a_stuck_ruff(repo, stderr=theirs)
    try:
        assert b"Checking (" in os.read(ours, 100)
    finally:
        process.terminate()
        process.wait()


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_needs_a_terminal_and_no_no_color(repo, no_color, coloured):
    repo.write({"a.py": "print(x)\n"})
    ours, theirs = pty.openpty()
    env = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run([*DIFFPROOF, "check", "--only=lint"], cwd=repo.root, stdout=theirs, env=env)
    assert (b"\x1b[" in os.read(ours, 1000)) == coloured
    assert "\x1b" not in repo.run("check", "--only=lint").out
