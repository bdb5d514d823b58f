"""The fast path finds just what `--exhaustive` finds, after seeded breaking edits."""

import re

from benchmarks.comparison import differences
from benchmarks.edits import seeded_edits
from benchmarks.mutations import BREAKING

SEED = 0
# Most uses are indirect: the file that breaks names neither the definition nor its module.
PROJECT = {
    "shop/__init__.py": """
        from shop.cart import Cart as Cart
        from shop.goods import *  # noqa: F403
        from shop.money import Money as Money
        """,
    "shop/units.py": """
        Sku = str
        Stock = dict[Sku, int]
        """,
    "shop/money.py": """
        from dataclasses import dataclass


        @dataclass(frozen=True)
        class Money:
            cents: int

            def times(self, factor: int) -> "Money":
                return Money(self.cents * factor)


        def share(cents, people):
            return cents // max(people, 1)
        """,
    "shop/goods.py": """
        from typing import Protocol

        from shop.money import Money
        from shop.units import Sku

        __all__ = ["Book", "Item", "Priced"]


        class Priced(Protocol):
            def price(self) -> Money: ...


        class Item:
            def __init__(self, sku: Sku):
                self.sku = sku
                self.tags = ["new"]

            @property
            def label(self) -> str:
                return self.sku.upper()


        class Book(Item):
            def price(self) -> Money:
                return Money(900)
        """,
    "shop/cart.py": """
        from contextlib import contextmanager

        from shop.goods import Book, Priced
        from shop.units import Stock


        def _sample():
            return Book("b1")


        class Cart:
            def __init__(self):
                self.gift = _sample()
                self.stock: Stock = {}

            def charge(self, thing: Priced) -> int:
                return thing.price().cents

            def first(self):
                return self.gift


        @contextmanager
        def opened():
            yield Cart()
        """,
    "app/__init__.py": "",
    "app/catalogue.py": """
        import shop
        from shop import Book


        class Novel(Book):
            def blurb(self):
                return self.label.title() + self.tags[0]


        def featured():
            return Novel("n1")


        def new_cart():
            return shop.Cart()
        """,
    "app/checkout.py": """
        from app.catalogue import featured, new_cart


        def total() -> int:
            cart = new_cart()
            return cart.charge(featured()) + cart.stock["n1"] + cart.gift.price().times(2).cents


        def heading() -> str:
            return featured().blurb().strip() + new_cart().first().sku.lower()
        """,
    "app/billing.py": """
        from shop import Money
        from shop.cart import opened
        from shop.money import share


        def fee() -> int:
            with opened() as cart:
                return len(cart.first().label) + Money(5).cents + share(100, 4)
        """,
    "app/bystander.py": """
        def old_error() -> int:
            return "not an int"
        """,
}


OWN_NAMES = re.compile(
    r"\b(shop|app|Sku|Stock|Money|cents|times|share|Priced|price|Item|sku|tags|label|Book|_sample"
    r"|Cart|gift|stock|charge|first|opened|Novel|blurb|featured|new_cart)\b"
)


def copy_of_project(number):
    """It shares no name with another copy, so no edit brings another's users into scope."""
    suffixed = rf"\1_{number}"
    return {
        OWN_NAMES.sub(suffixed, path): OWN_NAMES.sub(suffixed, text)
        for path, text in PROJECT.items()
    }


def test_the_fast_path_equals_the_exhaustive_one(repo, monkeypatch, tmp_path):
    # One change holds all the edits, each in its own copy, since starting pyright is what costs.
    copies = [copy_of_project(number) for number in range(len(BREAKING))]
    edits = []
    for files, (kind, mutation) in zip(copies, BREAKING.items(), strict=True):
        repo.commit(files)
        edits += seeded_edits(repo.root, SEED, 1, {kind: mutation})
        repo.write(dict.fromkeys(files))
    repo.commit({path: text for files in copies for path, text in files.items()})
    for edit in edits:
        edit.apply(repo.root)

    fast = repo.check()
    # A cache of its own, so that the reference cannot repeat the fast path's mistake.
    monkeypatch.setenv("DIFFPROOF_CACHE_DIR", str(tmp_path / "reference"))
    reference = repo.check("--exhaustive")

    assert "failed" not in reference.statuses.values()
    broken = {finding["path"] for finding in reference.findings} - {edit.path for edit in edits}
    harmless = [e for e, files in zip(edits, copies, strict=True) if broken.isdisjoint(files)]
    assert [f"{edit.kind}: {edit.summary}" for edit in harmless] == []
    assert differences(reference.json, fast.json) == []
