"""What `infer` concludes, through the command."""

SOURCE = """\
def first_or(items, fallback):
    for item in items:
        return item
    return fallback


def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


def find(names, wanted=None):
    for name in names:
        if name == wanted:
            return name.upper()


def shout(text):  # No call reaches it.
    return text.strip().upper() + "!"


def unknowable(client):
    return client.fetch()


class Cart:
    def __init__(self, owner, limit=3):
        self.owner = owner
        self.limit = limit

    def slots(self):
        for number in range(self.limit):
            yield number, self.owner


def lengths(words):
    return {word: len(word) for word in words}


def main():
    first_or([1], 2), first_or(["a"], "b"), factorial(5), find(["x"], "x"), lengths(["a"])
    Cart("ann")
"""


def test_calls_uses_and_returns_give_the_annotations(folder):
    folder.write({"app.py": SOURCE, "pyproject.toml": '[project]\nrequires-python = ">=3.11"\n'})
    assert folder.run("infer", "app.py", "--write").code == 0
    lines = (folder.root / "app.py").read_text().splitlines()
    assert [line.strip() for line in lines if "def " in line] == [
        "def first_or(items: Iterable[T], fallback: U) -> T | U:",
        "def factorial(n: int) -> int:",
        "def find(names: list[str], wanted: str | None = None) -> str | None:",
        "def shout(text: str) -> str:  # No call reaches it.",
        "def unknowable(client):",
        "def __init__(self, owner: str, limit: int = 3) -> None:",
        "def slots(self) -> Iterator[tuple[int, str]]:",
        "def lengths(words: list[str]) -> dict[str, int]:",
        "def main() -> None:",
    ]
