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


def causes_by_line(repo):
    return {
        (f["path"], f["line"]): [tuple(cause.values()) for cause in f["cause"]]
        for f in repo.check(only="type").findings
    }


def test_a_cause_says_what_was_renamed_or_moved_and_where_it_is_now(repo):
    total = "def total(prices):\n    return sum(prices) - min(prices)\n"
    tax = "def tax(price):\n    return round(price * 0.2, 2)\n"
    store = "class Store:\n    def stock(self):\n        return sorted(vars(self))\n"
    cart = "class Cart:\n    def __init__(self):\n        self.owner = 'ada'\n\n"
    cart += "    def size(self):\n        return len(dir(self))\n"
    mail = "def send(text):\n    print(text.strip())\n"
    shop = f"LIMIT = 3\nDEBUG = True\n{total}{tax}{store}{cart}"
    uses = "import mail\nimport shop\n\ncart = shop.Cart()\n"
    uses += "".join(f"print(shop.{n})\n" for n in ("LIMIT", "DEBUG", "total", "tax", "Store"))
    repo.commit({"shop.py": shop, "mail.py": mail, "use.py": uses + "cart.owner\ncart.size()\n"})
    for old, new in [
        ("LIMIT", "ITEM_LIMIT"),
        ("DEBUG", "IS_OPEN"),
        (
            "total(prices):\n    return sum(prices)",
            "net_total(prices):\n    return sum(prices) * 2",
        ),
        (tax, ""),
        ("Store", "Depot"),
        ("owner", "owner_name"),
        ("size", "count"),
    ]:
        shop = shop.replace(old, new)
    repo.write({"shop.py": shop, "duty.py": tax})
    repo.write({"mail.py": None, "post.py": mail})

    assert {line: causes for (_, line), causes in causes_by_line(repo).items()} == {
        1: [("post.py", 1, "mail.py was renamed to post.py")],
        5: [("shop.py", 1, "LIMIT was renamed to ITEM_LIMIT")],
        6: [("shop.py", 1, "DEBUG was removed")],
        7: [("shop.py", 3, "total() was renamed to net_total()")],
        8: [("duty.py", 1, "tax() was moved to duty.py")],
        9: [("shop.py", 5, "Store was renamed to Depot")],
        10: [("shop.py", 10, "Cart.owner was renamed to Cart.owner_name")],
        11: [("shop.py", 12, "Cart.size() was renamed to Cart.count()")],
    }


def test_a_move_that_the_imports_followed_is_not_the_cause(repo):
    cart = "class Cart:\n    def add(self, item: str) -> None:\n        print(item.title())\n"
    pay = "def pay(amount: int) -> None:\n    print(abs(amount), 'paid')\n"
    use = "from shop import Cart, pay\n\nCart().add('a')\npay(1)\n"
    init = "from shop.old import pay as pay\n"
    repo.commit({"shop/__init__.py": init + cart, "shop/old.py": pay, "use.py": use})
    repo.write(
        {
            "shop/__init__.py": init.replace("old", "new") + "from shop.cart import Cart as Cart\n",
            "shop/cart.py": cart.replace("str)", "str, count: int)"),
            "shop/old.py": None,
            "shop/new.py": pay.replace("int)", "int, fee: int)"),
        }
    )
    assert causes_by_line(repo) == {
        ("use.py", 3): [("shop/cart.py", 2, "Cart.add() gained the parameter count")],
        ("use.py", 4): [("shop/new.py", 1, "pay() gained the parameter fee")],
    }
