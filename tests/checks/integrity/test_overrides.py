"""API002. Each case is a package of its own, and all of them share one repository."""

import textwrap

from tests.support import make_venv

BASE = """
class Loader:
    def HOOK(self, path):
        return path

    def load(self, path):
        return self.HOOK(path)
"""
ZIPPED = """
from .base import Loader

class Zipped(Loader):
    def HOOK(self, path):
        return path + ".zip"
"""
RENAMED = {"base": BASE.replace("HOOK", "NEW")}
REMOVED = {"base": "class Loader:\n    def load(self, path):\n        return path\n"}
ABSTRACT = """
import abc

class Loader(abc.ABC):
    @abc.abstractmethod
    def HOOK(self, path): ...
"""
DISPATCHER = """
class Loader:
    def on_HOOK(self, path):
        return path.strip().lower()

    def load(self, event):
        return getattr(self, f"on_{event}")(event)
"""
OTHER = "class Oven:\n    def HOOK(self): ...\n    def bake(self):\n        self.HOOK()\n"

# The files before, beside `base` and `zipped`; the files after; the files with a finding.
CASES = {
    "renamed": ({}, RENAMED, ["zipped"]),
    "removed": ({}, REMOVED, ["zipped"]),
    "abstract": ({"base": ABSTRACT}, {"base": ABSTRACT.replace("HOOK", "NEW")}, ["zipped"]),
    "deep_and_aliased": (
        {
            "middle": "from .base import Loader as L\nclass Middle(L): ...\n",
            "zipped": ZIPPED.replace("base", "middle").replace("Loader", "Middle"),
        },
        RENAMED,
        ["zipped"],
    ),
    "generic_alias": (
        {"zipped": ZIPPED.replace("class Zipped(Loader)", "Of = Loader[str]\nclass Zipped(Of)")},
        RENAMED,
        ["zipped"],
    ),
    "chain": (
        {
            "lower": "from .zipped import Zipped\nclass Lower(Zipped):\n"
            "    def HOOK(self, path):\n        return super().HOOK(path)\n"
        },
        RENAMED,
        ["lower", "zipped"],
    ),
    "mixin": (
        {
            "zipped": ZIPPED.replace("(Loader)", ""),
            "both": "from . import base, zipped\nclass Both(zipped.Zipped, base.Loader): ...\n",
        },
        RENAMED,
        ["zipped"],
    ),
    "class_renamed_too": (
        {},
        {
            "base": RENAMED["base"].replace("Loader", "BaseLoader"),
            "zipped": ZIPPED.replace("Loader", "BaseLoader"),
        },
        ["zipped"],
    ),
    "namesake_elsewhere": (
        {"oven": OTHER + "def heat(it):\n    it.HOOK()\n    Oven().HOOK()\n"},
        RENAMED,
        ["zipped"],
    ),
    "only_tested": (
        {"test_it": "from .zipped import Zipped\nZipped().HOOK('a')\n"},
        RENAMED,
        ["zipped"],
    ),
    "standard_base": (
        {"base": BASE.replace("Loader:", "Loader(dict):")},
        {"base": RENAMED["base"].replace("Loader:", "Loader(dict):")},
        ["zipped"],
    ),
    "override_renamed": ({}, {"zipped": ZIPPED.replace("HOOK", "NEW")}, ["zipped"]),
    "renamed_unalike": ({}, RENAMED | {"zipped": ZIPPED.replace("HOOK", "NEW_")}, ["zipped"]),
    "of_a_library": (
        {"zipped": ZIPPED.replace(".base", "lib").replace("HOOK", "prepare")},
        {"zipped": ZIPPED.replace(".base", "lib").replace("HOOK", "prepair")},
        ["zipped"],
    ),
    "of_python": (
        {"job": "import threading\nclass Job(threading.Thread):\n    def run(self): print(1)\n"},
        {"job": "import threading\nclass Job(threading.Thread):\n    def NEW(self): print(1)\n"},
        ["job"],
    ),
    "both_renamed": ({}, RENAMED | {"zipped": ZIPPED.replace("HOOK", "NEW")}, []),
    "has_both_names": ({}, RENAMED | {"zipped": ZIPPED + "    NEW = HOOK\n"}, []),
    "calls_it_itself": ({"zipped": ZIPPED + "    def f(self): self.HOOK('a')\n"}, RENAMED, []),
    "called_from_outside": ({"use": "def f(it): it.HOOK('a')\n"}, RENAMED, []),
    "called_on_its_class": (
        {"oven": OTHER, "use": "from .zipped import Zipped\ndef f(z: Zipped): z.HOOK('a')\n"},
        RENAMED,
        [],
    ),
    "looked_up": (
        {},
        {"base": RENAMED["base"] + "    def old(self): return getattr(self, 'HOOK', None)\n"},
        [],
    ),
    "moved_up": (
        {},
        {"base": BASE.replace("Loader", "Root") + "class Loader(Root): ...\n"},
        [],
    ),
    "pushed_down": (
        {"zipped": "from .base import Loader\nclass Zipped(Loader): ...\n"},
        REMOVED | {"zipped": ZIPPED},
        [],
    ),
    "never_called": ({"base": ABSTRACT}, {"base": "class Loader: ...\n"}, []),
    "registered": (
        {"zipped": ZIPPED.replace("    def", "    @print\n    def")},
        RENAMED,
        [],
    ),
    "dispatched": (
        {"base": DISPATCHER, "zipped": ZIPPED.replace("HOOK", "on_HOOK")},
        {"base": DISPATCHER.replace("HOOK", "NEW")},
        [],
    ),
    "unknown_base": (
        {"zipped": "import absent\n" + ZIPPED.replace("(Loader)", "(Loader, absent.Base)")},
        RENAMED,
        [],
    ),
    "library_has_it": (
        {
            "base": BASE.replace("HOOK", "prepare"),
            "zipped": "import lib\n"
            + ZIPPED.replace("(Loader)", "(Loader, lib.Loader)").replace("HOOK", "prepare"),
        },
        RENAMED,
        [],
    ),
    "unrelated": ({"zipped": ZIPPED.replace("(Loader)", "")}, RENAMED, []),
    "became_a_helper": (
        {},
        {"zipped": ZIPPED.replace("HOOK", "NEW") + "    def f(self): self.NEW('a')\n"},
        [],
    ),
    "overrides_another": ({}, {"zipped": ZIPPED.replace("HOOK", "load")}, []),
    "base_unparsable": ({}, {"base": "class Loader(:\n"}, []),
}


def files_of(side):
    return {
        f"{case}/{name}.py": textwrap.dedent(text)
        .replace("HOOK", f"hook_{case}")
        .replace("NEW", f"new_{case}")
        for case, parts in CASES.items()
        for name, text in side(*parts).items()
    }


def test_only_a_method_that_is_left_behind_is_reported(repo):
    make_venv(repo.root / ".venv", {"lib.py": BASE.replace("HOOK", "prepare")})
    common = {"__init__": "", "base": BASE, "zipped": ZIPPED}
    repo.commit(files_of(lambda before, *_: common | before) | {".gitignore": ".venv\n"})
    repo.write(files_of(lambda _, after, __: after))

    run = repo.check(only="integrity")

    found = {f["path"]: f for f in run.findings if f["code"] == "API002"}
    expected = [f"{case}/{name}.py" for case, (*_, names) in CASES.items() for name in names]
    assert sorted(found) == sorted(expected)
    finding = found["renamed/zipped.py"]
    assert (finding["severity"], finding["line"]) == ("warning", 4)
    assert "Rename it to `new_renamed` too" in finding["message"]
    assert [(c["path"], c["line"]) for c in finding["cause"]] == [("renamed/base.py", 2)]

    repo.commit()
    repo.replace("renamed/zipped.py", ".zip", ".gz")
    assert "API002" not in repo.check(only="integrity").codes
