"""A small tested project, and ways to read a review of it."""

import time
import uuid

import psutil

SHOP = {
    "shop/__init__.py": "",
    "shop/cart.py": """
        def total(prices: list[int]) -> int:
            return sum(prices)


        def first(prices: list[int]) -> int:
            return prices[0]
    """,
    "tests/test_cart.py": """
        from shop.cart import first, total


        def test_total():
            assert total([1, 2]) == 3


        def test_first():
            assert first([1]) == 1
    """,
}
# Each rerun of a failure is a sandbox on each side. The tests of flakiness keep the usual number.
# `behavior` and `coverage` take several sandboxes more, so only their own tests run them.
_QUICK = "sandbox.reruns = 1\nbehavior.enabled = false\ncoverage.enabled = false\n"
QUICK_SHOP = SHOP | {"diffproof.toml": _QUICK}
NO_TYPES = {"diffproof.toml": f"type_checking.enabled = false\n{_QUICK}"}
LINT_ONLY = {"diffproof.toml": "type_checking.enabled = false\nsandbox.enabled = false\n"}


def review(repo, *arguments, only="test", fixes=False):
    flags = [f"--only={only}"] * bool(only) + ["--no-fixes"] * (not fixes)
    return repo.run("review", "--format=json", *flags, *arguments)


def fates(run):
    return {result["id"]: result["status"] for result in run.json["tests"]["results"]}


def titles(run):
    return [decision["title"] for decision in run.json["decisions"]]


def said(run):
    return "\n".join(run.notes)


class Marker:
    """A word on a command line, by which a test finds the processes that it started."""

    def __init__(self):
        self.word = f"marker-{uuid.uuid4().hex}"

    def count(self):
        lines = (one.info["cmdline"] or () for one in psutil.process_iter(["cmdline"]))
        return sum(self.word in line for line in lines)

    def wait_for(self, count, seconds=60):
        deadline = time.monotonic() + seconds
        while self.count() != count:
            assert time.monotonic() < deadline, f"{self.count()} processes, and not {count}"
            time.sleep(0.05)
