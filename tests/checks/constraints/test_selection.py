"""Each way in which a walk can come upon a change, whatever the store holds. Model-written."""

import os
import re
import textwrap
import threading
from typing import NamedTuple

import pytest

from diffproof.checks.constraints import forks, records


class Case(NamedTuple):
    lib: str
    use: str
    old: str
    new: str
    more: dict = {}  # noqa: RUF012
    edited: str = "lib.py"


def function(body, name="main", parameters=""):
    return f"def {name}({parameters}):\n" + textwrap.indent(body, "    ") + "\n"


def dog(*members, bases=""):
    return f"class Dog{bases}:\n" + textwrap.indent("\n".join(members), "    ") + "\n"


def using(body, imports="from lib import *"):
    return f"{imports}\n{function(body)}"


def special(name, use, parameters=""):
    return Case(dog(f"def {name}(self{parameters}): return 'a'"), using(use), *TO_NONE)


TO_NONE = "'a'", "None"
SOUND = "def sound(self): return 'a'"
DOG = dog(SOUND)
NOISE = "def noise(): return 'a'\n"
DESCRIBE = function("return pet.sound().upper()", "describe", "pet")
FAILING = dog("def sound(self): return 5", "def greet(self): return 'a' + self.sound()")
PUP = "from lib import Dog\nclass Pup(Dog):\n    def sound(self): return 'b'\n"
SHOUT = function("v = None\nif flag:\n    v = 'b'\nreturn v.upper()", "shout", "flag")
REGISTRY = """
STEPS = []
def step(f):
    STEPS.append(f)
    return f
def run():
    for each in STEPS:
        each().upper()
"""
MODEL = "from pydantic import BaseModel, Field, field_validator\n"

CASES = {
    "a chain of calls": Case(
        NOISE,
        using("outer().upper()", "from mid import outer"),
        *TO_NONE,
        {"mid.py": "import lib\ndef outer(): return lib.noise()\n"},
    ),
    "a call that only an argument makes worth following": Case(
        function("return str(n)", "label", "n"),
        using("show(1)", "from mid import show"),
        "str(n)",
        "'#' + n",
        {"mid.py": "from lib import label\ndef log(n): label(n)\ndef show(n): log(n)\n"},
    ),
    "a renaming import": Case(NOISE, using("n().upper()", "from lib import noise as n"), *TO_NONE),
    "a renamed module": Case(NOISE, using("m.noise().upper()", "import lib as m"), *TO_NONE),
    "re-exports": Case(
        NOISE,
        using("pkg.din().upper()", "import pkg"),
        *TO_NONE,
        {"pkg/__init__.py": "from .a import *\n", "pkg/a.py": "from lib import noise as din\n"},
    ),
    "an alias": Case(NOISE + "din = noise\n", using("din().upper()"), *TO_NONE),
    "an import in a function": Case(
        NOISE, using("from lib import noise\nnoise().upper()", ""), *TO_NONE
    ),
    "a table": Case(NOISE + "WAYS = {'x': noise}\n", using("WAYS['x']().upper()"), *TO_NONE),
    "a default": Case(NOISE + "def ask(f=noise): return f()\n", using("ask().upper()"), *TO_NONE),
    "a callback": Case(NOISE + "def ask(f): return f()\n", using("ask(noise).upper()"), *TO_NONE),
    "a decorator": Case(
        "def quiet(f):\n    def inner(): return 'a'\n    return inner\n",
        using("noise().upper()", "from mid import noise"),
        *TO_NONE,
        {"mid.py": "from lib import quiet\n@quiet\ndef noise(): ...\n"},
    ),
    "a registered function": Case("from use import step\n@step\n" + NOISE, REGISTRY, *TO_NONE),
    "a new registration": Case(
        "from use import step\ndef noise(): return None\n", REGISTRY, "def n", "@step\ndef n"
    ),
    "a registry that is left alone": Case(
        "import use\nuse.STEPS\n", REGISTRY + "@step\ndef noise(): return None\n", "use.STEPS", ""
    ),
    "a constant through another": Case("A = 2\nB = A\nC = (B, 1)\n", using("1 / C[0]"), "2", "0"),
    "a redirected import": Case(
        "from good import noise\n",
        using("noise().upper()"),
        "good",
        "bad",
        {"good.py": NOISE, "bad.py": NOISE.replace(*TO_NONE)},
    ),
    "a redirected star": Case(
        "from good import *\n",
        using("noise().upper()"),
        "good",
        "bad",
        {"good.py": NOISE, "bad.py": NOISE.replace(*TO_NONE)},
    ),
    "a package that hides a module": Case(
        NOISE,
        using("noise().upper()"),
        "",
        "from bad import *",
        {"bad.py": NOISE.replace(*TO_NONE)},
        "lib/__init__.py",
    ),
    "a method": Case(DOG, using("Dog().sound().upper()"), *TO_NONE),
    "a lost method": Case(DOG, using("Dog().sound()"), "sound", "bark"),
    "an inherited method": Case(
        DOG,
        using("Pup().sound().upper()", "from mid import Pup"),
        *TO_NONE,
        {"mid.py": "import lib\nclass Young(lib.Dog): ...\nclass Pup(Young): ...\n"},
    ),
    "a new override": Case(
        "from mid import Dog\nclass Pup(Dog):\n    pass\n",
        using("Pup().sound().upper()"),
        "pass",
        "def sound(self): return None",
        {"mid.py": DOG},
    ),
    "a method's alias": Case(dog(SOUND, "bark = sound"), using("Dog().bark().upper()"), *TO_NONE),
    "a method by getattr": Case(DOG, using("getattr(Dog(), 'sound')().upper()"), *TO_NONE),
    "an instance from a function": Case(
        DOG + "def adopt(): return Dog()\n", using("adopt().sound().upper()"), *TO_NONE
    ),
    "an instance in an attribute": Case(
        DOG + "class Home:\n    def __init__(self): self.pet = Dog()\n",
        using("Home().pet.sound().upper()"),
        *TO_NONE,
    ),
    "an instance that is handed on": Case(
        DOG,
        using("describe(Dog())", "from lib import Dog\nfrom mid import *"),
        *TO_NONE,
        {"mid.py": DESCRIBE},
    ),
    "an instance that is fetched and handed on": Case(
        DOG + "def adopt(): return Dog()\n",
        using("show(adopt())", "from lib import adopt\nfrom mid import show"),
        *TO_NONE,
        {"mid.py": DESCRIBE + "def show(pet): return describe(pet)\n"},
    ),
    "a step that a base class calls": Case(
        "from mid import Pet\n" + dog(SOUND, bases="(Pet)"),
        using("Dog().greet()"),
        *TO_NONE,
        {
            "mid.py": "class Pet:\n    def sound(self): ...\n"
            "    def greet(self): return self.sound().upper()\n"
        },
    ),
    "an operator": special("__add__", "(Dog() + 1).upper()", ", other"),
    "a subscript": special("__getitem__", "Dog()[1].upper()", ", key"),
    "a callable": special("__call__", "Dog()().upper()"),
    "a lost special method": Case(
        dog("def __len__(self): return 1", SOUND), using("len(Dog())"), "__len__", "size"
    ),
    "a special method of a global": Case(
        dog("def __getitem__(self, key): return key + 1") + "REX = Dog()\n",
        using("REX[1]", "from lib import REX"),
        "+ 1",
        "+ 'b'",
    ),
    "a constructor through super": Case(
        dog("def __init__(self): self.name = 'a'"),
        using("Pup().name.upper()", "from mid import Pup"),
        *TO_NONE,
        {
            "mid.py": "from lib import Dog\nclass Pup(Dog):\n"
            "    def __init__(self): super().__init__()\n"
        },
    ),
    "a constructor of a class that is passed": Case(
        dog("def __init__(self): self.name = 'a'") + "def kind(): return Dog\n",
        using("kind()().name.upper()", "from lib import kind"),
        *TO_NONE,
    ),
    "a lost base": Case(
        "class Pet:\n    def sound(self): ...\nclass Dog(Pet): ...\n",
        using("Dog().sound()"),
        "(Pet)",
        "",
    ),
    "a class that is no longer dynamic": Case(
        dog("def fill(self, k): setattr(self, k, 1)"), using("Dog().name"), "setattr", "print"
    ),
    "a lost override": Case(PUP.replace("lib", "use"), FAILING, "def sound", "def bark"),
    "a lost subclass": Case(PUP.replace("lib", "use"), FAILING, "(Dog)", ""),
    "a subclass whose base is imported from elsewhere": Case(
        PUP.replace("lib", "use"), FAILING, "from use", "from mid", {"mid.py": DOG}
    ),
    "an override lost from a mixin": Case(
        "class Loud:\n    def sound(self): return 'b'\n",
        FAILING,
        "def sound",
        "def bark",
        {"mid.py": "from lib import Loud\nfrom use import Dog\nclass Pup(Loud, Dog): ...\n"},
    ),
    "a lost outside assignment": Case(
        "import use\nuse.SIZE = 2\n", "SIZE = 0\n" + function("1 / SIZE"), "use.SIZE", "size"
    ),
    "an attribute that is no longer given": Case(
        "from use import Dog\nDog.name = 1\n", DOG + function("Dog().name"), "Dog.name", "name"
    ),
    "a table that is no longer changed": Case(
        "import use\nuse.ROW.append(1)\n", "ROW = [1]\n" + function("ROW[1]"), "append", "count"
    ),
    "a table that is no longer handed out": Case(
        "ROW = [1]\ndef show(): print(ROW)\n", using("ROW[1]"), "print(ROW)", "print()"
    ),
    "an omitted argument": Case(
        "from use import Dog\ndef adopt(): print(Dog('b'))\n",
        dog(
            "def __init__(self, name=None): self.name = name",
            "def tag(self): return self.name.upper()",
        ),
        "Dog('b')",
        "Dog()",
    ),
    "a bound behind an alias": Case(
        "from typing import Annotated\n" + MODEL + "Rank = Annotated[int, Field(ge=0)]\n",
        using("Hit(rank=0)", "from mid import Hit"),
        "ge=0",
        "ge=1",
        {"mid.py": MODEL + "from lib import Rank\nclass Hit(BaseModel):\n    rank: Rank\n"},
    ),
    "an inherited field": Case(
        MODEL + "class Ranked(BaseModel):\n    rank: int = Field(ge=1)\n",
        "from lib import Ranked\nclass Hit(Ranked):\n    def share(self): return 1 / self.rank\n",
        "ge=1",
        "ge=0",
    ),
    "a validator": Case(
        MODEL
        + dog(
            "age: int",
            "@field_validator('age')\n@classmethod\ndef vet(cls, v):",
            "    if v > 50:\n        raise ValueError\n    return v",
            bases="(BaseModel)",
        ),
        using("Dog(age=25)"),
        "50",
        "5",
    ),
    "a default that a bound elsewhere refuses": Case(
        "LEAST = 0\n",
        MODEL
        + "from lib import LEAST\nclass Hit(BaseModel):\n    rank: int = Field(0, ge=LEAST)\n",
        "0",
        "1",
    ),
    "a new caller": Case(
        "from use import shout\ndef run(): return shout(True)\n",
        SHOUT,
        "def run",
        "def ask(x): return shout(x)\ndef run",
    ),
    "a caller's callee": Case(
        "def loud(): return True\n",
        SHOUT,
        "True",
        "False",
        {"mid.py": "from lib import *\nfrom use import *\ndef run(): return shout(loud())\n"},
    ),
    "a lost comment": Case(
        "def label(n):\n    return '#' + n  # type: ignore\n", using("label(1)"), "type: ignore", ""
    ),
}


def crowd(case):
    """Files that use each of the case's words for something else, so that none is rare."""
    words = sorted(
        {"sound", "bark", "noise", "name", "pet", "Dog"} & set(re.findall(r"\w+", case.lib))
    )
    return {
        f"crowd/c{number}.py": function(
            "\n".join(f"x.{w}" for w in [*words, "y"]), f"f{number}", "x"
        )
        for number in range(10)
    }


@pytest.mark.parametrize("name", CASES)
def test_the_findings_are_the_exhaustive_ones_whatever_is_stored(repo, monkeypatch, tmp_path, name):
    case = CASES[name]
    repo.commit({"lib.py": case.lib, "use.py": case.use, **case.more, **crowd(case)})
    repo.check("--all", only="constraint")
    if case.old:
        repo.replace(case.edited, case.old, case.new)
    else:
        repo.write({case.edited: case.new})
    after_the_base = repo.check(only="constraint").findings
    after_itself = repo.check(only="constraint").findings
    monkeypatch.setenv("DIFFPROOF_CACHE_DIR", str(tmp_path / "cold"))
    cold = repo.check(only="constraint").findings
    reference = repo.check("--exhaustive", only="constraint").findings
    assert reference
    assert after_the_base == after_itself == cold == reference


@pytest.fixture
def walked(monkeypatch, tmp_path):
    monkeypatch.setenv("DIFFPROOF_CACHE_DIR", str(tmp_path / "own"))
    units, original = [], records.Records._walk

    def noting(self, unit):
        units.append(":".join(unit))
        return original(self, unit)

    monkeypatch.setattr(records.Records, "_walk", noting)
    return units


LONG = function("print(1)\n" * 90, "long")
SHOP = {
    "lib.py": NOISE + LONG + DOG,
    "use.py": "from lib import *\n"
    + function("return noise()", "near")
    + function("return near()", "far")
    + function("return long()", "patient")
    + function("return Dog().sound()", "owner"),
    "other.py": NOISE + function("return noise()", "namesake"),
}


@pytest.mark.parametrize(
    ("old", "new", "again"),
    [
        ("def noise", "\n\n# A remark.\ndef noise", []),
        (
            "def noise(): return 'a'",
            "def noise(): return 'b'",
            ["lib.py:noise", "use.py:far", "use.py:near"],
        ),
        ("def long():\n", "def long():\n    print(2)\n", ["lib.py:long"]),
        ("class Dog:\n", "class Dog:\n    def wag(self): ...\n", ["lib.py:Dog.wag"]),
    ],
)
def test_only_what_read_the_change_is_walked_again(repo, walked, old, new, again):
    repo.commit(SHOP)
    repo.check("--all", only="constraint")
    walked.clear()
    repo.replace("lib.py", old, new)
    assert repo.run("hook", "--only=constraint").code == 0
    assert sorted(set(walked) - {"lib.py:"}) == again


def test_with_nothing_stored_the_search_stops_where_no_walk_meets_the_change(repo, walked):
    repo.commit(SHOP | {"top.py": using("patient()", "from use import patient")})
    repo.replace("lib.py", "def long():\n", "def long():\n    print(2)\n")
    repo.check(only="constraint")
    assert sorted(set(walked)) == ["lib.py:", "lib.py:long", "use.py:patient"]


def test_verbose_says_what_a_file_read(repo):
    repo.commit(SHOP)
    repo.replace("lib.py", "def noise(): return 'a'", "def noise(): return 'b'")
    out = repo.run("check", "--verbose", "--only=constraint").out
    assert "use.py: it reads noise in lib.py [constraint]" in out
    assert "other.py" not in out


@pytest.mark.skipif(not forks.can_fork(), reason="Only Linux forks.")
@pytest.mark.parametrize("fate", ["works", "dies", "hangs"])
def test_every_item_is_done_whatever_becomes_of_a_copy(monkeypatch, fate):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    parent, (reader, _) = os.getpid(), os.pipe()
    forks_made = []
    original = forks.Fork.__init__

    def noting(self, produce):
        original(self, produce)
        forks_made.append(self)
        if fate != "hangs":  # So that its share is in before we could take it.
            os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)

    def work(number):
        if os.getpid() != parent and fate == "hangs":
            threading.Event().wait()
        if os.getpid() != parent and fate == "dies":
            os.read(reader, 1)  # A copy holds none of our descriptors.
        return number * 2, os.getpid()

    monkeypatch.setattr(forks.Fork, "__init__", noting)
    results = dict(forks.on_all_cores(work, range(300)))
    assert {item: double for item, (double, _) in results.items()} == {n: n * 2 for n in range(300)}
    assert len({pid for _, pid in results.values()}) == (2 if fate == "works" else 1)
    with pytest.raises(ProcessLookupError):
        os.kill(forks_made[0].pid, 0)


def test_a_change_to_a_very_deep_hierarchy_is_checked(repo):
    chain = "".join(f"class C{n + 1}(C{n}): ...\n" for n in range(400))
    repo.write({"use.py": using("noise().upper()")})
    repo.commit({"lib.py": f"class C0:\n    pass\n{chain}{NOISE}"})
    repo.replace("lib.py", "pass", "def __len__(self): ...")
    repo.replace("lib.py", *TO_NONE)
    run = repo.check(only="constraint")
    assert (run.statuses, run.errors) == ({"constraint": "ran"}, ["use.py:3"])
