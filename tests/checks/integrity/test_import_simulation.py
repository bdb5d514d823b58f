"""The simulated import system, held against the interpreter on generated packages."""

import json
import os
import random
import sys

from diffproof.checks.integrity.loading.sources import Sources
from diffproof.checks.integrity.loading.survey import Entry, Survey
from diffproof.gate.preparation import open_job
from diffproof.git.change import Selector, select_change
from diffproof.process import Runner
from diffproof.project.settings import read_settings

PACKAGES = int(os.environ.get("GENERATED_PACKAGES", "80"))
MODULES = ["", ".a", ".b", ".sub", ".sub.c"]
IMPORT_EACH_FIRST = """
import importlib, json, sys
sys.dont_write_bytecode = True
raised = {}
for name in sys.argv[1:]:
    for loaded in [each for each in sys.modules if each.startswith("gen")]:
        del sys.modules[loaded]
    try:
        importlib.import_module(name)
        raised[name] = None
    except (ImportError, AttributeError, NameError) as error:
        raised[name] = type(error).__name__
print(json.dumps(raised))
"""


def path_of(name):
    is_package = "." not in name or name.endswith(".sub")
    return name.replace(".", "/") + ("/__init__.py" if is_package else ".py")


def value_of(name):
    return "value_" + name.rpartition(".")[2]


def statement(chance, importer, other):
    """Each is sound unless a cycle is in the way."""
    value, (parent, _, last) = value_of(other), other.rpartition(".")
    dots = "." * path_of(importer).count("/")
    imports = [
        (f"import {other}", f"{other}.{value}"),
        (f"import {other} as alias", f"alias.{value}"),
        (f"from {other} import {value} as taken", "taken"),
        (f"from {dots}{other.partition('.')[2]} import {value} as taken", "taken"),
        *[(f"from {parent} import {last} as alias", f"alias.{value}")] * 2 * bool(parent),
    ]
    load, read = chance.choice(imports)
    return chance.choice(
        [
            *[load] * 4,
            f"{load}\n{read}",
            f"{load}\nclass Holder:\n    held = {read}",
            f"{load}\ndef function(given={read}): pass",
            f"{load}\ndef function(given: {read}): pass",
            f"{load}\ndef function(): return {read}",
            f"{load}\nlater = lambda: {read}",
            f"def function():\n    {load}\n    return {read}",
            f"def call_{last}():\n    {load}\n    return {read}\ncall_{last}()",
            f"if TYPE_CHECKING:\n    {load}\n    {read}",
            f"try:\n    {load}\n    {read}\nexcept ImportError:\n    pass",
            f"from {other} import *",
            f"from {other} import *\n{value}",
        ]
    )


def module(chance, name, names):
    others = [other for other in names if other != name]
    body = [
        statement(chance, name, chance.choice(others)) for _ in range(chance.choice([0, 1, 1, 2]))
    ]
    body.insert(chance.randint(0, len(body)), f"{value_of(name)} = 1")
    future = ["from __future__ import annotations"] * (chance.random() < 0.3)
    return "\n".join([*future, "from typing import TYPE_CHECKING", *body, ""])


def generate(chance):
    packages = [[f"gen{number}{module}" for module in MODULES] for number in range(PACKAGES)]
    return {name: module(chance, name, names) for names in packages for name in names}


def really_raised(repo, names):
    return json.loads(repo.shell(sys.executable, "-c", IMPORT_EACH_FIRST, *names).out)


def test_each_first_import_ends_as_it_does_in_python(repo):
    modules = generate(random.Random(1))
    repo.commit({path_of(name): text for name, text in modules.items()})
    runner = Runner()
    change = select_change(repo.root, Selector(), runner)
    with open_job(change, read_settings(change, None), None, runner) as job:
        survey = Survey(Sources(job.head, runner))
        failures = {name: survey.trial(Entry(path_of(name))).failure for name in modules}
    real = really_raised(repo, modules)
    simulated = {name: failure and failure.exception for name, failure in failures.items()}
    assert {
        name: (real[name], simulated[name]) for name in real if real[name] != simulated[name]
    } == {}
    assert 0.1 < sum(map(bool, real.values())) / len(real) < 0.9


def test_an_edit_is_reported_only_if_it_breaks_a_first_import(repo):
    chance = random.Random(2)
    before, other = generate(chance), generate(chance)
    edited = [f"gen{number}{chance.choice(MODULES)}" for number in range(PACKAGES)]
    repo.commit({path_of(name): text for name, text in before.items()})
    old = really_raised(repo, before)
    repo.write({path_of(name): other[name] for name in edited})
    new = really_raised(repo, before)
    broken = {name.partition(".")[0] for name in new if new[name] and not old[name]}
    had_failures = {name.partition(".")[0] for name in old if old[name]}
    scoped, exhaustive = (
        [f for f in repo.check(*options, only="integrity").findings if f["code"] == "LOAD001"]
        for options in ([], ["--exhaustive"])
    )
    reported = {finding["path"].partition("/")[0] for finding in scoped}
    assert broken - had_failures <= reported <= broken
    assert reported
    assert scoped == exhaustive
