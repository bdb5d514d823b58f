"""A rename is followed only where the code shows it, and only to the uses that mean it."""

import pytest

from tests.bot.fix.test_verifier import verifying

NO_SANDBOX = {"diffproof.toml": "sandbox.enabled = false\n"}
TRANSFER = """\
def old(account, amount):
    history = account.history
    history.append(amount)
    account.touch()
    account.balance += amount
    return account.balance
"""
SUM = "def old(prices):\n    total = sum(prices)\n    return total - min(prices)\n"
ERROR = "class old(Exception):\n    pass\n"
USED = "old = 3\n\n\ndef attempts():\n    return range(old)\n"


def renamed(text, *edits):
    """The text, and what it is with `old` renamed and these further edits."""
    after = text.replace("old", "fresh")
    for old, new in edits:
        assert old in after
        after = after.replace(old, new)
    return text, after


UNRELATED = [
    renamed(SUM, ("sum(prices)", "prices.clear()")),
    renamed(TRANSFER, ("+=", "-=")),
    renamed(TRANSFER, ("    return", "    history.clear()\n    return")),
    renamed(TRANSFER, ("(account, amount)", "(amount, account)")),
    renamed("def old(user, force=False):\n    user.close(force)\n", ("False", "True")),
    renamed("def old(user):\n    return user.is_active\n", ("return", "return not")),
    *map(renamed, ("old = 3\n", "old = ['a', 'b']\n", "old = dict()\n", ERROR)),
    *(
        renamed(f"def old(key):\n    {body}\n")
        for body in ("pass", "...", "return None", "return 3")
    ),
    renamed("def old(key):\n    raise NotImplementedError\n"),
    (SUM + SUM.replace("old", "older"), SUM.replace("old", "fresh")),
    renamed(SUM, ("    total =", "    if not prices:\n        raise ValueError\n    total =")),
    renamed(TRANSFER, ("return account.balance", "return round(account.balance, 2)")),
    renamed(SUM, ("    return", "    total = total * 1.2\n    return")),
    (SUM.replace("    total =", "    assert prices\n    total ="), renamed(SUM)[1]),
    renamed(USED),
    renamed("class old:\n    def __init__(self, key):\n        self.key = key\n"),
    renamed("class old(KeyError):\n    def __str__(self):\n        return repr(self.args)\n"),
]
RENAMED = [
    renamed(SUM),
    renamed(SUM, ("total", "whole"), ("(prices):", '(prices: list[int]) -> int:\n    """Why."""')),
    renamed("def old(n):\n    return n and n * old(n - 1)\n"),
    renamed("def old(n):\n    return older(n) + 1\n\n\ndef older(n):\n    return n * 2\n"),
    renamed("class old:\n    def size(self):\n        return len(dir(self))\n"),
]


def fixed(repo, base, change):
    """The files that `fix` alters."""
    repo.commit(NO_SANDBOX | base)
    repo.write(change)
    before = {path: path.read_text() for path in repo.root.glob("*.py")}
    repo.run("fix", "--only=type")
    return {p.name: p.read_text() for p, text in before.items() if p.read_text() != text}


def test_a_rename_needs_evidence_in_the_body(repo):
    base, change, expected = {}, {}, {}
    for number, pair in enumerate([*UNRELATED, *RENAMED]):
        base[f"home{number}.py"], change[f"home{number}.py"] = pair
        base[f"user{number}.py"] = use = f"import home{number}\n\nprint(home{number}.old)\n"
        if pair in RENAMED:
            expected[f"user{number}.py"] = use.replace("old", "fresh")
    assert fixed(repo, base, change) == expected


def test_a_move_needs_it_too(repo):
    licence = "".join(f"# Line {number} of the licence.\n" for number in range(20))
    signal = "import atexit\n\natexit.register(print)\n"
    base = {
        "jobs.py": SUM,
        "namesake.py": "from jobs import old\n\nprint(old)\n",
        "archive.py": f"{licence}def run(orders):\n    orders.save()\n",
        "by_module.py": "from archive import run\n\nprint(run)\n",
        "hooks.py": f"{signal}\n\n{TRANSFER.replace('old', 'pay')}",
        "loses_effect.py": "from hooks import pay\n\nprint(pay)\n",
        "limits.py": "LIMIT = 3\nDELAY = 5\n",
        "same_value.py": "from limits import LIMIT\n\nprint(LIMIT)\n",
        "other_value.py": "from limits import DELAY\n\nprint(DELAY)\n",
    }
    change = {
        "jobs.py": "",
        "archive.py": None,
        "purge.py": f"{licence}def run(orders):\n    orders.clear()\n",
        "hooks.py": signal,
        "limits.py": "",
        "moved.py": "LIMIT = 3\nDELAY = 9\n\n\ndef old(prices):\n    prices.clear()\n\n\n"
        + TRANSFER.replace("old", "pay"),
    }
    assert fixed(repo, base, change) == {
        "same_value.py": "from moved import LIMIT\n\nprint(LIMIT)\n"
    }


def test_a_constant_is_followed_once_the_author_has_followed_it_in_another_file(repo):
    use = "import home\n\nprint(home.old)\n"
    (before, after), (_, followed) = renamed(USED), renamed(use)
    base = {"home.py": before, "done.py": use, "left.py": use}
    assert fixed(repo, base, {"home.py": after, "done.py": followed}) == {"left.py": followed}


def test_moved_code_must_find_the_same_things_under_its_names(repo):
    clear = "def old():\n    return 'DELETE FROM ' + TABLE\n"
    logs = "import logging\n\nold = logging.getLogger(__name__)\n"
    # What stays, what moves, and what its new home already has.
    different = [
        ("TABLE = 'users'\n", clear, "TABLE = 'orders'\n"),
        ("from os import sep as TABLE\n", clear, "from os import name as TABLE\n"),
        ("", "old = __file__ + '.data'\n", ""),
        ("", "def old():\n    return __name__.upper()\n", ""),
        ("", f"def _old():\n    return __file__\n{clear.replace('TABLE', '_old()')}", ""),
        ("", "def old():\n    return max(1, 2)\n", "max = min\n"),
    ]
    same = [
        ("", f"TABLE = 'users'\n{clear}", ""),
        ("TABLE = 'users'\n", clear, "from source import TABLE\n"),
        ("from os import sep as TABLE\n", clear, "from os import sep as TABLE\n"),
        ("", logs, ""),
    ]
    base, change, expected = {}, {}, {}
    for number, case in enumerate([*different, *same]):
        stays, moves, has = (
            text.replace("old", f"old{number}").replace("TABLE", f"TABLE{number}") for text in case
        )
        source, home = f"source{number}", f"home{number}"
        use = f"from {source} import old{number}\n\nprint(old{number})\n"
        base |= {f"{source}.py": stays + moves, f"user{number}.py": use}
        base[f"{home}.py"] = has = has.replace("source", source)
        change |= {f"{source}.py": stays, f"{home}.py": has + moves}
        if case in same:
            expected[f"user{number}.py"] = use.replace(source, home)
    assert fixed(repo, base, change) == expected


def test_a_keyword_is_not_followed_if_the_code_behind_it_changed(repo):
    sleep = "def sleep(time):\n    return time * 1\n"
    passes = "def wait(old=0):\n    return sleep(old)\n"
    stores = "class wait:\n    def __init__(self, old=0):\n        self.time = old\n\n"
    stores += "    def run(self):\n        return self.time * 1\n"
    texts = [
        passes + sleep,
        passes + "def sleep(time):\n    return deep(time)\n" + sleep.replace("sleep", "deep"),
        "def wait(old=0):\n    time = old\n    return time * 1\n",
        "SCALE = 1 * 1\n\n\ndef wait(old=0):\n    return old * SCALE\n",
        stores,
    ]
    base, change, expected = {}, {}, {}
    for number, text in enumerate(texts):
        for name, edits in ((f"same{number}", []), (f"other{number}", [("* 1", "/ 1000")])):
            base[f"{name}.py"], change[f"{name}.py"] = renamed(text, *edits)
            base[f"use_{name}.py"] = use = f"from {name} import wait\n\nwait(old=5)\n"
            if not edits:
                expected[f"use_{name}.py"] = use.replace("old", "fresh")
    assert fixed(repo, base, change) == expected


def test_a_keyword_is_followed_only_if_it_means_the_same_and_only_in_its_own_calls(repo):
    wait = "import time\n\n\ndef wait(seconds=1):\n    time.sleep(seconds)\n"
    get = "def get(url, timeout=1):\n    return url * timeout\n"
    stub = "def hook(keep=False): ...\n"
    base = {
        "clock.py": wait,
        "waits.py": "from clock import wait\n\nwait(seconds=5)\n",
        "stub.py": stub,
        "hooks.py": "from stub import hook\n\nhook(keep=True)\n",
        "client.py": get,
        "library.py": "def get(url, **options):\n    return url * options['timeout']\n",
        "gets.py": "import client\nimport library\n\nclient.get(1, timeout=5)\n"
        "library.get(1, timeout=5)\n",
    }
    change = {
        "clock.py": wait.replace("(seconds)", "(seconds / 1000)").replace("seconds", "millis"),
        "stub.py": stub.replace("keep", "purge"),
        "client.py": get.replace("timeout", "patience"),
    }
    assert fixed(repo, base, change) == {
        "gets.py": base["gets.py"].replace("timeout", "patience", 1)
    }


def test_a_member_is_followed_only_in_its_own_class(repo):
    def shape(name, method):
        return f"class {name}:\n    def {method}(self):\n        return len(dir(self))\n"

    other = "class Other:\n    def area(self):\n        return id(self)\n"
    base = {
        "shapes.py": shape("Shape", "size") + "\n\nclass Square(Shape): ...\n",
        "squares.py": "from shapes import Square\n\nSquare().size()\n",
        "others.py": other + "\n    def size(self):\n        return hash(self)\n",
        "unrelated.py": "from others import Other\n\nOther().size()\n",
        "senders.py": shape("Sender", "send"),
        "fakes.py": "from senders import Sender\n\n\n" + shape("Fake(Sender)", "send"),
        "overridden.py": "from senders import Sender\n\n\ndef run(s: Sender):\n    s.send()\n",
    }
    change = {
        "shapes.py": base["shapes.py"].replace("size", "area"),
        "others.py": other,
        "senders.py": shape("Sender", "deliver"),
    }
    assert fixed(repo, base, change) == {"squares.py": base["squares.py"].replace("size", "area")}


def test_a_new_name_does_not_collide_with_one_of_the_user(repo):
    use = "from home import old\n\n\ndef run(fresh):\n    return fresh(old([1]))\n"
    before, after = renamed(SUM)
    expected = {"user.py": use.replace("import old", "import fresh as old")}
    assert fixed(repo, {"home.py": before, "user.py": use}, {"home.py": after}) == expected


def test_a_rename_is_followed_in_a_project_that_sorts_imports(repo):
    use = "from home import middle\nfrom home import old\n\nprint(middle, old([1]))\n"
    settings = 'lint.select = ["I"]\nlint.isort.force-single-line = true\n'
    before, after = renamed(f"middle = 1\nprint(middle)\n\n\n{SUM}")
    base = {"home.py": before, "user.py": use, "ruff.toml": settings}
    expected = "from home import fresh\nfrom home import middle\n\nprint(middle, fresh([1]))\n"
    assert fixed(repo, base, {"home.py": after}) == {"user.py": expected}


@pytest.mark.parametrize(("setup", "is_removed"), [("print('loaded')\n", False), ("", True)])
def test_neither_a_model_nor_the_tidying_removes_an_import_with_an_effect(repo, setup, is_removed):
    use = "import sizes\n\n\ndef run(count: int) -> int:\n    return count * sizes.UNIT\n"
    repo.commit(NO_SANDBOX | {"sizes.py": f"{setup}UNIT = 1\n", "user.py": use})
    repo.write({"sizes.py": setup})
    inlined = ["user.py", "count * sizes.UNIT", "count * count"]
    with verifying(repo) as verify:
        answers = [verify([inlined]), verify([inlined, ["user.py", "import sizes\n", ""]])]
    for answer in answers:
        assert "-import sizes" in answer.patch if is_removed else "for its effect" in answer
