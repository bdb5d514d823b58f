"""Build a small repository with an old error, make four bad changes, and run diffproof on each."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

CART = """\
def total(prices: list[int]) -> int:
    return sum(prices)


def describe(prices: list[int]) -> str:
    return prices.join(", ")  # An old error, which diffproof will not mention.
"""
API = """\
from shop.cart import total


def checkout(prices: list[int]) -> str:
    return f"{total(prices)} to pay"
"""
POSTAGE = """\
def postage(cents: int) -> int:
    if cents >= 4250:
        return 0
    return 499
"""
TEST = """\
from shop.api import checkout
from shop.postage import postage


def test_checkout():
    assert checkout([2, 2, 3]) == "7 to pay"


def test_postage():
    assert postage(1000) == 499
    assert postage(9000) == 0
"""
FILES = {
    "shop/__init__.py": "",
    "shop/cart.py": CART,
    "shop/api.py": API,
    "shop/postage.py": POSTAGE,
    "test_api.py": TEST,
    # The shop borrows our virtualenv, whose pytest plugins take seconds to load.
    "pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n",
}
NEW_PARAMETER = CART.replace("list[int]) -> int", "list[int], currency: str) -> int")
RENAMED = CART.replace("def total", "def amount")
WRONG_SUM = CART.replace("sum(prices)", "sum(set(prices))")
MOVED_BOUNDARY = """\
FREE_FROM = 4250


def postage(cents: int) -> int:
    return 0 if cents > FREE_FROM else 499
"""


def main() -> None:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "DIFFPROOF_DAEMON": "0"}
    env["VIRTUAL_ENV"] = sys.prefix  # It has pytest.
    report = Path("demo-report.html").resolve()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name, "shop")
        env["DIFFPROOF_CACHE_DIR"] = str(Path(name, "cache"))

        def git(*arguments: str) -> None:
            identity = ["-c", "user.name=demo", "-c", "user.email=demo@example.com"]
            subprocess.run(["git", "-P", *identity, *arguments], cwd=root, env=env, check=True)

        def ends_with(code: int, *arguments: str) -> bool:
            print("\n$ diffproof", *arguments, flush=True)
            command = [sys.executable, "-m", "diffproof", *arguments]
            return subprocess.run(command, cwd=root, env=env).returncode == code

        def change(text: str, file: str = "shop/cart.py") -> None:
            git("checkout", "--quiet", ".")
            (root / file).write_text(text)
            print("$ git diff", flush=True)
            git("diff", "--unified=1")

        (root / "shop").mkdir(parents=True)
        for file, text in FILES.items():
            (root / file).write_text(text)
        git("init", "--quiet", "--initial-branch=main")
        git("add", ".")
        git("commit", "--quiet", "--message=Start the shop")

        change(NEW_PARAMETER)
        if not ends_with(1, "check"):
            sys.exit("That change should have been stopped.")
        print("\nThe change broke a caller in a file that it never touched.\n")

        change(WRONG_SUM)
        # Where no sandbox starts, the first report says how to get one. This code is our own.
        has_sandbox = ends_with(1, "review")
        if not (has_sandbox or ends_with(1, "review", "--sandbox", "none")):
            sys.exit("That change should have been stopped.")
        print("\nNo static check can see this wrong result. The tests, run on both sides, did.\n")

        if has_sandbox:
            change(MOVED_BOUNDARY, "shop/postage.py")
            if not ends_with(1, "review", "--refactor"):
                sys.exit("That change should have been stopped.")
            print("\nThe tests still pass. Both sides, given the same input, show the fault.\n")
        else:
            print("With a sandbox, this demo also proves a regression that the tests miss.\n")

        change(RENAMED)
        if not ends_with(1, "review", "--report", str(report)):
            sys.exit("That change should have been stopped.")
        if not ends_with(0, "fix"):
            sys.exit("That rename should have been finished.")
        git("diff", "--unified=1", "shop/api.py")
        print("\nThe rename was finished with no model, and verified before it was applied.")
        print(f"To replay its review, open {report.as_uri()}")


if __name__ == "__main__":
    main()
