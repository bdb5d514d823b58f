"""Build a small repository with an old error and a bad change, and run diffproof on it."""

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
CHANGED_CART = CART.replace("list[int]) -> int", "list[int], currency: str) -> int")


def main() -> None:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    with tempfile.TemporaryDirectory() as name:
        root = Path(name, "shop")
        env["DIFFPROOF_CACHE_DIR"] = str(Path(name, "cache"))

        def git(*arguments: str) -> None:
            identity = ["-c", "user.name=demo", "-c", "user.email=demo@example.com"]
            subprocess.run(["git", "-P", *identity, *arguments], cwd=root, env=env, check=True)

        (root / "shop").mkdir(parents=True)
        for file, text in {"__init__.py": "", "cart.py": CART, "api.py": API}.items():
            (root / "shop" / file).write_text(text)
        git("init", "--quiet", "--initial-branch=main")
        git("add", ".")
        git("commit", "--quiet", "--message=Start the shop")
        (root / "shop" / "cart.py").write_text(CHANGED_CART)

        print("$ git diff", flush=True)
        git("diff", "--unified=1")
        print("\n$ diffproof check", flush=True)
        done = subprocess.run([sys.executable, "-m", "diffproof", "check"], cwd=root, env=env)
    if done.returncode != 1:
        sys.exit(f"The change should have been stopped, but the exit code was {done.returncode}.")
    print("\nExit code 1: the change broke a caller in a file that it never touched.")


if __name__ == "__main__":
    main()
