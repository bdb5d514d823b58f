"""Which functions are observed for a change."""

import pytest

from diffproof_bot.evidence.behavior.targets import changed_functions, targets_of
from tests.gate.test_scope import job_of

SHOP = '''
import functools
from math import floor

from shop.rates import VAT

FREE_FROM = 5000
BANDS = {"small": FREE_FROM // 10}
BANDS["large"] = 900


def _rounded(cents):
    return floor(cents)


def _taxed(cents):
    return _rounded(cents * VAT)


def postage(cents, express=False):
    """What sending costs."""
    fee = 499
    return 0 if cents >= FREE_FROM else fee


def band(name):
    return BANDS[name]


def gross(cents):
    return _taxed(cents)


def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments)

    return wrapper


def ranked(rows):
    def key(row):
        return row[0]

    return sorted(rows, key=key)


class Base:
    def describe(self):
        return self.title()

    def title(self):
        return "base"

    def clear(self):
        return None


class Cart(Base):
    limit = 10

    def __init__(self):
        self._items = []

    def clear(self):
        return self._items.clear()

    @property
    def is_full(self):
        return len(self._items) >= self.limit


class Queue:
    limit = 3

    def room(self):
        return self.limit


def new_cart():
    return Cart()
'''
FILES = {
    "shop/__init__.py": "",
    "shop/rates.py": "VAT = 1.2\n",
    "shop/prices.py": SHOP,
    "shop/views.py": "from shop import prices as p\n\ndef show(n):\n    return p.FREE_FROM - n\n",
    "tests/test_prices.py": "from shop.prices import FREE_FROM\n\ndef test():\n    FREE_FROM\n",
}


def targets(repo):
    """Each target's name, with what it answers for."""
    repo.git("add", "-A")
    with job_of(repo) as job:
        return {
            t.new.qualified_name: " ".join(changed.qualified_name for changed in t.changed)
            for t in targets_of(job.changes[0])
        }


def edited(repo, edits):
    repo.commit(FILES)
    for old, new in edits.items():
        repo.replace("shop/prices.py", old, new)
    return targets(repo)


@pytest.mark.parametrize(
    "edits",
    [
        {"What sending costs.": "The fee."},
        {"postage(cents, express=False)": "postage(cents: int, express: bool = False) -> int"},
        {"fee = 499": "fee: int = 499", "FREE_FROM = 5000": "FREE_FROM: int = 5000"},
        {"import functools": "import functools\nimport os", "fee = 499": "fee = (499)  # Cents."},
        {"class Base:": "def unused():\n    return 1\n\nclass Base:"},
        {"def band(name):": "@overload\ndef band(name: str) -> int: ...\ndef band(name):"},
    ],
)
def test_what_cannot_alter_a_call_gives_no_target(repo, edits):
    assert edited(repo, edits) == {}


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({">= FREE_FROM": "> FREE_FROM"}, {"postage": "postage"}),
        ({"express=False": "express=0"}, {"postage": "postage"}),
        ({"def band": "@functools.cache\ndef band"}, {"band": "band"}),
        ({">= self.limit": "> self.limit"}, {"Cart.is_full": "Cart.is_full"}),
        ({"floor(cents)": "round(cents)"}, {"_rounded": "_rounded", "gross": "_rounded"}),
        (
            {"floor(cents)": "floor(cents) - 1", "_taxed(cents)\n": "_taxed(cents) + 1\n"},
            {"gross": "gross _rounded"},
        ),
        (
            {"_rounded(cents):": "_rounded(cents, to):", "cents * VAT": "cents * VAT, 1"},
            {"_taxed": "_taxed _rounded", "gross": "_taxed _rounded"},
        ),
        (
            {"fee = 499": "fee = _fee()", "def band": "def _fee():\n    return 499\n\ndef band"},
            {"postage": "postage _fee"},
        ),
        ({"5000": "4000"}, {"postage": "FREE_FROM", "band": "FREE_FROM", "show": "FREE_FROM"}),
        ({"900": "950"}, {"band": "<code>"}),
        ({"limit = 10": "limit = 11"}, {"Cart.is_full": "Cart.limit"}),
        (
            {"from math import floor": "from math import ceil as floor"},
            {"_rounded": "floor", "gross": "floor"},
        ),
        (
            {"function(*arguments)": "function(*arguments[:1])"},
            {"logged.wrapper": "logged.wrapper", "logged": "logged.wrapper"},
        ),
        (
            {"row[0]": "-row[0]", "key=key": "key=key, reverse=True"},
            {"ranked": "ranked ranked.key"},
        ),
        (
            {"    limit = 10": "    limit = 10\n    def title(self):\n        return 'cart'"},
            {"Base.describe": "Cart.title"},
        ),
        (
            {"    limit = 10": "    limit = 10\n    def __len__(self):\n        return 0"},
            {"new_cart": "Cart.__len__"},
        ),
        (
            {"_items = []": "_items = set()"},
            {
                "Cart.__init__": "Cart.__init__",
                "Cart.clear": "Cart._items",
                "Cart.is_full": "Cart._items",
            },
        ),
        ({"def band(name):\n    return BANDS[name]": ""}, {}),
        (
            {"    def clear(self):\n        return self._items.clear()": ""},
            {"new_cart": "Cart.clear"},
        ),
    ],
)
def test_each_change_is_observed_at_the_nearest_function_that_both_sides_have(
    repo, edits, expected
):
    assert edited(repo, edits) == expected


def test_a_function_is_followed_to_the_module_that_it_is_now_imported_from(repo):
    repo.commit(FILES)
    repo.replace("shop/prices.py", "def band(name):\n    return BANDS[name]", "from .b import band")
    repo.write({"shop/b.py": "def band(name):\n    return {'small': 500}.get(name)\n"})
    repo.git("add", "-A")
    with job_of(repo) as job:
        [target] = targets_of(job.changes[0])
        assert (target.old.path, target.new.path) == ("shop/prices.py", "shop/b.py")
        assert changed_functions(job.changes[0]) == [target.new]


def test_a_module_that_only_moved_gives_no_target(repo):
    repo.commit(FILES)
    repo.git("mv", "shop/rates.py", "shop/taxes.py")
    repo.replace("shop/prices.py", "shop.rates", "shop.taxes")
    assert targets(repo) == {}


def test_a_file_that_no_longer_parses_has_lost_nothing(repo):
    assert edited(repo, {"def band(name):": "def band(name"}) == {}


def test_the_readers_of_one_constant_are_bounded_and_follow_the_edited_functions(repo):
    readers = "".join(f"def read{n}():\n    return LIMIT + {n}\n" for n in range(30))
    repo.commit({"a.py": f"LIMIT = 1\n{readers}"})
    repo.replace("a.py", "LIMIT = 1", "LIMIT = 2")
    repo.replace("a.py", "LIMIT + 29", "LIMIT - 29")
    assert list(targets(repo)) == ["read29", "read0", "read1", "read2", "read3"]


def test_privacy_comes_from_the_name_or_the_place(repo):
    code = """
        def _a(): return 1
        def b():
            def c(): return 1
            return c
        class _D:
            def e(self): return 1
        class F:
            def __len__(self): return 1
    """
    repo.commit({"a.py": code})
    repo.replace("a.py", "1", "2")
    repo.git("add", "-A")
    with job_of(repo) as job:
        found = {t.old.qualified_name: t.is_private for t in targets_of(job.changes[0])}
    assert found == {"_a": True, "b.c": True, "_D.e": True, "F.__len__": False, "b": False}


def test_a_method_with_a_common_name_is_not_looked_for_on_every_dictionary(repo):
    users = "def other(row):\n    return row.get(1)\n\ndef make():\n    return Box()\n"
    repo.commit({"a.py": f"class Box:\n    size = 1\n\n{users}"})
    repo.replace("a.py", "size = 1", "size = 1\n    def get(self, key): return key")
    assert targets(repo) == {"make": "Box.get"}
