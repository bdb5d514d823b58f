"""Which titles and labels claim that a change alters no behaviour."""

import pytest

from diffproof_bot.forges.refactors import claims_refactor


@pytest.mark.parametrize(
    "title",
    [
        "",
        "Prepare for the refactor",
        "Undo the damage of the last refactoring",
        'Revert "refactor: split the cart"',
        "revert: refactor the cart",
        "Refactor the cart and fix its rounding",
        "refactor: add a discount",
        "Refactor the cart to support coupons",
        "fix: refactor the cart",
        "feat(cart): refactor the totals",
        "[refactor] Fixes #12",
        "refactor!: rename `total`",
        "refactor(cart)!: rename `total`",
        "docs: refactoring guide",
        "refactor-tool: print less",
        "refactor.py skips empty files",
        "Refactory",
    ],
)
def test_a_title_that_only_mentions_it_or_does_more_claims_nothing(title):
    assert not claims_refactor(title)


@pytest.mark.parametrize(
    "title",
    [
        "refactor: split the cart",
        "refactor(cart): use the fixtures' address",
        "Refactor `add` to be shorter",
        "Refactoring of the prefix table",
        "REFACTOR - cart",
        "[refactor] Split the cart",
        "Split the cart (refactor)",
        "Draft: [cart] SHOP-12: Refactor the totals",
        "♻️ Refactor the cart",
        ":recycle: Refactor the cart",
        "chore: refactor the cart",
        "Refactor/cart",
    ],
)
def test_a_title_that_says_so_claims_it(title):
    assert claims_refactor(title)


def test_a_label_claims_it_whatever_the_title_says():
    saying = ["refactor", "Refactoring", "type: refactor", "kind/refactor", "type::refactor"]
    others = ["needs refactor", "needs: refactoring", "no-refactor", "refactor-later", "bug"]
    for label in (*saying, "♻️ refactor", *others):
        assert claims_refactor("Fix the cart", ["python", label]) == (label not in others), label
