LIBRARY = """
    from typing import Protocol

    LIMIT = 3
    NAMES = {1: "ada"}


    def total(prices: list[int]) -> int:
        return sum(prices)


    def lookup(key: int):
        return NAMES[key]


    def retired() -> None: ...


    class Cart:
        def __init__(self) -> None:
            self.owner = "ada"

        def size(self) -> int:
            return 0


    class Sink(Protocol):
        def write(self) -> None: ...


    def emit(sink: Sink) -> None: ...
"""
CALLERS = """
    import gone
    import shop
    from middle import owner
    from shop import Cart, emit, retired, total


    class Console:
        def write(self) -> None: ...


    def use(cart: Cart) -> None:
        total([1])
        name = owner()
        name.title()
        cart.size()
        cart.owner.upper()
        emit(Console())
        print(shop.LIMIT + 1, gone, retired)
"""


def test_each_finding_outside_the_diff_names_the_definition_that_changed(repo):
    middle = "from shop import lookup\ndef owner():\n    return lookup(1)\n"
    repo.commit({"shop.py": LIBRARY, "use.py": CALLERS, "middle.py": middle, "gone.py": "X = 1"})
    repo.write({"gone.py": None})
    for old, new in [
        ("LIMIT = 3", 'LIMIT = "3"'),
        ("prices: list[int])", "prices: list[int], currency: str)"),
        ("NAMES[key]", "NAMES.get(key)"),
        ("def retired() -> None: ...", "def hired() -> None: ..."),
        ('self.owner = "ada"', "self.owner = 7"),
        ("    def size", "    @property\n    def size"),
        (
            "    def write(self) -> None: ...",
            "    def write(self) -> None: ...\n    def flush(self): ...",
        ),
    ]:
        repo.replace("shop.py", old, new)

    findings = repo.check(only="type").findings

    assert not any(finding["in_diff"] for finding in findings)
    assert {f["line"]: [tuple(cause.values()) for cause in f["cause"]] for f in findings} == {
        1: [("gone.py", 1, "gone.py was deleted")],
        4: [("shop.py", 12, "retired() was removed")],
        12: [("shop.py", 7, "total() gained the parameter currency")],
        14: [("shop.py", 11, "lookup() returns something different")],
        15: [("shop.py", 23, "Cart.size() gained the decorator @property")],
        16: [("shop.py", 20, "Cart.owner has a different type or value")],
        17: [("shop.py", 29, "Sink gained the member flush")],
        18: [("shop.py", 3, "LIMIT has a different type or value")],
    }


def test_a_removed_import_is_the_cause_of_an_undefined_name(repo):
    repo.commit({"a.py": "import os\nimport sys\n\nprint(os.sep, sys.argv)\n"})
    repo.replace("a.py", "import sys\n", "")
    [finding] = repo.check(only="lint").findings
    assert finding["cause"] == [{"path": "a.py", "line": 2, "message": "sys was removed"}]


def test_changed_settings_are_the_cause_in_untouched_files(repo):
    repo.commit({"ruff.toml": 'lint.select = ["F"]\n', "a.py": "print(id == None)\n"})
    repo.write({"ruff.toml": '# Stricter.\nlint.select = ["F", "E711"]\n'})
    [finding] = repo.check(only="lint").findings
    assert [cause["path"] for cause in finding["cause"]] == ["ruff.toml"]


def test_a_guard_that_was_taken_out_is_the_cause(repo):
    guard = "    if not name:\n        return\n"
    repo.commit({"a.py": f"def f(name: str | None):\n{guard}    print(1)\n    name.upper()\n"})
    repo.replace("a.py", guard, "")
    [finding] = repo.check(only="type").findings
    assert finding["cause"] == [{"path": "a.py", "line": 2, "message": "f() was edited here"}]
