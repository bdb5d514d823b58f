"""A review never passes a broken change, nor loses an error, whatever befalls it."""

import subprocess

import pytest

from diffproof_bot.review.stages import test as tests_stage
from tests.bot.rig.reviews import NO_TYPES, SHOP, Marker, review
from tests.faults import Injector, assert_sound
from tests.support import DIFFPROOF, Run

CART = SHOP["shop/cart.py"]
BREAKS = {
    # With no sandbox, these runs are quick.
    "lint": (CART.replace("sum(prices)", "math.fsum(prices)"), "sandbox.enabled = false\n"),
    "test": (CART.replace("prices[0]", "prices[1]"), ""),
}
# A plugin is the one way to have a static check run a program of ours.
SLOW_MYPY = {
    "diffproof.toml": 'type_checking.tool = "mypy"\n',
    "mypy.ini": "[mypy]\nplugins = plugin.py\n",
}
OWN_STEPS = {
    "lint": ("commands/", "review/", "fix/", "trace/", "report/", "evidence/"),
    "test": ("review/", "evidence/", "sandbox/"),
}


@pytest.mark.parametrize("check", BREAKS)
def test_a_fault_at_any_step_of_a_review(repo, bubblewrap, monkeypatch, request, check):
    every = request.config.getoption("every_variant")
    source, settings = BREAKS[check]
    repo.commit(SHOP | {"diffproof.toml": NO_TYPES["diffproof.toml"] + settings})
    repo.write({"shop/cart.py": source})
    flags = ["--only=lint,test", *["--no-fixes"] * (check == "test")]
    injector = Injector(monkeypatch, lambda: repo.run("review", *flags))
    injector.watch(monkeypatch, tests_stage, "check_tests", lambda report: report.findings)
    folders = tuple(f"diffproof_bot/{folder}" for folder in OWN_STEPS[check])
    steps = injector.steps(lambda file: file.startswith(folders), every=every, seed=1)
    assert injector.found
    assert_sound(injector, steps, every_fault=every)


def stopped_at(repo, marker, *flags):
    """A review that gets SIGTERM once the marked program runs."""
    command = [*DIFFPROOF, "review", "--format=json", *flags]
    with subprocess.Popen(command, cwd=repo.root, stdout=subprocess.PIPE, text=True) as process:
        marker.wait_for(1)
        process.terminate()
        out = process.communicate(timeout=60)[0]
    marker.wait_for(0)
    return Run(process.returncode, out, "")


@pytest.mark.parametrize(("source", "code"), [("print(missing)\n", 1), ("x = 1\n", 130)])
def test_a_review_stopped_in_the_tests_keeps_the_checks(repo, bubblewrap, source, code):
    marker = Marker()
    command = f"python -c 'import time; time.sleep(600)' {marker.word}"
    repo.commit(SHOP | {"diffproof.toml": f'sandbox.test_command = "{command}"\n'})
    repo.write({"a.py": source})
    run = stopped_at(repo, marker, "--only=lint,test")
    assert (run.code, run.statuses) == (code, {"lint": "ran", "test": "failed"})
    assert run.json["verdict"] == ("fail" if code == 1 else "incomplete")
    assert run.json["failure"].endswith(
        "These stages did not finish: test, behavior, coverage, reproduce, fix."
    )


def test_checks_in_a_sandbox_report_what_they_had_when_stopped(repo, bubblewrap):
    marker = Marker()
    waiting = f"import os\nos.system('sleep 1; sh -c \"sleep 600; :\" {marker.word}')\n"
    repo.commit(SLOW_MYPY | {"plugin.py": waiting})
    repo.write({"a.py": "print(missing)\n"})
    run = stopped_at(repo, marker, "--only=type,lint", "--sandbox-checks")
    assert (run.code, run.codes) == (1, ["F821"])
    assert (run.statuses["lint"], run.statuses["type"]) == ("ran", "failed")
    assert "stopped by SIGTERM" in run.notes[0]


def test_checks_in_a_sandbox_report_what_they_had_at_a_limit(repo, bubblewrap):
    greedy = """
        import threading, time
        time.sleep(1)
        for _ in range(1100):
            threading.Thread(target=time.sleep, args=[60], daemon=True).start()
        time.sleep(60)
    """
    repo.commit(SLOW_MYPY | {"plugin.py": greedy})
    repo.write({"a.py": "print(missing)\n"})
    run = review(repo, "--sandbox-checks", only="type,lint")
    assert (run.code, run.codes, run.statuses["type"]) == (1, ["F821"], "failed")
    assert "stopped by the limit of" in run.notes[0]
