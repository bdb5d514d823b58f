"""A review never passes a broken change, nor loses an error, whatever befalls it."""

import pytest

from diffproof_bot.review import stages
from tests.bot.rig.reviews import NO_TYPES, SHOP
from tests.faults import FAULTS, Injector, complaints

CART = SHOP["shop/cart.py"]
BREAKS = {
    # With no sandbox, these runs are quick.
    "lint": (CART.replace("sum(prices)", "math.fsum(prices)"), "sandbox.enabled = false\n"),
    "test": (CART.replace("prices[0]", "prices[1]"), ""),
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
    injector.watch(monkeypatch, stages, "check_tests", lambda report: report.findings)
    folders = tuple(f"diffproof_bot/{folder}" for folder in OWN_STEPS[check])
    steps = injector.steps(lambda file: file.startswith(folders), every=every, seed=1)
    assert injector.found

    def faults_for(number):
        return FAULTS if check == "lint" or every else [FAULTS[number % 3]]

    assert complaints(injector, steps, faults_for) == []
